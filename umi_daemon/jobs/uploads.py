"""Upload jobs. One that begins again after a restart sends only what is still lacking."""

from asyncio import to_thread
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.folder import read_episode
from umi_daemon.catalog.models import Episode, EpisodeState, Task
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.plan.findings import Finding
from umi_daemon.jobs.copies import CopyListener, Locations, as_take
from umi_daemon.jobs.models import Changes, Job, JobKind, JobTask, Precheck, Upload
from umi_daemon.jobs.runner import Run, Runner, explain
from umi_daemon.jobs.selection import chosen_episodes, require_as_checked, require_still_as_checked
from umi_daemon.jobs.subjects import described
from umi_daemon.jobs.suitability import require_suited
from umi_daemon.jobs.unchecked import unchecked_notices
from umi_daemon.model.base import Model
from umi_daemon.model.config import Config
from umi_daemon.model.episode import deleted_from
from umi_daemon.model.errors import ConflictError, NotFoundError, UmiError
from umi_daemon.model.files import read_json
from umi_daemon.model.text import Text
from umi_daemon.processes.pool import ProcessPool
from umi_daemon.upload import work
from umi_daemon.upload.destinations import Destination
from umi_daemon.upload.location import RAW, Location
from umi_daemon.upload.order import Order, Take, TaskTakes
from umi_daemon.upload.single_file import drop_local_copy, is_single_file


class _Accepted(Model):
    task_id: str
    destination: str
    request: Upload


