"""What the updater's units and the package's scripts run as root, always from the package."""

import logging
import os
import sys
from contextlib import suppress
from pathlib import Path

from umi_daemon.model.clock import Clock
from umi_daemon.system.updates.inbox import serve_inbox
from umi_daemon.system.updates.places import Places
from umi_daemon.system.updates.reasons import UpdateError
from umi_daemon.system.updates.unit import Unit
from umi_daemon.system.updates.updater import Updater
from umi_daemon.system.updates.usb import install_from_device


def main(updater: Updater, arguments: list[str]) -> None:
    match arguments:
        case ["inbox"]:
            with updater.alone():
                updater.recover()
                serve_inbox(updater)
        case ["usb", device]:
            with updater.alone():
                updater.recover()
                install_from_device(updater, Path(device))
        case ["recover"]:
            # Another updater has recovered already, and may be waiting for the daemon to start.
            with suppress(UpdateError), updater.alone(patience_s=0):
                updater.recover()
        case ["package"]:
            with updater.alone():
                updater.adopt_package()
        case _:
            sys.exit("usage: inbox | usb DEVICE | recover | package")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    os.umask(0o022)  # the daemon must be able to read what is written
    main(Updater(Places(), Unit(), Clock()), sys.argv[1:])
