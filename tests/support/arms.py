"""URDFs of our own writing, and Pinocchio as the judge of our kinematics.

Nothing here uses `umi_daemon.kinematics`.
"""

import functools
from math import pi, radians

import numpy as np
import pinocchio
from scipy.spatial.transform import Rotation


def joint(name, parent, child, kind="revolute", xyz=None, rpy=None, axis="0 0 1", **more):
    """`more` has `limits`, `speed` and `mimic`. What is None is left out of the XML."""
    lower, upper = more.get("limits", (-3, 3))
    place = "".join(f' {k}="{_words(v)}"' for k, v in {"xyz": xyz, "rpy": rpy}.items() if v)
    parts = [f'<parent link="{parent}"/><child link="{child}"/>']
    parts += [f"<origin{place}/>"] if place else []
    if kind != "fixed":
        ends = "" if kind == "continuous" else f' lower="{lower}" upper="{upper}"'
        parts += [f'<axis xyz="{axis}"/>'] if axis else []
        parts += [f'<limit effort="10" velocity="{more.get("speed", 3.2)}"{ends}/>']
    parts += [f'<mimic joint="{more["mimic"]}"/>'] if "mimic" in more else []
    return parent, child, f'<joint name="{name}" type="{kind}">{"".join(parts)}</joint>'


def _words(values):
    return values if isinstance(values, str) else " ".join(str(float(each)) for each in values)


def urdf(name, *joints):
    """Of what `joint` returns, with a link for each name that they use."""
    links = dict.fromkeys(link for each in joints for link in each[:2])
    lines = [*(f'<link name="{link}"/>' for link in links), *(each[2] for each in joints)]
    return "\n".join(['<?xml version="1.0"?>', f'<robot name="{name}">', *lines, "</robot>"])


def six_joints(prefix="", parent="base", at=None):
    """An elbow arm of 0.9 m with a spherical wrist. It ends at the link `<prefix>flange`."""
    link = [f"{prefix}link{number}" for number in range(7)]
    return [
        joint(f"{prefix}mount", parent, link[0], "fixed", xyz=at),
        joint(f"{prefix}pan", link[0], link[1], xyz="0 0 0.15"),
        joint(f"{prefix}lift", link[1], link[2], axis="0 1 0", limits=(-2.2, 2.2)),
        joint(f"{prefix}elbow", link[2], link[3], xyz="0 0 0.42", axis="0 1 0", limits=(-2.7, 2.7)),
        joint(f"{prefix}twist", link[3], link[4], xyz="0 0 0.2"),
        joint(f"{prefix}bend", link[4], link[5], xyz="0 0 0.2", axis="0 1 0", limits=(-2.2, 2.2)),
        joint(f"{prefix}roll", link[5], link[6], "continuous", xyz="0 0 0.05"),
        joint(f"{prefix}face", link[6], f"{prefix}flange", "fixed", xyz="0 0 0.03"),
    ]


def gripper(prefix="", on="flange"):
    """With a mimic finger, a camera, and the frame `<prefix>tcp` between the fingertips."""
    hand, slide = f"{prefix}hand", {"xyz": "0 0 0.06", "limits": (0, 0.04), "speed": 0.1}
    return [
        joint(f"{prefix}hand_mount", on, hand, "fixed", rpy="0 0 0.5"),
        joint(f"{prefix}jaw", hand, f"{prefix}finger_a", "prismatic", axis="0 1 0", **slide),
        joint(
            f"{prefix}other_jaw",
            hand,
            f"{prefix}finger_b",
            "prismatic",
            axis="0 -1 0",
            mimic=f"{prefix}jaw",
            **slide,
        ),
        joint(f"{prefix}camera_mount", hand, f"{prefix}camera", "fixed", xyz="-0.05 0 0.02"),
        joint(f"{prefix}tcp_mount", hand, f"{prefix}tcp", "fixed", xyz="0 0 0.12"),
    ]


def _classic_dh(name, joints, a, d, alpha_deg, limits):
    """A joint turns first, and a fixed one then leads on to the next."""
    parts = [joint("half_turn", "base_link", "dh0", "fixed", rpy=(0, 0, pi))]
    for n, each in enumerate(joints):
        child = f"dh{n + 1}" if n + 1 < len(joints) else "tool0"
        onward = {"xyz": (a[n], 0, d[n]), "rpy": (radians(alpha_deg[n]), 0, 0)}
        parts.append(joint(each, f"dh{n}", f"link{n}", limits=limits[n], speed=pi))
        parts.append(joint(f"onward{n}", f"link{n}", child, "fixed", **onward))
    return urdf(name, *parts)


def _modified_dh(name, prefix, root, a, d, alpha_deg, added_deg, limits, speeds, *more):
    parts, parent = [], root
    for n in range(len(a)):
        across = {"xyz": (a[n], 0, 0), "rpy": (radians(alpha_deg[n]), 0, 0)}
        along = {"xyz": (0, 0, d[n]), "rpy": (0, 0, radians(added_deg[n]))}
        parts.append(joint(f"across{n}", parent, f"dh{n}", "fixed", **across))
        parent, bounds = f"{prefix}link{n + 1}", {"limits": limits[n], "speed": speeds[n]}
        parts.append(joint(f"{prefix}joint{n + 1}", f"dh{n}", parent, **along, **bounds))
    return urdf(name, *parts, *more)


