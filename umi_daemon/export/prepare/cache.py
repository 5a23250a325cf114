"""Prepared files, under `<cache>/<episode id>/`.

A name says all that shaped the file, and a file appears only by a rename, whole and synced. So
any number of processes may prepare the same thing, and any of them may be killed.
"""

import fcntl
import math
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar
from uuid import uuid4

from umi_daemon.export.video.camera_job import Transcoded
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json

T = TypeVar("T")

DRAFT_SUFFIX = ".draft"


def episode_folder(cache: Path, episode_id: str) -> Path:
    """Makes it, and notes that it was used just now."""
    folder = cache / episode_id
    folder.mkdir(parents=True, exist_ok=True)
    os.utime(folder)
    return folder


def store(path: Path, write: Callable[[BinaryIO], T]) -> T:
    draft = path.with_name(f"{path.name}.{uuid4().hex[:8]}{DRAFT_SUFFIX}")
    try:
        with draft.open("xb") as file:
            result = write(file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return result


def store_video(video: Path, write: Callable[[BinaryIO], Transcoded]) -> Transcoded:
    made = store(video, write)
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


@contextmanager
def holding(cache: Path, episode_id: str) -> Iterator[None]:
    """Keeps one episode from being dropped. Work that is paused meanwhile holds up no other."""
    folder = cache / episode_id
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


def trim(cache: Path, limit_bytes: float, spare_bytes: float = math.inf) -> int | None:
    """Drops the episodes used longest ago, but for those held, and returns the size of the rest.

    A negative `spare_bytes` is the least to drop. While an export is using the cache, this does
    nothing and returns None.
    """
    with suppress(BlockingIOError), locked(cache, fcntl.LOCK_EX | fcntl.LOCK_NB):
        kept_bytes, folders = 0, []
        for folder in cache.iterdir():
            with suppress(FileNotFoundError, NotADirectoryError):  # deleted with its episode
                used_ns = folder.stat().st_mtime_ns
                for draft in folder.glob(f"*{DRAFT_SUFFIX}"):
                    _unless_held(folder, draft.unlink)
                size_bytes = sum(file.stat().st_size for file in folder.iterdir())
                folders.append((used_ns, size_bytes, folder))
                kept_bytes += size_bytes
        limit_bytes = min(limit_bytes, kept_bytes + spare_bytes)
        for _, size_bytes, folder in sorted(folders):
            if kept_bytes <= limit_bytes:
                break
            if _unless_held(folder, partial(shutil.rmtree, folder, ignore_errors=True)):
                kept_bytes -= size_bytes
        return kept_bytes
    return None


def _unless_held(folder: Path, remove: Callable[[], None]) -> bool:
    with suppress(BlockingIOError), locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
        remove()
        return True
    return False
