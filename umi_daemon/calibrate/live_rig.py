"""What every procedure works with: samples from the rig, a helper process, and leave to store.

A take always wins. Measuring and solving are refused during one, and dropped when one starts.
Storing is short, and a start waits for it.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from typing import ParamSpec, Protocol, TypeVar

from umi_daemon.calibrate.refusals import Refusal
from umi_daemon.devices.rig import Rig
from umi_daemon.model.samples import CameraFrame, Sample, VideoPacket

MAX_COLLECTED_BYTES = 48 * 1024 * 1024  # of pictures; collecting ends early there
PICTURE_PATIENCE_S = 3

P = ParamSpec("P")
T = TypeVar("T")


class ProcessPool(Protocol):
    async def run(self) -> None: ...

    async def call(self, work: Callable[[object], T]) -> T: ...


class LiveRig:
    def __init__(
        self,
        rig: Rig,
        pool: ProcessPool,
        between_takes: Callable[[], AbstractAsyncContextManager[None]],
    ) -> None:
        self.rig = rig
        self.storing = between_takes
        self._pool = pool
        self._recording = False
        self._measurement: asyncio.Timeout | None = None

    async def run(self) -> None:
        await self._pool.run()

    def set_recording(self, recording: bool) -> None:
        self._recording = recording
        if recording and self._measurement and not self._measurement.expired():
            self._measurement.reschedule(0)

    @asynccontextmanager
    async def measuring(self) -> AsyncIterator[None]:
        """One at a time, which also bounds the memory that they take."""
        if self._recording:
            raise Refusal.BUSY.error()
        if self._measurement:
            raise Refusal.CALIBRATING.error()
        try:
            async with asyncio.timeout(None) as self._measurement:
                yield
        except TimeoutError:
            raise Refusal.TAKE_STARTED.error() from None
        finally:
            self._measurement = None

    async def collect(
        self,
        seconds: float,
        wanted: Callable[[Sample], bool],
        most_bytes: int = MAX_COLLECTED_BYTES,
    ) -> list[Sample]:
        samples, room_bytes, full = [], most_bytes, asyncio.Event()

        def keep(sample: Sample) -> None:
            nonlocal room_bytes
            if wanted(sample) and not full.is_set():
                samples.append(sample)
                room_bytes -= _picture_bytes(sample)
                if room_bytes <= 0:
                    full.set()

        self.rig.subscribe(keep)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(full.wait(), seconds)
        finally:
            self.rig.unsubscribe(keep)
        return samples

    async def jpegs(
        self, slot: str, seconds: float, most_bytes: int = MAX_COLLECTED_BYTES
    ) -> list[bytes]:
        frames = await self.collect(seconds, partial(shows, slot), most_bytes)
        if not frames:
            raise Refusal.CAMERA_OFFLINE.error(slot=slot)
        return [frame.jpeg for frame in frames if isinstance(frame, CameraFrame)]

    async def next_jpeg(self, slot: str) -> bytes:
        (jpeg,) = await self.jpegs(slot, PICTURE_PATIENCE_S, most_bytes=1)
        return jpeg

    async def solve(self, chore: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._pool.call(partial(_without_progress, partial(chore, *args, **kwargs)))


def shows(slot: str, sample: Sample) -> bool:
    if isinstance(sample, VideoPacket):
        return slot in sample.eye_slots
    return isinstance(sample, CameraFrame) and sample.slot == slot and sample.defect is None


def _picture_bytes(sample: Sample) -> int:
    if isinstance(sample, VideoPacket):
        return len(sample.data)
    return len(sample.jpeg) if isinstance(sample, CameraFrame) else 0


def _without_progress(chore: Callable[[], T], reporter: object) -> T:
    return chore()
