"""Writes the MCAP container, one synced chunk at a time.

The `mcap` package lays out the rare records. Its own writer is not used, because this one must:
- copy a picture once, and say where in the file it lies;
- be unchanged by a write that fails, and still able to close on a full disk;
- hold no more memory after an hour than after a minute;
- end each chunk with its channels, under its checksum, so that it can be salvaged by itself.

Every call that releases the GIL can cost 5 ms to get it back from a busy event loop, so a chunk is
joined, summed, written and synced in one call each.
"""

import os
import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from google.protobuf.message import Message
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC
from mcap_protobuf.schema import build_file_descriptor_set
from zlib_ng.zlib_ng import crc32

MAGIC = MCAP0_MAGIC
RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
MESSAGE_HEAD = struct.Struct("<BQHIQQ")  # ..., channel, sequence, log time, publish time
CHUNK_HEAD = struct.Struct("<BQQQQIIQ")  # ..., first and last time, size, CRC, no compression, size
FOOTER = struct.Struct("<BQQQI")  # ..., start of the summary and of its offsets, CRC
CRC_BYTES = 4
CLOSING_RESERVE_BYTES = 4 << 20
BLOCK_BYTES = 1 << 18


def serialised(*items: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for item in items:
        item.write(builder)
    content: bytes = builder.end()  # type: ignore[no-untyped-call]
    return content


class _Appender:
    """A file that counts as holding only what was appended whole."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size = 0

    def append(self, *parts: bytes) -> None:
        end = self.size
        for part in parts:
            rest = memoryview(part)
            while rest:
                written = os.pwrite(self.file.fileno(), rest, end)
                end += written
                rest = rest[written:]
        self.size = end


class Chunk:
    """The messages of a chunk that is yet to be written."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.size = 0
        self.index: defaultdict[int, list[int]] = defaultdict(list)  # log time, offset, ...

    def add(
        self, channel: int, stamps: tuple[int, int, int], body: bytes, tail: bytes = b""
    ) -> int:
        """`stamps` are sequence, log time and publish time. Returns where `tail` will lie."""
        size = MESSAGE_HEAD.size + len(body) + len(tail)
        head = MESSAGE_HEAD.pack(Opcode.MESSAGE, size - RECORD_HEAD.size, channel, *stamps)
        self.parts += (head, body, tail)
        self.index[channel] += (stamps[1], self.size)
        self.size += size
        return self.size - len(tail)


class McapFile:
    def __init__(self, path: Path, library: str) -> None:
        # The index of chunks grows with the take, so it waits on disk, in a file with no name.
        self._chunk_indexes = _Appender(TemporaryFile(dir=path.parent, buffering=0))  # noqa: SIM115
        try:
            self._out = _Appender(path.open("xb", buffering=0))
        except OSError:
            self._chunk_indexes.file.close()
            raise
        self._library = library
        self._reserved_bytes = 0
        self._schemas: dict[type[Message], records.Schema] = {}
        self._channels: dict[str, records.Channel] = {}
        self._channel_bytes: dict[int, bytes] = {}
        self._undeclared: list[records.McapRecord] = []
        self._metadata: list[records.MetadataIndex] = []
        self._attachments: list[records.AttachmentIndex] = []
        self._message_counts: Counter[int] = Counter()
        self._chunk_count = 0
        self._time_range: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return self._out.size

    def begin(self, first: records.Metadata) -> None:
        self._out.append(MAGIC + serialised(records.Header(profile="", library=self._library)))
        self.write_metadata(first)
        os.fdatasync(self._out.file.fileno())

    def channel(self, topic: str, kind: type[Message], notes: Mapping[str, str] = {}) -> int:
        if topic not in self._channels:
            if kind not in self._schemas:
                name, number = kind.DESCRIPTOR.full_name, len(self._schemas) + 1
                descriptors = build_file_descriptor_set(kind).SerializeToString()
                self._schemas[kind] = records.Schema(number, descriptors, "protobuf", name)
                self._undeclared.append(self._schemas[kind])
            self._channels[topic] = records.Channel(
                len(self._channels) + 1, topic, "protobuf", dict(notes), self._schemas[kind].id
            )
            self._undeclared.append(self._channels[topic])
            self._channel_bytes[len(self._channels)] = serialised(self._channels[topic])
        return self._channels[topic].id

    def write_metadata(self, record: records.Metadata) -> None:
        start = self.size
        self._out.append(serialised(record))
        self._metadata.append(records.MetadataIndex(start, self.size - start, record.name))

    def write_attachment(self, name: str, data: bytes) -> None:
        start, media_type = self.size, "application/octet-stream"
        self._out.append(serialised(records.Attachment(0, 0, name, media_type, data)))
        self._attachments.append(
            records.AttachmentIndex(start, self.size - start, 0, 0, len(data), name, media_type)
        )

    def write_chunk(self, chunk: Chunk) -> int:
        """Writes and syncs all of it or none. Returns where its messages start in the file."""
        self._out.append(serialised(*self._undeclared))
        self._undeclared.clear()
        channels = [self._channel_bytes[number] for number in chunk.index]
        parts, entry = _laid_out(chunk, channels, self.size)
        sizes = self._out.size, self._chunk_indexes.size
        try:
            self._out.append(*parts)
            self._chunk_indexes.append(serialised(entry))
            os.fdatasync(self._out.file.fileno())
        except OSError:
            self._out.size, self._chunk_indexes.size = sizes
            raise
        self._chunk_count += 1
        self._message_counts.update({key: len(pairs) // 2 for key, pairs in chunk.index.items()})
        times = (*self._time_range, entry.message_start_time, entry.message_end_time)
        self._time_range = (min(times), max(times))
        return entry.chunk_start_offset + CHUNK_HEAD.size

    def reserve(self) -> None:
        """Holds on to enough of the disk to close the file, should the rest of it fill up."""
        needed = 2 * self._chunk_indexes.size + CLOSING_RESERVE_BYTES
        if needed > self._reserved_bytes:
            self._reserved_bytes = needed + BLOCK_BYTES
            with suppress(OSError):  # the next write says what is wrong with the disk
                os.posix_fallocate(self._chunk_indexes.file.fileno(), 0, self._reserved_bytes)

    def trim(self) -> None:
        """Gives back the reserve, and whatever a failed write left behind."""
        for appender in (self._chunk_indexes, self._out):
            appender.file.truncate(appender.size)

    def end(self) -> None:
        """Writes the summary and the footer, and syncs."""
        self._out.append(serialised(*self._undeclared, records.DataEnd(data_section_crc=0)))
        summary_start, crc, groups = self.size, 0, []
        for opcode, blocks in self._summary().items():
            start = self.size
            for block in blocks:
                self._out.append(block)
                crc = crc32(block, crc)
            if self.size > start:
                groups.append(records.SummaryOffset(opcode, start, self.size - start))
        length = FOOTER.size - RECORD_HEAD.size
        footer = FOOTER.pack(Opcode.FOOTER, length, summary_start, self.size, 0)
        summed = serialised(*groups) + footer[:-CRC_BYTES]
        self._out.append(summed + crc32(summed, crc).to_bytes(CRC_BYTES, "little") + MAGIC)
        os.fsync(self._out.file.fileno())

    def close(self) -> None:
        with self._out.file, self._chunk_indexes.file:
            pass

    def _summary(self) -> dict[Opcode, Iterable[bytes]]:
        first_ns, last_ns = self._time_range or (0, 0)
        statistics = records.Statistics(
            attachment_count=len(self._attachments),
            channel_count=len(self._channels),
            channel_message_counts=self._message_counts,
            chunk_count=self._chunk_count,
            message_count=self._message_counts.total(),
            message_start_time=first_ns,
            message_end_time=last_ns,
            metadata_count=len(self._metadata),
            schema_count=len(self._schemas),
        )
        spool = self._chunk_indexes
        return {
            Opcode.SCHEMA: [serialised(*self._schemas.values())],
            Opcode.CHANNEL: [serialised(*self._channels.values())],
            Opcode.STATISTICS: [serialised(statistics)],
            Opcode.CHUNK_INDEX: (
                os.pread(spool.file.fileno(), min(BLOCK_BYTES, spool.size - start), start)
                for start in range(0, spool.size, BLOCK_BYTES)
            ),
            Opcode.ATTACHMENT_INDEX: [serialised(*self._attachments)],
            Opcode.METADATA_INDEX: [serialised(*self._metadata)],
        }


def _laid_out(
    chunk: Chunk, channels: list[bytes], start: int
) -> tuple[tuple[bytes, ...], records.ChunkIndex]:
    """The bytes of a chunk and its message indexes, and the summary's entry for them."""
    messages = b"".join(chunk.parts + channels)
    times = [time for pairs in chunk.index.values() for time in pairs[::2]]
    first_ns, last_ns, size = min(times), max(times), len(messages)
    length = CHUNK_HEAD.size + size
    crc = crc32(messages)
    head = CHUNK_HEAD.pack(
        Opcode.CHUNK, length - RECORD_HEAD.size, first_ns, last_ns, size, crc, 0, size
    )
    indexes, offsets = b"", {}
    for channel, pairs in chunk.index.items():
        offsets[channel] = start + length + len(indexes)
        body = struct.pack(f"<HI{len(pairs)}Q", channel, 8 * len(pairs), *pairs)
        indexes += RECORD_HEAD.pack(Opcode.MESSAGE_INDEX, len(body)) + body
    entry = records.ChunkIndex(
        chunk_start_offset=start,
        chunk_length=length,
        compression="",
        compressed_size=size,
        uncompressed_size=size,
        message_start_time=first_ns,
        message_end_time=last_ns,
        message_index_offsets=offsets,
        message_index_length=len(indexes),
    )
    return (head, messages, indexes), entry
