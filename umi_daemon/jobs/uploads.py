"""Upload jobs. Each is written down until it ends, and so carries on after a restart."""

import time
from asyncio import Lock, to_thread
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode, Task
from umi_daemon.export.exporter import Exporter
from umi_daemon.jobs.copies import CopyListener
from umi_daemon.jobs.models import Job, JobKind, Upload
from umi_daemon.jobs.runner import Run, Runner, explain
from umi_daemon.jobs.selection import USABLE, chosen_episodes, require_as_checked, still_as_checked
from umi_daemon.jobs.sending import Shipment, ship
from umi_daemon.jobs.sending_dataset import DatasetOrder
from umi_daemon.jobs.sending_news import Sleep
from umi_daemon.jobs.sending_raw import RawOrder
from umi_daemon.model.base import Model
from umi_daemon.model.config import Config
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.model.files import read_json, write_json
from umi_daemon.processes.child import Reporter
from umi_daemon.processes.pool import ProcessPool
from umi_daemon.upload.destinations import Destination, DestinationStore
from umi_daemon.upload.location import RAW, find_cursor
from umi_daemon.upload.raw import Outgoing
from umi_daemon.upload.transfer import verify


class _Order(Model):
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
        sleep: Sleep = time.sleep,
    ) -> None:
        self.sleep = sleep  # for child processes
        self.destinations = DestinationStore(config.data_dir / "destinations.json")
        self._device_id = config.device_id
        self._cursors = config.data_dir / "uploads" / "cursors"
        self._orders = config.data_dir / "uploads" / "orders"
        self._catalog = catalog
        self._exporter = exporter
        self._pool = pool
        self._runner = runner
        self._turns: dict[str, Lock] = defaultdict(Lock)

    def turn(self, task_id: str) -> Lock:
        """Held by whoever writes to a task's locations."""
        return self._turns[task_id]

    def copy_at(self, destination: Destination, task: Task, format: str) -> RemoteCopy:
        """What an episode's record says once it is there."""
        folder = self._cursors / destination.place
        location = find_cursor(folder, self._device_id, task.id, task.name, format).name
        return RemoteCopy(destination=destination.name, format=format, location=location)

    def cursor(self, destination: Destination, copy: RemoteCopy) -> Path:
        return self._cursors / destination.place / copy.location

    def outgoing(self, episodes: Iterable[Episode]) -> list[tuple[Episode, Outgoing]]:
        """Those whose file is here, and may be sent."""
        return [
            (e, Outgoing(e.id, self._catalog.episodes.path(e.id), e.duration_s))
            for e in episodes
            if e.state in USABLE
        ]

    async def verify(self, name: str) -> None:
        destination = await to_thread(self.destinations.get_writable, name)
        await self._pool.call(partial(_verify, destination))

    async def start(self, task_id: str, request: Upload) -> Job:
        job_id = uuid4().hex[:12]
        order = await to_thread(self._accept, job_id, task_id, request)
        try:
            return self._submit(job_id, order)
        except ConflictError:
            await self.forget(job_id)
            raise

    async def resume(self) -> None:
        for path in await to_thread(lambda: sorted(self._orders.glob("*.json"))):
            try:
                self._submit(path.stem, await to_thread(read_json, path, _Order))
            except UmiError as error:
                explain(error, "Resuming an upload")
                with suppress(OSError):  # a read-only disk must not keep the daemon from starting
                    await self.forget(path.stem)

    async def forget(self, job_id: str) -> None:
        await to_thread((self._orders / f"{job_id}.json").unlink, missing_ok=True)

    def _accept(self, job_id: str, task_id: str, request: Upload) -> _Order:
        task = self._catalog.tasks.get(task_id)
        name = request.destination or self._catalog.projects.get(task.project_id).destination
        if not name:
            message = "The project is bound to no destination; name one, or bind one to it"
            raise ConflictError("no_destination", message)
        self.destinations.get_writable(name)
        chosen = list(chosen_episodes(self._catalog, [task], request.episodes))
        require_as_checked(chosen, request.precheck_id)
        if not chosen:
            raise ConflictError("no_episodes", "There is no episode on this device to upload")
        if request.precheck_id:  # so that takes recorded while it waits stay out
            request = request.model_copy(update={"episodes": [episode.id for episode in chosen]})
        order = _Order(task_id=task_id, destination=name, request=request)
        self._orders.mkdir(parents=True, exist_ok=True)
        write_json(self._orders / f"{job_id}.json", order)
        return order

    def _submit(self, job_id: str, order: _Order) -> Job:
        work = partial(self._work, order)
        return self._runner.submit(JobKind.UPLOAD, [order.task_id], work, job_id)

    async def _work(self, order: _Order, run: Run) -> None:
        """Cancelling leaves the order in place, since that is also how the daemon stops."""
        listener = CopyListener(self._catalog, run)

        async def listen(news: object) -> None:
            await listener.hear(news)
            run.update(episodes=len(listener.uploaded))

        try:
            async with self.turn(order.task_id):
                shipment = await to_thread(self._pack, order)
                parts = filter(None, [shipment.raw, shipment.dataset])
                run.update(locations=[part.cursor.name for part in parts])
                await self._pool.call(partial(ship, self._exporter, shipment, self.sleep), listen)
        except Exception:
            await self.forget(run.job.id)
            raise
        await self.forget(run.job.id)

    def _pack(self, order: _Order) -> Shipment:
        """Of the episodes that were asked for, those that are still here when its turn comes."""
        request, task = order.request, self._catalog.tasks.get(order.task_id)
        still_as_checked(self._catalog, request.episodes or (), request.precheck_id)
        destination = self.destinations.get_writable(order.destination)
        everything = list(self._catalog.episodes.all(task.id))
        here = self.outgoing(everything)

        def place(format: str) -> tuple[Destination, Path, list[Outgoing]]:
            copy = self.copy_at(destination, task, format)
            believed = [outgoing for episode, outgoing in here if copy in episode.copies]
            return destination, self.cursor(destination, copy), believed

        files, wanted = [outgoing for _, outgoing in here], set(request.episodes or ())
        instructions = {
            episode.id: episode.instruction
            for episode in everything
            if request.include_failed or not episode.failed_review
        }
        dataset = DatasetOrder(*place(str(request.format)), request.options, files, instructions)
        return Shipment(
            episodes=[outgoing for outgoing in files if outgoing.id in wanted or not wanted],
            raw=RawOrder(*place(RAW), request.raw) if request.raw or request.archive else None,
            dataset=dataset if request.dataset else None,
            archive=request.archive,
        )


def _verify(destination: Destination, reporter: Reporter) -> None:
    verify(destination)
