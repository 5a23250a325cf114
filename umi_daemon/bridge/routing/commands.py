"""What a robot is being told between one command and the next.

A controller keeps its last command, so many programs send one only when it changes, while the
daemon takes a silence for a program that died. A command is therefore repeated, and a trajectory
played out, but only while that is true of the robot:

- Its arm's state is heard up to that time. So a stalled link holds nothing and ends nothing.
- No later command was lost or refused.
- Its sender did not come at a steady rate and then stop.
- The joints have not moved away from it, as they do when something else drives them.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from umi_daemon.bridge.messages import Message, Trajectory
from umi_daemon.bridge.routing.choices import QPOS, STATE_OF
from umi_daemon.bridge.routing.wiring import POSE_VALUES, Value
from umi_daemon.model.clock import MILLISECOND_NS, SECOND_NS

STEP_NS = 5 * MILLISECOND_NS  # between the commands that are made here; rows hold the last one
QUIET_NS = 90 * MILLISECOND_NS  # a shorter silence needs no repeat
BEHIND_NS = 40 * MILLISECOND_NS  # the next command may be on its way for so long
STREAM_NS = 250 * MILLISECOND_NS  # messages that follow each other so soon are a stream
SILENT_NS = SECOND_NS  # after which the daemon, too, takes a stream for stopped
STEADY_MESSAGES, STEADY_NS = 10, SECOND_NS
MISSED_PERIODS = 2.5  # as in the gap rule
SETTLING_NS = SECOND_NS  # an arm may overshoot for so long
MOVED_AWAY = 0.05  # radians or metres


class Command(NamedTuple):
    """Some values of one stream, at one time."""

    values: Mapping[Value, float]
    capture_ns: int


class Unplayable(Exception):
    """A trajectory that a controller ignores. The text ends a sentence that its topic begins."""


class _Knot(NamedTuple):
    time_ns: int  # on the robot's clock, which in a simulator is slower than ours
    position: float
    velocity: float | None = None
    acceleration: float | None = None


class _Reading(NamedTuple):
    position: float
    lead_ns: int | None  # of the robot's clock over ours; None for a state without stamps


@dataclass
class _Pace:
    """A sender's latest run of messages without a pause."""

    first_ns: int
    last_ns: int
    count: int = 1
    repeats_itself: bool = False

    @property
    def period_ns(self) -> float:
        return (self.last_ns - self.first_ns) / max(self.count - 1, 1)

    @property
    def is_steady(self) -> bool:
        return self.count >= STEADY_MESSAGES and self.last_ns - self.first_ns >= STEADY_NS

    @property
    def pause_ns(self) -> float:
        """A longer silence ends the run."""
        return max(STREAM_NS, MISSED_PERIODS * self.period_ns) if self.count > 1 else SILENT_NS

    def after(self, now_ns: int, unchanged: bool) -> _Pace:
        if now_ns - self.last_ns > min(self.pause_ns, SILENT_NS):
            return _Pace(now_ns, now_ns)
        return _Pace(self.first_ns, now_ns, self.count + 1, self.repeats_itself or unchanged)


@dataclass(eq=False)
class _Held:
    """What one message commanded, less what later ones have replaced."""

    topic: str
    paths: dict[Value, list[_Knot]]
    pace: _Pace
    given_ns: int  # up to when it has been recorded
    ends_ns: int  # when it came to rest, as far as has been played
    lead_ns: int = 0
    moving: bool = False
    nearest: dict[Value, float] = field(default_factory=dict)  # how near each joint has come


