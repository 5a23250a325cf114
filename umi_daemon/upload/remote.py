"""What every kind of destination can do."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

BLOCK_BYTES = 1024 * 1024
TIMEOUT_S = 60  # of silence, after which a connection counts as cut

Advance = Callable[[int], None]  # is told of so many more bytes that have been dealt with
Write = Callable[[bytes], object]


class RefusedError(Exception):
    """The destination cannot be used as it is set up. Trying again would not help."""


@dataclass(frozen=True)
class File:
    """A local file, and its name at the destination."""

    name: str
    path: Path

    @cached_property
    def size(self) -> int:
        return self.path.stat().st_size

    @cached_property
    def sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def blocks(self, start: int = 0, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(start)
            while block := file.read(size):
                yield block


class Remote(Protocol):
    """One location at a destination: a folder, a key prefix or a repository."""

    def check(self) -> None:
        """Raises unless an upload could be written, and leaves no file behind."""

    def lacking(self, files: Sequence[File]) -> list[File]:
        """Those that are absent, or whose content differs. Equal size is never proof enough."""

    def put(self, files: Sequence[File], advance: Advance) -> None:
        """Each file appears whole or not at all. What an earlier try sent is reused if it can."""

    def read(self, name: str, write: Write) -> bool:
        """False if there is no such file."""

    def tag(self, version: str) -> None:
        """Points `version` at what is there now, where readers look for such a tag."""

    def refusal(self, error: BaseException) -> str | None:
        """What is wrong, if `error` is the destination's considered answer and no accident."""

    def close(self) -> None: ...


def reads_back(remote: Remote, file: File) -> bool:
    """The proof for destinations that keep no checksum of their own."""
    return remote_sha256(remote, file.name) == file.sha256


def remote_sha256(remote: Remote, name: str) -> str | None:
    digest = hashlib.sha256()
    return digest.hexdigest() if remote.read(name, digest.update) else None


def http_refusal(status: int | None, detail: str) -> str | None:
    """Timeouts, rate limits and server errors pass by themselves."""
    if status is None or not 400 <= status < 500 or status in (408, 429):
        return None
    meanings = {401: "the token was not accepted", 403: "access was denied"}
    return f"{meanings.get(status, 'the request was refused')} ({detail})"
