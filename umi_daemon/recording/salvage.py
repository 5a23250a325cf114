"""Reads an episode file from its start, with no need of its summary or its tables."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from google.protobuf.message import DecodeError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Metadata
from zlib_ng.zlib_ng import crc32

from umi_daemon.model.episode import EpisodeResult
from umi_daemon.model.samples import CameraFrame, Sample, VideoPacket
from umi_daemon.recording import messages
from umi_daemon.recording.container import CHUNK_HEAD, MAGIC
from umi_daemon.recording.episode_pb2 import FrameStamps
from umi_daemon.recording.metadata import RESULT_RECORD, content_of
from umi_daemon.recording.records import (
    parsed,
    read_directory,
    read_header,
    read_record,
    records_in,
)
from umi_daemon.recording.topics import stamps_topic

SEARCH_BYTES = 1 << 20
# The head of an uncompressed chunk, which gives its size twice.
CHUNK_START = re.compile(rb"\x06.{4}\0{4}.{16}(.{4})\0{4}.{4}\0{4}\1\0{4}", re.DOTALL)
MESSAGE_FIELDS = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time


class Salvage:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self.header, self._start = read_header(file, name)
        # These two are known once `samples` is exhausted.
        self.result: EpisodeResult | None = None
        self.intact = False
        self._file = file
        self._name = name
        self._channels: dict[int, Channel] = {}
        with suppress(ValueError):  # a summary that survives names the channels a second time
            self._channels = {c.id: c for c in read_directory(file, name).channels.values()}

    def samples(self) -> Iterator[Sample]:
        """Those of every sound chunk. After damage, it goes on at the next chunk that it finds."""
        offset: int | None = self._start
        search_from = self._start  # only a chunk's checksum vouches for where a record ends
        unharmed = True
        while offset is not None:
            try:
                opcode, body, following = read_record(self._file, offset)
                if opcode == Opcode.FOOTER and self._file.read(len(MAGIC)) == MAGIC:
                    self.intact = unharmed
                    return
                samples = self._absorb(Opcode(opcode), body)
            except (ValueError, IndexError, DecodeError, struct.error):
                unharmed = False
                if offset := self._find_chunk(search_from):
                    search_from = offset + 1
            else:
                offset = following
                if opcode == Opcode.CHUNK:
                    search_from = following
                yield from samples

    def _absorb(self, opcode: Opcode, body: bytes) -> list[Sample]:
        if opcode is Opcode.CHUNK:
            return self._chunk_samples(parsed(Chunk.read, body))
        if opcode is Opcode.CHANNEL:
            channel = parsed(Channel.read, body)
            self._channels.setdefault(channel.id, channel)
        elif opcode is Opcode.METADATA:
            record = parsed(Metadata.read, body)
            if record.name == RESULT_RECORD:
                self.result = content_of(record, EpisodeResult, self._name)
        return []

    def _chunk_samples(self, chunk: Chunk) -> list[Sample]:
        if crc32(chunk.data) != chunk.uncompressed_crc:
            raise ValueError("a chunk fails its checksum")
        samples: list[Sample] = []
        unstamped: defaultdict[str, list[tuple[int, CameraFrame | VideoPacket]]] = defaultdict(list)
        for channel, data, timing in self._messages(chunk.data):
            if sample := messages.decode(channel, data, timing):
                if isinstance(sample, CameraFrame | VideoPacket):
                    unstamped[stamps_topic(channel.topic)].append((len(samples), sample))
                samples.append(sample)
            elif frames := unstamped.pop(channel.topic, None):
                stamps = FrameStamps.FromString(data)
                for index, (place, frame) in enumerate(frames):
                    samples[place] = messages.stamped(frame, stamps, index)
        return samples

    def _messages(self, content: bytes) -> Iterator[tuple[Channel, bytes, messages.Timing]]:
        wall_offset_ns = self.header.started_wall_ns - self.header.started_monotonic_ns
        for _, body in records_in(content):
            number, sequence, log_ns, publish_ns = MESSAGE_FIELDS.unpack_from(body)
            timing = messages.Timing(
                capture_ns=publish_ns - wall_offset_ns,
                arrival_ns=log_ns - wall_offset_ns,
                sequence=sequence,
            )
            if channel := self._channels.get(number):
                yield channel, body[MESSAGE_FIELDS.size :], timing

    def _find_chunk(self, offset: int) -> int | None:
        while True:
            self._file.seek(offset)
            window = self._file.read(SEARCH_BYTES + CHUNK_HEAD.size)
            if found := CHUNK_START.search(window):
                return offset + found.start()
            if len(window) <= SEARCH_BYTES:
                return None
            offset += SEARCH_BYTES
