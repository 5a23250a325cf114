"""The configuration in force: the defaults, under the console's settings, under the TOML file.

Only the file can stop the daemon from starting. A setting that is damaged, or comes from a newer
version, is left out and reported. The data disk has a file of its own, and is never guessed: while
it is absent or unknown, an empty folder stands in for it, where nothing may be stored.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any, Self

import psutil
from pydantic import BaseModel, ConfigDict, RootModel, ValidationError

from umi_daemon.model.config import Config
from umi_daemon.model.console_settings import NAMES, ConsoleSettings, as_configured, key_of
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import (
    as_json,
    read_json,
    read_toml,
    remove_for_good,
    write_atomically,
    write_json,
)

SETTINGS_FILE = "settings.json"
DISK_FILE = "data_disk.json"
STAND_IN = "without_disk"

Table = RootModel[dict[str, Any]]


class ChosenDisk(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore")  # a newer version may add to it

    uuid: str  # of its file system
    name: str
    folder: Path  # which is on the disk, and so exists only while that is mounted


@dataclass(frozen=True)
class Layers:
    path: Path  # of the TOML file
    config: Config
    file: Mapping[str, Any]  # what the TOML file sets
    settings: Mapping[str, Any]  # what the console sets, by name, even if the file overrides it
    unusable: tuple[str, ...] = ()  # the names of other stored settings, or that of their file
    disk: ChosenDisk | None = None  # None for the system's, or if that is unknown
    disk_fault: str | None = None  # why a disk that is mounted could not be opened

    def fixes(self, key: str) -> bool:
        return _holds(self.file, key)

    @property
    def lacks_disk(self) -> bool:
        return self.config.data_dir == self.config.state_folder / STAND_IN

    def without_disk(self, fault: str) -> Self:
        config = self.config.model_copy(update={"data_dir": self.config.state_folder / STAND_IN})
        return replace(self, config=config, disk_fault=fault)


def load_config(path: Path) -> Config:
    return load_layers(path).config


def load_layers(path: Path) -> Layers:
    state = read_toml(path, Config).state_folder  # so that a fault in the file names the file
    file = read_toml(path, Table).root
    settings, unusable = _read_settings(state)
    merged = dict(file)
    for name, value in settings.items():
        if not _holds(file, key := key_of(name)):
            merged = _with(merged, key, as_configured(name, value))
    disk = None
    if "data_dir" not in file:
        disk, merged["data_dir"] = _read_disk(state)
    config = Config.model_validate(merged, context=path.parent)
    return Layers(path.absolute(), config, file, settings, unusable, disk)


def store_settings(state: Path, changes: Mapping[str, Any]) -> None:
    """None removes a setting. The others stay as they are, even those of a newer version."""
    try:
        stored = _read_stored(state)
    except InvalidInputError:
        stored = {}
    kept = {name: value for name, value in {**stored, **changes}.items() if value is not None}
    write_atomically(state / SETTINGS_FILE, as_json(Table(kept)), mode=0o600)


def store_disk(state: Path, disk: ChosenDisk | None) -> None:
    if disk:
        write_json(state / DISK_FILE, disk)
    else:
        remove_for_good(state / DISK_FILE)


def _read_stored(state: Path) -> dict[str, Any]:
    path = state / SETTINGS_FILE
    return read_json(path, Table).root if _may_exist(path) else {}


def _read_settings(state: Path) -> tuple[dict[str, Any], tuple[str, ...]]:
    try:
        stored = _read_stored(state)
    except InvalidInputError:
        return {}, (SETTINGS_FILE,)
    settings: dict[str, Any] = {}
    for name, value in stored.items():
        if name in NAMES:
            with suppress(ValidationError):
                settings.update(ConsoleSettings.model_validate(_with({}, name, value)).entries())
    unusable = tuple(name for name in stored if name not in settings)
    return {name: value for name, value in settings.items() if value is not None}, unusable


def _read_disk(state: Path) -> tuple[ChosenDisk | None, Path]:
    if not _may_exist(state / DISK_FILE):
        return None, state
    try:
        disk = read_json(state / DISK_FILE, ChosenDisk)
    except InvalidInputError:
        return None, state / STAND_IN
    return disk, disk.folder if is_mounted(disk) else state / STAND_IN


def is_mounted(disk: ChosenDisk) -> bool:
    """The mount of a disk that was pulled out lingers, and still shows the folders last seen."""
    mounts = psutil.disk_partitions()
    devices = [each.device for each in mounts if each.mountpoint == str(disk.folder.parent)]
    try:
        is_there = (
            disk.folder.is_absolute() and disk.folder.is_dir() and not disk.folder.is_symlink()
        )
        return is_there and all(Path(device).exists() for device in devices[-1:])
    except OSError:
        return False


def _may_exist(path: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def _holds(table: Mapping[str, Any], key: str) -> bool:
    *outer, last = key.split(".")
    return last in reduce(lambda inner, part: inner.get(part, {}), outer, table)


def _with(table: Mapping[str, Any], key: str, value: Any) -> dict[str, Any]:
    first, _, rest = key.partition(".")
    return {**table, first: _with(table.get(first, {}), rest, value) if rest else value}
