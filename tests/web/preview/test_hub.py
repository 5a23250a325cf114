import asyncio
import io
import itertools
import json
from socket import SHUT_RDWR
from types import SimpleNamespace

import pytest
from aiohttp import ClientSession, web
from PIL import Image

from tests.support.waiting import until
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import HttpConfig
from umi_daemon.model.samples import CameraFrame, Defect
from umi_daemon.model.settings import gripper_cameras
from umi_daemon.web.preview.feeds import plan_feeds
from umi_daemon.web.preview.hub import Previews
from umi_daemon.web.server import serving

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
async def bench():
    """Two cameras that number their frames, and a count of the rounds prepared."""
    bench = SimpleNamespace(rounds=0, defects={}, frame=0)

    def feeds():
        bench.rounds += 1
        return plan_feeds({slot: gripper_cameras()[slot] for slot in WRISTS}, {})

    async def film():
        for bench.frame in itertools.count():
            for slot in WRISTS:
                jpeg, defect = numbered(bench.frame), bench.defects.get(slot)
                previews.add(
                    CameraFrame(capture_ns=0, arrival_ns=0, slot=slot, jpeg=jpeg, defect=defect)
                )
            await asyncio.sleep(1 / 30)

    previews = Previews(feeds, list, Clock())
    application = web.Application()
    application.router.add_get("/", previews.watch)
    async with (
        asyncio.TaskGroup() as group,
        serving(application, HttpConfig(port=0)) as url,
        ClientSession() as client,
    ):
        tasks = [group.create_task(previews.run()), group.create_task(film())]
        bench.viewer = lambda: client.ws_connect(url)
        yield bench
        for task in tasks:
            task.cancel()


async def test_a_slow_viewer_gets_the_newest_frame_and_holds_up_nobody(bench):
    slow, quick = await bench.viewer(), await bench.viewer()
    await pull(slow)
    for _ in range(8):
        newest = await pull_until(quick, lambda pictures: pictures["left_wrist"])
    assert number_of((await pull(slow))["left_wrist"]) >= number_of(newest["left_wrist"]) >= 7


async def test_ten_viewers_share_each_round(bench):
    async def watch():
        socket = await bench.viewer()
        return [await pull(socket) for _ in range(5)]

    await asyncio.gather(*(watch() for _ in range(10)))
    assert 5 <= bench.rounds < 25


async def test_a_feed_of_bad_frames_falls_silent_alone_and_recovers(bench):
    socket = await bench.viewer()
    await pull_until(socket, lambda pictures: all(pictures.values()))
    bench.defects["left_wrist"] = Defect.INCOMPLETE
    await pull_until(socket, lambda got: got["left_wrist"] is None and got["right_wrist"])
    bench.defects.clear()
    await pull_until(socket, lambda pictures: pictures["left_wrist"])


async def test_pictures_are_prepared_only_while_somebody_watches(bench):
    async def rounds_during(frames):
        rounds, frame = bench.rounds, bench.frame
        await until(lambda: bench.frame >= frame + frames)
        return bench.rounds - rounds

    assert await rounds_during(5) == 0
    async with await bench.viewer() as socket:
        await pull(socket)
    async with asyncio.timeout(60):
        while await rounds_during(10):
            pass
    returned_at = bench.frame
    pictures = await pull_until(await bench.viewer(), lambda got: got["left_wrist"])
    assert number_of(pictures["left_wrist"]) >= returned_at


async def test_a_viewer_that_vanishes_before_its_answer_is_no_error(bench, caplog):
    leaving, staying = await bench.viewer(), await bench.viewer()
    for _ in range(3):
        await leaving.send_str("")
    await leaving.receive_bytes()
    leaving.get_extra_info("socket").shutdown(SHUT_RDWR)
    for _ in range(5):
        await pull(staying)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
