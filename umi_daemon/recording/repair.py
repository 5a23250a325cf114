"""Makes a whole episode file out of what is left of a cut or damaged one.

Only chunks that pass their checksum are believed. Their samples go through the same writer and the
same checks as a live take, one chunk at a time, so memory does not grow with the file.
"""

import os
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.episode import Discard, DiscardReason, EpisodeResult
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.recording.quality.assessment import Assessment
from umi_daemon.recording.records import open_episode_file
from umi_daemon.recording.salvage import Salvage
from umi_daemon.recording.writer import Entry, EpisodeWriter, in_chunks

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def current_boot_id() -> str:
    return BOOT_ID.read_text().strip()


def repair(
    source: Path, out: Path, discard: Discard | None = None, *, unsaved: bool = False
) -> EpisodeResult:
    """Writes `out`, whole or not at all, and leaves `source` as it is.

    An intact file keeps its result, unless its take is known to be `unsaved`. Any other is marked
    with `discard`, which by default says whether the daemon was killed or the power was lost.
    """
    if os.path.lexists(out):
        raise ConflictError("output_exists", f"{out}: already exists; name a new file")
    if not out.parent.is_dir():
        raise InvalidInputError("invalid_file", f"{out.parent}: no such folder")
    draft = out.with_name(f".repair.{uuid4().hex[:8]}.tmp")
    with open_episode_file(source) as file:
        salvage = Salvage(file, str(source))
        try:
            with closing(EpisodeWriter(draft, salvage.header)) as writer:
                discard = discard or _interruption(salvage.header.boot_id)
                result = _rewrite(salvage, writer, discard, unsaved)
                writer.publish(out)
        finally:
            draft.unlink(missing_ok=True)
    return result


def _interruption(boot_id: str) -> Discard:
    if boot_id == current_boot_id():
        detail = "the daemon was killed during the take"
        return Discard(reason=DiscardReason.DAEMON_KILLED, detail=detail)
    detail = "the power was lost or the machine restarted during the take"
    return Discard(reason=DiscardReason.POWER_LOST, detail=detail)


def _rewrite(
    salvage: Salvage, writer: EpisodeWriter, discard: Discard, unsaved: bool
) -> EpisodeResult:
    assessment = Assessment(salvage.header)
    stopped_ns = started_ns = salvage.header.started_monotonic_ns
    writer.begin()
    for entries in in_chunks(map(Entry.of, salvage.samples())):
        writer.write(entries)
        assessment.add(entries)
        stopped_ns = max(stopped_ns, *(entry.sample.arrival_ns for entry in entries))
    if original := salvage.result:
        stopped_ns = started_ns + round(original.duration_s * SECOND_NS)
        result = assessment.result(stopped_ns, original.discard or discard, original.score)
        if salvage.intact and _written(original) == _written(result):
            result = original.model_copy(update={"discard": result.discard} if unsaved else {})
    else:
        result = assessment.result(stopped_ns, discard)
    writer.end([], result)
    return result


def _written(result: EpisodeResult) -> dict[str, int]:
    return {topic: count.written for topic, count in result.counts.items()}
