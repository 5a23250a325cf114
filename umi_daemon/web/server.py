"""What the daemon's and the fleet's servers share: access, errors, limits and the OpenAPI route."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from umi_daemon.model.config import HttpConfig
from umi_daemon.model.errors import ConflictError
from umi_daemon.web.access import Access
from umi_daemon.web.api import MAX_BODY_BYTES, SERVICES, Route, Routes, answer_errors
from umi_daemon.web.openapi import describe

SHUTDOWN_S = 0.5  # open previews and downloads are cut after this
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; "
        "media-src blob:; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def build_application(
    declared: Iterable[Route], services: object, config: HttpConfig, data_dir: Path
) -> web.Application:
    access = Access(config, data_dir)
    routes = Routes([*declared, *access.routes])

    @routes.get("/openapi.json")
    async def openapi() -> web.Response:
        """This document."""
        return web.json_response(await asyncio.to_thread(describe, routes))

    application = web.Application(
        middlewares=[answer_errors, access.guard], client_max_size=MAX_BODY_BYTES
    )
    application[SERVICES] = services
    application.add_routes(web.route(route.method, route.path, route.handle) for route in routes)
    application.on_response_prepare.append(_add_headers)
    return application


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


@asynccontextmanager
async def serving(application: web.Application, config: HttpConfig) -> AsyncIterator[str]:
    """Listens for as long as the block runs, and gives the address."""
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=SHUTDOWN_S)
    await runner.setup()
    try:
        site = web.TCPSite(runner, config.host, config.port)
        try:
            await site.start()
        except OSError as error:
            message = f"http: cannot listen on {config.host}:{config.port}: {error.strerror}"
            raise ConflictError("cannot_listen", message) from None
        yield site.name
    finally:
        await runner.cleanup()
