"""Signs that well-formed messages would still make false rows."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from umi_daemon.bridge.routing.wiring import Value
from umi_daemon.model.clock import MILLISECOND_NS, SECOND_NS

# Longer than the period of a 10 Hz sender, and short enough for the gap rule to bridge a handover.
RIVAL_NS = 150 * MILLISECOND_NS
NEAR, FAR = 0.1, 0.3  # radians: two readings of one position, and surely of two
FEWEST_JOINTS = 3  # fewer might leap back, or change places, by chance
FLICKERS = 3  # within a second


class Givers:
    """Who gave each value last, and when."""

    def __init__(self) -> None:
        self._last: dict[Value, tuple[object, int, int | None]] = {}  # and when another did

    def unheard(self, values: Iterable[Value]) -> list[Value]:
        return [value for value in values if value not in self._last]

    def contested(self, values: Iterable[Value], giver: object, now_ns: int) -> list[Value]:
        """Notes the message, and returns those of its values that another sender also gives."""
        contested = []
        for value in values:
            last, last_ns, rival_ns = self._last.get(value, (giver, 0, None))
            rival_ns = rival_ns if last == giver else last_ns
            self._last[value] = (giver, now_ns, rival_ns)
            if rival_ns is not None and now_ns - rival_ns < RIVAL_NS:
                contested.append(value)
        return contested


class Flicker:
    """ROS 2 does not say who sent a message, but no arm keeps leaping away and straight back."""

    def __init__(self) -> None:
        self._recent: deque[tuple[int, Sequence[float]]] = deque(maxlen=3)
        self._leaps_ns: deque[int] = deque(maxlen=FLICKERS)

    def shows(self, values: Mapping[Value, float], now_ns: int) -> bool:
        joints = sorted((value for value in values if not value.is_gripper), key=lambda v: v.place)
        self._recent.append((now_ns, [values[joint] for joint in joints]))
        if len(self._recent) == 3 and len(joints) >= FEWEST_JOINTS:
            (before_ns, before), (_, between), (_, after) = self._recent
            # An endless joint that wraps has not leapt, and one in other units is not judged.
            leap = max(abs((a - b + math.pi) % math.tau - math.pi) for a, b in zip(before, between))
            in_radians = all(abs(position) <= math.tau for position in (*before, *between))
            back = _distance(before, after) < NEAR / 2 and now_ns - before_ns < RIVAL_NS
            if leap > FAR and back and in_radians:
                self._leaps_ns.append(now_ns)
        return len(self._leaps_ns) == FLICKERS and now_ns - self._leaps_ns[0] < SECOND_NS


def is_shuffled(command: Sequence[float], state: Sequence[float]) -> bool:
    """Whether an arm is where an array tells it to be, but only in another order."""
    if not len(command) == len(state) >= FEWEST_JOINTS:
        return False
    return _distance(command, state) > FAR and _distance(sorted(command), sorted(state)) < NEAR


def _distance(these: Sequence[float], those: Sequence[float]) -> float:
    return max(abs(this - that) for this, that in zip(these, those))
