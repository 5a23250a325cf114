"""Turns camera bytes into preview pictures. It blocks, and belongs to one thread.

A feed keeps to its share of the bandwidth by lowering its JPEG quality. Where even the lowest is
too large, it skips pictures until it is within its share again.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import simplejpeg
from cv2.typing import MatLike

from umi_daemon.deploy.rectify import PixelMap
from umi_daemon.imaging.jpeg import normalised, picture_size
from umi_daemon.imaging.rectify import tactile_map
from umi_daemon.model.calibration import TactileRecipe
from umi_daemon.model.samples import VideoPacket
from umi_daemon.model.settings import TactileOrientation
from umi_daemon.web.preview.feeds import FeedPlan

if TYPE_CHECKING:
    from umi_daemon.web.preview.video import VideoDecoder

LOWEST_QUALITY = 20
HIGHEST_QUALITY = 75
QUALITY_STEP = 5
ROOM_TO_IMPROVE = 0.8  # of a feed's share

cv2.setNumThreads(0)  # on pictures this small, its pool costs more than it saves


class Renderer:
    def __init__(self) -> None:
        self._encoders: dict[str, _FeedEncoder] = {}

    @cached_property
    def _video(self) -> "VideoDecoder":
        # FFmpeg takes 15 MB, and only some headsets need it.
        from umi_daemon.web.preview.video import VideoDecoder

        return VideoDecoder()

    def render(
        self,
        feeds: Mapping[str, FeedPlan],
        jpegs: Mapping[str, bytes],
        video: Sequence[VideoPacket],
    ) -> dict[str, bytes]:
        """One refresh: a new picture for each feed that has one and is within its share."""
        eyes = self._video.newest_eyes(video) if video else {}
        sources: dict[str, bytes | MatLike] = {**jpegs, **eyes}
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
        pixels = _decoded(jpeg, 2 if self.feed.halved else 1)
        if pixels is None:
            return b""
        if self._map:
            pixels = cv2.remap(pixels, *self._map, cv2.INTER_LINEAR)
        return self._encode(pixels)

    def _encode(self, pixels: MatLike) -> bytes:
        jpeg: bytes = simplejpeg.encode_jpeg(pixels, self._quality, "BGRA", "420")
        if len(jpeg) > self.feed.picture_bytes:
            self._quality = max(self._quality - QUALITY_STEP, LOWEST_QUALITY)
        elif len(jpeg) < self.feed.picture_bytes * ROOM_TO_IMPROVE:
            self._quality = min(self._quality + QUALITY_STEP, HIGHEST_QUALITY)
        return jpeg


def _decoded(jpeg: bytes, divisor: int) -> MatLike | None:
    """Halving while decoding is quicker. So are four bytes to a pixel, in rectifying."""
    width, height = picture_size(jpeg) or (0, 0)
    try:
        pixels: MatLike = simplejpeg.decode_jpeg(
            jpeg,
            "BGRA",
            fastupsample=True,  # encoding halves the colours again
            min_height=height // divisor,
            min_width=width // divisor,
            strict=False,
        )
    except ValueError:
        return None
    return pixels


def _half_size_map(recipe: TactileRecipe) -> PixelMap:
    """From a half-size source to a half-size output, lying down as the tiles do."""
    width, height = recipe.output_size
    halved = recipe.model_copy(update={"output_size": (width // 2, height // 2)})
    x, y = tactile_map(halved, TactileOrientation.LANDSCAPE)
    return (x - 0.5) / 2, (y - 0.5) / 2
