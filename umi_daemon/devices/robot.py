"""The robot's streams. Its program sends them in batches, each vector stamped on its own clock."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import ConfigDict, Field

from umi_daemon.devices.clock import DeviceClock
from umi_daemon.devices.rates import RateMeter
from umi_daemon.model.base import SECOND_NS, Model
from umi_daemon.model.samples import MAX_VECTOR_VALUES, RobotStream, Sink, VectorSample
from umi_daemon.model.status import StreamStatus

NEW_CLOCK_AFTER_NS = 3 * SECOND_NS  # after such a silence, another program may be publishing
MAX_AGE_NS = 3600 * SECOND_NS


class Vector(Model):
    """Values that are not finite, or too few or too many, are recorded and flagged."""

    model_config = ConfigDict(allow_inf_nan=True)

    stream: RobotStream
    values: Annotated[tuple[float, ...], Field(max_length=MAX_VECTOR_VALUES)]
    stamp_ns: Annotated[
        int, Field(ge=0, lt=2**63, description="On any clock that runs in real time; 0 for none")
    ] = 0
    age_ns: Annotated[
        int, Field(ge=0, le=MAX_AGE_NS, description="How long it waited for its batch to be sent")
    ] = 0


class _Stream:
    def __init__(self) -> None:
        self.newest: VectorSample | None = None
        self.rate = RateMeter()
        self._clock = DeviceClock()

    def place(self, vector: Vector, arrival_ns: int) -> VectorSample:
        last, published_ns = self.newest, arrival_ns - vector.age_ns
        if last and published_ns - last.arrival_ns > NEW_CLOCK_AFTER_NS:
            self._clock = DeviceClock()
        self.rate.tick(arrival_ns)
        self.newest = VectorSample(
            stream=vector.stream,
            values=vector.values,
            capture_ns=self._clock.to_host(vector.stamp_ns, published_ns),
            arrival_ns=arrival_ns,
            device_ns=vector.stamp_ns,
            sequence=last.sequence + 1 if last else 0,
        )
        return self.newest


class Robot:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._streams = {stream: _Stream() for stream in RobotStream}

    def receive(self, vectors: Iterable[Vector], arrival_ns: int) -> None:
        for vector in vectors:
            self._sink(self._streams[vector.stream].place(vector, arrival_ns))

    def newest(self) -> list[VectorSample]:
        return [stream.newest for stream in self._streams.values() if stream.newest]

    def status(self, now_ns: int) -> dict[RobotStream, StreamStatus]:
        """Silence counts from the capture, so stamps that fall behind real time show as one."""
        return {
            sample.stream: StreamStatus(
                hz=self._streams[sample.stream].rate.hz(now_ns),
                silent_s=(now_ns - sample.capture_ns) / SECOND_NS,
                width=len(sample.values),
            )
            for sample in self.newest()
        }
