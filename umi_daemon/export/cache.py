"""The cache of prepared episodes, under `<folder>/<episode id>/`, and how much disk it may take.

A name says all that shaped the file, and a file appears only by a rename, whole and synced. So
any number of processes may prepare the same thing, and any of them may be killed.
"""

import fcntl
import math
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar
from uuid import uuid4

import psutil
from pydantic import RootModel, ValidationError
from pydantic_core import to_json

from umi_daemon.export.video.camera_job import Transcoded
from umi_daemon.export.video.index_first import put_index_first
from umi_daemon.model.disk_limits import gate_bytes
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json

T = TypeVar("T")

UNFINISHED_SUFFIX = ".draft"
EPISODE_ID = "-".join("[0-9a-f]" * digits for digits in (8, 4, 4, 4, 12))
# Kept clear under the gate, for the next take and what is prepared from it.
RESERVE_SHARE = 0.01
MAX_RESERVE_BYTES = 4e9

SIZES = "sizes.json"  # of the episodes, as the last trim found them
WORTH_NOTING = 100

_Sizes = RootModel[dict[str, tuple[int, int]]]  # by id: when it was changed, and its bytes
_trimming = threading.Lock()  # or a trim would take another for an export, and do nothing


@dataclass(frozen=True)
class Cache:
    folder: Path
    limit_bytes: float = math.inf
    gate_percent: float | None = None  # on a backpack: how full the disk is when recording stops

    def episode_folder(self, episode_id: str) -> Path:
        """Makes it, and notes that it was used just now."""
        folder = self.folder / episode_id
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        return folder

    def episode_ids(self) -> list[str]:
        """Of those that have a folder. Other things are kept here too, under other names."""
        return [folder.name for folder in self.folder.glob(EPISODE_ID)]

    def drop(self, episode_id: str) -> None:
        shutil.rmtree(self.folder / episode_id, ignore_errors=True)

    def in_use(self) -> AbstractContextManager[object]:
        """While this is held, no process trims the cache. Hold it from preparing to using."""
        return locked(self.folder, fcntl.LOCK_SH)

    @contextmanager
    def holding(self, episode_id: str) -> Iterator[None]:
        """Keeps one episode from being dropped. Work that is paused meanwhile holds up no other."""
        folder = self.folder / episode_id
        while True:
            with ExitStack() as stack:
                try:
                    held = os.fstat(stack.enter_context(locked(folder, fcntl.LOCK_SH)))
                    dropped_meanwhile = not os.path.samestat(held, folder.stat())
                except FileNotFoundError:
                    dropped_meanwhile = True
                if not dropped_meanwhile:
                    yield
                    return

    def used_bytes(self) -> int:
        return sum(_size(_files_in(folder)) for folder in _files_in(self.folder))

    def spare_bytes(self, reserves: float = 1, gate_percent: float | None = None) -> float:
        """What can be written with so many reserves left under the gate. Negative beyond that."""
        if not (percent := gate_percent or self.gate_percent):
            return math.inf
        disk = psutil.disk_usage(str(self.folder.parent))
        usable = disk.used + disk.free
        reserve = min(usable * RESERVE_SHARE, MAX_RESERVE_BYTES)
        return gate_bytes(usable, percent) - reserves * reserve - disk.used

    def trim(self) -> int | None:
        """To its limit and the disk's. Returns its size, unless an export is using it."""
        with _trimming:
            return self._trim(self.limit_bytes, self.spare_bytes())

    def make_room_for(self, recordings: Mapping[str, Path]) -> None:
        """Drops other episodes beforehand, since nothing can be dropped while an export runs."""
        own_bytes = 0
        for episode_id in recordings:
            with suppress(FileNotFoundError):
                os.utime(self.folder / episode_id)
                own_bytes += _size(_files_in(self.folder / episode_id))
        needed_bytes = _size(recordings.values())  # videos are smaller than their recordings
        with _trimming:
            self._trim(max(own_bytes, self.used_bytes() + self.spare_bytes() - needed_bytes))

    def _trim(self, limit_bytes: float, spare_bytes: float = math.inf) -> int | None:
        """Drops the episodes used longest ago, but for those held: at least `-spare_bytes`."""
        with suppress(BlockingIOError), locked(self.folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            folders = self._survey()
            kept_bytes = sum(size_bytes for _, size_bytes, _ in folders)
            limit_bytes = min(limit_bytes, kept_bytes + spare_bytes)
            for _, size_bytes, name in sorted(folders):
                if kept_bytes <= limit_bytes:
                    break
                if _unless_held(self.folder / name, partial(self.drop, name)):
                    kept_bytes -= size_bytes
            return kept_bytes
        return None

    def _survey(self) -> list[tuple[int, int, str]]:
        """When each episode was used, its size and its id. It clears drafts away.

        A folder changes whenever a file appears in it, so the size of one that has not is known.
        """
        noted, sizes, found = {}, {}, []
        with suppress(OSError, ValidationError):
            noted = _Sizes.model_validate_json((self.folder / SIZES).read_bytes()).root
        states: dict[str, os.stat_result] = {}
        for folder in _files_in(self.folder):
            with suppress(FileNotFoundError):  # deleted with its episode
                states |= {folder.name: folder.stat()} if folder.is_dir() else {}
        # One that changed last of all may yet change again within the same tick of the clock.
        settled_ns = max((state.st_ctime_ns for state in states.values()), default=0)
        for name, state in states.items():
            changed_ns, size_bytes = noted.get(name, (None, 0))
            is_whole = True
            if changed_ns != state.st_ctime_ns:
                size_bytes, is_whole = _measure(self.folder / name)
            if is_whole and state.st_ctime_ns < settled_ns:
                sizes[name] = (state.st_ctime_ns, size_bytes)
            found.append((state.st_mtime_ns, size_bytes, name))
        if len(sizes) >= WORTH_NOTING and sizes != noted:
            with suppress(OSError):
                (self.folder / SIZES).write_bytes(to_json(sizes))
        return found


def _measure(folder: Path) -> tuple[int, bool]:
    """Its size, and whether nothing was being written in it."""
    files = _files_in(folder)
    drafts = [Path(file) for file in files if file.name.endswith(UNFINISHED_SUFFIX)]
    for draft in drafts:
        _unless_held(folder, partial(draft.unlink, missing_ok=True))
    return _size(files), not drafts


def store(path: Path, write: Callable[[BinaryIO], T]) -> T:
    unfinished = path.with_name(f"{path.name}.{uuid4().hex[:8]}{UNFINISHED_SUFFIX}")
    try:
        with unfinished.open("x+b") as file:
            result = write(file)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    return result


def store_video(video: Path, write: Callable[[BinaryIO], Transcoded]) -> Transcoded:
    def write_playable(file: BinaryIO) -> Transcoded:
        made = write(file)
        put_index_first(file)
        return made

    made = store(video, write_playable)
    store(video.with_suffix(".json"), lambda file: file.write(made.model_dump_json().encode()))
    return made


def stored_video(video: Path) -> Transcoded | None:
    with suppress(InvalidInputError, FileNotFoundError):
        made = read_json(video.with_suffix(".json"), Transcoded)
        if made.size_bytes == video.stat().st_size:
            return made
    return None


@contextmanager
def locked(folder: Path, mode: int) -> Iterator[int]:
    """Holds an `fcntl.flock` on a folder, which leaves no file and ends with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield descriptor
    finally:
        os.close(descriptor)


def _unless_held(folder: Path, remove: Callable[[], None]) -> bool:
    with suppress(BlockingIOError), locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
        remove()
        return True
    return False


def _files_in(folder: Path | os.DirEntry[str]) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return [*os.scandir(folder)]
    return []


def _size(files: Iterable[Path | os.DirEntry[str]]) -> int:
    size_bytes = 0
    for file in files:
        with suppress(FileNotFoundError):
            size_bytes += file.stat().st_size
    return size_bytes
