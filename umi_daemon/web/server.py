"""What the daemon's and the fleet's servers share: access, errors, limits and the OpenAPI route."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, closing
from functools import cache
from pathlib import Path

from aiohttp import web, web_fileresponse
from aiohttp.http import HttpProcessingError

from umi_daemon.model.clock import Clock
from umi_daemon.model.config import HttpConfig
from umi_daemon.web.access import Access, HostNames, SpokenCodes
from umi_daemon.web.api import CLOCK, PARTS, Route, Routes, answer_errors
from umi_daemon.web.bodies import URDF_BODY_BYTES
from umi_daemon.web.connections import BUSY, listen
from umi_daemon.web.lanes import Lanes
from umi_daemon.web.openapi import describe
from umi_daemon.web.redirect import redirecting

# `sendfile` reads the disk on the event loop, and cannot be broken off. Without it a thread reads.
# The public switch, AIOHTTP_NOSENDFILE, is read only as aiohttp is first imported.
web_fileresponse.NOSENDFILE = True  # type: ignore[misc]

log = logging.getLogger(__name__)
# The report of a malformed request quotes it, tokens and all, and anyone could fill the log so.
MALFORMED = (HttpProcessingError, web.RequestPayloadError)
log.addFilter(lambda line: not (line.exc_info and isinstance(line.exc_info[1], MALFORMED)))

ACCESS = web.AppKey("access", Access)
OPENAPI_PAUSE_S = 0.003
SHUTDOWN_S = 0.5  # open previews and downloads are cut after this
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def build_application(
    declared: Iterable[Route],
    parts: dict[str, object],
    config: HttpConfig,
    state_folder: Path,
    clock: Clock,
    is_recording: Callable[[], bool] = lambda: False,
    redeem_spoken: SpokenCodes = lambda code, address: False,
    host_names: HostNames = tuple,
) -> web.Application:
    access = Access(config, state_folder, redeem_spoken, host_names)
    routes = Routes([*declared, *access.routes])
    lanes = Lanes(is_recording)
    document = cache(lambda: json.dumps(describe(routes, lambda: clock.sleep(OPENAPI_PAUSE_S))))

    @routes.get("/openapi.json")
    async def openapi() -> web.Response:
        """This document."""
        return web.json_response(text=await asyncio.to_thread(document))

    application = web.Application(
        middlewares=[answer_errors, lanes.pace_refusals, access.guard, lanes.admit],
        client_max_size=URDF_BODY_BYTES,
    )
    application[PARTS] = parts | {"access": access}
    application[ACCESS] = access
    application[CLOCK] = clock
    application[BUSY] = set()
    application.cleanup_ctx.append(access.enforcing)
    application.add_routes(web.route(route.method, route.path, route.handle) for route in routes)
    application.on_response_prepare.append(_add_headers)
    return application


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


@asynccontextmanager
async def serving(application: web.Application, config: HttpConfig) -> AsyncIterator[str]:
    """Listens for as long as the block runs, and gives the address."""
    runner = web.AppRunner(
        application, logger=log, access_log=None, shutdown_timeout=SHUTDOWN_S, auto_decompress=False
    )
    await runner.setup()
    assert runner.server
    try:
        with closing(await listen(runner.server, config, application[BUSY])) as listener:
            port = listener.sockets[0].getsockname()[1]
            config = config.model_copy(update={"port": port})
            async with redirecting(config, application[ACCESS], log):
                yield config.url_at(config.host)
    finally:
        await runner.cleanup()
