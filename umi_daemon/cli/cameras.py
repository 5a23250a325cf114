"""`umi cameras`: exposure, white balance and the like, on a running daemon."""

from pathlib import Path
from typing import Annotated

from pydantic import ValidationError
from typer import Argument, Exit, Typer, echo

from umi_daemon.cli.options import DEFAULT_URL, DaemonUrl, Token
from umi_daemon.client.connection import Connection, Json
from umi_daemon.model.camera_settings import (
    CameraControls,
    Control,
    RigControls,
    SavedCameraSettings,
    SettingsChange,
)
from umi_daemon.model.errors import InvalidInputError, describe_invalid
from umi_daemon.model.files import read_json, write_json
from umi_daemon.model.slots import CAMERA_GROUPS, GRIPPER_SLOTS

GROUPS = {"all": GRIPPER_SLOTS, **{name: CAMERA_GROUPS[name] for name in ("wrist", "tactile")}}
STATES = {
    "offline": "offline; it gets its settings when it connects",
    "stream": "a network stream; change its settings at its server",
    "unused": "not in use; it gets its settings with a task that records it",
}

Which = Annotated[str, Argument(metavar="CAMERA", help="A slot, or wrist, tactile or all.")]
File = Annotated[Path, Argument(metavar="FILE", help="A JSON file of settings by slot.")]

cameras = Typer(help="See, change, save and apply the cameras' settings.", no_args_is_help=True)


@cameras.command()
def show(which: Which = "all", url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """List each camera's settings. A star marks those that the backpack applies."""
    slots = _slots(which)
    for slot, camera in _of(Connection(url, token).get("/camera_settings"), slots).items():
        echo(f"{slot}: {STATES[camera.state]}" if camera.state in STATES else slot)
        for name, control in camera.controls.items():
            star = "*" if name in camera.asked else " "
            echo(f" {star} {name:27}{control.value:6}  {_range(control)}")
        for name, value in () if camera.controls else camera.asked.items():
            echo(f" * {name:27}{value:6}")
        for unmet in camera.unmet:
            echo(f" ! {unmet.setting}: {unmet.message}")


@cameras.command("set")
def change(
    which: Which,
    settings: Annotated[list[str], Argument(metavar="NAME=VALUE...", help="As `show` lists them.")],
    url: DaemonUrl = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Change settings. It stops at the first camera that refuses one."""
    try:
        body = SettingsChange.model_validate(
            {"values": dict(s.partition("=")[::2] for s in settings)}
        )
    except ValidationError as error:
        message = f"give NAME=VALUE; {describe_invalid(error)}"
        raise InvalidInputError("invalid_option", message) from None
    for slot in _slots(which):
        Connection(url, token).call("PATCH", f"/camera_settings/slots/{slot}", body.model_dump())
        echo(f"{slot}: set and read back")


@cameras.command()
def save(file: File, url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """Write all that the cameras have now to a file."""
    saved = SavedCameraSettings.model_validate(Connection(url, token).get("/camera_settings/file"))
    write_json(file, saved)
    echo(f"Wrote the settings of {len(saved.cameras)} cameras to {file}.")


@cameras.command()
def apply(file: File, url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """Give each camera the settings of its slot in a file. Exits with 1 if any is not in force."""
    settings = read_json(file, SavedCameraSettings)
    answer = Connection(url, token).call("PUT", "/camera_settings/file", settings.model_dump())
    applied = _of(answer, tuple(settings.cameras))
    for slot, camera in applied.items():
        taken = f"{len(camera.asked) - len(camera.unmet)} of {len(camera.asked)} set and read back"
        echo(f"{slot}: {STATES.get(camera.state, taken)}")
        for unmet in camera.unmet:
            echo(f" ! {unmet.setting}: {unmet.message}")
    if any(each.unmet or (each.asked and each.state in STATES) for each in applied.values()):
        raise Exit(1)


@cameras.command()
def reset(which: Which, url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """Go back to the cameras' own defaults."""
    for slot in _slots(which):
        Connection(url, token).call("DELETE", f"/camera_settings/slots/{slot}")
        echo(f"{slot}: reset")


def _slots(which: str) -> tuple[str, ...]:
    known = GROUPS | {slot: (slot,) for slot in GRIPPER_SLOTS}
    if slots := known.get(which.strip().lower()):
        return slots
    raise InvalidInputError("invalid_option", f"{which}: no such camera; use {', '.join(known)}")


def _of(answer: Json, slots: tuple[str, ...]) -> dict[str, CameraControls]:
    every = RigControls.model_validate(answer).cameras
    return {slot: camera for slot, camera in every.items() if slot in slots}


def _range(control: Control) -> str:
    if control.locked:
        return "decided by the camera"
    allowed = " or ".join(map(str, control.choices)) or f"{control.minimum} to {control.maximum}"
    return f"{allowed}, default {control.default}"
