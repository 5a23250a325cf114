"""The arms of a URDF, each as one chain from the file's root to its tip."""

import math
from dataclasses import dataclass

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.built_in import VENDOR_TOOL
from umi_daemon.kinematics.flanges import Flanges, Mount
from umi_daemon.kinematics.tips import invalid_tip, tips_of
from umi_daemon.kinematics.transforms import matrix_of, transform_of
from umi_daemon.kinematics.urdf import Urdf, UrdfJoint
from umi_daemon.kinematics.urdf_xml import invalid_urdf, outline_of
from umi_daemon.model.arm import MAX_JOINTS, Arm, ArmNotice, ArmOptions, Joint, Robot
from umi_daemon.model.slots import Side
from umi_daemon.model.terminal import printable
from umi_daemon.model.text import Text, listed

# For a joint whose speed is not known: slower than any joint of the arms that are built in.
TURNING_SPEED, SLIDING_SPEED = 1.0, 0.25
UNLIKELY_SPEED = 10  # rad/s; twice that of the FR3's fastest joint


@dataclass(frozen=True)
class UrdfRobot:
    robot: Robot  # with the vendor's gripper, and the file's speeds
    mounts: dict[Side, Floats]  # from each tip's frame to one whose Z points away from the arm


def urdf_robot(text: str, options: ArmOptions) -> UrdfRobot:
    """Nothing is said of a tool or of speeds that the options replace."""
    outline = outline_of(text)
    urdf = Urdf(outline)
    flanges = Flanges(urdf)
    tips, notices = tips_of(urdf, flanges, options.tip)
    for tip in tips.values():
        _check_chain(urdf, flanges, tip)
    left, right = (urdf.moving(tips[side]) for side in Side)
    shared = [] if left == right else [joint for joint in left if joint in right]
    if shared in (left, right):
        raise invalid_tip(
            Text(
                "The tips {left} and {right} are on the same arm. Give one of them, and each hand "
                "gets an arm of that kind.",
                left=tips[Side.LEFT],
                right=tips[Side.RIGHT],
            )
        )
    joints = list(dict.fromkeys([*left, *right]))
    own = [joint for joint in joints if joint not in shared]
    notices += _of_still_joints(own, shared)
    notices += [] if options.joint_speeds else _of_speeds([j for j in own if not _is_stuck(j)])
    mounts = {tip: flanges.mount(tip) for tip in tips.values()}
    notices += _of_tips(flanges, mounts, has_tool=bool(options.tool))
    notices += [] if (options.tool or [])[3:] else _of_directions(mounts)
    turns = {side: mounts[tip].turn for side, tip in tips.items()}
    robot = Robot(
        name=printable(outline.name).strip() or "URDF",
        arms={side: _arm(urdf, tip, shared, turns[side]) for side, tip in tips.items()},
        one_base=left != right,
        notices=notices,
    )
    return UrdfRobot(robot, turns)


def _is_stuck(joint: UrdfJoint) -> bool:
    return joint.limits is not None and joint.limits[0] == joint.limits[1]


def _check_chain(urdf: Urdf, flanges: Flanges, tip: str) -> None:
    joints = urdf.moving(tip)
    if mimic := next((joint for joint in joints if joint.mimics), None):
        raise invalid_tip(_of_mimic(flanges, tip, mimic))
    if problem := next((joint.problem for joint in urdf.path(tip) if joint.problem), None):
        raise invalid_urdf(problem)
    if len(joints) > MAX_JOINTS:
        raise invalid_tip(
            Text(
                "{count} joints lead to {tip}, and an arm may have {most}. Name a tip that is "
                "nearer to the base (--tip), or make some of them fixed.",
                count=len(joints),
                tip=tip,
                most=MAX_JOINTS,
            )
        )
    if 2 * sum(map(_is_stuck, joints)) > len(joints):
        raise invalid_urdf(
            Text(
                "The joints {joints} cannot move, since their limits are missing or equal. Write "
                "the arm's own into the URDF.",
                joints=listed([joint.name for joint in joints if _is_stuck(joint)]),
            )
        )
    # A single joint may well turn many times, and far larger limits stand for none.
    ends = [max(map(abs, joint.limits)) for joint in joints if joint.limits and not joint.slides]
    if 2 * sum(6 * math.tau < end <= 720 for end in ends) > len(ends):
        raise invalid_urdf(
            Text("The URDF's limits seem to be in degrees. Write them and its speeds in radians.")
        )


def _of_mimic(flanges: Flanges, tip: str, mimic: UrdfJoint) -> Text:
    if flange := flanges.before_finger(tip):
        return Text(
            "The link {tip} is on a finger, whose joint {joint} mimics another. Name {flange} as "
            "the tip (--tip).",
            tip=tip,
            joint=mimic.name,
            flange=flange,
        )
    return Text(
        "The joint {joint} mimics {leader}, but each joint of an arm must move by itself. Name a "
        "tip before it (--tip), such as {link}, or remove its <mimic> if it has its own motor.",
        joint=mimic.name,
        leader=mimic.mimics,
        link=mimic.parent,
    )