class Uploads:
    def __init__(
        self,
        config: Config,
        catalog: Catalog,
        exporter: Exporter,
        pool: ProcessPool,
        runner: Runner,
    ) -> None:
        self.locations = Locations(config)
        self.destinations = self.locations.destinations
        self._orders = config.data_dir / "uploads" / "orders"
        self._catalog = catalog
        self._exporter = exporter
        self._pool = pool
        self._runner = runner
        runner.register(JobKind.UPLOAD, _Accepted, self._upload)

    async def verify(self, name: str) -> None:
        destination = await to_thread(self.destinations.get_writable, name)
        await self._pool.call(partial(work.verify, destination))

    async def start(self, task_id: str, request: Upload) -> Job:
        return await self._start(await to_thread(self._accept, task_id, request))

    def joint_dataset(self, request: Precheck) -> Path | None:
        """It blocks. Our mirror of the dataset in joint space that such an upload would add to."""
        if not (request.robot and request.destination):
            return None
        task = self._catalog.tasks.get(request.tasks[0])
        destination = self.destinations.get_writable(request.destination)
        episodes = self._catalog.episodes.all(task.id)
        return self.locations.of_task(task, episodes, destination, request.kind).mirror

    async def adopt_orders(self) -> None:
        """The first release kept its unfinished uploads in a folder of their own."""
        for path in await to_thread(lambda: sorted(self._orders.glob("*.json"))):
            try:
                await self._start(await to_thread(read_json, path, _Accepted), id=path.stem)
            except UmiError as error:
                explain(error, "Resuming an upload")
            with suppress(OSError):  # a read-only disk must not keep the daemon from starting
                await to_thread(path.unlink)

    async def _start(self, accepted: _Accepted, **fields: object) -> Job:
        tasks = await to_thread(self._described, accepted)
        request = accepted.request
        robot = await to_thread(lambda: request.robot_name if request.dataset else None)
        return await self._runner.start(JobKind.UPLOAD, accepted, tasks, robot=robot, **fields)

    def _described(self, accepted: _Accepted) -> list[JobTask]:
        tasks, request = [self._catalog.tasks.get(accepted.task_id)], accepted.request
        if request.episodes and not request.selection:  # without reading all the task
            return described(self._catalog, tasks, self._catalog.episodes.some(request.episodes))
        named = set(request.episodes or ())
        chosen = chosen_episodes(self._catalog, tasks, None, request.selection)
        return described(self._catalog, tasks, (e for e in chosen if not named or e.id in named))

    def _accept(self, task_id: str, request: Upload) -> _Accepted:
        task = self._catalog.tasks.get(task_id)
        project = self._catalog.projects.get(task.project_id)
        if request.dataset:
            require_suited(request.trainer, project.capture_mode, request.robot)
        name = request.destination or project.destination
        if not name:
            message = Text("The project is bound to no destination; name one, or bind one to it")
            raise ConflictError("no_destination", message)
        self.destinations.get_writable(name)
        found = chosen_episodes(self._catalog, [task], request.episodes, request.selection)
        chosen = [*found] if request.episodes or request.selection or request.precheck_id else []
        require_as_checked(chosen, request, request.precheck_id)
        if not self._catalog.episodes.next_file(task_id)[0]:  # or else there may be deletions
            raise ConflictError("no_episodes", Text("There is no episode on this device to upload"))
        if request.precheck_id:  # so that takes recorded while it waits stay out
            request = request.model_copy(update={"episodes": [e.id for e in chosen] or None})
        return _Accepted(task_id=task_id, destination=name, request=request)

    async def _upload(self, accepted: _Accepted, run: Run) -> None:
        listener = CopyListener(self._catalog, run)
        before_restart = run.job.changes or Changes()

        async def listen(event: object) -> None:
            await listener.hear(event)
            changes = before_restart + listener.changes
            run.update(changes=changes, episodes=changes.added + changes.updated + changes.removed)

        async with self.locations.turns[accepted.task_id]:
            order = await to_thread(self._order, accepted, run.folder)
            run.notify(await to_thread(self._unchecked, accepted.request, order))
            raw = order.raw_locations[0] if order.raw or order.archive else None
            run.update(locations=[each.cursor.name for each in (raw, order.dataset) if each])
            run.update(trainer=order.options.trainer if order.dataset else None)
            try:
                command = await self._pool.call(partial(work.upload, order), listen)
            finally:  # here, since a child that is cancelled is killed
                if order.dataset and is_single_file(order.options):
                    await to_thread(drop_local_copy, order.dataset.cursor)
            run.update(training_command=command)

    def _order(self, accepted: _Accepted, scratch: Path) -> Order:
        """The task as it is when the upload's turn comes."""
        request, task = accepted.request, self._catalog.tasks.get(accepted.task_id)
        require_still_as_checked(self._catalog, request)
        destination = self.destinations.get_writable(accepted.destination)
        next_number, next_file = self._catalog.episodes.next_file(task.id)
        deleted = deleted_from(next_file.parent)
        away = list(self._away(deleted))  # before the listing, as one may be put back now
        listed = self._catalog.episodes.all(task.id)
        episodes = [episode for episode in listed if episode.state is not EpisodeState.DISCARDED]
        takes = [self.locations.take(task, episode) for episode in episodes]
        dataset = self.locations.of_task(task, episodes, destination, str(request.kind))
        return Order(
            task=TaskTakes(takes, deleted, next_number, away),
            chosen=self._chosen(task, request),
            options=request.options,
            exporter=self._exporter,
            dataset=dataset if request.dataset else None,
            raw_locations=self._raw_locations(task, episodes, destination),
            raw=request.raw,
            archive=request.archive,
            scratch=scratch,
            raw_of_others=self._raw_of(away),
        )

    def _unchecked(self, request: Upload, order: Order) -> list[Finding]:
        """Of the takes that may be new in the dataset, since a later flag takes none out."""
        if not order.dataset:
            return []
        copy = order.dataset.copy
        new = (t.id for t in order.task.takes if order.chooses(t) and copy not in t.copies)
        episodes = [*self._catalog.episodes.some(set(new))]
        return unchecked_notices(self._catalog, episodes, request, request.selection)

    def _chosen(self, task: Task, request: Upload) -> frozenset[str] | None:
        """A selection may choose archived takes too, as an upload of the whole task does."""
        named = (
            frozenset(request.episodes or ()) if request.episodes or request.precheck_id else None
        )
        if request.selection is None:
            return named
        selected = frozenset(e.id for e in self._catalog.episodes.all(task.id, request.selection))
        return selected if named is None else selected & named

    def _away(self, episode_ids: list[str]) -> Iterator[Take]:
        """Of those that left a task. One that cannot be read counts as having no raw file."""
        gone = set(episode_ids)
        for episode in self._catalog.episodes.some(gone):
            with suppress(NotFoundError):
                yield self.locations.take(self._catalog.tasks.get(episode.task_id), episode)
        for item, file in self._catalog.trash.episode_files():
            if item.episode_id in gone and item.number is not None:
                take = Take(item.episode_id, item.number, file, archived=True)
                with suppress(UmiError, OSError):
                    if in_trash := read_episode(file):
                        take = as_take(in_trash, file)
                yield take

    def _raw_of(self, takes: list[Take]) -> list[Location]:
        known = {destination.name: destination for destination in self.destinations.all()}
        copies = {c for t in takes for c in t.copies if c.format == RAW and c.destination in known}
        return [self.locations.of_copy(copy, known[copy.destination]) for copy in copies]

    def _raw_locations(
        self, task: Task, episodes: list[Episode], to: Destination
    ) -> list[Location]:
        """That of `to`, and any other that an episode's record or a cursor knows of."""
        known = {destination.name: destination for destination in self.destinations.all()}
        usual = {n: self.locations.of_task(task, episodes, known[n], RAW) for n in known}
        used = [location.copy for location in usual.values() if location.cursor.exists()]
        used += [
            c for e in episodes for c in e.copies if c.format == RAW and c.destination in known
        ]
        copies = dict.fromkeys([usual[to.name].copy, *used])
        return [self.locations.of_copy(copy, known[copy.destination]) for copy in copies]
