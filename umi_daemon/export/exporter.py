"""Export as a backpack runs it, in a child process.

The daemon imports this to name the work, so what loads the codecs or Arrow is imported only then.
"""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.manifest import CannotAppendError, estimates_in
from umi_daemon.export.dataset.summary import ExportSummary
from umi_daemon.export.plan.findings import Finding
from umi_daemon.export.plan.options import AUTO_ENCODER, ExportOptions
from umi_daemon.export.plan.plan import Plan
from umi_daemon.export.prepare.workers import transcoding_workers
from umi_daemon.model.collecting import few_full_collections
from umi_daemon.model.config import Config
from umi_daemon.model.text import Text
from umi_daemon.processes.child import Reporter

if TYPE_CHECKING:
    from umi_daemon.export.latency.estimates import LatencyFinder
    from umi_daemon.export.prepare.preparer import Preparer


@dataclass(frozen=True)
class Exporter:
    cache: Cache
    projects: Path | None = None  # all the recordings, any of which may show a camera's latency
    workers: int | None = None
    encoder: str = AUTO_ENCODER

    @classmethod
    def of(cls, config: Config) -> Self:
        disk, export = config.disk, config.export
        cache = Cache(
            config.data_dir / "prepared", disk.prepared_cache_gb * 1e9, disk.limit_percent
        )
        return cls(cache, config.data_dir / "projects", export.workers, export.encoder)

    def latencies(self, dataset: Path | None = None) -> "LatencyFinder":
        from umi_daemon.export.latency.estimates import LatencyFinder

        finder = LatencyFinder(self.cache.folder, self.projects)
        return finder.knowing(estimates_in(dataset)) if dataset else finder

    @functools.cache  # noqa: B019
    def preparer(self) -> "Preparer":
        """Its workers stay for as long as the child, and share its priority."""
        from umi_daemon.export.prepare.preparer import Preparer

        return Preparer(self.cache, transcoding_workers(self.workers), self.encoder)

    @few_full_collections()
    def plan(
        self,
        files: list[Path],
        options: ExportOptions,
        reporter: Reporter,
        uploaded: Path | None = None,
    ) -> Plan:
        """A target arm keeps the placement that it has in the dataset that was `uploaded`."""
        from umi_daemon.export.dataset.robot_file import placement_in
        from umi_daemon.export.planning.planner import plan_export

        placement, refusals = None, []
        try:
            placement = placement_in(uploaded, options) if uploaded else None
        except CannotAppendError as error:
            message = Text(
                "the dataset at the destination cannot be added to, as {problem}. Upload with the "
                "options that it was made with, or move it away there to start a new one",
                problem=error.problem,
            )
            refusals = [Finding(code=error.code, message=message)]
        plan = plan_export(files, options, self.latencies(), reporter.progress, placement=placement)
        return plan.model_copy(update={"blockers": [*refusals, *plan.blockers]})

    @few_full_collections()
    def write(self, plan: Plan, out: Path, reporter: Reporter) -> ExportSummary:
        from umi_daemon.export.dataset.write import write_dataset

        return write_dataset(plan, out, self.preparer(), reporter.progress, hard_links=True)[0]
