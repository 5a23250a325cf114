"""What frames on a headset's control link mean, for the host and for a headset's stand-in.

Each message makes its frame with `.frame(stamp)`. `decode_from_headset` and `decode_from_host`
go the other way; they return None for what we have no use for, and raise only MalformedError.
"""

import json
import struct
from dataclasses import dataclass
from enum import IntEnum

from firmware_protocol.errors import MalformedError
from firmware_protocol.headset import Frame
from firmware_protocol.headset_poses import Pose, format_pose, has_decimal_commas, parse_pose

DISCOVERY_PORT = 29888
MAX_JSON_BYTES = 256 * 1024  # with hands and a whole body, a message has about 20 kB
MAX_NAME_CHARACTERS = 64
MAX_TRACKERS = 8  # the apps send three at most

_TIME_TEST = "timeTest"
_VIDEO_BITRATE = 5_242_880  # required in the request, and ignored
_NO_POSE = "0,0,0,0,0,0,0"
_EYE_HEADER = struct.Struct("<BHHIq")


class Command(IntEnum):
    CONNECT = 0x19
    HEARTBEAT = 0x23
    EYE_IMAGE = 0x30
    TO_HEADSET_FUNCTION = 0x5F
    VERSION = 0x6C
    TO_HOST_FUNCTION = 0x6D
    ANNOUNCEMENT = 0x7E


class RenderMode(IntEnum):
    LEFT = 0
    RIGHT = 1
    SIDE_BY_SIDE = 2


@dataclass(frozen=True, slots=True)
class Connect:
    serial: str

    def frame(self, stamp: int) -> Frame:
        return Frame(Command.CONNECT, stamp, f"{self.serial}|-1".encode())


@dataclass(frozen=True, slots=True)
class Version:
    serial: str
    app_version: str

    def frame(self, stamp: int) -> Frame:
        return Frame(Command.VERSION, stamp, f"{self.serial}|1.0|{self.app_version}".encode())


@dataclass(frozen=True, slots=True)
class Heartbeat:
    serial: str

    def frame(self, stamp: int) -> Frame:
        return Frame(Command.HEARTBEAT, stamp, self.serial.encode())


@dataclass(frozen=True, slots=True)
class TimeProbe:
    def frame(self, stamp: int) -> Frame:
        return Frame(Command.TO_HEADSET_FUNCTION, stamp, _envelope(_TIME_TEST, ""))


@dataclass(frozen=True, slots=True)
class TimeEcho:
    """The answer to a `TimeProbe`. The frame's stamp is all that it says."""

    def frame(self, stamp: int) -> Frame:
        return Frame(Command.TO_HOST_FUNCTION, stamp, _TIME_TEST.encode())


@dataclass(slots=True)
class Tracker:
    serial: str
    pose: Pose | None  # None if invalid
    confidence: int | None = None  # Pico's: 0 still, 1 tracked, 2 out of view, 3 unreliable
    stamp_ns: int | None = None  # its own, if it has one


@dataclass(slots=True)
class TrackingReport:
    stamp_ns: int
    head: Pose | None  # None if absent or invalid
    trackers: tuple[Tracker, ...] = ()  # the current ones only
    ambiguous_commas: bool = False  # a pose was lost to the decimal commas of the app's language

    def frame(self, stamp: int) -> Frame:
        joints = [_joint(tracker) for tracker in self.trackers]
        value = {
            "appState": {"focus": True},
            "Head": {"pose": format_pose(self.head) if self.head else _NO_POSE, "status": 3},
            "Motion": {"joints": joints, "len": len(joints)},
            "timeStampNs": self.stamp_ns,
        }
        return Frame(Command.TO_HOST_FUNCTION, stamp, _envelope("Tracking", _dumps(value)))


@dataclass(slots=True)
class EyeImage:
    device_id: str
    eye: int  # 0 left, 1 right
    width: int
    height: int
    sequence: int
    stamp_ns: int
    jpeg: bytes

    def frame(self, stamp: int) -> Frame:
        name = self.device_id.encode()
        header = _EYE_HEADER.pack(self.eye, self.width, self.height, self.sequence, self.stamp_ns)
        return Frame(Command.EYE_IMAGE, stamp, bytes([len(name)]) + name + header + self.jpeg)


@dataclass(frozen=True, slots=True)
class StartVideo:
    """Asks the headset to dial `port` with H.264. The size is that of the whole picture."""

    port: int
    width: int
    height: int
    fps: int
    mode: int

    def frame(self, stamp: int) -> Frame:
        picture = {"width": self.width, "height": self.height, "fps": self.fps}
        value = {"on": 1, "port": self.port, **picture, "bitrate": _VIDEO_BITRATE}
        return _video_request(stamp, value | {"captureRenderMode": self.mode})


@dataclass(frozen=True, slots=True)
class StopVideo:
    def frame(self, stamp: int) -> Frame:
        return _video_request(stamp, {"on": 0})


@dataclass(frozen=True, slots=True)
class Announcement:
    """A UDP datagram that offers the host's address to the wearer."""

    address: str

    def frame(self, stamp: int) -> Frame:
        return Frame(Command.ANNOUNCEMENT, stamp, self.address.encode())


