"""Prepares each saved episode between takes, so that its export and playback are instant.

The queue is a folder with an empty file for each episode and purpose, so a restart finds it without
looking at any other. Nothing depends on it: what is not prepared here is prepared when needed.

While the queue is empty, episodes that do not say how much of them an export uses are measured.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Change, ChangeKind, Episode
from umi_daemon.export.exporter import Exporter
from umi_daemon.jobs.models import PreparationStatus
from umi_daemon.jobs.runner import explain
from umi_daemon.jobs.selection import USABLE, chosen_episodes
from umi_daemon.jobs.trainer_videos import make_trainer_videos
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import UmiError
from umi_daemon.model.settings import Trainer
from umi_daemon.playback.playback import measure_episode, prepare_episode, preparing
from umi_daemon.processes.child import ChildBugError
from umi_daemon.processes.pool import NewPool

IDLE_NICENESS = 19
MAX_WAITING = 5000  # for each purpose
ARRIVALS = (ChangeKind.SAVED, ChangeKind.RESCUED, ChangeKind.RESTORED)


class _Purpose(StrEnum):
    """The more urgent first, so that no backlog holds up a new take's flags. Each ends a marker."""

    PLAYBACK = ""  # and the full export
    TRAINER = ".trainer"  # whichever the project names when the episode's turn comes


@dataclass(frozen=True)
class _Due:
    purpose: _Purpose
    episode_id: str
    duration_s: float

    @property
    def marker(self) -> str:
        return f"{self.episode_id}{self.purpose}"


_Arrival = Callable[[], Iterable[_Due]]  # which blocks


class Preparation:
    def __init__(
        self, catalog: Catalog, exporter: Exporter, folder: Path, clock: Clock, new_pool: NewPool
    ) -> None:
        self._clock = clock
        self._catalog = catalog
        self._exporter = exporter
        self._folder = folder
        self._pool = new_pool(IDLE_NICENESS)
        self._waiting: dict[_Purpose, dict[str, _Due]] = {each: {} for each in _Purpose}
        self._markers = asyncio.Lock()  # held until the folder and `_waiting` agree again
        self._arrivals: asyncio.Queue[_Arrival] = asyncio.Queue()
        self._wake = asyncio.Event()
        self._paused_at_s: float | None = None
        self._paused_s = 0.0
        self._worked_s = self._prepared_s = 0.0

    def status(self) -> PreparationStatus:
        recorded_s = sum(due.duration_s for due in self._all_waiting())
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
            if change.kind in ARRIVALS and change.episode_id and not loop.is_closed():
                arrival = partial(self._of_episode, change.episode_id)
                loop.call_soon_threadsafe(self._arrivals.put_nowait, arrival)

        self._catalog.on_change(on_change)
        self._arrivals.put_nowait(self._left_waiting)
        async with asyncio.TaskGroup() as tasks:
            for part in (self._pool.run, self._admit, self._work):
                tasks.create_task(part())

    async def _admit(self) -> None:
        while True:
            arrival = await self._arrivals.get()
            async with self._markers:
                for due in await asyncio.to_thread(self._enrol, arrival):
                    self._waiting[due.purpose][due.episode_id] = due
            self._wake.set()

    async def _work(self) -> None:
        unmeasured: list[str] = []
        with suppress(UmiError):  # the catalog's disk has failed
            unmeasured += await asyncio.to_thread(self._catalog.episodes.unmeasured, USABLE)
        while True:
            self._wake.clear()
            due = next(self._all_waiting(), None)
            if self._paused_at_s is not None or not (due or unmeasured):
                await self._wake.wait()
            elif due:
                await self._attempt(partial(self._prepare, due), due.episode_id)
                await self._strike_off(due)
            else:
                episode_id = unmeasured.pop()
                measure = partial(measure_episode, self._catalog, self._pool, episode_id)
                await self._attempt(measure, episode_id)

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
            if await asyncio.to_thread(self._usable, episode_id):
                explain(error, f"Preparing episode {episode_id}")

    async def _prepare(self, due: _Due) -> None:
        if await asyncio.to_thread(self._exporter.cache.spare_bytes) <= 0:
            return
        began_s = self._clock.now_s() - self._paused_s
        if due.purpose is _Purpose.PLAYBACK:
            await prepare_episode(self._catalog, self._exporter, self._pool, due.episode_id)
        elif trainer := await asyncio.to_thread(self._trainer_of, due.episode_id):
            async with preparing(self._catalog, self._exporter, due.episode_id) as file:
                await self._pool.call(partial(make_trainer_videos, self._exporter, file, trainer))
        else:
            return
        self._worked_s += self._clock.now_s() - self._paused_s - began_s
        self._prepared_s += due.duration_s
        # Not in the child: frozen with the cache locked, it would hold up an export for ever.
        await asyncio.to_thread(self._exporter.cache.trim)

    def _enrol(self, arrival: _Arrival) -> list[_Due]:
        """Those that join the queue."""
        room = {purpose: MAX_WAITING - len(queue) for purpose, queue in self._waiting.items()}
        joining = []
        with suppress(UmiError, OSError):  # it was deleted, or the disk has failed
            for due in arrival():
                is_new = due.episode_id not in self._waiting[due.purpose]
                room[due.purpose] -= is_new
                if room[due.purpose] >= 0 or not is_new:
                    joining.append(due)
        with suppress(OSError):  # a full disk costs the markers, and no more
            self._folder.mkdir(exist_ok=True)
            for due in joining:
                (self._folder / due.marker).touch()
        return joining

    def _of_episode(self, episode_id: str) -> Iterator[_Due]:
        if episode := self._usable(episode_id):
            yield _Due(_Purpose.PLAYBACK, episode.id, episode.duration_s)
            if self._trainer_of(episode_id):
                yield _Due(_Purpose.TRAINER, episode.id, episode.duration_s)

    def _of_project(self, project_id: str) -> Iterator[_Due]:
        tasks = self._catalog.tasks.list(project_id).items
        for episode in chosen_episodes(self._catalog, tasks, None):
            yield _Due(_Purpose.TRAINER, episode.id, episode.duration_s)

    def _left_waiting(self) -> Iterator[_Due]:
        for marker in sorted(self._folder.glob("*"), key=lambda marker: marker.stat().st_mtime_ns):
            episode_id = marker.name.removesuffix(_Purpose.TRAINER)
            purpose = _Purpose(marker.name.removeprefix(episode_id))
            if episode := self._usable(episode_id):
                yield _Due(purpose, episode.id, episode.duration_s)
            else:
                with suppress(OSError):
                    marker.unlink()

    def _trainer_of(self, episode_id: str) -> Trainer | None:
        task = self._catalog.tasks.get(self._catalog.episodes.get(episode_id).task_id)
        return self._catalog.projects.get(task.project_id).trainer

    def _usable(self, episode_id: str) -> Episode | None:
        try:
            episode = self._catalog.episodes.get(episode_id)
        except UmiError:  # it was deleted, or the catalog's disk has failed
            return None
        return episode if episode.state in USABLE and episode.duration_s else None
