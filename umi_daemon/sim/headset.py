"""A simulated headset app, which dials the daemon and redials whenever the link is lost."""

import asyncio
from collections.abc import Sequence
from contextlib import closing, suppress

from firmware_protocol import headset_messages as messages
from firmware_protocol.errors import MalformedError
from firmware_protocol.headset import TO_HEADSET, Frame, FrameParser
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.slots import EYE_SLOTS, Side
from umi_daemon.sim.camera import Camera, Exposure
from umi_daemon.sim.faults import HEADSET, FaultName
from umi_daemon.sim.h264 import H264Sender
from umi_daemon.sim.options import HeadsetApp
from umi_daemon.sim.timing import OwnClock, Ticker
from umi_daemon.sim.tracking import PoseReporter
from umi_daemon.sim.world import LOOPBACK, World, send

SERIAL = "PA9410MGJ0000001G"
APP_VERSIONS = {HeadsetApp.XENSE: "0.3.9", HeadsetApp.XROBOTOOLKIT: "1.1.1"}
POSE_HZ = 90
HEARTBEAT_S = 10
REDIAL_S = 0.2
CLOCK_AHEAD_NS = 2500 * MILLISECOND_NS


class Headset:
    def __init__(self, eyes: Sequence[Camera], world: World, now_ns: int) -> None:
        self.tracking = PoseReporter(world)
        self._eyes = eyes
        self._world = world
        self._clock = OwnClock(
            self._world.clock.wall_ns() + 83 * SECOND_NS, drift_ppm=45, now_ns=now_ns
        )
        self._ticker = Ticker(POSE_HZ, now_ns, seed=HEADSET)
        self._link: asyncio.StreamWriter | None = None
        self._video: asyncio.Task[None] | None = None

    @property
    def connected(self) -> bool:
        return self._link is not None

    async def run(self, port: int) -> None:
        while True:
            with suppress(OSError):
                reader, writer = await self._dial(port)
                async with asyncio.TaskGroup() as tasks:
                    with closing(writer), suppress(OSError):
                        await self._serve(reader, writer, tasks)
            await asyncio.sleep(REDIAL_S)

    def hang_up(self) -> None:
        if self._link:
            self._link.transport.abort()

    def advance(self, now_ns: int) -> None:
        for index, true_ns in self._ticker.due(now_ns):
            self._send(self.tracking.report(true_ns, self._clock.at(true_ns)))
            if index % (HEARTBEAT_S * POSE_HZ) == 0:
                self._send(messages.Heartbeat(SERIAL))

    async def _dial(self, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        while self._world.has(FaultName.UNPLUG, HEADSET):
            await asyncio.sleep(REDIAL_S)
        return await asyncio.open_connection(LOOPBACK, port)

    async def _serve(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, tasks: asyncio.TaskGroup
    ) -> None:
        app, parser = self._world.options.headset, FrameParser(TO_HEADSET)
        self._link = writer
        self._send(messages.Connect(SERIAL))
        self._send(messages.Version(SERIAL, APP_VERSIONS[app]))
        if app is HeadsetApp.XENSE:
            for eye in self._eyes:
                eye.receivers.add(self._send_eye)
        try:
            while not self._world.has(FaultName.UNPLUG, HEADSET) and (
                data := await reader.read(4096)
            ):
                for frame in parser.feed(data):
                    if app is HeadsetApp.XROBOTOOLKIT:
                        self._answer(frame, tasks)
        finally:
            self._link = None
            self._stop_video()
            for eye in self._eyes:
                eye.receivers.discard(self._send_eye)

    def _answer(self, frame: Frame, tasks: asyncio.TaskGroup) -> None:
        with suppress(MalformedError):
            match messages.decode_from_host(frame):
                case messages.TimeProbe():
                    self._send(messages.TimeEcho())
                case messages.StartVideo() as request:
                    self._stop_video()
                    video = H264Sender(request, self._eyes, self._world)
                    self._video = tasks.create_task(video.stream())
                case messages.StopVideo():
                    self._stop_video()

    def _stop_video(self) -> None:
        if self._video:
            self._video.cancel()

    def _send_eye(self, exposure: Exposure) -> None:
        eye = int(exposure.slot == EYE_SLOTS[Side.RIGHT])
        stamp_ns = self._clock.at(exposure.stamped_ns)
        if self._world.has(FaultName.VIDEO_CLOCK_AHEAD):
            stamp_ns += CLOCK_AHEAD_NS
        self._send(
            messages.EyeImage(SERIAL, eye, *exposure.size, exposure.number, stamp_ns, exposure.jpeg)
        )

    def _send(self, message: messages.FromHeadset) -> None:
        if self._link:
            stamp_ms = self._clock.at(self._world.clock.now_ns()) // MILLISECOND_NS
            send(self._link, message.frame(stamp_ms).encode())
