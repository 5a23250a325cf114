"""The robot that is to repeat the takes: what a user says of it, what it is, where it stands, and
what it cannot follow. Metres and radians, unless a name says otherwise.

Projects and datasets keep these values, so a later version may only add a field with a default.
"""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from umi_daemon.model.base import Choice, Model, Name
from umi_daemon.model.poses import Vector
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Translated

# An arm follows a hand if its TCP stays so near to it.
TOLERANCE_M = 0.005
TOLERANCE_DEG = 3.0

MAX_JOINTS = 16
MAX_URDF_BYTES = 2_000_000

Transform = tuple[float, float, float, float, float, float, float]  # x, y, z, qw, qx, qy, qz
JointValues = Annotated[list[float], Field(max_length=MAX_JOINTS)]


class Mounting(Choice):
    UPRIGHT = "upright"
    HANGING = "hanging"


class ArmOptions(Model):
    """Each field is also a field of the API and a flag, with its description as the help."""

    robot: Annotated[str, Field(max_length=MAX_URDF_BYTES)] | None = Field(
        default=None, description="The arm: ur5e, fr3, piper, or the text of a URDF"
    )
    tip: Annotated[list[Name], Field(max_length=2)] = Field(
        default=[],
        description="The URDF's link that carries the gripper; with two arms in the file, one for "
        "each. By default, the flange",
    )
    tool: Annotated[list[float], Field(max_length=7)] | None = Field(
        default=None,
        description="The closed fingertips in the tip's frame: x, y, z in metres, and perhaps qw, "
        "qx, qy, qz. By default, the vendor's gripper on its adapter",
    )
    tool_turn_deg: Annotated[float, Field(ge=-360, le=360)] = Field(
        default=0.0, description="How far the gripper is turned on the flange"
    )
    joint_speeds: Annotated[list[Annotated[float, Field(gt=0)]], Field(max_length=MAX_JOINTS)] = (
        Field(
            default=[],
            description="The fastest that the joints may move, in rad/s or m/s: one for all, or "
            "one for each. By default, the arm's own",
        )
    )
    max_opening_mm: Annotated[float, Field(ge=5, le=1000)] | None = Field(
        default=None,
        description="The widest that the robot's jaws open. By default, as wide as the hand-held "
        "gripper's",
    )
    tool_radius_mm: Annotated[float, Field(ge=0, le=500)] = Field(
        default=40.0,
        description="Of a gripper's body, to tell when the two collide; 0 checks nothing",
    )
    mounting: Mounting = Field(
        default=Mounting.UPRIGHT, description="How the arm is mounted, if its base is searched for"
    )
    base: dict[Side, Transform] = Field(
        default={},
        description="Each arm's root in the dataset's frame. By default it is searched for",
    )
    posture: dict[Side, JointValues] = Field(
        default={},
        description="Joint values that each arm keeps near to, which choose its elbow's and "
        "wrist's side. By default they are searched for",
    )


class Joint(Model):
    name: str
    slides: bool = False  # or else it turns
    origin: Transform  # in the frame of the joint before, or the root's; fixed joints are folded in
    axis: Vector  # of unit length
    limits: tuple[float, float] | None  # None if it turns without end; equal ones hold it still
    speed: float  # the most, each second


class Arm(Model):
    """A serial chain. Its TCP is at `base * FK(joints) * tool`, where FK ends at the tip."""

    joints: list[Joint]  # from the root on
    tip: str
    tip_origin: Transform  # in the last joint's frame
    tool: Transform  # our TCP in the tip's frame


class ArmNotice(Translated):
    code: str
    message: str


class Robot(Model):
    """What `ArmOptions` come to. It has an arm for each hand, even if a dataset uses only one."""

    name: str
    arms: dict[Side, Arm]
    one_base: bool = False  # both arms are in one file, and so move together
    max_opening_m: float | None = None
    tool_radius_m: float = 0.04
    notices: list[ArmNotice] = []  # what was assumed, such as a speed that looks like a placeholder


class Stand(Model):
    """Where one arm stands, and how it holds itself."""

    base: Transform  # the root, in the dataset's frame
    posture: list[float]  # joint values at the middle of the work
    searched: bool = True  # or else the base was given


class Placement(Model):
    stands: dict[Side, Stand]  # of the hands that were placed
    # Landmarks of the takes that it was made for, by which someone can find the places on a table.
    middle: Vector  # of all that the fingertips visit
    lowest_m: float  # the lowest that they come, which stands for the table's top
    takes: int


class Hindrance(StrEnum):
    """Why an arm cannot follow."""

    REACH = "reach"
    JOINT_LIMIT = "joint_limit"
    SINGULARITY = "singularity"
    JOINT_SPEED = "joint_speed"
    OPENING = "opening"
    TOOLS_COLLIDE = "tools_collide"


class Trouble(Model):
    """A stretch that the robot cannot follow. Those of different arms or causes may overlap."""

    reason: Hindrance
    side: Side | None  # None if it is of both
    span_s: tuple[float, float]  # from its first instant to the one after its last
    joint: str = ""  # that is at its limit or too fast, also at a singularity
    miss_mm: float = 0  # the worst: of the TCP, of the opening, or how deep the tools overlap
    miss_deg: float = 0
    slow_down: float | None = None  # so many times slower, the joint would keep up
