"""The stock app's video connection: H.264 encoder buffers, each behind a big-endian length."""

import re
import struct
from enum import IntEnum

from firmware_protocol.errors import MalformedError

MAX_RECORD_BYTES = 8 * 1024 * 1024  # over ten seconds of the app's fixed bit rate
MAX_NAL_UNITS = 512  # in one record
START_CODE = b"\x00\x00\x00\x01"

_LENGTH = struct.Struct(">I")
_UNIT_START = re.compile(b"\x00\x00\x01")
_MAX_SPS_BYTES = 1024
_PROFILES_WITH_CHROMA_FORMAT = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}
_CROP_UNITS = {1: (2, 2), 2: (2, 1)}  # by chroma format; the others crop by single pixels


class NalType(IntEnum):
    SLICE = 1
    KEY_SLICE = 5
    SPS = 7
    PPS = 8


def encode_record(buffer: bytes) -> bytes:
    return _LENGTH.pack(len(buffer)) + buffer


class RecordParser:
    """There is no marker to find the way back by, so damage is the end of a connection."""

    def __init__(self) -> None:
        self.broken = False
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        buffer, records = self._buffer, []
        buffer += data
        while not self.broken and len(buffer) >= _LENGTH.size:
            (length,) = _LENGTH.unpack_from(buffer)
            self.broken = length > MAX_RECORD_BYTES
            if len(buffer) < (end := _LENGTH.size + length) or self.broken:
                break
            records.append(bytes(buffer[_LENGTH.size : end]))
            del buffer[:end]
        if self.broken:
            buffer.clear()
        return records


def nal_units(record: bytes) -> list[tuple[int, bytes]]:
    """The type and bytes of each unit of a record in Annex B form, without start codes."""
    before, *units = _UNIT_START.split(record, MAX_NAL_UNITS)
    if before.strip(b"\0") or not units:
        raise MalformedError("a video record does not begin with a start code")
    return [(unit[0] & 0x1F, unit.rstrip(b"\0")) for unit in units if unit]


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._value, self._left = int.from_bytes(data), 8 * len(data)

    def take(self, count: int = 1) -> int:
        self._left -= count
        if self._left < 0:
            raise MalformedError("the SPS ends too early")
        return (self._value >> self._left) & ((1 << count) - 1)

    def golomb(self) -> int:
        zeros = 0
        while not self.take():
            zeros += 1
        if zeros > 32:
            raise MalformedError("the SPS holds a number of over 32 bits")
        return (1 << zeros) - 1 + self.take(zeros)

    def skip_golombs(self, count: int) -> None:
        for _ in range(count):
            self.golomb()


def picture_size(sps: bytes) -> tuple[int, int]:
    """Width and height after cropping, by section 7.3.2.1.1 of H.264."""
    bits = _Bits(sps[1:_MAX_SPS_BYTES].replace(b"\x00\x00\x03", b"\x00\x00"))
    profile = bits.take(24) >> 16
    bits.skip_golombs(1)  # its id
    chroma_format = _chroma_format(bits) if profile in _PROFILES_WITH_CHROMA_FORMAT else 1
    _skip_picture_order(bits)
    columns, rows = bits.golomb() + 1, bits.golomb() + 1
    fields = 2 - bits.take()
    bits.take(fields)  # one flag, and one more for interlaced video
    left, right, top, bottom = [bits.golomb() for _ in range(4)] if bits.take() else [0] * 4
    unit_x, unit_y = _CROP_UNITS.get(chroma_format, (1, 1))
    return 16 * columns - unit_x * (left + right), fields * (16 * rows - unit_y * (top + bottom))


def _chroma_format(bits: _Bits) -> int:
    chroma_format = bits.golomb()
    bits.take(chroma_format == 3)  # separate colour planes
    bits.skip_golombs(2)  # bit depths
    bits.take()  # transform bypass
    if bits.take():
        for index in range(12 if chroma_format == 3 else 8):
            if bits.take():
                _skip_scaling_list(bits, 16 if index < 6 else 64)
    return chroma_format


def _skip_scaling_list(bits: _Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        code = bits.golomb()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if scale == 0:
            return


def _skip_picture_order(bits: _Bits) -> None:
    bits.skip_golombs(1)  # the width of frame numbers
    order_type = bits.golomb()
    if order_type == 0:
        bits.skip_golombs(1)
    elif order_type == 1:
        bits.take()
        bits.skip_golombs(2)
        bits.skip_golombs(bits.golomb())
    bits.skip_golombs(1)  # reference frames
    bits.take()  # gaps allowed
