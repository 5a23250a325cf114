"""How fast a stream is running."""

from bisect import bisect_right

from umi_daemon.model.base import SECOND_NS

WINDOW_NS = 2 * SECOND_NS
BATCH_NS = SECOND_NS // 8  # samples may lie unread for nearly this long, and then come at once


class RateMeter:
    """Rates over the last two seconds, or since the first tick of a stream younger than that."""

    def __init__(self) -> None:
        self._ticks_ns: list[int] = []
        self._sizes: list[int] = []
        self._started_ns = self._forget_at_ns = 0

    def tick(self, now_ns: int, size: int = 0) -> None:
        if now_ns >= self._forget_at_ns:
            self._forget(now_ns)
        self._ticks_ns.append(now_ns)
        self._sizes.append(size)

    def hz(self, now_ns: int) -> float:
        first, span_s = self._window(now_ns)
        return (len(self._ticks_ns) - first) / span_s

    def bytes_per_s(self, now_ns: int) -> float:
        first, span_s = self._window(now_ns)
        return sum(self._sizes[first:]) / span_s

    def _window(self, now_ns: int) -> tuple[int, float]:
        """The index of its first tick, and its length in seconds."""
        ticks_ns, since_ns = self._ticks_ns, max(self._started_ns, now_ns - WINDOW_NS)
        first = bisect_right(ticks_ns, since_ns)
        if first < len(ticks_ns) and ticks_ns[-1] - ticks_ns[first] > BATCH_NS:
            # From one batch to another, or else the rate would swing with the time of asking.
            if ticks_ns[first] - since_ns < BATCH_NS:
                since_ns = ticks_ns[first]
                first = bisect_right(ticks_ns, since_ns)
            if now_ns - ticks_ns[-1] < BATCH_NS:
                now_ns = ticks_ns[-1]
        return first, max(now_ns - since_ns, 1) / SECOND_NS

    def _forget(self, now_ns: int) -> None:
        """Once in a window, and so at the first tick after every silence as long as one."""
        old = bisect_right(self._ticks_ns, now_ns - WINDOW_NS)
        del self._ticks_ns[:old], self._sizes[:old]
        self._forget_at_ns = now_ns + WINDOW_NS
        if not self._ticks_ns:
            self._started_ns = now_ns
