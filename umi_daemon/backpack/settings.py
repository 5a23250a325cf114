"""Shows and stores the settings that are made in the console. A restart puts them in force."""

import asyncio
import logging
import os
from collections.abc import Callable
from typing import Any

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.restart import Restart, RestartState
from umi_daemon.control.notices import Notice
from umi_daemon.devices.cameras.roles import serial_of
from umi_daemon.devices.discovery import usb_cameras
from umi_daemon.export.plan.options import AUTO_ENCODER
from umi_daemon.model.addresses import public_part
from umi_daemon.model.base import Model
from umi_daemon.model.config import CameraConfig, MqttConfig
from umi_daemon.model.console_settings import (
    NAMES,
    CameraSettings,
    ConsoleSettings,
    FleetSettings,
    key_of,
    with_secrets,
)
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.model.layers import SETTINGS_FILE, Layers, load_layers, store_settings
from umi_daemon.model.text import Text, joined
from umi_daemon.processes.child import Reporter
from umi_daemon.system.machine import SoundCard, sound_cards

FIXED = Text("The file {file} sets {key}, so it cannot be changed here. Remove it there first.")
UNUSABLE = Text(
    "Some settings could not be read, so their defaults apply. Check them under System, Settings."
)
PASSWORD_AGAIN = Text(
    "Type the fleet's password again. The saved one is only ever sent to the broker that it was "
    "given for, with the same user and encryption."
)
NOT_REPORTING = "It reports once it has restarted, and while it has its data disk"
SHARED_CAMERA = Text("The camera {serial} cannot serve two slots. Free its other slot first.")
NO_SUCH_ENCODER = Text("The encoder “{value}” does not work here. Choose one of: {offered}.")
NO_SOUND_CARD = Text("No sound card “{value}” is connected. Plug it in, and choose it again.")
TOO_MANY_WORKERS = Text("This backpack has {cores} cores, so give at most that many workers.")

log = logging.getLogger(__name__)


class ShownFleet(Model):
    host: str
    port: int
    username: str | None
    has_password: bool
    tls: bool
    ca_certificate: str | None
    accept_assignments: bool


class ShownSettings(Model):
    """As they are saved, or fixed, or else by default."""

    name: str
    host_names: list[str]
    disk_limit_percent: float
    prepared_cache_gb: float
    sound_card: str | None
    export_workers: int | None
    export_encoder: str
    prepare_between_takes: bool
    headset_announce: bool
    fleet: ShownFleet | None
    cameras: dict[str, CameraConfig]


class SettingsState(Model):
    values: ShownSettings
    fixed: list[str]  # by the file; a camera is named as `cameras.<slot>`
    file: str
    unusable: list[str]  # stored, but damaged or of a newer version
    fleet_problem: str | None  # why the broker is not reached
    restart: RestartState


class SettingsChoices(Model):
    sound_cards: list[SoundCard]
    encoders: list[str]  # that work here
    cores: int
    camera_serials: list[str]  # on USB


