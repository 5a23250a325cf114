"""The samples of `umi collect replay`, which runs on this machine and stamps them by our clock.

Estimating that clock would only add error: one late request can shift a stream by whole rows.
"""

import asyncio
from dataclasses import replace

from umi_daemon.model.clock import SECOND_NS, Clock
from umi_daemon.model.samples import CameraFrame, Sample, Sink, VectorSample
from umi_daemon.model.settings import RobotSchema

OLDEST_NS = 60 * SECOND_NS  # an older stamp is by another program's clock
LONGEST_WAIT_NS = 5 * SECOND_NS
CHECK_S = 0.005


class Replays:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.dataset: str | None = None  # that the selected project replays
        self._vector_ns = 0  # the newest stamp
        self._pictures_ns: dict[str, int] = {}  # likewise, by camera

    def declare(self, robot: RobotSchema | None) -> None:
        if (dataset := robot.replay_of if robot else None) != self.dataset:
            self.dataset, self._pictures_ns = dataset, {}

    def pass_on(self, sinks: list[Sink], sample: Sample) -> None:
        sample = self._dated(sample)
        for sink in sinks:
            sink(sample)

    def _dated(self, sample: Sample) -> Sample:
        if not (sample.device_ns and 0 <= sample.arrival_ns - sample.device_ns < OLDEST_NS):
            return sample
        match sample:
            case VectorSample():
                self._vector_ns = sample.device_ns
            case CameraFrame():
                self._pictures_ns[sample.slot] = sample.device_ns
            case _:
                return sample
        return replace(sample, capture_ns=sample.device_ns)

    async def catch_up(self) -> None:
        """Waits for the last row's pictures, which the request to stop may have overtaken."""
        last_ns, until_ns = self._vector_ns, self._clock.now_ns() + LONGEST_WAIT_NS
        while self._clock.now_ns() < until_ns:
            if all(stamp_ns >= last_ns for stamp_ns in self._pictures_ns.values()):
                return
            await asyncio.sleep(CHECK_S)
