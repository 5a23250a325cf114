"""What a child does to prepare a take for a trainer. The daemon imports it to name the work."""

from pathlib import Path

from umi_daemon.export.exporter import Exporter
from umi_daemon.export.plan.cameras import unblocked
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.model.settings import Trainer
from umi_daemon.processes.child import Reporter


def make_trainer_videos(exporter: Exporter, file: Path, trainer: Trainer, _: Reporter) -> None:
    """By an export's own first two steps, so that it finds the very videos that it wants.

    What keeps a take from this trainer is no fault of the take, and is for a pre-check to tell.
    """
    from umi_daemon.export.planning.planner import plan_batch
    from umi_daemon.export.sources import EpisodeFile

    header = EpisodeFile.read(file).header
    options = unblocked(header, ExportOptions(trainer=trainer))
    with exporter.cache.holding(header.id):
        exporter.preparer().prepare(plan_batch([file], options, exporter.latencies()).takes)
