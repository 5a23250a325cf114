"""The gap rule: a trainer sees only what happened.

- A gap is a time in which a stream has no true value. One of up to 200 ms is bridged, or for a
  slow stream one of up to 2.5 of its periods.
- A longer gap, or a jump, cuts the take. No row or action crosses a cut.
- Each stretch of 1 s or more is kept. A take with no cut is kept whatever its length.
- A stream may begin 250 ms late and end 250 ms early. That trims the take, and is no cut.

The checks at the stop and an export both decide here, so that whatever cuts a take also flags it.
Times count from the start of the take.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import ActionSource, RobotSchema
from umi_daemon.recording.parts import Places, groups

# A hand can turn round within a longer gap, so a straight line through it would be invented.
LONGEST_BRIDGE_NS = 200 * MILLISECOND_NS
BRIDGE_PERIODS = 2.5  # a slow stream may lose one sample
LONGEST_PERIOD_MS = 1000  # a stream that is slower still has stopped
LONGEST_TRIM_NS = 250 * MILLISECOND_NS
LONGEST_TRANSIT_NS = 250 * MILLISECOND_NS  # of samples that are still on their way at the stop
SHORTEST_STRETCH_S = 1
LARGEST_VALUE = 1e37  # a row's float32 holds this, also once it is turned and moved
FOREVER_NS = 1 << 62

Stamps = NDArray[np.int64]


class Interval(NamedTuple):
    start_ns: int
    end_ns: int


@dataclass(frozen=True)
class Gap:
    """No row lies between its two times, and no action leads across them."""

    start_ns: int
    end_ns: int
    reason: CutReason
    stream: str
    cuts: bool = True  # or else it only trims an end of the take
    places: Places = ()  # of the values in a robot's vector that it concerns

    def shifted(self, by_ns: int) -> Self:
        return replace(self, start_ns=self.start_ns + by_ns, end_ns=self.end_ns + by_ns)

    def within(self, start_ns: int, end_ns: int) -> Interval:
        return Interval(max(self.start_ns, start_ns), min(self.end_ns, end_ns))


@dataclass
class Coverage:
    """When a stream had true values. It grows with its gaps, not with its samples."""

    first_ns: int | None = None
    last_ns: int | None = None
    silences: list[Interval] = field(default_factory=list)  # those that may be too long

    @classmethod
    def of(cls, stamps_ns: Stamps) -> Self:
        """The same as adding each of these sorted stamps."""
        if not len(stamps_ns):
            return cls()
        before = np.flatnonzero(np.diff(stamps_ns) > LONGEST_BRIDGE_NS)
        silences = map(Interval, stamps_ns[before].tolist(), stamps_ns[before + 1].tolist())
        return cls(int(stamps_ns[0]), int(stamps_ns[-1]), list(silences))

    @classmethod
    def of_any(cls, coverages: Iterable[Self]) -> Self:
        """When any of them had true values."""
        merged = cls()
        for start_ns, end_ns in sorted(run for each in coverages for run in each._runs()):
            merged.add(start_ns)
            merged.last_ns = end_ns if merged.last_ns is None else max(merged.last_ns, end_ns)
        return merged

    def _runs(self) -> list[Interval]:
        if self.first_ns is None or self.last_ns is None:
            return []
        ends_ns = [self.first_ns, *chain.from_iterable(self.silences), self.last_ns]
        return list(map(Interval, ends_ns[::2], ends_ns[1::2]))

    def add(self, stamp_ns: int) -> None:
        if self.last_ns is None:
            self.first_ns = self.last_ns = stamp_ns
        elif stamp_ns > self.last_ns:
            if stamp_ns - self.last_ns > LONGEST_BRIDGE_NS:
                self.silences.append(Interval(self.last_ns, stamp_ns))
            self.last_ns = stamp_ns

    def filled(self, stamps_ns: Stamps) -> Self:
        """With these sorted stamps too. None may be before its first."""
        if self.last_ns is None or not len(stamps_ns):
            return self
        last_ns, silences = max(self.last_ns, int(stamps_ns[-1])), []
        for ends_ns in [*self.silences, (self.last_ns, last_ns)]:
            inside_ns = stamps_ns[slice(*np.searchsorted(stamps_ns, ends_ns))]
            silences += self.of(np.hstack([ends_ns[0], inside_ns, ends_ns[1]])).silences
        return replace(self, last_ns=last_ns, silences=silences)

    def gaps(
        self,
        reason: CutReason,
        stream: str,
        expected: Interval,
        *,
        period_ns: float = 0,
        transit_ns: int = 0,
        reach_ns: int = 0,
    ) -> list[Gap]:
        """All that cannot be bridged, in a stream that was `expected` to run for that time.

        `transit_ns` excuses that much more at the end. Where a stream only trims the take, its
        first and last values also serve rows within `reach_ns` of them.
        """
        if self.first_ns is None or self.last_ns is None:
            return [Gap(-FOREVER_NS, FOREVER_NS, reason, stream)]
        bridge_ns = longest_bridge_ns(period_ns)
        trim_ns = max(LONGEST_TRIM_NS, bridge_ns)
        late_ns = expected.start_ns + trim_ns
        early_ns = expected.end_ns - trim_ns - min(max(transit_ns, 0), LONGEST_TRANSIT_NS)
        long = ((start, end) for start, end in self.silences if end - start > bridge_ns)
        gaps = []
        for start_ns, end_ns in [(-FOREVER_NS, self.first_ns), *long, (self.last_ns, FOREVER_NS)]:
            if start_ns <= expected.start_ns and end_ns <= late_ns:
                gaps.append(Gap(-FOREVER_NS, end_ns - reach_ns, reason, stream, cuts=False))
            elif start_ns >= early_ns and end_ns >= expected.end_ns:
                gaps.append(Gap(start_ns + reach_ns, FOREVER_NS, reason, stream, cuts=False))
            else:
                gaps.append(Gap(start_ns, end_ns, reason, stream))
        return gaps


def longest_bridge_ns(period_ns: float) -> int:
    return max(LONGEST_BRIDGE_NS, round(BRIDGE_PERIODS * period_ns))


@dataclass
class Cadence:
    """When a robot's stream sent values, truly or not, and how often. No project declares that."""

    first_ns: int | None = None
    last_ns: int | None = None
    steps_ms: Counter[int] = field(default_factory=Counter)

    @classmethod
    def of(cls, stamps_ns: Stamps) -> Self:
        """The same as adding each of these sorted stamps."""
        if not len(stamps_ns):
            return cls()
        steps_ms = np.minimum(np.diff(stamps_ns) // MILLISECOND_NS, LONGEST_PERIOD_MS)
        return cls(int(stamps_ns[0]), int(stamps_ns[-1]), Counter(steps_ms.tolist()))

    @classmethod
    def of_any(cls, cadences: Collection[Self]) -> Self:
        """Its period is that of the one that sent most."""
        return cls(
            min((each.first_ns for each in cadences if each.first_ns is not None), default=None),
            max((each.last_ns for each in cadences if each.last_ns is not None), default=None),
            sum((each.steps_ms for each in cadences), Counter()),
        )

    def add(self, stamp_ns: int) -> None:
        if self.last_ns is None:
            self.first_ns = self.last_ns = stamp_ns
        elif stamp_ns >= self.last_ns:
            self.steps_ms[min((stamp_ns - self.last_ns) // MILLISECOND_NS, LONGEST_PERIOD_MS)] += 1
            self.last_ns = stamp_ns

    @property
    def period_ns(self) -> int:
        """The median step, or 0 where fewer than three cannot tell a rhythm from a gap."""
        counted, total = 0, self.steps_ms.total()
        for step_ms in sorted(self.steps_ms) if total >= 3 else ():
            counted += self.steps_ms[step_ms]
            if 2 * counted >= total:
                return step_ms * MILLISECOND_NS
        return 0


def robot_gaps(
    robot: RobotSchema,
    streams: Mapping[RobotStream, Mapping[Places, tuple[Coverage, Cadence]]],
    duration_ns: int,
    one_loop: bool = True,
) -> list[Gap]:
    """Of each group of values. Only the values of `one_loop` stand for rows before their time.

    A robot's program may begin a little after its take and end a little before it. So its streams
    are held to each other, unless all are silent for long. A stream of commands may begin at any
    time, since rows begin with it, but its parts are held to each other in the same way.
    """
    cadences = {s: Cadence.of_any([c for _, c in parts.values()]) for s, parts in streams.items()}
    firsts = [
        c.first_ns for s, c in cadences.items() if c.first_ns is not None and not s.is_command
    ]
    lasts = [cadence.last_ns for cadence in cadences.values() if cadence.last_ns is not None]
    silence_ns = round(robot.longest_silence_s * SECOND_NS)

    def start_of(first_ns: int | None, due_ns: int) -> int:
        return first_ns if first_ns and 0 < first_ns - due_ns <= silence_ns else due_ns

    start_ns = start_of(min(firsts, default=0), 0)
    ended_ns = min(max(lasts, default=0), duration_ns)
    end_ns = ended_ns if duration_ns - ended_ns <= silence_ns else duration_ns
    row_ns = SECOND_NS // robot.fps
    gaps: list[Gap] = []
    for stream, parts in streams.items():
        for places, givers in groups(parts, len(robot.value_names(stream))).items():
            coverage = Coverage.of_any(parts[giver][0] for giver in givers)
            cadence = Cadence.of_any([parts[giver][1] for giver in givers])
            period_ns = cadence.period_ns or row_ns
            # A command holds for a while. A loop's reading stands for the half of a row around it.
            due_ns, reach_ns = start_ns, row_ns // 2 if one_loop else 0
            if stream.is_command:
                due_ns = start_of(cadence.first_ns, max(start_ns, cadences[stream].first_ns or 0))
                reach_ns = max(longest_bridge_ns(period_ns), row_ns) // 2
            expected = Interval(due_ns, end_ns)
            found = coverage.gaps(
                CutReason.ROBOT_GAP, stream, expected, period_ns=period_ns, reach_ns=reach_ns
            )
            if not one_loop and coverage.first_ns is not None:
                found.append(replace(found[0], end_ns=coverage.first_ns, cuts=False))
            gaps += (replace(gap, places=places) for gap in found)
    return gaps


def exported_streams(
    robot: RobotSchema, actions: ActionSource, unpublished: Collection[RobotStream]
) -> list[RobotStream]:
    """Those that fill a column, and so can cut a take. The next state may take `action`'s place."""
    return [
        stream
        for stream, column in robot.streams.items()
        if stream is RobotStream.QPOS
        or (stream not in unpublished and (column != "action" or actions is ActionSource.COMMAND))
    ]


def repeats(values: NDArray[np.generic]) -> NDArray[np.bool_]:
    """Which are the same as the one before."""
    same = values[1:] == values[:-1]
    return np.append(False, same.all(axis=tuple(range(1, same.ndim))))[: len(values)]


def touching(gaps: Iterable[Gap], window: Interval) -> list[Gap]:
    return [gap for gap in gaps if gap.start_ns < window.end_ns and gap.end_ns > window.start_ns]


def sound_rows(instants_ns: Stamps | range, gaps: Iterable[Gap], lookahead: int) -> list[range]:
    """The runs of rows between the gaps, however short.

    A row also needs `lookahead` instants after its own: one, where its action is the next state.
    """
    runs, first = [], 0
    for gap in sorted(gaps, key=lambda gap: gap.start_ns):
        stop = bisect_right(instants_ns, gap.start_ns)
        runs.append(range(first, stop - lookahead))
        first = max(first, stop, bisect_left(instants_ns, gap.end_ns))
    runs.append(range(first, len(instants_ns) - lookahead))
    return [run for run in runs if run]


def long_enough(rows: range, fps: int) -> bool:
    """Whether what is left of a cut take makes an episode."""
    return len(rows) >= SHORTEST_STRETCH_S * fps
