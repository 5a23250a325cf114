"""Serves the built console."""

from pathlib import Path

from aiohttp import hdrs, web

from umi_daemon.model.errors import NotFoundError

STATIC = Path(__file__).with_name("static")


def add_console(application: web.Application, page: str = "index.html") -> None:
    """Serves `page` at the root, with the files that it loads."""

    async def root(request: web.Request) -> web.FileResponse:
        if not (STATIC / page).exists():
            raise NotFoundError("console_not_built", "The console is not built. Run `make setup`.")
        return web.FileResponse(STATIC / page, headers={hdrs.CACHE_CONTROL: "no-cache"})

    application.router.add_get("/", root)
    application.router.add_get(r"/assets/{name:\w[\w.-]{0,127}}", _asset)


async def _asset(request: web.Request) -> web.FileResponse:
    """An asset's name holds the hash of its content, so a browser may keep it for good."""
    path = STATIC / "assets" / request.match_info["name"]
    if not path.exists():
        raise web.HTTPNotFound
    return web.FileResponse(path, headers={hdrs.CACHE_CONTROL: "max-age=31536000, immutable"})
