"""The daemon's state, asked for or pushed."""

import asyncio
import time
from contextlib import suppress

from aiohttp import web

from umi_daemon.web.api import Routes
from umi_daemon.web.motion import Motion, gather_motion
from umi_daemon.web.services import Services
from umi_daemon.web.status import Status, gather_status

MOTION_EVERY_S = 0.05
STATUS_EVERY_S = 0.5
MAX_INCOMING_BYTES = 1024  # a console has nothing to say here

routes = Routes()


@routes.get("/status")
async def status(services: Services) -> Status:
    """The state, the gates in order, the cameras and the take's counters."""
    return gather_status(services)


@routes.get("/motion")
async def motion(services: Services) -> Motion:
    """The head's and the hands' poses, and the jaws' openings."""
    return gather_motion(services, time.monotonic_ns())


@routes.get("/live")
async def live(services: Services, request: web.Request) -> web.WebSocketResponse:
    """A WebSocket that pushes `{"status": ...}` and, 20 times a second, `{"motion": ...}`."""
    socket = web.WebSocketResponse(heartbeat=10, compress=False, max_msg_size=MAX_INCOMING_BYTES)
    await socket.prepare(request)
    async with asyncio.TaskGroup() as tasks:
        pushing = tasks.create_task(_push(services, socket))
        async for _ in socket:
            pass
        pushing.cancel()
    return socket


async def _push(services: Services, socket: web.WebSocketResponse) -> None:
    """Each message is made when the last has gone out, so a slow viewer builds up no queue."""
    controller, selection = services.controller, services.selection
    shown = None
    with suppress(ConnectionError):
        while True:
            beat = time.monotonic() // STATUS_EVERY_S
            news = (
                controller.state,
                controller.refusal,
                selection.revision,
                selection.target,
                beat,
            )
            if news != shown:
                shown = news
                await socket.send_str(f'{{"status":{gather_status(services).model_dump_json()}}}')
            poses = gather_motion(services, time.monotonic_ns())
            await socket.send_str(f'{{"motion":{poses.model_dump_json()}}}')
            await asyncio.sleep(MOTION_EVERY_S)
