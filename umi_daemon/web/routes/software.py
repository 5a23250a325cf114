"""Updates of the backpack's software."""

import asyncio
from collections.abc import AsyncIterator

from aiohttp import web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.software import Offer, UpdateStatus
from umi_daemon.system.updates.bundle import MAX_HEAD_BYTES, PIECE_BYTES
from umi_daemon.web.api import Routes
from umi_daemon.web.bodies import BODY_TIMEOUT_S

routes = Routes()


@routes.get("/update")
async def update_status(backpack: Backpack) -> UpdateStatus:
    """The running and the previous version, a change that is under way, and how the last ended."""
    return await backpack.software.status()


@routes.post("/update/check")
async def check_bundle(backpack: Backpack, request: web.Request) -> Offer:
    """Says whether a bundle would be accepted. The body is its first 4,096 bytes."""
    return await backpack.software.check((await request.read())[:MAX_HEAD_BYTES])


@routes.put("/update/bundle")
async def install_bundle(backpack: Backpack, request: web.Request, asker: str) -> UpdateStatus:
    """Uploads the bundle that is the body, and begins to install it. The daemon will restart."""
    return await backpack.software.install(_pieces(request), asker)


@routes.post("/update/back")
async def step_back(backpack: Backpack, asker: str) -> UpdateStatus:
    """Begins to step back to the previous version. The daemon will restart."""
    return await backpack.software.step_back(asker)


async def _pieces(request: web.Request) -> AsyncIterator[bytes]:
    while True:
        try:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                piece = await request.content.read(PIECE_BYTES)
        except TimeoutError:
            raise web.HTTPRequestTimeout(text=f"Nothing arrived for {BODY_TIMEOUT_S} s.") from None
        except web.RequestPayloadError:
            raise web.HTTPBadRequest(text="The body is malformed.") from None
        if not piece:
            return
        yield piece
