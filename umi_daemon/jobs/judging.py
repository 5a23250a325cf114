"""Keeps each project's placement, and the flag on each of its takes, in step with its target arm.

There is no queue: the catalog says what is still to be done, so a restart or a rebuild loses
nothing. A flag that no longer holds is dropped at once. Placing and judging wait for the time
between takes, except for the newest take, which `backpack/verdicts.py` asks for on its own pool.
"""

import asyncio
from asyncio import to_thread
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from umi_daemon.catalog.arms import Judged
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Change
from umi_daemon.catalog.project_arm import ProjectArm
from umi_daemon.export.exporter import Exporter
from umi_daemon.jobs import arm_work
from umi_daemon.jobs.arm_work import Judgement, TakeFile
from umi_daemon.jobs.proposals import Proposal, next_proposal
from umi_daemon.jobs.runner import explain
from umi_daemon.model.base import batches
from umi_daemon.model.errors import NotFoundError, UmiError
from umi_daemon.model.slots import Side
from umi_daemon.processes.child import ChildBugError
from umi_daemon.processes.pool import NewPool, ProcessPool

NICENESS = 10  # ahead of preparation, as a verdict is worth more before the next take than after
AT_A_TIME = 25  # a start or a save waits for the sidecars of one batch at most
SECONDS_AT_A_TIME = 300  # of recordings, so that a new placement never waits long
REST_S = 0.05  # after each batch of flags that are dropped during a take
RETRY_S = 600  # after a failure, such as a full disk or a killed child
FAILURES = (UmiError, OSError, ChildBugError)


class _Projects:
    """Those that need looking at, each in its turn."""

    def __init__(self) -> None:
        self._ids: dict[str, None] = {}
        self._any = asyncio.Event()

    def add(self, project_id: str) -> None:
        self._ids[project_id] = None
        self._any.set()

    async def next(self) -> str:
        while not self._ids:
            self._any.clear()
            await self._any.wait()
        del self._ids[project_id := next(iter(self._ids))]
        return project_id


