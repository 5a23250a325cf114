"""From each sender's stamps to the bridge's own clock.

- Each unbroken run of a sender's stamps is a track. Stamps that go back or leap begin a new one.
- A track that keeps real time is *steady*, and is dated by the line under its arrivals. Any other,
  such as a new one or a simulator's, is dated by when its clock was heard to show each stamp.
- Tracks that agree are on one clock, and the quickest dates them all. So a picture's time on the
  way is not taken for a part of its capture time.
- A message is held for a moment before it is dated. What follows it tells whether it was delayed,
  or whether its clock fell behind.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from statistics import median
from typing import NamedTuple

from umi_daemon.bridge.messages import (
    CompressedPicture,
    Lost,
    Message,
    RawPicture,
    SimulatedTime,
    Trajectory,
)
from umi_daemon.model.clock import MILLISECOND_NS as MS
from umi_daemon.model.clock import SECOND_NS
from umi_daemon.model.envelope import STEP_NS, Envelope

HOLD_NS = 50 * MS
REVIEW_NS = 250 * MS
HISTORY_NS = 2 * SECOND_NS  # a track that is level for so long is steady
LEVEL_NS = 2 * MS
WANDER_NS = 10 * MS  # far beyond any drift between two reviews
LEAP_NS = SECOND_NS
LATE_NS = 200 * MS  # what is later than this is held in doubt
DOUBT_NS = 500 * MS
MAX_BACKLOG_NS = SECOND_NS  # a delay that grows beyond this is a clock that has slowed down
MAX_LOCAL_BACKLOG_NS = 5 * SECOND_NS  # the same, for stamps that seem to be this machine's
SPEED_REVIEWS = 12
REAL_TIME_WITHIN = 0.03
MAX_SOURCES = 256


class _Role(IntEnum):
    """In the order in which they are trusted to tell the time."""

    TICKS = 0
    VALUES = 1
    PICTURES = 2


class _Delays(NamedTuple):
    """How long a track's quickest messages may take, if two clocks are to be the same."""

    least_ns: int  # compared with another track's
    most_ns: int
    most_local_ns: int  # by this machine's own clocks


DELAYS = {
    _Role.TICKS: _Delays(-100 * MS, 100 * MS, 25 * MS),
    _Role.VALUES: _Delays(-100 * MS, 100 * MS, 25 * MS),
    _Role.PICTURES: _Delays(-30 * MS, 500 * MS, 200 * MS),
}


class _Track:
    def __init__(self, role: _Role, message: Message) -> None:
        self.role = role
        self.topic = message.topic
        self.root = self  # the track whose clock it is on
        self.line: Envelope | None = None  # while it is steady
        self.began_ns = message.heard_ns
        self.stamps = [message.stamp_ns]  # rising
        self.heard = [message.heard_ns]  # when each was first heard
        self.still_ns = 0  # for how long the last stamp has been repeated
        self.speeds: deque[float] = deque(maxlen=SPEED_REVIEWS)
        self._pace = 1.0
        self._gained_ns = 0  # by which the line has sunk since the last review
        self._reviewed = (message.stamp_ns, message.heard_ns)
        self._unsteady_ns = message.heard_ns

    def continues(self, stamp_ns: int, heard_ns: int) -> bool:
        step_ns = stamp_ns - self.stamps[-1]
        if step_ns <= 0:
            return step_ns == 0
        if self.line:
            return heard_ns >= self.line.estimate(stamp_ns) - STEP_NS
        return step_ns / max(self._pace, 1) < heard_ns - self.heard[-1] + LEAP_NS

    def observe(self, stamp_ns: int, heard_ns: int, is_queued: bool) -> None:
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

    def lateness(self, track: _Track) -> int:
        """Of that track's newest message, by this one's clock."""
        return track.heard[-1] - self.at(track.stamps[-1])

    def least_offset(self, from_ns: int, to_ns: int) -> int | None:
        """Of the messages that were heard between these times."""
        span = range(bisect_left(self.heard, from_ns), bisect_left(self.heard, to_ns))
        return min((self.heard[each] - self.stamps[each] for each in span), default=None)

    def unsettle(self, now_ns: int) -> None:
        self.line, self._unsteady_ns = None, now_ns

    def _review(self, stamp_ns: int, heard_ns: int) -> None:
        self.speeds.append((stamp_ns - self._reviewed[0]) / (heard_ns - self._reviewed[1]))
        self._reviewed = (stamp_ns, heard_ns)
        # Too high a pace only leaves more jitter in, while too low a one would date things early.
        self._pace = max(list(self.speeds)[-3:]) if len(self.speeds) > 1 else max(1, *self.speeds)
        old = max(0, bisect_left(self.heard, heard_ns - HISTORY_NS) - 1)
        del self.stamps[:old], self.heard[:old]
        if self.line and self._gained_ns > WANDER_NS:
            self.unsettle(heard_ns)
        elif not self.line and self._has_kept_time(stamp_ns, heard_ns):
            self.line = Envelope()
            for point in zip(self.stamps[1:], self.heard[1:]):
                self.line.observe(*point)
        self._gained_ns = 0

    def _has_kept_time(self, stamp_ns: int, heard_ns: int) -> bool:
        if self.role is _Role.TICKS or heard_ns - self._unsteady_ns < HISTORY_NS:
            return False
        middle_ns = heard_ns - HISTORY_NS // 2
        before = self.least_offset(heard_ns - HISTORY_NS, middle_ns)
        after = self.least_offset(middle_ns, heard_ns + 1)
        if before is None or after is None:
            return False
        return abs(after - before) < LEVEL_NS and heard_ns - stamp_ns - after < WANDER_NS


