"""Sends a browser on to the console's port, so that a person need only type the address."""

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from http import HTTPStatus

from aiohttp import hdrs, web

from umi_daemon.model.config import HttpConfig
from umi_daemon.model.errors import ConflictError
from umi_daemon.web.access import Access, dialled_address, host_of
from umi_daemon.web.connections import listen

MAX_CONNECTIONS = 32

log = logging.getLogger(__name__)


@asynccontextmanager
async def redirecting(
    config: HttpConfig, access: Access, logger: logging.Logger
) -> AsyncIterator[None]:
    """If the port is busy or forbidden, the console is still reached at its own."""

    async def redirect(request: web.BaseRequest) -> web.Response:
        host = host_of(request) if access.is_our_host(request) else dialled_address(request)
        location = {hdrs.LOCATION: f"{config.url_at(host)}/"}
        response = web.Response(status=HTTPStatus.FOUND, headers=location)
        response.force_close()
        return response

    async with AsyncExitStack() as stack:
        if config.redirect_port not in (None, config.port):
            server = web.Server(redirect, logger=logger, access_log=None, auto_decompress=False)
            stack.push_async_callback(server.shutdown, 0.1)
            beside = config.model_copy(update={"port": config.redirect_port})
            try:
                stack.enter_context(closing(await listen(server, beside, set(), MAX_CONNECTIONS)))
            except ConflictError as error:
                log.warning("%s. Browsers must add :%d to the address", error, config.port)
        yield
