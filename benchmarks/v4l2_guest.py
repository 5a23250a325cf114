"""The part of `benchmarks.v4l2` that runs in its machine: four cameras, on each wire in turn.

The nodes are vivid's, which queues frames by the same kernel code as uvcvideo. It has no MJPEG, so
both wires carry grey pixels. Only the cost from the wire to a subscriber counts: the kernel's own
threads draw the frames, and other processes serve them.
"""

import asyncio
import json
import multiprocessing
import socket
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from fcntl import ioctl
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from umi_daemon.devices.cameras import capture
from umi_daemon.devices.rig import Rig
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.settings import RobotCamera

FPS, WIDTH, HEIGHT = 60, 320, 180  # its fastest and smallest: 58 kB a frame
SETTLE_S = 1
SPELL_S = 3
PATIENCE_S = 60
NODES = [f"/dev/video{number}" for number in (0, 2, 3, 4)]
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
TURN = "turn: "

STREAM = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n--b\r\n"
PART = (
    b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n"
    b"X-Timestamp: %.6f\r\nX-Sequence: %d\r\n\r\n%b\r\n--b\r\n"
)


class Spell(NamedTuple):
    frame_us: float
    fps: float  # of each camera


def read_turns(console: str) -> Iterator[tuple[Spell, Spell]]:
    for line in console.splitlines():
        if line.startswith(TURN):
            v4l2, http = json.loads(line.removeprefix(TURN))
            yield Spell(*v4l2), Spell(*http)


def serve(listener: socket.socket) -> None:
    pixels = bytes(WIDTH * HEIGHT)
    while True:
        connection, _ = listener.accept()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with connection, suppress(ConnectionError):
            connection.recv(4096)
            connection.sendall(STREAM)
            began_s = time.monotonic()
            for number in count():
                time.sleep(max(began_s + number / FPS - time.monotonic(), 0))
                connection.sendall(PART % (len(pixels), time.monotonic(), number, pixels))


async def time_spell(sources: list[str]) -> Spell:
    rig, arrivals = Rig(Config(data_dir=Path(mkdtemp())), Clock()), []
    rig.subscribe(lambda sample: arrivals.append(sample.arrival_ns))
    cameras = [RobotCamera(width=WIDTH, height=HEIGHT, fps=FPS, source=each) for each in sources]
    rig.cameras.use({f"camera{index}": camera for index, camera in enumerate(cameras)})
    async with asyncio.TaskGroup() as tasks, asyncio.timeout(PATIENCE_S):
        running = tasks.create_task(rig.cameras.run())
        while not all(each.bad_frames for each in rig.cameras.status(0).values()):
            await asyncio.sleep(0.1)  # until each has sent a frame, which is no JPEG
        await asyncio.sleep(SETTLE_S)
        arrivals.clear()
        began_s, began_cpu_s = time.monotonic(), time.process_time()
        await asyncio.sleep(SPELL_S)
        seconds, cpu_s = time.monotonic() - began_s, time.process_time() - began_cpu_s
        frames = len(arrivals)
        running.cancel()
    return Spell(1e6 * cpu_s / frames, frames / seconds / len(sources))


def take_turns(turns: int) -> None:
    assert Path("/sys/module/vivid").exists(), "run: python -m benchmarks.v4l2"
    capture.PIXEL_FORMAT = b"GREY"
    with socket.socket() as any_socket:
        ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        forking = multiprocessing.get_context("fork")
        for _ in NODES:
            forking.Process(target=serve, args=[listener], daemon=True).start()
        urls = [f"http://127.0.0.1:{listener.getsockname()[1]}/"] * len(NODES)
        for _ in range(turns):
            print(TURN + json.dumps([asyncio.run(time_spell(each)) for each in (NODES, urls)]))


if __name__ == "__main__":
    take_turns(int(sys.argv[1]))
