"""The sockets that headsets dial. They stay open while their address comes and goes."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass

from umi_daemon.devices.headset.cable import CABLE_ADDRESSES, IP_FREEBIND, came_by_cable
from umi_daemon.model.config import HeadsetConfig
from umi_daemon.model.errors import ConflictError

EVERY_ADDRESS = "0.0.0.0"
RETRY_S = 0.25

Handler = Callable[[str, socket.socket], Awaitable[None]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listener:
    """The two ports of one address."""

    address: str
    control: socket.socket
    video: socket.socket

    @property
    def port(self) -> int:
        return int(self.control.getsockname()[1])

    @property
    def video_port(self) -> int:
        return int(self.video.getsockname()[1])

    @property
    def on_cable(self) -> bool:
        return self.address in CABLE_ADDRESSES

    def close(self) -> None:
        self.control.close()
        self.video.close()


def open_listeners(config: HeadsetConfig) -> list[Listener]:
    addresses = list(dict.fromkeys(_resolve(host, config.port) for host in config.hosts))
    listeners, port = [], config.port
    with ExitStack() as undo:
        for address in [EVERY_ADDRESS] if EVERY_ADDRESS in addresses else addresses:
            control = undo.enter_context(_bind(address, port, "port"))
            video = undo.enter_context(_bind(address, config.video_port, "video_port"))
            listeners.append(Listener(address, control, video))
            port = listeners[0].port
        undo.pop_all()
    return listeners


def _resolve(host: str, port: int) -> str:
    try:
        return socket.gethostbyname(host)
    except (OSError, UnicodeError):
        raise _cannot_listen(host, port, "port", "it is no IPv4 address or known name") from None


def _bind(address: str, port: int, key: str) -> socket.socket:
    listener = socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, 1)  # the address may be absent now
        listener.bind((address, port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise _cannot_listen(address, port, key, str(error.strerror)) from None
    return listener


def _cannot_listen(host: str, port: int, key: str, reason: str) -> ConflictError:
    message = f"cannot listen on {host}:{port} (headset.host, headset.{key}): {reason}"
    return ConflictError("cannot_listen", message)


async def keep_accepting(listener: socket.socket, handle: Handler, cable_only: bool) -> None:
    """Unlike `asyncio.start_server`, this owns its connections: a bug in one is raised here."""
    async with asyncio.TaskGroup() as connections:
        while True:
            try:
                connection, (peer, _) = await asyncio.get_running_loop().sock_accept(listener)
            except OSError as error:  # out of descriptors, or the peer has given up
                log.warning("cannot accept a headset: %s", error)
                await asyncio.sleep(RETRY_S)
                continue
            with ExitStack() as undo:
                undo.enter_context(connection)
                if cable_only and not await asyncio.to_thread(came_by_cable, connection):
                    log.warning("turned %s away: it is not on the headset's cable", peer)
                    continue
                undo.pop_all()
            connections.create_task(_serve(connection, peer, handle))


async def _serve(connection: socket.socket, peer: str, handle: Handler) -> None:
    with connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # a probe must not wait
        await handle(peer, connection)
