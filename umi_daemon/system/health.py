"""The backpack's own health, measured off the event loop."""

import asyncio

import psutil

from umi_daemon.model.clock import Clock

MEASURE_EVERY_S = 2


class Host:
    def __init__(self, clock: Clock) -> None:
        self.started_s = clock.now_s()
        self.cpu_percent = 0.0
        self.memory_percent = 0.0
        self.temperature_c: float | None = None  # of the hottest sensor

    async def run(self) -> None:
        while True:
            await asyncio.to_thread(self._measure)
            self.cpu_percent = psutil.cpu_percent()  # since this thread last asked
            await asyncio.sleep(MEASURE_EVERY_S)

    def _measure(self) -> None:
        chips = psutil.sensors_temperatures().values()
        self.temperature_c = max(
            (sensor.current for chip in chips for sensor in chip), default=None
        )
        self.memory_percent = psutil.virtual_memory().percent
