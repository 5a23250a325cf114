"""Live pictures."""

from aiohttp import web

from umi_daemon.web.api import Routes
from umi_daemon.web.services import Services

routes = Routes()


@routes.get("/preview")
async def preview(services: Services, request: web.Request) -> web.WebSocketResponse:
    """A WebSocket that answers each message with the cameras' newest pictures."""
    return await services.previews.watch(request)
