"""Prepares each saved episode between takes, so that its export and playback are instant.

The queue is a folder with an empty file for each episode, so a restart finds it without looking
at any other. Nothing depends on it: what is not prepared here is prepared when it is needed.

While the queue is empty, episodes that do not say how much of them an export uses are measured.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Change, ChangeKind
from umi_daemon.export.exporter import Exporter
from umi_daemon.jobs.models import PreparationStatus
from umi_daemon.jobs.runner import explain
from umi_daemon.jobs.selection import USABLE
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import UmiError
from umi_daemon.playback.playback import measure_episode, prepare_episode
from umi_daemon.processes.child import ChildBugError
from umi_daemon.processes.pool import NewPool

IDLE_NICENESS = 19
MAX_WAITING = 5000
ARRIVALS = (ChangeKind.SAVED, ChangeKind.RESCUED, ChangeKind.RESTORED)


class Preparation:
    def __init__(
        self, catalog: Catalog, exporter: Exporter, folder: Path, clock: Clock, new_pool: NewPool
    ) -> None:
        self._clock = clock
        self._catalog = catalog
        self._exporter = exporter
        self._folder = folder
        self._pool = new_pool(IDLE_NICENESS)
        self._waiting: dict[str, float] = {}  # each one's duration, oldest first
        self._arrivals: asyncio.Queue[str] = asyncio.Queue()
        self._wake = asyncio.Event()
        self._paused_at_s: float | None = None
        self._paused_s = 0.0
        self._worked_s = self._prepared_s = 0.0

    def status(self) -> PreparationStatus:
        recorded_s = sum(self._waiting.values())
        return PreparationStatus(
            waiting=len(self._waiting),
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

    async def run(self) -> None:
        loop = asyncio.get_running_loop()

        def on_change(change: Change) -> None:
            if change.kind in ARRIVALS and change.episode_id and not loop.is_closed():
                loop.call_soon_threadsafe(self._arrivals.put_nowait, change.episode_id)

        self._catalog.on_change(on_change)
        for episode_id in await asyncio.to_thread(self._left_waiting):
            self._arrivals.put_nowait(episode_id)
        async with asyncio.TaskGroup() as tasks:
            for part in (self._pool.run, self._admit, self._work):
                tasks.create_task(part())

    async def _admit(self) -> None:
        while True:
            episode_id = await self._arrivals.get()
            if duration_s := await asyncio.to_thread(self._enrol, episode_id):
                self._waiting[episode_id] = duration_s
                self._wake.set()

    async def _work(self) -> None:
        unmeasured: list[str] = []
        with suppress(UmiError):  # the catalog's disk has failed
            unmeasured += await asyncio.to_thread(self._catalog.episodes.unmeasured, USABLE)
        while True:
            self._wake.clear()
            if self._paused_at_s is not None or not (self._waiting or unmeasured):
                await self._wake.wait()
            elif self._waiting:
                episode_id = next(iter(self._waiting))
                await self._attempt(self._prepare, episode_id)
                with suppress(OSError):
                    await asyncio.to_thread((self._folder / episode_id).unlink)
                del self._waiting[episode_id]
            else:
                measure = partial(measure_episode, self._catalog, self._pool)
                await self._attempt(measure, unmeasured.pop())

    async def _attempt(self, work: Callable[[str], Awaitable[None]], episode_id: str) -> None:
        try:
            await work(episode_id)
        except (UmiError, OSError, ChildBugError) as error:
            if await asyncio.to_thread(self._usable_seconds, episode_id):
                explain(error, f"Preparing episode {episode_id}")

    async def _prepare(self, episode_id: str) -> None:
        if await asyncio.to_thread(self._exporter.cache.spare_bytes) <= 0:
            return
        began_s = self._clock.now_s() - self._paused_s
        await prepare_episode(self._catalog, self._exporter, self._pool, episode_id)
        self._worked_s += self._clock.now_s() - self._paused_s - began_s
        self._prepared_s += self._waiting[episode_id]
        # Not in the child: frozen with the cache locked, it would hold up an export for ever.
        await asyncio.to_thread(self._exporter.cache.trim)

    def _left_waiting(self) -> list[str]:
        markers = sorted(self._folder.glob("*"), key=lambda marker: marker.stat().st_mtime_ns)
        return [marker.name for marker in markers]

    def _enrol(self, episode_id: str) -> float:
        """The episode's duration if it joins the queue, or else 0."""
        duration_s = self._usable_seconds(episode_id) if len(self._waiting) < MAX_WAITING else 0
        with suppress(OSError):  # a full disk costs the marker, and no more
            self._folder.mkdir(exist_ok=True)
            if duration_s:
                (self._folder / episode_id).touch()
            else:
                (self._folder / episode_id).unlink()
        return duration_s

    def _usable_seconds(self, episode_id: str) -> float:
        try:
            episode = self._catalog.episodes.get(episode_id)
        except UmiError:  # it was deleted, or the catalog's disk has failed
            return 0
        return episode.duration_s if episode.state in USABLE else 0
