"""Frames on a gripper's serial line, which look the same in both directions.

    AA | addr seq type cmd length payload CRC | 55

The CRC covers AA to the payload. Then all between AA and 55 is stuffed, so a bare AA always
starts a frame and a bare 55 always ends one, and damage never spreads to the next.
"""

import re
import struct
from typing import NamedTuple

__all__ = ["Frame", "FrameParser"]

_HEAD, _TAIL = b"\xaa", b"\x55"
_MAX_FRAME_BYTES = 2304
_HEADER = struct.Struct("<BBBBH")
_CRC_BYTES = 2
_ESCAPE = 0x7D
_ESCAPED = re.compile(rb"\x7d(.)", re.DOTALL)


def _crc_of_byte(value: int) -> int:
    for _ in range(8):
        value = (value >> 1) ^ 0xA001 if value & 1 else value >> 1
    return value


_CRC_TABLE = [_crc_of_byte(value) for value in range(256)]


def _crc(data: bytes) -> int:
    """CRC-16/MODBUS. Over data followed by its own CRC, it comes to zero."""
    crc, table = 0xFFFF, _CRC_TABLE
    for byte in data:
        crc = (crc >> 8) ^ table[(crc ^ byte) & 0xFF]
    return crc


class Frame(NamedTuple):
    addr: int
    seq: int
    type: int
    cmd: int
    payload: bytes = b""

    def encode(self) -> bytes:
        """Raises ValueError for a frame longer than any receiver accepts."""
        if len(self.payload) < _MAX_FRAME_BYTES:
            body = _HEADER.pack(self.addr, self.seq, self.type, self.cmd, len(self.payload))
            body += self.payload
            body += _crc(_HEAD + body).to_bytes(_CRC_BYTES, "little")
            body = body.replace(b"\x7d", b"\x7d\x5d")
            body = body.replace(_HEAD, b"\x7d\x8a").replace(_TAIL, b"\x7d\x75")
            if len(wire := _HEAD + body + _TAIL) <= _MAX_FRAME_BYTES:
                return wire
        raise ValueError(f"a payload of {len(self.payload)} bytes does not fit in a frame")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return (escape[1][0] ^ 0x20).to_bytes()


def _decode(stuffed: bytes) -> Frame | None:
    body = _ESCAPED.sub(_unescaped, stuffed) if _ESCAPE in stuffed else stuffed
    if len(body) < _HEADER.size + _CRC_BYTES or len(stuffed) + 2 > _MAX_FRAME_BYTES:
        return None
    addr, seq, kind, cmd, length = _HEADER.unpack_from(body)
    payload = body[_HEADER.size : -_CRC_BYTES]
    if len(payload) != length or _crc(_HEAD + body):
        return None
    return Frame(addr, seq, kind, cmd, payload)


class FrameParser:
    """Finds the frames in a stream, however it is cut. `damaged` counts those that were lost."""

    def __init__(self) -> None:
        self.damaged = 0
        self._unfinished = b""

    def feed(self, data: bytes) -> list[Frame]:
        outside, *starts = (self._unfinished + data).split(_HEAD)
        self._unfinished = b""
        if starts and _TAIL not in starts[-1]:
            # One byte too many is enough to condemn it when its end comes.
            self._unfinished = _HEAD + starts.pop()[:_MAX_FRAME_BYTES]
        self.damaged += outside.count(_TAIL)  # each ends a frame that lost its head
        frames = []
        for start in starts:
            stuffed, tail, outside = start.partition(_TAIL)
            if tail and (frame := _decode(stuffed)):
                frames.append(frame)
            else:
                self.damaged += 1
            if outside:
                self.damaged += outside.count(_TAIL)
        return frames
