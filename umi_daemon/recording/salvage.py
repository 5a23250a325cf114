"""The samples that are left in a cut or damaged episode file."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import BinaryIO

from google.protobuf.message import DecodeError
from mcap.opcode import Opcode
from mcap.records import Channel

from umi_daemon.model.episode import EpisodeHeader, EpisodeResult
from umi_daemon.model.samples import CameraFrame, Sample, VideoPacket
from umi_daemon.recording import messages
from umi_daemon.recording.declarations import declared_channels
from umi_daemon.recording.episode_pb2 import FrameStamps
from umi_daemon.recording.mcap_records import parsed, read_directory, records_in
from umi_daemon.recording.metadata import content_of
from umi_daemon.recording.topics import stamps_topic
from umi_daemon.recording.walk import Walk

MESSAGE_FIELDS = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time


class Salvage:
    """What it says of the file is known once `samples` is exhausted."""

    def __init__(self, file: BinaryIO, name: str, header: EpisodeHeader) -> None:
        self.left_out = 0  # sound messages of which it is not known what they are
        self._file = file
        self._name = name
        self._header = header
        self._walk = Walk(file)
        self._channels: dict[int, Channel] = {}  # those that a checksum vouches for
        with suppress(ValueError):
            self._channels = {c.id: c for c in read_directory(file, name).channels.values()}

    @property
    def result(self) -> EpisodeResult | None:
        with suppress(ValueError):
            if self._walk.result:
                return content_of(self._walk.result, EpisodeResult, self._name)
        return None

    @property
    def intact(self) -> bool:
        return self._walk.intact and not self.left_out

    @property
    def passed_over_data(self) -> bool:
        return self._walk.passed_over_data or bool(self.left_out)

    def samples(self) -> Iterator[Sample]:
        for chunk in self._walk.chunks():
            bodies = []
            for opcode, body in records_in(chunk.records):
                if opcode == Opcode.CHANNEL:
                    channel = parsed(Channel.read, body)
                    self._channels[channel.id] = channel
                elif opcode == Opcode.MESSAGE:
                    bodies.append(body)
            yield from self._chunk_samples(bodies)

    def _chunk_samples(self, bodies: list[bytes]) -> list[Sample]:
        samples: list[Sample | None] = []
        unstamped: defaultdict[str, list[tuple[int, CameraFrame | VideoPacket]]] = defaultdict(list)
        for channel, data, timing in self._messages(bodies):
            try:
                sample = messages.decode(channel, data, timing)
                if isinstance(sample, CameraFrame | VideoPacket):
                    unstamped[stamps_topic(channel.topic)].append((len(samples), sample))
                    samples.append(None)  # only its stamps say whether it is a good picture
                elif sample:
                    samples.append(sample)
                elif frames := unstamped.get(channel.topic):
                    stamps = FrameStamps.FromString(data)
                    for index, (place, frame) in enumerate(frames):
                        samples[place] = messages.stamped(frame, stamps, index)
            except (ValueError, IndexError, DecodeError):
                self.left_out += 1
        self.left_out += sum(sample is None for sample in samples)
        return [sample for sample in samples if sample]

    def _messages(self, bodies: list[bytes]) -> Iterator[tuple[Channel, bytes, messages.Timing]]:
        wall_offset_ns = self._header.started_wall_ns - self._header.started_monotonic_ns
        for body in bodies:
            number, sequence, log_ns, publish_ns = MESSAGE_FIELDS.unpack_from(body)
            timing = messages.Timing(
                capture_ns=publish_ns - wall_offset_ns,
                arrival_ns=log_ns - wall_offset_ns,
                sequence=sequence,
            )
            if channel := self._channels.get(number) or self._declared.get(number):
                yield channel, body[MESSAGE_FIELDS.size :], timing
            else:
                self.left_out += 1

    @cached_property
    def _declared(self) -> dict[int, Channel]:
        return declared_channels(self._file, self._header)
