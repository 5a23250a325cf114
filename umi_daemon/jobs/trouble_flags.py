"""From an arm's troubles to the flag `robot_cannot_follow`: one for each hand and reason."""

import math
from collections.abc import Sequence

from umi_daemon.model.arm import Hindrance, Robot, Trouble
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.slots import TRACKERS, Side
from umi_daemon.recording.quality.spans import Spans

# Each is a form of `DETAILS` in `model/flag_words.py`, which takes figures only: no joint's name.
PROBLEMS = {
    Hindrance.REACH: "out of the arm's reach for {seconds:.2f} s",
    Hindrance.JOINT_LIMIT: "joint {joint} at its limit for {seconds:.2f} s",
    Hindrance.SINGULARITY: "near a singularity for {seconds:.2f} s",
    Hindrance.JOINT_SPEED: "too fast for joint {joint}; {times:.1f} times slower would do",
    Hindrance.OPENING: "open {mm:.0f} mm wider than the robot's jaws",
    Hindrance.TOOLS_COLLIDE: "the grippers collide for {seconds:.2f} s",
}


def flags_of(robot: Robot, troubles: Sequence[Trouble]) -> list[Flag]:
    """The troubles are in order of time."""
    return [_flag(robot, alike) for alike in _by_kind(troubles)]


def gravest(troubles: Sequence[Trouble]) -> Trouble | None:
    """The first of the kind that lasts longest in all."""
    kinds = _by_kind(troubles)
    return max(kinds, key=lambda alike: sum(map(_length_s, alike)))[0] if kinds else None


def _by_kind(troubles: Sequence[Trouble]) -> list[list[Trouble]]:
    kinds: dict[tuple[Side | None, Hindrance], list[Trouble]] = {}
    for trouble in troubles:
        kinds.setdefault((trouble.side, trouble.reason), []).append(trouble)
    return [*kinds.values()]


def _flag(robot: Robot, alike: list[Trouble]) -> Flag:
    spans = Spans()
    for trouble in alike:
        spans.add(*(round(time_s * SECOND_NS) for time_s in trouble.span_s))
    worst = max(alike, key=lambda each: (each.slow_down or 0, _length_s(each)))
    sides = [worst.side] if worst.side else [*Side]
    names = [joint.name for joint in robot.arms[sides[0]].joints]
    problem = PROBLEMS[worst.reason].format(
        seconds=spans.total_ns / SECOND_NS,
        joint=names.index(worst.joint) + 1 if worst.joint in names else 0,
        times=math.ceil((worst.slow_down or 1) * 10) / 10,
        mm=math.ceil(max(each.miss_mm for each in alike)),
    )
    stream = ",".join(TRACKERS[side] for side in sides)
    return spans.flag(FlagCode.ROBOT_CANNOT_FOLLOW, stream, problem)


def _length_s(trouble: Trouble) -> float:
    return trouble.span_s[1] - trouble.span_s[0]
