"""Makes a whole episode file out of what is left of a cut or damaged one.

Only chunks that pass their checksum are believed. Their samples go through the same writer and the
same checks as a live take, one chunk at a time, so memory does not grow with the file.
"""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.episode import (
    Discard,
    DiscardReason,
    EpisodeHeader,
    EpisodeResult,
    Flag,
    FlagCode,
)
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.model.files import sync, temporary_path
from umi_daemon.recording.lost_header import FoundHeader, find_header
from umi_daemon.recording.mcap_records import open_episode_file
from umi_daemon.recording.quality.assessment import Assessment
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.salvage import Salvage
from umi_daemon.recording.topics import Loss, camera_topic, topic_of
from umi_daemon.recording.writer import EpisodeWriter, TopicSample, in_chunks

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def current_boot_id() -> str:
    return BOOT_ID.read_text().strip()


def repair(
    source: Path, out: Path, discard: Discard | None = None, *, like: Path | None = None
) -> EpisodeResult:
    """Writes `out`, whole or not at all, and leaves `source` as it is.

    An intact file keeps its result. Any other is marked with `discard`, which by default says
    whether the daemon was killed or the power was lost.
    A header that is lost is borrowed from the episode file `like`, or else from beside `source`.
    """
    return _repair(source, out, discard, unsaved=False, like=like)[0]


def _repair(
    source: Path, out: Path, discard: Discard | None, unsaved: bool, like: Path | None
) -> tuple[EpisodeResult, bool]:
    """Also says whether `out` holds all of `source`, apart from the record in which that was cut.

    The take of an `unsaved` file is discarded even if the file is intact.
    """
    if os.path.lexists(out):
        raise ConflictError("output_exists", f"{out}: already exists; name a new file")
    if not out.parent.is_dir():
        raise InvalidInputError("invalid_file", f"{out.parent}: no such folder")
    temporary = temporary_path(out.with_name("repair"))
    with open_episode_file(source) as file:
        found = find_header(file, source, like)
        salvage = Salvage(file, str(source), found.header)
        try:
            with closing(EpisodeWriter(temporary, found.header)) as writer:
                discard = discard or interruption(found.header.boot_id)
                result = _rewrite(found, salvage, writer, discard, unsaved)
                if found.rebuilt:
                    _check_cameras(source, found.header, result)
                writer.publish(out)
        finally:
            temporary.unlink(missing_ok=True)
    return result, not (found.damaged or salvage.passed_over_data)


def damaged_paths(out: Path) -> Iterator[Path]:
    """The names under which a take's damaged originals are kept, in the order of use."""
    return (out.with_name(f"{out.name}.damaged{n if n > 1 else ''}") for n in count(1))


def repair_partial(partial: Path, out: Path, discard: Discard | None = None) -> Path | None:
    """Repairs what an interrupted take left, unless `out` exists already, and clears it away.

    It is deleted only if it holds nothing that `out` lacks. If not, this returns its new name.
    """
    try:
        if out.exists():
            redundant = _is_held_by(partial, out)
        else:
            _, redundant = _repair(partial, out, discard, unsaved=True, like=None)
    except InvalidInputError as error:
        if error.code != "nothing_to_recover":
            raise
        redundant = True
    if redundant:
        partial.unlink()
        return None
    kept = partial.rename(next(name for name in damaged_paths(out) if not os.path.lexists(name)))
    sync(kept.parent)
    return kept


def _is_held_by(partial: Path, out: Path) -> bool:
    try:
        with open_episode_file(partial) as file:
            found = find_header(file, partial)
            salvage = Salvage(file, str(partial), found.header)
            counted = Counter(topic_of(s) for s in salvage.samples() if not isinstance(s, Loss))
        header, result = read_summary(out)
    except InvalidInputError as error:
        return error.code == "nothing_to_recover"
    is_sound = not (found.damaged or salvage.passed_over_data)
    return is_sound and header.id == found.header.id and counted <= Counter(_written(result))


def interruption(boot_id: str) -> Discard:
    if not boot_id:
        return Discard(reason=DiscardReason.FILE_CUT, detail="the start of the file was damaged")
    if boot_id == current_boot_id():
        detail = "the daemon was killed, or its disk was cut off, during the take"
        return Discard(reason=DiscardReason.DAEMON_KILLED, detail=detail)
    detail = "the power was lost or the machine restarted during the take"
    return Discard(reason=DiscardReason.POWER_LOST, detail=detail)


def _rewrite(
    found: FoundHeader, salvage: Salvage, writer: EpisodeWriter, discard: Discard, unsaved: bool
) -> EpisodeResult:
    assessment = Assessment(found.header)
    stopped_ns = started_ns = found.header.started_monotonic_ns
    writer.begin()
    for items in in_chunks(map(TopicSample.of, salvage.samples())):
        writer.write(items)
        assessment.add(items)
        stopped_ns = max(stopped_ns, *(item.sample.arrival_ns for item in items))
    if salvage.left_out:
        note = f"{salvage.left_out} messages were left out, as the names of their streams are lost"
        discard = discard.model_copy(update={"detail": f"{discard.detail}; {note}".lstrip("; ")})
    if original := salvage.result:
        if not found.rebuilt:  # a rebuilt header starts at the first sample that is left
            stopped_ns = started_ns + round(original.duration_s * SECOND_NS)
        result = assessment.result(stopped_ns, original.discard or discard, original.score)
        if salvage.intact and not found.damaged and _written(original) == _written(result):
            result = original.model_copy(update={"discard": result.discard} if unsaved else {})
    else:
        result = assessment.result(stopped_ns, discard)
    result = _with_borrowed_flag(result, found.header)
    writer.end([], result)
    return result


def _with_borrowed_flag(result: EpisodeResult, header: EpisodeHeader) -> EpisodeResult:
    flag = Flag(code=FlagCode.BORROWED_CALIBRATION, detail=header.borrowed)
    if not header.borrowed or flag in result.flags:
        return result
    return result.model_copy(update={"flags": [*result.flags, flag]})


def _check_cameras(source: Path, header: EpisodeHeader, result: EpisodeResult) -> None:
    known = set(map(camera_topic, header.settings.cameras))
    if strange := [t for t in result.counts if t.endswith("/jpeg") and t not in known]:
        problem = f"it holds {strange[0]}, which project {header.project_name} does not record"
        message = f"{source}: {problem}; name an episode of its own task with --like"
        raise InvalidInputError("wrong_project", message)


def _written(result: EpisodeResult) -> dict[str, int]:
    return {topic: count.written for topic, count in result.counts.items()}
