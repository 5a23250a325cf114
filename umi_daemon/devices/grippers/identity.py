"""Who a gripper is, and the calibration that it carries."""

import math
import re
from dataclasses import astuple, dataclass

from firmware_protocol import gripper_messages as wire
from firmware_protocol.gripper_messages import Command, ErrorCode
from umi_daemon.devices.grippers.port import LinkError, Port, RefusedError
from umi_daemon.model.calibration import Fisheye
from umi_daemon.model.rig import GRIPPER_CAMERA_SIZE, Side, side_of_number

DEVICE_TYPES = {b"\x00": Side.LEFT, b"\x01": Side.RIGHT}
CENTRE_TOLERANCE = 0.1  # of the picture's width and height


@dataclass(frozen=True)
class Identity:
    side: Side
    serial: str
    firmware: str


async def identify(port: Port) -> Identity:
    serial = wire.decode_serial(await port.request(Command.SERIAL))
    if serial.lower().endswith("s"):
        message = f"{serial} on {port.path} is a motorised follower, not a hand-held gripper"
        raise LinkError("gripper_unusable", message)
    if digits := re.findall("[0-9]", serial):
        side = side_of_number(int(digits[-1]))
    elif (device_type := await port.request(Command.DEVICE_TYPE)) in DEVICE_TYPES:
        side = DEVICE_TYPES[device_type]
    else:
        message = f"the gripper on {port.path} has no side: its serial {serial!r} has no number"
        raise LinkError("gripper_unusable", message)
    version = wire.Version.decode(await port.request(Command.VERSION))
    return Identity(side, serial, f"{version.major}.{version.minor}.{version.patch}")


async def read_travel(port: Port) -> float | None:
    stored = await _read_stored(port, Command.TRAVEL)
    travel_rad = wire.Travel.decode(stored).max_rad if stored else 0
    return travel_rad if 0 < travel_rad < math.inf else None


async def read_fisheye(port: Port) -> Fisheye | None:
    stored = await _read_stored(port, Command.FISHEYE)
    return usable_fisheye(wire.FisheyeRecord.decode(stored)) if stored else None


def usable_fisheye(record: wire.FisheyeRecord) -> Fisheye | None:
    """None for the zeros of an uncalibrated unit, and for a record of another picture size."""
    width, height = GRIPPER_CAMERA_SIZE
    off_centre = max(abs(record.cx / width - 0.5), abs(record.cy / height - 0.5))
    finite = all(map(math.isfinite, astuple(record)))
    if not finite or min(record.fx, record.fy) <= 0 or off_centre > CENTRE_TOLERANCE:
        return None
    k = (record.k1, record.k2, record.k3, record.k4)
    return Fisheye(fx=record.fx, fy=record.fy, cx=record.cx, cy=record.cy, k=k)


async def _read_stored(port: Port, command: Command) -> bytes | None:
    try:
        return await port.request(command, wire.READ)
    except RefusedError as refusal:
        if refusal.error == ErrorCode.BUSY_OR_FLASH_FAILED:  # it may well have one: ask again
            raise
        return None
