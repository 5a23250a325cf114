"""Which topic each sample is recorded on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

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


@lru_cache
def camera_topic(slot: str) -> str:
    return f"/camera/{slot}/jpeg"


@cache
def encoder_topic(side: Side) -> str:
    return f"/gripper/{side}/encoder"


@cache
def imu_topic(side: Side) -> str:
    return f"/gripper/{side}/imu"


@cache
def pose_topic(body: Body) -> str:
    return f"/pose/{body}"


@cache
def robot_topic(stream: RobotStream) -> str:
    return f"/robot/{stream}"


def stamps_topic(picture_topic: str) -> str:
    return f"/stamps/{stream_name(picture_topic)}"


_TOPICS: dict[type[Sample], Callable[[Any], str]] = {
    CameraFrame: lambda frame: camera_topic(frame.slot),
    VideoPacket: lambda _: VIDEO_TOPIC,
    PoseSample: lambda pose: pose_topic(pose.body),
    EncoderSample: lambda reading: encoder_topic(reading.side),
    ImuSample: lambda reading: imu_topic(reading.side),
    VectorSample: lambda vector: robot_topic(vector.stream),
}


def topic_of(sample: Sample) -> str:
    topic = _TOPICS.get(type(sample))
    return topic(sample) if topic else EVENTS_TOPIC


def stream_name(topic: str) -> str:
    """What flags call a topic: `left_wrist`, `left_tracker`, `right_imu`, `qpos`, `events`."""
    kind, *parts = topic.removesuffix("/jpeg").split("/")[1:]
    return "_".join(parts) or kind


def picture_of(sample: Sample) -> bytes:
    """The bytes that came from a camera; none for any other sample."""
    if isinstance(sample, CameraFrame):
        return sample.jpeg
    return sample.data if isinstance(sample, VideoPacket) else b""
