"""When a simulated device samples, what its own clock says then, and when the sample is sent."""

import random
from collections.abc import Iterator

from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS

MEAN_JITTER_NS = MILLISECOND_NS
MAX_CATCH_UP_NS = 10 * SECOND_NS  # any longer was a suspended machine, not a busy one


class OwnClock:
    """A device's crystal: it reads `reads_ns` now, and gains `drift_ppm` on the true clock."""

    def __init__(self, reads_ns: int, drift_ppm: float, now_ns: int) -> None:
        self._born_ns = now_ns
        self._reads_ns = reads_ns
        self._rate = 1 + drift_ppm / 1e6

    def at(self, true_ns: int) -> int:
        return self._reads_ns + round((true_ns - self._born_ns) * self._rate)


class Ticker:
    """Instants on an exact grid. Each falls due a little late, in order, and none is skipped.

    How late depends on `seed` alone, so a run repeats.
    """

    def __init__(
        self, hz: int, start_ns: int, *, seed: str, phase_ns: int = 0, delay_ns: int = 0
    ) -> None:
        self._random = random.Random(seed)
        self._hz = hz
        self._phase_ns = phase_ns
        self._delay_ns = delay_ns
        self._resume(start_ns)

    def due(self, now_ns: int) -> Iterator[tuple[int, int]]:
        """The index and true time of each instant that has fallen due since the last call."""
        if now_ns - self._due_ns > MAX_CATCH_UP_NS:
            self._resume(now_ns)
        while self._due_ns <= now_ns:
            index = self._index
            self._schedule(index + 1)
            yield index, self.instant_ns(index)

    def instant_ns(self, index: int) -> int:
        return index * SECOND_NS // self._hz + self._phase_ns

    def _resume(self, now_ns: int) -> None:
        self._schedule(now_ns * self._hz // SECOND_NS + 1)

    def _schedule(self, index: int) -> None:
        self._index = index
        jitter_ns = int(self._random.expovariate(1 / MEAN_JITTER_NS))
        self._due_ns = self.instant_ns(index) + self._delay_ns + jitter_ns
