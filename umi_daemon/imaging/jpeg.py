"""Checks and repairs of JPEG frames as cameras send them, without decoding.

- Segments are walked by their lengths, so neither `AVI1` nor an embedded thumbnail misleads.
- Stray bytes between segments are passed over, as libjpeg and FFmpeg do.
- A picture ends at the first end marker after its scan begins. Leftovers may follow.
- Huffman tables may be left out, which implies the standard ones.
- A hole in the middle of the scan cannot be seen from here. Only the kernel's error flag tells.
"""

import re
import struct
from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

from umi_daemon.model.samples import Defect
from umi_daemon.model.slots import Size

START_OF_IMAGE = b"\xff\xd8"
END_OF_IMAGE = b"\xff\xd9"
HUFFMAN_TABLES = 0xC4
START_OF_SCAN = 0xDA
FILL = 0xFF
START_OF_FRAME = frozenset({0xC0, 0xC1, 0xC2})  # baseline, extended, progressive
MAX_SEGMENTS = 256  # in front of the scan, where cameras put about ten
MAX_STRAY_BYTES = 4096  # in one place: cameras pad to a word or a block, at most
MARKER = re.compile(rb"\xff[^\x00\xff]")
NO_SEGMENT = range(0xD0, 0xDA)  # restart, start and end markers: the header was lost before them

# ITU-T T.81, annex K.3.3: DC and AC for luminance, then for chrominance.
STANDARD_TABLES = bytes.fromhex(
    "ffc4001f0000010501010101010100000000000000000102030405060708090a0bffc400b510000201030302"
    "0403050504040000017d01020300041105122131410613516107227114328191a1082342b1c11552d1f02433"
    "627282090a161718191a25262728292a3435363738393a434445464748494a535455565758595a6364656667"
    "68696a737475767778797a838485868788898a92939495969798999aa2a3a4a5a6a7a8a9aab2b3b4b5b6b7b8"
    "b9bac2c3c4c5c6c7c8c9cad2d3d4d5d6d7d8d9dae1e2e3e4e5e6e7e8e9eaf1f2f3f4f5f6f7f8f9faffc4001f"
    "0100030101010101010101010000000000000102030405060708090a0bffc400b51100020102040403040705"
    "040400010277000102031104052131061241510761711322328108144291a1b1c109233352f0156272d10a16"
    "2434e125f11718191a262728292a35363738393a434445464748494a535455565758595a636465666768696a"
    "737475767778797a82838485868788898a92939495969798999aa2a3a4a5a6a7a8a9aab2b3b4b5b6b7b8b9ba"
    "c2c3c4c5c6c7c8c9cad2d3d4d5d6d7d8d9dae2e3e4e5e6e7e8e9eaf2f3f4f5f6f7f8f9fa"
)

_segment = struct.Struct(">BBH")
_frame_start = struct.Struct(">5xHH")


class _Header(NamedTuple):
    size: Size
    has_tables: bool
    strays: list[tuple[int, int]]  # the bytes between segments
    scan_header_at: int
    scan_at: int
    read: list[slice]  # the bytes on which all this rests


class FrameCheck:
    """Checks one camera's frames. Their headers are mostly alike, and then not walked again."""

    def __init__(self) -> None:
        self._header: _Header | None = None
        self._pick: Callable[[bytes], object] = len
        self._picked: object = None

    def find_defect(self, jpeg: bytes, size: Size | None) -> Defect | None:
        header = self._header
        if self._pick(jpeg) != self._picked and (header := _read_header(jpeg)):
            self._header, self._pick = header, itemgetter(*header.read)
            self._picked = self._pick(jpeg)
        return _defect(jpeg, header, size)


def find_defect(jpeg: bytes, size: Size | None) -> Defect | None:
    return _defect(jpeg, _read_header(jpeg), size)


def _defect(jpeg: bytes, header: _Header | None, size: Size | None) -> Defect | None:
    """Any end marker will do, so it is sought from the back."""
    if header is None or jpeg.rfind(END_OF_IMAGE, header.scan_at) <= header.scan_at:
        return Defect.INCOMPLETE
    return None if size is None or size == header.size else Defect.WRONG_SIZE


def picture_size(jpeg: bytes) -> Size | None:
    header = _read_header(jpeg)
    return header.size if header else None


def normalised(jpeg: bytes) -> bytes:
    """The same picture as any browser can draw it. What is past repair comes back unchanged."""
    header = _read_header(jpeg)
    if header is None or (end := jpeg.find(END_OF_IMAGE, header.scan_at)) < 0:
        return jpeg
    end += len(END_OF_IMAGE)
    if header.has_tables and not header.strays:
        return jpeg[:end]
    pieces, at = [], 0
    for first, following in header.strays:
        pieces.append(jpeg[at:first])
        at = following
    pieces.append(jpeg[at : header.scan_header_at])
    if not header.has_tables:
        pieces.append(STANDARD_TABLES)
    return b"".join([*pieces, jpeg[header.scan_header_at : end]])


def _read_header(jpeg: bytes) -> _Header | None:
    if not jpeg.startswith(START_OF_IMAGE):
        return None
    at, width, height, has_tables, strays = len(START_OF_IMAGE), 0, 0, False, []
    read = [slice(at)]
    try:
        for _ in range(MAX_SEGMENTS):
            lead, marker, length = _segment.unpack_from(jpeg, at)
            if lead != FILL or marker in (0, FILL):
                found = MARKER.search(jpeg, at, at + MAX_STRAY_BYTES)
                if found is None:
                    break
                strays.append((at, found.start()))
                read.append(slice(at, found.start()))
                at = found.start()
                continue
            if marker in NO_SEGMENT:
                break
            following = at + 2 + length
            read.append(
                slice(at, at + (_frame_start if marker in START_OF_FRAME else _segment).size)
            )
            if marker == START_OF_SCAN and width and height:
                return _Header((width, height), has_tables, strays, at, following, read)
            if marker == HUFFMAN_TABLES:
                has_tables = True
            elif marker in START_OF_FRAME:
                height, width = _frame_start.unpack_from(jpeg, at)
            at = following
    except struct.error:
        pass  # cut inside the header
    return None
