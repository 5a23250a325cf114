"""Preferences, voice, the operator's guide and the log."""

from asyncio import to_thread

from aiohttp import hdrs, web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.status import gather_status
from umi_daemon.catalog.models import Page
from umi_daemon.control.lights import LEGEND
from umi_daemon.control.messages import Prompt
from umi_daemon.control.preferences import Preferences
from umi_daemon.devices.speaker import Playback
from umi_daemon.doctor.bundle import make_bundle
from umi_daemon.doctor.device_checks import check_calibration, check_devices
from umi_daemon.model.base import Model
from umi_daemon.model.errors import NotFoundError
from umi_daemon.model.logs import read_lines
from umi_daemon.model.text import LANGUAGES, Language
from umi_daemon.web.api import Paging, Routes

routes = Routes()


class LightStep(Model):
    rgb: tuple[int, int, int]
    blink_ms: int
    breathe_ms: int
    duration_ms: int  # 0 lasts as long as its cause


class Guide(Model):
    prompts: dict[str, dict[Language, str]]  # by name
    lights: dict[str, list[LightStep]]


@routes.patch("/preferences")
async def change_preferences(backpack: Backpack, body: Preferences) -> Preferences:
    """Sets the operator's name or the voice. Fields that are left out stay as they are."""
    await backpack.choices.change(**body.model_dump(exclude_unset=True))
    backpack.feedback.warm_voice()
    return backpack.choices.preferences


@routes.get("/guide")
async def guide() -> Guide:
    """The voice prompts and LED patterns, from the tables that drive them."""
    return Guide(
        prompts={
            prompt.name.lower(): {each: prompt.value.within(each) for each in LANGUAGES}
            for prompt in Prompt
        },
        lights={
            name: [
                LightStep(
                    rgb=light.colour.value,
                    blink_ms=light.blink_ms,
                    breathe_ms=light.breathe_ms,
                    duration_ms=duration_ms,
                )
                for light, duration_ms in steps
            ]
            for name, steps in LEGEND.items()
        },
    )


@routes.post("/voice/{name}/preview")
async def preview_prompt(backpack: Backpack, name: str) -> Playback:
    """Plays one of the guide's prompts, and says where it went or why it could not."""
    prompt = Prompt.__members__.get(name.upper())
    if prompt is None:
        raise NotFoundError("no_such_prompt", "There is no such prompt.")
    chosen = backpack.choices.current
    text = prompt.value.within(chosen.language)
    return await backpack.speaker.preview(text, chosen.language, chosen.volume)


@routes.post("/devices/refresh")
async def refresh_devices(backpack: Backpack) -> None:
    """Reconnects the cameras that are offline, now."""
    backpack.rig.cameras.refresh()


@routes.get("/logs")
async def read_log(backpack: Backpack, query: Paging) -> Page[str]:
    """The last lines of the daemon's log. `offset` counts back from its end."""
    lines = await to_thread(read_lines, backpack.config.data_dir)
    stop = max(len(lines) - query.offset, 0)
    return Page[str](items=lines[max(stop - query.limit, 0) : stop], total=len(lines))


@routes.get("/diagnostics")
async def diagnostics(backpack: Backpack) -> web.Response:
    """A ZIP of the status, configuration, calibration, versions and logs, with no secrets."""
    status, settings = gather_status(backpack), backpack.selection.settings
    findings = [
        *check_devices(status.devices, settings),
        *check_calibration(status.devices, settings, backpack.rig.calibration),
    ]
    return web.Response(
        body=await to_thread(make_bundle, backpack.config, status, findings),
        content_type="application/zip",
        headers={hdrs.CONTENT_DISPOSITION: 'attachment; filename="umi-diagnostics.zip"'},
    )
