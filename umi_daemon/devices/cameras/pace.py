"""Whether a camera keeps its rate. No I/O."""

from bisect import bisect_right
from collections import deque
from itertools import pairwise

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.slots import MIN_RATE_SHARE

LEAST_WINDOW_FRAMES = 5
WINDOWS = 3


class Pace:
    """Slow means falling behind the least acceptable rate in two seconds running.

    Each second is judged by its most punctual frame. Frames that are merely late, as on a busy
    host, therefore count for nothing, and a single gap loses ground only once.
    """

    def __init__(self, fps: int) -> None:
        window_frames = max(fps, LEAST_WINDOW_FRAMES)
        self._window_ns = window_frames * SECOND_NS // fps
        self._longest_period_ns = round(SECOND_NS / fps / MIN_RATE_SHARE)
        self._captures_ns: deque[int] = deque(maxlen=WINDOWS * window_frames)
        self._lags_ns: deque[int] = deque(maxlen=WINDOWS * window_frames)
        self._due_ns = 0  # at the least acceptable rate; only differences between lags matter

    def add(self, capture_ns: int) -> None:
        self._due_ns += self._longest_period_ns
        self._captures_ns.append(capture_ns)
        self._lags_ns.append(capture_ns - self._due_ns)

    def reset(self) -> None:
        self._captures_ns.clear()
        self._lags_ns.clear()

    @property
    def slow(self) -> bool:
        captures_ns, lags_ns = self._captures_ns, list(self._lags_ns)
        if not captures_ns:
            return False
        edges_ns = (captures_ns[-1] - back * self._window_ns for back in range(WINDOWS, -1, -1))
        edges = (bisect_right(captures_ns, edge_ns) for edge_ns in edges_ns)
        windows = [lags_ns[start:end] for start, end in pairwise(edges)]
        if not all(windows):
            return False
        oldest, middle, newest = map(min, windows)
        return newest > middle > oldest
