"""Carries out what the daemon asks for by leaving a file in the inbox."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import IO

from umi_daemon.system.updates.bundle import copy_payload
from umi_daemon.system.updates.reasons import Reason, UpdateError
from umi_daemon.system.updates.updater import Updater

PATIENCE_S = 2  # whoever asks is at the console, and can ask again


def serve_inbox(updater: Updater) -> None:
    """A request is removed first, so that not even one that ends the updater comes again."""
    places = updater.places
    try:
        if os.path.lexists(places.install_request):
            try:
                bundle = open_plain_file(places.install_request)
            finally:
                _remove(places.install_request)
            with bundle:
                _install(updater, bundle)
        elif os.path.lexists(places.back_request):
            _remove(places.back_request)
            updater.step_back(PATIENCE_S)
    except UpdateError as error:
        updater.refuse(error)


def _install(updater: Updater, bundle: IO[bytes]) -> None:
    head = updater.admit(bundle)

    def copy(payload: Path) -> None:
        with bundle:
            copy_payload(bundle, head, payload)

    updater.install(head, copy, PATIENCE_S)


def open_plain_file(path: Path) -> IO[bytes]:
    """It follows no link, and no pipe makes it wait."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY)
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            return os.fdopen(descriptor, "rb")
        os.close(descriptor)
    raise UpdateError(Reason.NOT_A_BUNDLE)


def _remove(request: Path) -> None:
    try:
        request.unlink(missing_ok=True)
    except IsADirectoryError:
        shutil.rmtree(request)  # which follows no link either
