"""Whether a bundle may be installed. The daemon asks to refuse early, and the updater decides."""

import math
import shutil

from umi_daemon.system.updates.bundle import Head, Manifest, verify_head
from umi_daemon.system.updates.keys import trusted_keys
from umi_daemon.system.updates.places import PACKAGE, Build, Places, rank
from umi_daemon.system.updates.reasons import Reason, UpdateError

SPARE_BYTES = 200_000_000  # that an update leaves to the system


def admit(start: bytes, places: Places, running_version: str) -> Head:
    """`start` is the beginning of the bundle."""
    head = verify_head(start, trusted_keys(places.keys))
    check_fit(head.manifest, places.build(PACKAGE), running_version)
    return head


def check_fit(new: Build, package: Build, running_version: str) -> None:
    if new.architecture != package.architecture:
        raise UpdateError(Reason.WRONG_ARCHITECTURE, new.version, package.architecture)
    if rank(new.version) <= rank(running_version):
        raise UpdateError(Reason.NOT_NEWER, new.version, running_version)
    if new.system_files != package.system_files:
        raise UpdateError(Reason.NEEDS_PACKAGE, new.version)


def check_room(manifest: Manifest, places: Places, *, for_upload: bool = False) -> None:
    """An upload is gone before the unpacking, but lies beside the updater's copy for a while."""
    beside = max(manifest.unpacked_bytes, manifest.payload_bytes)
    needs = {places.home: manifest.payload_bytes + beside}
    if for_upload:
        needs[places.install_request.parent] = manifest.payload_bytes
    lacking = max(size + SPARE_BYTES - shutil.disk_usage(path).free for path, size in needs.items())
    if lacking > 0:
        raise UpdateError(Reason.NO_ROOM, manifest.version, math.ceil(lacking / 1e6))
