"""Prepares one take in a helper. The daemon imports this too, so the codecs load only then."""

from dataclasses import dataclass
from pathlib import Path

from umi_daemon.jobs.cache import Cache, preparer
from umi_daemon.jobs.helper import Reporter
from umi_daemon.jobs.timeline import Timeline
from umi_daemon.model.episode import Flag


@dataclass(frozen=True)
class Playable:
    timeline: Timeline
    videos: dict[str, Path]  # of the whole take
    findings: list[Flag]
    used_s: float  # by a default export


def prepare(cache: Cache, file: Path, stretches: bool, reporter: Reporter) -> Playable:
    """With `stretches`, a take that is cut also gets the videos that a default export will use."""
    from umi_daemon.export.episodes import undecodable_in
    from umi_daemon.export.streams import read_streams
    from umi_daemon.export.stretches import plan_take
    from umi_daemon.jobs.plotting import draw_timeline, forgiving_options, plain_usage
    from umi_daemon.recording.reader import read_summary

    maker = preparer(cache)
    options = forgiving_options(read_summary(file)[0], read_streams(file))
    whole = maker.prepare(file, options)
    source = whole.piece.source
    streams = read_streams(file, source.latencies)
    plan = plan_take(source, streams, options, undecodable_in([whole]))
    if stretches:
        maker.prepare_all([piece for piece in plan.pieces if piece.rows], options)
    timeline = draw_timeline(whole, streams, plain_usage(plan.usage, options), plan.flags)
    videos = {slot: video.path for slot, video in whole.videos.items()}
    return Playable(timeline, videos, [*whole.flags, *plan.flags], timeline.usage.used_s)