def _either_way(*ends):
    return [each if isinstance(each, tuple) else (-each, each) for each in ends]


# By the built-in arm's name, from its maker's table in the form in which that is published.
BUILT_IN_URDFS = {
    "ur5e": _classic_dh(
        "ur5e",
        [
            f"{part}_joint"
            for part in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
        ],
        (0, -0.425, -0.3922, 0, 0, 0),
        (0.1625, 0, 0, 0.1333, 0.0997, 0.0996),
        (90, 0, 0, 90, -90, 0),
        _either_way(2 * pi, 2 * pi, pi, 2 * pi, 2 * pi, 2 * pi),
    ),
    "fr3": _modified_dh(
        "fr3",
        "fr3_",
        "fr3_link0",
        (0, 0, 0, 0.0825, -0.0825, 0, 0.088),
        (0.333, 0, 0.316, 0, 0.384, 0, 0),
        (0, -90, 90, 90, -90, 90, 90),
        (0,) * 7,
        _either_way(2.7437, 1.7837, 2.9007, (-3.0421, -0.1518), 2.8065, (0.5445, 4.5169), 3.0159),
        (2.62, 2.62, 2.62, 2.62, 5.26, 4.18, 5.26),
        joint("fr3_joint8", "fr3_link7", "fr3_link8", "fixed", xyz="0 0 0.107"),
    ),
    "piper": _modified_dh(
        "piper",
        "",
        "base_link",
        (0, 0, 0.28503, -0.02198, 0, 0),
        (0.123, 0, 0, 0.25075, 0, 0.091),
        (0, -90, 0, 90, -90, 90),
        (0, -172.22, -102.78, 0, 0, 0),
        _either_way(2.6179, (0, 3.14), (-2.967, 0), 1.745, 1.22, 2.0944),
        (3,) * 6,
    ),
}
BUILT_IN_TIPS = {"ur5e": "tool0", "fr3": "fr3_link8", "piper": "link6"}

# Its tip is `flange`.
ONE_ARM = urdf("one_arm", *six_joints(), *gripper())
# The same on a rail, whose joint has neither origin nor axis, and so slides along X.
ON_A_RAIL = urdf(
    "on_a_rail",
    joint("rail", "floor", "carriage", "prismatic", axis=None, limits=(-0.5, 0.5), speed=0.8),
    *six_joints(parent="carriage", at="0 0 0.05"),
)
# Their tips are `left_flange` and `right_flange`.
TWO_ARMS = urdf(
    "two_arms",
    *six_joints("left_", at="0 0.3 0"),
    *gripper("left_", "left_flange"),
    *six_joints("right_", at="0 -0.3 0"),
    *gripper("right_", "right_flange"),
)
ON_A_TORSO = urdf(
    "on_a_torso",
    joint("waist", "base", "torso", "prismatic", limits=(0.1, 0.5), speed=0.2),
    *six_joints("left_", "torso", at="0 0.3 0"),
    *six_joints("right_", "torso", at="0 -0.3 0"),
)


def pose(transform):
    """A 4 x 4 matrix from x, y, z, qw, qx, qy, qz."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat([*transform[4:], transform[3]]).as_matrix()
    matrix[:3, 3] = transform[:3]
    return matrix


@functools.cache
def _model(text):
    return pinocchio.buildModelFromXML(text)


def retrace(robot, tip, names, values, base=(0, 0, 0, 1, 0, 0, 0), tool=(0, 0, 0, 1, 0, 0, 0)):
    """`base * FK(values) * tool` by Pinocchio, as `[rows, 4, 4]`.

    `robot` is a URDF's text or a built-in arm's name. `values` has a column for each of `names`.
    """
    model = _model(BUILT_IN_URDFS.get(robot, robot))
    assert all(map(model.existJointName, names)), names
    assert model.existFrame(tip, pinocchio.BODY), tip
    data, frame = model.createData(), model.getFrameId(tip, pinocchio.BODY)
    joints = [model.joints[model.getJointId(name)] for name in names]
    tips, state = [], pinocchio.neutral(model)
    for row in np.atleast_2d(np.asarray(values, float)):
        for each, value in zip(joints, row, strict=True):
            endless = each.nq == 2  # which Pinocchio keeps as a cosine and a sine
            state[each.idx_q : each.idx_q + each.nq] = (
                (np.cos(value), np.sin(value)) if endless else value
            )
        pinocchio.forwardKinematics(model, data, state)
        tips.append(pinocchio.updateFramePlacement(model, data, frame).homogeneous)
    return pose(base) @ np.array(tips) @ pose(tool)


def each_miss(reached, wanted):
    """The distances in mm and the angles in degrees, between two stacks of poses."""
    turns = Rotation.from_matrix(np.swapaxes(reached[:, :3, :3], 1, 2) @ wanted[:, :3, :3])
    apart_m = np.linalg.norm(reached[:, :3, 3] - wanted[:, :3, 3], axis=1)
    return 1000 * apart_m, np.degrees(turns.magnitude())


def misses(reached, wanted):
    """The worst of them."""
    return tuple(values.max() for values in each_miss(reached, wanted))
