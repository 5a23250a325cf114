"""Exports into a job's folder, from which the dataset is downloaded."""

import hashlib
import re
from asyncio import to_thread
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import Field

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode, Task
from umi_daemon.export.dataset.summary import ExportSummary
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.plan.arm import ShownArm
from umi_daemon.export.plan.findings import Finding
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import EpisodeCheck, Plan
from umi_daemon.jobs.models import CombinedExport, Job, JobKind, JobTask
from umi_daemon.jobs.runner import Run, Runner
from umi_daemon.jobs.selection import (
    chosen_episodes,
    chosen_tasks,
    precheck_id,
    require_as_checked,
    require_calibrated_as_checked,
)
from umi_daemon.jobs.subjects import described
from umi_daemon.jobs.suitability import require_suited
from umi_daemon.jobs.unchecked import NOT_CHECKED, unchecked, unchecked_notices
from umi_daemon.model.base import Model
from umi_daemon.model.errors import ConflictError, NotFoundError
from umi_daemon.model.selection import Selection
from umi_daemon.model.text import Text
from umi_daemon.processes.pool import ProcessPool

DATASET_FOLDER = "dataset"
STOP_AT_RESERVES = 0.5  # nearer to the gate than the cache goes, so a full cache stops no export
KEPT_PLANS = 4  # of the latest pre-checks


class ShownPrecheck(Model):
    episodes: list[EpisodeCheck]
    blockers: list[Finding] = Field(description="All that stops the export")
    id: str = Field(description="Give it as `precheck_id` to get these episodes and no others")
    arm: ShownArm | None = Field(default=None, description="Of an export in joint space")


class _Order(Model):
    """It keeps to the episodes that were meant when it was asked for, so later takes stay out."""

    task_ids: list[str]
    episode_ids: list[str]
    selection: Selection | None  # which they must still match. It names no task, as names change
    options: ExportOptions
    precheck_id: str | None
    zip_name: str


