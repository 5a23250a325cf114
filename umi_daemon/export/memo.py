"""What was worked out from each recording of a folder, kept so that it is done only once.

A value is kept under a key that says all that it depends on, so a memo that is stale, lost or
damaged costs only time. Each lies in a folder of the cache, and is dropped as an episode's is.
"""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from umi_daemon.export.cache import Cache, store
from umi_daemon.export.s3 import S3Path
from umi_daemon.model.base import Model

WORTH_KEEPING = 20  # recordings. Fewer are read as quickly as a large folder's memo
FILE_NAME = "memo.json"
PACKAGE = Path(__file__).parents[1]

M = TypeVar("M", bound=Model)
Kept = dict[str, tuple[str, str, dict[str, str]]]  # by file name: key, JSON, and its shared parts


class _Page(Model):
    """Of one folder."""

    values: Kept = {}
    parts: dict[str, str] = {}  # as JSON, by digest


class Memo(Generic[M]):
    """`shared` has the types of the large fields that most values have in common, by dotted path.

    Those are stored and parsed once. `subject` says whatever all the values depend on.
    """

    def __init__(
        self,
        folder: Path | None,
        subject: str,
        model: type[M],
        shared: Mapping[str, Any],
        may_keep: Callable[[M], bool],
    ) -> None:
        self._folder, self._subject, self._model, self._shared = folder, subject, model, shared
        self._may_keep = may_keep
        self._pages: dict[str, _Page] = {}
        self._changed: set[str] = set()
        self._part = cache(self._parse_part)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for folder in self._changed:
            with suppress(OSError, ValueError):
                self._save(folder)

    def get(self, file: Path, key: Callable[[], bytes], make: Callable[[], M]) -> M:
        if not self._folder or isinstance(file, S3Path):
            return make()
        try:
            digest = _digest(key())
        except (OSError, ValueError):
            return make()  # which says what is wrong
        folder, name = os.path.split(file)
        page = self._page(folder)
        with suppress(KeyError, ValueError, TypeError):
            kept_for, text, parts = page.values[name]
            if kept_for == digest:
                return self._unpacked(from_json(text), parts, folder)
        value = make()
        if self._may_keep(value):
            with suppress(ValueError):  # a name that is not Unicode
                page.values[name] = (digest, *self._packed(value, page))
                self._changed.add(folder)
        return value

    def _packed(self, value: M, page: _Page) -> tuple[str, dict[str, str]]:
        fields, parts = value.model_dump(mode="json"), {}
        for path in self._shared:
            holder, name = _holder(fields, path)
            if holder:
                content = to_json(holder.pop(name))
                parts[path] = _digest(content)
                page.parts[parts[path]] = content.decode()
        return to_json(fields).decode(), parts

    def _unpacked(self, fields: dict[str, Any], parts: dict[str, str], folder: str) -> M:
        for path, digest in parts.items():
            holder, name = _holder(fields, path)
            holder[name] = self._part(folder, path, digest)
        return self._model.model_validate(fields)

    def _parse_part(self, folder: str, path: str, digest: str) -> object:
        return _adapter(self._shared[path]).validate_json(self._pages[folder].parts[digest])

    def _page(self, folder: str) -> _Page:
        if folder not in self._pages:
            self._pages[folder] = _Page()
            with suppress(OSError, ValueError):
                checksum, _, content = self._store(folder).read_bytes().partition(b"\n")
                if checksum == _digest(content).encode():
                    self._pages[folder] = _Page.model_validate_json(content)
        return self._pages[folder]

    def _save(self, folder: str) -> None:
        page, here = self._pages[folder], {file.name for file in Path(folder).iterdir()}
        values = {name: kept for name, kept in page.values.items() if name in here}
        used = {digest for _, _, parts in values.values() for digest in parts.values()}
        content = to_json({"values": values, "parts": {each: page.parts[each] for each in used}})
        store(self._store(folder), lambda f: f.write(_digest(content).encode() + b"\n" + content))

    def _store(self, folder: str) -> Path:
        assert self._folder
        basis = (program_digest(), self._subject, Path(folder).resolve())
        name = f"memo-{_digest(ascii(basis).encode())}"
        return Cache(self._folder).episode_folder(name) / FILE_NAME


def memo_folder(cache_folder: Path | None, recordings: int) -> Path | None:
    return cache_folder if recordings >= WORTH_KEEPING else None


@cache
def program_digest() -> str:
    """Of our code, data and translations. A clone that is updated keeps its version number."""
    digest = hashlib.sha256()
    for folder, below, names in os.walk(PACKAGE, followlinks=True):
        below[:] = sorted(set(below) - {"__pycache__", "web"})
        for name in sorted(names):
            with suppress(OSError):
                digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()


def stamp_of(recording: Path) -> bytes:
    """A closed recording never changes, but another file may take its name."""
    found = recording.stat()
    return b"%d %d %d %d" % (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _holder(fields: Any, path: str) -> tuple[Any, str]:
    *steps, name = path.split(".")
    for step in steps:
        fields = fields and fields[step]
    return fields, name


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
