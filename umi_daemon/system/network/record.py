"""What the backpack remembers of its network, beside the profiles that NetworkManager keeps.

The name and the hotspot's password are drawn at the first start. They belong to one computer, so
a copy of the disk draws its own.
"""

import logging
import secrets
from pathlib import Path

from pydantic import ConfigDict, Field, SecretStr, field_serializer

from umi_daemon.catalog.folder import DataDir
from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.config import Config
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import as_json, read_json, write_atomically
from umi_daemon.system.network.machine import Machine, Marks
from umi_daemon.system.network.models import LinkRole, WifiBand, WifiSecurity

FILE = "network.json"
PASSWORD_DIGITS = 16  # 53 bits, and unlike letters they are heard right in every language

log = logging.getLogger(__name__)


def _new_password() -> SecretStr:
    return SecretStr(f"{secrets.randbelow(10**PASSWORD_DIGITS):0{PASSWORD_DIGITS}}")


def _new_name() -> str:
    return f"umi-{secrets.token_hex(3)}"


class Stored(Model):
    model_config = ConfigDict(extra="ignore")  # an update that was rolled back may have added keys


class HotspotSettings(Stored):
    password: SecretStr = Field(default_factory=_new_password, min_length=8, max_length=63)
    # Stands for the password wherever two settings must be told apart in public.
    edition: str = Field(default_factory=lambda: secrets.token_hex(8))
    band: WifiBand = WifiBand.GHZ_2
    enabled: bool = True

    @field_serializer("password", when_used="json")
    def _in_full(self, password: SecretStr) -> str:
        return password.get_secret_value()


class SeenWifi(Stored):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    ssid: bytes
    security: WifiSecurity
    signal_percent: int


class Record(Stored):
    machine: str
    macs: frozenset[str] = frozenset()
    name: Identifier | None = None  # None for a backpack that goes by its host name
    hotspot: HotspotSettings = Field(default_factory=HotspotSettings)
    roles: dict[str, LinkRole] = {}  # that were chosen for cables, by `Device.key`
    seen: tuple[SeenWifi, ...] = ()  # before the only radio became the hotspot
    checkpoint: tuple[str, int] | None = None  # of an unconfirmed change: its path and date


def claimed(record: Record, marks: Marks) -> Record:
    """The record as this computer may use it."""
    other_links = record.macs and marks.macs and record.macs.isdisjoint(marks.macs)
    if record.machine == marks.id and not other_links:
        return record.model_copy(update={"macs": record.macs | marks.macs})
    return Record(
        machine=marks.id,
        macs=marks.macs,
        name=record.name and _new_name(),
        hotspot=HotspotSettings(band=record.hotspot.band, enabled=record.hotspot.enabled),
    )


def open_record(config: Config, marks: Marks) -> Record:
    path = config.state_folder / FILE
    try:
        stored = read_json(path, Record)
    except InvalidInputError as error:
        if is_damaged := path.exists():
            log.warning("The hotspot gets a new password, since its file is damaged: %s", error)
        # Its episodes and its fleet know a backpack that has run before by its host name.
        has_run = is_damaged or DataDir(config.data_dir).catalog.exists()
        stored = None
        record = Record(machine=marks.id, name=None if has_run else _new_name())
    record = claimed(stored or record, marks)
    if stored is None or record != stored or "password" not in stored.hotspot.model_fields_set:
        try:
            write_record(config.state_folder, record)
        except OSError as error:  # a full disk must not close the way in
            log.warning("The network's settings cannot be stored: %s", error.strerror)
            return record.model_copy(update={"name": stored and stored.name})
    return record


def write_record(folder: Path, record: Record) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / FILE, as_json(record), mode=0o600)


def with_own_name(config: Config, machine: Machine | None = None) -> Config:
    """Names a new backpack that nobody has named. Call it before the catalog is first opened."""
    if not config.network.manage:
        return config
    name = open_record(config, (machine or Machine()).marks()).name
    if name is None or "device_id" in config.model_fields_set:
        return config
    return config.model_copy(update={"device_id": name})
