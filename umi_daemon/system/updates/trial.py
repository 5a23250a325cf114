"""Judges a version on trial by what systemd says of it, so that it cannot count its own failures.

It passes once it listens, has reported itself healthy, and has then lived for `SETTLE_S`.
"""

from dataclasses import dataclass

from umi_daemon.system.updates.reasons import Reason

SETTLE_S = 30
MAX_FAILED_STARTS = 3
LONGEST_IDLE_S = 120  # a start that computes nothing for this long is not migrating
LONGEST_CHECK_S = 5 * 60
LONGEST_TRIAL_S = 30 * 60

# What a daemon on trial reports as its unit's status. Updaters of every version read these.
HEALTHY = "Healthy"
UNHEALTHY = "Unhealthy"
TAKES_MISSING = "Takes missing: "  # and how many


@dataclass(frozen=True)
class Sight:
    """The daemon's unit at one moment."""

    state: str = "inactive"  # `activating` until it listens, and then `active`
    failed_starts: int = 0
    report: str = ""
    cpu_ns: int | None = None  # unless systemd does not count it


@dataclass(frozen=True)
class Verdict:
    failure: Reason | None = None
    detail: str = ""


class Trial:
    def __init__(self, now_s: float) -> None:
        self._began_s = self._changed_s = self._worked_s = now_s
        self._last = Sight()

    def judge(self, sight: Sight, now_s: float) -> Verdict | None:
        """None while it is too early to say."""
        self._note(sight, now_s)
        unchanged_s = now_s - self._changed_s
        if sight.failed_starts >= MAX_FAILED_STARTS:
            return Verdict(Reason.CRASHES)
        if sight.state == "active":  # or else the report is that of an earlier run
            if sight.report == HEALTHY:
                return Verdict() if unchanged_s >= SETTLE_S else None
            if sight.report.startswith(TAKES_MISSING):
                return Verdict(Reason.HIDES_TAKES, sight.report.removeprefix(TAKES_MISSING)[:12])
            if sight.report == UNHEALTHY or unchanged_s >= LONGEST_CHECK_S:
                return Verdict(Reason.UNHEALTHY)
        elif now_s - self._worked_s >= LONGEST_IDLE_S:
            return Verdict(Reason.HANGS)
        return Verdict(Reason.HANGS) if now_s - self._began_s >= LONGEST_TRIAL_S else None

    def _note(self, sight: Sight, now_s: float) -> None:
        last, self._last = self._last, sight
        if _stage(sight) != _stage(last):
            self._changed_s = self._worked_s = now_s
        if sight.cpu_ns != last.cpu_ns or (sight.cpu_ns is None and sight.state == "activating"):
            self._worked_s = now_s


def _stage(sight: Sight) -> object:
    return sight.state, sight.failed_starts, sight.report
