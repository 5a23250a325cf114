"""Reads an episode file from its start, with no need of its summary, and steps over damage."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Chunk, McapRecord, Metadata
from mcap.stream_reader import breakup_chunk
from zlib_ng.zlib_ng import crc32

from umi_daemon.recording.container import CHUNK_HEAD, MAGIC, RECORD_HEAD
from umi_daemon.recording.mcap_records import MAX_RECORD_BYTES, parsed, read_record
from umi_daemon.recording.metadata import RESULT_RECORD

SEARCH_BYTES = 1 << 20
# The head of an uncompressed chunk, which gives its size twice. Zeros after a cut are no chunk.
CHUNK_FIELDS = rb".{16}(?!\0{4})(.{4})\0{4}.{4}\0{4}\1\0{4}"
CHUNK_BODY = re.compile(CHUNK_FIELDS, re.DOTALL)
CHUNK_START = re.compile(rb"\x06.{4}\0{4}" + CHUNK_FIELDS, re.DOTALL)


class SoundChunk(NamedTuple):
    start: int
    end: int
    data: bytes
    records: list[McapRecord]


class ChunkScan:
    """Its attributes are known once `chunks` is exhausted."""

    def __init__(self, file: BinaryIO) -> None:
        self.result: Metadata | None = None
        self.intact = False
        self.passed_over_data = False  # anything but the one record in which the file is cut
        self._file = file

    def chunks(self) -> Iterator[SoundChunk]:
        """Those that pass their checksum. After damage, it goes on at the next that it finds."""
        offset: int | None = len(MAGIC)
        search_from = len(MAGIC)  # only a chunk's checksum vouches for where a record ends
        unreadable: set[int] = set()
        while offset is not None:
            try:
                opcode, body, end = read_record(self._file, offset)
                if opcode == Opcode.FOOTER and self._file.read(len(MAGIC)) == MAGIC:
                    self.intact = not unreadable
                    self.passed_over_data = bool(unreadable)
                    return
                chunk = None
                if opcode == Opcode.CHUNK or _has_chunk_shape(body):
                    chunk = parsed(_read_chunk, body)
                else:
                    self._note_result(opcode, body)
            except ValueError:
                unreadable.add(offset)
                if offset := self._find_chunk(search_from):
                    search_from = offset + 1
                continue
            if chunk:
                self.passed_over_data = bool(unreadable)
                search_from = end
                yield SoundChunk(offset, end, *chunk)
            offset = end
        if len(unreadable) > 1 or not self._is_cut_at(min(unreadable)):
            self.passed_over_data = True

    def _note_result(self, opcode: int, body: bytes) -> None:
        if Opcode(opcode) is Opcode.METADATA:
            record = parsed(Metadata.read, body)
            if record.name == RESULT_RECORD:
                self.result = record

    def _find_chunk(self, offset: int) -> int | None:
        while True:
            self._file.seek(offset)
            window = self._file.read(SEARCH_BYTES + CHUNK_HEAD.size)
            if found := CHUNK_START.search(window):
                return offset + found.start()
            if len(window) <= SEARCH_BYTES:
                return None
            offset += SEARCH_BYTES

    def _is_cut_at(self, offset: int) -> bool:
        """Whether the data ends inside the record that starts here."""
        left = end_of_data(self._file) - offset
        if left < CHUNK_HEAD.size:
            return True
        self._file.seek(offset)
        opcode, length, *_, size = CHUNK_HEAD.unpack(self._file.read(CHUNK_HEAD.size))
        whole = RECORD_HEAD.size + length
        believable = opcode != Opcode.CHUNK or whole == CHUNK_HEAD.size + size
        return bool(believable and left < whole <= MAX_RECORD_BYTES)


def _read_chunk(stream: ReadDataStream) -> tuple[bytes, list[McapRecord]]:
    chunk = Chunk.read(stream)
    # The package's own check passes any chunk whose checksum was zeroed.
    if not chunk.data or crc32(chunk.data) != chunk.uncompressed_crc:
        raise ValueError("a chunk fails its checksum")
    return chunk.data, breakup_chunk(chunk)


def _has_chunk_shape(body: bytes) -> bool:
    """Tells a chunk whose opcode is damaged."""
    found = CHUNK_BODY.match(body)
    return found is not None and int.from_bytes(found[1], "little") == len(body) - found.end() > 0


def end_of_data(file: BinaryIO) -> int:
    """Where the zeros begin that a power cut leaves in place of what was not synced."""
    end = file.seek(0, os.SEEK_END)
    while end:
        start = file.seek(max(end - SEARCH_BYTES, 0))
        if data := file.read(end - start).rstrip(b"\0"):
            return start + len(data)
        end = start
    return 0
