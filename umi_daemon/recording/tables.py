"""Tables: what an export needs of a topic, gathered into a few attachments.

A ten-minute take has 2400 chunks, and without tables a reader would have to visit each of them for
one camera's times. A table repeats what the messages say, so repair can always rebuild it.
Each row starts with its capture time, in nanoseconds since the start of the take.
"""

import struct
from collections.abc import Iterator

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

PICTURE_ROW = struct.Struct("<qIqII??")
PICTURE_COLUMNS = [
    ("capture_ns", "<i8"),
    ("sequence", "<u4"),
    ("offset", "<i8"),
    ("size", "<u4"),
    ("crc", "<u4"),
    ("good", "?"),
    ("keyframe", "?"),
]
POSE_ROW = struct.Struct("<q7d?B")
POSE_COLUMNS = [
    ("capture_ns", "<i8"),
    ("position", "<3f8"),
    ("orientation", "<4f8"),
    ("usable", "?"),
    ("confidence", "u1"),
]
ENCODER_ROW = struct.Struct("<qd?")
ENCODER_COLUMNS = [("capture_ns", "<i8"), ("angle_rad", "<f8"), ("ok", "?")]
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
            return POSE_ROW.pack(capture_ns, *position, *orientation, tracking.usable, confidence)
        case EncoderSample():
            return ENCODER_ROW.pack(capture_ns, sample.angle_rad, sample.ok)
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