class Exports:
    def __init__(
        self, catalog: Catalog, exporter: Exporter, pool: ProcessPool, runner: Runner
    ) -> None:
        self._catalog = catalog
        self._exporter = exporter
        self._cache = exporter.cache
        self._pool = pool
        self._runner = runner
        self._shown: dict[str, Plan] = {}  # by `_plan_key`
        runner.register(JobKind.EXPORT, _Order, self._export)

    async def precheck(
        self, request: CombinedExport, uploaded: Path | None = None
    ) -> ShownPrecheck:
        """Its id is of the episodes before the check, so a change during the check outdates it."""
        _, episodes = await to_thread(self._choose, request)
        files = await to_thread(self._files, episodes)
        doubted = await to_thread(unchecked, self._catalog, episodes, request, request.selection)
        plan = await self._pool.call(
            partial(self._exporter.plan, [*files.values()], request.options, uploaded=uploaded)
        )
        key = await to_thread(_plan_key, episodes, files, request.options)
        # Or else it would be carried out, once a change during the check had been undone.
        if not uploaded and key == await to_thread(self._key_now, files, request.options):
            self._shown[key] = plan
        if len(self._shown) > KEPT_PLANS:
            del self._shown[next(iter(self._shown))]
        shown_id = await to_thread(precheck_id, episodes, request)
        checks = [
            check.model_copy(update={"notices": [*check.notices, NOT_CHECKED]})
            if check.included and check.episode_id in doubted
            else check
            for check in plan.checks
        ]
        return ShownPrecheck(episodes=checks, blockers=plan.blockers, id=shown_id, arm=plan.arm)

    async def start(self, request: CombinedExport) -> Job:
        order, tasks, notices = await to_thread(self._accept, request)
        robot = await to_thread(lambda: request.robot_name)
        return await self._runner.start(
            JobKind.EXPORT, order, tasks, trainer=request.trainer, robot=robot, notices=notices
        )

    def _accept(self, request: CombinedExport) -> tuple[_Order, list[JobTask], list[Finding]]:
        tasks, episodes = self._choose(request)
        require_as_checked(episodes, request, request.precheck_id)
        require_calibrated_as_checked(request)
        if request.selection and not episodes:
            message = Text("The selection matches no episode on this device. Use fewer filters.")
            raise ConflictError("no_episodes", message)
        _require_some(episodes)
        if not request.skip_blocked:
            self._require_suited(episodes, request)
        notices = []
        if request.episodes is None and (count := self._count_archived(tasks, request.selection)):
            message = Text("Archived episodes are left out: {count}", count=count)
            notices.append(Finding(code="archived", message=message))
        if selection := request.selection:
            used = {episode.task_id for episode in episodes}
            tasks = [task for task in tasks if task.id in used]
            selection = selection.model_copy(update={"project": [], "task": []})
        order = _Order(
            task_ids=[task.id for task in tasks],
            episode_ids=[episode.id for episode in episodes],
            selection=selection,
            options=request.options,
            precheck_id=request.precheck_id,
            zip_name=self._zip_name(tasks, request),
        )
        return order, described(self._catalog, tasks, episodes), notices

    async def _export(self, order: _Order, run: Run) -> None:
        summary = await self._write(*await self._plan(order, run), run)
        run.notify(summary.notices)
        run.update(summary=summary, episodes=len(set(summary.episode_ids)), download=order.zip_name)
        run.update(training_command=summary.training_command)

    async def _write(self, plan: Plan, files: dict[str, Path], run: Run) -> ExportSummary:
        """Stops short of the gate, unless recordings have shut it: exporting is then a way out."""
        cache = self._cache
        plan.raise_if_blocked()
        await to_thread(cache.make_room_for, files)
        gate_is_open = await to_thread(lambda: self._spare_bytes(0) + cache.used_bytes() > 0)

        async def listen(news: object) -> None:
            if gate_is_open and await to_thread(self._spare_bytes, STOP_AT_RESERVES) < 0:
                message = Text(
                    "This export would fill the disk to {gate_percent:g}%, where recording stops."
                    " Export fewer episodes at a time, upload them, or free some space"
                )
                raise ConflictError("no_room", message.format(gate_percent=cache.gate_percent))
            await run.hear(news)

        out = run.folder / DATASET_FOLDER
        summary = await self._pool.call(partial(self._exporter.write, plan, out), listen)
        await listen(None)  # for what was written after its last report
        return summary

    async def _plan(self, order: _Order, run: Run) -> tuple[Plan, dict[str, Path]]:
        """The one that the pre-check showed, unless it is forgotten or a review has changed."""
        episodes = await to_thread(self._still_meant, order)
        if count := len(order.episode_ids) - len(episodes):
            message = Text(
                "Left out, as they were deleted, archived or changed while the job waited: {count}",
                count=count,
            )
            run.notify([Finding(code="changed_meanwhile", message=message)])
        asked = order.options, order.selection
        run.notify(await to_thread(unchecked_notices, self._catalog, episodes, *asked))
        files = await to_thread(self._files, episodes)
        key = await to_thread(_plan_key, episodes, files, order.options)
        if order.precheck_id and (plan := self._shown.get(key)):
            return plan, files
        planning = partial(self._exporter.plan, [*files.values()], order.options)
        plan = await self._pool.call(planning, run.hear)
        if order.precheck_id:  # the child has read the reviews only now
            await to_thread(self._still_meant, order)
        return plan, files

    def _still_meant(self, order: _Order) -> list[Episode]:
        places, episodes = {id: place for place, id in enumerate(order.episode_ids)}, []
        for task_id in order.task_ids:
            with suppress(NotFoundError):
                tasks = [self._catalog.tasks.get(task_id)]
                usable = chosen_episodes(self._catalog, tasks, None, order.selection)
                episodes += [episode for episode in usable if episode.id in places]
        require_as_checked(episodes, order.options, order.precheck_id)
        _require_some(episodes)
        return sorted(episodes, key=lambda episode: places[episode.id])

    def _key_now(self, files: dict[str, Path], options: ExportOptions) -> str:
        return _plan_key([*self._catalog.episodes.some(files)], files, options)

    def _spare_bytes(self, reserves: float) -> float:
        """The trash gives way before the gate closes, so it counts as room."""
        return self._cache.spare_bytes(reserves) + self._catalog.trash.size_bytes()

    def _choose(self, request: CombinedExport) -> tuple[list[Task], list[Episode]]:
        tasks = chosen_tasks(self._catalog, request)
        return tasks, [*chosen_episodes(self._catalog, tasks, request.episodes, request.selection)]

    def _files(self, episodes: list[Episode]) -> dict[str, Path]:
        return {episode.id: self._catalog.episodes.path(episode.id) for episode in episodes}

    def _count_archived(self, tasks: list[Task], selection: Selection | None) -> int:
        tasks = [task for task in tasks if task.counts.archived]
        every = chosen_episodes(self._catalog, tasks, None, selection, or_archived=True)
        return sum(not episode.local for episode in every)

    def _require_suited(self, episodes: list[Episode], options: ExportOptions) -> None:
        for task in map(self._catalog.tasks.get, {episode.task_id for episode in episodes}):
            project = self._catalog.projects.get(task.project_id)
            require_suited(options.trainer, project.capture_mode, options.robot)

    def _zip_name(self, tasks: list[Task], options: ExportOptions) -> str:
        """Only of characters that need no quoting in a header or a shell."""
        project = self._catalog.projects.get(tasks[0].project_id)
        name = project.name if tasks[1:] else tasks[0].name
        shared = all(task.project_id == project.id for task in tasks)
        words = re.findall(r"[A-Za-z0-9]+", name if shared else "")
        return f"{'-'.join(words)[:64] or 'dataset'}-{options.kind}.zip"


def _require_some(episodes: list[Episode]) -> None:
    if not episodes:
        raise ConflictError("no_episodes", Text("There is no episode on this device to export"))


def _plan_key(episodes: list[Episode], files: dict[str, Path], options: ExportOptions) -> str:
    """A pre-check's id outlasts a pass, a score or an arm's verdict, but a dataset shows those."""
    labels = sorted(e.model_dump_json(include={"id", "review", "score", "flags"}) for e in episodes)
    facts = [precheck_id(episodes, options), options.model_dump_json(), *labels]
    facts += map(str, files.values())
    return hashlib.sha256("".join(facts).encode()).hexdigest()
