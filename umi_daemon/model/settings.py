"""A project's capture settings, which its first take freezes."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from umi_daemon.model.addresses import BRIDGE, DUMPED_WITHOUT_SECRETS, holds_secret
from umi_daemon.model.base import Choice, Identifier, Model, Name
from umi_daemon.model.calibration import Pixels
from umi_daemon.model.invalid import FILL_IN, WrongValueError
from umi_daemon.model.robot_limits import (
    MAX_ARMS,
    MAX_CAMERA_FPS,
    MAX_CAMERAS,
    MAX_FPS,
    MAX_JOINTS,
    MAX_VECTOR_VALUES,
)
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.slots import (
    DATASET_FPS,
    GRIPPER_CAMERA_SIZE,
    GRIPPER_SLOTS,
    HEAD_FPS,
    TACTILE_FPS,
    TACTILE_SLOTS,
    WRIST_FPS,
    CaptureMode,
    Mount,
    Size,
)
from umi_daemon.model.text import Text

EEF_VALUES = ("x", "y", "z", "qw", "qx", "qy", "qz", "gripper")

# LeRobot's columns and our own. Only the stream that would fill one anyway may be given its name.
RESERVED_COLUMNS: dict[str, RobotStream | None] = {
    **dict.fromkeys(("timestamp", "frame_index", "episode_index", "index", "task_index", "task")),
    **dict.fromkeys(("capture_time", "sync_error_ms", "valid", "subtask_index")),
    "observation.state": RobotStream.QPOS,
    "action": RobotStream.ACTION_QPOS,
}

# Counted in a pattern, as `\w{0,63}`, each would take 7 MB: all of Unicode's letters, 63 times.
_Short = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64)]
Key = Annotated[_Short, StringConstraints(pattern=r"^[A-Za-z]\w*$")]
Column = Annotated[_Short, StringConstraints(pattern=r"^[A-Za-z][\w.]*$")]
CameraSource = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True,
        pattern=r"^((/dev/|(?i:https?)://)\P{C}*|(?i:bridge))$",
        max_length=500,
    ),
    AfterValidator(lambda source: BRIDGE if source.lower() == BRIDGE else source),
    DUMPED_WITHOUT_SECRETS,
]


class Quality(Choice):
    HIGH = "high"
    STANDARD = "standard"
    COMPACT = "compact"


class TactileOrientation(Choice):
    LANDSCAPE = "landscape"
    PORTRAIT = "portrait"

    @property
    def quarter_turns(self) -> int:
        """Anticlockwise, after the recipe."""
        return int(self is TactileOrientation.PORTRAIT)


class HeadsetImage(Choice):
    """The operator's declaration: no headset app says which it sends."""

    FISHEYE = "fisheye"
    UNDISTORTED = "undistorted"


class ActionSource(Choice):
    COMMAND = "command"
    NEXT_STATE = "next_state"


class Trainer(Choice):
    """The training code that a dataset is for."""

    LEROBOT = "lerobot"
    UMI = "umi"
    GROOT = "groot"


class CameraFormat(Model):
    width: Pixels
    height: Pixels
    fps: Annotated[int, Field(ge=1, le=MAX_CAMERA_FPS)]

    @property
    def size(self) -> Size:
        return (self.width, self.height)


class RobotCamera(CameraFormat):
    """`source` is `bridge`, a V4L2 node, or an MJPEG stream's URL, shown without its secrets."""

    source: CameraSource = Field(repr=False)


class RobotTopics(Model):
    """Where a bridge finds the robot's values and pictures."""

    transport: Literal["zmq", "ros1", "ros2"]
    streams: dict[RobotStream, Annotated[dict[Name, Name], Field(max_length=MAX_VECTOR_VALUES)]] = (
        Field(description="For each stream, the topic of each arm, or of one value by its name")
    )
    cameras: dict[Key, Name] = Field(max_length=MAX_CAMERAS, description="Each camera's topic")


