"""Gives a version that returns the catalog that it left, whatever another has made of it since.

The daemon does this itself, as it stops for a change and as it starts after a return. So root never
writes in the data folder, and nothing depends on the version that failed.

A copy is only true while the files are as they were, and while a fleet's ledger can have heard of
no later event. Otherwise the catalog is removed, and the start builds it again from the files.
"""

import hashlib
import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from umi_daemon.catalog.folder import DataDir
from umi_daemon.catalog.sqlite import lock_folder
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json, sync, write_atomically, write_json
from umi_daemon.system.updates.places import Shared, find_running
from umi_daemon.system.updates.record import Phase, read_record

LAST_EVENT = "SELECT id, (SELECT max(sequence) FROM outbox) FROM stream"

log = logging.getLogger(__name__)


class Note(Shared):
    """Written once the copy is whole."""

    version: str
    files_sha256: str


class Census(Shared):
    """It lies outside the data folder, so that it also shows up a version that misses the disk."""

    change_id: str
    takes: int


@contextmanager
def keeping_catalog(data_dir: Path) -> Iterator[None]:
    """Goes around the whole time for which the daemon has the catalog open."""
    if not (running := find_running()):
        yield
        return
    kept, record = KeptCatalog(data_dir), read_record(running.places)
    with kept.locked():
        if record.return_id and record.return_id != kept.last_return_id():
            kept.take_back(running.version, record.return_id)
        if not record.change:
            kept.discard()
    yield
    if (change := read_record(running.places).change) and change.phase is Phase.STOPPING:
        try:
            census = Census(change_id=change.id, takes=_count_takes(data_dir))
            write_json(running.places.census, census)
            with kept.locked():
                kept.keep(running.version)
        except (OSError, sqlite3.Error) as error:
            log.warning("The catalog was not copied, so a rollback will rebuild it: %s", error)
            kept.discard()


def takes_missing(data_dir: Path, change_id: str) -> int:
    """How many fewer the catalog lists than it did before that change, if that is known."""
    with suppress(InvalidInputError):
        before = (running := find_running()) and read_json(running.places.census, Census)
        if before and before.change_id == change_id:
            return max(before.takes - _count_takes(data_dir), 0)
    return 0


class KeptCatalog:
    def __init__(self, data_dir: Path) -> None:
        self._data = DataDir(data_dir)
        self._folder = data_dir / "before_update"
        self._copy = self._folder / self._data.catalog.name
        self._note = self._folder / "note.json"
        self._returned = data_dir / "last_return"

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = lock_folder(self._data.root)
        try:
            yield
        finally:
            lock.release()

    def keep(self, version: str) -> None:
        self.discard()
        self._folder.mkdir(exist_ok=True)
        with closing(sqlite3.connect(self._data.catalog)) as catalog:
            catalog.execute("VACUUM INTO ?", [str(self._copy)])
        sync(self._copy)
        write_json(self._note, Note(version=version, files_sha256=self._digest_files()))

    def take_back(self, version: str, return_id: str) -> None:
        note = self._read_note()
        ours = note is not None and note.version == version
        is_true = ours and note and note.files_sha256 == self._digest_files() and self._is_latest()
        if ours and not is_true:
            self.discard()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._data.catalog}{suffix}").unlink(missing_ok=True)
        sync(self._data.root)
        if is_true:
            self._copy.rename(self._data.catalog)
        log.warning(
            "Another version ran last, so the catalog is %s", "put back" if is_true else "rebuilt"
        )
        with suppress(OSError):  # on a full disk, the next start rebuilds it once more
            write_atomically(self._returned, return_id.encode())

    def last_return_id(self) -> str:
        with suppress(OSError):
            return self._returned.read_text(errors="replace")
        return ""

    def discard(self) -> None:
        self._note.unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _read_note(self) -> Note | None:
        with suppress(InvalidInputError):
            return read_json(self._note, Note)
        return None

    def _is_latest(self) -> bool:
        """A catalog that cannot be read has told the ledger nothing either."""
        copied = _ask(self._copy, LAST_EVENT)
        return bool(copied) and _ask(self._data.catalog, LAST_EVENT) in (copied, None)

    def _digest_files(self) -> str:
        """Of names, sizes and dates."""
        digest = hashlib.sha256()
        for top in (self._data.projects, self._data.trash):
            for folder, subfolders, names, descriptor in os.fwalk(top) if top.exists() else ():
                subfolders.sort()
                for name in sorted(names):
                    found = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                    digest.update(ascii((folder, name, found.st_size, found.st_mtime_ns)).encode())
        return digest.hexdigest()


def _count_takes(data_dir: Path) -> int:
    counted = _ask(DataDir(data_dir).catalog, "SELECT count(*) FROM episodes")
    return int(str(counted[0])) if counted else 0


def _ask(catalog: Path, query: str) -> tuple[object, ...] | None:
    """Its first row, or None if it cannot be answered."""
    address = f"{catalog.absolute().as_uri()}?mode=rw"  # which makes no file
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        row: tuple[object, ...] | None = connection.execute(query).fetchone()
        return row
    return None
