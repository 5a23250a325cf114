"""Tables: what an export needs of a topic, gathered into a few attachments.

A ten-minute take has 2400 chunks, and without tables a reader would have to visit each of them for
one camera's times. A table repeats what the messages say, so repair can always rebuild it.
Each row starts with its capture time, in nanoseconds since the start of the take.
"""

import struct
from collections.abc import Iterator

import numpy as np

from umi_daemon.model.samples import (
    CameraFrame,
    EncoderSample,
    Mark,
    PoseSample,
    Sample,
    VectorSample,
    VideoPacket,
)
from umi_daemon.recording.messages import CONFIDENCE

BLOCK_BYTES = 128 << 10  # a table is written out whenever it has grown to this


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


def table_name(topic: str) -> str:
    return f"umi.table{topic}"


def picture_fields(frame: CameraFrame | VideoPacket) -> tuple[bool, bool]:
    """Whether it is good, and whether it is a keyframe."""
    return (True, frame.keyframe) if isinstance(frame, VideoPacket) else (not frame.defect, True)


def row(sample: Sample, capture_ns: int) -> bytes:
    """The row of any sample but a picture; empty where an export has no use for one."""
    match sample:
        case PoseSample(pose=(position, orientation), tracking=tracking):
            confidence = CONFIDENCE[tracking]
            return POSE.pack(capture_ns, *position, *orientation, tracking.usable, confidence)
        case EncoderSample():
            return ENCODER.pack(capture_ns, sample.angle_rad, sample.ok)
        case VectorSample(values=values):
            content = struct.pack(f"<{len(values)}d", *values)
        case Mark():
            content = bytes([sample.succeeded]) + sample.name.encode()
        case _:
            return b""
    return RAGGED_HEAD.pack(capture_ns, len(content)) + content


def ragged_rows(table: bytes) -> Iterator[tuple[int, bytes]]:
    end = 0
    while end < len(table):
        capture_ns, size = RAGGED_HEAD.unpack_from(table, end)
        end += RAGGED_HEAD.size + size
        yield capture_ns, table[end - size : end]
