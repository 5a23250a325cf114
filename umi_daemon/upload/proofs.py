"""Comparisons that have come out equal, so that an upload makes each only once.

Each is known by a digest of all that was compared. A file of them that is stale, cut or lost
therefore costs only time.
"""

import hashlib
from contextlib import suppress
from pathlib import Path


class Proofs:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._earlier: set[bytes] = set()
        self._now: set[bytes] = set()
        with suppress(OSError):
            self._earlier = set(file.read_bytes().split())

    def has(self, *compared: bytes) -> bool:
        if found := (digest := _digest(compared)) in self._earlier:
            self._now.add(digest)
        return found

    def add(self, *compared: bytes) -> None:
        self._now.add(_digest(compared))

    def save(self, with_earlier: bool = False) -> None:
        """By default only those that were asked for or added, so that the file stays small."""
        if self._now - self._earlier:
            with suppress(OSError):
                self._file.write_bytes(
                    b"\n".join(self._now | self._earlier if with_earlier else self._now)
                )


def _digest(compared: tuple[bytes, ...]) -> bytes:
    return hashlib.sha256(b"\0".join(compared)).hexdigest()[:24].encode()
