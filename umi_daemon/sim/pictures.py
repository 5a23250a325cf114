"""JPEG pictures that take a frame number without being encoded again.

A picture is encoded once, with a restart marker every 128 pixels. What lies between two markers
decodes by itself, so two such intervals can be swapped for ones that show the number: a badge of
two rows, one byte each, in which every bit is a light and a dark cell.
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from umi_daemon.model.slots import FULL_HD, Size

NUMBERS = 1 << 16  # a badge shows the frame number modulo this
CELL_PX = 8
INTERVAL_PX = 16 * CELL_PX

CHART_RGB = (
    *((200, 40, 40), (50, 170, 70), (40, 70, 200), (230, 200, 50)),
    *((10, 10, 10), (128, 128, 128), (245, 245, 245), (200, 150, 125)),
)
PATCH_PX = 80

_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_START_OF_SCAN = b"\xff\xda"
_COMMENT_OF_8_BYTES = b"\xff\xfe\x00\x0a"
_SCAN_HEADER_BYTES = 14
_ENCODING = (
    *(cv2.IMWRITE_JPEG_QUALITY, 80),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422),
    *(cv2.IMWRITE_JPEG_RST_INTERVAL, INTERVAL_PX // 16),
)


class JpegTemplate(NamedTuple):
    """A JPEG file, less the two rows of its badge."""

    before: bytes
    between: bytes
    after: bytes

    @classmethod
    def of(cls, bgr: MatLike) -> "JpegTemplate":
        jpeg = _encoded(bgr)
        markers = [m.start() for m in _RESTART.finditer(jpeg, jpeg.index(_START_OF_SCAN))]
        height, width = bgr.shape[:2]
        per_row = width // INTERVAL_PX
        upper = (
            badge_top_px((width, height)) // CELL_PX * per_row + badge_left_px(width) // INTERVAL_PX
        )
        lower = upper + per_row
        return cls(
            jpeg[: markers[upper - 1] + 2],
            jpeg[markers[upper] : markers[lower - 1] + 2],
            jpeg[markers[lower] :],
        )

    def numbered(self, number: int) -> bytes:
        high, low = divmod(number % NUMBERS, 256)
        return b"".join((self.before, _badge_row(high), self.between, _badge_row(low), self.after))


def badge_top_px(size: Size) -> int:
    """Inside what fisheye undistortion and tactile rectification keep."""
    return 200 if size == FULL_HD else 80


def badge_left_px(width: int) -> int:
    return width // (2 * INTERVAL_PX) * INTERVAL_PX


def patch_corners(size: Size) -> list[tuple[int, int]]:
    """The top left corner of each patch of the colour chart."""
    left, top = size[0] // 2 - 2 * PATCH_PX, size[1] // 2 - PATCH_PX
    return [(left + x * PATCH_PX, top + y * PATCH_PX) for y in range(2) for x in range(4)]


@cache
def white(size: Size) -> JpegTemplate:
    return JpegTemplate.of(np.full((size[1], size[0], 3), 255, np.uint8))


@cache
def chart(size: Size) -> JpegTemplate:
    bgr = np.full((size[1], size[0], 3), 90, np.uint8)
    for (x, y), rgb in zip(patch_corners(size), CHART_RGB, strict=True):
        bgr[y : y + PATCH_PX, x : x + PATCH_PX] = rgb[::-1]
    return JpegTemplate.of(bgr)


def blurred(picture: JpegTemplate, number: int) -> bytes:
    """A crisp badge would make the frame look sharp, so a comment carries the number."""
    jpeg = _out_of_focus(picture)
    return jpeg[:2] + _COMMENT_OF_8_BYTES + number.to_bytes(8) + jpeg[2:]


@lru_cache(maxsize=512)
def _out_of_focus(picture: JpegTemplate) -> bytes:
    return _encoded(cv2.blur(decoded(picture.numbered(0)), (25, 25)))


def decoded(jpeg: bytes) -> MatLike:
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert bgr is not None
    return bgr


def grain(size: Size, depth: float, seed: int) -> MatLike:
    """Sensor noise, as a gain for each pixel. It brings a drawing up to a real frame's size."""
    noise = np.random.default_rng(seed).standard_normal((size[1], size[0], 1), np.float32)
    return 1 + depth * noise


def _encoded(bgr: MatLike) -> bytes:
    return cv2.imencode(".jpg", bgr, _ENCODING)[1].tobytes()


@cache
def _badge_row(byte: int) -> bytes:
    bits = np.unpackbits(np.array([byte], np.uint8))
    cells = np.where(np.column_stack([bits, 1 - bits]).ravel(), 200, 50).astype(np.uint8)
    jpeg = _encoded(np.tile(cells.repeat(CELL_PX)[:, None], (CELL_PX, 1, 3)))
    return jpeg[jpeg.index(_START_OF_SCAN) + _SCAN_HEADER_BYTES : -2]
