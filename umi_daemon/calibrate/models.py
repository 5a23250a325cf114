"""What the calibration procedures are asked, and what they answer."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from umi_daemon.model.base import Choice, Model
from umi_daemon.model.calibration import OPEN_WIDTH_RANGE_MM, Fisheye, FisheyeSource, TactileRecipe
from umi_daemon.model.invalid import WrongValueError
from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE, WRIST_SIZES, Side, Size, size_text
from umi_daemon.model.text import Text, Translated

MIN_VIEWS = 10
MAX_VIEWS = 60

Point = tuple[
    Annotated[float, Field(ge=-1, le=GRIPPER_CAMERA_SIZE[0])],
    Annotated[float, Field(ge=-1, le=GRIPPER_CAMERA_SIZE[1])],
]


class Waved(Choice):
    """What is waved to time the cameras on it."""

    LEFT = "left"
    RIGHT = "right"
    HEAD = "head"


class Finger(Choice):
    """The slot of a tactile sensor: its gripper's side, then its own."""

    LEFT_LEFT = "left_tactile_left"
    LEFT_RIGHT = "left_tactile_right"
    RIGHT_LEFT = "right_tactile_left"
    RIGHT_RIGHT = "right_tactile_right"


class OpenWidth(Model):
    open_width_mm: float = Field(
        description="Between the fully open fingertips, from {} to {}.".format(*OPEN_WIDTH_RANGE_MM)
    )


class Lattice(Model):
    """The inner corners of a checkerboard, or the pins of a plate."""

    columns: Annotated[int, Field(ge=4, le=20)]
    rows: Annotated[int, Field(ge=4, le=20)]

    @property
    def count(self) -> int:
        return self.columns * self.rows


class BoardView(Model):
    corners: list[tuple[float, float]]  # row by row
    size: Size = GRIPPER_CAMERA_SIZE  # of the picture

    @model_validator(mode="after")
    def _lies_in_a_wrist_picture(self) -> Self:
        if self.size not in WRIST_SIZES:
            sizes = ", ".join(map(size_text, WRIST_SIZES))
            raise WrongValueError(
                "size", Text("choose one of {expected_tags}", expected_tags=sizes)
            )
        if not all(-1 <= x <= self.size[0] and -1 <= y <= self.size[1] for x, y in self.corners):
            advice = Text("give pixels of a picture of {size}", size=size_text(self.size))
            raise WrongValueError("corners", advice)
        return self


class BoardViews(Model):
    board: Lattice
    views: Annotated[list[BoardView], Field(max_length=MAX_VIEWS)]

    @model_validator(mode="after")
    def _views_are_of_the_board(self) -> Self:
        if any(len(view.corners) != self.board.count for view in self.views):
            advice = Text("give the board's {count} corners in each", count=self.board.count)
            raise WrongValueError("views", advice)
        if len({view.size for view in self.views}) > 1:
            raise WrongValueError("views", Text("take all pictures at one size"))
        return self


class LensFit(Model):
    fisheye: Fisheye
    error_px: float  # the root mean square reprojection error
    views: int  # those used; one that fits badly is left out
    size: Size = GRIPPER_CAMERA_SIZE  # of the pictures that it is for
    on_backpack: bool = False  # kept there, since the gripper's firmware has no room for it


class GelCorners(Model):
    """In the raw picture: what is to be the top left, top right, bottom right and bottom left."""

    corners: tuple[Point, Point, Point, Point]


class RecipeProposal(Model):
    recipe: TactileRecipe
    preview: str  # the rectified picture, as a JPEG in base64


class MeasuredLatency(Model):
    latency_ms: float
    correlation: float  # of the picture's motion with the pose's; 1 is perfect


class Latencies(Model):
    cameras: dict[str, MeasuredLatency]


class Presence(Choice):
    """What is calibrated is known only of a device that is there."""

    PRESENT = "present"
    UNPLUGGED = "unplugged"
    SILENT = "silent"  # plugged in, or not known to be unplugged
    UNUSED = "unused"  # a camera that the chosen task's project does not capture


class GripperCalibration(Translated):
    presence: Presence
    travel_rad: float | None
    advice: str = ""  # about a travel that is unusual
    zero_in_doubt: bool  # no take starts until the jaws are calibrated again
    open_width_mm: float | None  # None while the gripper is not connected
    open_width_measured: bool  # if not, it is the maker's
    fisheye: Fisheye | None  # only the unit's own
    fisheye_source: FisheyeSource  # of what the gripper holds
    fisheye_on_backpack: bool  # and not in the gripper
    sharpness_baseline: float | None
    tracker: str | None  # its serial
    tracker_bound: bool  # if not, the side is only read off that serial


class Calibration(Model):
    """What is in force for the devices that are connected. None is not calibrated, or not there."""

    wrist_size: Size  # the chosen task's, which lenses, sharpness and latencies are given for
    grippers: dict[Side, GripperCalibration]
    recipes: dict[str, TactileRecipe | None]  # by slot
    latencies_ms: dict[str, float | None]  # by slot, as measured; exports estimate the others
    cameras: dict[str, Presence]  # by slot
    under_way: bool  # a step is measuring or storing, for whoever asked
