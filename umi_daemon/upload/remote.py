"""What every kind of destination can do."""

import hashlib
import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from umi_daemon.upload.failures import DestinationError

BLOCK_BYTES = 1024 * 1024
TIMEOUT_S = 60  # of silence, after which a connection counts as cut
FILES_PER_COMMIT = 100  # the most that Hugging Face advises
PART_SUFFIX = ".part"
ATTRIBUTES = "._"  # how the name begins under which a Mac keeps those of a file

Advance = Callable[[int], None]  # is told of so many more bytes that have been dealt with
Write = Callable[[bytes], object]


@dataclass(frozen=True)
class File:
    """A name at the destination, and what belongs there: a local file, or the content itself."""

    name: str
    source: Path | bytes

    def open(self) -> io.BufferedReader | io.BytesIO:
        return self.source.open("rb") if isinstance(self.source, Path) else io.BytesIO(self.source)

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    @cached_property
    def size(self) -> int:
        with self.open() as file:
            return file.seek(0, io.SEEK_END)

    @cached_property
    def sha256(self) -> str:
        with self.open() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        with self.open() as file:
            while block := file.read(size):
                yield block


class Remote(ABC):
    """One location at a destination: a folder, a key prefix or a repository."""

    @abstractmethod
    def check(self) -> None:
        """Raises unless an upload could be written, and leaves no file behind."""

    @abstractmethod
    def present(self, names: Sequence[str]) -> set[str]:
        """Those that exist, whatever they hold."""

    @abstractmethod
    def read(self, name: str, write: Write) -> bool:
        """False if there is no such file."""

    @abstractmethod
    def put(self, files: Sequence[File], advance: Advance) -> None:
        """Each file appears whole or not at all. What an earlier try sent is reused if it can."""

    @abstractmethod
    def rename(self, names: Mapping[str, str]) -> None:
        """From old to new, in order, replacing what is there. Cut short, it may leave both."""

    @abstractmethod
    def remove(self, names: Sequence[str]) -> None:
        """Of files that exist."""

    @abstractmethod
    def meaning(self, error: BaseException) -> DestinationError | None:
        """What the destination answered, if `error` is an answer and no accident of the line."""

    def lacking(self, files: Sequence[File]) -> list[File]:
        """Those that are absent, or whose content differs. Equal size is never proof enough."""
        return [file for file in files if not self.holds(file)]

    def holds(self, file: File) -> bool:
        """By reading it back, which is the proof where a destination keeps no checksum."""
        return self.sha256(file.name) == file.sha256

    def sha256(self, name: str) -> str | None:
        digest = hashlib.sha256()
        return digest.hexdigest() if self.read(name, digest.update) else None

    def listing(self, folder: str) -> dict[str, str] | None:
        """By name, all that is in a folder, with a stamp that changes when a file does.

        None if it cannot be had whole, or if `present` and `lacking` ask for many files at once.
        """
        return None

    def part_name(self, name: str, sha256: str) -> str | None:
        """What a file is called while it is being sent, if it can be seen there meanwhile."""
        return None

    def attribute_files(self, folder: str, names: Sequence[str]) -> set[str]:
        """A Mac's `._` files beside these, which lie in `folder`. A listing may find more."""
        return self.present([f"{folder}/{ATTRIBUTES}{PurePosixPath(n).name}" for n in names])

    def is_public(self) -> bool:
        """Whether the location exists and is known to be open to strangers."""
        return False

    def make_durable(self, names: Sequence[str]) -> None:  # noqa: B027
        """For files that were found there. Whoever wrote them may have left them in a cache."""

    def tag(self, version: str) -> None:  # noqa: B027
        """Points `version` at what is there now, where readers look for such a tag."""

    def disconnect(self) -> None:  # noqa: B027
        """The next call connects again."""
