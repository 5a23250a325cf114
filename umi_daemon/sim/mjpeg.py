"""The gripper cameras as multipart MJPEG streams, in the manner of mjpg-streamer."""

import asyncio
from contextlib import closing, suppress

from umi_daemon.model.base import SECOND_NS
from umi_daemon.sim.camera import Camera, Exposure
from umi_daemon.sim.faults import FaultName
from umi_daemon.sim.timing import OwnClock
from umi_daemon.sim.world import LOOPBACK, World, send

_STREAM = (
    b"HTTP/1.0 200 OK\r\nConnection: close\r\nCache-Control: no-store\r\n"
    b"Content-Type: multipart/x-mixed-replace;boundary=frame\r\n\r\n--frame\r\n"
)
_PART = (
    b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n"
    b"X-Timestamp: %d.%06d\r\nX-Sequence: %d\r\n\r\n%b\r\n--frame\r\n"
)
_UNPLUGGED = b"HTTP/1.0 503 Unplugged\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"


class MjpegServer:
    """Serves one camera on a port of its own, at any path."""

    def __init__(self, camera: Camera, world: World, clock: OwnClock) -> None:
        self.url = ""
        self._camera = camera
        self._world = world
        self._clock = clock
        self._writers: set[asyncio.StreamWriter] = set()

    async def listen(self) -> asyncio.Server:
        server = await asyncio.start_server(self._serve, LOOPBACK, 0)
        self.url = f"http://{LOOPBACK}:{server.sockets[0].getsockname()[1]}/stream"
        return server

    def hang_up(self) -> None:
        for writer in self._writers:
            writer.transport.abort()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def show(exposure: Exposure) -> None:
            seconds, nanoseconds = divmod(self._clock.at(exposure.stamped_ns), SECOND_NS)
            fields = (
                len(exposure.jpeg),
                seconds,
                nanoseconds // 1000,
                exposure.number,
                exposure.jpeg,
            )
            send(writer, _PART % fields)

        self._writers.add(writer)
        with closing(writer), suppress(OSError, EOFError, asyncio.LimitOverrunError):
            await reader.readuntil(b"\r\n\r\n")
            if self._world.has(FaultName.UNPLUG, self._camera.slot):
                writer.write(_UNPLUGGED)
            else:
                writer.write(_STREAM)
                self._camera.receivers.add(show)
                await reader.read(1)
        self._camera.receivers.discard(show)
        self._writers.discard(writer)
