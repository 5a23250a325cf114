"""The wrist lens's calibration in a gripper's flash, for each of the two picture sizes.

The sizes are different crops of the sensor, so values are never rescaled. Firmware keeps them in
one of three ways, and builds share version numbers, so only trying tells which.
"""

import math
from dataclasses import astuple, dataclass
from enum import Enum, auto

from firmware_protocol import gripper_messages as wire
from firmware_protocol.gripper_messages import Command, ErrorCode, FisheyeQuery, SizedFisheyeRecord
from umi_daemon.devices.grippers.port import LinkError, Port, RequestRefusedError
from umi_daemon.model.calibration import Fisheye, FisheyeSource, is_centred, source_of
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.slots import Size, size_text
from umi_daemon.model.status import StoredLens
from umi_daemon.model.text import Text

VGA, FULL_HD = SIZES = wire.FISHEYE_SIZES


class Records(Enum):
    ONE_WITHOUT_SIZE = auto()  # before firmware 1.3
    ONE_WITH_SIZE = auto()  # 1.3.0's first candidates
    ONE_FOR_EACH_SIZE = auto()  # from 1.3.1


@dataclass(frozen=True)
class Lenses:
    records: Records
    by_size: dict[Size, Fisheye]
    misplaced: bool = False  # older firmware left the 1920x1080 values in the first record

    def of(self, size: Size) -> StoredLens:
        if fisheye := self.by_size.get(size):
            return StoredLens(source=source_of(fisheye), fisheye=fisheye)
        return StoredLens(source=FisheyeSource.OTHER_SIZE if self.by_size else FisheyeSource.NONE)

    def check_room(self, size: Size) -> None:
        other = FULL_HD if size == VGA else VGA
        if self.records is Records.ONE_WITHOUT_SIZE and size != VGA:
            message = Text(
                "This gripper's firmware cannot hold a lens for {size}. "
                "Update it to 1.3.1 or later, and calibrate again."
            )
        elif (
            self.records is not Records.ONE_FOR_EACH_SIZE
            and self.of(other).source is FisheyeSource.OWN
        ):
            message = Text(
                "This gripper's firmware holds one lens only, so one for {size} would replace its "
                "lens for {other}. Update it to 1.3.1 or later, and calibrate again."
            )
        else:
            return
        raise LinkError(
            "firmware_too_old", message.format(size=size_text(size), other=size_text(other))
        )


async def read_lenses(port: Port) -> Lenses:
    if (first := await _read(port, FisheyeQuery(FisheyeQuery.OP, *VGA).encode())) is not None:
        second = await _read(port, FisheyeQuery(FisheyeQuery.OP, *FULL_HD).encode())
        in_first, in_second = _lens_in(first), _lens_in(second)
        misplaced = FULL_HD in in_first and FULL_HD not in in_second
        return Lenses(Records.ONE_FOR_EACH_SIZE, in_first | in_second, misplaced)
    if (only := await _read(port, SizedFisheyeRecord.READ_SIZED)) is not None:
        return Lenses(Records.ONE_WITH_SIZE, _lens_in(only))
    return Lenses(Records.ONE_WITHOUT_SIZE, _lens_in(await _read(port, wire.READ), sized=False))


async def write_lens(port: Port, held: Lenses, lens: Fisheye, size: Size) -> Fisheye:
    """Gives the values as the gripper must now hold them, which is with fewer digits."""
    if size not in SIZES or not (rounded := _lens_in(_record(lens, size).encode())):
        message = Text("the fisheye's centre ({cx:.0f}, {cy:.0f}) is far off the picture's")
        raise InvalidInputError("invalid_fisheye", message.format(cx=lens.cx, cy=lens.cy))
    held.check_room(size)
    if held.misplaced and size == VGA:
        await port.request(Command.FISHEYE, _record(held.by_size[FULL_HD], FULL_HD).encode())
    record: wire.FisheyeRecord = _record(lens, size)
    if held.records is Records.ONE_WITHOUT_SIZE:
        record = wire.FisheyeRecord(wire.WRITE_OP, *_values(lens))
    await port.request(Command.FISHEYE, record.encode())
    return rounded[size]


async def _read(port: Port, request: bytes) -> bytes | None:
    """Empty if nothing is stored there, and None if the firmware does not know this request."""
    try:
        return await port.request(Command.FISHEYE, request)
    except RequestRefusedError as refusal:
        if refusal.error == ErrorCode.BUSY_OR_FLASH_FAILED:  # it may well have one: ask again
            raise
        return b"" if refusal.error == ErrorCode.NEVER_CALIBRATED else None


def _lens_in(payload: bytes | None, sized: bool = True) -> dict[Size, Fisheye]:
    """A record that names no size is of the one whose centre it has. Some units hold zeros."""
    if not payload:
        return {}
    record = (SizedFisheyeRecord if sized else wire.FisheyeRecord).decode(payload)
    if not all(map(math.isfinite, astuple(record))) or min(record.fx, record.fy) <= 0:
        return {}
    named = (record.width, record.height) if isinstance(record, SizedFisheyeRecord) else (0, 0)
    k = (record.k1, record.k2, record.k3, record.k4)
    return {
        size: Fisheye(fx=record.fx, fy=record.fy, cx=record.cx, cy=record.cy, k=k)
        for size in SIZES
        if named in (size, (0, 0)) and is_centred(record.cx, record.cy, size)
    }


def _record(lens: Fisheye, size: Size) -> SizedFisheyeRecord:
    return SizedFisheyeRecord(SizedFisheyeRecord.WRITE_OP, *_values(lens), *size)


def _values(lens: Fisheye) -> tuple[float, float, float, float, float, float, float, float]:
    return (lens.fx, lens.fy, lens.cx, lens.cy, *lens.k)
