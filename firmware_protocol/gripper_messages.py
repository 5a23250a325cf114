"""The payloads of the gripper commands that we use, for the host and for a gripper's stand-in."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Self

from firmware_protocol.errors import MalformedError
from firmware_protocol.gripper import Frame

ADDRESS = 0x02  # in both directions, on either side
OK = b"\x00"  # the reply of a success without data
READ = b"\x00"  # the request for a stored calibration
WRITE_OP = 1
EXCHANGE_REQUEST = b"\x01\x00\x00\x00"
SERIAL_BYTES = 17
MAX_IMAGE_BYTES = 466_944  # of firmware: what one flash bank can take
BLOCK_BYTES = 1024
FISHEYE_SIZES = ((640, 480), (1920, 1080))  # the pictures that a lens record can be for

# `timestamp_us` wraps with a 250 MHz cycle counter up to firmware 1.2.6, and at 32 bits since.
CYCLE_WRAP_NS = 2**32 * 1000 // 250
MICROSECOND_WRAP_NS = 2**32 * 1000

_M_S2, _RAD_S, _TESLA = 0.00980665, math.radians(0.01), 1e-8  # one count of the IMU

Vector = tuple[float, float, float]


class FrameType(IntEnum):
    REQUEST = 0
    REQUEST_WITHOUT_REPLY = 1
    REPLY = 2
    PUSH = 3


class Command(IntEnum):
    HEARTBEAT = 0x01
    VERSION = 0x02
    SERIAL = 0x04
    DEVICE_TYPE = 0x06
    LED_SET = 0x0A
    LED_EFFECT = 0x0B
    IMU = 0x10
    ENCODER = 0x11
    BUTTON = 0x15
    START_STREAM = 0x20
    STOP_STREAM = 0x21
    ENCODER_ZERO = 0x24
    SENSOR_ERROR = 0x2A
    FISHEYE = 0x2B
    TRAVEL = 0x2C
    EXCHANGE = 0x5E
    UPDATE_START = 0x70
    UPDATE_BLOCK = 0x71
    UPDATE_VERIFY = 0x72
    UPDATE_APPLY = 0x73
    UPDATE_ABORT = 0x74
    UPDATE_STATUS = 0x75


class ErrorCode(IntEnum):
    UNKNOWN_COMMAND = 0x01
    BAD_PARAMETER = 0x02
    WRONG_LENGTH = 0x03
    BAD_CRC = 0x04
    TIMED_OUT = 0x05
    SENSOR_OFFLINE = 0x20
    BUSY_OR_FLASH_FAILED = 0x30
    SEQUENCE_MISMATCH = 0x40
    UPDATE_ALREADY_RUNNING = 0x50
    UPDATE_NOT_STARTED = 0x51
    WRONG_OFFSET = 0x52
    FLASH_FAILED = 0x53
    CHECK_FAILED = 0x54
    IMAGE_TOO_LARGE = 0x55
    NEVER_CALIBRATED = 0x60


class UpdateState(IntEnum):
    IDLE = 0
    STARTED = 1
    RECEIVING = 2
    VERIFIED = 3
    APPLYING = 4
    FAILED = 5  # until UPDATE_ABORT


class KeyState(IntEnum):
    PRESSED = 0
    CLICK = 1
    DOUBLE_CLICK = 2
    HOLD = 3
    HOLD_RELEASED = 4


class ImuValid(IntEnum):
    """The bits of `Imu.valid_flag`."""

    ACCELERATION = 1
    ANGULAR_VELOCITY = 2
    MAGNETIC_FIELD = 4
    TEMPERATURE = 8


def reply_error(reply: Frame) -> int:
    """The error code of a reply in either of its two forms, or 0 for a success."""
    if reply.cmd == 0:
        return reply.payload[0] if reply.payload else ErrorCode.UNKNOWN_COMMAND
    one_byte_status = len(reply.payload) == 1 and reply.cmd != Command.DEVICE_TYPE
    return reply.payload[0] if one_byte_status else 0


def encode_serial(serial: str) -> bytes:
    return serial.encode("ascii").ljust(SERIAL_BYTES, b"\0")


def decode_serial(payload: bytes) -> str:
    return payload.partition(b"\0")[0].decode("ascii", "ignore").strip()


@dataclass
class Packed:
    """A payload whose fields are, in order, those of `LAYOUT`."""

    LAYOUT: ClassVar[str]

    def encode(self) -> bytes:
        return struct.pack(self.LAYOUT, *vars(self).values())

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Bytes beyond the known fields are ignored: newer firmware appends some."""
        try:
            return cls(*struct.unpack_from(cls.LAYOUT, payload))
        except struct.error:
            raise MalformedError(f"{len(payload)} bytes are too few for {cls.__name__}") from None


