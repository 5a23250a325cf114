"""A folder on a mounted disk or share."""

import errno
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from umi_daemon.model.files import sync
from umi_daemon.model.text import Text
from umi_daemon.upload.destinations import FolderDestination
from umi_daemon.upload.failures import DestinationError, RefusedError
from umi_daemon.upload.remote import ATTRIBUTES, PART_SUFFIX, Advance, File, Remote, Write

NOT_ALLOWED = Text(
    "the daemon's user may not use {path}. Make it that user's (`sudo chown -R umi FOLDER`), "
    "or mount an exFAT disk or a share with the option uid=umi"
)
REMEDIES = {
    errno.EACCES: NOT_ALLOWED,
    errno.EPERM: NOT_ALLOWED,
    errno.EROFS: Text(
        "{path} is read-only for the daemon. Check the disk, and mount it for writing, in a place "
        "such as /media or /mnt. The daemon never writes in /usr, /etc, /boot or /opt/umi"
    ),
}


class Folder(Remote):
    def __init__(self, destination: FolderDestination, location: str) -> None:
        self._mount_point = Path(destination.mount_point).resolve()
        self._folder = Path(destination.folder, location)

    def check(self) -> None:
        folder = self._path("")
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"probe")
            os.fsync(probe.fileno())

    def present(self, names: Sequence[str]) -> set[str]:
        return {name for name in names if self._path(name).exists()}

    def listing(self, folder: str) -> dict[str, str] | None:
        with suppress(OSError), os.scandir(self._path(folder)) as entries:
            found = {entry.name: entry.stat(follow_symlinks=False) for entry in entries}
            return {n: f"{s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for n, s in found.items()}
        return None

    def attribute_files(self, folder: str, names: Sequence[str]) -> set[str]:
        return {f"{folder}/{path.name}" for path in self._path(folder).glob(f"{ATTRIBUTES}*")}

    def part_name(self, name: str, sha256: str) -> str:
        return name + PART_SUFFIX

    def put(self, files: Sequence[File], advance: Advance) -> None:
        for file in files:
            path = self._path(file.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            part = self._path(self.part_name(file.name, file.sha256))
            with part.open("wb") as copy:
                for block in file.blocks():
                    advance(copy.write(block))
                copy.flush()
                os.fsync(copy.fileno())
                # Or else reading it back would test the page cache, and not the disk.
                os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            part.replace(path)
        self._sync_folders([file.name for file in files])

    def rename(self, names: Mapping[str, str]) -> None:
        for old, new in names.items():
            self._path(new).parent.mkdir(parents=True, exist_ok=True)
            self._path(old).replace(self._path(new))
        self._sync_folders([*names.values(), *names])

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            self._path(name).unlink()
        self._sync_folders(names)

    def make_durable(self, names: Sequence[str]) -> None:
        for name in names:
            sync(self._path(name))
        self._sync_folders(names)

    def read(self, name: str, write: Write) -> bool:
        path = self._path(name)
        if not path.exists():
            return False
        for block in File(name, path).blocks():
            write(block)
        return True

    def meaning(self, error: BaseException) -> DestinationError | None:
        if not isinstance(error, OSError):
            return None
        path = error.filename or self._mount_point
        if remedy := REMEDIES.get(error.errno or 0):
            return RefusedError(remedy.format(path=path))
        return RefusedError(f"{path}: {error.strerror}")

    def _sync_folders(self, names: Sequence[str]) -> None:
        """A USB disk is pulled as soon as the job is done. A folder that is left empty goes."""
        inside = {name.rpartition("/")[0] for name in names}
        folders = {folder for name in inside for folder in (self._folder / name / "_").parents}
        for folder in sorted(folders, reverse=True):
            if self._folder in folder.parents:
                with suppress(OSError):
                    (self._mount_point / folder).rmdir()
                    continue
            sync(self._mount_point / folder)

    def _path(self, name: str) -> Path:
        """Asked for each file, as a bare mount point is an ordinary folder of the local disk."""
        if not self._mount_point.is_mount():
            message = Text("nothing is mounted at {folder}. Plug the disk in, or mount the share")
            raise RefusedError(message.format(folder=self._mount_point))
        return self._mount_point / self._folder / name
