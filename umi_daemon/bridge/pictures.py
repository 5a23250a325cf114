"""Checks a picture as it was heard, and makes it a JPEG. Only that last step needs Pillow.

What cannot be used raises ValueError, with a sentence for a person.
"""

from __future__ import annotations

import io
import os
import struct
import sys
import tempfile
from typing import IO, TYPE_CHECKING, NamedTuple

from umi_daemon.bridge.messages import CompressedPicture, RawPicture

if TYPE_CHECKING:
    from PIL.Image import Image

QUALITY = 95  # well above that of the video that is made from it
MAX_SIDE = 8192
MAX_JPEG_BYTES = 6 << 20  # leaves room in a batch for the vectors
JPEG, PNG = b"\xff\xd8", b"\x89PNG\r\n\x1a\n"
START_OF_FRAME = (0xC0, 0xC1, 0xC2)
NO_PILLOW = (
    "Pictures that are not JPEG need Pillow. Run `sudo apt install python3-pil`, or "
    f"`{sys.executable} -m pip install pillow`, and start the bridge again."
)


class _Layout(NamedTuple):
    pixel_bytes: int
    order: str  # in Pillow's words, but for the two with a Y


LAYOUTS = {
    "rgb8": _Layout(3, "RGB"),
    "bgr8": _Layout(3, "BGR"),
    "rgba8": _Layout(4, "RGBX"),
    "bgra8": _Layout(4, "BGRX"),
    "mono8": _Layout(1, "L"),
    "8uc1": _Layout(1, "L"),
    "yuyv": _Layout(2, "YUYV"),
    "yuv422_yuy2": _Layout(2, "YUYV"),
    "uyvy": _Layout(2, "UYVY"),
    "yuv422": _Layout(2, "UYVY"),
}
# From a camera's limited range of values (BT.601) to a JPEG's full one.
FULL_LUMA = [min(255, max(0, round((value - 16) * 255 / 219))) for value in range(256)]
FULL_CHROMA = [min(255, max(0, round((value - 128) * 255 / 224) + 128)) for value in range(256)]


def is_jpeg(picture: RawPicture | CompressedPicture) -> bool:
    return isinstance(picture, CompressedPicture) and picture.data.startswith(JPEG)


def size_of(picture: RawPicture | CompressedPicture) -> tuple[int, int]:
    """Its width and height. Nothing is decoded."""
    if isinstance(picture, RawPicture):
        _check_layout(picture)
        width, height = picture.width, picture.height
    else:
        try:
            width, height = _jpeg_size(picture.data) if is_jpeg(picture) else _png_size(picture)
        except struct.error:
            raise ValueError(f"The pictures of {picture.topic} are damaged.") from None
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ValueError(
            f"The pictures of {picture.topic} are {width}x{height}, and each side must be from 1 "
            f"to {MAX_SIDE}."
        )
    return width, height


def as_jpeg(picture: RawPicture | CompressedPicture) -> bytes:
    """A JPEG stays as it is, even a damaged one: the daemon judges those."""
    jpeg = bytes(picture.data) if is_jpeg(picture) else _encoded(_decoded(picture))
    if len(jpeg) > MAX_JPEG_BYTES:
        raise ValueError(
            f"The pictures of {picture.topic} take over {MAX_JPEG_BYTES >> 20} MiB as JPEG. "
            "Publish smaller ones."
        )
    return jpeg


def _check_layout(picture: RawPicture) -> None:
    layout = LAYOUTS.get(picture.encoding.lower())
    if layout is None:
        raise ValueError(
            f"The pictures of {picture.topic} are encoded as {picture.encoding[:40]!r}, which "
            "cannot be recorded. Use rgb8, bgr8, rgba8, bgra8, mono8, yuyv or uyvy."
        )
    odd = "Y" in layout.order and picture.width % 2
    too_short = picture.step < picture.width * layout.pixel_bytes
    if odd or too_short or len(picture.data) != picture.step * picture.height:
        raise ValueError(
            f"The pictures of {picture.topic} do not hold the bytes of {picture.width}x"
            f"{picture.height} in {picture.encoding} with a step of {picture.step}. "
            "Check the camera's driver."
        )


def _jpeg_size(data: bytes) -> tuple[int, int]:
    at = len(JPEG)
    for _ in range(4096):  # segments, and stray bytes between them
        lead, marker, length = struct.unpack_from(">BBH", data, at)
        if lead == 0xFF and marker in START_OF_FRAME:
            height, width = struct.unpack_from(">5xHH", data, at)
            return width, height
        at += 2 + length if lead == 0xFF and marker not in (0, 0xFF) else 1
    raise struct.error


def _png_size(picture: CompressedPicture) -> tuple[int, int]:
    if picture.data.startswith(PNG):
        width, height, bits = struct.unpack_from(">16xIIB", picture.data)
        if bits <= 8:
            return width, height
    raise ValueError(
        f"The pictures of {picture.topic} are neither JPEG nor 8-bit PNG. Depth and video cannot "
        "be recorded, so choose another topic."
    )


def _decoded(picture: RawPicture | CompressedPicture) -> Image:
    size = size_of(picture)
    try:
        from PIL import Image
    except ImportError:
        raise ValueError(NO_PILLOW) from None
    if isinstance(picture, CompressedPicture):
        try:
            return Image.open(io.BytesIO(picture.data)).convert("RGB")
        except Exception:  # Pillow has many kinds for a damaged file
            raise ValueError(f"The pictures of {picture.topic} are damaged.") from None

    data, order = bytes(picture.data), LAYOUTS[picture.encoding.lower()].order

    def read(mode: str, width: int, order: str) -> Image.Image:
        return Image.frombytes(mode, (width, picture.height), data, "raw", order, picture.step)

    if order == "L":  # in colour, as every camera's pictures are
        return read("L", picture.width, order).convert("RGB")
    if "Y" not in order:
        return read("RGB", picture.width, order)
    luma = read("LA", picture.width, "LA").getchannel(order.index("Y")).point(FULL_LUMA)
    pairs = read("RGBA", picture.width // 2, "RGBA")
    chroma = (pairs.getchannel(order.index(name)).point(FULL_CHROMA) for name in "UV")
    return Image.merge("YCbCr", [luma, *(plane.resize(size, 0) for plane in chroma)])


def _encoded(image: Image) -> bytes:
    """Pillow lets other threads run only while it encodes into a file with a descriptor."""
    with _file_in_memory() as file:
        image.save(file, "JPEG", quality=QUALITY)
        file.seek(0)
        return file.read()


def _file_in_memory() -> IO[bytes]:
    if hasattr(os, "memfd_create"):  # which conda's Python may lack
        return os.fdopen(os.memfd_create("picture"), "w+b")
    return tempfile.TemporaryFile()
