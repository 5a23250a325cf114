"""Lays samples out in an episode file. Blocking: the recorder calls it on a thread of its own."""

import errno
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from zlib_ng.zlib_ng import crc32

from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.model.episode import EpisodeHeader, EpisodeResult
from umi_daemon.model.files import sync
from umi_daemon.model.samples import (
    CameraFrame,
    Picture,
    PoseSample,
    Sample,
    VectorSample,
    VideoPacket,
)
from umi_daemon.recording import messages, tables
from umi_daemon.recording.container import Chunk, McapFile
from umi_daemon.recording.messages import clamped
from umi_daemon.recording.metadata import header_record, result_record
from umi_daemon.recording.parts import in_order
from umi_daemon.recording.topics import TRANSFORMS_TOPIC, stamps_topic, topic_of

# A cut costs the chunk that it falls in, so even a backlog is written in short ones.
MAX_CHUNK_NS = 400 * MILLISECOND_NS
MAX_CHUNK_BYTES = 8 << 20
SAMPLE_BYTES = 600  # about what a sample takes in memory, apart from its picture
FLOAT_BYTES = 32

Stamps = tuple[int, int, int]  # of a message: its sequence, log time and publish time


@dataclass(slots=True)
class TopicSample:
    """A sample with its topic, and all else that writing it needs."""

    sample: Sample
    topic: str
    size: int = SAMPLE_BYTES
    picture: bytes | None = None  # the bytes that came from a camera
    crc: int = 0  # of those

    @classmethod
    def of(cls, sample: Sample) -> Self:
        topic = topic_of(sample)
        if type(sample) is CameraFrame:
            picture = sample.jpeg
        elif type(sample) is VideoPacket:
            picture = sample.data
        elif type(sample) is VectorSample:
            return cls(in_order(sample), topic, SAMPLE_BYTES + FLOAT_BYTES * len(sample.values))
        else:
            return cls(sample, topic)
        return cls(sample, topic, SAMPLE_BYTES + len(picture), picture, crc32(picture))


def in_chunks(items: Iterable[TopicSample]) -> Iterator[list[TopicSample]]:
    chunk: list[TopicSample] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += item.size
        span_ns = item.sample.arrival_ns - chunk[0].sample.arrival_ns
        if size >= MAX_CHUNK_BYTES or span_ns >= MAX_CHUNK_NS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class _Pictures:
    """One camera's share of one chunk."""

    def __init__(self, file: McapFile, chunk: Chunk, topic: str, first: Picture) -> None:
        self._chunk = chunk
        self._heads = messages.PictureHeads(first)
        self._channel = file.channel(topic, self._heads.kind, messages.channel_notes(first))
        self.frames: list[Picture] = []
        self._places: list[tuple[int, int, int]] = []  # in the chunk, with the size and the CRC

    def add(self, sample: Any, item: TopicSample, stamps: Stamps) -> None:
        picture = item.picture or b""
        size = len(picture)
        place = self._chunk.add(self._channel, stamps, self._heads.of(stamps[2], size), picture)
        self.frames.append(sample)
        self._places.append((place, size, item.crc))

    def rows(self, start: int, started_ns: int) -> Iterable[bytes]:
        """For its table, once the chunk's messages lie at `start` in the file."""
        return [
            tables.picture_row(frame, clamped(frame.capture_ns - started_ns), start + at, size, crc)
            for frame, (at, size, crc) in zip(self.frames, self._places, strict=True)
        ]


class _Readings:
    """The same for any other topic."""

    def __init__(self, file: McapFile, chunk: Chunk, topic: str, first: Sample) -> None:
        self._chunk = chunk
        self._encode = messages.encoder_for(first)
        self._channel = file.channel(topic, type(self._encode(first)))
        self._samples: list[Sample] = []

    def add(self, sample: Sample, item: TopicSample, stamps: Stamps) -> None:
        self._chunk.add(self._channel, stamps, self._encode(sample).SerializeToString())
        self._samples.append(sample)

    def rows(self, start: int, started_ns: int) -> Iterable[bytes]:
        return [
            row(sample, clamped(sample.capture_ns - started_ns))
            for sample in self._samples
            if (row := tables.ROWS.get(type(sample)))
        ]


class _Poses(_Readings):
    def __init__(self, file: McapFile, chunk: Chunk, topic: str, first: PoseSample) -> None:
        self._transforms = messages.Transforms(first.body)
        self._transforms_channel = file.channel(TRANSFORMS_TOPIC, self._transforms.kind)
        super().__init__(file, chunk, topic, first)

    def add(self, sample: Any, item: TopicSample, stamps: Stamps) -> None:
        transform = self._transforms.of(stamps[2], sample.pose)
        self._chunk.add(self._transforms_channel, stamps, transform)
        super().add(sample, item, stamps)


_LAYOUTS: dict[type[Sample], Callable[[McapFile, Chunk, str, Any], _Pictures | _Readings]] = {
    CameraFrame: _Pictures,
    VideoPacket: _Pictures,
    PoseSample: _Poses,
}


class EpisodeWriter:
    """Creates `partial`. After `begin`, any number of `write`s and `end`, `publish` renames it."""

    def __init__(self, partial: Path, header: EpisodeHeader) -> None:
        self._partial = partial
        self._header = header
        self._wall_offset_ns = header.wall_offset_ns
        self._tables: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._file = McapFile(partial, library=f"umi-daemon {header.software_version}")

    def begin(self) -> None:
        self._file.begin(header_record(self._header))
        sync(self._partial.parent)

    def write(self, items: Sequence[TopicSample]) -> None:
        """Writes and syncs one chunk. If this raises, none of its samples is in the file."""
        self._file.reserve()
        self._write_tables(at_least=tables.BLOCK_BYTES)
        self._write_chunk(items)

    def end(self, losses: Sequence[Sample], result: EpisodeResult) -> None:
        self._file.trim()
        if losses:
            self._write_chunk([TopicSample.of(loss) for loss in losses])
        self._write_tables(at_least=1)
        self._file.write_metadata(result_record(result, self._file.size))
        self._file.end()

    def publish(self, path: Path) -> None:
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
        self._partial.rename(path)
        sync(path.parent)

    def close(self) -> None:
        self._file.close()

    def _write_tables(self, at_least: int) -> None:
        for topic, table in self._tables.items():
            if len(table) >= at_least:
                self._file.write_attachment(tables.table_name(topic), bytes(table))
                table.clear()

    def _write_chunk(self, items: Sequence[TopicSample]) -> None:
        chunk = Chunk()
        topics: dict[str, _Pictures | _Readings] = {}
        for item in items:
            sample, topic = item.sample, item.topic
            if topic not in topics:
                layout = _LAYOUTS.get(type(sample), _Readings)
                topics[topic] = layout(self._file, chunk, topic, sample)
            topics[topic].add(sample, item, self._stamps(sample))
        for topic, each in topics.items():
            if isinstance(each, _Pictures):
                message = messages.frame_stamps(each.frames)
                channel = self._file.channel(stamps_topic(topic), type(message))
                chunk.add(channel, self._stamps(each.frames[-1]), message.SerializeToString())
        start = self._file.write_chunk(chunk)
        for topic, each in topics.items():
            self._tables[topic] += b"".join(each.rows(start, self._header.started_monotonic_ns))

    def _stamps(self, sample: Sample) -> Stamps:
        return (
            sample.sequence & tables.SEQUENCE_MASK,
            clamped(sample.arrival_ns + self._wall_offset_ns, 0),
            clamped(sample.capture_ns + self._wall_offset_ns, 0),
        )
