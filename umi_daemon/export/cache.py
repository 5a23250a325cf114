"""Prepared files, under `<cache>/<episode id>/`.

A name says all that shaped the file, and a file appears only by a rename, whole and synced. So
any number of processes may prepare the same thing, and any of them may be killed.
"""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar
from uuid import uuid4

from umi_daemon.export.camera_job import Transcoded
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
def locked(folder: Path, mode: int) -> Iterator[None]:
    """Holds an `fcntl.flock` on a folder, which leaves no file and ends with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def trim(cache: Path, limit_bytes: int) -> None:
    """Drops the episodes used longest ago. Does nothing while an export is using the cache."""
    with suppress(BlockingIOError), locked(cache, fcntl.LOCK_EX | fcntl.LOCK_NB):
        folders = []
        for folder in cache.iterdir():
            with suppress(FileNotFoundError, NotADirectoryError):  # deleted with its episode
                used_ns = folder.stat().st_mtime_ns
                for abandoned in folder.glob(f"*{DRAFT_SUFFIX}"):
                    abandoned.unlink()
                folders.append((used_ns, sum(f.stat().st_size for f in folder.iterdir()), folder))
        kept_bytes = 0
        for _, size_bytes, folder in sorted(folders, reverse=True):
            kept_bytes += size_bytes
            if kept_bytes > limit_bytes:
                shutil.rmtree(folder, ignore_errors=True)
