"""Splits a `multipart/x-mixed-replace` body into its parts. No I/O.

A part with `Content-Length` is delivered as soon as it is whole, and one without when the next
boundary comes. Whatever cannot be a part is skipped up to the next boundary, and counted.
"""

import re
from typing import NamedTuple

MAX_HEAD_BYTES = 16 * 1024
MAX_PART_BYTES = 16 * 1024 * 1024

BLANK_LINE = re.compile(rb"\n\r?\n")

Headers = dict[bytes, bytes]  # in lower case


class Part(NamedTuple):
    headers: Headers
    body: bytes
    began_ns: int  # when the first byte of the body came


class MultipartParser:
    def __init__(self, boundary: bytes) -> None:
        self.skipped_parts = 0
        # Servers disagree on whether the boundary they declare includes the two dashes.
        self._delimiter = b"--" + boundary.lstrip(b"-")
        self._buffer = bytearray()
        self._headers: Headers | None = None  # of the part whose body the buffer begins with
        self._length: int | None = None
        self._began_ns: int | None = None
        self._searched = 0

    @property
    def between_parts(self) -> bool:
        return self._headers is None

    def feed(self, data: bytes | memoryview, now_ns: int) -> list[Part]:
        self._buffer += data
        parts = []
        while self._buffer:
            if self._headers is None:
                if not self._take_head():
                    break
                continue
            if self._began_ns is None:
                self._began_ns = now_ns
            body = self._take_body()
            if body is None:
                break
            parts.append(Part(self._headers, body, self._began_ns))
            self._headers = None
        return parts

    def _take_head(self) -> bool:
        """Moves past the next head, sound or not. False if more bytes are needed for that."""
        buffer = self._buffer
        start = buffer.find(self._delimiter)
        if start < 0:
            del buffer[: -len(self._delimiter)]
            return False
        del buffer[:start]
        blank = BLANK_LINE.search(buffer, 0, MAX_HEAD_BYTES)
        if blank is None:
            if len(buffer) < MAX_HEAD_BYTES:
                return False
            self._skip(MAX_HEAD_BYTES)
            return True
        headers = _parse_headers(bytes(buffer[: blank.start()]))
        length = whole_number(headers.get(b"content-length", b""))
        if length is not None and length > MAX_PART_BYTES:
            self._skip(blank.end())
            return True
        del buffer[: blank.end()]
        self._headers, self._length, self._began_ns, self._searched = headers, length, None, 0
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
        taken = bytes(memoryview(self._buffer)[:count])
        del self._buffer[:count]
        return taken

    def _skip(self, count: int) -> None:
        del self._buffer[:count]
        self._headers = None
        self.skipped_parts += 1


def whole_number(value: bytes) -> int | None:
    return int(value) if value.isdigit() and len(value) <= 20 else None


def _parse_headers(head: bytes) -> Headers:
    headers = {}
    for line in head.lower().split(b"\n")[1:]:
        name, _, value = line.partition(b":")
        headers[name.strip()] = value.strip()
    return headers