class Commands:
    def __init__(
        self,
        values: Mapping[str, Sequence[Value]],
        transport: str,
        always_hold: bool,
        remark: Callable[[str], None],
    ) -> None:
        self._always_hold, self._remark = always_hold, remark
        # ros_control finishes the old trajectory until the new one starts. ros2_control drops it.
        self._splices = transport == "ros1"
        self._measured = {
            command: state
            for stream, measured in STATE_OF.items()
            for command in values.get(stream, [])
            for state in values.get(measured, [])
            if state.name == command.name
        }
        self._readings: dict[Value, _Reading] = {}
        joints = values[QPOS]
        self._arm_joints = {joint for joint in joints if not joint.is_gripper} or {*joints}
        self._read_ns: dict[str, int] = {}  # the last state's time, by arm; "" is any arm
        self._held: list[_Held] = []

    def note_state(self, values: Mapping[Value, float], capture_ns: int, stamp_ns: int) -> None:
        lead_ns = stamp_ns - capture_ns if stamp_ns else None
        for value, position in values.items():
            self._readings[value] = _Reading(position, lead_ns)
        for arm in {value.arm for value in values if value in self._arm_joints}:
            if arm not in self._read_ns or capture_ns - self._read_ns[arm] > SILENT_NS:
                self._forget(arm, capture_ns - SILENT_NS)  # its driver may have restarted
            self._read_ns[arm] = self._read_ns[""] = capture_ns

    def set(self, message: Message, values: Mapping[Value, float], now_ns: int) -> list[Command]:
        """Ends with the command itself, after what was still due of those that it replaces."""
        old = self._holding(values)
        paths = {value: [_Knot(0, position)] for value, position in values.items()}
        unchanged = any(held.paths == paths for held in old)
        # One that was slow to arrive must not be followed by repeats of the one before it.
        now_ns = max([now_ns, *(h.given_ns + 1 for h in old if h.given_ns > h.pace.last_ns)])
        pace = self._pace(old, message, now_ns, unchanged)
        before = self.end(values, now_ns)
        self._held.append(_Held(message.topic, paths, pace, now_ns, now_ns))
        return [*before, Command(values, now_ns)]

    def play(
        self, trajectory: Trajectory, columns: Mapping[Value, int], now_ns: int
    ) -> list[Command]:
        """`columns` says where each value is in the trajectory's points."""
        times_ns = [after_ns for after_ns, _ in trajectory.points]
        if any(later <= earlier for earlier, later in zip(times_ns, times_ns[1:])):
            raise Unplayable("has points whose times do not increase")
        old = self._holding(columns)
        lead_ns = self._lead_ns(columns)
        wait_ns = 0
        if trajectory.stamp_ns and lead_ns is not None:
            wait_ns = trajectory.stamp_ns - lead_ns - now_ns
        if wait_ns + times_ns[-1] < -STREAM_NS:
            raise Unplayable("ended before it was sent; check its stamp")
        streamed = any(now_ns - held.pace.last_ns <= STREAM_NS for held in old)
        if len(times_ns) == 1 and wait_ns + (0 if streamed else times_ns[0]) <= STREAM_NS:
            point = trajectory.points[0][1]
            return self.set(trajectory, {v: point[at] for v, at in columns.items()}, now_ns)

        now_ns = max([now_ns, *(held.given_ns + 1 for held in old)])
        robot_ns = now_ns + (lead_ns or 0)
        start_ns = robot_ns + wait_ns
        paths = {}
        for value, at in columns.items():
            knots = _knots(trajectory, at, start_ns)
            lead_in = self._lead_in(value, robot_ns, start_ns)
            paths[value] = [knot for knot in lead_in if knot.time_ns <= knots[0].time_ns] + knots
        pace = self._pace(old, trajectory, now_ns, unchanged=False)
        before = self.end(columns, now_ns)
        self._held.append(
            _Held(trajectory.topic, paths, pace, now_ns - STEP_NS, now_ns, lead_ns or 0, True)
        )
        return before

    def stop(self, values: Collection[Value], now_ns: int) -> list[Command]:
        """Holds a trajectory where it has got to."""
        before = []
        for held in self._holding(values):
            before += self._repeats(held, now_ns, now_ns)
            at_ns = max(now_ns, held.given_ns) + held.lead_ns
            held.paths = {
                v: [_Knot(0, _at(path, at_ns).position)] for v, path in held.paths.items()
            }
            held.pace = _Pace(held.pace.last_ns, held.pace.last_ns)  # its sender stopped on purpose
        self._held = [held for held in self._held if held.paths]
        return before

    def end(self, values: Collection[Value], now_ns: int) -> list[Command]:
        """What was due of these values before now. Nothing more of them will be."""
        before = []
        for held in self._holding(values):
            before += self._repeats(held, now_ns - 1, now_ns)
            held.paths = {v: path for v, path in held.paths.items() if v not in values}
        self._held = [held for held in self._held if held.paths]
        return before

    def due(self, now_ns: int) -> list[Command]:
        due = []
        for held in self._held:
            known_ns = min(now_ns, self._read_until_ns(held))
            # A trajectory is dated as it is heard, so no earlier one can be on its way.
            due += self._repeats(held, known_ns - (0 if held.moving else BEHIND_NS), known_ns)
        self._held = [held for held in self._held if held.paths]
        return due

    def positions(self, values: Iterable[Value]) -> list[float]:
        """As last measured, of those commanded values that are."""
        return [reading.position for reading in map(self._reading, values) if reading]

    def _holding(self, values: Iterable[Value]) -> list[_Held]:
        return [held for held in self._held if not held.paths.keys().isdisjoint(values)]

    def _read_until_ns(self, held: _Held) -> int:
        any_ns = self._read_ns.get("", held.pace.last_ns)
        return min(self._read_ns.get(value.arm, any_ns) for value in held.paths)

    def _forget(self, arm: str, before_ns: int) -> None:
        others = self._read_ns.keys() - {arm, ""}
        for held in list(self._held):
            if held.pace.last_ns < before_ns and any(v.arm not in others for v in held.paths):
                self._remark(f"The joints fell silent, so {held.topic} must send a new command.")
                self._held.remove(held)

    def _pace(self, old: Sequence[_Held], message: Message, now_ns: int, unchanged: bool) -> _Pace:
        same = next((held for held in old if held.topic == message.topic), None)
        return same.pace.after(now_ns, unchanged) if same else _Pace(now_ns, now_ns)

    def _reading(self, command: Value) -> _Reading | None:
        state = self._measured.get(command)
        return self._readings.get(state) if state else None

    def _lead_ns(self, values: Iterable[Value]) -> int | None:
        """A controller reads a trajectory's stamp on the clock that stamps its state."""
        return next((reading.lead_ns for reading in map(self._reading, values) if reading), None)

    def _lead_in(self, value: Value, now_ns: int, start_ns: int) -> list[_Knot]:
        """The way to a new trajectory, from the last command or else from where the joint is."""
        leaves_ns = max(now_ns, start_ns) if self._splices else now_ns
        for held in self._holding([value]):
            path = held.paths[value]
            between = [knot for knot in path if now_ns < knot.time_ns < leaves_ns]
            return [_at(path, now_ns), *between, _at(path, leaves_ns)]
        reading = self._reading(value)
        return [_Knot(at_ns, reading.position, 0, 0) for at_ns in (now_ns, leaves_ns) if reading]

    def _repeats(self, held: _Held, until_ns: int, now_ns: int) -> list[Command]:
        if not self._is_true(held, now_ns):
            held.paths = {}
            return []
        is_repeating = held.moving or held.given_ns > held.pace.last_ns
        if not (is_repeating or self._needs_repeats(held, now_ns)):
            return []
        repeats = []
        while held.given_ns + STEP_NS <= until_ns:
            held.given_ns += STEP_NS
            at_ns = held.given_ns + held.lead_ns
            values = {value: _at(path, at_ns).position for value, path in held.paths.items()}
            repeats.append(Command(values, held.given_ns))
            if held.moving:
                held.ends_ns = held.given_ns
                held.moving = any(at_ns < path[-1].time_ns for path in held.paths.values())
        return repeats

    def _needs_repeats(self, held: _Held, now_ns: int) -> bool:
        if self._must_keep_pace(held) and held.pace.period_ns < STREAM_NS / 2:
            return False  # the daemon bridges what such a sender misses
        return now_ns - held.given_ns >= QUIET_NS

    def _must_keep_pace(self, held: _Held) -> bool:
        """A gripper that is sent on change also comes steadily, for as long as it moves."""
        on_change = all(value.is_gripper for value in held.paths) and not held.pace.repeats_itself
        return held.pace.is_steady and not (on_change or self._always_hold)

    def _is_true(self, held: _Held, now_ns: int) -> bool:
        if now_ns - self._read_until_ns(held) > SILENT_NS:
            return False
        if held.moving:
            lead_ns, held.lead_ns = held.lead_ns, self._lead_ns(held.paths) or 0
            return abs(held.lead_ns - lead_ns) < SILENT_NS  # or else the robot's clock was reset
        rest_ns = now_ns - held.ends_ns
        if self._must_keep_pace(held) and rest_ns > held.pace.pause_ns:
            self._remark(
                f"{held.topic} came steadily and has stopped, which cuts a take. "
                "If it pauses on purpose, add --hold."
            )
            return False
        if rest_ns > SETTLING_NS and (joint := self._moved_away(held)):
            self._remark(
                f"{joint.name} has moved away from its last command on {held.topic}. "
                "Something else drives it, so there is no command to record."
            )
            return False
        return True

    def _moved_away(self, held: _Held) -> Value | None:
        """Grippers are often commanded in other units, and a quaternion has two signs."""
        for value, path in held.paths.items():
            reading = self._reading(value)
            if reading and not value.is_gripper and value.joint not in POSE_VALUES[3:]:
                distance = abs(reading.position - path[-1].position)
                held.nearest[value] = min(distance, held.nearest.get(value, distance))
                if distance > held.nearest[value] + MOVED_AWAY:
                    return value
        return None


