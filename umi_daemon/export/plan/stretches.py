"""What an export makes of a take: its sound stretches, its subtasks, and what is cut. No I/O."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from umi_daemon.export.align.alignment import take_grid
from umi_daemon.export.align.cuts import Undecodable, find_gaps, low_readings
from umi_daemon.export.align.rows import Grid, subtask_indices
from umi_daemon.export.align.streams import Streams
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.segments import subtasks, with_segments
from umi_daemon.export.plan.sources import EpisodeFile, Piece, TakePlan
from umi_daemon.export.plan.summary import Finding, first_few
from umi_daemon.export.plan.usage import Cut, Usage
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.recording.quality.gaps import Gap, long_enough, sound_rows, touching
from umi_daemon.recording.quality.jaws import zero_flags
from umi_daemon.recording.quality.spans import JOIN_NS, Spans

# The flags that tell of each kind of cut. The first is raised later, if the stop raised none.
FLAGS = {
    CutReason.TRACKING_GAP: (FlagCode.TRACKING_GAP, FlagCode.TRACKING_LOST),
    CutReason.POSE_JUMP: (FlagCode.POSE_JUMP,),
    CutReason.RECENTRED: (FlagCode.POSE_JUMP,),
    CutReason.OPENING_GAP: (FlagCode.DROPPED_SAMPLES, FlagCode.NON_FINITE_VALUE, FlagCode.JAW_ZERO),
    CutReason.CAMERA_GAP: (FlagCode.CAMERA_GAP, FlagCode.FROZEN_CAMERA, FlagCode.MISSING_CAMERA),
    CutReason.FROZEN_CAMERA: (FlagCode.CAMERA_GAP, FlagCode.FROZEN_CAMERA),
    CutReason.UNDECODABLE: (FlagCode.CAMERA_GAP,),
    CutReason.ROBOT_GAP: (
        FlagCode.MISSING_CONFIGURED_COLUMN,
        FlagCode.NON_FINITE_VALUE,
        FlagCode.INVALID_VECTOR_DIM,
        FlagCode.DROPPED_SAMPLES,
    ),
}


@dataclass(frozen=True)
class Stretches:
    """A take's rows under the gap rule."""

    grid: Grid
    cuts: list[Gap]
    kept: list[range]
    too_short: list[range]
    first_row: int  # of the take, whether or not that is cut

    @classmethod
    def of(cls, grid: Grid, gaps: list[Gap], fps: int) -> Self:
        cuts = [gap for gap in touching(gaps, grid.window) if gap.cuts]
        trims = [gap for gap in gaps if not gap.cuts]
        trimmed = sound_rows(grid.instants_ns, trims, grid.lookahead)
        runs = sound_rows(grid.instants_ns, gaps, grid.lookahead)
        kept = [run for run in runs if not cuts or long_enough(run, fps)]
        too_short = [run for run in runs if cuts and not long_enough(run, fps)]
        return cls(grid, cuts, kept, too_short, trimmed[0].start if trimmed else 0)


def plan_take(
    source: EpisodeFile,
    streams: Streams,
    options: ExportOptions,
    undecodable: Undecodable | None = None,
) -> TakePlan:
    """Raises if the take cannot be exported. One of which nothing is left has no pieces."""
    grid = take_grid(source, streams, options)
    gaps = find_gaps(source, streams, options, undecodable or {})
    stretches = Stretches.of(grid, gaps, source.header.settings.fps)
    pieces, notices = with_segments(
        list(_long_pieces(source, stretches)),
        subtasks(source, streams),
        subtask_indices(grid.times_ns, streams),
        options.segments,
    )
    usage = _usage(source, stretches, pieces)
    zeros = [
        flag
        for side, angles in streams.angles.items()
        for flag in zero_flags(side, low_readings(angles), source.duration_ns)
    ]
    flags = [*_unraised_flags(source, stretches.cuts, zeros)]
    flags += [flag for flag in zeros if flag not in source.flags]
    return TakePlan(source, pieces, usage, [*_cut_notices(usage, zeros), *notices], flags)