FromHeadset = Connect | Version | Heartbeat | TimeEcho | TrackingReport | EyeImage
FromHost = TimeProbe | StartVideo | StopVideo | Announcement


def decode_from_headset(frame: Frame) -> FromHeadset | None:
    match frame.cmd:
        case Command.TO_HOST_FUNCTION if frame.payload == _TIME_TEST.encode():
            return TimeEcho()
        case Command.TO_HOST_FUNCTION:
            name, value = _open_envelope(frame.payload)
            return _tracking_report(_loads(value)) if name == "Tracking" else None
        case Command.EYE_IMAGE:
            return _eye_image(frame.payload)
        case Command.CONNECT:
            return Connect(_names(frame.payload)[0])
        case Command.VERSION:
            names = _names(frame.payload)
            return Version(names[0], names[-1])
        case Command.HEARTBEAT:
            return Heartbeat(_names(frame.payload)[0])
    return None


def decode_from_host(frame: Frame) -> FromHost | None:
    if frame.cmd == Command.ANNOUNCEMENT:
        return Announcement(_names(frame.payload)[0])
    if frame.cmd != Command.TO_HEADSET_FUNCTION:
        return None
    name, value = _open_envelope(frame.payload)
    if name != "RequestVRCamera":
        return TimeProbe() if name == _TIME_TEST else None
    match _loads(value):
        case {"on": 0}:
            return StopVideo()
        case {
            "port": int(port),
            "width": int(width),
            "height": int(height),
            "fps": int(fps),
            "captureRenderMode": int(mode),
        }:
            return StartVideo(port, width, height, fps, mode)
    raise MalformedError("a video request lacks a parameter")


def _dumps(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _loads(text: str | bytes) -> object:
    if len(text) > MAX_JSON_BYTES:
        raise MalformedError(f"JSON of over {MAX_JSON_BYTES} bytes")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise MalformedError(f"not JSON: {error}") from None


def _envelope(name: str, value: str) -> bytes:
    return _dumps({"functionName": name, "value": value}).encode()


def _open_envelope(payload: bytes) -> tuple[str, str]:
    fields = _loads(payload)
    if not (isinstance(fields, dict) and isinstance(name := fields.get("functionName"), str)):
        raise MalformedError("a function without a name")
    return name, value if isinstance(value := fields.get("value"), str) else ""


def _video_request(stamp: int, value: dict[str, int]) -> Frame:
    return Frame(Command.TO_HEADSET_FUNCTION, stamp, _envelope("RequestVRCamera", _dumps(value)))


def _names(payload: bytes) -> list[str]:
    names = payload.decode(errors="replace").split("|", 2)
    return [name.strip()[:MAX_NAME_CHARACTERS] for name in names]


def _joint(tracker: Tracker) -> dict[str, object]:
    joint = {
        "p": format_pose(tracker.pose) if tracker.pose else _NO_POSE,
        "sn": tracker.serial,
        "confidence": tracker.confidence,
        "timeStampNs": tracker.stamp_ns,
    }
    return {key: value for key, value in joint.items() if value is not None}


def _integer(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**63 else None


def _tracking_report(fields: object) -> TrackingReport:
    if not isinstance(fields, dict) or (stamp_ns := _integer(fields.get("timeStampNs"))) is None:
        raise MalformedError("tracking without timeStampNs")
    report = TrackingReport(stamp_ns, None)
    head, motion = fields.get("Head"), fields.get("Motion")
    if isinstance(head, dict) and isinstance(text := head.get("pose"), str):
        report.head = None if _integer(head.get("status")) == 0 else _read_pose(text, report)
    if isinstance(motion, dict) and isinstance(joints := motion.get("joints"), list):
        trackers: dict[str, Tracker] = {}
        # The app never shortens its array: entries beyond `len` are left over from earlier.
        for joint in joints[: _integer(motion.get("len"))][:MAX_TRACKERS]:
            if not isinstance(joint, dict):
                continue
            serial, text = joint.get("sn"), joint.get("p")
            if isinstance(serial, str) and isinstance(text, str) and _is_serial(serial):
                own_ns = _integer(joint.get("timeStampNs")) or _integer(motion.get("timeStampNs"))
                pose, confidence = _read_pose(text, report), _integer(joint.get("confidence"))
                trackers.setdefault(serial, Tracker(serial, pose, confidence, own_ns))
        report.trackers = tuple(trackers.values())
    return report


def _read_pose(text: str, report: TrackingReport) -> Pose | None:
    if (pose := parse_pose(text)) is None and has_decimal_commas(text):
        report.ambiguous_commas = True
    return pose


def _is_serial(text: str) -> bool:
    return 0 < len(text) <= MAX_NAME_CHARACTERS and text.isprintable()


def _eye_image(payload: bytes) -> EyeImage:
    header_at = 1 + payload[0] if payload else 0
    jpeg_at = header_at + _EYE_HEADER.size
    if header_at < 2 or len(payload) < jpeg_at or payload[header_at] > 1:
        raise MalformedError("an eye image with a damaged header")
    eye, width, height, sequence, stamp_ns = _EYE_HEADER.unpack_from(payload, header_at)
    device_id = payload[1:header_at].decode(errors="replace")
    return EyeImage(device_id, eye, width, height, sequence, stamp_ns, payload[jpeg_at:])
