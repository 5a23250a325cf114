"""`--placement`: the bases and postures of a fit or a dataset, and the arm that they were for."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field

from umi_daemon.export.plan.arm import pose_trait
from umi_daemon.model.arm import ArmOptions, JointValues, Robot, Transform
from umi_daemon.model.base import Model
from umi_daemon.model.errors import invalid_file
from umi_daemon.model.slots import Side
from umi_daemon.model.terminal import printable

IN_A_DATASET = "meta/robot.json"
MAX_BYTES = 200_000_000  # a fit lists every take, and so outgrows what `read_json` takes
WHAT_TO_GIVE = f"give a dataset's {IN_A_DATASET}, or what umi fit --json prints"


class SavedArm(Model):
    model_config = ConfigDict(extra="ignore")

    base: Transform
    posture: JointValues | None = None
    joints: list[str] | None = None
    tip: str | None = None
    tool: Transform | None = None
    speeds: JointValues = []


class SavedPlacement(Model):
    """What a dataset's meta/robot.json and the JSON of `umi fit` have in common."""

    model_config = ConfigDict(extra="ignore")

    robot: str = "another arm"
    arms: Annotated[dict[Side, SavedArm], Field(min_length=1)]
    max_opening_m: float | None = None
    tool_radius_m: float = 0


def read_placement(path: Path) -> SavedPlacement:
    if path.is_dir() and not (path / IN_A_DATASET).exists():
        raise invalid_file(path, f"this is no dataset in joint space; {WHAT_TO_GIVE}")
    path = path / IN_A_DATASET if path.is_dir() else path
    with path.open("rb") as file:
        content = file.read(MAX_BYTES)
    try:
        return SavedPlacement.model_validate(json.loads(content))
    except json.JSONDecodeError as error:
        problem = f"it is not JSON, from line {error.lineno} on"
    except (ValueError, RecursionError):
        problem = "holds no placement"
    raise invalid_file(path, f"{problem}; {WHAT_TO_GIVE}")


def require_same_arm(path: Path, saved: SavedPlacement, options: ArmOptions) -> None:
    """A flag that is forgotten would give joints for a gripper that the robot does not have."""
    from umi_daemon.kinematics.robots import robot_of

    robot = robot_of(options.model_copy(update={"base": {}, "posture": {}}))
    for side, was in saved.arms.items():
        if was.joints not in (None, [joint.name for joint in robot.arms[side].joints]):
            problem = (
                f"this placement is for other joints, those of {saved.robot}. Give the --robot "
                "and --tip that it was made with, or leave --placement out"
            )
            raise invalid_file(path, printable(problem))
    if flags := " ".join(_forgotten(saved, robot, options)):
        problem = (
            f"this placement was made with {flags}. Repeat that, or give other values. To keep "
            "only where the arms stand, give --base in the place of --placement"
        )
        raise invalid_file(path, printable(problem))


def _forgotten(saved: SavedPlacement, robot: Robot, options: ArmOptions) -> Iterator[str]:
    """A flag that is given is meant. A limit counts only if it was stricter."""
    arms = [(was, robot.arms[side]) for side, was in saved.arms.items()]
    if any(was.tip not in (None, now.tip) for was, now in arms):
        if not options.tip:
            yield "--tip " + ",".join(dict.fromkeys(was.tip or now.tip for was, now in arms))
    elif not (options.tool or options.tool_turn_deg):
        tools = [was.tool for was, now in arms if was.tool and _differ(was.tool, now.tool)]
        if tools:
            alike = not any(_differ(tools[0], was.tool or now.tool) for was, now in arms)
            yield f"--tool {_typed(tools[0])}" if alike else "--tool or --tool-turn-deg"
    slower = [
        was.speeds
        for was, now in arms
        if any(speed < joint.speed for speed, joint in zip(was.speeds, now.joints, strict=False))
    ]
    if slower and not options.joint_speeds:
        yield f"--joint-speeds {_typed(slower[0] if len({*slower[0]}) > 1 else slower[0][:1])}"
    if saved.max_opening_m and not options.max_opening_mm:
        yield f"--max-opening-mm {1000 * saved.max_opening_m:g}"
    if saved.tool_radius_m > robot.tool_radius_m == ArmOptions().tool_radius_mm / 1000:
        yield f"--tool-radius-mm {1000 * saved.tool_radius_m:g}"


def _differ(one: Transform, other: Transform) -> bool:
    return not math.hypot(*one[3:]) or pose_trait(one) != pose_trait(other)


def _typed(values: Iterable[float]) -> str:
    return ",".join(f"{value:.9g}" for value in values)
