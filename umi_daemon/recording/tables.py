"""Tables: what an export needs of a topic, gathered into a few attachments.

A ten-minute take has 2400 chunks, and without tables a reader would have to visit each of them for
one camera's times. A table repeats what the messages say, so repair can always rebuild it.
Each row starts with its capture time, in nanoseconds since the start of the take.
"""

import struct
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from umi_daemon.model.samples import (
    CameraFrame,
    EncoderSample,
    Mark,
    Picture,
    PoseSample,
    Sample,
    VectorSample,
)
from umi_daemon.recording.messages import CONFIDENCE
from umi_daemon.recording.parts import Places

BLOCK_BYTES = 128 << 10  # a table is written out whenever it has grown to this
SEQUENCE_MASK = 2**32 - 1


class Columns:
    """A row of fixed size: written one at a time by `struct`, and read all at once by numpy."""

    def __init__(self, **codes: str) -> None:
        self.pack = struct.Struct("<" + "".join(codes.values())).pack
        self.dtype = np.dtype([(name, f"<{code}") for name, code in codes.items()])


PICTURE = Columns(
    capture_ns="q", sequence="I", offset="q", size="I", crc="I", good="?", keyframe="?"
)
POSE = Columns(capture_ns="q", position="3d", orientation="4d", usable="?", confidence="B")
ENCODER = Columns(capture_ns="q", angle_rad="d", ok="?")
RAGGED_HEAD = struct.Struct("<qI")  # then that many bytes
VECTOR_HEAD = struct.Struct("<qHH")  # then that many bytes of values, and that many of places


def table_name(topic: str) -> str:
    return f"umi.table{topic}"


def picture_row(frame: Picture, capture_ns: int, offset: int, size: int, crc: int) -> bytes:
    if isinstance(frame, CameraFrame):
        good, keyframe = not frame.defect, True
    else:
        good, keyframe = True, frame.keyframe
    sequence = frame.sequence & SEQUENCE_MASK
    return PICTURE.pack(capture_ns, sequence, offset, size, crc, good, keyframe)


def _pose_row(sample: PoseSample, capture_ns: int) -> bytes:
    (position, orientation), tracking = sample.pose, sample.tracking
    return POSE.pack(capture_ns, *position, *orientation, tracking.usable, CONFIDENCE[tracking])


def _encoder_row(sample: EncoderSample, capture_ns: int) -> bytes:
    return ENCODER.pack(capture_ns, sample.angle_rad, sample.ok)


def _vector_row(sample: VectorSample, capture_ns: int) -> bytes:
    values, places = sample.values, sample.places
    head = VECTOR_HEAD.pack(capture_ns, 8 * len(values), 2 * len(places))
    return head + struct.pack(f"<{len(values)}d{len(places)}H", *values, *places)


def _mark_row(mark: Mark, capture_ns: int) -> bytes:
    content = bytes([mark.succeeded]) + mark.name.encode()
    return RAGGED_HEAD.pack(capture_ns, len(content)) + content


# Apart from pictures, an export has use for these kinds of sample only.
ROWS: dict[type[Sample], Callable[[Any, int], bytes]] = {
    PoseSample: _pose_row,
    EncoderSample: _encoder_row,
    VectorSample: _vector_row,
    Mark: _mark_row,
}


def ragged_rows(table: bytes) -> Iterator[tuple[int, bytes]]:
    end = 0
    while end < len(table):
        capture_ns, size = RAGGED_HEAD.unpack_from(table, end)
        end += RAGGED_HEAD.size + size
        yield capture_ns, table[end - size : end]


def vector_offsets(table: bytes) -> dict[Places, NDArray[np.int64]]:
    """Where each part's rows begin. There may be a million, so no row becomes an object."""
    offsets: defaultdict[bytes, array[int]] = defaultdict(lambda: array("q"))
    start, head_size, unpack = 0, VECTOR_HEAD.size, VECTOR_HEAD.unpack_from
    while start < len(table):
        _, values_size, places_size = unpack(table, start)
        end = start + head_size + values_size + places_size
        offsets[table[end - places_size : end]].append(start)
        start = end
    return {tuple(np.frombuffer(key, "<u2").tolist()): np.array(at) for key, at in offsets.items()}


def vectors_at(
    table: bytes, offsets: NDArray[np.int64], width: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The times and the values of those rows. One of another width is all NaN."""

    def read(starts: NDArray[np.int64], dtype: str, count: int = 1) -> NDArray[Any]:
        size = np.dtype(dtype).itemsize * count
        return sliding_window_view(np.frombuffer(table, np.uint8), size)[starts].view(dtype)

    values = np.full((len(offsets), width), np.nan)
    fits = read(offsets + 8, "<u2")[:, 0] == 8 * width
    if fits.any():
        values[fits] = read(offsets[fits] + VECTOR_HEAD.size, "<f8", width)
    return read(offsets, "<i8")[:, 0], values
