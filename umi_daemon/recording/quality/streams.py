"""The counts of one topic, and the checks that hold for any."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import hypot
from typing import Any

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.episode import Flag, FlagCode, PartCount, StreamCount
from umi_daemon.model.robot_limits import MAX_VECTOR_VALUES
from umi_daemon.model.samples import (
    CameraFrame,
    EncoderSample,
    ImuSample,
    PoseSample,
    Sample,
    VectorSample,
    VideoPacket,
)
from umi_daemon.model.terminal import printable
from umi_daemon.model.text import listed
from umi_daemon.recording.parts import Places, is_admitted, whole
from umi_daemon.recording.quality.gaps import LARGEST_VALUE, Cadence, Coverage, Gap
from umi_daemon.recording.quality.spans import Spans
from umi_daemon.recording.topics import EVENTS_TOPIC, Loss, stream_name

MAX_CAUSES = 3
NOT_WRITTEN = "they never reached the disk"
NUMBERED = frozenset({CameraFrame, VideoPacket, EncoderSample, ImuSample})  # by their devices

# The values that each kind of sample vouches for, apart from a robot's vector.
NUMBERS: dict[type[Sample], Callable[[Any], tuple[float, ...]]] = {
    PoseSample: lambda s: (*s.pose.position, *s.pose.orientation) if s.tracking.usable else (),
    EncoderSample: lambda s: (s.angle_rad, s.velocity_rad_s) if s.ok else (),
    ImuSample: lambda s: (*(s.acceleration_m_s2 or ()), *(s.angular_velocity_rad_s or ())),
}


@dataclass
class Part:
    """The samples of a topic that have the same places. Only a robot's stream can have several."""

    coverage: Coverage = field(default_factory=Coverage)  # of a jaw's openings, or of vectors
    cadence: Cadence = field(default_factory=Cadence)
    written: int = 0
    bad: int = 0
    last_ns: int | None = None
    last_device_ns: int = 0