def _arm(urdf: Urdf, tip: str, held: list[UrdfJoint], mount: Floats) -> Arm:
    joints, origin = [], np.eye(4)
    for each in urdf.path(tip):
        origin = origin @ each.origin
        if each.moves:
            joints.append(
                Joint(
                    name=each.name,
                    slides=each.slides,
                    origin=transform_of(origin),
                    axis=tuple(each.axis.tolist()),
                    limits=(_rest(each), _rest(each)) if each in held else each.limits,
                    speed=each.speed or (SLIDING_SPEED if each.slides else TURNING_SPEED),
                )
            )
            origin = np.eye(4)
    tool = transform_of(mount @ matrix_of(VENDOR_TOOL))
    return Arm(joints=joints, tip=tip, tip_origin=transform_of(origin), tool=tool)


def _rest(joint: UrdfJoint) -> float:
    lower, upper = joint.limits or (0, 0)
    return min(max(0.0, lower), upper)


def _of_still_joints(own: list[UrdfJoint], shared: list[UrdfJoint]) -> list[ArmNotice]:
    notices = []
    if shared:
        message = Text(
            "The joints that move both arms are held still: {joints}. To hold one elsewhere, set "
            "both of its limits to that value in the URDF.",
            joints=listed([f"{joint.name} = {_rest(joint):g}" for joint in shared]),
        )
        notices.append(ArmNotice(code="joints_held", message=message))
    if stuck := [joint.name for joint in own if _is_stuck(joint)]:
        message = Text(
            "These joints are held still, since their limits are missing or equal: {joints}.",
            joints=listed(stuck),
        )
        notices.append(ArmNotice(code="joints_held", message=message))
    return notices


def _of_speeds(joints: list[UrdfJoint]) -> list[ArmNotice]:
    notices = []
    if unknown := [joint.name for joint in joints if not joint.speed]:
        message = Text(
            "The URDF has no speed for {joints}, so {turning:g} rad/s is assumed, or {sliding:g} "
            "m/s for a joint that slides. Give the real joint speeds (--joint-speeds).",
            joints=listed(unknown),
            turning=TURNING_SPEED,
            sliding=SLIDING_SPEED,
        )
        notices.append(ArmNotice(code="speeds_assumed", message=message))
    speeds = [joint.speed for joint in joints if joint.speed and not joint.slides]
    commonest = max(speeds, key=speeds.count, default=0.0)
    # Real ones are converted from degrees or turns a minute, and so are seldom whole.
    is_round = commonest.is_integer() and speeds.count(commonest) >= max(2, len(speeds) - 2)
    if is_round or max(speeds, default=0) >= UNLIKELY_SPEED:
        message = Text(
            "The URDF's speed of {speed:g} rad/s looks like a placeholder, but takes are judged "
            "by it. Give the real joint speeds (--joint-speeds).",
            speed=commonest if is_round else max(speeds),
        )
        notices.append(ArmNotice(code="speeds_doubtful", message=message))
    return notices


def _of_tips(flanges: Flanges, mounts: dict[str, Mount], has_tool: bool) -> list[ArmNotice]:
    on_fingers = {tip: flange for tip in mounts if (flange := flanges.before_finger(tip))}
    beyond = {tip: mount.flange for tip, mount in mounts.items() if mount.beyond_gripper}
    if on_fingers:
        message = Text(
            "The tip ({tips}) seems to be on a finger, whose joint then counts as the arm's. If it "
            "is, name the flange ({flanges}) as the tip.",
            tips=listed(list(on_fingers)),
            flanges=listed(list(on_fingers.values())),
        )
    elif beyond and not has_tool:
        message = Text(
            "The tip ({tips}) seems to lie at the end of another gripper, and the vendor's is put "
            "on top of that. To put it in that one's place, name the flange ({flanges}) as the "
            "tip. To use the robot's own gripper, give the tool (--tool), such as 0,0,0.",
            tips=listed(list(beyond)),
            flanges=listed(list(beyond.values())),
        )
    else:
        return []
    return [ArmNotice(code="tip_on_gripper", message=message)]


def _of_directions(mounts: dict[str, Mount]) -> list[ArmNotice]:
    axes = []
    for tip, mount in mounts.items():
        if mount.turned or mount.guessed:
            axis = int(abs(mount.turn[:3, 2]).argmax())
            axes.append(f"{tip} {'-' if mount.turn[axis, 2] < 0 else '+'}{'XYZ'[axis]}")
    message = Text(
        "The gripper is taken to point away from the arm along this axis of the tip: {axes}. If "
        "it does not, give the tool (--tool) with its rotation.",
        axes=listed(axes),
    )
    return [ArmNotice(code="tool_direction", message=message)] if axes else []
