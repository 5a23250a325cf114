"""When all stamped values waited on their way here, as after a stall of the network.

A steady clock shows that by their lateness. Any clock shows it by a silence, after which its stamps
rush to catch up. After a pause they do not.
"""

from __future__ import annotations

from umi_daemon.bridge.dating.tracks import HOLD_NS, STALL_NS, WANDER_NS, Role, Track
from umi_daemon.model.clock import MILLISECOND_NS, SECOND_NS

LATE_NS = 200 * MILLISECOND_NS  # topics catch up within this time of each other
TURN_NS = 20 * MILLISECOND_NS  # and within this time after a short stall
MAX_DRAIN_NS = 5 * SECOND_NS


class ShortStall:
    """The latest wait that was too short to be a backlog."""

    def __init__(self) -> None:
        self.began_ns = 0  # when its first message was due
        self._first_ns = self._last_ns = 0  # when it was heard

    def note(self, due_ns: int, heard_ns: int) -> None:
        if heard_ns - due_ns > WANDER_NS:
            if due_ns > self._last_ns:
                self.began_ns, self._first_ns = due_ns, heard_ns
            self._last_ns = heard_ns

    def covers(self, heard_ns: int) -> bool:
        return self._first_ns - TURN_NS <= heard_ns <= self._last_ns + TURN_NS


class Backlog:
    """The latest one."""

    def __init__(self) -> None:
        self.short_stall = ShortStall()
        self.began_ns = 0  # when its first message was captured
        self.first_ns = self.last_ns = 0  # when it was heard
        self._heard_ns = self._timely_ns = 0  # the newest stamped value, and the newest on time
        self._silence = self._stall = (0, 0)  # the last, and the last that was unusually long

    def note(self, track: Track) -> None:
        """The track has a new stamp."""
        heard_ns = track.heard[-1]
        if track.role is Role.VALUES and track.line and track.root.line:
            self._note_lateness(track.at(track.stamps[-1]), heard_ns)
        if track.role is not Role.PICTURES:
            self._note_silence(heard_ns)
            if track.root is track and self._may_rush(heard_ns):
                self._note_rush(track)
        if self.covers(heard_ns) and self._may_rush(heard_ns):
            track.put_off_review()  # the speed of a backlog is not that of its clock

    def covers(self, heard_ns: int) -> bool:
        return self.first_ns - HOLD_NS <= heard_ns <= self.last_ns + LATE_NS

    def may_yet_cover(self, heard_ns: int, now_ns: int) -> bool:
        return self._stall[1] - HOLD_NS <= heard_ns and now_ns < self._stall[1] + LATE_NS

    def dismiss(self) -> None:
        """It was a clock that fell behind."""
        self.began_ns = self.first_ns = self.last_ns = 0

    def _note_lateness(self, due_ns: int, heard_ns: int) -> None:
        if heard_ns - due_ns <= STALL_NS:
            self.short_stall.note(due_ns, heard_ns)
            self._timely_ns = heard_ns
        elif heard_ns - self._timely_ns > HOLD_NS:
            self._extend(due_ns, heard_ns, heard_ns)

    def _note_silence(self, heard_ns: int) -> None:
        since_ns, self._heard_ns = self._heard_ns, heard_ns
        if since_ns and heard_ns - since_ns > STALL_NS:
            # A simulator that is stepped by a program falls silent before every step.
            from_ns, to_ns = self._silence
            usual_ns = to_ns - from_ns if since_ns - to_ns < LATE_NS else 0
            self._silence = (since_ns, heard_ns)
            if heard_ns - since_ns > 2 * usual_ns:
                self._stall = self._silence

    def _may_rush(self, heard_ns: int) -> bool:
        from_ns, to_ns = self._stall
        return heard_ns <= min(
            max(to_ns, self.last_ns) + LATE_NS, to_ns + min(2 * (to_ns - from_ns), MAX_DRAIN_NS)
        )

    def _note_rush(self, track: Track) -> None:
        if track.gain(max(self._stall[1], self.last_ns)) > STALL_NS:
            self._extend(*self._stall, track.heard[-1])

    def _extend(self, began_ns: int, first_ns: int, last_ns: int) -> None:
        if first_ns > self.last_ns + LATE_NS:
            self.began_ns, self.first_ns = began_ns, first_ns
        self.last_ns = last_ns