class StreamCheck:
    def __init__(self, topic: str, names: Sequence[str] = ()) -> None:
        """A robot's declared stream has the `names` of its values."""
        self.parts: defaultdict[Places, Part] = defaultdict(Part)
        self.in_parts = False
        self.transit_ns = 0  # of the last sample
        self.written = self.lost = 0
        self.first_ns: int | None = None
        self.last_ns: int | None = None
        self._topic = topic
        self._names = names
        self._whole = whole(len(names))
        self._missed = 0
        self._next_sequence: int | None = None
        self._causes: list[str] = []  # of the losses
        self._losses, self._backwards = Spans(), Spans()
        self._not_finite, self._misshapen = Spans(), Spans()
        self._strays, self._stray_count = Spans(), 0  # of parts that were not admitted

    @property
    def coverage(self) -> Coverage:
        """Of a stream that comes whole."""
        return self.parts.get(self._whole, Part()).coverage

    @property
    def count(self) -> StreamCount:
        parts = [
            PartCount(places=list(places), written=part.written, bad=part.bad)
            for places, part in self.parts.items()
        ]
        return StreamCount(
            written=self.written,
            lost=self.lost,
            bad=self._stray_count + sum(part.bad for part in parts),
            missed=self._missed,
            parts=parts if self.in_parts else [],
        )

    def add(self, sample: Sample, capture_ns: int) -> None:
        self.written += 1
        if type(sample) in NUMBERED:
            # A device that reconnects counts from the start again.
            if self._next_sequence is not None and sample.sequence > self._next_sequence:
                self._missed += sample.sequence - self._next_sequence
            self._next_sequence = sample.sequence + 1
        self.transit_ns = sample.arrival_ns - sample.capture_ns
        if self.last_ns is None:
            self.first_ns = capture_ns
        self.last_ns = capture_ns
        if type(sample) is VectorSample:
            self._add_vector(sample, capture_ns)
            return
        part = self.parts[self._whole]
        part.written += 1
        if type(sample) is CameraFrame:
            part.bad += sample.defect is not None
        elif numbers := NUMBERS.get(type(sample)):
            self._add_numbers(part, numbers(sample), capture_ns)
        if part.last_ns is not None and capture_ns < part.last_ns:  # those of one read may be equal
            self._backwards.add(capture_ns, part.last_ns)
        part.last_ns = capture_ns

    def lose(self, loss: Loss, start_ns: int) -> None:
        self.lost += loss.count
        self._losses.add(start_ns, start_ns + loss.duration_ns)
        if self._next_sequence is not None:
            self._next_sequence += loss.count
        cause = printable(loss.problem) or NOT_WRITTEN
        if cause not in self._causes and len(self._causes) < MAX_CAUSES:
            self._causes.append(cause)

    def gap_flags(self, gaps: Sequence[Gap], duration_ns: int) -> Iterator[Flag]:
        """For those of its gaps that no other flag of this stream explains.

        No other flag names values, so none explains a gap that concerns only some.
        """
        silent = sorted({place for gap in gaps if gap.cuts for place in gap.places})
        names = [self._names[place] for place in silent] if len(silent) < len(self._names) else []
        explained = () if names else (self._losses, self._not_finite, self._misshapen)
        in_order = sorted(gaps, key=lambda gap: gap.start_ns)
        if silences := Spans.of(in_order, duration_ns, *explained):
            code = FlagCode.MISSING_CONFIGURED_COLUMN if self._names else FlagCode.DROPPED_SAMPLES
            of = f" of {listed(names)}" if names else ""
            problem = f"no usable value{of} for {silences.longest_ns / SECOND_NS:.2f} s"
            yield silences.flag(code, stream_name(self._topic), problem)

    def flags(self) -> Iterator[Flag]:
        values = f"{len(self._names)} values"
        for spans, code, problem in (
            (self._losses, FlagCode.DROPPED_SAMPLES, self._loss_words()),
            (self._not_finite, FlagCode.NON_FINITE_VALUE, "a value is NaN or infinite"),
            (self._misshapen, FlagCode.INVALID_VECTOR_DIM, f"not the declared {values}"),
            (self._strays, FlagCode.INVALID_VECTOR_DIM, f"parts that do not fit its {values}"),
        ):
            if spans:
                yield spans.flag(code, stream_name(self._topic), problem)
        # A mark is dated back to its press, so events are in no order.
        if self._backwards and self._topic != EVENTS_TOPIC:
            code = FlagCode.NON_MONOTONIC_TIMESTAMP
            yield self._backwards.flag(code, stream_name(self._topic), "time did not advance")

    def _loss_words(self) -> str:
        if self._causes == [NOT_WRITTEN]:
            return f"{self.lost} samples never reached the disk"
        return f"{self.lost or ''} samples were lost: {'; '.join(self._causes)}".lstrip()

    def _add_vector(self, vector: VectorSample, capture_ns: int) -> None:
        places = vector.places or self._whole
        if not is_admitted(places, self.parts, len(self._names) or MAX_VECTOR_VALUES):
            self._stray_count += 1
            self._strays.add(capture_ns, capture_ns)
            return
        self.in_parts |= places != self._whole
        part = self.parts[places]
        part.written += 1
        part.cadence.add(capture_ns)
        if misshapen := bool(self._names) and len(vector.values) != len(places):
            self._misshapen.add(capture_ns, capture_ns)
        self._add_numbers(part, vector.values, capture_ns, misshapen)
        if part.last_ns is not None:
            if capture_ns <= part.last_ns:
                self._backwards.add(capture_ns, part.last_ns)
            # Its stamps were put in order on their way to our clock, which must not hide a fault.
            elif 0 < vector.device_ns <= part.last_device_ns:
                self._backwards.add(part.last_ns, capture_ns)
        part.last_ns, part.last_device_ns = capture_ns, vector.device_ns

    def _add_numbers(
        self, part: Part, numbers: tuple[float, ...], capture_ns: int, misshapen: bool = False
    ) -> None:
        # Their length settles it at once for all but absurd ones.
        finite = hypot(*numbers) <= LARGEST_VALUE or all(abs(n) <= LARGEST_VALUE for n in numbers)
        if not finite:
            self._not_finite.add(capture_ns, capture_ns)
        if misshapen or not finite:
            part.bad += 1
        elif numbers:
            part.coverage.add(capture_ns)
