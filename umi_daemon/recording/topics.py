"""Which topic each sample is recorded on."""

from dataclasses import dataclass

from umi_daemon.model.samples import (
    CameraFrame,
    EncoderSample,
    ImuSample,
    PoseSample,
    RobotStream,
    Sample,
    VectorSample,
    VideoPacket,
)
from umi_daemon.model.slots import Body, Side

VIDEO_TOPIC = "/camera/head/h264"
EVENTS_TOPIC = "/events"
TRANSFORMS_TOPIC = "/tf"


@dataclass(slots=True, kw_only=True)
class Loss(Sample):
    """Stands in for `count` lost samples of one topic, or for an unknown number if that is 0."""

    topic: str
    count: int
    duration_ns: int
    problem: str = ""  # empty if they reached the recorder but not the disk


def camera_topic(slot: str) -> str:
    return f"/camera/{slot}/jpeg"


def encoder_topic(side: Side) -> str:
    return f"/gripper/{side}/encoder"


def imu_topic(side: Side) -> str:
    return f"/gripper/{side}/imu"


def pose_topic(body: Body) -> str:
    return f"/pose/{body}"


def robot_topic(stream: RobotStream) -> str:
    return f"/robot/{stream}"


def stamps_topic(picture_topic: str) -> str:
    return f"/stamps/{stream_name(picture_topic)}"


def topic_of(sample: Sample) -> str:
    match sample:
        case CameraFrame():
            return camera_topic(sample.slot)
        case PoseSample():
            return pose_topic(sample.body)
        case EncoderSample():
            return encoder_topic(sample.side)
        case ImuSample():
            return imu_topic(sample.side)
        case VectorSample():
            return robot_topic(sample.stream)
        case VideoPacket():
            return VIDEO_TOPIC
        case _:
            return EVENTS_TOPIC


def stream_name(topic: str) -> str:
    """What flags call a topic: `left_wrist`, `left_tracker`, `right_imu`, `qpos`, `events`."""
    kind, *parts = topic.removesuffix("/jpeg").split("/")[1:]
    return "_".join(parts) or kind


def picture_of(sample: Sample) -> bytes:
    """The bytes that came from a camera; none for any other sample."""
    if isinstance(sample, CameraFrame):
        return sample.jpeg
    return sample.data if isinstance(sample, VideoPacket) else b""
