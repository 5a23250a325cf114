"""Calibration values, and the defaults that ship in `calibration/`."""

import math
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveFloat, TypeAdapter, model_validator

from umi_daemon.model.base import Model
from umi_daemon.model.invalid import WrongValueError
from umi_daemon.model.poses import Pose, Vector
from umi_daemon.model.robot_limits import LONGEST_SIDE, SHORTEST_SIDE
from umi_daemon.model.slots import FULL_HD, GRIPPER_CAMERA_SIZE, WRIST_SIZES, Mount, Side, Size
from umi_daemon.model.text import Text

MAX_GRID_NODES = 64  # along either axis
# Of the fingertips when fully open. Beyond these, it was measured wrongly or in another unit.
OPEN_WIDTH_RANGE_MM = (50, 250)
CENTRE_TOLERANCE = 0.15  # of the picture's width and height, as in firmware 1.3.1
MAX_TCP_OFFSET_M = 1  # the maker's is 0.2

Pixels = Annotated[int, Field(ge=SHORTEST_SIDE, le=LONGEST_SIDE)]
GridRow = Annotated[list[tuple[float, float]], Field(min_length=2, max_length=MAX_GRID_NODES)]


class Fisheye(Model):
    """OpenCV's fisheye model, in pixels."""

    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    k: tuple[float, float, float, float]


class FisheyeSource(StrEnum):
    """Whose lens a wrist camera's fisheye values describe."""

    OWN = "own"
    REFERENCE = "reference"  # the maker's values for a typical lens
    OTHER_SIZE = "other_size"  # no values: the gripper has some only for another picture size
    NONE = "none"


# What a gripper holds in place of its own calibration, in words.
NOT_OWN_FISHEYE = {
    FisheyeSource.REFERENCE: "the gripper holds only the maker's reference values",
    FisheyeSource.OTHER_SIZE: "the gripper holds values only for another picture size",
    FisheyeSource.NONE: "the gripper holds no values",
}


class TactileRecipe(Model):
    """The source pixel `[x, y]` of each node of an even grid, from corner to corner of the output.

    The order of the nodes expresses any rotation or mirror. A 2 x 2 grid is a homography.
    """

    source_size: tuple[Pixels, Pixels] = GRIPPER_CAMERA_SIZE
    output_size: tuple[Pixels, Pixels] = (700, 400)
    grid: Annotated[list[GridRow], Field(min_length=2, max_length=MAX_GRID_NODES)]

    @model_validator(mode="after")
    def _grid_covers_an_area(self) -> Self:
        if len({len(row) for row in self.grid}) > 1:
            raise WrongValueError("grid", Text("every row needs the same number of points"))
        corners = [self.grid[0][0], self.grid[0][-1], self.grid[-1][-1], self.grid[-1][0]]
        turns = [
            (bx - ax) * (cy - by) - (by - ay) * (cx - bx)
            for (ax, ay), (bx, by), (cx, cy) in ((corners * 2)[i : i + 3] for i in range(4))
        ]
        if min(turns) <= 0 <= max(turns):
            advice = Text("its corners cross or lie on a line; list each row in order")
            raise WrongValueError("grid", advice)
        for axis, pixels in zip(zip(*corners, strict=True), self.source_size, strict=True):
            # Fractions of the picture, or pixels of a larger one, would give blank videos.
            if max(axis) - min(axis) <= 1 or not -pixels / 2 < min(axis) < max(axis) < 1.5 * pixels:
                size = "{}x{}".format(*self.source_size)
                advice = Text("its points must be [x, y] in pixels of the {size} source", size=size)
                raise WrongValueError("grid", advice)
        return self


class GripperGeometry(Model):
    """From the maker's model of the gripper. A user can measure the open width."""

    finger_length_m: PositiveFloat  # from the hinges forward to the closed tips
    hinge_offset_m: float  # of each hinge from the middle
    open_width_m: PositiveFloat
    wrist_camera: Pose  # in the TCP's frame. It looks along its Z, with X right and Y down

    @property
    def open_width_mm(self) -> float:
        return round(1000 * self.open_width_m, 3)


