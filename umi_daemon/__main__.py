"""The `umi` program. Each export worker imports this again, so it imports little up front."""

import atexit
import gc


def main() -> None:
    try:
        from umi_daemon import cli

        atexit.register(gc.freeze)  # spares a last search for garbage among all that was imported
        cli.main()
    except KeyboardInterrupt:  # while the command was being imported
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
