"""The first and the last record of an episode file. MCAP gives them no checksum, so we do."""

import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

from mcap.records import Metadata
from pydantic import ValidationError

from umi_daemon.model.episode import EpisodeHeader, EpisodeResult
from umi_daemon.model.errors import InvalidInputError, describe_invalid
from umi_daemon.model.text import Text

HEADER_RECORD = "umi.episode"
RESULT_RECORD = "umi.result"
FORMAT_VERSION = 1
CRC_POLYNOMIAL = 0x1DB710641  # CRC-32's, reflected, with its lowest term
# In a header's bytes: its text, which has no control character, and the keys on either side of it.
TEXT = re.compile(rb'\{"format_version":[^\0-\x1f]*\}')
TEXT_KEY = b"\x04\0\0\0json"
SUM_KEY = b"\x05\0\0\0crc32"
LENGTH_BYTES = 4

Content = TypeVar("Content", EpisodeHeader, EpisodeResult)


def header_record(header: EpisodeHeader) -> Metadata:
    return _record(HEADER_RECORD, header, format_version=str(header.format_version))


def result_record(result: EpisodeResult, offset: int) -> Metadata:
    """It notes its own place, which shows when another tool has moved what the tables point at."""
    return _record(RESULT_RECORD, result, offset=str(offset))


def is_moved(result: Metadata, offset: int) -> bool:
    return _is_sound(result) and result.metadata.get("offset") != str(offset)


def _record(name: str, content: EpisodeHeader | EpisodeResult, **notes: str) -> Metadata:
    values = {**notes, "json": content.model_dump_json()}
    return Metadata(name, {**values, "crc32": _checksum(values)})


def _checksum(values: Mapping[str, str]) -> str:
    text = "".join(values[key] for key in sorted(values) if key != "crc32")
    return str(zlib.crc32(text.encode()))


def _is_sound(record: Metadata) -> bool:
    return record.metadata.get("crc32") == _checksum(record.metadata)


def content_of(record: Metadata, kind: type[Content], file_name: str) -> Content:
    """Raises ValueError if the record is damaged, and InvalidInputError if it is too new."""
    version, text = record.metadata.get("format_version", ""), record.metadata.get("json", "")
    if version.isdecimal() and int(version) > FORMAT_VERSION:
        problem = f"format version {version}, and this one reads up to {FORMAT_VERSION}"
    elif not _is_sound(record):
        raise ValueError(f"{record.name} fails its checksum")
    else:
        try:
            return kind.model_validate_json(text)
        except ValidationError as error:
            problem = describe_invalid(error)
    message = Text("{name}: written by a newer umi-daemon ({problem}); upgrade to read it")
    raise InvalidInputError("newer_format", message.format(name=file_name, problem=problem))


def corrected_header(start: bytes, file_name: str) -> EpisodeHeader | None:
    """The header among a file's first bytes, if its checksum proves what it said.

    That takes damage of any extent around its text, or one wrong byte in the text or the checksum.
    """
    for text in _proven_texts(start):
        values = {"format_version": str(FORMAT_VERSION), "json": text.decode(errors="replace")}
        if values["json"].encode() == text:
            record = Metadata(HEADER_RECORD, {**values, "crc32": _checksum(values)})
            return content_of(record, EpisodeHeader, file_name)
    return None


def _proven_texts(start: bytes) -> Iterator[bytes]:
    summed_first = zlib.crc32(str(FORMAT_VERSION).encode())
    if found := TEXT.search(start):
        digits = str(zlib.crc32(found[0], summed_first)).encode()
        stated = start[found.end() + len(SUM_KEY) + LENGTH_BYTES :][: len(digits)]
        if sum(a == b for a, b in zip(digits, stated, strict=False)) >= len(digits) - 1:
            yield found[0]
    text, rest = _string(start.partition(TEXT_KEY)[2])
    stated, _ = _string(rest.removeprefix(SUM_KEY))
    if stated.isdigit() and len(stated) <= len(str(2**32)):
        yield from _corrected(text, zlib.crc32(text, summed_first) ^ int(stated))


def _string(content: bytes) -> tuple[bytes, bytes]:
    end = LENGTH_BYTES + int.from_bytes(content[:LENGTH_BYTES], "little")
    return content[LENGTH_BYTES:end], content[end:]


def _corrected(text: bytes, mismatch: int) -> Iterator[bytes]:
    """A CRC is linear: run backwards, its mismatch fits in a byte at the byte that caused it."""
    for place in reversed(range(len(text))):
        for _ in range(8):
            mismatch = mismatch << 1 ^ (CRC_POLYNOMIAL if mismatch >> 31 else 0)
        if mismatch <= 0xFF:
            corrected = text[:place] + bytes([text[place] ^ mismatch]) + text[place + 1 :]
            with suppress(ValidationError):
                EpisodeHeader.model_validate_json(corrected)
                yield corrected
