"""Archiving episodes, and restoring one from its raw copy.

An episode's file is deleted only for a raw copy that was compared with it just now, and one is
sent if there is none. The one exception is a raw file that is given up by name, which is logged.
"""

import logging
from asyncio import to_thread
from contextlib import suppress
from functools import partial

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.folder import episode_name
from umi_daemon.catalog.models import Episode, EpisodeState, Task
from umi_daemon.export.plan.findings import first_few
from umi_daemon.jobs.copies import CopyListener
from umi_daemon.jobs.models import Archiving, Job, JobKind, JobState, TaskArchive
from umi_daemon.jobs.runner import Run, Runner
from umi_daemon.jobs.selection import USABLE, chosen_episodes
from umi_daemon.jobs.sending_news import Archivable
from umi_daemon.jobs.sending_raw import RawOrder, back_up, download
from umi_daemon.jobs.uploads import Uploads
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.errors import ConflictError, NotFoundError, UmiError
from umi_daemon.processes.child import Step
from umi_daemon.processes.pool import ProcessPool
from umi_daemon.upload.location import RAW
from umi_daemon.upload.raw import Outgoing

log = logging.getLogger(__name__)

Plan = dict[str, list[RemoteCopy]]  # by episode: raw copies to check or make, until one is sound


class Archives:
    def __init__(
        self, catalog: Catalog, uploads: Uploads, pool: ProcessPool, runner: Runner
    ) -> None:
        self._catalog = catalog
        self._uploads = uploads
        self._destinations = uploads.destinations
        self._pool = pool
        self._runner = runner

    async def archive(self, task_id: str, request: TaskArchive) -> Job:
        task = await to_thread(self._catalog.tasks.get, task_id)
        given_up, plan = await to_thread(self._choose, task, request)
        if plan:
            self._refuse_during_upload(task_id)

        async def work(run: Run) -> None:
            for done, episode_id in enumerate(given_up):
                await run.hear(Step("archiving", done, len(given_up)))
                with suppress(NotFoundError):  # deleted meanwhile
                    await to_thread(self._give_up, episode_id)
                    run.update(episodes=run.job.episodes + 1)
            if plan:
                self._refuse_during_upload(task_id)
                async with self._uploads.turn(task_id):
                    await self._back_up_and_archive(task, plan, run)

        return self._runner.submit(JobKind.ARCHIVE, [task_id], work)

    async def archive_one(self, episode_id: str, request: Archiving) -> Episode:
        """By way of a job, so that the sending can be watched and cancelled."""
        episode = await to_thread(self._catalog.episodes.get, episode_id)
        if episode.state is EpisodeState.ARCHIVED:
            return episode
        if request.confirmed and episode.state in USABLE:
            return await to_thread(self._give_up, episode_id)
        named = TaskArchive(episodes=[episode_id], destination=request.destination)
        job = await self._runner.wait((await self.archive(episode.task_id, named)).id)
        if job.error:
            raise ConflictError(job.error.code, job.error.message)
        if job.state is JobState.CANCELLED:
            raise ConflictError("cancelled", f"Archiving episode {episode.number} was cancelled")
        return await to_thread(self._catalog.episodes.get, episode_id)

    async def restore(self, episode_id: str) -> Job:
        episode = await to_thread(self._catalog.episodes.get, episode_id)
        if episode.local:
            raise ConflictError("not_archived", f"Episode {episode.number} is not archived")
        if not (copies := _raw_copies(episode)):
            message = f"The file of episode {episode.number} was never uploaded raw, so it is gone"
            raise ConflictError("no_raw_copy", message)

        async def work(run: Run) -> None:
            *others, last = copies
            for copy in others:
                with suppress(UmiError):
                    return await self._restore(episode, copy, run)
            return await self._restore(episode, last, run)

        return self._runner.submit(JobKind.RESTORE, [episode.task_id], work)

    def _choose(self, task: Task, request: TaskArchive) -> tuple[list[str], Plan]:
        """Those to give up, and the plan for the others. Refuses all if one has nowhere to go."""
        episodes = list(chosen_episodes(self._catalog, [task], request.episodes))
        uploaded = [e for e in episodes if e.state is EpisodeState.UPLOADED]
        ready = [e for e in episodes if e.state is EpisodeState.READY]
        if not request.episodes:
            return [], self._plan(task, uploaded, request.destination)
        if request.confirmed:
            # Whoever confirms a mixed choice was warned of the ready ones, and trusts the others.
            given_up, kept = (ready, uploaded) if ready else (uploaded, [])
            return [e.id for e in given_up], self._plan(task, kept, request.destination)
        plan = self._plan(task, episodes, request.destination)
        if stranded := [f"episode {e.number}" for e in ready if not plan[e.id]]:
            message = (
                f"There is no verified remote copy of {first_few(stranded)}, and no destination "
                "to send one to. Name one (--to), or give up the raw file (--give-up-raw)"
            )
            raise ConflictError("confirmation_needed", message)
        return [], plan

    def _plan(self, task: Task, episodes: list[Episode], named: str | None) -> Plan:
        known = {destination.name: destination for destination in self._destinations.all()}
        if named:
            known = {named: self._destinations.get_writable(named)}
        bound = self._catalog.projects.get(task.project_id).destination
        new = {name: self._uploads.copy_at(known[name], task, RAW) for name in known}
        plan = {}
        for episode in episodes:
            names = [named, *(copy.destination for copy in episode.copies), bound]
            first = [new[name] for name in names if name in new][:1]
            plan[episode.id] = [c for c in _raw_copies(episode) if c.destination in known] or first
        return plan

    def _refuse_during_upload(self, task_id: str) -> None:
        """It would pass over the episodes that are gone."""
        for job in self._runner.newest_first():
            if job.kind is JobKind.UPLOAD and task_id in job.task_ids and not job.state.ended:
                message = "This task is being uploaded. Archive once that ends, or cancel it"
                raise ConflictError("upload_running", message)

    async def _back_up_and_archive(self, task: Task, plan: Plan, run: Run) -> None:
        """Archives all that it can, and then raises if any had to stay."""
        listener, given_up, problems = CopyListener(self._catalog, run), run.job.episodes, []

        async def listen(news: object) -> None:
            if isinstance(news, Archivable):
                self._refuse_during_upload(task.id)
            await listener.hear(news)
            run.update(episodes=given_up + len(listener.archived))

        for rank in range(max(map(len, plan.values()))):
            for copy in dict.fromkeys(copies[rank] for copies in plan.values() if copies[rank:]):
                ids = [id for id, copies in plan.items() if copies[rank : rank + 1] == [copy]]
                try:
                    order, episodes = await to_thread(self._pack, copy, ids)
                    if episodes:
                        run.update(locations=[*dict.fromkeys([*run.job.locations, copy.location])])
                        work = partial(back_up, order, episodes, self._uploads.sleep)
                        problems += [p.message for p in await self._pool.call(work, listen)]
                except UmiError as error:  # another destination may have a copy too
                    problems.append(error.message)
        if not all(plan.values()):
            problems.append("Their destination was removed; name another")
        if kept := await to_thread(self._still_here, list(plan)):
            names = first_few([f"episode {episode.number}" for episode in kept])
            why = first_few(list(dict.fromkeys(problems)))
            message = f"Not archived, with no verified remote copy of the raw file: {names}. {why}"
            raise ConflictError("copy_not_verified", message.strip())

    def _pack(self, copy: RemoteCopy, episode_ids: list[str]) -> tuple[RawOrder, list[Outgoing]]:
        destination = self._destinations.get_writable(copy.destination)
        here = self._uploads.outgoing(self._still_here(episode_ids))
        believed = [outgoing for episode, outgoing in here if copy in episode.copies]
        cursor = self._uploads.cursor(destination, copy)
        return RawOrder(destination, cursor, believed, asked=False), [out for _, out in here]

    def _still_here(self, episode_ids: list[str]) -> list[Episode]:
        episodes = []
        for episode_id in episode_ids:
            with suppress(NotFoundError):  # deleted meanwhile
                episodes.append(self._catalog.episodes.get(episode_id))
        return [episode for episode in episodes if episode.local]

    def _give_up(self, episode_id: str) -> Episode:
        episode = self._catalog.episodes.archive(episode_id, confirmed=True)
        places = ", ".join(copy.destination for copy in _raw_copies(episode))
        log.warning(
            "Gave up the raw file of episode %d (%s) of task %s, as was confirmed. %s",
            *(episode.number, episode.id, episode.task_id),
            f"Its raw copy at {places} was not checked" if places else "It has no raw copy",
        )
        return episode

    async def _restore(self, episode: Episode, copy: RemoteCopy, run: Run) -> None:
        destination = await to_thread(self._destinations.get, copy.destination)
        file, sleep = run.folder / episode_name(episode.number), self._uploads.sleep
        fetch = partial(download, destination, copy.location, file, episode.size_bytes, sleep)
        await self._pool.call(fetch, CopyListener(self._catalog, run).hear)
        await to_thread(self._catalog.episodes.restore, episode.id, file)
        run.update(episodes=1)


def _raw_copies(episode: Episode) -> list[RemoteCopy]:
    return [copy for copy in episode.copies if copy.format == RAW]
