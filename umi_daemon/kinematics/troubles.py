"""Why and when a robot cannot follow: each cause, as runs of instants."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.path import Path
from umi_daemon.kinematics.solve import solve
from umi_daemon.kinematics.transforms import Bools, matrix_of
from umi_daemon.kinematics.waypoints import allowance
from umi_daemon.model.arm import TOLERANCE_DEG, TOLERANCE_M, Arm, Hindrance, Robot
from umi_daemon.model.slots import Side

JOIN_S = 0.25  # what fails again so soon is one trouble
FINGERS_M = 0.12  # from the fingertips to the gripper's body. Fingers may touch, as in a handover
GRIPPER_M = 0.21  # to the body's back, if the tool does not say


class Run(NamedTuple):
    instants: slice
    reason: Hindrance
    side: Side | None
    facts: dict[str, Any]  # the other fields of a `Trouble`


def arm_runs(path: Path, side: Side) -> Iterator[Run]:
    """A joint snaps at the edge of reach, so haste beside a miss has the miss's cause."""
    for run in runs_of(path.failing, path.fps):
        reason, facts = _why_missed(path, run) if path.missed[run].any() else _why_fast(path, run)
        yield Run(run, reason, side, facts)


def opening_runs(robot: Robot, hands: HandPaths) -> Iterator[Run]:
    for side, widths_m in hands.widths_m.items():
        excess_m = widths_m - (robot.max_opening_m or np.inf)
        for run in runs_of(hands.known & (excess_m > 0), hands.fps):
            yield Run(run, Hindrance.OPENING, side, {"miss_mm": _mm(excess_m[run].max())})


def collision_runs(robot: Robot, hands: HandPaths) -> Iterator[Run]:
    if len(hands.poses) == 2:
        left, right = (_body(robot.arms[side], hands.poses[side]) for side in Side)
        overlap_m = 2 * robot.tool_radius_m - _apart(*left, *right)
        for run in runs_of(hands.known & (overlap_m > 0), hands.fps):
            yield Run(run, Hindrance.TOOLS_COLLIDE, None, {"miss_mm": _mm(overlap_m[run].max())})


def runs_of(chosen: Bools, fps: int) -> list[slice]:
    instants = np.flatnonzero(chosen)
    groups = np.split(instants, np.flatnonzero(np.diff(instants) > JOIN_S * fps) + 1)
    return [slice(int(group[0]), int(group[-1]) + 1) for group in groups if len(group)]


def _why_missed(path: Path, run: slice) -> tuple[Hindrance, dict[str, Any]]:
    """A limit is to blame only if the worst pose could be met without it."""
    chain, found = path.chain, path.found
    worst = run.start + int((found.miss[run] * path.missed[run]).argmax())
    shift, turn = np.linalg.norm(found.error[run].reshape(-1, 2, 3), axis=-1).max(axis=0)
    facts = {"miss_mm": _mm(shift * TOLERANCE_M), "miss_deg": round(float(turn) * TOLERANCE_DEG, 1)}
    free = solve(chain.without_limits(), path.targets[worst], found.joints[worst], steps=40)
    if free.miss > allowance(chain):
        return Hindrance.REACH, facts
    pressed, beyond = chain.room(found.joints[worst]) <= 0, -chain.room(free.joints)
    if pressed.any() or beyond.max() > 0:
        joint = np.where(pressed, beyond, beyond - 100).argmax()
        return Hindrance.JOINT_LIMIT, facts | {"joint": chain.names[joint]}
    joint = np.abs(free.joints - found.joints[worst]).argmax()
    return Hindrance.SINGULARITY, facts | {"joint": chain.names[joint]}


def _why_fast(path: Path, run: slice) -> tuple[Hindrance, dict[str, Any]]:
    pace = path.pace[run]
    step, joint = np.unravel_index(pace.argmax(), pace.shape)
    facts: dict[str, Any] = {"joint": path.chain.names[joint]}
    if path.singular_at(slice(run.start + step, run.start + step + 2)).any():
        return Hindrance.SINGULARITY, facts
    # Slower, the rows fall elsewhere, and may meet a peak that lay between two of these.
    return Hindrance.JOINT_SPEED, facts | {"slow_down": math.ceil(pace.max() * 10.3) / 10}


def _body(arm: Arm, poses: Floats) -> tuple[Floats, Floats]:
    """The two ends of a gripper's body. It reaches back to the flange, if that is behind it."""
    flange = inverse(matrix_of(arm.tool))[:, 3]
    back = flange if flange[0] < -FINGERS_M else np.array([-GRIPPER_M, 0, 0, 1])
    return poses[:, :3] @ np.array([-FINGERS_M, 0, 0, 1]), poses[:, :3] @ back


def _apart(start: Floats, end: Floats, other_start: Floats, other_end: Floats) -> Floats:
    """The least distance between two line segments, to about a millimetre."""
    points = start + np.linspace(0, 1, 12)[:, None, None] * (end - start) - other_start
    along = other_end - other_start
    shares = ((points * along).sum(-1) / (along**2).sum(-1)).clip(0, 1)
    least: Floats = np.linalg.norm(points - shares[..., None] * along, axis=-1).min(axis=0)
    return least


def _mm(metres: float) -> float:
    return round(float(metres) * 1000, 1)
