"""All the daemon's background work, and the care of the disk space that it takes."""

import asyncio
from contextlib import suppress

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Task
from umi_daemon.export.exporter import Exporter
from umi_daemon.jobs.archives import Archives
from umi_daemon.jobs.calibrated import Request, calibrated
from umi_daemon.jobs.exports import Exports
from umi_daemon.jobs.judging import Judging
from umi_daemon.jobs.models import JobKind
from umi_daemon.jobs.overviews import Overviews
from umi_daemon.jobs.preparation import Preparation
from umi_daemon.jobs.room import Room
from umi_daemon.jobs.runner import Runner, explain
from umi_daemon.jobs.uploads import Uploads
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.errors import UmiError
from umi_daemon.model.status import RigStatus
from umi_daemon.overview.motion import KeptMotions
from umi_daemon.playback.playback import Playback
from umi_daemon.processes.pool import NewPool

NICENESS = 5  # somebody is waiting for this work, but the recorder comes first
LOOK_EVERY_S = 0.25  # at the disk; a take writes up to 10 MB in that time
IDLE_LOOK_EVERY_S = 1  # with no take and no job; a start looks for itself
EXPIRE_EVERY_S = 15
TRIM_EVERY_S = 60  # of the trash, and of a cache that nothing is known to have filled


class Jobs:
    def __init__(self, config: Config, catalog: Catalog, clock: Clock, new_pool: NewPool) -> None:
        self._config, self._catalog, self._clock = config, catalog, clock
        exporter = Exporter.of(config)
        self._cache = exporter.cache
        self.pool = pool = new_pool(NICENESS)
        self._recording = False
        self._calls_at_trim = 0
        self._trim_due_s = 0.0  # at once, to remove what a kill left
        self._changed = asyncio.Event()
        self._filling = asyncio.Event()  # while a take or a job may be filling the disk
        self.room = Room(exporter.cache, catalog)
        self.runner = runner = Runner(config.data_dir / "jobs", self._on_change, clock)
        self.exports = Exports(catalog, exporter, pool, runner)
        self.uploads = Uploads(config, catalog, exporter, pool, runner)
        self.archives = Archives(catalog, self.uploads, pool, runner)
        self.playback = Playback(catalog, exporter, pool)
        motions = KeptMotions(config.data_dir / "motion")
        self.overviews = Overviews(catalog, pool, motions)
        self.judging = Judging(catalog, exporter, new_pool, self._on_change)
        self.preparation = Preparation(
            catalog,
            exporter,
            motions,
            config.data_dir / "unprepared",
            clock,
            new_pool,
            makes_videos=config.export.prepare_between_takes,
        )

    async def run(self) -> None:
        self.runner.resume()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self.pool.run())
                tasks.create_task(self._keep_looking_at_disk())
                tasks.create_task(self._keep_freeing_space())
                tasks.create_task(self.preparation.run())
                tasks.create_task(self.judging.run())
                await self.uploads.adopt_orders()
        finally:
            await self.runner.stop()

    def set_recording(self, recording: bool) -> None:
        self._recording = recording
        self._on_change()

    def prepare_for_trainer(self, project_id: str) -> None:
        self.preparation.queue_project(project_id)

    async def calibrated(self, request: Request, tasks: list[Task], rig: RigStatus) -> Request:
        if not request.present_calibration:
            return request
        return await asyncio.to_thread(calibrated, request, tasks, self._catalog, self._config, rig)

    def _on_change(self) -> None:
        giving_way = self._recording or self.judging.is_held
        self.judging.pause(giving_way)
        # An export prepares the same episodes, with more right to the cores.
        self.preparation.pause(giving_way or self.runner.is_running(JobKind.EXPORT))
        self._changed.set()
        if self._recording or any(map(self.runner.is_running, JobKind)):
            self._filling.set()
        else:
            self._filling.clear()

    async def _keep_looking_at_disk(self) -> None:
        while True:
            await asyncio.to_thread(self.room.look)
            if self._filling.is_set():
                await asyncio.sleep(LOOK_EVERY_S)
            else:
                await _until(self._filling, IDLE_LOOK_EVERY_S)

    async def _keep_freeing_space(self) -> None:
        while True:
            self._changed.clear()
            try:
                await self._free_space()
                await self.runner.note_progress()
            except (UmiError, OSError) as error:
                explain(error, "Freeing disk space")
            await _until(self._changed, EXPIRE_EVERY_S)

    async def _free_space(self) -> None:
        short = await asyncio.to_thread(self._cache.spare_bytes) < 0
        await self.runner.expire(short)
        calls = self.pool.calls  # any of which may have added to the cache
        due = short or calls != self._calls_at_trim or self._clock.now_s() >= self._trim_due_s
        if due and not self._recording:
            self._calls_at_trim, self._trim_due_s = calls, self._clock.now_s() + TRIM_EVERY_S
            await asyncio.to_thread(self._catalog.trash.expire)
            await asyncio.to_thread(self.room.make)


async def _until(event: asyncio.Event, longest_s: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(longest_s):
            await event.wait()
