"""A robot's stream as groups of values, each with its own times, whatever parts it came in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from umi_daemon.export.align.resample import nearest
from umi_daemon.export.align.streams import Records, Streams
from umi_daemon.export.align.table import Bools, Floats, Ints
from umi_daemon.model.samples import RobotStream
from umi_daemon.recording.parts import Places, groups
from umi_daemon.recording.quality.gaps import Cadence

ECHO_PERIODS = 1 / 3  # another part's reading this near to one says nothing new


@dataclass(frozen=True)
class Group:
    """Values that always come together, in order of time."""

    places: list[int]
    stamps_ns: Ints
    values: Floats
    good: Bools

    @classmethod
    def of(cls, places: Places, parts: dict[Places, Records], is_command: bool) -> Self:
        """From all the parts that give it."""
        merged = cls(
            list(places), np.empty(0, np.int64), np.empty((0, len(places))), np.empty(0, bool)
        )
        periods_ns = (Cadence.of(part["capture_ns"]).period_ns for part in parts.values())
        echo_ns = None if is_command or len(parts) < 2 else ECHO_PERIODS * min(periods_ns)
        for given, part in sorted(parts.items(), key=lambda each: -len(each[1])):
            columns = slice(None) if given == places else np.searchsorted(given, places)
            more = cls(merged.places, part["capture_ns"], part["values"][:, columns], part["good"])
            merged = merged._joined(more, echo_ns) if len(merged.stamps_ns) else more
        return merged

    @property
    def true(self) -> Self:
        return self if self.good.all() else self[self.good]

    def __getitem__(self, chosen: Bools | Ints | slice) -> Self:
        stamps_ns, values, good = self.stamps_ns[chosen], self.values[chosen], self.good[chosen]
        return type(self)(self.places, stamps_ns, values, good)

    def only(self, places: list[int]) -> Self:
        values = self.values[:, np.searchsorted(self.places, places)]
        return type(self)(places, self.stamps_ns, values, self.good)

    def _joined(self, other: Self, echo_ns: float | None) -> Self:
        """Tiny steps between two parts' readings would make steady motion look like leaps."""
        if echo_ns is not None and len(true_ns := self.stamps_ns[self.good]):
            apart_ns = true_ns[nearest(true_ns, other.stamps_ns)] - other.stamps_ns
            other = other[np.abs(apart_ns) > echo_ns]
        stamps_ns = np.append(self.stamps_ns, other.stamps_ns)
        values, good = np.vstack([self.values, other.values]), np.append(self.good, other.good)
        return type(self)(self.places, stamps_ns, values, good)[stamps_ns.argsort(kind="stable")]


@dataclass(frozen=True)
class Vectors:
    names: list[str]
    groups: list[Group]

    @classmethod
    def of(cls, streams: Streams, stream: RobotStream) -> Self:
        robot, parts = streams.header.settings.robot, streams.vectors[stream]
        assert robot
        names = robot.value_names(stream)
        found = [
            Group.of(places, {giver: parts[giver] for giver in givers}, stream.is_command)
            for places, givers in groups(parts, len(names)).items()
        ]
        return cls(names, found)

    @property
    def never_given(self) -> list[str]:
        return [self.names[at] for each in self.groups if not each.good.any() for at in each.places]
