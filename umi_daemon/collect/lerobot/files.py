"""Opens a dataset's files, or says which one is missing or damaged."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import pyarrow as pa
from pydantic import ValidationError

from umi_daemon.client.connection import Json
from umi_daemon.model.errors import InvalidInputError, describe_invalid

LFS_POINTER = b"version https://git-lfs"
DAMAGE = (
    *(OSError, LookupError, OverflowError, TypeError, ValueError),
    *(pa.ArrowException, av.FFmpegError),
)


class UnusableError(InvalidInputError):
    def __init__(self, path: Path, problem: str) -> None:
        super().__init__("invalid_dataset", f"{path}: {problem}")


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Whatever goes wrong within is the fault of this file."""
    try:
        if not path.is_file():
            raise UnusableError(path, "is missing; download the rest of the dataset")
        with path.open("rb") as file:
            if file.read(len(LFS_POINTER)) == LFS_POINTER:
                raise UnusableError(path, "is only a Git LFS pointer; run `git lfs pull`")
        yield path
    except DAMAGE as error:
        raise UnusableError(path, f"cannot be read: {_cause(error)}") from None


def json_lines(path: Path) -> Iterator[Json]:
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            yield from [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise UnusableError(path, f"line {number} is not JSON: {error.msg}") from None


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return describe_invalid(error)
    if isinstance(error, KeyError):
        return f"it lacks {error}"
    return " ".join(str(getattr(error, "strerror", None) or error).split())
