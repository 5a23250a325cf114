"""Archiving episodes, and restoring one from its raw copy.

Unless its loss was confirmed, an episode is given up only for a copy that was checked just now.
"""

from asyncio import to_thread
from contextlib import suppress
from functools import partial

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.folder import episode_name
from umi_daemon.catalog.records import Episode, EpisodeState
from umi_daemon.export.summary import first_few
from umi_daemon.jobs import chores
from umi_daemon.jobs.checking import Checked, check_copies
from umi_daemon.jobs.choosing import chosen_episodes
from umi_daemon.jobs.helper import Step
from umi_daemon.jobs.helpers import Helpers
from umi_daemon.jobs.records import Job, JobKind, TaskArchive
from umi_daemon.jobs.runner import Run, Runner
from umi_daemon.jobs.sending import Outgoing
from umi_daemon.jobs.uploads import Uploads
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.errors import ConflictError, NotFoundError, UmiError
from umi_daemon.upload.destinations import DestinationStore
from umi_daemon.upload.location import RAW


class Archives:
    def __init__(
        self,
        catalog: Catalog,
        uploads: Uploads | DestinationStore,
        helpers: Helpers,
        runner: Runner,
    ) -> None:
        self._catalog = catalog
        self._destinations = uploads.destinations if isinstance(uploads, Uploads) else uploads
        self._helpers = helpers
        self._runner = runner

    async def archive(self, task_id: str, request: TaskArchive) -> Job:
        unchecked, to_check = await to_thread(self._choose, task_id, request)
        if to_check:
            self._refuse_during_upload(task_id)

        async def work(run: Run) -> None:
            for done, episode_id in enumerate(unchecked):
                await run.hear(Step("archiving", done, len(unchecked)))
                if await to_thread(self._give_up, episode_id, True):
                    run.update(episodes=run.job.episodes + 1)
            await self._check_and_archive(task_id, to_check, run)

        return self._runner.submit(JobKind.ARCHIVE, [task_id], work)

    async def archive_one(self, episode_id: str, confirmed: bool) -> Episode:
        episode = await to_thread(self._catalog.episodes.get, episode_id)
        if confirmed or episode.state is not EpisodeState.UPLOADED:
            return await to_thread(self._catalog.episodes.archive, episode_id, confirmed)
        self._refuse_during_upload(episode.task_id)
        await self._check_and_archive(episode.task_id, [episode_id])
        return await to_thread(self._catalog.episodes.get, episode_id)

    async def restore(self, episode_id: str) -> Job:
        episode = await to_thread(self._catalog.episodes.get, episode_id)
        if episode.local:
            raise ConflictError("not_archived", f"Episode {episode.number} is not archived")
        if not (copies := [copy for copy in episode.copies if copy.format == RAW]):
            message = f"The file of episode {episode.number} was never uploaded raw, so it is gone"
            raise ConflictError("no_raw_copy", message)

        async def work(run: Run) -> None:
            *others, last = copies
            for copy in others:
                with suppress(UmiError):
                    return await self._restore(episode, copy, run)
            return await self._restore(episode, last, run)

        return self._runner.submit(JobKind.RESTORE, [episode.task_id], work)

    def _choose(self, task_id: str, request: TaskArchive) -> tuple[list[str], list[str]]:
        """Those whose loss is confirmed, and those to check. Refuses all if one is lost unasked."""
        tasks = [self._catalog.tasks.get(task_id)]
        episodes = list(chosen_episodes(self._catalog, tasks, request.episodes))
        uploaded = [e.id for e in episodes if e.state is EpisodeState.UPLOADED]
        ready = [e for e in episodes if e.state is EpisodeState.READY]
        if request.episodes and request.confirmed:
            # Whoever confirms a mixed choice was warned of the ready ones, and trusts the others.
            return ([e.id for e in ready], uploaded) if ready else (uploaded, [])
        if request.episodes and ready:
            message = f"Episode {ready[0].number} has no verified remote copy; confirm to lose it"
            raise ConflictError("confirmation_needed", message)
        return [], uploaded

    def _refuse_during_upload(self, task_id: str) -> None:
        """It may be about to send the raw files, and would pass over those that are gone."""
        for job in self._runner.newest_first():
            if job.kind is JobKind.UPLOAD and task_id in job.task_ids and not job.state.ended:
                message = "This task is being uploaded. Archive once that ends, or cancel it"
                raise ConflictError("upload_running", message)

    async def _check_and_archive(
        self, task_id: str, episode_ids: list[str], run: Run | None = None
    ) -> None:
        """Archives all that it can, and then raises if any had to stay."""
        problems: list[str] = []

        async def listen(copy: RemoteCopy, news: object) -> None:
            if not isinstance(news, Checked):
                if run:
                    await run.hear(news)
            elif news.problem:
                problems.append(news.problem)
                if news.lost:
                    await to_thread(self._withdraw, news.episode_id, copy)
            else:
                self._refuse_during_upload(task_id)
                if await to_thread(self._give_up, news.episode_id, False) and run:
                    run.update(episodes=run.job.episodes + 1)

        for copy, relying in (await to_thread(self._by_copy, episode_ids)).items():
            try:
                if outgoing := await to_thread(self._outgoing, relying):
                    destination = await to_thread(self._destinations.get, copy.destination)
                    check = partial(check_copies, destination, copy, outgoing)
                    await self._helpers.call(check, partial(listen, copy))
            except UmiError as error:  # another destination may have a copy too
                problems.append(error.message)
        if kept := await to_thread(self._still_here, episode_ids):
            names = first_few([f"episode {episode.number}" for episode in kept])
            why = first_few(list(dict.fromkeys(problems)))
            message = f"Not archived, for want of a verified copy: {names}. {why}"
            raise ConflictError("copy_not_verified", message.strip())

    def _by_copy(self, episode_ids: list[str]) -> dict[RemoteCopy, list[str]]:
        """A dataset cannot stand in for a raw copy, as nothing can be restored from it."""
        relying: dict[RemoteCopy, list[str]] = {}
        for episode in self._still_here(episode_ids):
            for copy in [c for c in episode.copies if c.format == RAW] or episode.copies:
                relying.setdefault(copy, []).append(episode.id)
        return relying

    def _still_here(self, episode_ids: list[str]) -> list[Episode]:
        episodes = []
        for episode_id in episode_ids:
            with suppress(NotFoundError):  # deleted meanwhile
                episodes.append(self._catalog.episodes.get(episode_id))
        return [episode for episode in episodes if episode.local]

    def _outgoing(self, episode_ids: list[str]) -> list[Outgoing]:
        path = self._catalog.episodes.path
        return [Outgoing(e.id, path(e.id), e.duration_s) for e in self._still_here(episode_ids)]

    def _withdraw(self, episode_id: str, copy: RemoteCopy) -> None:
        # A full disk may refuse this note, and archiving the others is what frees it.
        with suppress(NotFoundError, OSError):
            if self._catalog.episodes.get(episode_id).local:
                self._catalog.episodes.withdraw_copy(episode_id, copy)

    def _give_up(self, episode_id: str, confirmed: bool) -> bool:
        """False if it was deleted meanwhile."""
        with suppress(NotFoundError):
            self._catalog.episodes.archive(episode_id, confirmed)
            return True
        return False

    async def _restore(self, episode: Episode, copy: RemoteCopy, run: Run) -> None:
        destination = await to_thread(self._destinations.get, copy.destination)
        file = run.folder / episode_name(episode.number)
        download = partial(chores.download, destination, copy.location, file, episode.size_bytes)
        await self._helpers.call(download, run.hear)
        await to_thread(self._catalog.episodes.restore, episode.id, file)
        run.update(episodes=1)