class RobotSchema(Model):
    robot_type: Name = Field(description="The robot's name in the dataset")
    fps: int = Field(ge=1, le=MAX_FPS, description="The dataset's rows a second")
    arms: Annotated[
        dict[Key, Annotated[list[Name], Field(min_length=1, max_length=MAX_JOINTS)]],
        Field(min_length=1, max_length=MAX_ARMS, description="Each arm's joint names, in order"),
    ]
    cameras: dict[Key, RobotCamera] = Field(
        max_length=MAX_CAMERAS,
        description="By name, each camera's source, width, height and fps",
    )
    columns: Annotated[
        dict[RobotStream, Column | None],
        Field(description="Each stream's column, or null for a stream that the robot lacks"),
    ]
    min_episode_frames: int = Field(
        ge=1, le=100_000, description="A take with fewer rows is flagged"
    )
    action_source: ActionSource = Field(
        default=ActionSource.COMMAND, description="What the dataset's action is made of"
    )
    names: dict[
        RobotStream, Annotated[list[Name], Field(min_length=1, max_length=MAX_VECTOR_VALUES)]
    ] = Field(
        default={},
        exclude_if=lambda names: not names,
        description="The names of a stream's values, where they are not those of the arms",
    )
    topics: RobotTopics | None = Field(
        default=None,
        exclude_if=lambda topics: topics is None,
        description="Where a bridge finds the robot's values and pictures",
    )
    replay_of: Identifier | None = Field(
        default=None,
        exclude_if=lambda dataset: dataset is None,
        description="Set by a replay, to recognise its dataset. Values are exported as they came",
    )

    def __eq__(self, other: object) -> bool:
        """The order of the arms is that of the values, and dicts are equal in any order."""
        return (
            isinstance(other, RobotSchema)
            and super().__eq__(other)
            and [*self.arms] == [*other.arms]
        )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        """Leaving a stream out takes a null, so that none is forgotten."""
        commanded = self.action_source is ActionSource.COMMAND
        needed = (stream for stream in RobotStream if commanded or not stream.is_command)
        if missing := ", ".join(stream for stream in needed if stream not in self.columns):
            raise ValueError(f"columns: missing {missing} (null if the robot has no such stream)")
        if RobotStream.QPOS not in self.streams:
            raise WrongValueError("columns.qpos", FILL_IN)
        if commanded and not self.command_stream:
            advice = Text("fill it in, or take the actions from the next row's state")
            raise WrongValueError("columns.action_qpos", advice)
        return self

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        owners = dict(RESERVED_COLUMNS)
        for stream, column in self.streams.items():
            if "image" in column:
                advice = Text("leave out the word “image”, or LeRobot takes it for a camera")
                raise WrongValueError(f"columns.{stream}", advice)
            if owners.setdefault(column, stream) is not stream:
                advice = Text("the name {name} is taken; choose another", name=column)
                raise WrongValueError(f"columns.{stream}", advice)
        lists = {f"arms.{arm}": joints for arm, joints in self.arms.items()}
        lists |= {f"names.{stream}": names for stream, names in self.names.items()}
        for field, names in lists.items():
            name, count = Counter(names).most_common(1)[0]
            if count > 1:
                advice = Text("{name} is named twice; give each its own name", name=name)
                raise WrongValueError(field, advice)
        return self

    @model_validator(mode="after")
    def _refers_to_what_it_declares(self) -> Self:
        _require_declared("names", self.names, self.streams)
        if self.topics:
            _require_declared("topics.cameras", self.topics.cameras, self.cameras)
            _require_declared("topics.streams", self.topics.streams, self.streams)
            for stream, topics in self.topics.streams.items():
                parts = {*self.arms, *self.value_names(stream)}
                _require_declared(f"topics.streams.{stream}", topics, parts)
        return self

    @property
    def streams(self) -> dict[RobotStream, str]:
        """Those that the robot has, with their columns."""
        return {stream: key for stream in RobotStream if (key := self.columns.get(stream))}

    @property
    def command_stream(self) -> RobotStream | None:
        """The commands that make `action`: the joints', or else the end effectors'."""
        return next((stream for stream in self.streams if stream.is_command), None)

    @property
    def longest_silence_s(self) -> float:
        """A state stream that says nothing for longer has stopped."""
        return max(1.0, 3 / self.fps)

    def actions_from(self, override: ActionSource | None) -> ActionSource:
        return override or self.action_source

    def value_names(self, stream: RobotStream) -> list[str]:
        if stream in self.names:
            return self.names[stream]
        joints = stream in (RobotStream.QPOS, RobotStream.ACTION_QPOS)
        return [
            f"{arm}.{name}"
            for arm, joint_names in self.arms.items()
            for name in (joint_names if joints else EEF_VALUES)
        ]


