"""The target arm as flags, for every command that takes one."""

import math
import os
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from umi_daemon.cli.flags import flag_for, invalid_option, validated, with_fields, with_groups
from umi_daemon.cli.paths import typed_path
from umi_daemon.cli.saved_placement import read_placement, require_same_arm
from umi_daemon.model.arm import MAX_URDF_BYTES, ArmOptions, Mounting, Transform
from umi_daemon.model.errors import InvalidInputError, invalid_file
from umi_daemon.model.slots import Side
from umi_daemon.model.terminal import printable

FIELDS = ArmOptions.model_fields
AS_THEY_ARE = ("tool_turn_deg", "max_opening_mm", "tool_radius_mm", "mounting")


def _help(field: str) -> str:
    return f"{FIELDS[field].description}."


@with_fields(flag_for(name, FIELDS[name]) for name in AS_THEY_ARE)
def _plain_flags(**fields: Any) -> dict[str, Any]:
    return fields


@with_groups(fields=_plain_flags)
def arm_flags(
    robot: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="The target arm: ur5e, fr3, piper, or a URDF file."),
    ] = None,
    tip: Annotated[list[str] | None, Option(metavar="[SIDE=]LINK", help=_help("tip"))] = None,
    tool: Annotated[str | None, Option(metavar="X,Y,Z,...", help=_help("tool"))] = None,
    joint_speeds: Annotated[
        str | None,
        Option("--joint-speeds", "--joint-speed", metavar="SPEED,...", help=_help("joint_speeds")),
    ] = None,
    base: Annotated[
        list[str] | None,
        Option(
            metavar="[SIDE=]X,Y,Z,HEADING",
            help="Where an arm's root is in the dataset's frame, in metres, and its heading in "
            "degrees, or qw, qx, qy, qz. By default it is searched for.",
        ),
    ] = None,
    posture: Annotated[
        list[str] | None, Option(metavar="[SIDE=]VALUE,...", help=_help("posture"))
    ] = None,
    placement: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Take the bases and postures from a dataset's meta/robot.json, or from the JSON "
            "of umi fit.",
        ),
    ] = None,
    *,
    fields: dict[str, Any],
) -> dict[str, Any]:
    """The fields of `ArmOptions` that differ from their defaults."""
    saved = read_placement(typed_path(placement)) if placement else None
    stands = saved.arms if saved else {}
    bases = {
        side: _base(numbers, fields["mounting"])
        for side, numbers in _for_each_side("--base", base or []).items()
    }
    fields |= {
        "robot": None if robot is None else _name_or_text(robot),
        "tip": tip or [],
        "tool": None if tool is None else _numbers("--tool", tool),
        "joint_speeds": [] if joint_speeds is None else _numbers("--joint-speeds", joint_speeds),
        "base": {side: stand.base for side, stand in stands.items()} | bases,
        "posture": {side: stand.posture for side, stand in stands.items() if stand.posture}
        | _for_each_side("--posture", posture or []),
    }
    given = {name: value for name, value in fields.items() if value != FIELDS[name].default}
    if placement and saved and robot:
        require_same_arm(placement, saved, arm_options(**given))
    return given


def arm_options(**flags: object) -> ArmOptions:
    return validated(ArmOptions, **flags)


def _name_or_text(typed: str) -> str:
    """A URDF is passed on with only its kinematics, which is all that a daemon needs to keep."""
    from umi_daemon.kinematics.built_in import BUILT_IN, built_in, plain_name
    from umi_daemon.kinematics.urdf import Urdf
    from umi_daemon.kinematics.urdf_xml import decoded, outline_of

    if built_in(typed):
        return plain_name(typed)
    path = typed_path(typed)
    if not typed.strip() or not os.path.lexists(path):
        raise invalid_option(
            f"--robot: there is no file or built-in arm “{printable(typed[:200])}”. Give "
            f"{', '.join(BUILT_IN)}, or the path of a URDF"
        )
    if path.is_dir():
        raise invalid_file(path, "this is a folder; name the .urdf file in it")
    with path.open("rb") as file:
        content = file.read(MAX_URDF_BYTES + 1)
    try:
        outline = outline_of(decoded(content))
        Urdf(outline)
    except InvalidInputError as error:
        raise invalid_file(path, error.message) from None
    return outline.as_urdf()


def _numbers(flag: str, typed: str) -> list[float]:
    """Also as they are pasted from JSON or a document, or typed on a Chinese keyboard."""
    plain = unicodedata.normalize("NFKC", typed).replace("\N{MINUS SIGN}", "-")
    try:
        numbers = [float(word) for word in re.split(r"\s*,\s*|\s+", plain.strip("[]() \t\r\n"))]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise invalid_option(f"{flag}: give numbers with commas between them, and no units")
    return numbers


def _for_each_side(flag: str, arguments: list[str]) -> dict[Side, list[float]]:
    """One that names no side is for both, and two such are for the left and the right."""
    unnamed = [_numbers(flag, each) for each in arguments if "=" not in each]
    named = [each.split("=", 1) for each in arguments if "=" in each]
    try:
        sides = {Side(side): _numbers(flag, numbers) for side, numbers in named}
    except ValueError:
        raise invalid_option(f"{flag}: before the = put left or right") from None
    if len(arguments) > len(Side) or len(sides) < len(named) or (named and unnamed):
        raise invalid_option(f"{flag}: give it once with left= and once with right=")
    return sides or dict(zip(Side, unnamed * 2, strict=False))


def _base(numbers: list[float], mounting: Mounting) -> Transform:
    match numbers:
        case [x, y, z, heading_deg]:
            half_rad = math.radians(heading_deg) / 2
            cos, sin = round(math.cos(half_rad), 9), round(math.sin(half_rad), 9)
            if mounting is Mounting.HANGING:  # half a turn about its own X, which keeps the heading
                return x, y, z, 0.0, cos, sin, 0.0
            return x, y, z, cos, 0.0, 0.0, sin
        case [x, y, z, qw, qx, qy, qz]:
            return x, y, z, qw, qx, qy, qz
    raise invalid_option("--base: give x,y,z,heading or x,y,z,qw,qx,qy,qz")
