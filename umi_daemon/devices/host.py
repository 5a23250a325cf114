"""The backpack's own health, measured off the event loop."""

import asyncio
import time
from pathlib import Path

import psutil

from umi_daemon.model.base import Model

MEASURE_EVERY_S = 2


class Disk(Model):
    path: str
    used_percent: float  # of the space open to us, as `df` counts it
    used_bytes: int = 0
    free_bytes: int = 0
    total_bytes: int = 0

    def room_bytes(self, limit_percent: float) -> float:
        """How much more can be written before the limit is reached."""
        return max(0, (self.used_bytes + self.free_bytes) * limit_percent / 100 - self.used_bytes)


class Host:
    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self.started_s = time.monotonic()
        self.cpu_percent = 0.0
        self.memory_percent = 0.0
        self.temperature_c: float | None = None  # of the hottest sensor
        self.measure_disk()

    async def run(self) -> None:
        while True:
            await asyncio.to_thread(self._measure)
            self.cpu_percent = psutil.cpu_percent()  # since this thread last asked
            await asyncio.sleep(MEASURE_EVERY_S)

    def _measure(self) -> None:
        self.measure_disk()
        chips = psutil.sensors_temperatures().values()
        self.temperature_c = max(
            (sensor.current for chip in chips for sensor in chip), default=None
        )
        self.memory_percent = psutil.virtual_memory().percent

    def measure_disk(self) -> None:
        path = str(self._data_dir)
        try:
            total, used, free, percent = psutil.disk_usage(path)
        except OSError:  # a disk that has gone has no room
            total, used, free, percent = 0, 0, 0, 100
        self.disk = Disk(
            path=path, used_percent=percent, used_bytes=used, free_bytes=free, total_bytes=total
        )
