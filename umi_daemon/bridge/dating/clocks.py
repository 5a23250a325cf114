"""From each sender's stamps to the bridge's own clock.

- Each sender of each topic has a track of its stamps. A restart or a step begins a new one.
- Tracks that agree are on one clock, and the quickest dates them all. So a picture's time on the
  way is not taken for a part of its capture time.
- A message is held for a moment before it is dated. What follows it tells whether it was delayed,
  or whether its clock fell behind.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

from umi_daemon.bridge.dating.tracks import (
    HISTORY_NS,
    HOLD_NS,
    REVIEW_NS,
    SPEED_REVIEWS,
    WANDER_NS,
    Role,
    Track,
)
from umi_daemon.bridge.messages import Lost, Message, SimulatedTime, Trajectory
from umi_daemon.model.clock import MILLISECOND_NS as MS
from umi_daemon.model.clock import SECOND_NS
from umi_daemon.model.envelope import LEVEL_NS, STEP_NS

LATE_NS = 200 * MS  # what is later than this is held in doubt
DOUBT_NS = 500 * MS
MAX_BACKLOG_NS = SECOND_NS  # a delay that grows beyond this is a clock that has slowed down
MAX_LOCAL_BACKLOG_NS = 5 * SECOND_NS  # the same, for stamps that seem to be this machine's
UNCLEAR_NS = (150 * MS, 3 * SECOND_NS)  # it may be a delay, or a clock that is a little off
REAL_TIME_WITHIN = 0.03
MAX_SOURCES = 256
TAKEN_FOR_DELAY = "That is taken for a delay. If two computers stamp them, synchronise the two."
TAKEN_FOR_CLOCK = "That is taken for another clock. If it is a delay, they are dated so much late."


class _Delays(NamedTuple):
    """How long a track's quickest messages may take, if two clocks are to be the same."""

    least_ns: int  # compared with another track's
    most_ns: int
    most_local_ns: int  # by this machine's own clocks


DELAYS = {
    Role.TICKS: _Delays(-100 * MS, 100 * MS, 25 * MS),
    Role.VALUES: _Delays(-100 * MS, 100 * MS, 25 * MS),
    Role.PICTURES: _Delays(-30 * MS, 500 * MS, 200 * MS),
}


@dataclass
class _Source:
    """One sender of one topic."""

    track: Track | None = None  # until it gives a stamp
    captured_ns: int = 0  # its last capture time
    delay_ns: int = 0  # how long its last picture took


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

    def _observe(self, source: _Source, message: Message) -> Track | None:
        """Returns the message's track, unless its stamp is a repeated one."""
        track, stamp_ns, heard_ns = source.track, message.stamp_ns, message.heard_ns
        if track and track.continues(stamp_ns, heard_ns):
            is_new = stamp_ns != track.stamps[-1]
            track.observe(stamp_ns, heard_ns, is_new and self._is_queued(track, message))
            if track not in self._ranked:  # after a silence
                self._rank_at_ns = 0
            return track if is_new else None
        source.track, self._rank_at_ns = Track(message), 0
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
            (track for track in tracks if track.is_alive(now_ns)),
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
            if track.line and self._ranked[0].line:
                self._remark_on_lag(track, self._ranked[0])

    def _remark_on_lag(self, track: Track, other: Track) -> None:
        """Arrivals cannot tell a long delay from a clock that is behind, so a person must."""
        if track.at(track.stamps[-1]) < other.at(track.stamps[-1]):
            track, other = other, track
        lag_ns = track.at(track.stamps[-1]) - other.at(track.stamps[-1])
        is_shared = track.root is other.root
        if (UNCLEAR_NS[0] if is_shared else STEP_NS) < lag_ns < UNCLEAR_NS[1]:
            self._remark(
                f"The stamps of {track.topic} are {lag_ns // MS} ms older on arrival than those of "
                f"{other.topic}. {TAKEN_FOR_DELAY if is_shared else TAKEN_FOR_CLOCK}",
                f"lag {track.topic} {is_shared}",
            )

    def _remark_on_speed(self, track: Track) -> None:
        speed = median(track.speeds)  # which a pause does not move, as jitter does not the mean
        if min(abs(speed - 1), abs(fmean(track.speeds) - 1)) > REAL_TIME_WITHIN:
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
            source.delay_ns = (message.heard_ns - capture_ns) * (track.role is Role.PICTURES)
        else:
            capture_ns = message.heard_ns - source.delay_ns
        source.captured_ns = max(capture_ns, source.captured_ns + 1)
        return source.captured_ns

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
        return self._estimate(held, root)[0]

    def _root_of(self, track: Track, message: Message) -> Track:
        own_ns = track.at(message.stamp_ns)
        least_ns, most_ns, _ = DELAYS[track.role]
        for other in self._ranked:
            if other is track and track.role is not Role.PICTURES:
                break
            if other is track or other.root is not other:
                continue
            if not other.line and track.line and track.root is other:
                track.unsettle(message.heard_ns)
            # A simulator may take any time to render, and no other clock is near its own.
            limit_ns = HISTORY_NS if other.role is Role.TICKS else most_ns
            if least_ns <= own_ns - other.at(message.stamp_ns) <= limit_ns:
                return other
        # Pictures that have begun to queue up somewhere are still on the clock that they were on.
        old = track.root.root
        queued = track.role is Role.PICTURES and own_ns > old.at(message.stamp_ns)
        return old if queued and old.is_alive(message.heard_ns) else track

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
            if -MS <= quickest_ns - local_ns <= delays.most_local_ns:
                return local_ns, True
        return quickest_ns, False

    def _is_late(self, root: Track, message: Message) -> bool:
        """Whether nothing on this clock has been on time since `message` came."""
        return message.heard_ns - root.at(message.stamp_ns) > LATE_NS and all(
            root.lateness(track) > LATE_NS
            for track in [root, *self._on_clock_of(root)]
            if track.heard[-1] >= message.heard_ns
        )


def _fell_behind(root: Track, late: Message, is_local: bool) -> bool:
    """A backlog shrinks, or grows for a while. A clock that was paused stays as late as it is."""
    middle_ns = late.heard_ns + DOUBT_NS // 2
    before = min(root.offsets(late.heard_ns, middle_ns), default=None)
    after = min(root.offsets(middle_ns, late.heard_ns + DOUBT_NS), default=None)
    if before is None or after is None or after < before - WANDER_NS:
        return False
    late_ns = after + late.stamp_ns - root.at(late.stamp_ns)
    if is_local:
        return late_ns > MAX_LOCAL_BACKLOG_NS
    return after < before + LEVEL_NS or late_ns > MAX_BACKLOG_NS
