"""Who a gripper is, and the travel that it carries."""

import re
from dataclasses import dataclass
from urllib.parse import quote

from firmware_protocol import gripper_messages as wire
from firmware_protocol.gripper_messages import Command, ErrorCode
from umi_daemon.devices.grippers.port import LinkError, Port, RequestRefusedError
from umi_daemon.model.jaws import is_a_travel
from umi_daemon.model.slots import Side, side_of_number
from umi_daemon.model.text import Text

DEVICE_TYPES = {b"\x00": Side.LEFT, b"\x01": Side.RIGHT}


@dataclass(frozen=True)
class GripperIdentity:
    side: Side
    serial: str
    firmware: str


def file_name(side: Side, serial: str) -> str:
    """For what we keep about one gripper. Its serial may be empty, or hold any character."""
    return f"{side}-{quote(serial, safe='')}"


async def identify(port: Port) -> GripperIdentity:
    serial = wire.decode_serial(await port.request(Command.SERIAL))
    if serial.lower().endswith("s"):
        message = Text("{serial} on {path} is a motorised follower, not a hand-held gripper")
        raise LinkError("gripper_unusable", message.format(serial=serial, path=port.path))
    if digits := re.findall("[0-9]", serial):
        side = side_of_number(int(digits[-1]))
    elif (device_type := await port.request(Command.DEVICE_TYPE)) in DEVICE_TYPES:
        side = DEVICE_TYPES[device_type]
    else:
        message = Text("the gripper on {path} has no side: its serial {serial!r} has no number")
        raise LinkError("gripper_unusable", message.format(path=port.path, serial=serial))
    version = wire.Version.decode(await port.request(Command.VERSION))
    return GripperIdentity(side, serial, f"{version.major}.{version.minor}.{version.patch}")


async def read_travel(port: Port) -> float | None:
    try:
        travel_rad = wire.Travel.decode(await port.request(Command.TRAVEL, wire.READ)).max_rad
    except RequestRefusedError as refusal:
        if refusal.error == ErrorCode.BUSY_OR_FLASH_FAILED:  # it may well have one: ask again
            raise
        return None
    return travel_rad if is_a_travel(travel_rad) else None
