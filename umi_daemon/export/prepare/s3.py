"""Episode files on S3, as read-only paths. Only the byte ranges that an export needs are fetched.

A failing store is never taken for a damaged or absent file: `--skip-blocked` would leave the
episode out, and a sidecar that seemed absent would lose its review.
"""

import errno
import io
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import dropwhile, islice
from pathlib import Path, PosixPath
from typing import Any, BinaryIO, Self, cast

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.errors import ConflictError

SCHEME = "s3:"
BLOCK_BYTES = 256 << 10  # a file's header, or several of its tables
PARALLEL_READS = 32


def located(source: Path) -> Path:
    """`Path` takes "s3://bucket/key" for a relative path, whose first folder is "s3:"."""
    scheme, *rest = source.parts or ("",)
    return S3Path(SCHEME, *rest) if scheme.lower() == SCHEME and rest else source


class S3Path(PosixPath):
    """Has the methods of `Path` that an export calls on a recording and its sidecar."""

    def __str__(self) -> str:
        return super().__str__().replace("/", "//", 1)

    def absolute(self) -> Self:
        return self

    def resolve(self, strict: bool = False) -> Self:
        return self

    def stat(self, **_: object) -> os.stat_result:
        with _store(self) as store:
            info = store.info(str(self))
        kind = stat.S_IFREG if info["type"] == "file" else stat.S_IFDIR
        modified_s = info["LastModified"].timestamp() if "LastModified" in info else 0
        fields = (kind, 0, 0, 1, 0, 0, info["size"], 0, modified_s, 0)
        return os.stat_result(fields, {"st_mtime_ns": round(modified_s * SECOND_NS)})

    def exists(self, **_: object) -> bool:
        try:
            return bool(self.stat())
        except FileNotFoundError:
            return False

    def is_dir(self, **_: object) -> bool:
        return stat.S_ISDIR(self.stat().st_mode)

    def rglob(self, pattern: str, **_: object) -> Any:
        with _store(self) as store:
            paths = (S3Path(SCHEME, key) for key in store.find(str(self)))
        return (path for path in paths if path.match(pattern))

    def open(self, *_: object, **__: object) -> Any:
        return io.BufferedReader(_Object(self, {}), BLOCK_BYTES)

    def open_for(self, sizes: Mapping[int, int]) -> BinaryIO:
        """For a reader that knows its reads beforehand: their sizes, by offset and in order."""
        return cast(BinaryIO, _Object(self, sizes))


class _Object(io.RawIOBase):
    """A camera's pictures lie scattered among the others', so many are asked for at once."""

    def __init__(self, path: S3Path, foreseen: Mapping[int, int]) -> None:
        self._path = path
        self._size = path.stat().st_size
        self._position = 0
        self._foreseen = foreseen
        self._fetched: dict[tuple[int, int], bytes] = {}  # by start and end

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        start, end = span = self._position, min(self._position + len(buffer), self._size)
        if start >= end:
            return 0
        if span not in self._fetched:
            later = dropwhile(lambda read: read[0] <= start, self._foreseen.items())
            spans = [(at, at + size) for at, size in islice(later, PARALLEL_READS - 1) if size]
            self._fetch([span, *spans])
        content = self._fetched[span]
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def _fetch(self, spans: list[tuple[int, int]]) -> None:
        starts, ends = map(list, zip(*spans, strict=True))
        with _store(self._path) as store:
            contents = store.cat_ranges([str(self._path)] * len(spans), starts, ends)
            for content in contents:
                if isinstance(content, Exception):
                    raise content
        self._fetched = dict(zip(spans, contents, strict=True))


@contextmanager
def _store(path: S3Path) -> Iterator[Any]:
    try:
        import s3fs
        from botocore.exceptions import BotoCoreError
    except ImportError:
        raise missing_extra(str(path)) from None
    # Without keys, botocore would ask the cloud's metadata address, wherever it runs.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    try:
        limits = {"max_pool_connections": PARALLEL_READS}
        yield s3fs.S3FileSystem(use_listings_cache=False, config_kwargs=limits)
    except FileNotFoundError:
        raise FileNotFoundError(errno.ENOENT, "no such object", str(path)) from None
    except (OSError, ValueError, BotoCoreError) as error:
        raise ConflictError("storage_failed", f"{path}: {' '.join(str(error).split())}") from None


def missing_extra(subject: str) -> ConflictError:
    problem = "needs the cluster extra: pip install '.[cluster]' in a clone"
    return ConflictError("missing_extra", f"{subject} {problem}")
