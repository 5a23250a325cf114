"""What an export makes of a take: its sound stretches, its subtasks, and what is cut. No I/O."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from umi_daemon.export.align.alignment import Alignment
from umi_daemon.export.align.cuts import Undecodable, find_gaps, overruns
from umi_daemon.export.align.rows import span_s, subtask_indices
from umi_daemon.export.align.streams import Streams
from umi_daemon.export.align.table import Ints
from umi_daemon.export.plan.findings import Finding, first_few, left_out, left_out_for
from umi_daemon.export.plan.options import Segments
from umi_daemon.export.plan.plan import Cut, EpisodePlan, Labels, Span, TakePlan, TakeSpans, Usage
from umi_daemon.export.plan.trainers import TRAINERS, TrainerChoices
from umi_daemon.export.planning.segments import with_segments
from umi_daemon.kinematics.follow import Following
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.names import stream_words
from umi_daemon.model.settings import RobotSchema
from umi_daemon.model.slots import TRACKERS
from umi_daemon.model.text import Text
from umi_daemon.recording.quality.gaps import Gap, long_enough, sound_rows, touching
from umi_daemon.recording.quality.jaws import zero_flags
from umi_daemon.recording.quality.rest import runs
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


def cut_take(
    alignment: Alignment,
    labels: Labels,
    segments: Segments,
    undecodable: Undecodable | None = None,
    following: Following | None = None,
) -> TakeSpans:
    """What a target arm is not `following` is cut however short it is, and raises no flag."""
    streams, grid, fps = alignment.streams, alignment.grid, alignment.streams.header.settings.fps
    gaps = find_gaps(streams, alignment.features, labels.flags, undecodable or {})
    cuts = [gap for gap in touching(gaps, grid.window) if gap.cuts]
    unfollowed = _unfollowed(following, grid.instants_ns) if following else []
    troubles = [*_trouble_cuts(following)] if following else []
    is_cut = bool(cuts or troubles)
    sound = sound_rows(grid.instants_ns, [*gaps, *unfollowed], grid.lookahead)
    long = [EpisodePlan(start=rows.start, stop=rows.stop) for rows in sound]
    if is_cut:  # every stretch keeps the frame of the take's first row, even if that row is cut
        trimmed = sound_rows(grid.instants_ns, [g for g in gaps if not g.cuts], grid.lookahead)
        long = [
            EpisodePlan(start=rows.start, stop=rows.stop, stretch=n, origin_row=trimmed[0].start)
            for n, rows in enumerate(rows for rows in sound if long_enough(rows, fps))
        ]
    subtasks, indices = labels.named(streams.subtasks), subtask_indices(grid.times_ns, streams)
    episodes, notices = with_segments(
        long, subtasks, _subtasks_kept(alignment), indices, segments, fps
    )
    trainer = TRAINERS[alignment.features.rows.trainer]
    notices += _horizon_notices(episodes, trainer)
    short = [(CutReason.TOO_SHORT, rows) for rows in sound if is_cut and not long_enough(rows, fps)]
    short += [(CutReason.UNDER_HORIZON, e.rows) for e in long if len(e.rows) < trainer.least_rows]
    long, episodes = (
        [each for each in spans if len(each.rows) >= trainer.least_rows]
        for spans in (long, episodes)
    )
    usage = _usage(alignment, long, episodes, cuts, short, troubles)
    zeros = [
        flag
        for side in alignment.features.rows.hands
        for flag in zero_flags(side, overruns(streams, side), streams.duration_ns)
    ]
    flags = [*_unraised_flags(streams, usage.flags_within_trim(labels.flags), cuts, zeros)]
    flags += [flag for flag in zeros if flag not in labels.flags]
    notices = [*_cut_notices(usage, zeros, streams.header.settings.robot), *notices]
    notices += _posture_notices(following) if following and episodes else ()
    return TakeSpans(episodes=episodes, usage=usage, notices=notices, flags=flags)


def cut_again(
    take: TakePlan,
    alignment: Alignment,
    undecodable: Undecodable,
    following: Following | None = None,
) -> TakePlan:
    """The plan that the take would have had, had it been known that these frames do not decode."""
    spans = cut_take(alignment, take.labels, take.segments, undecodable, following)
    if take.skip_if_flagged and spans.flags:
        usage = spans.usage.model_copy(update={"used_s": 0, "stretches_s": []})
        notice = left_out_for(spans.flags[0], "suspect", alignment.streams.header.settings.robot)
        spans = TakeSpans(episodes=[], usage=usage, notices=[notice], flags=spans.flags)
    return take.model_copy(update={"spans": spans})


def _unfollowed(following: Following, instants_ns: Ints) -> list[Gap]:
    reason = CutReason.ROBOT_CANNOT_FOLLOW
    return [
        Gap(int(instants_ns[start]) - 1, int(instants_ns[stop - 1]) + 1, reason, "")
        for start, stop in runs(~following.followed)
    ]


def _trouble_cuts(following: Following) -> Iterator[Cut]:
    reason = CutReason.ROBOT_CANNOT_FOLLOW
    for trouble in following.troubles:
        stream = TRACKERS[trouble.side] if trouble.side else ""
        yield Cut(span_s=trouble.span_s, reason=reason, stream=stream, trouble=trouble)


def _posture_notices(following: Following) -> Iterator[Finding]:
    for side, arm in following.arms.items():
        if arm.other_posture:
            message = Text(
                "the {side} arm follows it only with its elbow, wrist or shoulder on the other "
                "side, so its joints are unlike those of other takes; consider leaving it out",
                side=side.text,
            )
            yield Finding(code="other_posture", message=message)


def _usage(
    alignment: Alignment,
    long: list[EpisodePlan],
    episodes: list[EpisodePlan],
    gaps: list[Gap],
    too_short: list[tuple[CutReason, range]],
    troubles: list[Cut],
) -> Usage:
    streams, grid, fps = alignment.streams, alignment.grid, alignment.streams.header.settings.fps
    used = np.zeros(len(grid.times_ns), bool)
    for episode in episodes:
        used[episode.start : episode.stop] = True
    cuts = [
        Cut(span_s=(_seconds(start), _seconds(end)), reason=gap.reason, stream=gap.stream)
        for gap in _joined(gaps)
        for start, end in [gap.within(0, streams.duration_ns)]
    ]
    cuts += troubles
    cuts += (Cut(span_s=span, reason=CutReason.TRIMMED) for span in _trimmed_off(alignment))
    for reason, rows in too_short:
        if reason is CutReason.UNDER_HORIZON or len(rows) * SECOND_NS / fps > JOIN_NS:
            cuts.append(Cut(span_s=span_s(grid.times_ns[rows], fps), reason=reason))
    whole = not (cuts or alignment.is_trimmed) and any(each.segment is None for each in episodes)
    return Usage(
        duration_s=streams.result.duration_s,
        used_s=streams.result.duration_s if whole else round(int(used.sum()) / fps, 3),
        stretches_s=[span_s(grid.times_ns[each.rows], fps) for each in long],
        cuts=sorted(cuts, key=lambda cut: cut.span_s),
    )


def _trimmed_off(alignment: Alignment) -> Iterator[Span]:
    (start, stop), whole = alignment.kept, alignment.whole
    end_s = _seconds(alignment.streams.duration_ns)
    if start == stop:
        yield 0, end_s
        return
    if start:
        yield 0, _seconds(int(whole.instants_ns[start]))
    if stop < len(whole.instants_ns):
        yield _seconds(int(whole.instants_ns[stop - whole.lookahead])), end_s


def _subtasks_kept(alignment: Alignment) -> range:
    """They keep their numbers, by which their names are found."""
    (start, stop), whole, streams = alignment.kept, alignment.whole, alignment.streams
    indices = subtask_indices(whole.within(slice(start, stop)).times_ns, streams).tolist()
    if not indices:
        return range(0)
    last = indices[-1] if stop < len(whole.instants_ns) else len(streams.marks)
    return range(indices[0] if start else 0, last + 1)


def _joined(gaps: list[Gap]) -> list[Gap]:
    """A tracker that jumps at every sample is shown as one cut, not as thousands."""
    joined: list[Gap] = []
    for gap in sorted(gaps, key=lambda gap: (gap.stream, gap.reason, gap.start_ns)):
        last = joined[-1] if joined else None
        alike = last and (last.stream, last.reason) == (gap.stream, gap.reason)
        if last and alike and gap.start_ns <= last.end_ns + JOIN_NS:
            joined[-1] = replace(last, end_ns=max(last.end_ns, gap.end_ns))
        else:
            joined.append(gap)
    return joined


def _seconds(time_ns: int) -> float:
    return round(time_ns / SECOND_NS, 3)


def _cut_notices(usage: Usage, zeros: list[Flag], robot: RobotSchema | None) -> Iterator[Finding]:
    causes = [cut for cut in usage.cuts if cut.reason is not CutReason.TOO_SHORT]
    told: list[str] = [cut.described(stream_words(cut.stream, robot)) for cut in causes]
    why = first_few(told) or Text("its streams do not overlap")
    all_trimmed = Cut(span_s=(0, round(usage.duration_s, 3)), reason=CutReason.TRIMMED)
    if zeros:
        yield left_out_for(zeros[0], "nothing_left", robot)
    elif not usage.stretches_s and usage.cuts == [all_trimmed]:
        message = Text("its trim keeps no row; widen it in playback, or undo it")
        yield left_out(Finding(code="nothing_left", message=message))
    elif not usage.stretches_s:
        if any(cut.reason is CutReason.UNDER_HORIZON for cut in causes):
            return  # which has a notice of its own
        message = Text("no sound stretch of 1 s is left ({why}); left out", why=why)
        yield Finding(code="nothing_left", message=message)
    elif any(cut.reason is not CutReason.TRIMMED for cut in usage.cuts):  # a trim is no news
        message = Text.plural(
            "{used:.1f} of {whole:.1f} s are used, in {count} stretch; cut from {why}",
            "{used:.1f} of {whole:.1f} s are used, in {count} stretches; cut from {why}",
            len(usage.stretches_s),
            used=usage.used_s,
            whole=usage.duration_s,
            why=why,
        )
        yield Finding(code="cut", message=message)


def _horizon_notices(episodes: list[EpisodePlan], trainer: TrainerChoices) -> Iterator[Finding]:
    lengths = [len(episode.rows) for episode in episodes]
    if too_few := [rows for rows in lengths if rows < trainer.least_rows]:
        message = Text(
            "an episode of {rows} rows is left out, since {trainer} needs {least} to learn from "
            "one; record longer takes",
            rows=max(too_few),
            trainer=trainer.title,
            least=trainer.least_rows,
        )
        yield Finding(code="under_horizon", message=message)
    if trainer.least_rows <= max(lengths, default=0) < trainer.horizon_rows:
        message = Text(
            "it has only {rows} rows, and {trainer} predicts up to {horizon} at once, so samples "
            "are padded; record longer takes, or train with shorter chunks",
            rows=max(lengths),
            trainer=trainer.title,
            horizon=trainer.horizon_rows,
        )
        yield Finding(code="padded_horizon", message=message)


def _unraised_flags(
    streams: Streams, raised: list[Flag], cuts: list[Gap], zeros: list[Flag]
) -> Iterator[Flag]:
    """The stop decodes no frame, and an earlier version's did not know every cut."""
    untold: dict[tuple[CutReason, str], list[Gap]] = {}
    for gap in cuts:
        latency = streams.latencies.get(gap.stream)  # only a camera has one
        flags = streams.since_the_stop(raised) if gap.reason is CutReason.UNDECODABLE else raised
        codes = {flag.code for flag in flags + zeros if not latency or flag.stream == gap.stream}
        if codes.isdisjoint(FLAGS[gap.reason]):
            recorded = gap.shifted(latency.shift_ns if latency else 0)
            untold.setdefault((gap.reason, gap.stream), []).append(recorded)
    for (reason, stream), gaps in untold.items():
        problem = f"the take is cut where {reason.describe('it')}"
        spans = Spans.of(gaps, streams.duration_ns)
        yield spans.flag(FLAGS[reason][0], stream or "headset", problem)
