"""Settings, the data disk, and the machine's date and power."""

from typing import Annotated, Literal

from aiohttp import web
from pydantic import BeforeValidator, Field

from umi_daemon.backpack.administration import Administration, MachineState
from umi_daemon.backpack.data_disk import DisksState
from umi_daemon.backpack.restart import RestartState
from umi_daemon.backpack.settings import SettingsChoices, SettingsState
from umi_daemon.model.base import Identifier, Model, Name
from umi_daemon.model.console_settings import ConsoleSettings
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.text import Text
from umi_daemon.system.machine import PowerAction
from umi_daemon.web.api import Routes

NAME_IN_USE = Text(
    "This browser reaches the backpack as {name}. Open it by another address to remove that name."
)

routes = Routes()


class DiskChoice(Model):
    id: Identifier
    leave_takes: bool = Field(default=False, description="Those on the present disk go unlisted")


class Erasure(Model):
    confirm: Annotated[Literal["erase"], BeforeValidator(lambda word: str(word).strip().lower())]


class Date(Model):
    time_s: float = Field(ge=1.7e9, le=4e9, description="Since 1970")
    zone: Name = Field(description="Such as Europe/Paris")


class Power(Model):
    action: PowerAction


@routes.get("/settings")
async def read_settings(administration: Administration) -> SettingsState:
    """The settings, which of them the configuration file fixes, and any restart that is due."""
    return administration.settings.state


@routes.get("/settings/choices")
async def read_choices(administration: Administration) -> SettingsChoices:
    """The sound cards, encoders and cameras that this backpack has."""
    return await administration.settings.choices()


@routes.patch("/settings")
async def change_settings(
    administration: Administration, body: ConsoleSettings, request: web.Request, asker: str
) -> SettingsState:
    """Changes the settings that are given, and restarts the daemon between takes."""
    name, present = request.url.host, administration.settings.state.values.host_names
    if "host_names" in body.model_fields_set and name in {*present} - {*(body.host_names or ())}:
        raise ConflictError("name_in_use", NAME_IN_USE.format(name=name))
    return await administration.settings.change(body, asker)


@routes.delete("/settings/unusable")
async def discard_unusable_settings(administration: Administration) -> SettingsState:
    """Forgets the stored settings that are damaged, or that only a newer version knows."""
    return await administration.settings.discard_unusable()


@routes.get("/restart")
async def read_restart(administration: Administration) -> RestartState:
    """Whether a restart is due, and what it waits for. After it, `run_id` is another."""
    return administration.restart.state


@routes.post("/restart")
async def restart(administration: Administration, asker: str) -> RestartState:
    """Restarts the daemon without waiting for jobs, which begin again afterwards."""
    return await administration.restart_now(asker)


@routes.get("/disks")
async def list_disks(administration: Administration) -> DisksState:
    """The disks that could hold the recordings, and which one does."""
    return await administration.data_disk.state()


@routes.post("/disks/{disk_id}/open")
async def open_disk(administration: Administration, disk_id: Identifier) -> DisksState:
    """Mounts a disk, so that its free space and its takes are known."""
    await administration.data_disk.open(disk_id)
    return await administration.data_disk.state()


@routes.post("/disks/{disk_id}/eject")
async def eject_disk(administration: Administration, disk_id: Identifier) -> DisksState:
    """Unmounts a disk other than the data disk, so that it can be unplugged."""
    await administration.data_disk.eject(disk_id)
    return await administration.data_disk.state()


@routes.post("/disks/{disk_id}/format")
async def format_disk(
    administration: Administration, disk_id: Identifier, body: Erasure, asker: str
) -> DisksState:
    """Erases a blank, FAT, exFAT or NTFS disk that holds no recording. Its id then changes."""
    await administration.data_disk.format(disk_id, asker)
    return await administration.data_disk.state()


@routes.put("/data-disk")
async def choose_disk(administration: Administration, body: DiskChoice, asker: str) -> RestartState:
    """Chooses the data disk, or `system`, and restarts the daemon."""
    await administration.data_disk.choose(body.id, body.leave_takes, asker)
    return administration.restart.state


@routes.get("/machine")
async def read_machine(administration: Administration) -> MachineState:
    """The machine's date, and whether the console may change that and the power."""
    return await administration.machine_state()


@routes.put("/machine/date")
async def set_date(administration: Administration, body: Date, asker: str) -> MachineState:
    """Sets the time zone, and the clock unless a time server has set it."""
    await administration.set_date(body.time_s, body.zone, asker)
    return await administration.machine_state()


@routes.post("/machine/power")
async def power(administration: Administration, body: Power, asker: str) -> None:
    """Switches the backpack off, or reboots it. Jobs begin again at the next start."""
    await administration.power(body.action, asker)
