"""Frames on a headset's control link.

    start | cmd | length | payload | stamp | A5

There is no checksum and no escaping, so only the length delimits. After damage we drop one byte
and look for the next start.
"""

import struct
from typing import NamedTuple

__all__ = ["TO_HEADSET", "TO_HOST", "Frame", "FrameParser"]

TO_HOST, TO_HEADSET = 0x3F, 0xCF  # the start byte of each direction
_END = 0xA5
_MAX_PAYLOAD_BYTES = 16 * 1024 * 1024
_HEADER = struct.Struct("<BBI")
_TRAILER = struct.Struct("<QB")


class Frame(NamedTuple):
    cmd: int
    stamp: int  # Unix time of sending: milliseconds from the headset, seconds from the host
    payload: bytes

    def encode(self, direction: int = TO_HOST) -> bytes:
        header = _HEADER.pack(direction, self.cmd, len(self.payload))
        return header + self.payload + _TRAILER.pack(self.stamp, _END)


class FrameParser:
    """Finds the frames in a stream, however it is cut. `damaged` counts the stretches skipped."""

    def __init__(self, direction: int = TO_HOST) -> None:
        self.damaged = 0
        self._start = direction
        self._buffer = bytearray()
        self._skipping = False

    @property
    def between_frames(self) -> bool:
        return not self._buffer

    def feed(self, data: bytes | memoryview) -> list[Frame]:
        buffer, frames = self._buffer, []
        buffer += data
        while buffer:
            if buffer[0] != self._start:
                self._skip()
                continue
            if len(buffer) < _HEADER.size:
                break
            _, cmd, length = _HEADER.unpack_from(buffer)
            end = _HEADER.size + length
            if length > _MAX_PAYLOAD_BYTES:
                self._skip()
                continue
            if len(buffer) < end + _TRAILER.size:
                break
            stamp, last = _TRAILER.unpack_from(buffer, end)
            if last != _END:
                self._skip()
                continue
            frames.append(Frame(cmd, stamp, memoryview(buffer)[_HEADER.size : end].tobytes()))
            del buffer[: end + _TRAILER.size]
            self._skipping = False
        return frames

    def abandon(self) -> list[Frame]:
        """Gives up on an unfinished frame, whose length may be damaged. Returns those behind it."""
        if self._buffer:
            self._skip()
        return self.feed(b"")

    def _skip(self) -> None:
        self.damaged += not self._skipping
        self._skipping = True
        start = self._buffer.find(self._start, 1)
        del self._buffer[: start if start > 0 else None]
