"""The arms that are known by name, from their makers' published tables.

Their joints, roots and tips are those of the makers' own URDFs, so that joint values and a base
mean the same on the real robot. docs/reference/arms.md names the sources.
"""

import re
from dataclasses import dataclass
from math import pi, radians, tau

from umi_daemon.kinematics.transforms import shifted, transform_of, turned
from umi_daemon.model.arm import Arm, Joint, Transform

# The closed fingertips of the vendor's gripper on its adapter. A flange has Z along the tool and X
# to the gripper's underside, where our TCP has X along the tool and Z up.
VENDOR_TOOL = transform_of(shifted((0.036575, 0, 0.2129217)) @ turned((0, -pi / 2, 0)))


@dataclass(frozen=True)
class Row:
    """Modified Denavit-Hartenberg: `a` and `alpha` lead to the joint, along and about X."""

    joint: str
    a_m: float
    alpha_deg: float
    d_m: float
    limits: tuple[float, float]
    speed: float
    added_deg: float = 0

    @property
    def origin(self) -> Transform:
        across = shifted((self.a_m, 0, 0)) @ turned((radians(self.alpha_deg), 0, 0))
        along = shifted((0, 0, self.d_m)) @ turned((0, 0, radians(self.added_deg)))
        return transform_of(across @ along)


@dataclass(frozen=True)
class BuiltIn:
    name: str
    root: str
    tip: str
    flange_m: float  # from the last joint to the tip, along Z
    rows: tuple[Row, ...]

    @property
    def arm(self) -> Arm:
        joints = [
            Joint(name=r.joint, origin=r.origin, axis=(0, 0, 1), limits=r.limits, speed=r.speed)
            for r in self.rows
        ]
        flange = transform_of(shifted((0, 0, self.flange_m)))
        return Arm(joints=joints, tip=self.tip, tip_origin=flange, tool=VENDOR_TOOL)


BUILT_IN = {
    # UR publishes the classic form, so each `a` and `alpha` is one row further down here. Its
    # base_link is half a turn from the base of that table.
    "ur5e": BuiltIn(
        name="UR5e",
        root="base_link",
        tip="tool0",
        flange_m=0,
        rows=(
            Row("shoulder_pan_joint", 0, 0, 0.1625, (-tau, tau), pi, added_deg=180),
            Row("shoulder_lift_joint", 0, 90, 0, (-tau, tau), pi),
            Row("elbow_joint", -0.425, 0, 0, (-pi, pi), pi),
            Row("wrist_1_joint", -0.3922, 0, 0.1333, (-tau, tau), pi),
            Row("wrist_2_joint", 0, 90, 0.0997, (-tau, tau), pi),
            Row("wrist_3_joint", 0, -90, 0.0996, (-tau, tau), pi),
        ),
    ),
    "fr3": BuiltIn(
        name="FR3",
        root="fr3_link0",
        tip="fr3_link8",
        flange_m=0.107,
        rows=(
            Row("fr3_joint1", 0, 0, 0.333, (-2.7437, 2.7437), 2.62),
            Row("fr3_joint2", 0, -90, 0, (-1.7837, 1.7837), 2.62),
            Row("fr3_joint3", 0, 90, 0.316, (-2.9007, 2.9007), 2.62),
            Row("fr3_joint4", 0.0825, 90, 0, (-3.0421, -0.1518), 2.62),
            Row("fr3_joint5", -0.0825, -90, 0.384, (-2.8065, 2.8065), 5.26),
            Row("fr3_joint6", 0, 90, 0, (0.5445, 4.5169), 4.18),
            Row("fr3_joint7", 0.088, 90, 0, (-3.0159, 3.0159), 5.26),
        ),
    ),
    # Its URDFs say 5 rad/s, but the maker's SDK accepts no more than 3.
    "piper": BuiltIn(
        name="Piper",
        root="base_link",
        tip="link6",
        flange_m=0,
        rows=(
            Row("joint1", 0, 0, 0.123, (-2.6179, 2.6179), 3),
            Row("joint2", 0, -90, 0, (0, 3.14), 3, added_deg=-172.22),
            Row("joint3", 0.28503, 0, 0, (-2.967, 0), 3, added_deg=-102.78),
            Row("joint4", -0.02198, 90, 0.25075, (-1.745, 1.745), 3),
            Row("joint5", 0, -90, 0, (-1.22, 1.22), 3),
            Row("joint6", 0, 90, 0.091, (-2.0944, 2.0944), 3),
        ),
    ),
}


def plain_name(typed: str) -> str:
    """From any letter case and spacing, such as `UR 5e`."""
    return re.sub(r"[\s_-]", "", typed).lower()


def built_in(name: str) -> BuiltIn | None:
    return BUILT_IN.get(plain_name(name))
