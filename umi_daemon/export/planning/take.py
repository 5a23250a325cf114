"""One take's plan, and what its pre-check says."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from umi_daemon.export.align.alignment import Alignment
from umi_daemon.export.align.hand_paths import hand_paths
from umi_daemon.export.align.handheld import hands_outside_start_range, require_calibration
from umi_daemon.export.align.streams import Streams, read_streams
from umi_daemon.export.joints.solved_take import following_of
from umi_daemon.export.plan.cameras import corrected_lenses, lenses_of, video_specs
from umi_daemon.export.plan.findings import Finding, left_out
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import (
    EpisodeCheck,
    TakePlan,
)
from umi_daemon.export.planning.aligning import align_take
from umi_daemon.export.planning.below_table import below_table, depth_below_table_m
from umi_daemon.export.planning.calibration import (
    used_parts,
)
from umi_daemon.export.planning.exclusions import SUSPECT
from umi_daemon.export.planning.stretches import cut_take
from umi_daemon.export.planning.suitability import require_loadable
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.arm import Placement
from umi_daemon.model.episode import Flag
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.flag_words import flag_words
from umi_daemon.model.names import stream_words
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.text import Text
from umi_daemon.recording.quality.gaps import exported_streams


def plan_take(
    source: EpisodeFile,
    streams: Streams,
    options: ExportOptions,
    unpublished: Collection[RobotStream] | None = None,
    widths_m: Mapping[str, float] | None = None,
    placement: Placement | None = None,
    cache: Path | None = None,
) -> tuple[TakePlan, Alignment]:
    """Raises if the take cannot be exported. One of which nothing is left has no episodes."""
    header, corrections = source.header, options.calibration
    alignment, edits = align_take(source, streams, options, unpublished, widths_m, placement)
    features, latencies = alignment.features, dict(alignment.streams.latencies)
    following = following_of(alignment, cache)
    spans = cut_take(alignment, source.labels, options.segments, following=following)
    try:
        videos = video_specs(header, options)
    except InvalidInputError:
        if spans.episodes:
            raise
        videos = {}  # a take that is left out needs no recipe or lens
    lenses = lenses_of(header, videos, options)
    take = TakePlan(
        file=source.path,
        episode_id=header.id,
        labels=source.labels,
        edits=source.edits,
        timed_edits=edits,
        features=features,
        latencies=latencies,
        videos=videos,
        lenses=lenses,
        corrected_lenses=corrected_lenses(header, options),
        calibration=[*used_parts(header, corrections, features, latencies, videos, lenses)],
        window=alignment.window,
        spans=spans,
        segments=options.segments,
        skip_if_flagged=options.skip_suspect,
    )
    return take, alignment


def check_take(
    source: EpisodeFile,
    excluded: Finding | None,
    options: ExportOptions,
    unpublished: Collection[RobotStream],
    widths_m: Mapping[str, float],
    placement: Placement | None = None,
    cache: Path | None = None,
) -> tuple[EpisodeCheck, TakePlan | None, Alignment | None]:
    def shown(**outcome: object) -> EpisodeCheck:
        header = source.header
        return EpisodeCheck(
            file=source.path,
            episode_id=header.id,
            task_name=source.place.task_name,
            number=source.place.number,
            duration_s=source.result.duration_s,
        ).model_copy(update=outcome)

    if excluded:
        return shown(notices=[left_out(excluded)]), None, None
    flags = source.flags_for(options)
    try:
        if not source.instruction.strip():
            raise InvalidInputError("empty_instruction", Text("its instruction is empty"))
        streams = read_streams(source.path, source.latencies)
        take, alignment = plan_take(
            source, streams, options, unpublished, widths_m, placement, cache
        )
        require_calibration(streams, take.features.rows)
        remarks = [*_remarks(alignment), *_stream_remarks(source, alignment, options)]
        require_loadable(take, source.header.settings.fps, options)
    except InvalidInputError as error:
        return shown(notices=_flag_notices(flags, source), blockers=[Finding.of(error)]), None, None
    spans = take.spans
    flags = [*spans.usage.flags_within_trim(flags), *spans.flags]
    if flags and options.skip_suspect:
        return shown(notices=[left_out(SUSPECT)]), None, None
    notices = [*spans.notices, *remarks, *_flag_notices(flags, source)]
    return shown(notices=notices, included=bool(spans.episodes), usage=spans.usage), take, alignment


def _flag_notices(flags: list[Flag], source: EpisodeFile) -> list[Finding]:
    robot = source.header.settings.robot
    said = Text("{words} (--without-flag {code} leaves such takes out)")
    return [
        Finding(code=flag.code, message=said.format(words=flag_words(flag, robot), code=flag.code))
        for flag in flags
    ]


def _remarks(alignment: Alignment) -> list[Finding]:
    streams, choices = alignment.streams, alignment.features.rows
    kept_ns = alignment.whole.within(slice(*alignment.kept)).times_ns
    remarks = [
        Finding(
            code="start_pose",
            message=Text("the {side} hand begins outside the start range", side=side.text),
        )
        for side in hands_outside_start_range(streams, kept_ns, choices)
    ]
    if choices.placement and (
        depth_m := depth_below_table_m(choices.placement, hand_paths(alignment))
    ):
        remarks.append(below_table(depth_m))
    return remarks


def _stream_remarks(
    source: EpisodeFile, alignment: Alignment, options: ExportOptions
) -> Iterator[Finding]:
    """Of a robot's streams: those that were meant for a column, or were sent, and fill none."""
    if not (robot := source.header.settings.robot):
        return
    wanted = exported_streams(robot, robot.actions_from(options.action_source), unpublished=())
    for stream in robot.streams:
        if stream in wanted and stream in alignment.features.unpublished:
            message = Text("no usable value came for {stream}, so there is no column")
            yield Finding(
                code="unpublished_column", message=message.format(stream=stream_words(stream))
            )
        elif not (stream in wanted or stream in source.unpublished or options.action_source):
            message = Text(
                "its commands were recorded, but the actions are the next state; choose where "
                "the actions come from (--action-source)"
            )
            yield Finding(code="unused_commands", message=message)
