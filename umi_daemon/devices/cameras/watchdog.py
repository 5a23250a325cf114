"""Notices a camera that stalls, which neither a socket nor the kernel ever reports."""

import asyncio
from typing import NoReturn

from umi_daemon.devices.cameras.feed import CameraError, Feed
from umi_daemon.model.text import Text

STALL_S = 2.0  # as long as the maker's own kit waits
FIRST_FRAME_S = 5.0  # a camera may take a while to wake
CHECK_S = 0.5


async def watch(feed: Feed, failure: asyncio.Future[Exception]) -> NoReturn:
    """Raises what ends a connection: its own `failure`, or a silence.

    Silence is counted in checks, not read from the clock, so that a pause of our own process
    is never blamed on the camera.
    """
    silent_s = 0.0
    while silent_s < _patience_s(feed):
        frames = feed.frames
        await asyncio.wait([failure], timeout=CHECK_S)
        if failure.done():
            raise failure.result()
        silent_s = silent_s + CHECK_S if feed.frames == frames else 0.0
    raise CameraError(Text("sent no frame for {seconds:g} s", seconds=_patience_s(feed)))


def _patience_s(feed: Feed) -> float:
    return max(STALL_S, 3 / feed.format.fps) if feed.begun else FIRST_FRAME_S
