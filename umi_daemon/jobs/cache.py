"""The daemon's prepared cache, and how much of the disk it may take."""

import functools
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import psutil

from umi_daemon.devices.disk import gate_bytes
from umi_daemon.export.prepare.cache import trim
from umi_daemon.model.config import Config

if TYPE_CHECKING:
    from umi_daemon.export.latency.estimates import LatencyFinder
    from umi_daemon.export.prepare.preparer import Preparer

# Kept clear under the gate, for the next take and what is prepared from it.
RESERVE_SHARE = 0.01
MAX_RESERVE_BYTES = 4e9

_trimming = threading.Lock()  # or a trim would take another for an export, and do nothing


@dataclass(frozen=True)
class Cache:
    folder: Path
    limit_bytes: float
    gate_percent: float
    workers: int | None
    encoder: str

    @classmethod
    def of(cls, config: Config) -> Self:
        disk, export = config.disk, config.export
        folder, limit_bytes = config.data_dir / "prepared", disk.prepared_cache_gb * 1e9
        return cls(folder, limit_bytes, disk.limit_percent, export.workers, export.encoder)

    @property
    def latencies(self) -> "LatencyFinder":
        from umi_daemon.export.latency.estimates import LatencyFinder  # only helpers need it

        return LatencyFinder(self.folder, self.folder.parent / "projects")

    def spare_bytes(self, reserves: float = 1, gate_percent: float | None = None) -> float:
        """What can be written with so many reserves left under the gate. Negative beyond that."""
        disk = psutil.disk_usage(str(self.folder.parent))
        usable = disk.used + disk.free
        reserve = min(usable * RESERVE_SHARE, MAX_RESERVE_BYTES)
        return (
            gate_bytes(usable, gate_percent or self.gate_percent) - reserves * reserve - disk.used
        )

    def used_bytes(self) -> int:
        return _size(self.folder.glob("*/*"))


@functools.cache
def preparer(cache: Cache) -> "Preparer":
    """For helpers only. Its workers stay for as long as the helper, and share its priority."""
    from umi_daemon.export.prepare.preparer import Preparer
    from umi_daemon.export.prepare.workers import transcoding_workers

    workers = transcoding_workers(cache.workers)
    return Preparer(cache.folder, workers, cache.encoder, cache.latencies)


def make_room(cache: Cache) -> int | None:
    """Trims the cache to its limit and the disk's. Returns its size, unless an export uses it."""
    with _trimming:
        return trim(cache.folder, cache.limit_bytes, cache.spare_bytes())


def make_room_for(cache: Cache, episodes: dict[str, Path]) -> None:
    """Drops other episodes beforehand, since nothing can be dropped while an export runs."""
    own_bytes = 0
    for episode_id in episodes:
        with suppress(FileNotFoundError):
            os.utime(cache.folder / episode_id)
            own_bytes += _size((cache.folder / episode_id).iterdir())
    needed_bytes = _size(episodes.values())  # videos are smaller than their recordings
    with _trimming:
        trim(cache.folder, max(own_bytes, cache.used_bytes() + cache.spare_bytes() - needed_bytes))


def _size(files: Iterable[Path]) -> int:
    size_bytes = 0
    for file in files:
        with suppress(FileNotFoundError):
            size_bytes += file.stat().st_size
    return size_bytes
