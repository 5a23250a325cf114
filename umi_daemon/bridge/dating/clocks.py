"""From each sender's stamps to the bridge's own clock.

- Each sender of each topic has a track of its stamps. A restart or a step begins a new one.
- Tracks that agree are on one clock, and the quickest dates them all. So a picture's time on the
  way is not taken for a part of its capture time.
- A message is held for a moment before it is dated. What follows it tells whether it was delayed,
  or whether its clock fell behind.
- What cannot be dated is lost: a message out of order, or in a backlog without a steady clock.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from umi_daemon.bridge.dating.advice import GUESSED, OUT_OF_ORDER, QUEUED, UNDATED, advice
from umi_daemon.bridge.dating.backlog import LATE_NS, MAX_DRAIN_NS, Backlog
from umi_daemon.bridge.dating.tracks import (
    DELAYS,
    HISTORY_NS,
    HOLD_NS,
    REVIEW_NS,
    STALL_NS,
    WANDER_NS,
    Role,
    Track,
)
from umi_daemon.bridge.messages import Lost, Message, SimulatedTime, Trajectory
from umi_daemon.model.clock import MILLISECOND_NS as MS
from umi_daemon.model.clock import SECOND_NS
from umi_daemon.model.envelope import LEVEL_NS, STEP_NS

DOUBT_NS = 500 * MS  # for how long a late message is held
MAX_BACKLOG_NS = SECOND_NS  # a delay that grows beyond this is a clock that has slowed down
REMEMBERED_NS = 30 * SECOND_NS  # a silent track's line drifts by a few milliseconds in this time
MAX_SOURCES = 256
GUESSES_TO_TELL = 100  # by then ROS has found the joints too


@dataclass
class _Source:
    """One sender of one topic."""

    track: Track | None = None  # until it gives a stamp
    heard_ns: int = 0  # its newest message
    captured_ns: int = 0  # of the last one that was dated
    stamp_ns: int = 0
    delay_ns: int = 0  # how long its last picture took
    guessed: int = 0  # pictures in a row whose delay nothing showed


class _Held(NamedTuple):
    message: Message
    source: _Source
    track: Track | None  # None if the stamp says nothing
    wall_offset_ns: int


class Clocks:
    def __init__(self, remark: Callable[[str, str], None]) -> None:
        """`remark` is given a sentence for a person, and its subject, which may come up again."""
        self._remark = remark
        self._sources: dict[object, _Source] = {}  # the longest silent first
        self._ranked: list[Track] = []
        self._rank_at_ns = 0
        self._held: deque[_Held] = deque()
        self._backlog = Backlog()
        self._values_heard_ns = 0  # of the last that were dated

    def hear(self, message: Message, wall_offset_ns: int) -> None:
        """`wall_offset_ns` is our own clock less the date, at this moment."""
        source, track = _Source(), None
        # A trajectory's stamp is the time at which it should start.
        if not isinstance(message, (Lost, Trajectory)):
            source = self._source_of(message)
            source.heard_ns = message.heard_ns
            track = self._observe(source, message) if message.stamp_ns > 0 else None
        if track:
            self._backlog.note(track)
        self._held.append(_Held(message, source, track, wall_offset_ns))

    def dated(self, now_ns: int) -> Iterator[tuple[Message, int]]:
        """The messages that have been held for long enough, in order, with their capture times."""
        if now_ns >= self._rank_at_ns:
            self._rank(now_ns)
        while self._held and now_ns - self._held[0].message.heard_ns >= HOLD_NS:
            held = self._held[0]
            if (dated := self._date(held, now_ns)) is None:
                return
            self._held.popleft()
            if not isinstance(held.message, SimulatedTime):
                yield from dated

    def dated_until(self, now_ns: int) -> int:
        """After `dated`, nothing that was heard before this time is still held."""
        return min(now_ns - HOLD_NS, self._held[0].message.heard_ns if self._held else now_ns)

    def caught_up(self, until_ns: int) -> int:
        """Up to when a topic's silence is its own. After a stall, topics catch up one by one."""
        backlog = self._backlog
        is_settled = until_ns > min(backlog.last_ns, backlog.first_ns + MAX_BACKLOG_NS) + LATE_NS
        return until_ns if is_settled else min(until_ns, backlog.began_ns)

    def _source_of(self, message: Message) -> _Source:
        # Where a transport cannot tell a topic's senders apart, their joints' names do.
        key = (message.topic, message.sender, getattr(message, "names", ()))
        self._sources[key] = source = self._sources.pop(key, None) or _Source()
        if len(self._sources) > MAX_SOURCES:
            del self._sources[next(iter(self._sources))]
        return source

    def _observe(self, source: _Source, message: Message) -> Track | None:
        """Returns the message's track, unless its stamp is a repeated one."""
        track, stamp_ns, heard_ns = source.track, message.stamp_ns, message.heard_ns
        if track and track.continues(stamp_ns, heard_ns):
            is_new = stamp_ns != track.stamps[-1]
            track.observe(stamp_ns, heard_ns, is_new and self._is_queued(track, message))
            if track not in self._ranked:  # after a silence
                self._rank_at_ns = 0
            return track if is_new else None
        if track:
            track.is_over = True
            is_hidden = stamp_ns < track.stamps[-1] or heard_ns > track.at(stamp_ns)
            if is_hidden and track.role is Role.VALUES:
                # If their clock was set back, or in a backlog, a slower topic does not show it.
                for other in self._on_clock_of(track.root):
                    if other is not track:
                        other.unsettle(heard_ns)
        source.track, self._rank_at_ns = Track(message, track), 0
        return source.track

    def _is_queued(self, track: Track, message: Message) -> bool:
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
        if is_queued and MAX_BACKLOG_NS < track.lateness(track) <= late_ns:  # and not catching up
            self._remark(QUEUED.format(track.topic), f"late {track.topic}")
        return is_queued

    def _rank(self, now_ns: int) -> None:
        self._rank_at_ns = now_ns + REVIEW_NS
        tracks = (source.track for source in self._sources.values() if source.track)
        self._ranked = sorted(
            (track for track in tracks if track.is_alive(now_ns)),
            key=lambda track: (
                track.role,
                not track.line,
                -len(track.stamps).bit_length(),
                track.began_ns,
            ),
        )
        for sentence, subject in advice(self._ranked):
            self._remark(sentence, subject)

    def _date(self, held: _Held, now_ns: int) -> list[tuple[Message, int]] | None:
        """What stands for the message. None while it is in doubt."""
        message, source, track, _ = held
        is_picture, dated = Role.of(message) is Role.PICTURES, []
        if track and track is source.track:  # one that has ended stays on the clock that it was on
            track.root = self._root_of(track, message)
        if not (track and track.root.line) and not isinstance(message, Lost):
            if self._backlog.may_yet_cover(message.heard_ns, now_ns):
                return None
            if self._has_waited(held):
                # No earlier command holds through the stall. The newest is in force by now.
                since_ns = max(self._backlog.began_ns, source.captured_ns + 1)
                dated.append((_lost(message, 0, UNDATED), since_ns))
                if track or is_picture or source.heard_ns != message.heard_ns:
                    return [*dated, (_lost(message, 1, UNDATED), message.heard_ns)]
        if track:
            if (estimate_ns := self._judge(held, track.root, now_ns)) is None:
                return None
            capture_ns = min(estimate_ns, message.heard_ns)
            last_stamp_ns, source.stamp_ns = source.stamp_ns, message.stamp_ns
            if message.stamp_ns < last_stamp_ns and capture_ns <= source.captured_ns:
                return [(_lost(message, 1, OUT_OF_ORDER), source.captured_ns)]
            source.delay_ns = (message.heard_ns - capture_ns) * is_picture
        else:
            capture_ns = self._due_ns(held) - source.delay_ns
        source.captured_ns = max(capture_ns, source.captured_ns + 1)
        self._remark_on_guess(held, is_picture)
        return [*dated, (message, source.captured_ns)]

    def _due_ns(self, held: _Held) -> int:
        """For want of stamps, what one sender sent in a short stall is spread evenly over it."""
        message, source, stall = held.message, held.source, self._backlog.short_stall
        if not stall.covers(message.heard_ns):
            return message.heard_ns
        heard = (each.message.heard_ns for each in self._held if each.source is source)
        bunch = list(takewhile(stall.covers, heard))
        since_ns = max(source.captured_ns + source.delay_ns, stall.began_ns)
        return min(since_ns + (bunch[-1] - since_ns) // len(bunch), message.heard_ns)

    def _has_waited(self, held: _Held) -> bool:
        """A sender that went on through the stall has another way here, unless that lasts."""
        heard_ns, backlog = held.message.heard_ns, self._backlog
        return backlog.covers(heard_ns) and (
            heard_ns - held.source.captured_ns > STALL_NS
            or backlog.last_ns > heard_ns > backlog.first_ns + DOUBT_NS
        )

    def _remark_on_guess(self, held: _Held, is_picture: bool) -> None:
        """Pictures that come in one message with the joints are as late as those."""
        message, source, track = held.message, held.source, held.source.track
        if not is_picture:
            self._values_heard_ns = message.heard_ns
            return
        is_known = message.heard_ns == self._values_heard_ns or (
            track and (track.root.role is not Role.PICTURES or self._estimate(held, track.root)[1])
        )
        source.guessed = 0 if is_known else source.guessed + 1
        if source.guessed == GUESSES_TO_TELL:
            self._remark(GUESSED.format(message.topic), f"guess {message.topic}")

    def _judge(self, held: _Held, root: Track, now_ns: int) -> int | None:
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
        self._backlog.dismiss()
        return self._estimate(held, root)[0]

    def _root_of(self, track: Track, message: Message) -> Track:
        own_ns, old = track.at(message.stamp_ns), track.root.root
        least_ns, most_ns, _ = DELAYS[track.role]
        is_soon = track.role is Role.PICTURES or message.heard_ns < old.heard[-1] + STEP_NS
        is_old = old.stamps[0] <= message.stamp_ns <= old.stamps[-1] + STEP_NS
        if old.is_over and is_old and is_soon:
            return old  # it was on its way when the clock was set
        for other in self._ranked:
            if other is track and track.role is not Role.PICTURES:
                break
            if other is track or other.root is not other:
                continue
            if not other.line and track.line and track.root is other:
                track.unsettle(message.heard_ns)
            # A simulator may take any time to render, and no other clock is near its own.
            limit_ns = HISTORY_NS if other.role is Role.TICKS else most_ns
            lag_ns = own_ns - other.at(message.stamp_ns)
            if lag_ns > limit_ns and not track.line:  # it may have shared the other's stall
                limit_ns += other.worst_lateness(message.heard_ns)
            if least_ns <= lag_ns <= limit_ns:
                return other
        # Pictures that queue up, or outlast a stall, are still on the clock that they were on.
        queued = track.role is Role.PICTURES and own_ns > old.at(message.stamp_ns)
        kept_ns = REMEMBERED_NS if old.line and not old.is_over else 0
        return old if queued and old.is_alive(message.heard_ns - kept_ns) else track

    def _on_clock_of(self, root: Track) -> list[Track]:
        return [track for track in self._ranked if track.root is root]

    def _estimate(self, held: _Held, root: Track) -> tuple[int, bool]:
        """Also says whether the clock is one of this machine's own."""
        stamp_ns, delays = held.message.stamp_ns, DELAYS[root.role]
        quickest_ns = root_ns = root.at(stamp_ns)
        if root.line:
            others = (track.at(stamp_ns) for track in self._on_clock_of(root) if track.line)
            quickest_ns = min([root_ns, *(ns for ns in others if ns >= root_ns + delays.least_ns)])
        for local_ns in (stamp_ns + held.wall_offset_ns, stamp_ns):
            if -MS <= quickest_ns - local_ns <= delays.usual_ns:
                return local_ns, True
        return quickest_ns, False

    def _is_late(self, root: Track, message: Message) -> bool:
        """Whether nothing on this clock has been on time since `message` came."""
        return message.heard_ns - root.at(message.stamp_ns) > LATE_NS and all(
            root.lateness(track) > LATE_NS
            for track in [root, *self._on_clock_of(root)]
            if track.heard[-1] >= message.heard_ns
        )


def _lost(message: Message, count: int, problem: str) -> Lost:
    return Lost(message.topic, message.sender, 0, message.heard_ns, count, problem)


def _fell_behind(root: Track, late: Message, is_local: bool) -> bool:
    """A backlog shrinks, or grows for a while. A clock that was paused stays as late as it is."""
    middle_ns = late.heard_ns + DOUBT_NS // 2
    before = min(root.offsets(late.heard_ns, middle_ns), default=None)
    after = min(root.offsets(middle_ns, late.heard_ns + DOUBT_NS), default=None)
    if root.is_over or before is None or after is None or after < before - WANDER_NS:
        return False
    late_ns = after + late.stamp_ns - root.at(late.stamp_ns)
    if is_local:
        return late_ns > MAX_DRAIN_NS
    return after < before + LEVEL_NS or late_ns > MAX_BACKLOG_NS
