"""Prepares one take in a helper. The daemon imports this too, so the codecs load only then."""

from dataclasses import dataclass
from pathlib import Path

from umi_daemon.jobs.cache import Cache, preparer
from umi_daemon.model.episode import Flag
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.playback.timeline import Timeline
from umi_daemon.processes.child import Reporter


@dataclass(frozen=True)
class Playable:
    timeline: Timeline
    videos: dict[str, Path]  # of the whole take
    findings: list[Flag]
    used_s: float  # by a default export


def prepare(cache: Cache, file: Path, stretches: bool, reporter: Reporter) -> Playable:
    """With `stretches`, a take that is cut also gets the videos that a default export will use."""
    from umi_daemon.export.align.streams import read_streams
    from umi_daemon.export.plan.sources import undecodable_in
    from umi_daemon.export.plan.stretches import plan_take
    from umi_daemon.export.prepare.cache import holding
    from umi_daemon.playback.plotting import draw_timeline, forgiving_options, plain_usage
    from umi_daemon.recording.reader import read_summary

    maker, (header, _) = preparer(cache), read_summary(file)
    with holding(cache.folder, header.id):
        options = forgiving_options(header, read_streams(file))
        whole = maker.prepare(file, options)
        source = whole.piece.source
        streams = read_streams(file, source.latencies)
        plan = plan_take(source, streams, options, undecodable_in([whole]))
        if stretches:
            maker.prepare_all([piece for piece in plan.pieces if piece.rows], options)
    usage = plain_usage(plan.usage, options)
    videos = {slot: video.path for slot, video in whole.videos.items()}
    timeline = draw_timeline(whole, streams, usage, plan.flags)
    return Playable(timeline, videos, [*whole.flags, *plan.flags], usage.used_s)


def appraise(file: Path, reporter: Reporter) -> tuple[float, list[Flag]]:
    """The seconds that a default export uses, and flags for untold cuts. Decodes no picture."""
    from umi_daemon.export.align.streams import read_streams
    from umi_daemon.export.plan.sources import EpisodeFile
    from umi_daemon.export.plan.stretches import plan_take
    from umi_daemon.playback.plotting import forgiving_options, plain_usage

    source, streams = EpisodeFile.read(file), read_streams(file)
    try:
        options = forgiving_options(source.header, streams)
        plan = plan_take(source, streams, options)
    except InvalidInputError:  # the pre-check says why
        return 0, []
    return plain_usage(plan.usage, options).used_s, plan.flags