class Settings:
    def __init__(self, backpack: Backpack, layers: Layers, restart: Restart) -> None:
        self._backpack, self._restart = backpack, restart
        self._in_force = self._layers = layers
        self._changing = asyncio.Lock()
        self._encoders: list[str] = []
        self.fleet_problem: Callable[[], str | None] = lambda: NOT_REPORTING
        backpack.warning_sources.append(self._warnings)

    @property
    def state(self) -> SettingsState:
        layers = self._layers
        config, is_named = layers.config, "device_id" in layers.config.model_fields_set
        values = ShownSettings(
            name=(config if is_named else self._backpack.config).device_id,
            host_names=config.http.names,
            disk_limit_percent=config.disk.limit_percent,
            prepared_cache_gb=config.disk.prepared_cache_gb,
            sound_card=None if layers.fixes("voice.player") else layers.settings.get("sound_card"),
            export_workers=config.export.workers,
            export_encoder=config.export.encoder,
            prepare_between_takes=config.export.prepare_between_takes,
            headset_announce=config.headset.announce,
            fleet=_shown(config.mqtt) if config.mqtt else None,
            cameras=config.cameras,
        )
        return SettingsState(
            values=values,
            fixed=[name for name in NAMES if layers.fixes(key_of(name))],
            file=str(layers.path),
            unusable=list(layers.unusable),
            fleet_problem=self.fleet_problem() if config.mqtt else None,
            restart=self._restart.state,
        )

    async def choices(self) -> SettingsChoices:
        return SettingsChoices(
            sound_cards=await asyncio.to_thread(sound_cards),
            encoders=await self._working_encoders(),
            cores=_cores(),
            camera_serials=sorted(
                {serial_of(each) for each in await asyncio.to_thread(usb_cameras)}
            ),
        )

    async def change(self, change: ConsoleSettings, asker: str) -> SettingsState:
        """All of it, or none."""
        await self._require_offered(change)
        async with self._changing, self._backpack.controller.between_takes():
            # Afresh: a file that has been edited since must not surprise the restart.
            layers = await asyncio.to_thread(load_layers, self._layers.path)
            changes = {name: _completed(name, value, layers) for name, value in change.entries()}
            _require_allowed(changes, layers)
            log.info("%s changes the settings: %s", asker, ", ".join(sorted(changes)))
            await self._store({name: with_secrets(value) for name, value in changes.items()})
        return self.state

    async def discard_unusable(self) -> SettingsState:
        async with self._changing:
            await self._store(dict.fromkeys(self._layers.unusable))
        return self.state

    async def _store(self, changes: dict[str, Any]) -> None:
        await asyncio.to_thread(store_settings, self._layers.config.state_folder, changes)
        self._layers = await asyncio.to_thread(load_layers, self._layers.path)
        if self._layers.settings != self._in_force.settings:
            self._restart.ask("the settings have changed")

    async def _require_offered(self, change: ConsoleSettings) -> None:
        if (change.export_workers or 0) > _cores():
            raise _not_offered(TOO_MANY_WORKERS.format(cores=_cores()))
        card, encoder = change.sound_card, change.export_encoder or AUTO_ENCODER
        if card and card not in {each.id for each in await asyncio.to_thread(sound_cards)}:
            raise _not_offered(NO_SOUND_CARD.format(value=card))
        if encoder != AUTO_ENCODER and encoder not in await self._working_encoders():
            offered = joined([AUTO_ENCODER, *self._encoders])
            raise _not_offered(NO_SUCH_ENCODER.format(value=encoder, offered=offered))

    async def _working_encoders(self) -> list[str]:
        self._encoders = self._encoders or await self._backpack.jobs.pool.call(_try_encoders)
        return self._encoders

    def _warnings(self) -> list[Notice]:
        """What only a newer version knows is no fault here."""
        lost = set(self._layers.unusable) & {SETTINGS_FILE, *NAMES}
        return [Notice(code="settings_unusable", message=UNUSABLE)] if lost else []


def _completed(name: str, value: Any, layers: Layers) -> Any:
    """With the saved secret, which the console never had and so cannot send back."""
    saved = layers.settings.get(name)
    if isinstance(value, CameraSettings) and saved and saved.url:
        is_same = value.url == public_part(saved.url)
        return value.model_copy(update={"url": saved.url}) if is_same else value
    if isinstance(value, FleetSettings) and saved and saved.password and value.username:
        if "password" in value.model_fields_set:
            return value
        terms = {"host", "port", "username", "tls", "ca_certificate"}
        if value.model_dump(include=terms) != saved.model_dump(include=terms):
            raise InvalidInputError("password_needed", PASSWORD_AGAIN)
        return value.model_copy(update={"password": saved.password})
    return value


def _require_allowed(changes: dict[str, Any], layers: Layers) -> None:
    for key in map(key_of, changes):
        if layers.fixes(key):
            raise ConflictError("setting_fixed", FIXED.format(file=layers.path, key=key))
    cameras = {f"cameras.{slot}": each for slot, each in layers.config.cameras.items()} | changes
    on_usb = {
        name: camera.serial.lower()
        for name, camera in cameras.items()
        if name.startswith("cameras.") and camera and camera.serial and not camera.url
    }
    for name in on_usb.keys() & changes.keys():
        if list(on_usb.values()).count(on_usb[name]) > 1:
            message = SHARED_CAMERA.format(serial=changes[name].serial)
            raise InvalidInputError("invalid_request", message)


def _shown(mqtt: MqttConfig) -> ShownFleet:
    public = mqtt.model_dump(include=set(ShownFleet.model_fields))
    return ShownFleet(**public, has_password=mqtt.password is not None)


def _not_offered(message: Text) -> InvalidInputError:
    return InvalidInputError("not_offered", message)


def _cores() -> int:
    return len(os.sched_getaffinity(0))


def _try_encoders(reporter: Reporter) -> list[str]:
    """In a child, so that the daemon never loads the codecs."""
    from umi_daemon.export.plan.formats import Codec
    from umi_daemon.export.video.encoders import ENCODERS, trial

    return [each.name for each in ENCODERS if each.codec is Codec.H264 and not trial(each)]
