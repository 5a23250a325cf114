"""Cuts a take at its subtask marks, into short episodes that go beside the long one."""

import numpy as np

from umi_daemon.export.episodes import EpisodeFile, Piece, Subtask
from umi_daemon.export.options import Segments
from umi_daemon.export.summary import Finding
from umi_daemon.export.table import Ints

SHORTEST_S = 0.3  # what follows a last mark is often only the moment before the stop


def cut(
    source: EpisodeFile, subtasks: list[Subtask], indices: Ints, segments: Segments
) -> tuple[list[Piece], list[Finding]]:
    """`indices` has each row's subtask. Returns the pieces, and what a user should know."""
    whole = Piece(source, source.instruction)
    if segments is Segments.OFF or len(subtasks) == 1:
        return [whole], []
    pieces, notices = [whole], []
    if segments is Segments.STRICT and not all(subtask.succeeded for subtask in subtasks):
        pieces = []
        notices.append(("failed_subtask", "a subtask failed, so the long episode is left out"))
    starts = np.searchsorted(indices, range(len(subtasks) + 1)).tolist()
    for index, subtask in enumerate(subtasks):
        rows, title = range(starts[index], starts[index + 1]), f"subtask {index + 1}"
        if not subtask.succeeded:
            stays = f", but stays in the long episode as subtask_index {index}" * (whole in pieces)
            notices.append(("failed_subtask", f"{title} failed; it gets no segment{stays}"))
        elif len(rows) < SHORTEST_S * source.header.settings.fps:
            notices.append(("short_subtask", f"{title} is under {SHORTEST_S} s; left out"))
        else:
            instruction = subtask.name.strip() or f"{source.instruction} ({title})"
            pieces.append(Piece(source, instruction, rows, index))
            if not subtask.name.strip():
                notices.append(("unnamed_subtask", f"{title} has no name, so it is only numbered"))
    return pieces, [Finding(code=code, message=message) for code, message in notices]
