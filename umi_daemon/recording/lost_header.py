"""Finds the header of a file whose start is damaged, or builds one from what lies beside it.

A header is the take's own only if its checksum proves it. Any other says what it borrowed.
"""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple
from uuid import NAMESPACE_OID, uuid5

from mcap.opcode import Opcode
from mcap.records import Header
from pydantic import ConfigDict, ValidationError

from umi_daemon.model.base import Model
from umi_daemon.model.episode import EpisodeHeader, Sidecar, sidecar_path
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json
from umi_daemon.model.rig_record import RigRecord
from umi_daemon.model.samples import VideoPacket
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.text import Text
from umi_daemon.recording.container import MAGIC
from umi_daemon.recording.mcap_records import parsed, read_header, read_record
from umi_daemon.recording.metadata import HEADER_RECORD, TEXT, corrected_header
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.salvage import Salvage
from umi_daemon.recording.scan import ChunkScan, end_of_data

START_BYTES = 1 << 20  # far more than any header
MAX_NEIGHBOURS_TRIED = 50
SAMPLES_BEFORE_START = 10_000  # more than any pre-roll of video
MIN_HEADER_BYTES = 200
# The magic, MCAP's own header, and our record up to somewhere in its text or its checksum.
CUT_START = re.compile(
    rb'%b\x01.{16}umi-daemon [ -~]*\x0c.{50,80}"format_version"[^\0-\x1f]*.{0,23}'
    % re.escape(MAGIC),
    re.DOTALL,
)
# What one take of a task has in common with the next. Its trial, or what it replaces, is its own.
LENT_FIELDS = (
    *("device_id", "software_version", "project_id", "project_name", "settings"),
    *("task_id", "task_name", "instruction", "rig"),
)
NUMBER = re.compile(r"episode_([0-9]{6})\b")
LEGIBLE_ID = re.compile(rb'"id":"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"')


class FoundHeader(NamedTuple):
    header: EpisodeHeader
    damaged: bool = False
    rebuilt: bool = False


class _Description(Model):
    """What a `project.json` or a `task.json` adds to a header."""

    model_config = ConfigDict(extra="ignore")

    name: str


class _Project(_Description):
    settings: CaptureSettings


class _Task(_Description):
    instruction: str


def find_header(file: BinaryIO, path: Path, like: Path | None = None) -> FoundHeader:
    """`like` is an episode of the same task and rig, for a file that is not in its folder."""
    try:
        return FoundHeader(read_header(file, str(path))[0])
    except InvalidInputError as error:
        refusal = error
    file.seek(0)
    start = file.read(START_BYTES)
    if _is_another_tools(start):
        raise refusal
    if header := corrected_header(start, str(path)):
        return FoundHeader(header, damaged=True)
    if refusal.code == "newer_format":
        raise refusal
    if first := next(ChunkScan(file).chunks(), None):
        return _rebuilt(file, path, start[: first.start], first.data, like)
    if refusal.code != "damaged_file":
        raise refusal
    if _ends_inside_header(start[: end_of_data(file)]):
        message = Text("{path}: it ends inside its {record} record, so it holds no sample")
        raise InvalidInputError(
            "nothing_to_recover", message.format(path=path, record=HEADER_RECORD)
        )
    message = Text("{path}: no part of it passes its checksum", path=path)
    raise InvalidInputError("damaged_file", message)


def _is_another_tools(start: bytes) -> bool:
    """Whether a well-formed MCAP header names a library that is not ours."""
    with suppress(ValueError):
        opcode, body, _ = read_record(io.BytesIO(start), len(MAGIC))
        if opcode == Opcode.HEADER:
            library = parsed(Header.read, body).library
            return bool(library) and library.isprintable() and "daemon" not in library
    return False


def _ends_inside_header(data: bytes) -> bool:
    """Whether it is just the beginning of what a take writes before its first sample."""
    if len(data) < MIN_HEADER_BYTES:
        return MAGIC.startswith(data[: len(MAGIC)])
    found = CUT_START.fullmatch(data)
    return found is not None and len(data) < START_BYTES


