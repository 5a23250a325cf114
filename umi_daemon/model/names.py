"""What people call the parts of a rig. Files and the API's fields keep the streams' own names."""

from collections.abc import Callable

from umi_daemon.model.settings import RobotSchema
from umi_daemon.model.text import Text, joined

Naming = Callable[[str], str]  # `stream_words`, or `str` where all are a robot's cameras

# Each fits into a sentence. The console has a caption for each, in `core/names.ts`.
RIG_STREAMS = {
    "left_wrist": Text("the left fisheye"),
    "right_wrist": Text("the right fisheye"),
    "left_tactile_left": Text("the left gripper's left finger"),
    "left_tactile_right": Text("the left gripper's right finger"),
    "right_tactile_left": Text("the right gripper's left finger"),
    "right_tactile_right": Text("the right gripper's right finger"),
    "head_left": Text("the headset's left eye"),
    "head_right": Text("the headset's right eye"),
    "head_h264": Text("the headset's video"),
    "head": Text("the headset"),
    "headset": Text("the headset"),
    "left_tracker": Text("the left tracker"),
    "right_tracker": Text("the right tracker"),
    "left": Text("the left gripper"),
    "right": Text("the right gripper"),
    "left_gripper": Text("the left gripper"),
    "right_gripper": Text("the right gripper"),
    "left_encoder": Text("the left gripper's jaw sensor"),
    "right_encoder": Text("the right gripper's jaw sensor"),
    "left_imu": Text("the left gripper's motion sensor"),
    "right_imu": Text("the right gripper's motion sensor"),
    "events": Text("the marks and events"),
    "qpos": Text("the joint positions"),
    "eef": Text("the tool poses"),
    "action_qpos": Text("the joint commands"),
    "action_eef": Text("the tool commands"),
}


def stream_words(stream: str, robot: RobotSchema | None = None) -> str:
    """For one stream, or for several with commas between, as a flag lists them.

    A robot's cameras keep the names that their user gave, even one such as `left_wrist`.
    """
    own = robot.cameras if robot else {}
    return joined(
        each if each in own else RIG_STREAMS.get(each, each) for each in stream.split(",")
    )
