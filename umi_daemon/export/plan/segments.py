"""Divides a take at its subtask marks, into short episodes that go beside the long one."""

import numpy as np

from umi_daemon.export.align.streams import Streams
from umi_daemon.export.align.table import Ints
from umi_daemon.export.plan.options import Segments
from umi_daemon.export.plan.sources import EpisodeFile, Piece, Subtask
from umi_daemon.export.plan.summary import Finding
from umi_daemon.recording.quality.gaps import long_enough

SHORTEST_S = 0.3  # what follows a last mark is often only the moment before the stop


def subtasks(source: EpisodeFile, streams: Streams) -> list[Subtask]:
    """One more than there are marks, under the names that the sidecar gives them."""
    recorded = [*((mark.name, mark.succeeded) for mark in streams.marks), ("", True)]
    renamed = dict(enumerate(source.sidecar.subtask_names))
    return [Subtask(renamed.get(i) or name, ok) for i, (name, ok) in enumerate(recorded)]


def with_segments(
    long: list[Piece], subtasks: list[Subtask], indices: Ints, segments: Segments
) -> tuple[list[Piece], list[Finding]]:
    """`long` has the take or its stretches, and `indices` the subtask of each of its rows.

    Returns the pieces, and what a user should know.
    """
    if segments is Segments.OFF or len(subtasks) == 1 or not long:
        return long, []
    source, pieces, notices = long[0].source, list(long), []
    fps = source.header.settings.fps
    keeps_long = segments is Segments.LOOSEN or all(subtask.succeeded for subtask in subtasks)
    if not keeps_long:
        pieces = []
        notices.append(("failed_subtask", "a subtask failed, so the long episode is left out"))
    starts = np.searchsorted(indices, range(len(subtasks) + 1)).tolist()
    for index, subtask in enumerate(subtasks):
        rows, title = range(starts[index], starts[index + 1]), f"subtask {index + 1}"
        if not subtask.succeeded:
            stays = f", but stays in the long episode as subtask_index {index}" * keeps_long
            notices.append(("failed_subtask", f"{title} failed; it gets no segment{stays}"))
        elif len(rows) < SHORTEST_S * fps:
            notices.append(("short_subtask", f"{title} is under {SHORTEST_S} s; left out"))
        elif not (parts := _sound_parts(rows, long, fps)):
            notices.append(("short_subtask", f"cuts leave under 1 s of {title}; left out"))
        else:
            instruction = subtask.name.strip() or f"{source.instruction} ({title})"
            pieces += [Piece(source, instruction, part, index, stretch) for stretch, part in parts]
            if not subtask.name.strip():
                notices.append(("unnamed_subtask", f"{title} has no name, so it is only numbered"))
    return pieces, [Finding(code=code, message=message) for code, message in notices]


def _sound_parts(rows: range, long: list[Piece], fps: int) -> list[tuple[int | None, range]]:
    """A subtask's rows in each stretch. Like a take, one that is cut needs 1 s in a part."""
    parts = []
    for piece in long:
        sound = piece.rows or rows
        part = range(max(rows.start, sound.start), min(rows.stop, sound.stop))
        if part and (part == rows or piece.stretch is None or long_enough(part, fps)):
            parts.append((piece.stretch, part))
    return parts
