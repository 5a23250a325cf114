"""Samples as protobuf messages, and back."""

from dataclasses import replace
from typing import Any, TypedDict

from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.CompressedVideo_pb2 import CompressedVideo
from foxglove_schemas_protobuf.FrameTransform_pb2 import FrameTransform
from google.protobuf.message import Message
from mcap.records import Channel

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.poses import Pose, Vector
from umi_daemon.model.samples import (
    CameraFrame,
    Defect,
    EncoderSample,
    Fault,
    ImuSample,
    Mark,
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


def picture_head(sample: CameraFrame | VideoPacket, wall_ns: int) -> tuple[type[Message], bytes]:
    """A picture's message up to its bytes, which can then follow without being copied into it."""
    message: CompressedImage | CompressedVideo
    if isinstance(sample, CameraFrame):
        message = CompressedImage(frame_id=sample.slot, format="jpeg")
        field, size = CompressedImage.DATA_FIELD_NUMBER, len(sample.jpeg)
    else:
        message = CompressedVideo(frame_id=Body.HEAD, format="h264")
        field, size = CompressedVideo.DATA_FIELD_NUMBER, len(sample.data)
    stamp = message.timestamp
    stamp.seconds, stamp.nanos = divmod(wall_ns, SECOND_NS)
    key = bytearray([field << 3 | 2])  # a length-delimited field, then its length as a varint
    while size > 0x7F:
        key.append(size & 0x7F | 0x80)
        size >>= 7
    key.append(size)
    return type(message), message.SerializeToString() + key


def channel_notes(sample: CameraFrame | VideoPacket) -> dict[str, str]:
    return {EYES_NOTE: ",".join(sample.eye_slots)} if isinstance(sample, VideoPacket) else {}


def eye_slots_of(channel: Channel) -> tuple[str, ...]:
    return tuple(channel.metadata.get(EYES_NOTE, "").split(","))


def frame_stamps(frames: list[CameraFrame | VideoPacket]) -> pb.FrameStamps:
    return pb.FrameStamps(
        device_ns=[clamped(frame.device_ns) for frame in frames],
        defect=[frame.defect or "" for frame in frames if isinstance(frame, CameraFrame)],
        keyframe=[frame.keyframe for frame in frames if isinstance(frame, VideoPacket)],
    )


def transform(sample: PoseSample, wall_ns: int) -> FrameTransform:
    """A pose as Foxglove's 3D panel draws it."""
    message = FrameTransform(parent_frame_id=WORLD_FRAME, child_frame_id=sample.body)
    stamp, at, turn = message.timestamp, message.translation, message.rotation
    stamp.seconds, stamp.nanos = divmod(wall_ns, SECOND_NS)
    (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w) = sample.pose
    return message


def encode(sample: Sample) -> Message:
    """The message of any sample but a picture."""
    device_ns = clamped(sample.device_ns)
    match sample:
        case PoseSample(tracking=tracking):
            pose = pb.TrackedPose(
                device_ns=device_ns, confidence=CONFIDENCE[tracking], tracking=tracking
            )
            at, turn = pose.position, pose.orientation
            (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w) = sample.pose
            return pose
        case EncoderSample(angle_rad=angle, velocity_rad_s=velocity, ok=ok):
            return pb.Encoder(device_ns=device_ns, angle_rad=angle, velocity_rad_s=velocity, ok=ok)
        case ImuSample():
            return pb.Imu(
                device_ns=device_ns,
                acceleration_m_s2=_vector3(sample.acceleration_m_s2),
                angular_velocity_rad_s=_vector3(sample.angular_velocity_rad_s),
                magnetic_field_t=_vector3(sample.magnetic_field_t),
                temperature_c=sample.temperature_c,
            )
        case VectorSample(values=values, places=places):
            return pb.RobotVector(device_ns=device_ns, values=values, places=places)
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


def stamped(frame: CameraFrame | VideoPacket, stamps: pb.FrameStamps, index: int) -> Sample:
    """A decoded picture with what its entry in `stamps` adds."""
    device_ns = stamps.device_ns[index]
    if isinstance(frame, VideoPacket):
        return replace(frame, device_ns=device_ns, keyframe=stamps.keyframe[index])
    defect = stamps.defect[index]
    return replace(frame, device_ns=device_ns, defect=Defect(defect) if defect else None)


def _encodable(text: str) -> str:
    """It may quote a device."""
    return text.encode(errors="replace").decode()


def _vector3(vector: Vector | None) -> pb.Vector3 | None:
    return None if vector is None else pb.Vector3(x=vector[0], y=vector[1], z=vector[2])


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
