"""The counts of one topic, and the checks that hold for any."""

from collections.abc import Iterable, Iterator

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.episode import Flag, FlagCode, StreamCount
from umi_daemon.model.samples import (
    CameraFrame,
    EncoderSample,
    ImuSample,
    PoseSample,
    Sample,
    VectorSample,
    VideoPacket,
)
from umi_daemon.recording.quality.gaps import LARGEST_VALUE, Cadence, Coverage, Gap
from umi_daemon.recording.quality.spans import Spans
from umi_daemon.recording.topics import EVENTS_TOPIC, stream_name


def _numbers(sample: Sample) -> tuple[float, ...]:
    """The values that the sample vouches for."""
    match sample:
        case PoseSample(pose=(position, orientation)) if sample.tracking.usable:
            return (*position, *orientation)
        case EncoderSample(ok=True):
            return (sample.angle_rad, sample.velocity_rad_s)
        case ImuSample():
            return (*(sample.acceleration_m_s2 or ()), *(sample.angular_velocity_rad_s or ()))
        case VectorSample():
            return sample.values
    return ()


class StreamCheck:
    def __init__(self, topic: str, width: int | None) -> None:
        """A robot's declared stream has a `width`."""
        self.coverage = Coverage()  # of a jaw's openings, or of a robot's vectors
        self.cadence = Cadence()
        self.transit_ns = 0  # of the last sample
        self.written = self.lost = 0
        self.first_ns: int | None = None
        self.last_ns: int | None = None
        self._topic = topic
        self._width = width
        self._last_device_ns = 0
        self._bad = self._missed = 0
        self._next_sequence: int | None = None
        self._losses, self._backwards = Spans(), Spans()
        self._not_finite, self._misshapen = Spans(), Spans()

    @property
    def count(self) -> StreamCount:
        return StreamCount(written=self.written, lost=self.lost, bad=self._bad, missed=self._missed)

    def add(self, sample: Sample, capture_ns: int) -> None:
        self.written += 1
        if isinstance(sample, CameraFrame | VideoPacket | EncoderSample | ImuSample):
            self._add_sequence(sample.sequence)
        if isinstance(sample, CameraFrame):
            self._bad += sample.defect is not None
        else:
            self._add_numbers(sample, capture_ns)
        self.transit_ns = sample.arrival_ns - sample.capture_ns
        if self.last_ns is None:
            self.first_ns = capture_ns
        # Samples that arrive in one read may share a time, but a robot's program sets its own.
        elif capture_ns < self.last_ns + isinstance(sample, VectorSample):
            self._backwards.add(capture_ns, self.last_ns)
        # Its stamps were put in order on their way to our clock, which must not hide their fault.
        elif isinstance(sample, VectorSample) and 0 < sample.device_ns <= self._last_device_ns:
            self._backwards.add(self.last_ns, capture_ns)
        self.last_ns, self._last_device_ns = capture_ns, sample.device_ns

    def lose(self, count: int, start_ns: int, end_ns: int) -> None:
        self.lost += count
        self._losses.add(start_ns, end_ns)
        if self._next_sequence is not None:
            self._next_sequence += count

    def gap_flags(self, gaps: Iterable[Gap], duration_ns: int) -> Iterator[Flag]:
        """For those of its gaps that no other flag of this stream explains."""
        explained = (self._losses, self._not_finite, self._misshapen)
        if silences := Spans.of(gaps, duration_ns, *explained):
            code = FlagCode.MISSING_CONFIGURED_COLUMN if self._width else FlagCode.DROPPED_SAMPLES
            problem = f"no usable value for {silences.longest_ns / SECOND_NS:.2f} s"
            yield silences.flag(code, stream_name(self._topic), problem)

    def flags(self) -> Iterator[Flag]:
        for spans, code, problem in (
            (self._losses, FlagCode.DROPPED_SAMPLES, f"{self.lost} samples never reached the disk"),
            (self._not_finite, FlagCode.NON_FINITE_VALUE, "a value is NaN or infinite"),
            (
                self._misshapen,
                FlagCode.INVALID_VECTOR_DIM,
                f"not the declared {self._width} values",
            ),
        ):
            if spans:
                yield spans.flag(code, stream_name(self._topic), problem)
        # A mark is dated back to its press, so events are in no order.
        if self._backwards and self._topic != EVENTS_TOPIC:
            code = FlagCode.NON_MONOTONIC_TIMESTAMP
            yield self._backwards.flag(code, stream_name(self._topic), "time did not advance")

    def _add_sequence(self, sequence: int) -> None:
        if self._next_sequence is not None:
            # A device that reconnects counts from the start again.
            self._missed += max(0, sequence - self._next_sequence)
        self._next_sequence = sequence + 1

    def _add_numbers(self, sample: Sample, capture_ns: int) -> None:
        numbers = _numbers(sample)
        not_finite = not all(abs(number) <= LARGEST_VALUE for number in numbers)
        misshapen = self._width is not None and len(numbers) != self._width
        if not_finite:
            self._not_finite.add(capture_ns, capture_ns)
        if misshapen:
            self._misshapen.add(capture_ns, capture_ns)
        self._bad += not_finite or misshapen
        if isinstance(sample, VectorSample):
            self.cadence.add(capture_ns)
        if numbers and not (not_finite or misshapen):
            self.coverage.add(capture_ns)
