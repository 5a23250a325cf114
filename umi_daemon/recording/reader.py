"""Reads a closed episode file.

Opening one reads its two ends, and a stream's table takes a read or two for each minute, so the
file may as well lie on S3. All that is read is held against a checksum. Times are nanoseconds since
the start of the take, in the order of the file; they are negative in the pre-roll.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import numpy as np
from mcap.records import AttachmentIndex
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from umi_daemon.model.episode import EpisodeHeader, EpisodeResult, StreamCount
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.samples import Mark, RobotStream
from umi_daemon.model.slots import Body, Side
from umi_daemon.model.text import Text
from umi_daemon.recording import tables, topics
from umi_daemon.recording.container import CRC_BYTES, RECORD_HEAD
from umi_daemon.recording.h264 import decodable
from umi_daemon.recording.mcap_records import (
    open_episode_file,
    read_exactly,
    read_header,
    read_index,
)
from umi_daemon.recording.messages import eye_slots_of
from umi_daemon.recording.metadata import content_of
from umi_daemon.recording.parts import Places, is_admitted, whole

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Booleans = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class FrameIndex:
    """Where a camera's pictures lie. Read one with `read_picture`."""

    capture_ns: Integers
    sequence: Integers
    good: Booleans
    offset: Integers
    size: Integers
    crc: Integers


@dataclass(frozen=True, slots=True)
class VideoIndex(FrameIndex):
    """A packet is `good` if none is missing between it and the keyframe before it."""

    keyframe: Booleans
    eye_slots: tuple[str, ...]  # from left to right in the picture


class Poses(NamedTuple):
    capture_ns: Integers
    position: Floats
    orientation: Floats  # x, y, z, w
    usable: Booleans
    confidence: NDArray[np.uint8]


class Angles(NamedTuple):
    capture_ns: Integers
    angle_rad: Floats
    ok: Booleans


class Part(NamedTuple):
    capture_ns: Integers
    values: Floats


def damaged(name: str, problem: object) -> InvalidInputError:
    message = Text("{name}: cut or damaged ({problem}); `umi recover` saves what is left of it")
    return InvalidInputError("damaged_file", message.format(name=name, problem=problem))


def read_picture(file: BinaryIO, name: str, offset: int, size: int, crc: int) -> bytes:
    """The bytes that the camera sent, given a row of a `FrameIndex`. It needs no reader."""
    file.seek(int(offset))
    picture = file.read(int(size))
    if len(picture) != size or crc32(picture) != crc:
        raise damaged(name, f"the picture at byte {offset} fails its checksum")
    return picture


def read_summary(path: Path) -> tuple[EpisodeHeader, EpisodeResult]:
    with EpisodeReader.open(path) as reader:
        return reader.header, reader.result


class EpisodeReader:
    """A stream that the take does not have reads as an empty one."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.file = file
        self.name = name
        self.header, _ = read_header(file, name)
        try:
            self._index = read_index(file, name)
            self.result = content_of(self._index.result, EpisodeResult, name)
        except ValueError as error:
            raise damaged(name, error) from None

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator[Self]:
        with open_episode_file(path) as file:
            yield cls(file, str(path))

    def frames(self, slot: str) -> FrameIndex:
        rows = self._rows(topics.camera_topic(slot), tables.PICTURE)
        return FrameIndex(good=rows["good"].copy(), **_picture_places(rows))

    def video(self) -> VideoIndex:
        rows = self._rows(topics.VIDEO_TOPIC, tables.PICTURE)
        keyframe = rows["keyframe"].copy()
        channel = self._index.channels.get(topics.VIDEO_TOPIC)
        return VideoIndex(
            good=decodable(rows["sequence"], keyframe),
            keyframe=keyframe,
            eye_slots=eye_slots_of(channel) if channel else (),
            **_picture_places(rows),
        )

    def poses(self, body: Body) -> Poses:
        rows = self._rows(topics.pose_topic(body), tables.POSE)
        return Poses(*(rows[column].copy() for column in Poses._fields))

    def encoder(self, side: Side) -> Angles:
        rows = self._rows(topics.encoder_topic(side), tables.ENCODER)
        return Angles(*(rows[column].copy() for column in Angles._fields))

    def parts(self, stream: RobotStream, width: int) -> dict[Places, Part]:
        """The vectors of each part that the stream admits. One of the wrong length is all NaN."""
        topic = topics.robot_topic(stream)
        table = self._table(topic)
        found = tables.vector_offsets(table)
        self._check_count(topic, sum(map(len, found.values())))
        parts: dict[Places, Integers] = {}
        for given, offsets in found.items():
            if is_admitted(places := given or whole(width), parts, width):
                parts[places] = np.sort(np.append(parts.get(places, offsets[:0]), offsets))
        return {
            places: Part(*tables.vectors_at(table, offsets, len(places)))
            for places, offsets in parts.items()
        }

    def marks(self) -> list[Mark]:
        return [
            Mark(capture_ns=time, arrival_ns=time, succeeded=bool(row[0]), name=row[1:].decode())
            for time, row in tables.ragged_rows(self._table(topics.EVENTS_TOPIC))
        ]

    def _rows(self, topic: str, columns: tables.Columns) -> NDArray[np.void]:
        table, row = self._table(topic), columns.dtype
        self._check_count(topic, len(table) / row.itemsize)
        return np.frombuffer(table, row)

    def _check_count(self, topic: str, rows: float) -> None:
        if rows != self.result.counts.get(topic, StreamCount()).written:
            raise damaged(self.name, f"the table of {topic} is incomplete")

    def _table(self, topic: str) -> bytes:
        name = tables.table_name(topic)
        blocks = [block for block in self._index.attachments if block.name == name]
        try:
            return b"".join(map(self._read_block, blocks))
        except ValueError as error:
            raise damaged(self.name, error) from None

    def _read_block(self, block: AttachmentIndex) -> bytes:
        record = read_exactly(self.file, block.offset, block.length)
        summed, crc = record[RECORD_HEAD.size : -CRC_BYTES], record[-CRC_BYTES:]
        if crc32(summed) != int.from_bytes(crc, "little"):
            raise ValueError(f"{block.name} fails its checksum")
        return summed[len(summed) - block.data_size :]


def _picture_places(rows: NDArray[np.void]) -> dict[str, Integers]:
    columns = ("capture_ns", "sequence", "offset", "size", "crc")
    return {column: rows[column].astype(np.int64) for column in columns}