@dataclass
class _Source:
    """One sender of one topic."""

    track: _Track | None = None  # until it gives a stamp
    captured_ns: int = 0  # its last capture time
    delay_ns: int = 0  # how long its last picture took


class _Held(NamedTuple):
    message: Message
    source: _Source
    track: _Track | None  # None if the stamp says nothing
    wall_offset_ns: int


class Clocks:
    def __init__(self, remark: Callable[[str, str], None]) -> None:
        """`remark` is given a sentence for a person, and its subject, which may come up again."""
        self._remark = remark
        self._sources: dict[object, _Source] = {}  # the longest silent first
        self._ranked: list[_Track] = []
        self._rank_at_ns = 0
        self._held: deque[_Held] = deque()

    def hear(self, message: Message, wall_offset_ns: int) -> None:
        """`wall_offset_ns` is our own clock less the date, at this moment."""
        source, track = _Source(), None
        # A trajectory's stamp is the time at which it should start.
        if not isinstance(message, (Lost, Trajectory)):
            source = self._source_of(message)
            track = self._observe(source, message) if message.stamp_ns > 0 else None
        self._held.append(_Held(message, source, track, wall_offset_ns))

    def dated(self, now_ns: int) -> Iterator[tuple[Message, int]]:
        """The messages that have been held for long enough, in order, with their capture times."""
        if now_ns >= self._rank_at_ns:
            self._rank(now_ns)
        while self._held and now_ns - self._held[0].message.heard_ns >= HOLD_NS:
            held = self._held[0]
            capture_ns = self._date(held, now_ns)
            if capture_ns is None:
                return
            self._held.popleft()
            if not isinstance(held.message, SimulatedTime):
                yield held.message, capture_ns

    def dated_until(self, now_ns: int) -> int:
        """After `dated`, nothing that was heard before this time is still held."""
        return min(now_ns - HOLD_NS, self._held[0].message.heard_ns if self._held else now_ns)

    def _source_of(self, message: Message) -> _Source:
        # Where a transport cannot tell a topic's senders apart, their joints' names do.
        key = (message.topic, message.sender, getattr(message, "names", ()))
        self._sources[key] = source = self._sources.pop(key, None) or _Source()
        if len(self._sources) > MAX_SOURCES:
            del self._sources[next(iter(self._sources))]
        return source

    def _observe(self, source: _Source, message: Message) -> _Track | None:
        """Returns the message's track, unless its stamp is a repeated one."""
        track, stamp_ns, heard_ns = source.track, message.stamp_ns, message.heard_ns
        if track and track.continues(stamp_ns, heard_ns):
            is_new = stamp_ns != track.stamps[-1]
            track.observe(stamp_ns, heard_ns, is_new and self._is_queued(track, message))
            if track not in self._ranked:  # after a silence
                self._rank_at_ns = 0
            return track if is_new else None
        source.track, self._rank_at_ns = _Track(_role(message), message), 0
        return source.track

    def _is_queued(self, track: _Track, message: Message) -> bool:
        """Whether it is late while others on its clock are not, so the clock is not to blame."""
        if not track.line or (late_ns := message.heard_ns - track.at(message.stamp_ns)) <= STEP_NS:
            return False
        is_queued = any(
            other.line
            and message.heard_ns - other.heard[-1] < min(late_ns // 2, REVIEW_NS)
            and other.lateness(other) <= STEP_NS
            for other in self._on_clock_of(track.root)
            if other is not track
        )
        if is_queued and late_ns > MAX_BACKLOG_NS:
            self._remark(
                f"The messages of {track.topic} come over a second late. They are dated by their "
                "stamps, but the end of a take may lack them. Check its sender and the network.",
                f"late {track.topic}",
            )
        return is_queued

    def _rank(self, now_ns: int) -> None:
        self._rank_at_ns = now_ns + REVIEW_NS
        tracks = (source.track for source in self._sources.values() if source.track)
        self._ranked = sorted(
            (track for track in tracks if _is_alive(track, now_ns)),
            key=lambda track: (
                track.role,
                not track.line,
                -len(track.stamps).bit_length(),
                track.began_ns,
            ),
        )
        for track in self._ranked:
            if track.root is track and not track.line and len(track.speeds) == SPEED_REVIEWS:
                self._remark_on_speed(track)

    def _remark_on_speed(self, track: _Track) -> None:
        if abs((speed := median(track.speeds)) - 1) > REAL_TIME_WITHIN:
            self._remark(
                f"The clock of {track.topic} runs at {speed:.2f} times real time. A dataset shows "
                f"real seconds, so its motion will be {'slower' if speed < 1 else 'faster'} than "
                "it was simulated. Run the simulation in real time. If this is no simulation, the "
                "network or this machine cannot keep up.",
                f"speed {speed < 1}",
            )

    def _date(self, held: _Held, now_ns: int) -> int | None:
        """None while it is in doubt."""
        message, source, track, _ = held
        if track:
            if track is source.track:  # one that has ended stays on the clock that it was on
                track.root = self._root_of(track, message)
            if (estimate_ns := self._judge(held, track.root, now_ns)) is None:
                return None
            capture_ns = min(estimate_ns, message.heard_ns)
            source.delay_ns = (message.heard_ns - capture_ns) * (track.role is _Role.PICTURES)
        else:
            capture_ns = message.heard_ns - source.delay_ns
        source.captured_ns = max(capture_ns, source.captured_ns + 1)
        return source.captured_ns

    def _judge(self, held: _Held, root: _Track, now_ns: int) -> int | None:
        """Its time by the clock of `root`, once it is known whether that clock still keeps time."""
        estimate_ns, is_local = self._estimate(held, root)
        if not (root.line and self._is_late(root, held.message)):
            return estimate_ns
        if now_ns - held.message.heard_ns < DOUBT_NS:
            return None
        if not _fell_behind(root, held.message, is_local):
            return estimate_ns
        for track in [root, *self._on_clock_of(root)]:
            track.unsettle(held.message.heard_ns)
        return self._estimate(held, root)[0]

    def _root_of(self, track: _Track, message: Message) -> _Track:
        own_ns = track.at(message.stamp_ns)
        least_ns, most_ns, _ = DELAYS[track.role]
        for other in self._ranked:
            if other is track and track.role is not _Role.PICTURES:
                break
            if other is track or other.root is not other:
                continue
            if not other.line and track.line and track.root is other:
                track.unsettle(message.heard_ns)
            if least_ns <= own_ns - other.at(message.stamp_ns) <= most_ns:
                return other
        # Pictures that have begun to queue up somewhere are still on the clock that they were on.
        old = track.root.root
        queued = track.role is _Role.PICTURES and own_ns > old.at(message.stamp_ns)
        return old if queued and _is_alive(old, message.heard_ns) else track

    def _on_clock_of(self, root: _Track) -> list[_Track]:
        return [track for track in self._ranked if track.root is root]

    def _estimate(self, held: _Held, root: _Track) -> tuple[int, bool]:
        """Also says whether the clock is one of this machine's own."""
        stamp_ns, delays = held.message.stamp_ns, DELAYS[root.role]
        quickest_ns = root_ns = root.at(stamp_ns)
        if root.line:
            others = (track.at(stamp_ns) for track in self._on_clock_of(root) if track.line)
            quickest_ns = min([root_ns, *(ns for ns in others if ns >= root_ns + delays.least_ns)])
        for local_ns in (stamp_ns + held.wall_offset_ns, stamp_ns):
            if -MS <= quickest_ns - local_ns <= delays.most_local_ns:
                return local_ns, True
        return quickest_ns, False

    def _is_late(self, root: _Track, message: Message) -> bool:
        """Whether nothing on this clock has been on time since `message` came."""
        return message.heard_ns - root.at(message.stamp_ns) > LATE_NS and all(
            root.lateness(track) > LATE_NS
            for track in [root, *self._on_clock_of(root)]
            if track.heard[-1] >= message.heard_ns
        )


def _fell_behind(root: _Track, late: Message, is_local: bool) -> bool:
    """A backlog shrinks, or grows for a while. A clock that was paused stays as late as it is."""
    middle_ns = late.heard_ns + DOUBT_NS // 2
    before = root.least_offset(late.heard_ns, middle_ns)
    after = root.least_offset(middle_ns, late.heard_ns + DOUBT_NS)
    if before is None or after is None or after < before - WANDER_NS:
        return False
    late_ns = after + late.stamp_ns - root.at(late.stamp_ns)
    if is_local:
        return late_ns > MAX_LOCAL_BACKLOG_NS
    return after < before + LEVEL_NS or late_ns > MAX_BACKLOG_NS


def _is_alive(track: _Track, now_ns: int) -> bool:
    return now_ns - track.heard[-1] - track.still_ns < HISTORY_NS


def _role(message: Message) -> _Role:
    if isinstance(message, SimulatedTime):
        return _Role.TICKS
    return _Role.PICTURES if isinstance(message, (RawPicture, CompressedPicture)) else _Role.VALUES
