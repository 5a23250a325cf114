"""A daemon with no gripper and no headset, a camera for it, and a robot's program."""

import asyncio
import itertools
import math
import sys
from contextlib import chdir, contextmanager, suppress
from unittest.mock import patch

import pytest
from aiohttp import web

from tests.support.cli import umi
from tests.support.daemon import Daemon
from tests.support.episodes import numbered_jpeg
from tests.support.pools import ThreadPool
from umi_daemon.client import Client
from umi_daemon.devices.robot import Vector

SIZE = (160, 120)
JOINTS = ["shoulder", "elbow", "gripper"]
COLUMNS = {
    "qpos": "observation.qpos",
    "action_qpos": "action.qpos",
    "eef": None,
    "action_eef": None,
}


class RobotCell(Daemon):
    """The camera and the arm run on the daemon's loop, so a busy machine starves neither."""

    def __init__(self, folder, **config):
        super().__init__(folder, new_pool=ThreadPool, **{"export": {"workers": 1}} | config)
        self.camera_requests = set()
        self.beside(self._serve_camera)
        self.start_daemon()

    def new_robot_task(self, **changes):
        return self.new_task("robot", robot=self.schema() | changes)

    def schema(self):
        camera = {"source": self.camera_url, "width": SIZE[0], "height": SIZE[1], "fps": 30}
        return {
            "robot_type": "bench_arm",
            "fps": 30,
            "min_episode_frames": 1,
            "arms": {"main": JOINTS},
            "cameras": {"top": camera},
            "columns": COLUMNS,
        }

    @contextmanager
    def moving(self, streams=("qpos", "action_qpos"), width=3):
        """The daemon gets joints, and commands that lead them, for as long as the block runs."""

        async def move():
            while True:
                now_s, now_ns = self.clock.now_s(), self.clock.now_ns()
                for stream in streams:
                    lead_s = 0 if stream == "qpos" else 0.2
                    values = [math.sin(now_s + joint + lead_s) for joint in range(width)]
                    vector = Vector(stream=stream, values=values, stamp_ns=now_ns)
                    self.backpack.rig.robot.receive([vector], now_ns)
                await asyncio.sleep(0.02)

        async def begin():
            return asyncio.create_task(move())

        moves = self.on_loop(begin())
        try:
            yield
        finally:
            self.loop.call_soon_threadsafe(moves.cancel)

    def collect(self, *arguments, cwd="."):
        with chdir(cwd), patch.object(sys, "path", [*sys.path]):  # which gains the script's folder
            return umi("collect", "--url", self.url, *arguments, clock=self.clock)

    async def _serve_camera(self, stack):
        runner = web.ServerRunner(web.Server(self._stream), shutdown_timeout=0.1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.camera_url = f"http://127.0.0.1:{runner.addresses[0][1]}/"

    async def _stream(self, request):
        self.camera_requests.add((request.raw_path, request.headers.get("Authorization")))
        response = web.StreamResponse(
            headers={"Content-Type": "multipart/x-mixed-replace;boundary=b"}
        )
        with suppress(ConnectionError):
            await response.prepare(request)
            await response.write(b"--b\r\n")
            for number in itertools.count():
                jpeg = numbered_jpeg(number % 64, SIZE, 0)
                await response.write(b"Content-Length: %d\r\n\r\n%b\r\n--b\r\n" % (len(jpeg), jpeg))
                await asyncio.sleep(1 / 32)
        return response


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    with RobotCell(tmp_path_factory.mktemp("cell")) as cell:
        yield cell


@pytest.fixture
def client(cell):
    with Client(cell.url, clock=cell.clock) as client:
        yield client


@pytest.fixture
def task(cell):
    """The selected task of a new project, whose robot is moving."""
    with cell.moving():
        yield cell.new_robot_task()
