"""Preferences, voice, the operator's guide and the log."""

from asyncio import to_thread

from aiohttp import hdrs, web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.guide import Guide, make_guide
from umi_daemon.backpack.status import gather_diagnostics
from umi_daemon.catalog.models import Page
from umi_daemon.control.preferences import Preferences
from umi_daemon.devices.speaker import PlayResult
from umi_daemon.model.logs import read_lines
from umi_daemon.web.api import Paging, Routes

routes = Routes()


@routes.patch("/preferences")
async def change_preferences(backpack: Backpack, body: Preferences) -> Preferences:
    """Sets the operator's name or the voice. Fields that are left out stay as they are."""
    return await backpack.change_preferences(body)


@routes.get("/guide")
async def guide() -> Guide:
    """The voice prompts, tones and LED patterns, from the tables that drive them."""
    return make_guide()


@routes.post("/voice/{name}/preview")
async def preview_prompt(backpack: Backpack, name: str) -> PlayResult:
    """Plays one of the guide's prompts or tones, and says where it went or why it could not."""
    return await backpack.play_prompt(name)


@routes.post("/devices/refresh")
async def refresh_devices(backpack: Backpack) -> None:
    """Reconnects the cameras that are offline, now."""
    backpack.rig.cameras.refresh()


@routes.get("/logs")
async def read_log(backpack: Backpack, query: Paging) -> Page[str]:
    """The last lines of the daemon's log. `offset` counts back from its end."""
    lines = await to_thread(read_lines, backpack.config.state_folder)
    stop = max(len(lines) - query.offset, 0)
    return Page[str](items=lines[max(stop - query.limit, 0) : stop], total=len(lines))


@routes.get("/diagnostics")
async def diagnostics(backpack: Backpack) -> web.Response:
    """A ZIP of the status, configuration, calibration, versions and logs, with no secrets."""
    return web.Response(
        body=await gather_diagnostics(backpack),
        content_type="application/zip",
        headers={hdrs.CONTENT_DISPOSITION: 'attachment; filename="umi-diagnostics.zip"'},
    )
