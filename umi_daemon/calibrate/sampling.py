"""A few seconds of samples from the rig, in bounded memory."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from umi_daemon.calibrate.refusals import Refusal
from umi_daemon.devices.rig import Rig
from umi_daemon.imaging.jpeg import normalised
from umi_daemon.model.samples import CameraFrame, Sample, VideoPacket

MAX_BYTES = 48 * 1024 * 1024  # of pictures; collecting ends early there
PICTURE_PATIENCE_S = 3


async def collect(
    rig: Rig, seconds: float, wanted: Callable[[Sample], bool], most_bytes: int = MAX_BYTES
) -> list[Sample]:
    samples, room_bytes, full = [], most_bytes, asyncio.Event()

    def keep(sample: Sample) -> None:
        nonlocal room_bytes
        if wanted(sample) and not full.is_set():
            samples.append(sample)
            room_bytes -= _picture_bytes(sample)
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
    (jpeg,) = await jpegs(rig, slot, PICTURE_PATIENCE_S, most_bytes=1)
    return normalised(jpeg)


def shows(slot: str, sample: Sample) -> bool:
    if isinstance(sample, VideoPacket):
        return slot in sample.eye_slots
    return isinstance(sample, CameraFrame) and sample.slot == slot and sample.defect is None


def _picture_bytes(sample: Sample) -> int:
    if isinstance(sample, VideoPacket):
        return len(sample.data)
    return len(sample.jpeg) if isinstance(sample, CameraFrame) else 0
