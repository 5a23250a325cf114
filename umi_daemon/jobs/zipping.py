"""A folder as a stream of ZIP bytes, with nothing written to disk and one block in memory."""

import io
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile, ZipInfo

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

BLOCK_BYTES = 1024 * 1024


class _Unseekable(io.RawIOBase):
    """A buffer that cannot seek, which makes `zipfile` write each checksum after its data."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: "ReadableBuffer") -> int:
        self._written += data
        return memoryview(data).nbytes

    def drain(self) -> bytes:
        written, self._written = self._written, bytearray()
        return bytes(written)


def zipped(folder: Path) -> Generator[bytes, None, None]:
    """Nothing is compressed: videos and tables already are."""
    buffer = _Unseekable()
    with ZipFile(buffer, "w") as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            # A backpack without a clock battery may believe that it is 1970.
            entry = ZipInfo.from_file(path, path.relative_to(folder), strict_timestamps=False)
            with path.open("rb") as source, archive.open(entry, "w") as target:
                while block := source.read(BLOCK_BYTES):
                    target.write(block)
                    yield buffer.drain()
    yield buffer.drain()
