"""The target arm of an export in joint space: what tells it from another, and what is shown.

Every command that has export options imports this, so numpy is loaded only for an arm.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Self

from pydantic import Field

from umi_daemon.export.plan.corrections import digest
from umi_daemon.export.plan.findings import Finding
from umi_daemon.model.arm import ArmOptions, Mounting, Placement, Robot, Transform
from umi_daemon.model.base import Model
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text

# Traits, which a dataset stores in plain English.
ARM = Text("the target arm")
CHAIN = Text("the checksum of the arm's joints and tip")
SPEEDS = Text("the list of joint speeds")
TOOL = Text("the tool")
OPENING = Text("the widest opening")
TOOL_RADIUS = Text("the tool's radius")
MOUNTING = Text("the arm's mounting")
BASES = {Side.LEFT: Text("the left arm's base"), Side.RIGHT: Text("the right arm's base")}
POSTURES = {Side.LEFT: Text("the left arm's posture"), Side.RIGHT: Text("the right arm's posture")}
ARM_TRAITS = (
    *(ARM, CHAIN, SPEEDS, TOOL, OPENING, TOOL_RADIUS, MOUNTING),
    *(*BASES.values(), *POSTURES.values()),
)


class ShownArm(Model):
    name: str
    placement: Placement
    words: list[Finding] = Field(description="The placement, in paragraphs to bolt an arm by")
    notices: list[Finding] = Field(description="What was assumed of the arm")

    @classmethod
    def of(cls, robot: Robot, placement: Placement) -> Self:
        from umi_daemon.kinematics.placement_words import placement_words, tool_words

        words = [*placement_words(robot, placement), *tool_words(robot, placement)]
        return cls(
            name=robot.name,
            placement=placement,
            words=[Finding(code="placement", message=each) for each in words],
            notices=[Finding(code=each.code, message=each.message) for each in robot.notices],
        )


def target_of(options: ArmOptions) -> Robot:
    """Every take asks for it, and a URDF is read only for the first."""
    return _robot(options.robot, options.model_dump_json(exclude={"robot"}))


@lru_cache(maxsize=2)
def _robot(robot: str | None, others: str) -> Robot:
    from umi_daemon.kinematics.robots import robot_of

    return robot_of(ArmOptions.model_validate_json(others).model_copy(update={"robot": robot}))


def arm_traits(robot: Robot, hands: list[Side], placement: Placement | None) -> dict[str, str]:
    """A URDF counts by what it comes to, so its meshes and comments may change."""
    arms = [robot.arms[side] for side in hands]
    chains = [
        ([(j.name, j.slides, j.origin, j.axis, j.limits) for j in arm.joints], arm.tip_origin)
        for arm in arms
    ]
    traits: dict[str, str] = {
        ARM: robot.name,
        CHAIN: digest(chains),
        SPEEDS: _each_once(_numbers(joint.speed for joint in arm.joints) for arm in arms),
        TOOL: _each_once(pose_trait(arm.tool) for arm in arms),
        TOOL_RADIUS: f"{1000 * robot.tool_radius_m:g} mm",
        OPENING: f"{1000 * robot.max_opening_m:g} mm" if robot.max_opening_m else "none",
    }
    if placement:
        stands = placement.stands
        hangs = all(_is_upside_down(stand.base) for stand in stands.values())
        traits[MOUNTING] = Mounting.HANGING.value if hangs else Mounting.UPRIGHT.value
        traits |= _stands(
            hands, {s: stands[s].base for s in stands}, {s: stands[s].posture for s in stands}
        )
    return traits


def given_traits(options: ArmOptions, hands: list[Side]) -> dict[str, str]:
    """What the options say of a placement. They agree with any that differs only in the rest."""
    hangs = options.mounting is Mounting.HANGING and not options.base
    mounting: dict[str, str] = {MOUNTING: options.mounting.value} if hangs else {}
    shared = [*options.base.values()] if target_of(options).one_base else []
    bases = dict.fromkeys(hands, shared[0]) if shared else options.base
    return mounting | _stands(hands, bases, options.posture)


def arm_change(trait: str, there: str, now: str) -> Text | None:
    """Why a dataset cannot be added to, for the traits whose values would tell a person nothing."""
    if trait == CHAIN:
        return Text("the arm's joints or tip are not those that it was made with")
    if trait in POSTURES.values():
        return Text("{trait} is not the one that it was made with", trait=trait)
    if trait not in (TOOL, *BASES.values()) or "," not in there or "," not in now:
        return None
    # A tool has a pose for each arm, or one for both.
    old, new = ([[*map(float, e.split(","))] for e in both.split(" / ")] for both in (there, now))
    pairs = [(old[0], new[0]), (old[-1], new[-1])]
    return Text(
        "{trait} is {cm:g} cm and {deg:g}° from the one that it was made with",
        trait=trait,
        cm=round(100 * max(math.dist(one[:3], other[:3]) for one, other in pairs), 2),
        deg=round(max(_turn_deg(one[3:], other[3:]) for one, other in pairs), 2),
    )


def _turn_deg(one: list[float], other: list[float]) -> float:
    """Between two quaternions, by their chord, which their rounding hardly changes."""
    chord = min(math.dist(one, other), math.dist(one, [-value for value in other]))
    return math.degrees(4 * math.asin(chord / 2))


def _stands(
    hands: list[Side], bases: Mapping[Side, Transform], postures: Mapping[Side, Sequence[float]]
) -> dict[str, str]:
    traits: dict[str, str] = {BASES[s]: pose_trait(bases[s]) for s in hands if s in bases}
    return traits | {POSTURES[s]: _numbers(postures[s]) for s in hands if s in postures}


def _is_upside_down(transform: Transform) -> bool:
    qw, qx, qy, qz = transform[3:]
    return qx**2 + qy**2 > qw**2 + qz**2


def pose_trait(transform: Transform) -> str:
    """The same for a quaternion of either sign and any length."""
    turn = [value / math.hypot(*transform[3:]) for value in transform[3:]]
    sign = math.copysign(1, next(value for value in turn if round(value, 4)))
    return _numbers([*transform[:3], *(sign * value for value in turn)])


def _numbers(values: Iterable[float]) -> str:
    return ",".join(f"{round(value, 4) + 0.0:g}" for value in values)


def _each_once(texts: Iterable[str]) -> str:
    return " / ".join(dict.fromkeys(texts))
