"""Whether a camera is slow: the one rule for the live status and for the flag of a take.

Counting frames in fixed windows mistakes one late burst for slowness. Instead, a debt grows by
however much longer than allowed each frame took, and shrinks when one comes early, so a burst
pays for its own delay. A stretch is slow if its debt kept growing for a second, or got deep.
"""

from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS

MIN_RATE_SHARE = 0.9  # of its rate, under which the maker's manual calls a camera slow
SLOW_RUN_NS = SECOND_NS
WARNING_FRAMES = 5  # at least; fewer cannot tell slowness from jitter
DEEP_DEBT_NS = 250 * MILLISECOND_NS
DEEP_DEBT_PERIODS = 2.5  # so that a camera of a few frames a second may lose one
RECOVERY_NS = 100 * MILLISECOND_NS  # what about a second at the full rate pays back

Stretch = tuple[int, int]  # from and to, in nanoseconds


class Pace:
    def __init__(self, fps: int) -> None:
        self._allowed_ns = round(SECOND_NS / fps / MIN_RATE_SHARE)
        self._deep_ns = max(DEEP_DEBT_NS, DEEP_DEBT_PERIODS * SECOND_NS / fps)
        self._warning_ns = max(SLOW_RUN_NS, WARNING_FRAMES * self._allowed_ns)
        self._last_ns: int | None = None
        self._since_ns = self._peak_at_ns = self._debt_ns = self._peak_ns = self._pause_ns = 0

    @property
    def slow(self) -> bool:
        """Whether it is slow now. One pause, however long, is over once frames come again."""
        return self._peak_at_ns - self._since_ns - self._pause_ns >= self._warning_ns

    def add(self, time_ns: int) -> Stretch | None:
        """Counts a frame. Returns the slow stretch that it ends, if any."""
        took_ns = 0 if self._last_ns is None else time_ns - self._last_ns
        self._last_ns = time_ns
        self._pause_ns = max(self._pause_ns, took_ns)
        self._debt_ns += took_ns - self._allowed_ns
        if self._debt_ns > self._peak_ns:
            self._peak_ns, self._peak_at_ns = self._debt_ns, time_ns
        elif self._debt_ns <= max(0, self._peak_ns - RECOVERY_NS):
            return self.end_stretch()
        return None

    def end_stretch(self) -> Stretch | None:
        """Forgives the debt. Returns the stretch in which it grew, if that was slow."""
        start_ns, end_ns = self._since_ns, self._peak_at_ns
        was_slow = self._peak_ns > self._deep_ns or end_ns - start_ns >= SLOW_RUN_NS
        self._since_ns = self._peak_at_ns = self._last_ns or 0
        self._debt_ns = self._peak_ns = self._pause_ns = 0
        return (start_ns, end_ns) if was_slow else None