def _knots(trajectory: Trajectory, column: int, start_ns: int) -> list[_Knot]:
    def rate(rates: Sequence[Sequence[float]], point: int) -> float | None:
        whole = point < len(rates) and len(rates[point]) == len(trajectory.points[point][1])
        return rates[point][column] if whole else None

    return [
        _Knot(
            start_ns + after_ns,
            positions[column],
            rate(trajectory.velocities, at),
            rate(trajectory.accelerations, at),
        )
        for at, (after_ns, positions) in enumerate(trajectory.points)
    ]


def _at(path: Sequence[_Knot], time_ns: int) -> _Knot:
    """Linear between positions, cubic with velocities, and quintic with accelerations too."""
    following = bisect_right(path, (time_ns + 1,))
    if len(path) == 1 or following in (0, len(path)):
        return _Knot(time_ns, path[following - 1 if following else 0].position, 0, 0)
    a, b = path[following - 1], path[following]
    span_s, rise = (b.time_ns - a.time_ns) / SECOND_NS, b.position - a.position
    terms = [rise]  # of the share of the span, of its square, and so on
    if a.velocity is not None and b.velocity is not None:
        v0, v1 = a.velocity * span_s, b.velocity * span_s
        terms = [v0, 3 * rise - 2 * v0 - v1, -2 * rise + v0 + v1]
        if a.acceleration is not None and b.acceleration is not None:
            a0, a1 = a.acceleration * span_s**2 / 2, b.acceleration * span_s**2 / 2
            terms = [
                v0,
                a0,
                10 * rise - 6 * v0 - 4 * v1 - 3 * a0 + a1,
                -15 * rise + 8 * v0 + 7 * v1 + 3 * a0 - 2 * a1,
                6 * rise - 3 * v0 - 3 * v1 - a0 + a1,
            ]
    share = (time_ns - a.time_ns) / (b.time_ns - a.time_ns)
    powers = list(enumerate(terms, 1))
    return _Knot(
        time_ns,
        a.position + sum(term * share**n for n, term in powers),
        sum(n * term * share ** (n - 1) for n, term in powers) / span_s,
        sum(n * (n - 1) * term * share ** (n - 2) for n, term in powers[1:]) / span_s**2,
    )
