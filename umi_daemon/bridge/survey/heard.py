"""What a moment of listening has shown of one topic."""

from __future__ import annotations

from dataclasses import dataclass, field

from umi_daemon.bridge.messages import (
    CompressedPicture,
    Joints,
    Kind,
    Lost,
    Message,
    Pose,
    RawPicture,
    Trajectory,
)
from umi_daemon.bridge.pictures import size_of
from umi_daemon.model.clock import SECOND_NS

MAX_PARTS = 64
MAX_TIMES = 2000  # of one part, which are plenty for its rate


@dataclass
class _Part:
    """The messages of a topic that name the same joints."""

    names: tuple[str, ...]
    times: list[tuple[int, int, int]] = field(default_factory=list)  # heard, stamped, lost so far

    @property
    def hz(self) -> float:
        """By the stamps where they run in real time, as a busy machine hears in bursts."""
        heard_ns, stamped_ns, lost = (b - a for a, b in zip(self.times[0], self.times[-1]))
        span_ns = stamped_ns if abs(stamped_ns - heard_ns) < heard_ns / 3 else heard_ns
        return (len(self.times) - 1 + lost) * SECOND_NS / span_ns if span_ns > 0 else 0.0


@dataclass(eq=False)
class Heard:
    topic: str
    kind: Kind
    values: tuple[float, ...] = ()  # of the last message
    positions: dict[str, float] = field(default_factory=dict)  # the last of each named joint
    size: tuple[int, int] | None = None
    encoding: str = ""
    problem: str = ""  # of the last message that was of no use
    lost: int = 0
    _parts: dict[frozenset[str], _Part] = field(default_factory=dict)

    @property
    def is_silent(self) -> bool:
        return not self._parts

    @property
    def hz(self) -> float:
        return next((part.hz for part in self._by_size()), 0.0)

    @property
    def names(self) -> list[str]:
        """In an order that does not depend on which sender was heard first."""
        return list(dict.fromkeys(name for part in self._by_size() for name in part.names))

    def add(self, message: Message) -> None:
        names: tuple[str, ...] = ()
        if isinstance(message, Lost):
            self.problem = message.problem
            self.lost += message.count
            return
        if isinstance(message, (RawPicture, CompressedPicture)):
            self.encoding = message.encoding if isinstance(message, RawPicture) else "compressed"
            try:
                self.size = size_of(message)
            except ValueError as error:
                self.problem = str(error)
                return
        elif isinstance(message, Pose):
            self.values = message.values
        elif isinstance(message, (Joints, Trajectory)):
            points = message.points if isinstance(message, Trajectory) else [(0, message.values)]
            values = points[-1][1] if points else ()
            names = tuple(name.strip() for name in message.names)
            if not any(names) or len(names) == 1 < len(values):
                names = ()
            if not values or (names and not len(values) == len(names) == len({*names} - {""})):
                self.problem = f"it has {len(set(names))} names and {len(values)} positions"
                return
            self.values = values
        if frozenset(names) in self._parts or len(self._parts) < MAX_PARTS:
            self.positions.update(zip(names, self.values))
            times = self._parts.setdefault(frozenset(names), _Part(names)).times
            if len(times) < MAX_TIMES:
                # A camera's rate counts its lost pictures. Lost joints may be any sender's.
                lost = self.lost if self.kind is Kind.PICTURE else 0
                times.append((message.heard_ns, message.stamp_ns, lost))

    def _by_size(self) -> list[_Part]:
        return sorted(self._parts.values(), key=lambda part: (-len(part.names), part.names))
