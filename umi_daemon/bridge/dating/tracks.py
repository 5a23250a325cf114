"""A track is an unbroken run of one sender's stamps. It knows when each could first be heard.

One that has kept real time for a while is *steady*, and answers by the line under its arrivals. Any
other, such as a new one or a simulator's, answers by when its clock was heard to show the stamp.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from enum import IntEnum
from statistics import median_low
from typing import NamedTuple

from umi_daemon.bridge.messages import CompressedPicture, Message, RawPicture, SimulatedTime
from umi_daemon.model.clock import MILLISECOND_NS as MS
from umi_daemon.model.clock import SECOND_NS
from umi_daemon.model.envelope import LEVEL_NS, STEP_NS, Envelope

HOLD_NS = 50 * MS  # the messages that follow within this time show if one was delayed
REVIEW_NS = 250 * MS
SPEED_REVIEWS = 12
HISTORY_NS = 2 * SECOND_NS  # a track that is level for so long is steady
WANDER_NS = 10 * MS  # far beyond any drift between two reviews
LEAP_NS = SECOND_NS
STALL_NS = 100 * MS  # a shorter wait is usual on a busy machine


class Role(IntEnum):
    """In the order in which they are trusted to tell the time."""

    TICKS = 0
    VALUES = 1
    PICTURES = 2

    @classmethod
    def of(cls, message: Message) -> Role:
        if isinstance(message, SimulatedTime):
            return cls.TICKS
        return cls.PICTURES if isinstance(message, (RawPicture, CompressedPicture)) else cls.VALUES


class _Delays(NamedTuple):
    """How long a track's quickest messages may take, if two clocks are to be the same."""

    least_ns: int  # compared with another track's
    most_ns: int
    usual_ns: int  # the most by this machine's own clocks, and the most that goes unmentioned


DELAYS = {
    Role.TICKS: _Delays(-100 * MS, 100 * MS, 25 * MS),
    Role.VALUES: _Delays(-100 * MS, 100 * MS, 25 * MS),
    Role.PICTURES: _Delays(-30 * MS, 500 * MS, 200 * MS),
}


