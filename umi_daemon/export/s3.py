"""Episode files on S3, as read-only paths over s3fs. Only the byte ranges needed are fetched.

A failing store is never taken for a damaged or absent file: `--skip-blocked` would leave the
episode out, and a sidecar that seemed absent would lose its review. That rules out
universal-pathlib, whose refusals are plain `OSError`s, and whose paths are no `Path`s.
"""

import errno
import io
import os
import stat
from bisect import bisect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PosixPath
from typing import Any, BinaryIO, Self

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
        with _store(str(self)) as store:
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
        with _store(str(self)) as store:
            paths = (S3Path(SCHEME, key) for key in store.find(str(self)))
        return (path for path in paths if path.match(pattern))

    def open(self, *_: object, **__: object) -> Any:
        return open_ranges(self, {})


def open_ranges(path: Path, sizes: Mapping[int, int]) -> BinaryIO:
    """For a reader that knows its reads beforehand: their sizes, by offset and in order."""
    if not isinstance(path, S3Path):
        return _ReadingAhead(path, sizes)
    size = path.stat().st_size  # which also names the extra, if that is missing
    from fsspec.spec import AbstractBufferedFile

    cache = "none" if sizes else "readahead"
    file: BinaryIO = AbstractBufferedFile(
        _Fetcher(sizes), str(path), block_size=BLOCK_BYTES, cache_type=cache, size=size
    )
    return file


class _ReadingAhead(io.FileIO):
    """Has the disk fetch the coming reads meanwhile. The kernel cannot foresee scattered ones."""

    def __init__(self, path: Path, sizes: Mapping[int, int]) -> None:
        super().__init__(path)
        self._foreseen = (pair for pair in sizes.items() if pair[1])  # 0 would mean all the rest
        self._announce(PARALLEL_READS)

    def read(self, size: int | None = -1) -> bytes:
        self._announce(1)
        return super().read(size)

    def _announce(self, count: int) -> None:
        if hasattr(os, "posix_fadvise"):
            for offset, size in islice(self._foreseen, count):
                os.posix_fadvise(self.fileno(), offset, size, os.POSIX_FADV_WILLNEED)


class _Fetcher:
    """A camera's pictures lie scattered among the others', so many are asked for at once."""

    def __init__(self, sizes: Mapping[int, int]) -> None:
        self._foreseen = [(offset, offset + size) for offset, size in sizes.items() if size]
        self._fetched: dict[tuple[int, int], bytes] = {}

    def cat_file(self, address: str, start: int, end: int) -> bytes:
        if (start, end) not in self._fetched:
            later = bisect(self._foreseen, (start, end))
            ranges = [(start, end), *self._foreseen[later : later + PARALLEL_READS - 1]]
            starts, ends = map(list, zip(*ranges, strict=True))
            with _store(address) as store:
                contents = store.cat_ranges([address] * len(ranges), starts, ends)
                for content in contents:
                    if isinstance(content, Exception):
                        raise content
            self._fetched = dict(zip(ranges, contents, strict=True))
        return self._fetched[start, end]


@contextmanager
def _store(address: str) -> Iterator[Any]:
    try:
        import s3fs
        from botocore.exceptions import BotoCoreError
    except ImportError:
        raise missing_extra(address) from None
    # Without keys, botocore would ask the cloud's metadata address, wherever it runs.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    try:
        limits = {"max_pool_connections": PARALLEL_READS}
        yield s3fs.S3FileSystem(use_listings_cache=False, config_kwargs=limits)
    except FileNotFoundError:
        raise FileNotFoundError(errno.ENOENT, "no such object", address) from None
    except (OSError, ValueError, BotoCoreError) as error:
        reason = " ".join(str(error).split())
        raise ConflictError("storage_failed", f"{address}: {reason}") from None


def missing_extra(subject: str) -> ConflictError:
    problem = "needs the cluster extra: pip install '.[cluster]' in a clone"
    return ConflictError("missing_extra", f"{subject} {problem}")
