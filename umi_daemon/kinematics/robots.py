"""From what a user says of a robot to its arms."""

import math
from collections.abc import Sequence

import numpy as np

from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.kinematics.built_in import BUILT_IN, BuiltIn, built_in
from umi_daemon.kinematics.tips import invalid_tip, typed_tips
from umi_daemon.kinematics.transforms import matrix_of, transform_of, turned
from umi_daemon.kinematics.urdf_arms import UNLIKELY_SPEED, urdf_robot
from umi_daemon.model.arm import Arm, ArmNotice, ArmOptions, Joint, Robot, Transform
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text, listed

FREEDOMS = 6  # of a hand
MAX_TOOL_M = 2
MAX_BASE_M = 50
QUATERNION_SLACK = 0.02  # for one that was typed with two digits
POSTURE_SLACK = 0.01  # likewise
SAME_PLACE_M = 0.05


def robot_of(options: ArmOptions) -> Robot:
    """Raises `InvalidInputError`, with what to do, if they make no robot. It opens no file."""
    given = options.robot or ""
    if "<" in given:
        read = urdf_robot(given, options)
        robot, mounts = read.robot, read.mounts
    elif known := built_in(given):
        robot, mounts = _built_in_robot(known, options), dict.fromkeys(Side, np.eye(4))
    else:
        raise _invalid(
            Text(
                "Give the target arm as one of {names}, or as the text of a URDF. A file's name "
                "will not do here: send what the file holds.",
                names=listed(list(BUILT_IN)),
            )
        )
    arms = {
        side: arm.model_copy(
            update={
                "joints": _with_speeds(arm.joints, options.joint_speeds),
                "tool": _tool(arm, mounts[side], options),
            }
        )
        for side, arm in robot.arms.items()
    }
    for side, posture in options.posture.items():
        _check_posture(side, arms[side].joints, posture)
    if 0 < options.tool_radius_mm < 1:
        raise _invalid(Text("Give the radius of a gripper's body in millimetres, such as 40."))
    notices = [
        *_of_few_joints(arms),
        *_of_speeds(options.joint_speeds),
        *_checked_bases(options.base, robot.one_base),
    ]
    return robot.model_copy(
        update={
            "arms": arms,
            "max_opening_m": options.max_opening_mm and options.max_opening_mm / 1000,
            "tool_radius_m": options.tool_radius_mm / 1000,
            "notices": [*robot.notices, *notices],
        }
    )


def _invalid(message: Text) -> InvalidInputError:
    return InvalidInputError("invalid_arm", message)


def _built_in_robot(known: BuiltIn, options: ArmOptions) -> Robot:
    if any(link.lower() != known.tip for _, link in typed_tips(options.tip)):
        raise invalid_tip(
            Text(
                "The built-in {name} ends at its flange, {tip}. Leave the tip out, or give a URDF.",
                name=known.name,
                tip=known.tip,
            )
        )
    return Robot(name=known.name, arms=dict.fromkeys(Side, known.arm))


def _with_speeds(joints: list[Joint], speeds: list[float]) -> list[Joint]:
    if not speeds:
        return joints
    if len(speeds) not in (1, len(joints)):
        raise _invalid(
            Text(
                "Give one joint speed for all, or {count}: for {joints}.",
                count=len(joints),
                joints=listed([joint.name for joint in joints]),
            )
        )
    pairs = zip(joints, speeds * len(joints), strict=False)
    return [joint.model_copy(update={"speed": speed}) for joint, speed in pairs]


def _of_few_joints(arms: dict[Side, Arm]) -> list[ArmNotice]:
    fewest = min(arms.values(), key=lambda arm: len(arm.joints))
    if len(fewest.joints) >= FREEDOMS:
        return []
    message = Text(
        "It takes {needed} joints to follow a hand in every direction, and the arm has {count} up "
        "to {tip}. Expect poses that it cannot reach. If it has more, name a later tip (--tip).",
        needed=FREEDOMS,
        count=len(fewest.joints),
        tip=fewest.tip,
    )
    return [ArmNotice(code="few_joints", message=message)]


def _of_speeds(speeds: list[float]) -> list[ArmNotice]:
    if max(speeds, default=0) < 2 * UNLIKELY_SPEED:
        return []
    message = Text(
        "A joint speed of {speed:g} rad/s is more than any arm's, so no take will be too fast. If "
        "it is in degrees a second, divide it by 57.3.",
        speed=max(speeds),
    )
    return [ArmNotice(code="speeds_doubtful", message=message)]


def _tool(arm: Arm, mount: Floats, options: ArmOptions) -> Transform:
    """A position alone keeps the direction that the vendor's gripper would have."""
    typed = options.tool or []
    if len(typed) not in (0, 3, 7) or math.hypot(*typed[:3]) > MAX_TOOL_M:
        raise _invalid(
            Text(
                "Give the tool as x, y, z in metres, within {most} m of the tip, and perhaps qw, "
                "qx, qy, qz after them.",
                most=MAX_TOOL_M,
            )
        )
    x, y, z, qw, qx, qy, qz = *typed, *arm.tool[len(typed) :]
    _check_quaternion((qw, qx, qy, qz), Text("The tool's rotation"))
    turn = mount @ turned((0, 0, math.radians(options.tool_turn_deg))) @ inverse(mount)
    return transform_of(turn @ matrix_of((x, y, z, qw, qx, qy, qz)))


def _check_quaternion(values: Sequence[float], what: Text) -> None:
    if abs(math.hypot(*values) - 1) > QUATERNION_SLACK:
        raise _invalid(
            Text(
                "{what} must be a quaternion qw, qx, qy, qz of length 1, such as 1, 0, 0, 0 for "
                "none.",
                what=what,
            )
        )


def _check_posture(side: Side, joints: list[Joint], posture: list[float]) -> None:
    if len(posture) != len(joints):
        raise _invalid(
            Text(
                "The {side} arm's posture needs {count} values: for {joints}. One that was made "
                "for another arm does not fit this one.",
                side=side.text,
                count=len(joints),
                joints=listed([joint.name for joint in joints]),
            )
        )
    for joint, value in zip(joints, posture, strict=True):
        lower, upper = joint.limits or (-2 * math.tau, 2 * math.tau)
        if not lower - POSTURE_SLACK <= value <= upper + POSTURE_SLACK:
            raise _invalid(
                Text(
                    "In the {side} arm's posture, {joint} must be from {lower:.4g} to {upper:.4g}. "
                    "Give radians, or metres for a joint that slides.",
                    side=side.text,
                    joint=joint.name,
                    lower=lower,
                    upper=upper,
                )
            )


def _checked_bases(bases: dict[Side, Transform], one_base: bool) -> list[ArmNotice]:
    for base in bases.values():
        if math.hypot(*base[:3]) > MAX_BASE_M:
            raise _invalid(
                Text("Give a base in metres, within {most} m of the operator.", most=MAX_BASE_M)
            )
        _check_quaternion(base[3:], Text("A base's rotation"))
    if len(bases) < len(Side):
        return []
    left, right = (matrix_of(bases[side]) for side in Side)
    if one_base and not np.allclose(left, right, atol=1e-4):
        raise _invalid(
            Text("Both arms are in one URDF, whose root is their base. Give one base for both.")
        )
    if one_base or math.dist(left[:3, 3], right[:3, 3]) > SAME_PLACE_M:
        return []
    message = Text(
        "Both arms have the same base, where only one can stand. If both hands are used, give "
        "the left and the right arm each its own."
    )
    return [ArmNotice(code="same_base", message=message)]
