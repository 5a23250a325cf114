"""The WebSocket of one viewer, which may say little and can be disconnected."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import WSMsgType, web

from umi_daemon.web.api import CLOCK
from umi_daemon.web.connections import reset

HEARTBEAT_S = 20  # a viewer that does not answer within half as long again has gone
MAX_MESSAGE_BYTES = 1024
MESSAGES_A_SECOND = 100  # a console pulls the preview 15 times
CLOSING_S = 0.2
SOCKET = web.RequestKey("socket", web.WebSocketResponse)


async def serve_viewer(
    request: web.Request,
    send: Callable[[web.WebSocketResponse], Awaitable[None]],
    on_message: Callable[[], None] = lambda: None,
) -> web.WebSocketResponse:
    """Runs `send` until the viewer has left."""
    socket = web.WebSocketResponse(
        heartbeat=HEARTBEAT_S, compress=False, max_msg_size=MAX_MESSAGE_BYTES, autoping=False
    )
    await socket.prepare(request)
    request[SOCKET] = socket

    async def keep_sending() -> None:
        with suppress(ConnectionError):
            await send(socket)

    async with asyncio.TaskGroup() as tasks:
        sending = tasks.create_task(keep_sending())
        with suppress(ConnectionError):
            await _listen(request, socket, on_message)
        sending.cancel()
    return socket


async def _listen(
    request: web.Request, socket: web.WebSocketResponse, on_message: Callable[[], None]
) -> None:
    heard_s: deque[float] = deque(maxlen=MESSAGES_A_SECOND + 1)
    async for message in socket:
        heard_s.append(request.app[CLOCK].now_s())
        if len(heard_s) > MESSAGES_A_SECOND and heard_s[-1] - heard_s[0] < 1:
            reset(request.transport)  # a polite close would first read all that it has sent
            return
        if message.type is WSMsgType.PING:
            await socket.pong(message.data)
        elif message.type is not WSMsgType.PONG:
            on_message()


async def disconnect(request: web.Request, code: int, reason: str) -> None:
    """Ends whatever is being sent in answer to `request`. A viewer is told why."""
    transport = request.transport
    if (socket := request.get(SOCKET)) is not None:
        with suppress(TimeoutError):
            closing = socket.close(code=code, message=reason.encode(), drain=False)
            await asyncio.wait_for(closing, CLOSING_S)
        if transport and not transport.get_write_buffer_size():
            return
    reset(transport)
