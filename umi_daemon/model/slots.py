"""The parts of a rig, and which of them each capture mode records."""

from umi_daemon.model.base import Choice
from umi_daemon.model.text import Text

Size = tuple[int, int]  # width, height

GRIPPER_CAMERA_SIZE: Size = (640, 480)
FULL_HD: Size = (1920, 1080)  # a wrist camera's other mode, which is another crop of its sensor
WRIST_SIZES = (GRIPPER_CAMERA_SIZE, FULL_HD)
WRIST_FPS = 30
HEAD_FPS = 30
TACTILE_FPS = 120
DATASET_FPS = 30


class Side(Choice):
    LEFT = "left"
    RIGHT = "right"

    @property
    def text(self) -> Text:
        return Text("left") if self is Side.LEFT else Text("right")


class Mount(Choice):
    HEAD = "head"
    NECK = "neck"


class Body(Choice):
    """What the headset reports a pose for."""

    HEAD = "head"
    LEFT_TRACKER = "left_tracker"
    RIGHT_TRACKER = "right_tracker"


TRACKERS = {Side.LEFT: Body.LEFT_TRACKER, Side.RIGHT: Body.RIGHT_TRACKER}

# A slot is a camera's place, named like its key in the dataset. A robot project names its own.
WRIST_SLOTS = {side: f"{side}_wrist" for side in Side}
EYE_SLOTS = {side: f"head_{side}" for side in Side}
TACTILE_SLOTS = tuple(f"{hand}_tactile_{finger}" for hand in Side for finger in Side)
GRIPPER_SLOTS = (
    WRIST_SLOTS[Side.LEFT],
    *TACTILE_SLOTS[:2],
    WRIST_SLOTS[Side.RIGHT],
    *TACTILE_SLOTS[2:],
)
CAMERA_GROUPS = {
    "wrist": tuple(WRIST_SLOTS.values()),
    "tactile": TACTILE_SLOTS,
    "head": tuple(EYE_SLOTS.values()),
}


class GripperSlot(Choice):
    LEFT_WRIST = "left_wrist"
    LEFT_TACTILE_LEFT = "left_tactile_left"
    LEFT_TACTILE_RIGHT = "left_tactile_right"
    RIGHT_WRIST = "right_wrist"
    RIGHT_TACTILE_LEFT = "right_tactile_left"
    RIGHT_TACTILE_RIGHT = "right_tactile_right"


class CaptureMode(Choice):
    DUAL_GRIPPER = "dual_gripper"
    DUAL_GRIPPER_STEREO = "dual_gripper_stereo"
    DUAL_GRIPPER_RIGHT_EYE = "dual_gripper_right_eye"
    ROBOT = "robot"

    @property
    def eye_slots(self) -> tuple[str, ...]:
        match self:
            case CaptureMode.DUAL_GRIPPER_STEREO:
                return tuple(EYE_SLOTS.values())
            case CaptureMode.DUAL_GRIPPER_RIGHT_EYE:
                return (EYE_SLOTS[Side.RIGHT],)
            case _:
                return ()


def size_text(size: Size) -> str:
    return "{}x{}".format(*size)


def at_size(name: str, wrist_size: Size) -> str:
    """The key of what is calibrated in each mode of a wrist camera: `XCA28Z0023m/1920x1080`."""
    return f"{name}/{size_text(wrist_size)}" if name and wrist_size == FULL_HD else name


def side_of_number(number: int) -> Side:
    """The maker numbers left parts odd and right parts even."""
    return Side.LEFT if number % 2 else Side.RIGHT
