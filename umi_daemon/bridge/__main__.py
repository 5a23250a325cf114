"""The bridge as a program. This is also the first file of `umi-bridge.pyz` to run."""

import sys

if __name__ == "__main__":
    if sys.version_info < (3, 8):  # noqa: UP036
        sys.exit("umi: the bridge needs Python 3.8 or newer.")
    try:
        from umi_daemon.bridge.command import main

        sys.exit(main())
    except KeyboardInterrupt:  # before anything was opened
        sys.exit(130)
