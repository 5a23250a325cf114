"""How fast a stream is running."""

from bisect import bisect_right

from umi_daemon.model.base import SECOND_NS

WINDOW_NS = 2 * SECOND_NS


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
        since_ns = max(self._started_ns, now_ns - WINDOW_NS)
        return bisect_right(self._ticks_ns, since_ns), max(now_ns - since_ns, 1) / SECOND_NS

    def _forget(self, now_ns: int) -> None:
        """Once in a window, and so at the first tick after every silence as long as one."""
        old = bisect_right(self._ticks_ns, now_ns - WINDOW_NS)
        del self._ticks_ns[:old], self._sizes[:old]
        self._forget_at_ns = now_ns + WINDOW_NS
        if not self._ticks_ns:
            self._started_ns = now_ns
