"""Whether a robot can follow a take, and in which joints."""

from dataclasses import dataclass

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.transforms import Bools
from umi_daemon.model.arm import Placement, Robot, Trouble
from umi_daemon.model.slots import Side


@dataclass(frozen=True)
class ArmPath:
    """For each instant. Where the arm cannot follow, it comes as near as it can."""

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
    raise NotImplementedError
