"""Who a gripper is, and the calibration that it carries."""

import math
import re
from dataclasses import astuple, dataclass
from functools import partial
from typing import NamedTuple

from firmware_protocol import gripper_messages as wire
from firmware_protocol.gripper_messages import Command, ErrorCode
from umi_daemon.devices.grippers.port import LinkError, Port, RequestRefusedError
from umi_daemon.model.calibration import Fisheye, FisheyeSource, is_centred, source_of
from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE, Side, Size, side_of_number
from umi_daemon.model.text import Text

DEVICE_TYPES = {b"\x00": Side.LEFT, b"\x01": Side.RIGHT}
OTHER_PICTURE_SIZE = (1920, 1080)  # another crop of the sensor, so its values never rescale
SIZED_RECORDS_SINCE = [1, 3]


@dataclass(frozen=True)
class GripperIdentity:
    side: Side
    serial: str
    firmware: str


class StoredLens(NamedTuple):
    source: FisheyeSource = FisheyeSource.NONE
    fisheye: Fisheye | None = None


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
    stored = await _read_stored(port, Command.TRAVEL)
    travel_rad = wire.Travel.decode(stored).max_rad if stored else 0
    return travel_rad if 0 < travel_rad < math.inf else None


async def read_lens(port: Port, firmware: str) -> StoredLens:
    read = partial(_read_stored, port, Command.FISHEYE)
    sized = [int(part) for part in firmware.split(".")] >= SIZED_RECORDS_SINCE
    if sized and (stored := await read(wire.SizedFisheyeRecord.READ_SIZED)):
        record = wire.SizedFisheyeRecord.decode(stored)
        lens = lens_in(record, (record.width, record.height))
    elif stored := await read(wire.READ):
        lens = lens_in(wire.FisheyeRecord.decode(stored))
    else:
        lens = StoredLens()
    if sized and lens.source is FisheyeSource.NONE:
        query = wire.FisheyeQuery(wire.FisheyeQuery.OP, *OTHER_PICTURE_SIZE).encode()
        if stored := await read(query):
            return lens_in(wire.SizedFisheyeRecord.decode(stored), OTHER_PICTURE_SIZE)
    return lens


def lens_in(record: wire.FisheyeRecord, size: Size = (0, 0)) -> StoredLens:
    """A record that names no size is of the one whose centre it has. Some units hold zeros."""
    if not all(map(math.isfinite, astuple(record))) or min(record.fx, record.fy) <= 0:
        return StoredLens()
    if not all(size):
        for known in (GRIPPER_CAMERA_SIZE, OTHER_PICTURE_SIZE):
            if is_centred(record.cx, record.cy, known):
                size = known
    if size != GRIPPER_CAMERA_SIZE:
        return StoredLens(FisheyeSource.OTHER_SIZE if all(size) else FisheyeSource.NONE)
    k = (record.k1, record.k2, record.k3, record.k4)
    fisheye = Fisheye(fx=record.fx, fy=record.fy, cx=record.cx, cy=record.cy, k=k)
    return StoredLens(source_of(fisheye), fisheye)


async def _read_stored(port: Port, command: Command, request: bytes = wire.READ) -> bytes | None:
    try:
        return await port.request(command, request)
    except RequestRefusedError as refusal:
        if refusal.error == ErrorCode.BUSY_OR_FLASH_FAILED:  # it may well have one: ask again
            raise
        return None
