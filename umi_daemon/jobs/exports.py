"""Exports into a job's folder, from which the dataset is downloaded."""

import re
from asyncio import to_thread
from functools import partial
from pathlib import Path

from pydantic import Field

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode, Task
from umi_daemon.export.dataset.outcome import ExportSummary
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.summary import Finding, Precheck
from umi_daemon.jobs import chores
from umi_daemon.jobs.cache import Cache, make_room_for
from umi_daemon.jobs.choosing import (
    chosen_episodes,
    chosen_tasks,
    precheck_id,
    require_as_checked,
    still_as_checked,
)
from umi_daemon.jobs.models import CombinedExport, Job, JobKind
from umi_daemon.jobs.runner import Run, Runner
from umi_daemon.model.errors import ConflictError
from umi_daemon.processes.child import Step
from umi_daemon.processes.pool import ProcessPool

DATASET_FOLDER = "dataset"
CHECKING = "checking"  # an export's first stage
STOP_AT_RESERVES = 0.5  # nearer to the gate than the cache goes, so a full cache stops no export


class ShownPrecheck(Precheck):
    id: str = Field(description="Give it as `precheck_id` to get these episodes and no others")


class Exports:
    def __init__(self, catalog: Catalog, cache: Cache, pool: ProcessPool, runner: Runner) -> None:
        self._catalog = catalog
        self._cache = cache
        self._pool = pool
        self._runner = runner

    async def precheck(self, request: CombinedExport) -> ShownPrecheck:
        """Its id is of the episodes before the check, so a change during the check outdates it."""
        _, episodes, files = await to_thread(self._choose, request)
        check = partial(chores.check, self._cache, [*files.values()], request.options)
        checked = await self._pool.call(check)
        return ShownPrecheck(**dict(checked), id=await to_thread(precheck_id, episodes))

    async def start(self, request: CombinedExport) -> Job:
        tasks, episodes, files = await to_thread(self._choose, request)
        await to_thread(require_as_checked, episodes, request.precheck_id)
        if not files:
            raise ConflictError("no_episodes", "There is no episode on this device to export")
        name = await to_thread(self._zip_name, tasks, request)

        async def work(run: Run) -> None:
            if request.episodes is None and (count := sum(task.counts.archived for task in tasks)):
                message = f"Archived episodes are left out: {count}"
                run.notify([Finding(code="archived", message=message)])
            summary = await self._export(files, request, run)
            run.notify(summary.notices)
            run.update(summary=summary, episodes=len(set(summary.episode_ids)), download=name)

        return self._runner.submit(JobKind.EXPORT, [task.id for task in tasks], work)

    async def _export(
        self, files: dict[str, Path], request: CombinedExport, run: Run
    ) -> ExportSummary:
        """Stops short of the gate, unless recordings have shut it: exporting is then a way out."""
        cache = self._cache
        keep_promise = partial(self._keep_promise, files, request.precheck_id)
        await to_thread(keep_promise)
        await to_thread(make_room_for, cache, files)
        gate_is_open = await to_thread(lambda: self._spare_bytes(0) + cache.used_bytes() > 0)

        async def listen(news: object) -> None:
            if gate_is_open and await to_thread(self._spare_bytes, STOP_AT_RESERVES) < 0:
                message = (
                    f"This export would fill the disk to {cache.gate_percent:g}%, where recording "
                    "stops. Export fewer episodes at a time, upload them, or free some space"
                )
                raise ConflictError("no_room", message)
            if isinstance(news, Step) and run.job.stage == CHECKING != news.stage:
                await to_thread(keep_promise)  # the helper has read the reviews only now
            await run.hear(news)

        out = run.folder / DATASET_FOLDER
        export = partial(chores.export, cache, [*files.values()], out, request.options)
        summary = await self._pool.call(export, listen)
        await listen(None)  # for what was written after its last report
        return summary

    def _keep_promise(self, files: dict[str, Path], shown_id: str | None) -> None:
        """An archived episode is as good as before to an upload, but has no file to export."""
        if shown_id is not None:
            still_here = (episode_id for episode_id, file in files.items() if file.exists())
            still_as_checked(self._catalog, still_here, shown_id)

    def _spare_bytes(self, reserves: float) -> float:
        """The trash gives way before the gate closes, so it counts as room."""
        return self._cache.spare_bytes(reserves) + self._catalog.trash.size_bytes()

    def _choose(self, request: CombinedExport) -> tuple[list[Task], list[Episode], dict[str, Path]]:
        tasks = chosen_tasks(self._catalog, request)
        episodes = list(chosen_episodes(self._catalog, tasks, request.episodes))
        files = {episode.id: self._catalog.episodes.path(episode.id) for episode in episodes}
        return tasks, episodes, files

    def _zip_name(self, tasks: list[Task], options: ExportOptions) -> str:
        """Only of characters that need no quoting in a header or a shell."""
        project = self._catalog.projects.get(tasks[0].project_id)
        words = re.findall(r"[A-Za-z0-9]+", project.name if tasks[1:] else tasks[0].name)
        return f"{'-'.join(words)[:64] or 'dataset'}-{options.format}.zip"
