"""The samples that are left in a cut or damaged episode file."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import BinaryIO

from google.protobuf.message import DecodeError
from mcap.records import Channel, Message

from umi_daemon.model.episode import EpisodeHeader, EpisodeResult
from umi_daemon.model.samples import CameraFrame, Sample, VideoPacket
from umi_daemon.recording import messages
from umi_daemon.recording.declarations import declared_channels
from umi_daemon.recording.episode_pb2 import FrameStamps
from umi_daemon.recording.mcap_records import read_index
from umi_daemon.recording.metadata import content_of
from umi_daemon.recording.scan import ChunkScan
from umi_daemon.recording.topics import stamps_topic


class Salvage:
    """What it says of the file is known once `samples` is exhausted."""

    def __init__(self, file: BinaryIO, name: str, header: EpisodeHeader) -> None:
        self.left_out = 0  # sound messages of which it is not known what they are
        self._file = file
        self._name = name
        self._header = header
        self._scan = ChunkScan(file)
        self._channels: dict[int, Channel] = {}  # those that a checksum vouches for
        with suppress(ValueError):
            self._channels = {c.id: c for c in read_index(file, name).channels.values()}

    @property
    def result(self) -> EpisodeResult | None:
        with suppress(ValueError):
            if self._scan.result:
                return content_of(self._scan.result, EpisodeResult, self._name)
        return None

    @property
    def intact(self) -> bool:
        return self._scan.intact and not self.left_out

    @property
    def passed_over_data(self) -> bool:
        return self._scan.passed_over_data or bool(self.left_out)

    def samples(self) -> Iterator[Sample]:
        for chunk in self._scan.chunks():
            self._channels |= {c.id: c for c in chunk.records if isinstance(c, Channel)}
            yield from self._chunk_samples([m for m in chunk.records if isinstance(m, Message)])

    def _chunk_samples(self, recorded: list[Message]) -> list[Sample]:
        samples: list[Sample | None] = []
        unstamped: defaultdict[str, list[tuple[int, CameraFrame | VideoPacket]]] = defaultdict(list)
        for message in recorded:
            try:
                number = message.channel_id
                channel = self._channels.get(number) or self._declared[number]
                sample = messages.decode(channel, message.data, self._timing(message))
                if isinstance(sample, CameraFrame | VideoPacket):
                    unstamped[stamps_topic(channel.topic)].append((len(samples), sample))
                    samples.append(None)  # only its stamps say whether it is a good picture
                elif sample:
                    samples.append(sample)
                elif frames := unstamped.get(channel.topic):
                    stamps = FrameStamps.FromString(message.data)
                    for index, (place, frame) in enumerate(frames):
                        samples[place] = messages.stamped(frame, stamps, index)
            except (ValueError, LookupError, DecodeError):
                self.left_out += 1
        self.left_out += sum(sample is None for sample in samples)
        return [sample for sample in samples if sample]

    def _timing(self, message: Message) -> messages.Timing:
        return messages.Timing(
            capture_ns=message.publish_time - self._header.wall_offset_ns,
            arrival_ns=message.log_time - self._header.wall_offset_ns,
            sequence=message.sequence,
        )

    @cached_property
    def _declared(self) -> dict[int, Channel]:
        return declared_channels(self._file, self._header)
