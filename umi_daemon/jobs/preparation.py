"""Prepares each saved episode between takes, so that its export and playback are instant.

The queue is a folder with an empty file for each episode and purpose, so a restart finds it without
looking at any other. Nothing depends on it: what is not prepared here is prepared when needed.

An episode that was trimmed is measured at once, to say how much of it an export uses. Its videos
wait until the trim has been left alone for a while. While the queue is empty, all other episodes
that do not say how much of them is used are measured.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, partial
from pathlib import Path

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Change, ChangeKind, Episode
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.jobs.models import PreparationStatus
from umi_daemon.jobs.overviews import read_ahead
from umi_daemon.jobs.runner import explain
from umi_daemon.jobs.selection import USABLE, chosen_episodes
from umi_daemon.jobs.trainer_videos import make_trainer_videos
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import NotFoundError, UmiError
from umi_daemon.model.settings import Trainer
from umi_daemon.overview.motion import KeptMotions
from umi_daemon.playback.playback import measure_episode, on_take, prepare_episode
from umi_daemon.processes.child import ChildBugError
from umi_daemon.processes.pool import NewPool

IDLE_NICENESS = 19
MAX_WAITING = 5000  # for each purpose
NEW = (ChangeKind.SAVED, ChangeKind.RESCUED)
ARRIVALS = (*NEW, ChangeKind.RESTORED, ChangeKind.MOVED)
SETTLE_S = 30  # a trim is set in several steps, and each would have its own videos


class _Purpose(StrEnum):
    """The more urgent first, so that no backlog holds up a new take's flags. Each ends a marker."""

    MEASURE = ".measure"
    PLAYBACK = ""  # and the full export
    AGAIN = ".again"  # the same, for takes that were trimmed or put back, perhaps by the hundred
    TRAINER = ".trainer"  # whichever the project names when the episode's turn comes


_MAKING_VIDEOS = (_Purpose.PLAYBACK, _Purpose.AGAIN, _Purpose.TRAINER)


@dataclass(frozen=True)
class _Due:
    purpose: _Purpose
    episode_id: str
    duration_s: float
    not_before_s: float = -math.inf

    @property
    def marker(self) -> str:
        return f"{self.episode_id}{self.purpose}"


_Arrival = Callable[[], Iterable[_Due]]  # which blocks


