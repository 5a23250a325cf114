"""The daemon's own parts and routes, in this process. The gates are real, but for the devices'."""

import asyncio
from contextlib import closing

import pytest
from aiohttp.test_utils import TestClient, TestServer

from tests.support.disks import SmallDisk
from tests.support.shelf import Shelf
from tests.support.wire import running
from umi_daemon.app import _wire
from umi_daemon.control import gates
from umi_daemon.model.config import Config
from umi_daemon.model.rig_record import RigRecord
from umi_daemon.web.app import daemon_application


@pytest.fixture
def shelf(tmp_path):
    shelf = Shelf(tmp_path)
    with closing(shelf.catalog):
        shelf.save()
        yield shelf


@pytest.fixture
def disk(shelf, monkeypatch):
    return SmallDisk(shelf.root, monkeypatch, size_bytes=10**9)


@pytest.fixture
def spoken():
    return []


@pytest.fixture
async def services(shelf, disk, spoken, monkeypatch):
    services = _wire(Config(data_dir=shelf.root, device_id="pack"), shelf.catalog)
    monkeypatch.setattr(gates, "GATES", gates.GATES[:2])
    monkeypatch.setattr("umi_daemon.control.controller.lost_device", lambda *_: None)
    monkeypatch.setattr(services.rig, "record", lambda *_: RigRecord())
    monkeypatch.setattr(services.speaker, "say", lambda text, *_: spoken.append(text))
    await services.selection.choose(shelf.task.id)
    async with running(services.controller, services.jobs.room):
        await asyncio.sleep(0)
        yield services
        await services.controller.shut_down()


@pytest.fixture
def controller(services):
    return services.controller


@pytest.fixture
async def api(services):
    """Sends a request under /api/v1, and returns the JSON of the answer, whatever its status."""
    async with TestClient(TestServer(daemon_application(services))) as client:

        async def call(path, method="POST", **body):
            answer = await client.request(method, f"/api/v1{path}", json=body or None)
            return await answer.json()

        call.url = str(client.make_url(""))
        yield call
