"""The sentences that the table, the JSON and the page of a fit share."""

from collections.abc import Iterator, Sequence

from umi_daemon.export.dataset.summary import percent
from umi_daemon.export.plan.plan import Span
from umi_daemon.export.planning.below_table import below_table
from umi_daemon.fit.report import FitReport, Remedy, TakeFit, Verdict
from umi_daemon.model.arm import TOLERANCE_DEG, TOLERANCE_M, ArmOptions, Hindrance, Robot
from umi_daemon.model.arm_words import NAMES
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.names import stream_words
from umi_daemon.model.slots import Side
from umi_daemon.model.terminal import counted

REMEDIES = {
    Hindrance.REACH: "Keep the work closer together, and start every take from the same stance. "
    "Or fit each task by itself, or choose a longer arm.",
    Hindrance.JOINT_LIMIT: "Turn the wrist less far. If the last joint is at its limit, mounting "
    "the gripper turned on the flange (--tool-turn-deg) may do.",
    Hindrance.SINGULARITY: "The wrist or the elbow straightens out there, or the wrist passes over "
    "the base. Tilt the gripper otherwise, or try another --base or --mounting.",
    Hindrance.JOINT_SPEED: "Move more slowly. If only the hand's or the tracker's jitter is too "
    "fast, try --smooth-ms 300. If the joints are faster than assumed, give --joint-speeds.",
    Hindrance.OPENING: "Open the jaws no wider than the robot's, or fit it with a wider gripper.",
    Hindrance.TOOLS_COLLIDE: "Keep the hands further apart. If the robot's grippers are slimmer "
    "than assumed, give --tool-radius-mm.",
}
GIVEN_BASE = " Without the base that you gave, a better one may be found."
OF_THE_BASE = (Hindrance.REACH, Hindrance.JOINT_LIMIT, Hindrance.SINGULARITY)


def advice(takes: Sequence[TakeFit], base_given: bool) -> list[Remedy]:
    """The commonest trouble first."""
    counts = {
        reason: sum(any(each.reason is reason for each in take.troubles) for take in takes)
        for reason in Hindrance
    }
    remedies = (
        Remedy(
            reason=reason,
            takes=count,
            message=REMEDIES[reason] + GIVEN_BASE * (base_given and reason in OF_THE_BASE),
        )
        for reason, count in counts.items()
        if count
    )
    return sorted(remedies, key=lambda remedy: -remedy.takes)


def assumptions(robot: Robot, sides: Sequence[Side], options: ArmOptions) -> Iterator[str]:
    yield (
        f"An arm follows if it stays within {TOLERANCE_M * 1000:g} mm and {TOLERANCE_DEG:g}° of "
        "the hand."
    )
    arms = {side: robot.arms[side] for side in sides}
    tips = " and ".join(dict.fromkeys(arm.tip for arm in arms.values()))
    tool = "the one that you gave" if options.tool else "the vendor's gripper on its adapter"
    turned = f", turned by {options.tool_turn_deg:g}°" * bool(options.tool_turn_deg)
    at_mm = " and ".join(dict.fromkeys(_in_mm(arm.tool[:3]) for arm in arms.values()))
    yield (
        f"The tool is {tool}{turned}. It is on {tips}, in whose frame its closed fingertips are "
        f"at {at_mm} mm."
    )
    speeds = dict.fromkeys(_listed([j.speed for j in arm.joints]) for arm in arms.values())
    unit = "rad/s" + " or m/s" * any(j.slides for arm in arms.values() for j in arm.joints)
    yield f"The joints move at up to {' and '.join(speeds)} {unit}."
    if robot.max_opening_m:
        yield f"The robot's jaws open to {robot.max_opening_m * 1000:g} mm."
    else:
        yield "The robot's jaws open as wide as the hand-held ones (see --max-opening-mm)."
    if len(sides) > 1 and robot.tool_radius_m:
        yield f"A gripper's body has a radius of {robot.tool_radius_m * 1000:g} mm."
    elif len(sides) > 1:
        yield "With a --tool-radius-mm of 0, not even the grippers are checked for collisions."
    yield from (notice.message for notice in robot.notices)


def _in_mm(position: Sequence[float]) -> str:
    return "({:g}, {:g}, {:g})".format(*(round(1000 * m, 1) + 0 for m in position))  # with no -0


def _listed(speeds: list[float]) -> str:
    return ", ".join(f"{speed:.3g}" for speed in (speeds if len(set(speeds)) > 1 else speeds[:1]))


def verdict_words(take: TakeFit) -> str:
    return take.verdict.replace("_", " ")


def reasons_of(take: TakeFit) -> list[str]:
    return [NAMES[reason] for reason in dict.fromkeys(each.reason for each in take.troubles)]


def happenings(take: TakeFit, most: int) -> list[str]:
    """When and why, in order of time. Of too many, the longest troubles, and each reason's."""
    longest = sorted(take.troubles, key=lambda each: each.span_s[0] - each.span_s[1])
    of_each_reason = {each.reason: each for each in reversed(longest)}
    told = [(t.span_s, t.message) for t in dict.fromkeys([*of_each_reason.values(), *longest])]
    told += (
        (cut.span_s, f"{cut.reason.describe(stream_words(cut.stream))} (not the arm's fault)")
        for cut in take.other_cuts
        if cut.reason not in (CutReason.TRIMMED, CutReason.TOO_SHORT)
    )
    most += len(told) == most + 1  # rather than a line to say that one is missing
    lines = [f"{_during(span_s)}: {why}" for span_s, why in sorted(told[:most])]
    return lines + [f"and {len(told) - most} more, which --json lists"] * (len(told) > most)


def _during(span_s: Span) -> str:
    return "{:.2f} to {:.2f} s".format(*span_s)


def remarks(take: TakeFit) -> Iterator[str]:
    if take.slow_down:
        cured = all(each.slow_down for each in take.troubles)
        outcome = "the arm would follow" if cured else "only its other troubles would remain"
        yield f"With the whole take {take.slow_down:.1f} times slower, {outcome}."
    for side in take.other_posture:
        yield (
            f"The {side} arm needs another posture than the placement's, with its elbow, wrist "
            "or shoulder on the other side."
        )
    if take.below_table_m:
        said = below_table(take.below_table_m).message
        yield f"{said[0].upper()}{said[1:]}."
    yield from take.notices


def summary(report: FitReport) -> str:
    totals = report.totals
    in_part = sum(take.verdict is Verdict.FOLLOWS_WHERE_TRACKED for take in report.takes)
    gaps = f" ({in_part} of them where the hands were tracked)" * bool(in_part)
    untracked = f", and {totals.untracked_s:.1f} s were not tracked" * bool(totals.untracked_s)
    doubts = {
        "In another posture": sum(bool(take.other_posture) for take in report.takes),
        "Below the table": sum(bool(take.below_table_m) for take in report.takes),
    }
    return (
        f"{report.robot} can follow {totals.takes - totals.cannot_follow} of "
        f"{counted(totals.takes, 'take')}{gaps}. It follows "
        f"{percent(totals.followed_s / totals.judged_s)} of the time{untracked}. "
        f"An export would keep {totals.kept_s:.1f} of the {totals.duration_s:.1f} s recorded."
    ) + "".join(f" {what}: {counted(count, 'take')}." for what, count in doubts.items() if count)
