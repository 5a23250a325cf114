"""Lays samples out in an episode file. Blocking: the recorder calls it on a thread of its own."""

import errno
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from google.protobuf.message import Message
from zlib_ng.zlib_ng import crc32

from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.model.episode import EpisodeHeader, EpisodeResult
from umi_daemon.model.files import sync
from umi_daemon.model.samples import CameraFrame, PoseSample, Sample, VectorSample, VideoPacket
from umi_daemon.recording import messages, tables
from umi_daemon.recording.container import Chunk, McapFile
from umi_daemon.recording.messages import clamped
from umi_daemon.recording.metadata import header_record, result_record
from umi_daemon.recording.parts import in_order
from umi_daemon.recording.topics import TRANSFORMS_TOPIC, picture_of, stamps_topic, topic_of

# A cut costs the chunk that it falls in, so even a backlog is written in short ones.
MAX_CHUNK_NS = 400 * MILLISECOND_NS
MAX_CHUNK_BYTES = 8 << 20
SAMPLE_BYTES = 600  # about what a sample takes in memory, apart from its picture
FLOAT_BYTES = 32
SEQUENCE_MASK = 2**32 - 1


class TopicSample(NamedTuple):
    """A sample with its topic, and all else that writing it needs."""

    sample: Sample
    topic: str
    size: int
    crc: int  # of its picture

    @classmethod
    def of(cls, sample: Sample) -> Self:
        picture = picture_of(sample)
        size = SAMPLE_BYTES + len(picture)
        if isinstance(sample, VectorSample):
            sample = in_order(sample)
            size += FLOAT_BYTES * len(sample.values)
        return cls(sample, topic_of(sample), size, crc32(picture))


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
        places = [self._add(chunk, item) for item in items]
        self._add_frame_stamps(chunk, items)
        start = self._file.write_chunk(chunk)
        for item, place in zip(items, places, strict=True):
            self._tables[item.topic] += self._row(item, start + place)

    def _add(self, chunk: Chunk, item: TopicSample) -> int:
        """Returns where in the chunk the sample's picture lies, if it has one."""
        sample, stamps = item.sample, self._stamps(item.sample)
        _, _, wall_ns = stamps
        if isinstance(sample, CameraFrame | VideoPacket):
            kind, head = messages.picture_head(sample, wall_ns)
            channel = self._file.channel(item.topic, kind, messages.channel_notes(sample))
            return chunk.add(channel, stamps, head, picture_of(sample))
        if isinstance(sample, PoseSample):
            self._add_message(chunk, TRANSFORMS_TOPIC, stamps, messages.transform(sample, wall_ns))
        return self._add_message(chunk, item.topic, stamps, messages.encode(sample))

    def _add_frame_stamps(self, chunk: Chunk, items: Sequence[TopicSample]) -> None:
        cameras: defaultdict[str, list[CameraFrame | VideoPacket]] = defaultdict(list)
        for sample, topic, _, _ in items:
            if isinstance(sample, CameraFrame | VideoPacket):
                cameras[topic].append(sample)
        for topic, frames in cameras.items():
            message = messages.frame_stamps(frames)
            self._add_message(chunk, stamps_topic(topic), self._stamps(frames[-1]), message)

    def _add_message(
        self, chunk: Chunk, topic: str, stamps: tuple[int, int, int], message: Message
    ) -> int:
        channel = self._file.channel(topic, type(message))
        return chunk.add(channel, stamps, message.SerializeToString())

    def _stamps(self, sample: Sample) -> tuple[int, int, int]:
        return (
            sample.sequence & SEQUENCE_MASK,
            clamped(sample.arrival_ns + self._wall_offset_ns, lowest=0),
            clamped(sample.capture_ns + self._wall_offset_ns, lowest=0),
        )

    def _row(self, item: TopicSample, offset: int) -> bytes:
        sample = item.sample
        capture_ns = clamped(sample.capture_ns - self._header.started_monotonic_ns)
        if not isinstance(sample, CameraFrame | VideoPacket):
            return tables.row(sample, capture_ns)
        sequence, size = sample.sequence & SEQUENCE_MASK, len(picture_of(sample))
        return tables.PICTURE.pack(
            capture_ns, sequence, offset, size, item.crc, *tables.picture_fields(sample)
        )
