"""A few seconds of samples from the rig, in bounded memory."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from umi_daemon.calibrate.refusals import Refusal
from umi_daemon.devices.rig import Rig
from umi_daemon.imaging.jpeg import normalised
from umi_daemon.model.samples import CameraFrame, Sample, VideoPacket
from umi_daemon.recording.topics import picture_of

MAX_BYTES = 150_000_000  # of pictures; it ends early there. A USB 2 camera sends less in 6 s
PICTURE_TIMEOUT_S = 3


async def collect(
    rig: Rig, seconds: float, wanted: Callable[[Sample], bool], most_bytes: int = MAX_BYTES
) -> list[Sample]:
    samples, room_bytes, full = [], most_bytes, asyncio.Event()

    def keep(sample: Sample) -> None:
        nonlocal room_bytes
        if wanted(sample) and not full.is_set():
            samples.append(sample)
            room_bytes -= len(picture_of(sample))
            if room_bytes <= 0:
                full.set()

    rig.subscribe(keep)
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(full.wait(), seconds)
    finally:
        rig.unsubscribe(keep)
    return samples


async def jpegs(rig: Rig, slot: str, seconds: float, most_bytes: int = MAX_BYTES) -> list[bytes]:
    if not (frames := await collect(rig, seconds, partial(shows, slot), most_bytes)):
        raise Refusal.CAMERA_OFFLINE.error(slot=slot)
    return [frame.jpeg for frame in frames if isinstance(frame, CameraFrame)]


async def next_jpeg(rig: Rig, slot: str) -> bytes:
    (jpeg,) = await jpegs(rig, slot, PICTURE_TIMEOUT_S, most_bytes=1)
    return normalised(jpeg)


def shows(slot: str, sample: Sample) -> bool:
    if isinstance(sample, VideoPacket):
        return slot in sample.eye_slots
    return isinstance(sample, CameraFrame) and sample.slot == slot and sample.defect is None
