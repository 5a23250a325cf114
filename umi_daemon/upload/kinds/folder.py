"""A folder on a mounted disk or share."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from umi_daemon.model.files import sync
from umi_daemon.upload.destinations import FolderDestination
from umi_daemon.upload.failures import DestinationError, RefusedError
from umi_daemon.upload.remote import Advance, File, Write, reads_back


class Folder:
    def __init__(self, destination: FolderDestination, location: str) -> None:
        self._mount_point = Path(destination.mount_point).resolve()
        self._folder = Path(destination.folder, location)

    def check(self) -> None:
        folder = self._path("")
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"probe")
            os.fsync(probe.fileno())

    def is_public(self) -> bool:
        return False

    def present(self, names: Sequence[str]) -> set[str]:
        return {name for name in names if self._path(name).exists()}

    def lacking(self, files: Sequence[File]) -> list[File]:
        return [file for file in files if not reads_back(self, file)]

    def put(self, files: Sequence[File], advance: Advance) -> None:
        for file in files:
            path = self._path(file.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f"{path.name}.part")
            with draft.open("wb") as copy:
                for block in file.blocks():
                    advance(copy.write(block))
                copy.flush()
                os.fsync(copy.fileno())
                # Or else reading it back would test the page cache, and not the disk.
                os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            draft.replace(path)
            # Its folders may be new too, and a USB disk is pulled as soon as the job is done.
            for folder in (self._folder / file.name).parents:
                sync(self._mount_point / folder)

    def remove(self, names: Sequence[str]) -> None:
        for path in map(self._path, names):
            path.unlink()
            sync(path.parent)

    def read(self, name: str, write: Write) -> bool:
        path = self._path(name)
        if not path.exists():
            return False
        for block in File(name, path).blocks():
            write(block)
        return True

    def tag(self, version: str) -> None:
        """A folder has no tags."""

    def meaning(self, error: BaseException) -> DestinationError | None:
        if isinstance(error, OSError):
            return RefusedError(f"{error.filename or self._mount_point}: {error.strerror}")
        return None

    def hang_up(self) -> None:
        """Nothing stays open."""

    def _path(self, name: str) -> Path:
        """Asked for each file, as a bare mount point is an ordinary folder of the local disk."""
        if not self._mount_point.is_mount():
            raise RefusedError(f"nothing is mounted at {self._mount_point}")
        return self._mount_point / self._folder / name