def _rebuilt(
    file: BinaryIO, path: Path, remains: bytes, samples: bytes, like: Path | None
) -> FoundHeader:
    if like:
        lender, _ = read_summary(like)
        fields: dict[str, object] = {name: getattr(lender, name) for name in LENT_FIELDS}
        borrowed = f"Its settings, instruction and calibration are those of {_name_of(lender)}"
    else:
        fields, borrowed = _from_folder(path.absolute(), remains)
    fields |= {
        "id": _episode_id(path, remains, samples),
        "number": _number(path),
        "started_wall_ns": 0,
        "started_monotonic_ns": 0,
        "boot_id": "",
        "borrowed": borrowed,
    }
    header = EpisodeHeader.model_validate(fields)
    # Video begins before the take does, and the first of any other samples marks its start.
    earliest = islice(Salvage(file, str(path), header).samples(), SAMPLES_BEFORE_START)
    first = next((sample for sample in earliest if not isinstance(sample, VideoPacket)), None)
    if first is None:
        message = Text("{path}: none of its samples can be identified", path=path)
        raise InvalidInputError("damaged_file", message)
    times = dict.fromkeys(("started_wall_ns", "started_monotonic_ns"), first.arrival_ns)
    return FoundHeader(header.model_copy(update=times), damaged=True, rebuilt=True)


def _from_folder(path: Path, remains: bytes) -> tuple[dict[str, object], str]:
    folder = path.parent
    project_file, task_file = folder.parent / "project.json", folder / "task.json"
    if not (project_file.exists() and task_file.exists()):
        message = Text(
            "{path}: its samples are there, but its settings and calibration are lost; give `umi "
            "recover` another episode of the same task with --like"
        )
        raise InvalidInputError("damaged_file", message.format(path=path))
    project, task = read_json(project_file, _Project), read_json(task_file, _Task)
    if neighbour := next(_neighbours(path, project.settings), None):
        rig, calibration = neighbour.rig, f"its calibration is that of {_name_of(neighbour)}"
    elif legible := _legible_rig(remains):
        rig, calibration = legible, "its calibration was read from the damaged record, unchecked"
    else:
        rig, calibration = RigRecord(), "it has no calibration, as no other episode could lend one"
    fields: dict[str, object] = {
        "device_id": neighbour.device_id if neighbour else "unknown",
        "software_version": neighbour.software_version if neighbour else "unknown",
        "project_id": folder.parent.name,
        "project_name": project.name,
        "settings": project.settings,
        "task_id": folder.name,
        "task_name": task.name,
        "instruction": task.instruction,
        "rig": rig,
    }
    return fields, f"Its settings and instruction are its task's present ones, and {calibration}"


def _neighbours(path: Path, settings: CaptureSettings) -> Iterator[EpisodeHeader]:
    """The project's episodes that have their own calibration: its task's nearest ones first."""
    written_s = path.stat().st_mtime

    def distance(other: Path) -> tuple[int, int, float]:
        if other.parent != path.parent:
            return (1, 0, abs(other.stat().st_mtime - written_s))
        return (0, abs(_number(other) - _number(path)), _number(other))

    others = sorted(path.parent.parent.glob("*/episode_*.mcap"), key=distance)
    for other in others[:MAX_NEIGHBOURS_TRIED]:
        with suppress(InvalidInputError):
            header, _ = read_summary(other)
            if header.settings.cameras.keys() == settings.cameras.keys() and not header.borrowed:
                yield header


def _name_of(header: EpisodeHeader) -> str:
    return f"episode {header.number} of {header.task_name}"


def _number(path: Path) -> int:
    found = NUMBER.match(path.name)
    return int(found[1]) if found else 0


def _legible_rig(remains: bytes) -> RigRecord | None:
    """The rig in a damaged header, unless it is as likely as the rest to hold the damage."""
    with suppress(ValidationError):
        if text := TEXT.search(remains):
            EpisodeHeader.model_validate_json(text[0])
            return None  # all of it reads well, so the damage may lie in any number
    with suppress(ValueError):
        rig, _ = json.JSONDecoder().raw_decode(
            remains.partition(b',"rig":')[2].decode(errors="replace")
        )
        return RigRecord.model_validate(rig)
    return None


def _episode_id(path: Path, remains: bytes, samples: bytes) -> str:
    """The one that its sidecar and the catalog know, if that can be told."""
    with suppress(InvalidInputError):
        return read_json(sidecar_path(path), Sidecar).episode_id
    found = LEGIBLE_ID.search(remains)
    # Or else one that its samples decide, so that two repairs never pass for two takes.
    return found[1].decode() if found else str(uuid5(NAMESPACE_OID, sha256(samples).hexdigest()))
