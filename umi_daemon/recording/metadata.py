"""The first and the last record of an episode file. MCAP gives them no checksum, so we do."""

import zlib
from collections.abc import Mapping
from typing import TypeVar

from mcap.records import Metadata
from pydantic import ValidationError

from umi_daemon.model.episode import EpisodeHeader, EpisodeResult
from umi_daemon.model.errors import InvalidInputError, describe_invalid

HEADER_RECORD = "umi.episode"
RESULT_RECORD = "umi.result"
FORMAT_VERSION = 1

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
    message = f"{file_name}: written by a newer umi-daemon ({problem}); upgrade to read it"
    raise InvalidInputError("newer_format", message)
