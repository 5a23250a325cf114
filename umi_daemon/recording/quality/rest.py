"""Which repeated pictures are true, for the checks at the stop and for an export alike.

A rendered camera has no noise, so it repeats its picture while the robot rests. One that goes on
repeating once the robot moves is frozen, and may have been since its first repeat.
"""

from array import array
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.recording.parts import Places, is_admitted, whole
from umi_daemon.recording.quality.gaps import LARGEST_VALUE, LONGEST_BRIDGE_NS, Stamps

STEP_NS = 50 * MILLISECOND_NS  # one reading in each is kept
SHORTEST_REST_NS = 2 * STEP_NS  # fewer repeats are bridged anyway
RECENT = 200  # readings; no picture comes ten seconds late
STILL_SHARE = 0.01  # of a joint's own range in the take, since its unit is not known
STILL_AT_LEAST = 1e-3  # a simulated joint trembles, and in no unit is this a movement


def runs(chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Where each run of chosen items starts and stops, as rows."""
    return np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)


class Rest:
    """Give it all the readings of a robot's joints first. With none, no repeat is true."""

    def __init__(self, width: int, *, needed: bool) -> None:
        self.needed = needed  # until a camera repeats, only the recent readings are kept
        self._whole = whole(width)
        self._parts: dict[Places, _Readings] = {}

    def add(self, capture_ns: int, joints: Sequence[float], places: Places = ()) -> None:
        places = places or self._whole
        if is_admitted(places, self._parts, len(self._whole)):
            if places not in self._parts:
                self._parts[places] = _Readings(len(places))
            self._parts[places].add(capture_ns, joints, self.needed)

    def stale(self, stamps_ns: Stamps, repeated: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which of a camera's `repeated` pictures are not true. Its latency must be taken off."""
        stale, parts = repeated.copy(), [part for part in self._parts.values() if part.read_ns]
        for start, stop in runs(repeated) if parts else ():
            since_ns, last_ns = stamps_ns[start - 1], stamps_ns[stop - 1]
            if last_ns - since_ns >= SHORTEST_REST_NS:
                until_ns = min(part.true_until_ns(since_ns, last_ns) for part in parts)
                stale[start:stop] = stamps_ns[start:stop] > until_ns
        return stale


class _Readings:
    """Of one part of the joints."""

    def __init__(self, width: int) -> None:
        self.read_ns, self._joints = array("q"), array("f")
        self._width = width
        self._low, self._high = np.full(width, np.inf), np.full(width, -np.inf)

    def add(self, capture_ns: int, joints: Sequence[float], keep_all: bool) -> None:
        if self.read_ns and capture_ns // STEP_NS <= self.read_ns[-1] // STEP_NS:
            return
        if len(joints) == self._width and all(abs(value) <= LARGEST_VALUE for value in joints):
            self.read_ns.append(capture_ns)
            self._joints.extend(joints)
            self._low, self._high = np.minimum(self._low, joints), np.maximum(self._high, joints)
            if len(self.read_ns) > RECENT and not keep_all:
                del self.read_ns[0], self._joints[: self._width]

    def true_until_ns(self, since_ns: int, last_ns: int) -> int:
        read_ns, width = self.read_ns, self._width
        first, stop = bisect_left(read_ns, since_ns), bisect_left(read_ns, last_ns) + 1
        during = np.array(self._joints[first * width : stop * width]).reshape(-1, width)
        tolerances = np.maximum(STILL_SHARE * (self._high - self._low), STILL_AT_LEAST)
        moved = first + np.flatnonzero((np.abs(during - during[:1]) > tolerances).any(axis=1))
        if not len(moved):
            return last_ns
        frozen = moved[0] == first + 1 or last_ns - read_ns[moved[0]] > LONGEST_BRIDGE_NS
        return since_ns if frozen else int(read_ns[moved[0] - 1])
