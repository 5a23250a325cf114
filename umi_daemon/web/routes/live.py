"""The daemon's state, asked for or pushed."""

import asyncio
from collections.abc import Callable
from functools import partial

from aiohttp import web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.status import Status, gather_status
from umi_daemon.model.base import Model
from umi_daemon.web.api import Routes
from umi_daemon.web.motion import Motion, gather_motion
from umi_daemon.web.viewers import serve_viewer

MOTION_EVERY_S = 0.05
STATUS_EVERY_S = 0.5

routes = Routes()


class _Shared:
    """A message that is made once for each occasion, however many viewers get it."""

    def __init__(self, name: str, gather: Callable[[Backpack], Model]) -> None:
        self._name = name
        self._gather = gather
        self._occasion: object = None
        self._message = ""

    def message(self, backpack: Backpack, occasion: object) -> str:
        if occasion != self._occasion:
            self._message = f'{{"{self._name}":{self._gather(backpack).model_dump_json()}}}'
            self._occasion = occasion
        return self._message

    def forget(self) -> None:
        self._occasion = None


_status = _Shared("status", gather_status)
_motion = _Shared("motion", lambda backpack: gather_motion(backpack, backpack.clock.now_ns()))


@routes.get("/status")
async def status(backpack: Backpack) -> Status:
    """The state, the gates in order, the cameras and the take's counters."""
    return gather_status(backpack)


@routes.get("/motion")
async def motion(backpack: Backpack) -> Motion:
    """The head's and the hands' poses, and the jaws' openings."""
    return gather_motion(backpack, backpack.clock.now_ns())


@routes.get("/live")
async def live(backpack: Backpack, request: web.Request) -> web.WebSocketResponse:
    """A WebSocket that pushes `{"status": ...}` and, 20 times a second, `{"motion": ...}`."""
    return await serve_viewer(request, partial(_push, backpack))


async def _push(backpack: Backpack, socket: web.WebSocketResponse) -> None:
    """Each message is made when the last has gone out, so a slow viewer builds up no queue."""
    controller, selection = backpack.controller, backpack.selection
    shown = None
    _status.forget()  # a newcomer starts from the present
    while True:
        beat = backpack.clock.now_s() // STATUS_EVERY_S
        news = (controller.state, controller.refusal, selection.revision, selection.target, beat)
        if news != shown:
            shown = news
            await socket.send_str(_status.message(backpack, news))
        await socket.send_str(_motion.message(backpack, backpack.clock.now_s() // MOTION_EVERY_S))
        await asyncio.sleep(MOTION_EVERY_S)