class Judging:
    def __init__(
        self, catalog: Catalog, exporter: Exporter, new_pool: NewPool, on_hold: Callable[[], None]
    ) -> None:
        """`on_hold` is called whenever `is_held` may have changed."""
        self._on_hold = on_hold
        self._catalog, self._arms = catalog, catalog.arms
        self._exporter = exporter
        self._pool = new_pool(NICENESS)
        self._to_sweep, self._to_judge = _Projects(), _Projects()
        self._between_takes = asyncio.Event()
        self._between_takes.set()
        self._held: Counter[str] = Counter()
        self._passed_over: set[str] = set()  # takes that failed, until it is time to try again
        self._retries: dict[str, asyncio.TimerHandle] = {}
        self._unplaced: dict[str, tuple[Proposal, str]] = {}  # by project: what failed, and why

    async def run(self) -> None:
        loop = asyncio.get_running_loop()

        def on_change(change: Change) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(self._look_at, change.project_id)

        self._catalog.on_change(on_change)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._pool.run())
            tasks.create_task(self._serve(self._to_sweep, self.drop_stale_flags))
            tasks.create_task(self._serve(self._to_judge, self._catch_up))
            with suppress(UmiError):  # the catalog's disk has failed
                for project_id in await to_thread(self._catalog.projects.ids):
                    self._look_at(project_id)

    def pause(self, paused: bool) -> None:
        self._pool.pause(paused)
        if paused:
            self._between_takes.clear()
        else:
            self._between_takes.set()

    @contextmanager
    def holding(self, project_id: str) -> Iterator[None]:
        """Begins no work on the project meanwhile, as it would be the caller's over again."""
        self._held[project_id] += 1
        self._on_hold()
        try:
            yield
        finally:
            self._held[project_id] -= 1
            self._on_hold()
            self._to_judge.add(project_id)

    @property
    def is_held(self) -> bool:
        """An operator is waiting for a verdict."""
        return self._held.total() > 0

    def proposal(self, project_id: str, arm: ProjectArm) -> tuple[Proposal | None, str]:
        """It blocks. What is next for the placement, or else why that has failed."""
        proposal = None if arm.fixed else next_proposal(arm, self._arms.sound_takes(project_id))
        failed, why = self._unplaced.get(project_id, (None, ""))
        return (None, why) if proposal and proposal == failed else (proposal, "")

    def try_again(self, project_id: str) -> None:
        self._unplaced.pop(project_id, None)
        self._passed_over.clear()
        self._look_at(project_id)

    async def drop_stale_flags(self, project_id: str) -> None:
        for batch in batches(await to_thread(self._arms.doubtful, project_id), AT_A_TIME):
            await to_thread(self._arms.drop_stale_flags, batch)
            await asyncio.sleep(0 if self._between_takes.is_set() else REST_S)

    async def place(
        self,
        project_id: str,
        arm: ProjectArm,
        proposal: Proposal,
        pool: ProcessPool,
        quick: bool = False,
    ) -> None:
        """A `quick` placement serves a verdict that is awaited, and is improved between takes."""
        searched = not all(side in arm.options.base for side in Side)
        now = proposal.arm.model_copy(update={"rough": quick and searched})
        try:
            if proposal.takes:
                files = await to_thread(self._files, proposal.takes)
                work = partial(arm_work.propose, self._exporter, now, [*files.values()])
                now = now.model_copy(update={"placement": await pool.call(work)})
            await to_thread(self._keep_if_still_due, project_id, arm, now)
        except FAILURES as error:
            self._unplaced[project_id] = proposal, self._failed(project_id, error)

    async def judge(
        self, arm: ProjectArm, episode_ids: Sequence[str], pool: ProcessPool
    ) -> dict[str, Judgement]:
        """Stores the verdicts. Those that a change has overtaken meanwhile are left out."""
        assert arm.key
        files = await to_thread(self._files, episode_ids)
        work = partial(arm_work.judge, self._exporter, arm, [*files.values()])
        found = dict(zip(files, await pool.call(work), strict=True))
        now = await to_thread(self._files, episode_ids)  # one that left was perhaps not read
        still = [id for id, file in files.items() if now.get(id) == file]
        verdicts = {
            id: Judged(files[id].trim, found[id].flags, not found[id].problem) for id in still
        }
        return {id: found[id] for id in await to_thread(self._arms.set_verdicts, arm.key, verdicts)}

    def _look_at(self, project_id: str) -> None:
        self._to_sweep.add(project_id)
        self._to_judge.add(project_id)

    async def _serve(self, due: _Projects, work: Callable[[str], Awaitable[None]]) -> None:
        while True:
            project_id = await due.next()
            try:
                await work(project_id)
            except NotFoundError:  # it was deleted
                pass
            except FAILURES as error:
                self._failed(project_id, error)

    async def _catch_up(self, project_id: str) -> None:
        """One step. If there may be another, the project queues again."""
        await self._between_takes.wait()
        if self._held[project_id] or not (arm := await to_thread(self._arms.get, project_id)):
            return
        if proposal := (await to_thread(self.proposal, project_id, arm))[0]:
            await self.place(project_id, arm, proposal, self._pool)
        elif arm.key and (batch := await to_thread(self._next_batch, project_id)):
            await self._judge_or_pass_over(project_id, arm, batch)
        else:
            return
        self._to_judge.add(project_id)

    async def _judge_or_pass_over(
        self, project_id: str, arm: ProjectArm, batch: Sequence[str]
    ) -> None:
        try:
            await self.judge(arm, batch, self._pool)
        except FAILURES as error:
            if len(batch) == 1:
                self._passed_over.update(batch)
                self._failed(project_id, error)
            for episode_id in batch if len(batch) > 1 else ():  # or one would spoil it for all
                await self._judge_or_pass_over(project_id, arm, [episode_id])

    def _failed(self, project_id: str, error: Exception) -> str:
        if earlier := self._retries.get(project_id):
            earlier.cancel()
        loop = asyncio.get_running_loop()
        self._retries[project_id] = loop.call_later(RETRY_S, self.try_again, project_id)
        return explain(error, f"Checking project {project_id} against its target arm").message

    def _next_batch(self, project_id: str) -> list[str]:
        waiting = [id for id in self._arms.waiting(project_id) if id not in self._passed_over]
        batch, seconds = list[str](), 0.0
        for episode in self._catalog.episodes.some(waiting[:AT_A_TIME]):
            if seconds < SECONDS_AT_A_TIME:
                batch.append(episode.id)
                seconds += episode.duration_s
        return batch

    def _files(self, episode_ids: Sequence[str]) -> dict[str, TakeFile]:
        episodes = self._catalog.episodes
        with self._arms.lock:  # or it might be listed in one place, and lie in another
            local = (each for each in episodes.some(episode_ids) if each.local)
            return {each.id: TakeFile(episodes.file_of(each), each.trim) for each in local}

    def _keep_if_still_due(self, project_id: str, was: ProjectArm, now: ProjectArm) -> None:
        """A take that was deleted or failed during the search must not fix the placement."""
        with self._arms.lock:
            sound = self._arms.sound_takes(project_id, among=now.placed_from.keys())
            same_takes = {take.id: take.trim for take in sound} == now.placed_from
            if same_takes and self._arms.get(project_id) == was:
                self._arms.put(project_id, now)
