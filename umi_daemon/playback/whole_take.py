"""Prepares a take to be played: whole, across its cuts, and whatever would block its export.

Only a child process imports this.
"""

from dataclasses import dataclass, replace

from umi_daemon.export.align.alignment import Alignment
from umi_daemon.export.align.cuts import Undecodable
from umi_daemon.export.align.robot import command_problem
from umi_daemon.export.align.streams import Streams
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.plan.cameras import unblocked
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import Cut, EpisodePlan, TakePlan, Usage
from umi_daemon.export.planning.stretches import cut_again
from umi_daemon.export.planning.take import plan_take
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.settings import ActionSource
from umi_daemon.model.text import Text
from umi_daemon.playback.build_timeline import build_whole_take
from umi_daemon.playback.kept import Kept, Use
from umi_daemon.playback.kept_streams import streams_of
from umi_daemon.playback.markup import PlayableTake
from umi_daemon.playback.stand_ins import Missing


@dataclass(frozen=True)
class _Planned:
    take: TakePlan
    alignment: Alignment
    missing: Missing
    blockers: list[Cut]  # a default export needs every stream, so each leaves nothing of the take

    def knowing(self, undecodable: Undecodable) -> "_Planned":
        if not undecodable:
            return self
        return replace(self, take=cut_again(self.take, self.alignment, undecodable))

    @property
    def use(self) -> Use:
        spans, usage = self.take.spans, self.take.spans.usage
        if self.blockers:
            cuts = self.blockers + usage.cuts
            usage = Usage(duration_s=usage.duration_s, used_s=0, stretches_s=[], cuts=cuts)
        return Use(usage=usage, flags=spans.flags)


def prepare_take(exporter: Exporter, source: EpisodeFile, for_export: bool) -> PlayableTake:
    """`for_export`, a take that is cut also gets the videos that a default export will use."""
    preparer = exporter.preparer()
    with exporter.cache.holding(source.header.id):
        (source,) = exporter.latencies().timed([source])
        kept = Kept(exporter, source)
        streams = streams_of(kept)
        try:
            planned = _plan(source, streams)
            untrimmed = planned.alignment.untrimmed
            all_rows = EpisodePlan(start=0, stop=len(untrimmed.grid.times_ns))
            (episode,) = preparer.prepare_spans(planned.take, untrimmed, [all_rows])
            whole = build_whole_take(
                planned.take, episode, untrimmed, streams.marks, planned.missing
            )
            planned = planned.knowing(whole.undecodable)
            kept.keep(whole)
            kept.keep(planned.use)
            if for_export and not (planned.missing.bodies or planned.missing.jaws):
                preparer.prepare_spans(planned.take, planned.alignment, planned.take.spans.episodes)
        except InvalidInputError as error:
            message = Text("This episode cannot be played: {reason}", reason=error.message)
            raise InvalidInputError(error.code, message) from None
    return PlayableTake(source, kept.folder, whole, planned.use)


def measure_take(exporter: Exporter, source: EpisodeFile) -> Use:
    """Decodes no picture. Of a take that is prepared, it does not read the recording either."""
    kept = Kept(exporter, exporter.latencies().as_last_timed(source))
    streams, whole = streams_of(kept), kept.whole()
    try:
        use = _plan(kept.source, streams).knowing(whole.undecodable if whole else {}).use
    except InvalidInputError:  # the pre-check says why
        nothing = Usage(duration_s=source.result.duration_s, used_s=0, stretches_s=[], cuts=[])
        return Use(usage=nothing, flags=[])
    if whole:  # or frames may yet turn out not to decode
        kept.keep(use)
    return use


def forgiving_options(streams: Streams) -> ExportOptions:
    """A default export's, but for what would block it: a flawed take is the one to look at."""
    blind = [slot for slot, frames in streams.cameras.items() if not len(frames)]
    if blind and len(blind) == len(streams.cameras):
        message = Text("no camera gave a frame, so there is no video")
        raise InvalidInputError("missing_camera", message)
    header = streams.header
    robot = header.settings.robot
    commanded = robot and robot.action_source is ActionSource.COMMAND
    actions = (
        ActionSource.NEXT_STATE if robot and commanded and command_problem(streams, robot) else None
    )
    return unblocked(header, ExportOptions(without_cameras=blind, action_source=actions))


def _plan(source: EpisodeFile, streams: Streams) -> _Planned:
    options, missing = forgiving_options(streams), Missing.of(streams)
    take, alignment = plan_take(source, missing.stood_in_for(streams), options)
    duration_s = streams.result.duration_s
    blind = [
        Cut(span_s=(0, duration_s), reason=CutReason.CAMERA_GAP, stream=slot)
        for slot in options.without_cameras
    ]
    return _Planned(take, alignment, missing, blind + missing.cuts(duration_s))
