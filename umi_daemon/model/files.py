"""Small files: read with an error that names file and key, written whole or not at all."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, TypeVar
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from umi_daemon.model.errors import InvalidInputError, describe_invalid, invalid_file
from umi_daemon.model.parse_errors import explain
from umi_daemon.model.text import Text

MAX_JSON_BYTES = 4 * 1024 * 1024
MAX_TOML_BYTES = 1024 * 1024  # its parser is fifty times slower
# Each wrong value costs an error. The most that we write is an archived episode's four tactile
# recipes, which come to 50,000.
MAX_VALUES = 100_000
TEMPORARY_NAME = re.compile(r"\..+\.[0-9a-f]{8}\.tmp")  # left behind only by a crash
SYNC_THREADS = 16  # syncs that wait together share one commit of the journal

M = TypeVar("M", bound=BaseModel)


def read_json(path: Path, model: type[M]) -> M:
    return _read(path, model, json.loads, MAX_JSON_BYTES)


def read_toml(path: Path, model: type[M]) -> M:
    return _read(path, model, tomllib.loads, MAX_TOML_BYTES)


def _read(path: Path, model: type[M], parse: Callable[[str], object], max_bytes: int) -> M:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
        return model.model_validate(_parsed(content, parse, max_bytes), context=path.parent)
    except (OSError, ValueError, RecursionError) as error:
        raise invalid_file(path, _problem(error)) from None


def _parsed(content: bytes, parse: Callable[[str], object], max_bytes: int) -> object:
    if len(content) > max_bytes:
        raise ValueError(f"larger than {max_bytes >> 20} MiB")
    text = content.decode("utf-8-sig")
    try:
        values = [parse(text)]
    except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
        raise ValueError(explain(error, text)) from None
    for value in values if len(content) > MAX_VALUES else ():  # each takes a byte at least
        if isinstance(value, list | dict):
            if len(values) + len(value) > MAX_VALUES:
                raise ValueError(f"holds more than {MAX_VALUES:,} values")
            values.extend(value.values() if isinstance(value, dict) else value)
    return values[0]


def _problem(error: Exception) -> str:
    match error:
        case OSError():
            return str(error.strerror)
        case ValidationError():
            return describe_invalid(error)
        case UnicodeDecodeError():
            return "not UTF-8 text; save it as UTF-8"
        case RecursionError():
            return "nested too deeply"
    return str(error)


def write_json(path: Path, value: BaseModel) -> None:
    write_atomically(path, as_json(value))


def write_readable_json(path: Path, value: BaseModel) -> None:
    write_atomically(path, readable_json(path, value))


def readable_json(path: Path, value: BaseModel) -> bytes:
    """For a file that grows with its edits: refuses one that `read_json` would then refuse."""
    content = as_json(value)
    try:
        value.model_validate(_parsed(content, json.loads, MAX_JSON_BYTES))
    except ValueError as error:
        message = Text(
            "Nothing was changed, as it would leave {path}: {reason}",
            path=path,
            reason=_problem(error),
        )
        raise InvalidInputError("too_large", message) from None
    return content


def as_json(value: BaseModel) -> bytes:
    return value.model_dump_json(indent=2).encode() + b"\n"


def temporary_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid4().hex[:8]}.tmp")


def write_atomically(path: Path, content: bytes, mode: int = 0o644) -> None:
    with replacing(path, mode) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, mode: int = 0o644) -> Iterator[IO[bytes]]:
    """After a power cut, `path` holds either what it held before or all that the block wrote."""
    temporary = temporary_path(path)
    try:
        with open(temporary, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except (Exception, KeyboardInterrupt):
        temporary.unlink(missing_ok=True)
        raise
    sync(path.parent)


def remove_for_good(path: Path) -> None:
    """No power cut brings it back. It need not exist."""
    with suppress(FileNotFoundError):
        path.unlink()
        sync(path.parent)


def sync_tree(folder: Path) -> None:
    """Before a rename shows it. A power cut could otherwise leave its files there, but empty."""
    with ThreadPoolExecutor(SYNC_THREADS) as threads:
        list(threads.map(sync, (*folder.rglob("*"), folder)))


def sync(path: Path) -> None:
    """Flushes a file, or the names in a folder, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
