"""An uncompressed ZIP file of millions of entries, written and read in constant memory.

`zipfile` keeps an object for each entry. For an hour of two cameras that is over 100 MB, and twice
as much while one such file is copied into another.
"""

import shutil
import struct
import zlib
from collections.abc import Iterable
from os import SEEK_CUR
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO
from zipfile import BadZipFile

# The records of PKWARE's APPNOTE.TXT. Offsets and counts are always ZIP64's, so that a small file
# is laid out as one of over 4 GB is.
ENTRY = struct.Struct("<4s5H3L2H")
LISTING = struct.Struct("<4s6H3L5H2L")
LISTED_OFFSET = struct.Struct("<2HQ")
END_64 = struct.Struct("<4sQ2H2L4Q")
END_64_LOCATOR = struct.Struct("<4sLQL")
END = struct.Struct("<4s4H2LH")

ENTRY_MARK = b"PK\3\4"
VERSION = 45  # the first with ZIP64
IN_64_SHORT, IN_64_LONG = 0xFFFF, 0xFFFFFFFF  # "see the ZIP64 field"
# No flags, no compression, and 1 January 1980, so that the same entries give the same file.
PLAIN = (VERSION, 0, 0, 0, 0x21)


def write_zip(path: Path, entries: Iterable[tuple[str, bytes]]) -> None:
    """Each entry has an ASCII name, and is under 4 GB."""
    with path.open("wb") as file, TemporaryFile(dir=path.parent) as directory:
        count = offset = 0
        for text, content in entries:
            name = text.encode("ascii")
            facts = (*PLAIN, zlib.crc32(content), len(content), len(content), len(name))
            listing = LISTING.pack(
                b"PK\1\2", VERSION, *facts, LISTED_OFFSET.size, 0, 0, 0, 0, IN_64_LONG
            )
            directory.write(listing + name + LISTED_OFFSET.pack(1, 8, offset))
            offset += file.write(ENTRY.pack(ENTRY_MARK, *facts, 0) + name) + file.write(content)
            count += 1
        size = directory.tell()
        directory.seek(0)
        shutil.copyfileobj(directory, file)
        rest = (VERSION, VERSION, 0, 0, count, count, size, offset)
        file.write(END_64.pack(b"PK\6\6", END_64.size - 12, *rest))
        file.write(END_64_LOCATOR.pack(b"PK\6\7", 0, offset + size, 1))
        file.write(END.pack(b"PK\5\6", 0, 0, *[IN_64_SHORT] * 2, *[IN_64_LONG] * 2, 0))


def read_next(file: BinaryIO, name: str) -> bytes:
    """From a file of `write_zip`, whose entries must be asked for in their order."""
    wanted = name.encode("ascii")
    while len(header := file.read(ENTRY.size)) == ENTRY.size and header.startswith(ENTRY_MARK):
        *_, crc, size, _, name_size, _ = ENTRY.unpack(header)
        if file.read(name_size) != wanted:
            file.seek(size, SEEK_CUR)
        elif zlib.crc32(content := file.read(size)) == crc:
            return content
        else:
            break
    raise BadZipFile(f"{name} is missing or damaged")
