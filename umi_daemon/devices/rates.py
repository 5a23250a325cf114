"""How fast a stream is running."""

from bisect import bisect_right
from collections import deque

from umi_daemon.model.base import SECOND_NS

WINDOW_NS = 2 * SECOND_NS


class RateMeter:
    """Rates over the last two seconds, or since the first tick of a stream younger than that."""

    def __init__(self) -> None:
        self._ticks: deque[tuple[int, int]] = deque()  # when, and the bytes before it
        self._started_ns = self._bytes = 0

    def tick(self, now_ns: int, size: int = 0) -> None:
        self._forget(now_ns)
        if not self._ticks:
            self._started_ns = now_ns
        self._ticks.append((now_ns, self._bytes))
        self._bytes += size

    def hz(self, now_ns: int) -> float:
        first, span_s = self._window(now_ns)
        return (len(self._ticks) - first) / span_s

    def bytes_per_s(self, now_ns: int) -> float:
        first, span_s = self._window(now_ns)
        return (self._bytes - self._ticks[first][1]) / span_s if first < len(self._ticks) else 0

    def _window(self, now_ns: int) -> tuple[int, float]:
        """The index of its first tick, and its length in seconds."""
        since_ns = max(self._started_ns, now_ns - WINDOW_NS)
        first = bisect_right(self._ticks, since_ns, key=lambda tick: tick[0])
        return first, max(now_ns - since_ns, 1) / SECOND_NS

    def _forget(self, now_ns: int) -> None:
        while self._ticks and self._ticks[0][0] <= now_ns - WINDOW_NS:
            self._ticks.popleft()
