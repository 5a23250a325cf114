"""Splits a `multipart/x-mixed-replace` body into its parts. No I/O.

A part with `Content-Length` is delivered as soon as it is whole, and one without when the next
boundary comes. Whatever cannot be a part is skipped up to the next boundary, and counted.
"""

import re

MAX_HEAD_BYTES = 16 * 1024
MAX_PART_BYTES = 16 * 1024 * 1024
MAX_STAMP_NS = 2**63 - 1

# From the boundary on. All of it is optional, so it never fails and never backtracks far.
HEAD = re.compile(
    rb"""[^\n]*
    (?: \n (?!\r?\n) [ \t]*
        (?: (?: content-length              [ \t]*:[ \t]* (\d{1,20})
              | x-timestamp                 [ \t]*:[ \t]* (\d{1,10}) (?:\.|\b) (\d*)
              | x-sequence                  [ \t]*:[ \t]* (\d{1,20})
              | x-ustreamer-grab-begin-time [ \t]*:[ \t]* (\d{1,10}) (?:\.|\b) (\d*)
            ) [ \t\r]* (?=\n)
          | [^\n]*
        )
    )*
    (\n\r?\n)?""",
    re.VERBOSE | re.IGNORECASE,
)

# Its body; its best stamp, on the server's clock, or 0; its number; when its body began to come.
Part = tuple[bytes, int, int | None, int]


class MultipartParser:
    def __init__(self, boundary: bytes) -> None:
        self.skipped_parts = 0
        self.between_parts = True  # or else the buffer begins with a body, and these describe it:
        self._length: int | None = None
        self._stamp_ns = 0
        self._sequence: int | None = None
        self._began_ns: int | None = None
        self._searched = 0
        # Servers disagree on whether the boundary they declare includes the two dashes.
        self._delimiter = b"--" + boundary.lstrip(b"-")
        self._buffer = bytearray()

    def feed(self, data: bytes | memoryview, now_ns: int) -> list[Part]:
        self._buffer += data
        parts = []
        while self._buffer:
            if self.between_parts:
                if not self._take_head():
                    break
                continue
            if self._began_ns is None:
                self._began_ns = now_ns
            body = self._take_body()
            if body is None:
                break
            parts.append((body, self._stamp_ns, self._sequence, self._began_ns))
        return parts

    def _take_head(self) -> bool:
        """Moves past the next head, sound or not. False if more bytes are needed for that."""
        buffer = self._buffer
        start = buffer.find(self._delimiter)
        if start < 0:
            del buffer[: -len(self._delimiter)]
            return False
        head = HEAD.match(buffer, start, start + MAX_HEAD_BYTES)
        assert head
        length, seconds, fraction, sequence, grab_seconds, grab_fraction, blank = head.groups()
        if not blank:
            del buffer[:start]
            if len(buffer) < MAX_HEAD_BYTES:
                return False
            self._skip(MAX_HEAD_BYTES)
            return True
        self._length = int(length) if length else None
        if self._length and self._length > MAX_PART_BYTES:
            self._skip(head.end())
            return True
        del buffer[: head.end()]
        grabbed_ns = _stamp_ns(grab_seconds, grab_fraction) if grab_seconds else 0
        self._stamp_ns = grabbed_ns or (_stamp_ns(seconds, fraction) if seconds else 0)
        self._sequence = int(sequence) if sequence else None
        self.between_parts, self._began_ns, self._searched = False, None, 0
        return True

    def _take_body(self) -> bytes | None:
        buffer = self._buffer
        if self._length is not None:
            return self._take(self._length) if len(buffer) >= self._length else None
        end = buffer.find(self._delimiter, self._searched)
        if end >= 0:
            return self._take(end).rstrip(b"-").removesuffix(b"\n").removesuffix(b"\r")
        self._searched = max(0, len(buffer) - len(self._delimiter))
        if self._searched > MAX_PART_BYTES:
            self._skip(self._searched)
        return None

    def _take(self, count: int) -> bytes:
        taken = memoryview(self._buffer)[:count].tobytes()
        del self._buffer[:count]
        self.between_parts = True
        return taken

    def _skip(self, count: int) -> None:
        del self._buffer[:count]
        self.between_parts = True
        self.skipped_parts += 1


def _stamp_ns(seconds: bytes, fraction: bytes) -> int:
    stamp_ns = int(seconds + fraction[:9].ljust(9, b"0"))
    return stamp_ns if stamp_ns <= MAX_STAMP_NS else 0
