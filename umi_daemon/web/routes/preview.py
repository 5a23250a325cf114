"""Live pictures."""

from aiohttp import web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.web.api import Routes

routes = Routes()


@routes.get("/preview")
async def preview(backpack: Backpack, request: web.Request) -> web.WebSocketResponse:
    """A WebSocket that answers each message with the cameras' newest pictures."""
    return await backpack.previews.watch(request)
