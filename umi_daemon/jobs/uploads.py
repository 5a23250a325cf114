"""Upload jobs. Each is written down until it ends, and so carries on after a restart."""

from asyncio import to_thread
from contextlib import suppress
from functools import partial
from uuid import uuid4

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.records import Episode, EpisodeState
from umi_daemon.export.summary import Finding
from umi_daemon.jobs import chores
from umi_daemon.jobs.cache import Cache
from umi_daemon.jobs.choosing import USABLE, chosen_episodes
from umi_daemon.jobs.helpers import Helpers
from umi_daemon.jobs.records import Job, JobKind, Upload
from umi_daemon.jobs.runner import Run, Runner, explain
from umi_daemon.jobs.sending import Lost, Outgoing, Settled, Shipment, Verified, copy_at, ship
from umi_daemon.model.base import Model
from umi_daemon.model.config import Config
from umi_daemon.model.episode import Verdict
from umi_daemon.model.errors import ConflictError, NotFoundError, UmiError
from umi_daemon.model.files import read_json, write_json
from umi_daemon.upload.destinations import DestinationStore
from umi_daemon.upload.location import RAW, find_cursor


class _Order(Model):
    task_id: str
    destination: str
    request: Upload


class Uploads:
    def __init__(
        self, config: Config, catalog: Catalog, cache: Cache, helpers: Helpers, runner: Runner
    ) -> None:
        self.destinations = DestinationStore(config.data_dir / "destinations.json")
        self._device_id = config.device_id
        self._cursors = config.data_dir / "uploads" / "cursors"
        self._orders = config.data_dir / "uploads" / "orders"
        self._catalog = catalog
        self._cache = cache
        self._helpers = helpers
        self._runner = runner

    async def verify(self, name: str) -> None:
        destination = await to_thread(self.destinations.get, name)
        await self._helpers.call(partial(chores.verify_destination, destination))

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
        self.destinations.get(name)
        if not sum(1 for _ in chosen_episodes(self._catalog, [task], request.episodes)):
            raise ConflictError("no_episodes", "There is no episode on this device to upload")
        order = _Order(task_id=task_id, destination=name, request=request)
        self._orders.mkdir(parents=True, exist_ok=True)
        write_json(self._orders / f"{job_id}.json", order)
        return order

    def _submit(self, job_id: str, order: _Order) -> Job:
        work = partial(self._work, order)
        return self._runner.submit(JobKind.UPLOAD, [order.task_id], work, job_id)

    async def _work(self, order: _Order, run: Run) -> None:
        """Cancelling leaves the order in place, since that is also how the daemon stops."""
        uploaded: set[str] = set()

        async def listen(news: object) -> None:
            if isinstance(news, Verified):
                uploaded.update(await to_thread(self._note_copies, news))
                run.update(episodes=len(uploaded))
            elif isinstance(news, Lost):
                await to_thread(self._withdraw_copies, news)
                count, location = len(news.episode_ids), news.copy.location
                message = f"Episodes whose copy in {location} is missing or damaged: {count}"
                run.notify([Finding(code="remote_copy_missing", message=message)])
            elif isinstance(news, Settled):
                run.notify(news.notices)
                if order.request.archive:
                    await to_thread(self._archive, news.episode_ids)
            else:
                await run.hear(news)

        try:
            shipment = await to_thread(self._pack, order)
            run.update(locations=[cursor.name for cursor in shipment.cursors.values()])
            await self._helpers.call(partial(ship, self._cache, shipment), listen)
        except Exception:
            await self.forget(run.job.id)
            raise
        await self.forget(run.job.id)

    def _pack(self, order: _Order) -> Shipment:
        """Of the episodes that were asked for, those that are still here when its turn comes."""
        request, task = order.request, self._catalog.tasks.get(order.task_id)
        wanted = set(request.episodes or ())
        everything = list(self._catalog.episodes.all(task.id))
        here = self._still_here(everything)
        episodes = [outgoing for _, outgoing in here if outgoing.id in wanted or not wanted]
        formats = [RAW] * request.raw + [str(request.format)] * request.dataset
        destination = self.destinations.get(order.destination)
        folder = self._cursors / destination.place
        cursors = {f: find_cursor(folder, self._device_id, task.id, task.name, f) for f in formats}
        copies = {f: copy_at(destination, f, cursor) for f, cursor in cursors.items()}
        believed = {f: [out for e, out in here if copy in e.copies] for f, copy in copies.items()}
        instructions = {
            episode.id: episode.instruction
            for episode in everything
            if request.include_failed or not _failed(episode)
        }
        return Shipment(destination, request, episodes, cursors, believed, instructions)

    def _still_here(self, episodes: list[Episode]) -> list[tuple[Episode, Outgoing]]:
        return [
            (e, Outgoing(e.id, self._catalog.episodes.path(e.id), e.duration_s))
            for e in episodes
            if e.state in USABLE
        ]

    def _withdraw_copies(self, lost: Lost) -> None:
        """An archived episode keeps its record, the only hint of where to look for it."""
        for episode_id in lost.episode_ids:
            with suppress(NotFoundError):
                if self._catalog.episodes.get(episode_id).state is EpisodeState.UPLOADED:
                    self._catalog.episodes.withdraw_copy(episode_id, lost.copy)

    def _note_copies(self, verified: Verified) -> list[str]:
        """Returns the episodes for which the copy is new."""
        new = []
        for episode_id in verified.episode_ids:
            with suppress(NotFoundError):  # deleted meanwhile
                if verified.copy not in self._catalog.episodes.get(episode_id).copies:
                    self._catalog.episodes.add_copy(episode_id, verified.copy)
                    new.append(episode_id)
        return new

    def _archive(self, episode_ids: list[str]) -> None:
        for episode_id in episode_ids:
            with suppress(NotFoundError):
                self._catalog.episodes.archive(episode_id, confirmed=False)


def _failed(episode: Episode) -> bool:
    return episode.review is not None and episode.review.verdict is Verdict.FAIL
