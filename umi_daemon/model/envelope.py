"""From a device's own clock to `CLOCK_MONOTONIC`.

A sample can arrive late but never early, so the quickest arrivals tell the time. We keep the
quickest of each second and lay a line under them; its slope is the drift between the clocks.

- Late arrivals, however many, do not lift the line. An early one lowers it at once.
- A clock that was set starts a new line: its stamps go back, or come far too early, or are late
  by the very same amount for seconds on end, which no congestion achieves.
- The line includes the link's shortest delay, which nothing one-way can reveal.

The bridge takes this module along, so it keeps to Python 3.8 and the standard library.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from umi_daemon.model.clock import MILLISECOND_NS, SECOND_NS

WINDOW_S = 60
DRIFT_NEEDS_S = 8  # over a shorter time, jitter outweighs drift
MAX_DRIFT = 500e-6  # crystals stay within 100 ppm, and NTP slews by at most this
STEP_NS = 30 * MILLISECOND_NS
STEP_NEEDS_S = 3
LEVEL_NS = 2 * MILLISECOND_NS


class _Point(NamedTuple):
    device_ns: int
    offset_ns: int  # arrival minus stamp


def _slope(a: _Point, b: _Point) -> float:
    return (b.offset_ns - a.offset_ns) / (b.device_ns - a.device_ns)


def _drift(points: Sequence[_Point]) -> float:
    """The slope of the line that lies under all points, and closest to them."""
    if len(points) < DRIFT_NEEDS_S:
        return 0.0
    hull: list[_Point] = []
    slopes: list[float] = []  # from each point of the hull to the next
    for point in points:
        while hull:
            slope = _slope(hull[-1], point)
            if not slopes or slopes[-1] < slope:
                slopes.append(slope)
                break
            del hull[-1], slopes[-1]
        hull.append(point)
    middle_ns = (points[0].device_ns + points[-1].device_ns) // 2
    slope = next(slope for slope, end in zip(slopes, hull[1:]) if end.device_ns >= middle_ns)
    return slope if abs(slope) <= MAX_DRIFT else 0.0


class Envelope:
    """The line under one clock's arrivals."""

    def __init__(self) -> None:
        self.restarts = 0
        self.newest_ns: int | None = None  # the last stamp
        self._quickest: deque[_Point] = deque(maxlen=WINDOW_S)  # one of each finished second
        self._candidate = self._anchor = _Point(0, 0)
        self._second_ends_ns = 0
        self._drift = 0.0

    def estimate(self, device_ns: int) -> int:
        """When a sample with this stamp would arrive, at the earliest."""
        anchor = self._anchor
        return device_ns + anchor.offset_ns + round(self._drift * (device_ns - anchor.device_ns))

    def observe(self, device_ns: int, arrival_ns: int) -> int:
        """Returns the `estimate` for this stamp, now that it is known."""
        estimate_ns, newest_ns = self.estimate(device_ns), self.newest_ns
        if device_ns == newest_ns:
            return estimate_ns
        self.newest_ns, offset_ns = device_ns, arrival_ns - device_ns
        if newest_ns is None or device_ns < newest_ns or estimate_ns - arrival_ns > STEP_NS:
            self._restart([])
            self._anchor = _Point(device_ns, offset_ns)
        elif arrival_ns < self._second_ends_ns:
            if offset_ns < self._candidate.offset_ns:
                self._candidate = _Point(device_ns, offset_ns)
            if arrival_ns >= estimate_ns:
                return estimate_ns
            self._anchor = _Point(device_ns, offset_ns)
            return arrival_ns
        else:
            self._finish_second(_Point(device_ns, offset_ns))
        self._candidate, self._second_ends_ns = _Point(device_ns, offset_ns), arrival_ns + SECOND_NS
        return self.estimate(device_ns)

    def _finish_second(self, newest: _Point) -> None:
        self._quickest.append(self._candidate)
        recent = list(self._quickest)[-STEP_NEEDS_S:]
        late = [self._lateness(point) for point in recent]
        if min(late) > STEP_NS and max(late) - min(late) < LEVEL_NS:
            self._restart(recent)
        self._drift = drift = _drift(self._quickest)
        now_ns, offset_ns = newest
        self._anchor = min(
            [*self._quickest, newest],
            key=lambda point: point.offset_ns - offset_ns - drift * (point.device_ns - now_ns),
        )

    def _restart(self, kept: list[_Point]) -> None:
        self.restarts += 1
        self._quickest = deque(kept, maxlen=WINDOW_S)
        self._drift = 0.0

    def _lateness(self, point: _Point) -> int:
        return point.device_ns + point.offset_ns - self.estimate(point.device_ns)
