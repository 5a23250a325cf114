"""Turns camera bytes into preview pictures. It blocks, and belongs to one thread.

A feed keeps to its share of the bandwidth by lowering its JPEG quality. Where even the lowest is
too large, it skips pictures until it is within its share again.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from cv2.typing import MatLike

from umi_daemon.imaging.jpeg import normalised
from umi_daemon.imaging.rectify import tactile_map
from umi_daemon.model.calibration import TactileRecipe
from umi_daemon.model.samples import VideoPacket
from umi_daemon.model.settings import TactileOrientation
from umi_daemon.web.preview.feeds import FeedPlan

LOWEST_QUALITY = 20
HIGHEST_QUALITY = 75
QUALITY_STEP = 5
ROOM_TO_IMPROVE = 0.8  # of a feed's share

cv2.setNumThreads(0)  # on pictures this small, its pool costs more than it saves


class Renderer:
    def __init__(self) -> None:
        self._encoders: dict[str, _FeedEncoder] = {}
        self._video = _VideoDecoder()

    def render(
        self,
        feeds: Mapping[str, FeedPlan],
        jpegs: Mapping[str, bytes],
        video: Sequence[VideoPacket],
    ) -> dict[str, bytes]:
        """One refresh: a new picture for each feed that has one and is within its share."""
        sources: dict[str, bytes | MatLike] = {**jpegs, **self._video.newest_eyes(video)}
        pictures = {}
        for slot, feed in feeds.items():
            if slot not in self._encoders or self._encoders[slot].feed != feed:
                self._encoders[slot] = _FeedEncoder(feed)
            if picture := self._encoders[slot].picture(sources.get(slot)):
                pictures[slot] = picture
        return pictures


class _FeedEncoder:
    def __init__(self, feed: FeedPlan) -> None:
        self.feed = feed
        self._map = _half_size_map(feed.recipe) if feed.recipe else None
        self._quality = HIGHEST_QUALITY
        self._excess_bytes = 0

    def picture(self, source: bytes | MatLike | None) -> bytes:
        """Empty if there is nothing to show this refresh."""
        self._excess_bytes = max(0, self._excess_bytes - self.feed.picture_bytes)
        if source is None or self._excess_bytes >= self.feed.picture_bytes:
            return b""
        picture = self._shrink(source) if isinstance(source, bytes) else self._encode(source)
        self._excess_bytes += len(picture)
        return picture

    def _shrink(self, jpeg: bytes) -> bytes:
        jpeg = normalised(jpeg)
        if not self.feed.halved and len(jpeg) <= self.feed.picture_bytes:
            return jpeg
        scale = cv2.IMREAD_REDUCED_COLOR_2 if self.feed.halved else cv2.IMREAD_COLOR
        pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), scale)
        if pixels is None:
            return b""
        if self._map:
            pixels = cv2.remap(pixels, *self._map, cv2.INTER_LINEAR)
        return self._encode(pixels)

    def _encode(self, pixels: MatLike) -> bytes:
        _, jpeg = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, self._quality))
        if len(jpeg) > self.feed.picture_bytes:
            self._quality = max(self._quality - QUALITY_STEP, LOWEST_QUALITY)
        elif len(jpeg) < self.feed.picture_bytes * ROOM_TO_IMPROVE:
            self._quality = min(self._quality + QUALITY_STEP, HIGHEST_QUALITY)
        return jpeg.tobytes()


def _half_size_map(recipe: TactileRecipe) -> tuple[MatLike, MatLike]:
    """From a half-size source to a half-size output, lying down as the tiles do."""
    full_size = tactile_map(recipe, TactileOrientation.LANDSCAPE)
    x, y = ((cv2.resize(axis, None, fx=0.5, fy=0.5) - 0.5) / 2 for axis in full_size)
    return cv2.convertMaps(x, y, cv2.CV_16SC2)


class _VideoDecoder:
    def __init__(self) -> None:
        self._codec = av.CodecContext.create("h264", "r")
        self._codec.thread_count = 1
        self._scaler = VideoReformatter()

    def newest_eyes(self, packets: Sequence[VideoPacket]) -> dict[str, MatLike]:
        """Every packet has to be decoded, but only the last picture is halved and split."""
        newest = None
        for packet in packets:
            with suppress(av.FFmpegError):  # the next keyframe mends it
                for frame in self._codec.decode(av.Packet(packet.data)):
                    newest = frame
        if newest is None:
            return {}
        half = self._scaler.reformat(newest, newest.width // 2, newest.height // 2, "bgr24")
        slots = packets[-1].eye_slots
        return dict(zip(slots, np.array_split(half.to_ndarray(), len(slots), axis=1), strict=True))
