"""The `umi` program. Each export worker imports this again, so it imports little up front."""

import atexit
import gc


def main() -> None:
    from umi_daemon import cli

    atexit.register(gc.freeze)  # spares a last search for garbage among all that was imported
    cli.main()


if __name__ == "__main__":
    main()
