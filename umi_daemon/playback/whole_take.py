"""Prepares a take to be played: whole, across its cuts, and whatever would block its export.

Only a child process imports this.
"""

from pathlib import Path

from umi_daemon.export.align.robot import command_problem
from umi_daemon.export.align.streams import Streams, read_streams
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.plan.cameras import unblocked
from umi_daemon.export.plan.findings import Finding, about, refusal
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import Cut, EpisodePlan, Usage
from umi_daemon.export.planning.planner import plan_take
from umi_daemon.export.planning.stretches import cut_again
from umi_daemon.export.prepare.prepared import undecodable_in
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.episode import Flag
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.settings import ActionSource
from umi_daemon.model.text import Text
from umi_daemon.playback.build_timeline import build_timeline
from umi_daemon.playback.timeline import PlayableTake


def prepare_take(exporter: Exporter, file: Path, for_export: bool) -> PlayableTake:
    """`for_export`, a take that is cut also gets the videos that a default export will use."""
    preparer, source = exporter.preparer(), EpisodeFile.read(file)
    with exporter.cache.holding(source.header.id):
        (source,) = exporter.latencies().timed([source])
        streams = read_streams(file, source.latencies)
        options = forgiving_options(streams)
        try:
            take, alignment = plan_take(source, streams, options)
            all_rows = EpisodePlan(start=0, stop=len(alignment.grid.times_ns))
            (whole,) = preparer.prepare_spans(take, alignment, [all_rows])
            if undecodable := undecodable_in([whole]):
                take = cut_again(take, alignment, undecodable)
            if for_export:
                stretches = [each for each in take.spans.episodes if each.rows != all_rows.rows]
                preparer.prepare_spans(take, alignment, stretches)
        except InvalidInputError as error:
            raise refusal([about(file, Finding.of(error))]) from None
    usage = _default_usage(take.spans.usage, options)
    videos = {slot: video.path for slot, video in whole.videos.items()}
    timeline = build_timeline(take, whole, streams, usage)
    return PlayableTake(timeline, videos, [*whole.flags, *take.spans.flags], usage.used_s)


def measure_take(file: Path) -> tuple[float, list[Flag]]:
    """The seconds that a default export uses, and flags for untold cuts. Decodes no picture."""
    source, streams = EpisodeFile.read(file), read_streams(file)
    try:
        options = forgiving_options(streams)
        spans = plan_take(source, streams, options)[0].spans
    except InvalidInputError:  # the pre-check says why
        return 0, []
    return _default_usage(spans.usage, options).used_s, spans.flags


def forgiving_options(streams: Streams) -> ExportOptions:
    """A default export's, but for what would block it: a flawed take is the one to look at."""
    blind = [slot for slot, frames in streams.cameras.items() if not len(frames)]
    if len(blind) == len(streams.cameras):
        message = Text("No camera gave a frame, so there is no video")
        raise InvalidInputError("missing_camera", message)
    header = streams.header
    robot = header.settings.robot
    commanded = robot and robot.action_source is ActionSource.COMMAND
    actions = (
        ActionSource.NEXT_STATE if robot and commanded and command_problem(streams, robot) else None
    )
    return unblocked(header, ExportOptions(without_cameras=blind, action_source=actions))


def _default_usage(usage: Usage, forgiving: ExportOptions) -> Usage:
    """A default export keeps every camera, so one with no frame leaves nothing of the take."""
    cuts = [
        Cut(span_s=(0, usage.duration_s), reason=CutReason.CAMERA_GAP, stream=slot)
        for slot in forgiving.without_cameras
    ]
    if not cuts:
        return usage
    return Usage(duration_s=usage.duration_s, used_s=0, stretches_s=[], cuts=cuts + usage.cuts)
