"""The data disk: how full it is, and how much of it takes may use."""

import math
from pathlib import Path
from typing import Self

import psutil

from umi_daemon.model.base import Model
from umi_daemon.model.disk_limits import closing_bytes, gate_bytes


class Disk(Model):
    path: str
    used_percent: float  # of the space open to us, as `df` counts it
    used_bytes: int = 0
    free_bytes: int = 0
    total_bytes: int = 0
    reclaimable_bytes: int = 0  # among those used: the cache and the trash, which give way to takes

    @classmethod
    def measure(cls, folder: Path, reclaimable_bytes: int = 0) -> Self:
        try:
            total, used, free, percent = psutil.disk_usage(str(folder))
        except OSError:  # a disk that has gone has no room
            return cls(path=str(folder), used_percent=100)
        return cls(
            path=str(folder),
            used_percent=percent,
            used_bytes=used,
            free_bytes=free,
            total_bytes=total,
            reclaimable_bytes=min(reclaimable_bytes, used),
        )

    @property
    def usable_bytes(self) -> int:
        return self.used_bytes + self.free_bytes

    @property
    def nearly_full(self) -> bool:
        """A take must stop now, to be sure of closing its file."""
        return self.free_bytes <= closing_bytes(self.usable_bytes)

    def kept_percent(self, without_bytes: int = 0) -> float:
        """What the gate counts. What failed to give way in time is counted after all."""
        if self.nearly_full:
            return self.used_percent
        return 100 * (self.used_bytes - self.reclaimable_bytes - without_bytes) / self.usable_bytes

    def gate_percent(self, limit_percent: float) -> float:
        if not self.usable_bytes:
            return limit_percent
        fullest = 100 * gate_bytes(self.usable_bytes, 100) / self.usable_bytes
        return min(limit_percent, math.floor(10 * fullest) / 10)

    def room_bytes(self, limit_percent: float) -> float:
        """How much more can be recorded before the gate closes."""
        spare_percent = self.gate_percent(limit_percent) - self.kept_percent()
        return max(0, self.usable_bytes * spare_percent / 100)
