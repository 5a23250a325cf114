import asyncio
from contextlib import closing

import pytest

from tests.support.data_folder import DataFolder
from tests.support.pools import ThreadPool
from umi_daemon.jobs.jobs import Jobs
from umi_daemon.model.config import Config

pytestmark = pytest.mark.virtual_time


@pytest.fixture
def data_folder(tmp_path):
    folder = DataFolder(tmp_path / "data")
    with closing(folder.catalog):
        yield folder


async def test_the_disk_is_looked_at_more_often_from_the_moment_a_take_begins(data_folder, clock):
    config = Config(data_dir=data_folder.root, disk={"limit_percent": 100})
    jobs, looks_s = Jobs(config, data_folder.catalog, clock, ThreadPool), []
    began_s = clock.now_s()
    jobs.room.look = lambda: looks_s.append(clock.now_s() - began_s)
    running = asyncio.create_task(jobs.run())
    await asyncio.sleep(1.1)
    jobs.set_recording(True)
    await asyncio.sleep(0.6)
    jobs.set_recording(False)
    await asyncio.sleep(1.5)
    running.cancel()
    await asyncio.wait([running])
    assert looks_s == pytest.approx([0, 1, 1.1, 1.35, 1.6, 1.85, 2.85], abs=0.02)
