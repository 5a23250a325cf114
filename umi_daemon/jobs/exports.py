"""Exports into a job's folder, from which the dataset is downloaded."""

import re
from asyncio import to_thread
from functools import partial
from pathlib import Path

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.records import Task
from umi_daemon.export.options import ExportOptions
from umi_daemon.export.summary import ExportSummary, Finding, Precheck
from umi_daemon.jobs import chores
from umi_daemon.jobs.cache import Cache, make_room_for
from umi_daemon.jobs.choosing import chosen_episodes, chosen_tasks
from umi_daemon.jobs.helpers import Helpers
from umi_daemon.jobs.records import CombinedExport, Job, JobKind
from umi_daemon.jobs.runner import Run, Runner
from umi_daemon.model.errors import ConflictError

DATASET_FOLDER = "dataset"
STOP_AT_RESERVES = 0.5  # nearer to the gate than the cache goes, so a full cache stops no export


class Exports:
    def __init__(self, catalog: Catalog, cache: Cache, helpers: Helpers, runner: Runner) -> None:
        self._catalog = catalog
        self._cache = cache
        self._helpers = helpers
        self._runner = runner

    async def precheck(self, request: CombinedExport) -> Precheck:
        _, files = await to_thread(self._choose, request)
        return await self._helpers.call(partial(chores.check, [*files.values()], request.options))

    async def start(self, request: CombinedExport) -> Job:
        tasks, files = await to_thread(self._choose, request)
        if not files:
            raise ConflictError("no_episodes", "There is no episode on this device to export")
        name = await to_thread(self._zip_name, tasks, request)

        async def work(run: Run) -> None:
            if request.episodes is None and (count := sum(task.counts.archived for task in tasks)):
                message = f"Archived episodes are left out: {count}"
                run.notify([Finding(code="archived", message=message)])
            summary = await self._export(files, request.options, run)
            run.notify(summary.notices)
            run.update(summary=summary, episodes=len(set(summary.episode_ids)), download=name)

        return self._runner.submit(JobKind.EXPORT, [task.id for task in tasks], work)

    async def _export(
        self, files: dict[str, Path], options: ExportOptions, run: Run
    ) -> ExportSummary:
        """Stops short of the gate, unless recordings have shut it: exporting is then a way out."""
        cache = self._cache
        await to_thread(make_room_for, cache, files)
        gate_is_open = await to_thread(lambda: cache.spare_bytes(0) + cache.used_bytes() > 0)

        async def listen(news: object) -> None:
            if gate_is_open and await to_thread(cache.spare_bytes, STOP_AT_RESERVES) < 0:
                message = (
                    f"This export would fill the disk to {cache.gate_percent:g}%, where recording "
                    "stops. Export fewer episodes at a time, upload them, or free some space"
                )
                raise ConflictError("no_room", message)
            await run.hear(news)

        out = run.folder / DATASET_FOLDER
        export = partial(chores.export, cache, [*files.values()], out, options)
        summary = await self._helpers.call(export, listen)
        await listen(None)  # for what was written after its last report
        return summary

    def _choose(self, request: CombinedExport) -> tuple[list[Task], dict[str, Path]]:
        tasks = chosen_tasks(self._catalog, request)
        episodes = chosen_episodes(self._catalog, tasks, request.episodes)
        return tasks, {episode.id: self._catalog.episodes.path(episode.id) for episode in episodes}

    def _zip_name(self, tasks: list[Task], options: ExportOptions) -> str:
        """Only of characters that need no quoting in a header or a shell."""
        project = self._catalog.projects.get(tasks[0].project_id)
        words = re.findall(r"[A-Za-z0-9]+", project.name if tasks[1:] else tasks[0].name)
        return f"{'-'.join(words)[:64] or 'dataset'}-{options.format}.zip"