def _require_declared(field: str, used: Iterable[str], declared: Container[str]) -> None:
    for name in used:
        if name not in declared:
            advice = Text("the project has no {name}; remove it or check its spelling", name=name)
            raise WrongValueError(field, advice)


class CaptureSettings(Model):
    capture_mode: CaptureMode = Field(description="Which cameras are recorded")
    eye_resolution: Literal["640x480", "1024x768"] = Field(
        default="640x480", description="The size that the headset's app must send"
    )
    wrist_resolution: Literal["640x480", "1920x1080"] = Field(
        default="640x480", description="The wrist cameras' mode. Each has its own calibration"
    )
    headset_image: HeadsetImage = Field(
        default=HeadsetImage.FISHEYE, description="Your declaration: no app says which it sends"
    )
    mount: Mount = Field(default=Mount.HEAD, description="Where the headset is worn")
    quality: Quality = Field(default=Quality.STANDARD, description="How good exported videos are")
    rectify_tactile: bool = Field(default=True, description="Straighten exported tactile pictures")
    tactile_orientation: TactileOrientation = Field(
        default=TactileOrientation.LANDSCAPE,
        description="Landscape is 700 x 400; portrait is a quarter turn anticlockwise",
    )
    undistort_wrist: bool = Field(default=False, description="Undistort exported wrist pictures")
    robot: RobotSchema | None = Field(default=None, description="The schema of a robot project")

    @model_validator(mode="after")
    def _robot_mode_has_a_schema(self) -> Self:
        if (self.capture_mode is CaptureMode.ROBOT) != (self.robot is not None):
            raise ValueError("robot: needed with capture_mode 'robot', and only with it")
        return self

    @property
    def eye_size(self) -> Size:
        return _size(self.eye_resolution)

    @property
    def wrist_size(self) -> Size:
        """A robot's cameras have no such modes, whatever they are called."""
        return GRIPPER_CAMERA_SIZE if self.robot else _size(self.wrist_resolution)

    @property
    def fps(self) -> int:
        """The rate of the dataset's rows."""
        return self.robot.fps if self.robot else DATASET_FPS

    @property
    def cameras(self) -> dict[str, CameraFormat]:
        """The slots that a take records, in the dataset's order."""
        if self.robot:
            return dict(self.robot.cameras)
        width, height = self.eye_size
        eye = CameraFormat(width=width, height=height, fps=HEAD_FPS)
        return gripper_cameras(self.wrist_size) | dict.fromkeys(self.capture_mode.eye_slots, eye)

    @property
    def camera_sources(self) -> dict[str, str]:
        return {slot: c.source for slot, c in self.robot.cameras.items()} if self.robot else {}

    @property
    def secret_sources(self) -> dict[str, str]:
        """The cameras' addresses that hold a password or a key, whole."""
        return {slot: each for slot, each in self.camera_sources.items() if holds_secret(each)}

    def with_sources(self, sources: Mapping[str, str]) -> Self:
        if not (self.robot and sources):
            return self
        cameras = {
            slot: camera.model_copy(update={"source": sources.get(slot, camera.source)})
            for slot, camera in self.robot.cameras.items()
        }
        return self.model_copy(update={"robot": self.robot.model_copy(update={"cameras": cameras})})


def _size(resolution: str) -> Size:
    width, height = resolution.split("x")
    return (int(width), int(height))


def gripper_cameras(wrist_size: Size = GRIPPER_CAMERA_SIZE) -> dict[str, CameraFormat]:
    width, height = GRIPPER_CAMERA_SIZE
    wrist = CameraFormat(width=wrist_size[0], height=wrist_size[1], fps=WRIST_FPS)
    tactile = CameraFormat(width=width, height=height, fps=TACTILE_FPS)
    return {slot: tactile if slot in TACTILE_SLOTS else wrist for slot in GRIPPER_SLOTS}
