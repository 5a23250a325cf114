"""Samples as protobuf messages, and back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict

from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.CompressedVideo_pb2 import CompressedVideo
from foxglove_schemas_protobuf.FrameTransform_pb2 import FrameTransform
from google.protobuf.message import Message
from mcap.records import Channel

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import (
    CameraFrame,
    Defect,
    EncoderSample,
    Fault,
    ImuSample,
    Mark,
    Picture,
    PoseSample,
    RobotStream,
    Sample,
    Tracking,
    VectorSample,
    VideoPacket,
)
from umi_daemon.model.slots import Body, Side
from umi_daemon.recording import episode_pb2 as pb
from umi_daemon.recording.topics import Loss

WORLD_FRAME = "headset_world"
EYES_NOTE = "eye_slots"  # in the metadata of the H.264 channel, joined by commas
INT64_MAX = 2**63 - 1
IMU_VECTORS = ("acceleration_m_s2", "angular_velocity_rad_s", "magnetic_field_t")
EVENTS: dict[str, type[Sample]] = {"mark": Mark, "fault": Fault, "loss": Loss}

# Pico's scale. An app that sends no confidence gets the value nearest to what we infer.
CONFIDENCE = {
    Tracking.STILL: 0,
    Tracking.TRACKED: 1,
    Tracking.UNKNOWN: 1,
    Tracking.OUT_OF_VIEW: 2,
    Tracking.INFERRED_LOST: 2,
    Tracking.UNRELIABLE: 3,
}


class Timing(TypedDict):
    capture_ns: int
    arrival_ns: int
    sequence: int


def clamped(time_ns: int, lowest: int = -INT64_MAX) -> int:
    """Stamps come from devices and users' programs, and an absurd one must not end the take."""
    return time_ns if lowest <= time_ns <= INT64_MAX else max(lowest, min(time_ns, INT64_MAX))


class PictureHeads:
    """One camera's messages up to their pictures, which can then follow without being copied.

    Like others here, it fills in one message again and again, at half the cost of new ones.
    """

    def __init__(self, first: Picture) -> None:
        self._message: CompressedImage | CompressedVideo
        if isinstance(first, CameraFrame):
            self._message = CompressedImage(frame_id=first.slot, format="jpeg")
        else:
            self._message = CompressedVideo(frame_id=Body.HEAD, format="h264")
        self.kind = type(self._message)
        self._stamp = self._message.timestamp
        self._key = self._message.DATA_FIELD_NUMBER << 3 | 2  # a field with a length

    def of(self, wall_ns: int, size: int) -> bytes:
        self._stamp.seconds, self._stamp.nanos = divmod(wall_ns, SECOND_NS)
        field = [self._key]
        while size > 0x7F:  # the length, as a varint
            field.append(size & 0x7F | 0x80)
            size >>= 7
        field.append(size)
        return self._message.SerializeToString() + bytes(field)


def channel_notes(sample: Picture) -> dict[str, str]:
    return {EYES_NOTE: ",".join(sample.eye_slots)} if isinstance(sample, VideoPacket) else {}


def eye_slots_of(channel: Channel) -> tuple[str, ...]:
    return tuple(channel.metadata.get(EYES_NOTE, "").split(","))


def frame_stamps(frames: list[Picture]) -> pb.FrameStamps:
    return pb.FrameStamps(
        device_ns=[clamped(frame.device_ns) for frame in frames],
        defect=[frame.defect or "" for frame in frames if isinstance(frame, CameraFrame)],
        keyframe=[frame.keyframe for frame in frames if isinstance(frame, VideoPacket)],
    )


class Transforms:
    """One body's poses, as Foxglove's 3D panel draws them."""

    kind = FrameTransform

    def __init__(self, body: Body) -> None:
        self._message = message = FrameTransform(parent_frame_id=WORLD_FRAME, child_frame_id=body)
        self._fields = message.timestamp, message.translation, message.rotation

    def of(self, wall_ns: int, pose: Pose) -> bytes:
        stamp, at, turn = self._fields
        stamp.seconds, stamp.nanos = divmod(wall_ns, SECOND_NS)
        (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w) = pose
        return self._message.SerializeToString()


def encoder_for(first: Sample) -> Callable[[Any], Message]:
    """For the samples of its topic, which is no camera's. A message holds until the next call."""
    match first:
        case PoseSample():
            return partial(_pose, pose := pb.TrackedPose(), pose.position, pose.orientation)
        case EncoderSample():
            return partial(_encoder, pb.Encoder())
        case ImuSample():
            return _imu
        case VectorSample():
            return _vector
    return _event