class Track:
    def __init__(self, message: Message, before: Track | None = None) -> None:
        self.role = Role.of(message)
        self.topic = message.topic
        self.root = self  # the track whose clock it is on
        self.line: Envelope | None = None  # while it is steady
        self.is_over = False  # another has taken its place
        self.began_ns = message.heard_ns
        self.stamps = [message.stamp_ns]  # rising
        self.heard = [message.heard_ns]  # when each was first heard
        self.still_ns = 0  # for how long the last stamp has been repeated
        self.speeds: deque[float] = deque(maxlen=SPEED_REVIEWS)  # compared with real time
        self._pace: float = before._pace if before else 1.0
        self._gained_ns = 0  # by which the line has sunk since the last review
        self._jitter_ns = 0  # of its arrivals, when it became steady
        self._reviewed = (message.stamp_ns, message.heard_ns)
        self._unsteady_ns = message.heard_ns

    def is_alive(self, now_ns: int) -> bool:
        return now_ns - self.heard[-1] - self.still_ns < HISTORY_NS

    def continues(self, stamp_ns: int, heard_ns: int) -> bool:
        """Not if the stamps go back, or leap ahead."""
        step_ns = stamp_ns - self.stamps[-1]
        if step_ns <= 0:
            return step_ns == 0
        if self.role is not Role.PICTURES and len(self.stamps) > 1:
            # In a backlog, nothing tells a clock that was set from messages that were dropped.
            extra_ns = (step_ns - (self.stamps[-1] - self.stamps[-2])) / max(self._pace, 1)
            if extra_ns > heard_ns - self.heard[-1] + STALL_NS:
                return False
        if self.line:
            return heard_ns >= self.line.estimate(stamp_ns) - STEP_NS
        return step_ns / max(self._pace, 1) < heard_ns - self.heard[-1] + LEAP_NS

    def observe(self, stamp_ns: int, heard_ns: int, is_queued: bool) -> None:
        """A message that is known to have waited in a queue is kept from the line."""
        if stamp_ns == self.stamps[-1]:
            self.still_ns = heard_ns - self.heard[-1]
            return
        if self.line and self.still_ns and heard_ns - self.at(stamp_ns) > STEP_NS:
            self.unsettle(heard_ns)  # it was seen to stand still
        self.still_ns = 0
        self.stamps.append(stamp_ns)
        self.heard.append(heard_ns)
        if self.line and not is_queued:
            foretold_ns = self.line.estimate(stamp_ns)
            self.line.observe(stamp_ns, heard_ns)
            self._gained_ns += foretold_ns - self.line.estimate(stamp_ns)
        if heard_ns - self._reviewed[1] >= REVIEW_NS:
            self._review(stamp_ns, heard_ns)

    def at(self, stamp_ns: int) -> int:
        """The earliest time at which a message with this stamp is heard."""
        if self.line:
            return self.line.estimate(stamp_ns)
        first = min(bisect_left(self.stamps, stamp_ns), len(self.stamps) - 1)
        end = bisect_left(self.heard, self.heard[first] + HOLD_NS, first + 1)
        return min(
            self.heard[each] + round((stamp_ns - self.stamps[each]) / self._pace)
            for each in range(first, end)
        )

    def lateness(self, track: Track) -> int:
        """Of that track's newest message, by this one's clock."""
        return track.heard[-1] - self.at(track.stamps[-1])

    def worst_lateness(self, around_ns: int) -> int:
        """Of its own messages that were heard at about that time."""
        offsets = self.offsets(around_ns - REVIEW_NS, around_ns + HOLD_NS)
        return max(offsets) + self.stamps[-1] - self.at(self.stamps[-1]) if offsets else 0

    def gain(self, since_ns: int) -> float:
        """How much its stamps have caught up since then."""
        first = bisect_left(self.heard, since_ns, 0, len(self.heard) - 1)
        passed_ns = self.heard[-1] - self.heard[first]
        return (self.stamps[-1] - self.stamps[first]) / self._pace - passed_ns

    def put_off_review(self) -> None:
        self._reviewed = (self.stamps[-1], self.heard[-1])

    def offsets(self, from_ns: int, to_ns: int) -> list[int]:
        """Hearing less stamp, for the messages that were heard between these times."""
        span = range(bisect_left(self.heard, from_ns), bisect_left(self.heard, to_ns))
        return [self.heard[each] - self.stamps[each] for each in span]

    def unsettle(self, now_ns: int) -> None:
        self.line, self._unsteady_ns = None, now_ns

    def _review(self, stamp_ns: int, heard_ns: int) -> None:
        self.speeds.append((stamp_ns - self._reviewed[0]) / (heard_ns - self._reviewed[1]))
        self._reviewed = (stamp_ns, heard_ns)
        # Too high a pace only leaves more jitter in, while too low a one would date things early.
        self._pace = max([self._pace, *self.speeds][-3:])
        old = max(0, bisect_left(self.heard, heard_ns - HISTORY_NS) - 1)
        del self.stamps[:old], self.heard[:old]
        if self.line and self._gained_ns > max(WANDER_NS, self._jitter_ns):
            self.unsettle(heard_ns)
        elif not self.line and self._has_kept_time(heard_ns):
            self.line = Envelope()
            for point in zip(self.stamps[1:], self.heard[1:]):
                self.line.observe(*point)
        self._gained_ns = 0

    def _has_kept_time(self, heard_ns: int) -> bool:
        if self.role is Role.TICKS or heard_ns - self._unsteady_ns < HISTORY_NS:
            return False
        middle_ns = heard_ns - HISTORY_NS // 2
        before = self.offsets(heard_ns - HISTORY_NS, middle_ns)
        after = self.offsets(middle_ns, heard_ns + 1)
        if not (before and after):
            return False
        # On a restless network, even the quickest arrivals differ. A wrong speed differs by more.
        self._jitter_ns = min(median_low(before) - min(before), HOLD_NS)
        is_level = abs(min(after) - min(before)) < max(LEVEL_NS, self._jitter_ns // 2)
        return is_level and after[-1] - min(after) < max(WANDER_NS, 2 * self._jitter_ns)
