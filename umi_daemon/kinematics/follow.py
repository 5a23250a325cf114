"""Whether a robot can follow a take, and in which joints."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.path import Path, path_of
from umi_daemon.kinematics.solve import TOLERANCES
from umi_daemon.kinematics.transforms import Bools, matrix_of
from umi_daemon.kinematics.troubles import Run, arm_runs, collision_runs, opening_runs
from umi_daemon.kinematics.waypoints import floor_of
from umi_daemon.model.arm import Placement, Robot, Trouble
from umi_daemon.model.slots import Side

STEADY_ROWS = 4


@dataclass(frozen=True)
class ArmPath:
    """For each instant. Where the arm cannot follow, the joints are only fit to be drawn."""

    joints: Floats  # [instants, joints]
    miss_m: Floats  # of the TCP from the hand
    miss_rad: Floats
    pace: (
        Floats  # [instants, joints]: the step to the next instant, as a share of the joint's speed
    )
    hindered: Bools  # by a trouble of this arm, or of both
    other_posture: bool  # it follows only with its elbow, wrist or shoulder on the other side


@dataclass(frozen=True)
class Following:
    arms: dict[Side, ArmPath]
    followed: Bools  # for each instant: it is known, and nothing hinders either arm
    troubles: list[Trouble]  # in order of time


def follow(robot: Robot, placement: Placement, hands: HandPaths) -> Following:
    """The same values always give the same answer.

    Any run of instants that are `followed` is within the tolerance, the limits and the speeds.
    """
    bases = {side: matrix_of(placement.stands[side].base) for side in hands.poses}
    paths = {
        side: path_of(
            Chain(robot.arms[side]),
            inverse(bases[side]) @ poses,
            hands.known,
            hands.fps,
            np.array(placement.stands[side].posture),
            floor_of(bases[side], placement.lowest_m),
        )
        for side, poses in hands.poses.items()
    }
    runs = [run for side, (path, _) in paths.items() for run in arm_runs(path, side)]
    runs += [*opening_runs(robot, hands), *collision_runs(robot, hands)]
    runs.sort(key=lambda run: run.instants.start)
    arms = {
        side: _arm_path(path, other_posture, [run for run in runs if run.side in (side, None)])
        for side, (path, other_posture) in paths.items()
    }
    return Following(
        arms=arms,
        followed=hands.known & ~np.any([arm.hindered for arm in arms.values()], axis=0),
        troubles=[_trouble(run, hands) for run in runs],
    )


def _arm_path(path: Path, other_posture: bool, runs: list[Run]) -> ArmPath:
    hindered = np.zeros_like(path.known)
    for run in runs:
        hindered[run.instants] = True
    error = (path.found.error * TOLERANCES).reshape(-1, 2, 3)
    miss_m, miss_rad = np.linalg.norm(error, axis=-1).T
    lost = path.missed & (path.found.miss > 1)
    joints = np.where(lost[:, None], _steadied(path.found.joints), path.found.joints)
    pace = path.pace * ~(lost | np.roll(lost, -1))[:, None]
    return ArmPath(joints, miss_m, miss_rad, pace, hindered, other_posture)


def _steadied(joints: Floats) -> Floats:
    """Many postures come equally near to what is out of reach, and a drawing would flit between
    them."""
    padded = np.pad(joints, ((STEADY_ROWS, STEADY_ROWS), (0, 0)), "edge")
    mean: Floats = sliding_window_view(padded, 2 * STEADY_ROWS + 1, axis=0).mean(-1)
    return mean


def _trouble(run: Run, hands: HandPaths) -> Trouble:
    ends = (run.instants.start, run.instants.stop)
    start_s, end_s = (round(hands.start_s + instant / hands.fps, 3) for instant in ends)
    return Trouble(reason=run.reason, side=run.side, span_s=(start_s, end_s), **run.facts)
