"""What helpers are asked to do, apart from uploads.

The daemon imports this module to name a chore, and a helper to do one. So it imports neither the
catalog, which a helper has no use for, nor (until they are needed) the codecs and Arrow.
"""

from dataclasses import dataclass
from pathlib import Path

from umi_daemon.export.options import ExportOptions
from umi_daemon.export.outcome import ExportSummary
from umi_daemon.export.summary import Precheck
from umi_daemon.jobs.cache import Cache, preparer
from umi_daemon.jobs.helper import Reporter
from umi_daemon.jobs.timeline import Timeline
from umi_daemon.model.episode import Flag
from umi_daemon.upload.destinations import Destination
from umi_daemon.upload.raw import fetch_episode
from umi_daemon.upload.transfer import Transfer, verify


@dataclass(frozen=True)
class Playable:
    timeline: Timeline
    videos: dict[str, Path]
    findings: list[Flag]


def check(cache: Cache, files: list[Path], options: ExportOptions, reporter: Reporter) -> Precheck:
    from umi_daemon.export.precheck import precheck

    return precheck(files, options, cache.latencies)


def export(
    cache: Cache, files: list[Path], out: Path, options: ExportOptions, reporter: Reporter
) -> ExportSummary:
    from umi_daemon.export.dataset import export_dataset

    out.parent.mkdir(parents=True, exist_ok=True)
    return export_dataset(files, out, options, preparer(cache), reporter.progress, hard_links=True)


def prepare(cache: Cache, file: Path, reporter: Reporter) -> Playable:
    from umi_daemon.export.streams import read_streams
    from umi_daemon.jobs.plotting import draw_timeline, forgiving_options
    from umi_daemon.recording.reader import read_summary

    (header, _), streams = read_summary(file), read_streams(file)
    episode = preparer(cache).prepare(file, forgiving_options(header, streams))
    videos = {slot: video.path for slot, video in episode.videos.items()}
    return Playable(draw_timeline(episode, streams), videos, episode.flags)


def verify_destination(destination: Destination, reporter: Reporter) -> None:
    verify(destination)


def download(
    destination: Destination, location: str, file: Path, size_bytes: int, reporter: Reporter
) -> None:
    def progress(stage: str, done: float, total: float) -> None:
        reporter.progress(stage, done, size_bytes)

    fetch_episode(Transfer(destination, location, progress), file)
