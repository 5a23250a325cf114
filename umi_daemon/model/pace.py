"""Whether a camera is slow: the one rule for the live status and for the flag of a take.

Counting frames in fixed windows mistakes one late burst for slowness. Instead, a lag grows by
however much longer than allowed each frame took, and shrinks when one comes early, so a burst
makes up for its own delay. A stretch is slow if its lag kept growing for a second, or got large.
"""

from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS

MIN_RATE_SHARE = 0.9  # of its rate, under which the maker's manual calls a camera slow
SLOW_RUN_NS = SECOND_NS
WARNING_FRAMES = 5  # at least; fewer cannot tell slowness from jitter
LARGE_LAG_NS = 250 * MILLISECOND_NS
LARGE_LAG_PERIODS = 2.5  # so that a camera of a few frames a second may lose one
RECOVERY_NS = 100 * MILLISECOND_NS  # what about a second at the full rate makes up

Stretch = tuple[int, int]  # from and to, in nanoseconds


class Pace:
    def __init__(self, fps: int) -> None:
        self._allowed_ns = round(SECOND_NS / fps / MIN_RATE_SHARE)
        self._large_ns = max(LARGE_LAG_NS, LARGE_LAG_PERIODS * SECOND_NS / fps)
        self._warning_ns = max(SLOW_RUN_NS, WARNING_FRAMES * self._allowed_ns)
        self._last_ns: int | None = None
        self._since_ns = self._peak_at_ns = self._lag_ns = self._peak_ns = self._pause_ns = 0

    @property
    def slow(self) -> bool:
        """Whether it is slow now. One pause, however long, is over once frames come again."""
        return self._peak_at_ns - self._since_ns - self._pause_ns >= self._warning_ns

    def add(self, time_ns: int) -> Stretch | None:
        """Counts a frame. Returns the slow stretch that it ends, if any."""
        took_ns = 0 if self._last_ns is None else time_ns - self._last_ns
        self._last_ns = time_ns
        if took_ns <= self._allowed_ns and not self._peak_ns:  # in time, with no lag to make up
            self._since_ns = self._peak_at_ns = time_ns
            return None
        self._pause_ns = max(self._pause_ns, took_ns)
        self._lag_ns += took_ns - self._allowed_ns
        if self._lag_ns > self._peak_ns:
            self._peak_ns, self._peak_at_ns = self._lag_ns, time_ns
        elif self._lag_ns <= max(0, self._peak_ns - RECOVERY_NS):
            return self.end_stretch()
        return None

    def end_stretch(self) -> Stretch | None:
        """Resets the lag. Returns the stretch in which it grew, if that was slow."""
        start_ns, end_ns = self._since_ns, self._peak_at_ns
        was_slow = self._peak_ns > self._large_ns or end_ns - start_ns >= SLOW_RUN_NS
        self._since_ns = self._peak_at_ns = self._last_ns or 0
        self._lag_ns = self._peak_ns = self._pause_ns = 0
        return (start_ns, end_ns) if was_slow else None
