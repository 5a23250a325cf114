"""The last second of a live stream, to be read at any instant by the exporter's rules."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")

KEPT_S = 1.0
MOST_KEPT = 4000  # samples
LONGEST_GAP_S = 0.2  # that an export bridges


class StaleError(RuntimeError):
    """A camera or a hand has no sample near the instant, so no policy should act on it."""


class History(Generic[T]):
    def __init__(self, name: str, longest_gap_s: float = LONGEST_GAP_S) -> None:
        self.name = name
        self._reach_s = longest_gap_s / 2
        self._samples: deque[tuple[float, T]] = deque(maxlen=MOST_KEPT)

    def add(self, time_s: float, sample: T) -> None:
        if not math.isfinite(time_s) or (self._samples and time_s < self.newest_s):
            raise ValueError(f"{self.name}: the time {time_s} goes back, or is not a number")
        self._samples.append((time_s, sample))
        while self._samples[0][0] < time_s - KEPT_S:
            self._samples.popleft()

    @property
    def oldest_s(self) -> float:
        return self._at(0)[0]

    @property
    def newest_s(self) -> float:
        return self._at(-1)[0]

    def around(self, time_s: float) -> tuple[T, T, float]:
        """The samples on both sides, and the later one's share. Beyond the ends, that end twice."""
        index = bisect_right([stamp_s for stamp_s, _ in self._samples], time_s)
        start_s, start = self._at(max(index - 1, 0))
        end_s, end = self._at(min(index, len(self._samples) - 1))
        if min(abs(time_s - start_s), abs(end_s - time_s)) > self._reach_s:
            raise StaleError(
                f"{self.name} has no sample within {self._reach_s} s of {time_s:.3f} s, the latest "
                "instant that all streams have reached; add samples for longer, and more often"
            )
        return start, end, (time_s - start_s) / (end_s - start_s) if end_s > start_s else 0

    def nearest(self, time_s: float) -> T:
        start, end, share = self.around(time_s)
        return end if share > 0.5 else start

    def _at(self, index: int) -> tuple[float, T]:
        if not self._samples:
            raise StaleError(f"{self.name} has given nothing yet")
        return self._samples[index]