class Box(Model):
    low: Vector
    high: Vector

    def mirrored(self) -> "Box":
        (x0, y0, z0), (x1, y1, z1) = self.low, self.high
        return Box(low=(x0, -y1, z0), high=(x1, -y0, z1))

    def overshoot(self, point: Vector) -> Vector:
        """How far `point` lies beyond the box on each axis, with its sign; all zero inside."""
        x, y, z = (
            value - min(max(value, low), high)
            for value, low, high in zip(point, self.low, self.high, strict=True)
        )
        return (x, y, z)


def _profile(name: str) -> bytes:
    return (files("umi_daemon") / "profiles" / name).read_bytes()


@cache
def default_tcp_offsets() -> dict[Side, Pose]:
    return TypeAdapter(dict[Side, Pose]).validate_json(_profile("tcp_offsets.json"))


@cache
def default_fisheye(size: Size = GRIPPER_CAMERA_SIZE) -> Fisheye:
    """The maker's reference, which is no unit's own calibration."""
    name = "wrist_fisheye_1920x1080.json" if size == FULL_HD else "wrist_fisheye.json"
    return Fisheye.model_validate_json(_profile(name))


@cache
def gripper_geometry() -> GripperGeometry:
    return GripperGeometry.model_validate_json(_profile("gripper.json"))


def open_width_problem(width_mm: float) -> Text | None:
    """A gripper's width in metres, centimetres or inches lies far below the range."""
    low, high = OPEN_WIDTH_RANGE_MM
    if low <= width_mm <= high:
        return None
    message = Text(
        "An open width of {width_mm:g} mm is not possible; it must be {low} to {high}. "
        "Give millimetres, not metres, centimetres or inches: for 15 cm, give 150."
    )
    return message.format(width_mm=width_mm, low=low, high=high)


def _possible_width(width_mm: float) -> float:
    if problem := open_width_problem(width_mm):
        raise ValueError(problem)
    return width_mm


OpenWidthMm = Annotated[float, AfterValidator(_possible_width)]


def _possible_offset(offset: Pose) -> Pose:
    if abs(sum(value**2 for value in offset.orientation) - 1) > 1e-3:
        raise ValueError(Text("the orientation is not a unit quaternion"))
    if math.hypot(*offset.position) > MAX_TCP_OFFSET_M:
        raise ValueError(Text("the position is too far from the tracker; give metres"))
    return offset


TcpOffset = Annotated[Pose, AfterValidator(_possible_offset)]


def is_centred(cx: float, cy: float, size: Size) -> bool:
    """Whether a lens with this centre can have been calibrated on pictures of this size."""
    return max(abs(cx / size[0] - 0.5), abs(cy / size[1] - 0.5)) <= CENTRE_TOLERANCE


def size_of(fisheye: Fisheye) -> Size | None:
    """The mode of a wrist camera that this lens is for. No centre fits both."""
    return next((size for size in WRIST_SIZES if is_centred(fisheye.cx, fisheye.cy, size)), None)


def source_of(fisheye: Fisheye) -> FisheyeSource:
    """Knows the reference also as 32-bit floats, and with more digits than the maker prints.

    The centre is left out, since a tool may move it. No real fit repeats the other six values.
    """
    for reference in map(default_fisheye, WRIST_SIZES):
        same_focus = math.dist((fisheye.fx, fisheye.fy), (reference.fx, reference.fy)) < 0.01
        if same_focus and math.dist(fisheye.k, reference.k) < 2e-4:
            return FisheyeSource.REFERENCE
    return FisheyeSource.OWN


@cache
def start_boxes(mount: Mount) -> dict[Side, Box]:
    """Where each TCP must be at the start, in the head's level-heading frame."""
    left = TypeAdapter(dict[Mount, Box]).validate_json(_profile("start_ranges.json"))[mount]
    return {Side.LEFT: left, Side.RIGHT: left.mirrored()}
