"""The TCP server that headsets dial.

- The newest connection wins, but only once it has spoken the protocol, so a port scan wins nothing.
- During a take none wins. Another headset is turned away. The same one, redialling, is left waiting
  until the take is over, because the stock app redials only once.
- Video is accepted only when it was asked for, and only from the address of the headset in use.
- A pulled cable closes nothing, so a silent connection ends as soon as its address has gone.
"""

import asyncio
import logging
import socket
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import partial
from ipaddress import IPv4Address

from umi_daemon.devices.headset.announce import keep_announcing
from umi_daemon.devices.headset.cable import interfaces_by_address
from umi_daemon.devices.headset.eyes import WantedVideo
from umi_daemon.devices.headset.link import HeadsetLink
from umi_daemon.devices.headset.listeners import (
    EVERY_ADDRESS,
    Listener,
    keep_accepting,
    open_listeners,
)
from umi_daemon.devices.rounds import Rounds
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.config import HeadsetConfig
from umi_daemon.model.samples import Fault, Sink, VideoPacket
from umi_daemon.model.slots import Side, Size
from umi_daemon.model.status import HeadsetStatus
from umi_daemon.model.text import Text

TICK_S = 0.25
LOOK_S = 1  # between two looks at which addresses are present
UNPLUGGED_NS = SECOND_NS  # a connection outlives an address that is only being set again
MAX_WAITING = 8  # connections that have not won; the oldest makes room

NO_CABLE = Text(
    "its cable is absent; plug it in, and on the headset turn on USB Debug, and choose "
    "Host device and File Transfer"
)

log = logging.getLogger(__name__)


class HeadsetServer:
    def __init__(self, config: HeadsetConfig, sink: Sink, rounds: Rounds) -> None:
        self._rounds, self._clock = rounds, rounds.clock
        self.port = config.port  # the real one, once listening
        self._config, self._sink = config, sink
        self._listeners: list[Listener] = []
        self._absent: set[str] = set()  # addresses of ours that no link has now
        self._link: HeadsetLink | None = None
        self._waiting: list[HeadsetLink] = []
        self._bindings: dict[str, Side] = {}
        self._wanted = WantedVideo()
        self._held = False

    async def listen(self) -> list[Listener]:
        """Binds the ports. Ahead of `run`, a taken one stops the daemon at its start."""
        self._listeners = open_listeners(self._config)
        self.port = self._listeners[0].port
        await self._look_for_addresses()
        return self._listeners

    async def run(self) -> None:
        with ExitStack() as opened:
            for listener in self._listeners or await self.listen():
                opened.enter_context(closing(listener))
            async with asyncio.TaskGroup() as tasks:
                for each in self._listeners:
                    serve_control = partial(self._serve_control, each)
                    tasks.create_task(keep_accepting(each.control, serve_control, each.on_cable))
                    tasks.create_task(keep_accepting(each.video, self._serve_video, each.on_cable))
                    if self._config.announce:
                        tasks.create_task(keep_announcing(each.address, self._clock))
                tasks.create_task(self._keep_looking())
                while True:
                    await asyncio.sleep(TICK_S)
                    if self._link:
                        self._link.tick(self._clock.now_ns())

    def status(self, now_ns: int) -> HeadsetStatus:
        cable = {listener.address for listener in self._listeners if listener.on_cable}
        present = bool(cable - self._absent) if cable else None
        if self._link:
            return self._link.status(now_ns).model_copy(update={"cable_present": present})
        return HeadsetStatus(cable_present=present, problem=self._why_not_connected(present))

    def _why_not_connected(self, cable_present: bool | None) -> Text:
        hosts = [listener.address for listener in self._listeners] or self._config.hosts
        if where := ", ".join(f"{host}:{self.port}" for host in hosts if host not in self._absent):
            return Text("no headset has dialled {where}; connect from its app", where=where)
        if cable_present is False:
            return NO_CABLE
        return Text(
            "this machine does not have the address {address}; connect that network, or correct "
            "headset.host",
            address=", ".join(hosts),
        )

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(LOOK_S)
            await self._look_for_addresses()
            for link in [*self._waiting, self._link]:
                if link and self._is_unplugged(link):
                    self._drop(link)

    async def _look_for_addresses(self) -> None:
        bound = {listener.address for listener in self._listeners} - {EVERY_ADDRESS}
        if not (passing := {address for address in bound if not IPv4Address(address).is_loopback}):
            return
        try:
            absent = passing - set(await asyncio.to_thread(interfaces_by_address))
        except OSError as error:  # an interface went while it was being asked
            log.debug("cannot list this machine's addresses: %s", error)
            return
        for address in absent ^ self._absent:
            log.info("headset address %s is %s", address, "absent" if address in absent else "up")
        self._absent = absent

    def _is_unplugged(self, link: HeadsetLink) -> bool:
        gone = link.listener.on_cable and link.listener.address in self._absent
        return gone and self._clock.now_ns() - link.heard_ns > UNPLUGGED_NS

    def want_video(self, eye_slots: tuple[str, ...], size: Size) -> None:
        self._wanted = WantedVideo(eye_slots, size)
        if self._link:
            self._link.want_video(self._wanted)

    def bind_trackers(self, sides: Mapping[str, Side]) -> None:
        bindings = dict(sides)
        self._bindings.clear()  # links share this dictionary
        self._bindings.update(bindings)

    def hold(self, held: bool) -> None:
        self._held = held

    def video_preroll(self) -> list[VideoPacket]:
        return list(self._link.video.preroll) if self._link else []

    async def _serve_control(
        self, listener: Listener, address: str, connection: socket.socket
    ) -> None:
        link = HeadsetLink(address, listener, connection, self._bindings, self._sink, self._rounds)
        self._waiting.append(link)
        if len(self._waiting) > MAX_WAITING:
            self._drop(self._waiting[0])
        with closing(link):
            await self._rounds.receive(connection, partial(self._take, link))
        self._drop(link)

    def _take(self, link: HeadsetLink, data: memoryview, arrival_ns: int) -> bool:
        """Says whether the next read may wait for a round."""
        messages = [] if link.closed else link.decode(data, arrival_ns)
        if messages and link is not self._link:
            self._admit(link)
        if link is not self._link:
            return False
        for message, stamp_ms in messages:
            link.receive(message, stamp_ms, arrival_ns)
        return link.between_frames

    async def _serve_video(self, address: str, connection: socket.socket) -> None:
        if self._link and self._link.video.requested and self._link.address == address:
            await self._link.read_video(connection)

    def _admit(self, newcomer: HeadsetLink) -> None:
        current = self._link
        if not self._held:
            if current:
                self._drop(current)
            while (older := self._waiting.pop(0)) is not newcomer:
                older.close()
            self._link = newcomer
            newcomer.want_video(self._wanted)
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
