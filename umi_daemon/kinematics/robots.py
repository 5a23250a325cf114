"""From what a user says of a robot to its arms."""

from math import radians

from umi_daemon.kinematics.built_in import built_in
from umi_daemon.kinematics.transforms import matrix_of, transform_of, turned
from umi_daemon.model.arm import ArmOptions, Robot
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text


def robot_of(options: ArmOptions) -> Robot:
    """Raises `InvalidInputError`, with what to do, if they make no robot."""
    known = built_in(options.robot or "")
    if not known:
        raise InvalidInputError("invalid_robot", Text("Choose ur5e, fr3 or piper."))
    arm = known.arm
    speeds = options.joint_speeds or [joint.speed for joint in arm.joints]
    speeds = speeds * len(arm.joints) if len(speeds) == 1 else speeds
    joints = [j.model_copy(update={"speed": s}) for j, s in zip(arm.joints, speeds, strict=True)]
    tool = transform_of(turned((0, 0, radians(options.tool_turn_deg))) @ matrix_of(arm.tool))
    return Robot(
        name=known.name,
        arms=dict.fromkeys(Side, arm.model_copy(update={"joints": joints, "tool": tool})),
        max_opening_m=options.max_opening_mm and options.max_opening_mm / 1000,
        tool_radius_m=options.tool_radius_mm / 1000,
    )
