import asyncio
import io
import itertools
import json
from socket import SHUT_RDWR
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from PIL import Image

from tests.support.waiting import until
from umi_daemon.devices.rig import Rig
from umi_daemon.model.config import Config
from umi_daemon.model.samples import CameraFrame, Defect
from umi_daemon.model.settings import gripper_cameras
from umi_daemon.web.api import CLOCK
from umi_daemon.web.preview.feeds import plan_feeds
from umi_daemon.web.preview.previews import Previews

pytestmark = pytest.mark.virtual_time
WRISTS = ("left_wrist", "right_wrist")


def numbered(number):
    file = io.BytesIO()
    Image.new("RGB", (64, 48)).save(file, "JPEG", comment=str(number))
    return file.getvalue()


def number_of(jpeg):
    return int(Image.open(io.BytesIO(jpeg)).info["comment"])


async def pull(socket):
    await socket.send_str("")
    header, _, rest = (await socket.receive_bytes()).partition(b"\n")
    jpegs = io.BytesIO(rest)
    return {slot: None if n is None else jpegs.read(n) for slot, n in json.loads(header).items()}


async def pull_until(socket, condition):
    async with asyncio.timeout(60):
        while not condition(pictures := await pull(socket)):
            pass
    return pictures


@pytest.fixture
async def cameras(clock, tmp_path):
    """Two cameras that number their frames, and a count of the preview's refreshes."""
    cameras = SimpleNamespace(refreshes=0, defects={}, frame=0)

    def feeds():
        cameras.refreshes += 1
        return plan_feeds({slot: gripper_cameras()[slot] for slot in WRISTS}, {})

    async def send_frames():
        for cameras.frame in itertools.count():
            for slot in WRISTS:
                jpeg, defect = numbered(cameras.frame), cameras.defects.get(slot)
                rig.publish(
                    CameraFrame(capture_ns=0, arrival_ns=0, slot=slot, jpeg=jpeg, defect=defect)
                )
            await asyncio.sleep(1 / 30)

    rig = Rig(Config(data_dir=tmp_path), clock)
    previews = Previews(rig, feeds)
    application = web.Application()
    application[CLOCK] = clock
    application.router.add_get("/", previews.watch)
    async with (
        asyncio.TaskGroup() as group,
        TestClient(TestServer(application)) as client,
    ):
        tasks = [group.create_task(previews.run()), group.create_task(send_frames())]
        cameras.viewer = lambda: client.ws_connect("/")
        yield cameras
        for task in tasks:
            task.cancel()


async def test_a_slow_viewer_gets_the_newest_frame_and_holds_up_nobody(cameras):
    slow, quick = await cameras.viewer(), await cameras.viewer()
    await pull(slow)
    for _ in range(8):
        newest = await pull_until(quick, lambda pictures: pictures["left_wrist"])
    assert number_of((await pull(slow))["left_wrist"]) >= number_of(newest["left_wrist"]) >= 7


async def test_ten_viewers_share_each_refresh(cameras):
    async def watch():
        socket = await cameras.viewer()
        return [await pull(socket) for _ in range(5)]

    await asyncio.gather(*(watch() for _ in range(10)))
    assert cameras.refreshes == 5


async def test_a_feed_of_bad_frames_falls_silent_alone_and_recovers(cameras):
    socket = await cameras.viewer()
    await pull_until(socket, lambda pictures: all(pictures.values()))
    cameras.defects["left_wrist"] = Defect.INCOMPLETE
    await pull_until(socket, lambda got: got["left_wrist"] is None and got["right_wrist"])
    cameras.defects.clear()
    await pull_until(socket, lambda pictures: pictures["left_wrist"])


async def test_pictures_are_prepared_only_while_somebody_watches(cameras):
    async def refreshes_during(frames):
        refreshes, frame = cameras.refreshes, cameras.frame
        await until(lambda: cameras.frame >= frame + frames)
        return cameras.refreshes - refreshes

    assert await refreshes_during(5) == 0
    async with await cameras.viewer() as socket:
        await pull(socket)
    async with asyncio.timeout(60):
        while await refreshes_during(10):
            pass
    returned_at = cameras.frame
    pictures = await pull_until(await cameras.viewer(), lambda got: got["left_wrist"])
    assert number_of(pictures["left_wrist"]) >= returned_at


async def test_a_viewer_that_vanishes_before_its_answer_is_no_error(cameras, caplog):
    leaving, staying = await cameras.viewer(), await cameras.viewer()
    for _ in range(3):
        await leaving.send_str("")
    await leaving.receive_bytes()
    leaving.get_extra_info("socket").shutdown(SHUT_RDWR)
    for _ in range(5):
        await pull(staying)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
