"""What helpers are asked to do, apart from uploads and playback.

The daemon imports this module to name a chore, and a helper to do one. So it imports neither the
catalog, which a helper has no use for, nor (until they are needed) the codecs and Arrow.
"""

from pathlib import Path

from umi_daemon.export.dataset.outcome import ExportSummary
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.summary import Precheck
from umi_daemon.jobs.cache import Cache, preparer
from umi_daemon.processes.child import Reporter
from umi_daemon.upload.destinations import Destination
from umi_daemon.upload.transfer import verify


def check(cache: Cache, files: list[Path], options: ExportOptions, reporter: Reporter) -> Precheck:
    from umi_daemon.export.plan.precheck import precheck

    return precheck(files, options, cache.latencies)


def export(
    cache: Cache, files: list[Path], out: Path, options: ExportOptions, reporter: Reporter
) -> ExportSummary:
    from umi_daemon.export.dataset.write import export_dataset

    out.parent.mkdir(parents=True, exist_ok=True)
    return export_dataset(files, out, options, preparer(cache), reporter.progress, hard_links=True)


def verify_destination(destination: Destination, reporter: Reporter) -> None:
    verify(destination)
