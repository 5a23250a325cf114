"""A daemon with no gripper and no headset, a camera for it, and a robot's program."""

import itertools
import math
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.background import in_background
from tests.support.daemon import Daemon
from tests.support.episodes import numbered_jpeg
from umi_daemon.client import Client

SIZE = (160, 120)
JOINTS = ["shoulder", "elbow", "gripper"]
COLUMNS = {
    "qpos": "observation.qpos",
    "action_qpos": "action.qpos",
    "eef": None,
    "action_eef": None,
}


class _Camera(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.add((self.path, self.headers["Authorization"]))
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n")
            self.wfile.write(b"Content-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n--b\r\n")
            for number in itertools.count():
                jpeg = numbered_jpeg(number % 64, SIZE, 0)
                self.wfile.write(b"Content-Length: %d\r\n\r\n%b\r\n--b\r\n" % (len(jpeg), jpeg))
                time.sleep(1 / 32)


class RobotCell(Daemon):
    def __init__(self, folder, **config):
        export = {"prepare_between_takes": False, "workers": 1}
        super().__init__(folder, **{"export": export} | config)
        self._names = itertools.count(1)
        self._camera = ThreadingHTTPServer(("127.0.0.1", 0), _Camera)
        self.camera_requests = self._camera.requests = set()
        threading.Thread(target=self._camera.serve_forever, args=[0.05], daemon=True).start()
        self.camera_url = f"http://127.0.0.1:{self._camera.server_port}/"
        self.start_daemon()

    def close(self):
        super().close()
        self._camera.shutdown()
        self._camera.server_close()

    def new_robot_task(self, **changes):
        camera = {"source": self.camera_url, "width": SIZE[0], "height": SIZE[1], "fps": 30}
        schema = {
            "robot_type": "bench_arm",
            "fps": 30,
            "min_episode_frames": 1,
            "arms": {"main": JOINTS},
            "cameras": {"top": camera},
            "columns": COLUMNS,
        }
        return self.new_task("robot", robot=schema | changes)

    @contextmanager
    def moving(self):
        """Publishes joints, and commands that lead them, for as long as the block runs."""

        def move(done):
            while not done.wait(0.01):
                now_s = time.monotonic()
                client.publish("qpos", [math.sin(now_s + i) for i in range(3)])
                client.publish("action_qpos", [math.sin(now_s + i + 0.2) for i in range(3)])

        with Client(self.url) as client, in_background(move):
            yield

    def collect_command(self, *arguments):
        command = [sys.executable, "-m", "umi_daemon", "collect", "--url", self.url]
        return [*command, *map(str, arguments)]

    def collect(self, *arguments, **options):
        command = self.collect_command(*arguments)
        return subprocess.run(
            command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options
        )