def _pose(
    message: pb.TrackedPose, at: pb.Vector3, turn: pb.Quaternion, sample: PoseSample
) -> Message:
    message.device_ns = clamped(sample.device_ns)
    message.confidence, message.tracking = CONFIDENCE[sample.tracking], sample.tracking
    (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w) = sample.pose
    return message


def _encoder(message: pb.Encoder, sample: EncoderSample) -> Message:
    message.device_ns, message.ok = clamped(sample.device_ns), sample.ok
    message.angle_rad, message.velocity_rad_s = sample.angle_rad, sample.velocity_rad_s
    return message


def _imu(sample: ImuSample) -> Message:
    """A new message each time, since a sensor that gave no reading is absent."""
    message = pb.Imu(device_ns=clamped(sample.device_ns), temperature_c=sample.temperature_c)
    for name in IMU_VECTORS:
        if (reading := getattr(sample, name)) is not None:
            vector = getattr(message, name)
            vector.x, vector.y, vector.z = reading
    return message


def _vector(sample: VectorSample) -> Message:
    device_ns = clamped(sample.device_ns)
    return pb.RobotVector(device_ns=device_ns, values=sample.values, places=sample.places)


def _event(sample: Sample) -> Message:
    match sample:
        case Mark():
            return pb.Event(mark=pb.Event.Mark(name=sample.name, succeeded=sample.succeeded))
        case Fault(code=code, stream=stream):
            detail = _encodable(sample.detail)
            return pb.Event(fault=pb.Event.Fault(code=code, stream=stream, detail=detail))
        case Loss(topic=topic, count=count):
            span_ns, problem = clamped(sample.duration_ns), _encodable(sample.problem)
            loss = pb.Event.Loss(topic=topic, count=count, duration_ns=span_ns, problem=problem)
            return pb.Event(loss=loss)
    raise TypeError(f"{type(sample).__name__} has no message")


def decode(channel: Channel, data: bytes, timing: Timing) -> Sample | None:
    """The sample that a message holds, if any. A picture is yet to be `stamped`."""
    match channel.topic.split("/")[1:]:
        case ["camera", slot, "jpeg"]:
            return CameraFrame(slot=slot, jpeg=CompressedImage.FromString(data).data, **timing)
        case ["camera", "head", "h264"]:
            packet = CompressedVideo.FromString(data).data
            return VideoPacket(
                eye_slots=eye_slots_of(channel), data=packet, keyframe=False, **timing
            )
        case ["gripper", side, "encoder"]:
            return EncoderSample(side=Side(side), **_fields(pb.Encoder.FromString(data)), **timing)
        case ["gripper", side, "imu"]:
            return ImuSample(side=Side(side), **_fields(pb.Imu.FromString(data)), **timing)
        case ["pose", body]:
            return _pose_sample(pb.TrackedPose.FromString(data), Body(body), timing)
        case ["robot", name]:
            vector = pb.RobotVector.FromString(data)
            return VectorSample(
                stream=RobotStream(name),
                values=tuple(vector.values),
                places=tuple(vector.places),
                device_ns=vector.device_ns,
                **timing,
            )
        case ["events"]:
            event = pb.Event.FromString(data)
            if kind := event.WhichOneof("kind"):
                return EVENTS[kind](**_fields(getattr(event, kind)), **timing)
    return None


def stamped(frame: Picture, stamps: pb.FrameStamps, index: int) -> Sample:
    """A decoded picture with what its entry in `stamps` adds."""
    device_ns = stamps.device_ns[index]
    if isinstance(frame, VideoPacket):
        return replace(frame, device_ns=device_ns, keyframe=stamps.keyframe[index])
    defect = stamps.defect[index]
    return replace(frame, device_ns=device_ns, defect=Defect(defect) if defect else None)


def _encodable(text: str) -> str:
    """It may quote a device."""
    return text.encode(errors="replace").decode()


def _fields(message: Message) -> dict[str, Any]:
    """For a message whose fields are named like its sample's. One that was left out is None."""
    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        absent = field.has_presence and not message.HasField(field.name)
        value = None if absent else getattr(message, field.name)
        fields[field.name] = (value.x, value.y, value.z) if isinstance(value, pb.Vector3) else value
    return fields


def _pose_sample(message: pb.TrackedPose, body: Body, timing: Timing) -> PoseSample:
    at, turn = message.position, message.orientation
    return PoseSample(
        body=body,
        pose=Pose((at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w)),
        tracking=Tracking(message.tracking),
        device_ns=message.device_ns,
        **timing,
    )
