"""The TCP server that headsets dial.

- The newest connection wins, but only once it has spoken the protocol, so a port scan wins nothing.
- During a take none wins. Another headset is turned away. The same one, redialling, is left waiting
  until the take is over, because the stock app redials only once.
- Video is accepted only when it was asked for, and only from the address of the headset in use.
"""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack, closing

from umi_daemon.devices.headset.announce import keep_announcing
from umi_daemon.devices.headset.eyes import WantedVideo
from umi_daemon.devices.headset.link import HeadsetLink, read_some
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import HeadsetConfig
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.samples import Fault, Sink, VideoPacket
from umi_daemon.model.slots import Side, Size
from umi_daemon.model.status import HeadsetStatus
from umi_daemon.model.text import Text

TICK_S = 0.25
MAX_WAITING = 8  # connections that have not won; the oldest makes room

Handler = Callable[[str, asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

log = logging.getLogger(__name__)


class HeadsetServer:
    def __init__(self, config: HeadsetConfig, sink: Sink, clock: Clock) -> None:
        self._clock = clock
        self.port, self.video_port = config.port, config.video_port  # the real ones, once listening
        self._config, self._sink = config, sink
        self._listeners: tuple[socket.socket, socket.socket] | None = None
        self._link: HeadsetLink | None = None
        self._waiting: list[HeadsetLink] = []
        self._bindings: dict[str, Side] = {}
        self._wanted = WantedVideo()
        self._held = False

    async def listen(self) -> tuple[socket.socket, socket.socket]:
        """Binds the ports. Ahead of `run`, a taken one stops the daemon at its start."""
        with ExitStack() as undo:
            control = undo.enter_context(_bind(self._config.host, self.port, "port"))
            video = _bind(self._config.host, self.video_port, "video_port")
            undo.pop_all()
        self.port, self.video_port = control.getsockname()[1], video.getsockname()[1]
        self._listeners = (control, video)
        return self._listeners

    async def run(self) -> None:
        control, video = self._listeners or await self.listen()
        with control, video:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(_keep_accepting(control, self._serve_control))
                tasks.create_task(_keep_accepting(video, self._serve_video))
                if self._config.announce:
                    tasks.create_task(keep_announcing(control.getsockname()[0], self._clock))
                while True:
                    await asyncio.sleep(TICK_S)
                    if self._link:
                        self._link.tick(self._clock.now_ns())

    def status(self, now_ns: int) -> HeadsetStatus:
        if self._link:
            return self._link.status(now_ns)
        where = f"{self._config.host}:{self.port}"
        message = Text("no headset has dialled {where}; connect from its app", where=where)
        return HeadsetStatus(problem=message)

    def want_video(self, eye_slots: tuple[str, ...], size: Size) -> None:
        self._wanted = WantedVideo(eye_slots, size)
        if self._link:
            self._link.want_video(self._wanted, self.video_port)

    def bind_trackers(self, sides: Mapping[str, Side]) -> None:
        bindings = dict(sides)
        self._bindings.clear()  # links share this dictionary
        self._bindings.update(bindings)

    def hold(self, held: bool) -> None:
        self._held = held

    def video_preroll(self) -> list[VideoPacket]:
        return list(self._link.video.preroll) if self._link else []

    async def _serve_control(
        self, address: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        link = HeadsetLink(address, writer, self._bindings, self._sink, self._clock)
        self._waiting.append(link)
        if len(self._waiting) > MAX_WAITING:
            self._drop(self._waiting[0])
        with closing(link):
            while (data := await read_some(reader)) and not link.closed:
                arrival_ns = self._clock.now_ns()
                messages = link.decode(data, arrival_ns)
                if messages and link is not self._link:
                    self._admit(link)
                if link is self._link:
                    for message, stamp_ms in messages:
                        link.receive(message, stamp_ms, arrival_ns)
                    await link.pause()
        self._drop(link)

    async def _serve_video(
        self, address: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        if self._link and self._link.video.requested and self._link.address == address:
            await self._link.read_video(reader, writer)

    def _admit(self, newcomer: HeadsetLink) -> None:
        current = self._link
        if not self._held:
            if current:
                self._drop(current)
            while (older := self._waiting.pop(0)) is not newcomer:
                older.close()
            self._link = newcomer
            newcomer.want_video(self._wanted, self.video_port)
            log.info("headset %r connected from %s", newcomer.serial, newcomer.address)
        elif current and (newcomer.address, newcomer.serial) != (current.address, current.serial):
            log.warning("turned headset %r away during a take", newcomer.serial)
            self._drop(newcomer)

    def _drop(self, link: HeadsetLink) -> None:
        link.close()
        if link in self._waiting:
            self._waiting.remove(link)
        elif link is self._link:
            self._link = None
            log.warning("headset %r disconnected", link.serial)
            self._sink(Fault.at(self._clock.now_ns(), "disconnected", "headset"))


def _bind(host: str, port: int, key: str) -> socket.socket:
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        message = f"cannot listen on {host}:{port} (headset.host, headset.{key}): {reason}"
        raise ConflictError("cannot_listen", message) from None
    listener.setblocking(False)
    return listener


async def _keep_accepting(listener: socket.socket, handle: Handler) -> None:
    """Unlike `asyncio.start_server`, this owns its connections: a bug in one is raised here."""
    async with asyncio.TaskGroup() as connections:
        while True:
            try:
                connection, (address, _) = await asyncio.get_running_loop().sock_accept(listener)
            except OSError as error:  # out of descriptors, or the peer has given up
                log.warning("cannot accept a headset: %s", error)
                await asyncio.sleep(TICK_S)
            else:
                connections.create_task(_serve(connection, address, handle))


async def _serve(connection: socket.socket, address: str, handle: Handler) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # a probe must not wait
    reader, writer = await asyncio.open_connection(sock=connection)
    with closing(writer):
        await handle(address, reader, writer)
