"""Installs the newest bundle in a USB disk's top folder.

The disk may be the data disk or an upload's destination, and may stay plugged in for good. So it is
only ever read, through a read-only loop device, which neither claims it nor replays its journal.
And a disk with nothing new on it leaves no message.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

from umi_daemon.system.programs import run
from umi_daemon.system.updates.bundle import SUFFIX, Head, copy_payload
from umi_daemon.system.updates.inbox import open_plain_file
from umi_daemon.system.updates.places import rank
from umi_daemon.system.updates.reasons import Reason, UpdateError
from umi_daemon.system.updates.updater import Updater

PATIENCE_S = 3600  # for a take to end
MAX_BUNDLES = 100
READ_ONLY = "loop,ro,nosuid,nodev,noexec"
FILE_SYSTEMS = {
    "vfat": READ_ONLY,
    "exfat": READ_ONLY,
    "ext4": f"{READ_ONLY},noload,errors=continue",
}

log = logging.getLogger(__name__)


def install_from_device(updater: Updater, device: Path) -> None:
    with ExitStack() as disk:
        try:
            bundles = bundles_in(disk.enter_context(_mounted(device)))
        except OSError as error:
            log.info("%s cannot be searched for bundles: %s", device, error)
            return
        install_newest(updater, bundles, disk.close)


def install_newest(updater: Updater, bundles: list[Path], release: Callable[[], None]) -> None:
    """`release` is called as soon as the files are no longer needed."""
    admitted: dict[Path, Head] = {}
    refusals: list[UpdateError] = []
    for path in bundles:
        try:
            admitted[path] = _admit(updater, path)
        except UpdateError as error:
            log.info("%r: %s", path.name, error)
            refusals.append(error)
    if not admitted:
        _report(updater, refusals)
        return
    newest = max(admitted, key=lambda path: rank(admitted[path].manifest.version))

    def copy(payload: Path) -> None:
        with open_plain_file(newest) as bundle:
            copy_payload(bundle, admitted[newest], payload)
        release()

    updater.install(admitted[newest], copy, PATIENCE_S)


def bundles_in(folder: Path) -> list[Path]:
    """Not the hidden files, which macOS leaves under nearly the same names."""
    named = (p for p in folder.iterdir() if p.suffix.lower() == SUFFIX and p.name[0] != ".")
    return sorted(islice(named, MAX_BUNDLES))


def _admit(updater: Updater, path: Path) -> Head:
    try:
        with open_plain_file(path) as bundle:
            head = updater.admit(bundle)
    except OSError:
        raise UpdateError(Reason.NOT_A_BUNDLE) from None
    if rank(head.manifest.version) in map(rank, updater.record.shunned):
        raise UpdateError(Reason.TRIED_BEFORE, head.manifest.version)
    return head


def _report(updater: Updater, refusals: list[UpdateError]) -> None:
    """Says why nothing is installed, unless that would hide how the last change ended."""
    last = updater.record.outcome
    known = {updater.running_version}
    if last and last.reason == Reason.STEPPED_BACK:
        known.update(updater.record.shunned)
    elif last and last.version and last.reason != Reason.INTERRUPTED:
        known.add(last.version)
    if refusals and not any(error.version in known for error in refusals):
        updater.refuse(max(refusals, key=lambda error: rank(error.version or "0")))


@contextmanager
def _mounted(device: Path) -> Iterator[Path]:
    """The unit has mounts of its own, so nobody else sees this one, and it ends with the unit."""
    kind = run("blkid", "--probe", "--match-tag=TYPE", "--output=value", device).strip()
    if kind not in FILE_SYSTEMS:
        raise OSError(f"its file system is {kind or 'unknown'}")
    folder = Path(mkdtemp())
    try:
        run("mount", "--no-mtab", "--types", kind, "--options", FILE_SYSTEMS[kind], device, folder)
        try:
            yield folder
        finally:
            run("umount", "--no-mtab", "--lazy", folder)
    finally:
        folder.rmdir()