class Preparation:
    def __init__(
        self,
        catalog: Catalog,
        exporter: Exporter,
        motions: KeptMotions,
        folder: Path,
        clock: Clock,
        new_pool: NewPool,
        makes_videos: bool = True,
    ) -> None:
        """Unless it `makes_videos`, it only measures episodes that were trimmed."""
        self._makes_videos = makes_videos
        self._clock = clock
        self._catalog = catalog
        self._exporter = exporter
        self._motions = motions
        self._folder = folder
        self._pool = new_pool(IDLE_NICENESS)
        self._waiting: dict[_Purpose, dict[str, _Due]] = {each: {} for each in _Purpose}
        self._markers = asyncio.Lock()  # held until the folder and `_waiting` agree again
        self._arrivals: asyncio.Queue[_Arrival | None] = asyncio.Queue()  # None for `_heard`
        self._heard: list[Change] = []  # and not looked up yet
        self._wake = asyncio.Event()
        self._paused_at_s: float | None = None
        self._paused_s = 0.0
        self._worked_s = self._prepared_s = 0.0

    def status(self) -> PreparationStatus:
        recorded_s = sum(d.duration_s for d in self._all_waiting() if d.purpose in _MAKING_VIDEOS)
        return PreparationStatus(
            waiting=len({due.episode_id for due in self._all_waiting()}),
            seconds_left=recorded_s * self._worked_s / self._prepared_s
            if self._prepared_s
            else None,
            paused=self._paused_at_s is not None,
        )

    def pause(self, paused: bool) -> None:
        """Stops the work in mid-frame, and loses none of it."""
        if self._paused_at_s is not None:
            self._paused_s += self._clock.now_s() - self._paused_at_s
        self._paused_at_s = self._clock.now_s() if paused else None
        self._pool.pause(paused)
        self._wake.set()

    def queue_project(self, project_id: str) -> None:
        """Its trainer is new to the episodes that it has already."""
        self._arrivals.put_nowait(partial(self._of_project, project_id))

    async def run(self) -> None:
        loop = asyncio.get_running_loop()

        def on_change(change: Change) -> None:
            matters = change.reshaped or change.kind in ARRIVALS
            if matters and change.episode_id and not loop.is_closed():
                loop.call_soon_threadsafe(self._hear, change)

        self._catalog.on_change(on_change)
        self._arrivals.put_nowait(self._left_waiting)
        async with asyncio.TaskGroup() as tasks:
            for part in (self._pool.run, self._admit, self._work):
                tasks.create_task(part())

    def _hear(self, change: Change) -> None:
        """The changes of a bulk edit are looked up together, so as not to slow the next request."""
        if not self._heard:
            self._arrivals.put_nowait(None)
        self._heard.append(change)

    async def _admit(self) -> None:
        while True:
            if (arrival := await self._arrivals.get()) is None:
                arrival, self._heard = partial(self._of_changes, self._heard), []
            async with self._markers:
                for due in await asyncio.to_thread(self._enrol, arrival):
                    self._waiting[due.purpose][due.episode_id] = due
            self._wake.set()

    async def _work(self) -> None:
        unmeasured: list[str] = []
        with suppress(UmiError):  # the catalog's disk has failed
            await asyncio.to_thread(self._drop_the_deleted)
            if self._makes_videos:
                unmeasured += await asyncio.to_thread(self._catalog.episodes.unmeasured, USABLE)
        while True:
            self._wake.clear()
            now_s = self._clock.now_s()
            due = next((due for due in self._all_waiting() if due.not_before_s <= now_s), None)
            if self._paused_at_s is not None:
                await self._wake.wait()
            elif due:
                await self._attempt(partial(self._prepare, due), due.episode_id)
                await self._strike_off(due)
            elif unmeasured:
                episode_id = unmeasured.pop()
                await self._attempt(partial(self._measure_if_unknown, episode_id), episode_id)
            else:
                waits_s = (due.not_before_s - now_s for due in self._all_waiting())
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(waits_s, default=None)):
                        await self._wake.wait()

    def _drop_the_deleted(self) -> None:
        """A worker may outlive the daemon for an instant, and store for a take that has gone."""
        cached = self._exporter.cache.episode_ids()
        for episode_id in {*cached} - {each.id for each in self._catalog.episodes.some(cached)}:
            self._exporter.cache.drop(episode_id)

    def _all_waiting(self) -> Iterator[_Due]:
        return (due for queue in self._waiting.values() for due in queue.values())

    async def _strike_off(self, due: _Due) -> None:
        async with self._markers:
            queue = self._waiting[due.purpose]
            if queue[due.episode_id] is due:  # or it was queued again, as for another trainer
                with suppress(OSError):
                    await asyncio.to_thread((self._folder / due.marker).unlink)
                del queue[due.episode_id]

    async def _attempt(self, work: Callable[[], Awaitable[None]], episode_id: str) -> None:
        try:
            await work()
        except (UmiError, OSError, ChildBugError) as error:
            if await asyncio.to_thread(self._usable, [episode_id]):
                explain(error, f"Preparing episode {episode_id}")

    async def _measure_if_unknown(self, episode_id: str) -> None:
        episode = await asyncio.to_thread(self._catalog.episodes.get, episode_id)
        if episode.used_s is None:
            await measure_episode(self._catalog, self._exporter, self._pool, episode_id)

    async def _prepare(self, due: _Due) -> None:
        if due.purpose is _Purpose.MEASURE:
            await measure_episode(self._catalog, self._exporter, self._pool, due.episode_id)
            return
        if await asyncio.to_thread(self._exporter.cache.spare_bytes) <= 0:
            return
        began_s = self._clock.now_s() - self._paused_s
        if due.purpose is not _Purpose.TRAINER:
            await prepare_episode(self._catalog, self._exporter, self._pool, due.episode_id)
            file = await asyncio.to_thread(self._catalog.episodes.path, due.episode_id)
            await self._pool.call(partial(read_ahead, self._motions, due.episode_id, file))
        elif trainer := await asyncio.to_thread(self._trainer_of, due.episode_id):
            work = partial(self._make_trainer_videos, trainer)
            await on_take(self._catalog, self._exporter, due.episode_id, work)
        else:
            return
        self._worked_s += self._clock.now_s() - self._paused_s - began_s
        self._prepared_s += due.duration_s
        # Not in the child: frozen with the cache locked, it would hold up an export for ever.
        await asyncio.to_thread(self._exporter.cache.trim)

    async def _make_trainer_videos(self, trainer: Trainer, source: EpisodeFile) -> None:
        await self._pool.call(partial(make_trainer_videos, self._exporter, source.path, trainer))

    def _enrol(self, arrival: _Arrival) -> list[_Due]:
        """Those that join the queue."""
        room = {purpose: MAX_WAITING - len(queue) for purpose, queue in self._waiting.items()}
        joining = []
        with suppress(UmiError, OSError):  # it was deleted, or the disk has failed
            for due in arrival():
                if due.purpose in _MAKING_VIDEOS and not self._makes_videos:
                    continue
                is_new = due.episode_id not in self._waiting[due.purpose]
                room[due.purpose] -= is_new
                if room[due.purpose] >= 0 or not is_new:
                    joining.append(due)
        with suppress(OSError):  # a full disk costs the markers, and no more
            for due in joining:
                self._folder.mkdir(exist_ok=True)
                (self._folder / due.marker).touch()
        return joining

    def _of_changes(self, changes: list[Change]) -> Iterator[_Due]:
        """A take that only moves keeps its videos, though its new project may name a trainer."""
        episodes = self._usable({str(change.episode_id) for change in changes})
        trainer_of, settled_s = cache(self._trainer_of_task), self._clock.now_s() + SETTLE_S
        for change in changes:
            if not (episode := episodes.get(str(change.episode_id))):
                continue
            if change.reshaped or (episode.trim and episode.used_s is None):
                yield _Due(_Purpose.MEASURE, episode.id, episode.duration_s)
            when_s = settled_s if change.reshaped else -math.inf
            if change.reshaped or change.kind is not ChangeKind.MOVED:
                purpose = _Purpose.PLAYBACK if change.kind in NEW else _Purpose.AGAIN
                yield _Due(purpose, episode.id, episode.duration_s, when_s)
            with suppress(NotFoundError):  # its task was deleted this instant
                if trainer_of(episode.task_id):
                    yield _Due(_Purpose.TRAINER, episode.id, episode.duration_s, when_s)

    def _of_project(self, project_id: str) -> Iterator[_Due]:
        tasks = self._catalog.tasks.list(project_id).items
        for episode in chosen_episodes(self._catalog, tasks, None):
            yield _Due(_Purpose.TRAINER, episode.id, episode.duration_s)

    def _left_waiting(self) -> Iterator[_Due]:
        markers = sorted(self._folder.glob("*"), key=lambda marker: marker.stat().st_mtime_ns)
        purposes = {m: _Purpose(m.suffix if m.suffix in [*_Purpose] else "") for m in markers}
        ids = {marker: marker.name.removesuffix(purpose) for marker, purpose in purposes.items()}
        episodes = self._usable(ids.values())
        for marker, purpose in purposes.items():
            if episode := episodes.get(ids[marker]):
                yield _Due(purpose, episode.id, episode.duration_s)
            else:
                with suppress(OSError):
                    marker.unlink()

    def _trainer_of(self, episode_id: str) -> Trainer | None:
        return self._trainer_of_task(self._catalog.episodes.get(episode_id).task_id)

    def _trainer_of_task(self, task_id: str) -> Trainer | None:
        return self._catalog.projects.get(self._catalog.tasks.get(task_id).project_id).trainer

    def _usable(self, episode_ids: Iterable[str]) -> dict[str, Episode]:
        with suppress(UmiError):  # the catalog's disk has failed
            found = self._catalog.episodes.some(episode_ids)
            return {each.id: each for each in found if each.state in USABLE and each.duration_s}
        return {}