@dataclass
class Version(Packed):
    LAYOUT = "<BBBB"
    major: int
    minor: int
    patch: int
    build: int = 0


@dataclass
class Heartbeat(Packed):
    LAYOUT = "<IBBBB"
    uptime_ms: int
    major: int
    minor: int
    patch: int
    build: int = 0


@dataclass
class LedSet(Packed):
    """Replaces the base colour, and ends any effect."""

    LAYOUT = "<BBBBBH"
    OFF: ClassVar[int] = 0
    BASE: ClassVar[int] = 1
    mode: int
    r: int
    g: int
    b: int
    brightness: int = 0  # 0 leaves it as it is
    blink_ms: int = 0


@dataclass
class LedEffect(Packed):
    """Breathing goes between the levels `param1` and `param2`, and adds colour 1 to the base."""

    LAYOUT = "<BBBBH6B"
    BREATHE: ClassVar[int] = 11
    effect: int
    param1: int = 0
    param2: int = 0
    reserved: int = 0
    period_ms: int = 0
    r1: int = 0
    g1: int = 0
    b1: int = 0
    r2: int = 0
    g2: int = 0
    b2: int = 0


@dataclass
class StartStream(Packed):
    LAYOUT = "<HBHHHHB"
    IMU: ClassVar[int] = 0x01
    ENCODER: ClassVar[int] = 0x02
    PUSHED: ClassVar[int] = 0
    POLLED: ClassVar[int] = 2
    source_mask: int = IMU | ENCODER
    mode: int = PUSHED
    imu_rate: int = 100
    encoder_rate: int = 100
    eskin_rate: int = 0
    motor_rate: int = 0
    output_iface: int = 1


@dataclass
class Encoder(Packed):
    LAYOUT = "<IffHH"
    timestamp_us: int
    position_rad: float
    velocity_rad_s: float
    status: int  # 0 is good
    seq: int


@dataclass
class Imu(Packed):
    """Counts of 0.001 g, 0.01 degrees a second, 0.01 microtesla and 0.01 degrees Celsius."""

    LAYOUT = "<IH10hH"
    timestamp_us: int
    valid_flag: int
    accel_x: int
    accel_y: int
    accel_z: int
    gyro_x: int
    gyro_y: int
    gyro_z: int
    mag_x: int
    mag_y: int
    mag_z: int
    temperature: int
    seq: int

    def in_si_units(self) -> tuple[Vector | None, Vector | None, Vector | None, float | None]:
        """Acceleration, angular velocity, magnetic field and degrees Celsius, each if valid."""
        valid, g, turn, field = self.valid_flag, _M_S2, _RAD_S, _TESLA
        acceleration = (self.accel_x * g, self.accel_y * g, self.accel_z * g)
        angular_velocity = (self.gyro_x * turn, self.gyro_y * turn, self.gyro_z * turn)
        magnetic_field = (self.mag_x * field, self.mag_y * field, self.mag_z * field)
        return (
            acceleration if valid & ImuValid.ACCELERATION else None,
            angular_velocity if valid & ImuValid.ANGULAR_VELOCITY else None,
            magnetic_field if valid & ImuValid.MAGNETIC_FIELD else None,
            self.temperature / 100 if valid & ImuValid.TEMPERATURE else None,
        )


