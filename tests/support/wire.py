"""The far ends of the gripper's and the headset's wires, doing only what a test tells them."""

import asyncio
import json
import os
import tty
from contextlib import asynccontextmanager, suppress
from itertools import pairwise
from pathlib import Path

from firmware_protocol import gripper, headset
from firmware_protocol import gripper_messages as g
from firmware_protocol import headset_messages as h
from firmware_protocol.gripper_messages import Command, FrameType
from tests.support.virtual_time import loop_clock
from umi_daemon.devices.grippers.hub import Grippers
from umi_daemon.devices.grippers.updates import Updates
from umi_daemon.devices.grippers.zeros import ZerosInDoubt
from umi_daemon.devices.rounds import Rounds

LEFT_TRACKER, RIGHT_TRACKER = "PC2310MLX0000011G", "PC2310MLX0000022G"
LEVEL = (0.0, 0.0, 0.0, 1.0)


def vectors(device):
    folder = Path(__file__).parent.parent / "firmware_protocol"
    return json.loads((folder / f"{device}-vectors.json").read_text())


def headset_vector(name):
    vector = next(vector for vector in vectors("headset")["vectors"] if vector["id"] == name)
    return bytes.fromhex("".join(vector["chunks_hex"])), vector["expect"]


def feed_in_pieces(parser, data, cuts):
    edges = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    return [item for start, end in pairwise(edges) for item in parser.feed(data[start:end])]


@asynccontextmanager
async def running(*parts):
    """Runs long-lived parts, and gives the first. One that fails ends the test with its error."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(part.run()) for part in parts]
        yield parts[0]
        for task in tasks:
            task.cancel()


def gripper_hub(folder, find_ports, sink=None, on_press=None):
    """It keeps the records of its updates in `folder`."""
    updates = Updates(folder / "firmware", ZerosInDoubt(folder / "zero_in_doubt"))
    return Grippers(
        find_ports, sink or [].append, on_press or [].append, Rounds(loop_clock()), updates
    )


class ScriptedGripper:
    """`replies` holds each command's payload, or a function of the request; None is silence."""

    def __init__(self, path, serial):
        self.path, self.requests = path, []
        self.deaf = self.streaming = False
        self.uptime_ms, self.angle_rad, self.samples = 5000, 0.5, 0
        self.stored = {Command.TRAVEL: g.Travel(0, 1.125).encode(), Command.FISHEYE: b"\x60"}
        self.replies = {
            Command.SERIAL: g.encode_serial(serial),
            Command.VERSION: g.Version(1, 2, 2).encode(),
            Command.HEARTBEAT: lambda _: g.Heartbeat(self.uptime_ms, 1, 2, 2).encode(),
            Command.START_STREAM: self._switch,
            Command.STOP_STREAM: self._switch,
            Command.TRAVEL: self._flash,
            Command.FISHEYE: self._flash,
            Command.EXCHANGE: bytes([g.ErrorCode.UNKNOWN_COMMAND]),
        }
        self._terminal = ()
        self.plug_in()

    def plug_in(self):
        ours, hosts = self._terminal = os.openpty()
        tty.setraw(hosts)
        os.set_blocking(ours, False)
        self.path.symlink_to(os.ttyname(hosts))
        asyncio.get_running_loop().add_reader(ours, self._listen, gripper.FrameParser())

    def unplug(self):
        if self._terminal:
            self.path.unlink()
            asyncio.get_running_loop().remove_reader(self._terminal[0])
            for descriptor in self._terminal:
                os.close(descriptor)
        self._terminal, self.streaming = (), False

    async def run(self):
        while True:
            await asyncio.sleep(0.01)
            if self.streaming:
                self.push(Command.ENCODER, self.next_sample())

    def next_sample(self):
        self.samples += 1
        stamp_us = loop_clock().now_ns() % g.CYCLE_WRAP_NS // 1000
        return g.Encoder(stamp_us, self.angle_rad, 0, 0, self.samples).encode()

    def push(self, cmd, payload):
        self.write(gripper.Frame(g.ADDRESS, 0, FrameType.PUSH, cmd, payload).encode())

    def write(self, data):
        with suppress(BlockingIOError):
            os.write(self._terminal[0], data)

    def asked(self, cmd):
        return [request.payload for request in self.requests if request.cmd == cmd]

    def _listen(self, parser):
        with suppress(BlockingIOError):
            for request in parser.feed(os.read(self._terminal[0], 4096)):
                self.requests.append(request)
                reply = None if self.deaf else self.replies.get(request.cmd, g.OK)
                if (payload := reply(request) if callable(reply) else reply) is not None:
                    self.write(request._replace(type=FrameType.REPLY, payload=payload).encode())

    def _switch(self, request):
        self.streaming = request.payload == g.StartStream().encode()
        return g.OK

    def _flash(self, request):
        if request.payload == g.READ:
            return self.stored[request.cmd]
        if request.payload[0] != g.WRITE_OP:
            return bytes([g.ErrorCode.BAD_PARAMETER])
        self.stored[request.cmd] = b"\0" + request.payload[1:]
        return g.OK


class ScriptedHeadset:
    """Dials a port, notes what the host says, and answers probes if `echoes` is set."""

    def __init__(self, port, serial="PA1", echoes=False):
        self.port, self.serial, self.echoes = port, serial, echoes
        self.heard, self.hung_up = [], False

    async def __aenter__(self):
        reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        self._listening = asyncio.create_task(self._listen(reader))
        if self.serial:
            self.send(h.Connect(self.serial))
            self.send(h.Version(self.serial, "1.1.1"))
        return self

    async def __aexit__(self, *_):
        self._listening.cancel()
        self.writer.close()

    def send(self, message):
        if not self.hung_up:
            self.writer.write(message.frame(loop_clock().wall_ns() // 1_000_000).encode())

    def send_poses(self, x=0.0):
        stamp_ns = loop_clock().wall_ns()
        head = ((x, 0.0, stamp_ns % 997 * 1e-7), LEVEL)
        trackers = (
            h.Tracker(LEFT_TRACKER, ((x + 0.3, 0.2, -0.4), LEVEL)),
            h.Tracker(RIGHT_TRACKER, ((x + 0.3, -0.2, -0.4), LEVEL)),
        )
        self.send(h.TrackingReport(stamp_ns, head, trackers))

    async def run(self):
        while True:
            self.send_poses()
            await asyncio.sleep(0.011)

    def told(self, kind):
        return [message for message in self.heard if isinstance(message, kind)]

    async def _listen(self, reader):
        parser = headset.FrameParser(headset.TO_HEADSET)
        with suppress(OSError):
            while data := await reader.read(4096):
                for message in map(h.decode_from_host, parser.feed(data)):
                    self.heard.append(message)
                    if self.echoes and message == h.TimeProbe():
                        self.send(h.TimeEcho())
        self.hung_up = True
