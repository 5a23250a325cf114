"""Uploads and archiving over a real catalog, with no daemon around them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace

from tests.support.daemon import save_episode
from tests.support.data_folder import DataFolder
from tests.support.destinations import folder_site
from tests.support.episodes import ROBOT
from tests.support.hubs import Clock
from tests.support.virtual_time import VirtualClock
from umi_daemon.export.cache import Cache
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.prepare.preparer import Preparer
from umi_daemon.jobs.archives import Archives
from umi_daemon.jobs.models import TaskArchive, Upload
from umi_daemon.jobs.runner import Runner
from umi_daemon.jobs.uploads import Uploads
from umi_daemon.model.slots import GRIPPER_SLOTS

RAW = {"raw": True, "dataset": False}
ONE_CAMERA = {"without_cameras": [slot for slot in GRIPPER_SLOTS if slot != "left_wrist"]}
SMALL_ROBOT = ROBOT | {"cameras": {"cam_high": ROBOT["cameras"]["cam_high"]}}
SMALL = {"mode": "robot", "settings": {"robot": SMALL_ROBOT}}


def save_small(data_folder, seconds=1.1, **options):
    """A robot's take with one small camera, which is the cheapest to export."""
    return save_episode(data_folder, seconds=seconds, **SMALL, **options)


class Backpack(DataFolder):
    """Its child is a thread, in which `meanwhile` is called at each report of progress.

    Its waits pass on `waits`, and `while_waiting` is called in each.
    """

    def __init__(self, root, exporter, remote):
        super().__init__(root)
        self.remote, self.exporter = remote, exporter
        self.meanwhile = lambda stage: None
        self.while_waiting = lambda: None
        self.waits = Clock()
        self.runner = Runner(root / "jobs", lambda: None, VirtualClock())
        config = SimpleNamespace(data_dir=root, state_folder=root, device_id="pack")
        self.uploads = Uploads(config, self.catalog, exporter, self, self.runner)
        self.uploads.destinations.save(folder_site(remote).destination())
        self.archives = Archives(self.catalog, self.uploads, self, self.runner)

    def use(self, site, **changes):
        self.uploads.destinations.save(site.destination(**changes))
        if hasattr(site, "hub"):
            self.waits = site.hub.clock

    def sleep(self, seconds):
        self.waits.sleep(seconds)
        self.while_waiting()

    async def call(self, work, listen):
        loop = asyncio.get_running_loop()
        reporter = SimpleNamespace(
            clock=self,
            progress=lambda stage, *_: self.meanwhile(stage),
            tell=lambda event: asyncio.run_coroutine_threadsafe(listen(event), loop).result(),
        )
        return await asyncio.to_thread(work, reporter)

    async def upload(self, **fields):
        request = Upload(**{"destination": "store"} | fields)
        return await self.ended(await self.uploads.start(self.task.id, request))

    async def archive(self, **fields):
        return await self.ended(await self.archives.archive(self.task.id, TaskArchive(**fields)))

    async def restored(self, episode):
        """The content of its file, once that is back."""
        assert (await self.ended(await self.archives.restore(episode.id))).error is None
        return self.content(episode)

    def content(self, episode):
        return self.episodes.path(episode.id).read_bytes()

    async def ended(self, job):
        return await self.runner.wait(job.id)

    def states(self):
        return [episode.state for episode in self.episodes.all(self.task.id)]


@contextmanager
def backpack(tmp_path, monkeypatch):
    data = tmp_path / "data"
    exporter = Exporter(Cache(data / "prepared"), data / "projects", workers=1, encoder="libx264")
    pack = Backpack(data, exporter, tmp_path / "remote")
    with closing(pack.catalog), ThreadPoolExecutor(1) as worker:
        preparer = Preparer(exporter.cache, worker, exporter.encoder)
        monkeypatch.setattr(Exporter, "preparer", lambda exporter: preparer)
        yield pack
