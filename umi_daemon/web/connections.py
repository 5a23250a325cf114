"""Listens, with a bound on connections that never shuts a newcomer out."""

import asyncio
import socket
import struct
from collections.abc import Callable

from aiohttp import web

from umi_daemon.model.config import HttpConfig
from umi_daemon.model.errors import ConflictError

MAX_CONNECTIONS = 512  # more than the lanes hold, and half of the usual limit on open files
UNREAD_LIMIT_S = 60
BUSY = web.AppKey("busy", set[web.RequestHandler])  # connections whose request has a place


async def listen(
    server: web.Server, config: HttpConfig, busy: set[web.RequestHandler], most: int | None = None
) -> asyncio.Server:
    def accept() -> web.RequestHandler:
        _make_room(server.connections, busy, most or MAX_CONNECTIONS)
        return server()

    try:
        listener = await asyncio.get_running_loop().create_server(accept, config.host, config.port)
    except OSError as error:
        message = f"http: cannot listen on {config.host}:{config.port}: {error.strerror}"
        raise ConflictError("cannot_listen", message) from None
    for listening in listener.sockets:
        # Connections inherit it: the kernel ends one whose peer takes nothing for this long.
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNREAD_LIMIT_S * 1000)
    return listener


def _make_room(
    oldest_first: list[web.RequestHandler], busy: set[web.RequestHandler], most: int
) -> None:
    excess = len(oldest_first) + 1 - most
    for connection in oldest_first:
        if excess <= 0:
            return
        if connection not in busy:
            excess -= 1
            if connection.transport:
                connection.transport.abort()


def when_sent(callback: Callable[[], object]) -> None:
    """Calls back when this request's task ends. A file is sent after its handler has returned."""
    if task := asyncio.current_task():
        task.add_done_callback(lambda _: callback())


def reset(transport: asyncio.Transport | None) -> None:
    """Ends a connection at once, and drops what the kernel has yet to send on it."""
    if transport and not transport.is_closing():
        no_lingering = struct.pack("ii", True, 0)
        transport.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, no_lingering
        )
    if transport:
        transport.abort()