def _long_pieces(source: EpisodeFile, stretches: Stretches) -> Iterator[Piece]:
    for number, rows in enumerate(stretches.kept):
        if stretches.cuts:
            yield Piece(source, source.instruction, rows, None, number, stretches.first_row)
        else:
            whole = len(rows) == len(stretches.grid.times_ns)
            yield Piece(source, source.instruction, None if whole else rows)


def _usage(source: EpisodeFile, stretches: Stretches, pieces: list[Piece]) -> Usage:
    grid, fps = stretches.grid, source.header.settings.fps
    used = np.zeros(len(grid.times_ns), bool)
    for piece in pieces:
        used[slice(piece.rows.start, piece.rows.stop) if piece.rows else slice(None)] = True
    cuts = [
        Cut(span_s=(_seconds(start), _seconds(end)), reason=gap.reason, stream=gap.stream)
        for gap in _joined(stretches.cuts)
        for start, end in [gap.within(0, source.duration_ns)]
    ]
    for rows in stretches.too_short:
        if len(rows) * SECOND_NS / fps > JOIN_NS:
            cuts.append(Cut(span_s=grid.span_s(rows, fps), reason=CutReason.TOO_SHORT))
    whole = not cuts and not grid.idle_trimmed and any(p.segment is None for p in pieces)
    return Usage(
        duration_s=source.result.duration_s,
        used_s=source.result.duration_s if whole else round(int(used.sum()) / fps, 3),
        stretches_s=[grid.span_s(rows, fps) for rows in stretches.kept],
        cuts=sorted(cuts, key=lambda cut: cut.span_s),
    )


def _joined(gaps: list[Gap]) -> list[Gap]:
    """A tracker that jumps at every sample is shown as one cut, not as thousands."""
    joined: list[Gap] = []
    for gap in sorted(gaps, key=lambda gap: (gap.stream, gap.reason, gap.start_ns)):
        last = joined[-1] if joined else None
        alike = last and (last.stream, last.reason) == (gap.stream, gap.reason)
        if last and alike and gap.start_ns <= last.end_ns + JOIN_NS:
            joined[-1] = replace(last, end_ns=gap.end_ns)
        else:
            joined.append(gap)
    return joined


def _seconds(time_ns: int) -> float:
    return round(time_ns / SECOND_NS, 3)


def _cut_notices(usage: Usage, zeros: list[Flag]) -> Iterator[Finding]:
    causes = [cut for cut in usage.cuts if cut.reason is not CutReason.TOO_SHORT]
    why = first_few([str(cut) for cut in causes]) or "its streams do not overlap"
    if zeros:
        yield Finding(code="nothing_left", message=f"{zeros[0].detail}; left out")
    elif not usage.stretches_s:
        message = f"no sound stretch of 1 s is left ({why}); left out"
        yield Finding(code="nothing_left", message=message)
    elif usage.cuts:
        count = len(usage.stretches_s)
        used = f"{usage.used_s:.1f} of {usage.duration_s:.1f} s are used"
        message = f"{used}, in {count} stretch{'es' * (count > 1)}; cut from {why}"
        yield Finding(code="cut", message=message)


def _unraised_flags(source: EpisodeFile, cuts: list[Gap], zeros: list[Flag]) -> Iterator[Flag]:
    """The stop decodes no frame, and an earlier version's did not know every cut."""
    untold: dict[tuple[CutReason, str], list[Gap]] = {}
    for gap in cuts:
        latency = source.latencies.get(gap.stream)  # only a camera has one
        flags = source.sidecar.flags if gap.reason is CutReason.UNDECODABLE else source.flags
        codes = {flag.code for flag in flags + zeros if not latency or flag.stream == gap.stream}
        if codes.isdisjoint(FLAGS[gap.reason]):
            recorded = gap.shifted(latency.shift_ns if latency else 0)
            untold.setdefault((gap.reason, gap.stream), []).append(recorded)
    for (reason, stream), gaps in untold.items():
        problem = f"the take is cut where {reason.describe('it')}"
        spans = Spans.of(gaps, source.duration_ns)
        yield spans.flag(FLAGS[reason][0], stream or "headset", problem)
