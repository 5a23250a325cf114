"""The daemon's state and pictures, asked for or pushed."""

from aiohttp import web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.motion import Motion, gather_motion
from umi_daemon.backpack.status import Status, gather_status
from umi_daemon.web.api import Routes
from umi_daemon.web.preview.previews import Previews
from umi_daemon.web.updates import Updates
from umi_daemon.web.viewers import serve_viewer

routes = Routes()


@routes.get("/status")
async def status(backpack: Backpack) -> Status:
    """The state, the gates in order, the cameras and the take's counters."""
    return gather_status(backpack)


@routes.get("/motion")
async def motion(backpack: Backpack) -> Motion:
    """The head's and the hands' poses, and the jaws' openings."""
    return gather_motion(backpack)


@routes.get("/live")
async def live(updates: Updates, request: web.Request) -> web.WebSocketResponse:
    """A WebSocket that pushes `{"status": ...}` and, 20 times a second, `{"motion": ...}`."""
    return await serve_viewer(request, updates.push)


@routes.get("/preview")
async def preview(previews: Previews, request: web.Request) -> web.WebSocketResponse:
    """A WebSocket that answers each message with the cameras' newest pictures."""
    return await previews.watch(request)
