"""The daemon's own parts and routes, in this process. The gates are real, but for the devices'."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import TestClient, TestServer

from tests.support.data_folder import DataFolder
from tests.support.disks import SmallDisk
from tests.support.pools import ThreadPool
from tests.support.wire import running
from umi_daemon.backpack.backpack import Backpack
from umi_daemon.control import gates
from umi_daemon.model.config import Config
from umi_daemon.model.rig_record import RigRecord
from umi_daemon.web.app import daemon_application


@pytest.fixture
def data_folder(tmp_path):
    data_folder = DataFolder(tmp_path)
    with closing(data_folder.catalog):
        data_folder.save()
        yield data_folder


@pytest.fixture
def disk(data_folder, monkeypatch):
    return SmallDisk(data_folder.root, monkeypatch, size_bytes=10**9)


@pytest.fixture
def spoken():
    return []


@pytest.fixture
async def backpack(data_folder, disk, spoken, clock, monkeypatch):
    backpack = Backpack(
        Config(data_dir=data_folder.root, device_id="pack"),
        data_folder.catalog,
        clock,
        ThreadPool,
    )
    monkeypatch.setattr(gates, "GATES", gates.GATES[:2])
    monkeypatch.setattr("umi_daemon.control.monitor.lost_device", lambda *_: None)
    monkeypatch.setattr(backpack.rig, "record", lambda *_: RigRecord())
    monkeypatch.setattr(backpack.speaker, "say", lambda text, *_: spoken.append(text))
    await backpack.selection.choose(data_folder.task.id)
    disk_watch = SimpleNamespace(run=backpack.jobs._keep_looking_at_disk)  # and no other job
    async with running(backpack.controller, backpack.monitor, disk_watch):
        await asyncio.sleep(0)
        yield backpack
        await backpack.controller.shut_down()


@pytest.fixture
def controller(backpack):
    return backpack.controller


@pytest.fixture
async def api(backpack):
    """Sends a request under /api/v1, and returns the JSON of the answer, whatever its status."""
    async with TestClient(TestServer(daemon_application(backpack))) as client:

        async def call(path, method="POST", **body):
            answer = await client.request(method, f"/api/v1{path}", json=body or None)
            return await answer.json()

        call.url = str(client.make_url(""))
        yield call