@dataclass
class Button(Packed):
    LAYOUT = "<BB"
    key_id: int
    key_state: int


@dataclass
class SensorError(Packed):
    LAYOUT = "<BBHI"
    sensor_id: int
    error_code: int  # 0 means recovered; these are not the codes of `ErrorCode`
    error_count: int
    timestamp_ms: int


@dataclass
class Travel(Packed):
    """The answer to READ, with `op` 0; or, with WRITE_OP, the request to store it."""

    LAYOUT = "<Bf"
    op: int
    max_rad: float


@dataclass
class FisheyeRecord(Packed):
    """Read and written like `Travel`."""

    LAYOUT = "<B8f"
    op: int
    fx: float
    fy: float
    cx: float
    cy: float
    k1: float
    k2: float
    k3: float
    k4: float


@dataclass
class SizedFisheyeRecord(FisheyeRecord):
    """From firmware 1.3: the reply to `READ_SIZED` or a `FisheyeQuery`, where a size of 0 is
    unknown; or, with its own `WRITE_OP`, the request to store it.
    """

    LAYOUT = "<B8fHH"
    READ_SIZED: ClassVar[bytes] = b"\x02"
    WRITE_OP: ClassVar[int] = 3
    width: int
    height: int


@dataclass
class FisheyeQuery(Packed):
    """From firmware 1.3.1, which keeps a record for each of two picture sizes."""

    LAYOUT = "<BHH"
    OP: ClassVar[int] = 4
    op: int
    width: int
    height: int


@dataclass
class UpdateStart(Packed):
    """The CRC is zlib's. The version is only a label."""

    LAYOUT = "<IIBBBB"
    firmware_size: int
    firmware_crc32: int
    target_major: int
    target_minor: int
    target_patch: int
    target_build: int = 0


@dataclass
class UpdateBlock:
    _HEADER: ClassVar[struct.Struct] = struct.Struct("<IH")
    offset: int
    data: bytes

    def encode(self) -> bytes:
        return self._HEADER.pack(self.offset, len(self.data)) + self.data

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        size = cls._HEADER.size
        offset, length = cls._HEADER.unpack_from(payload.ljust(size, b"\0"))
        if len(payload) != size + length:
            raise MalformedError("a block is not as long as its header says")
        return cls(offset, payload[size:])


@dataclass
class UpdateStatus(Packed):
    LAYOUT = "<BBIH"
    state: int
    error_code: int
    bytes_written: int
    progress_ppt: int


@dataclass
class Exchange:
    """The reply to a poll: what would have been pushed, as (cmd, payload), oldest first."""

    _HEADER: ClassVar[struct.Struct] = struct.Struct("<BBBBHH")
    polled: bool  # false once the gripper has fallen back to pushing
    records: Sequence[tuple[int, bytes]] = ()
    dropped: int = 0
    pending: int = 0

    def encode(self) -> bytes:
        header = self._HEADER.pack(1, self.polled, len(self.records), 0, self.dropped, self.pending)
        return header + b"".join(bytes([cmd, len(data)]) + data for cmd, data in self.records)

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        if len(payload) < cls._HEADER.size:
            raise MalformedError("an exchange reply is shorter than its header")
        version, flags, count, _, dropped, pending = cls._HEADER.unpack_from(payload)
        records, at = [], cls._HEADER.size
        while at + 2 <= len(payload):
            end = at + 2 + payload[at + 1]
            records.append((payload[at], payload[at + 2 : end]))
            at = end
        if (version, count, at) != (1, len(records), len(payload)):
            raise MalformedError("an exchange reply is not filled exactly by its records")
        return cls(bool(flags & 1), records, dropped, pending)
