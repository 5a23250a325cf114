"""Small files: read with an error that names file and key, written whole or not at all."""

import json
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from umi_daemon.model.errors import InvalidInputError, describe_invalid

MAX_FILE_BYTES = 4 * 1024 * 1024

M = TypeVar("M", bound=BaseModel)


def read_json(path: Path, model: type[M]) -> M:
    return _read(path, model, json.loads)


def read_toml(path: Path, model: type[M]) -> M:
    return _read(path, model, tomllib.loads)


def _read(path: Path, model: type[M], parse: Callable[[str], object]) -> M:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"larger than {MAX_FILE_BYTES >> 20} MiB")
        return model.model_validate(parse(content.decode("utf-8-sig")), context=path.parent)
    except OSError as error:
        problem = error.strerror
    except ValidationError as error:
        problem = describe_invalid(error)
    except UnicodeDecodeError:
        problem = "not UTF-8 text; save it as UTF-8"
    except RecursionError:
        problem = "nested too deeply"
    except ValueError as error:
        problem = str(error)
    raise InvalidInputError("invalid_file", f"{path}: {problem}")


def write_json(path: Path, value: BaseModel) -> None:
    write_atomically(path, value.model_dump_json(indent=2).encode() + b"\n")


def write_atomically(path: Path, content: bytes, mode: int = 0o644) -> None:
    """After a power cut, `path` holds either what it held before or all of `content`."""
    draft = path.with_name(f".{path.name}.{uuid4().hex[:8]}.tmp")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise
    sync(path.parent)


def sync(path: Path) -> None:
    """Flushes a file, or the names in a folder, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
