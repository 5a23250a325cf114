"""The configuration in force: the defaults, under the console's settings, under the TOML file.

Only the file can stop the daemon from starting. A setting that is damaged, or comes from a newer
version, is left out and reported. The data disk has a file of its own, and is never guessed: while
it is absent or unknown, an empty folder stands in for it, where nothing may be stored.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, RootModel, ValidationError

from umi_daemon.model.config import Config
from umi_daemon.model.console_settings import ConsoleSettings, as_configured, key_of
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json, read_toml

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
    config: Config
    file: Mapping[str, Any]  # what the TOML file sets
    settings: Mapping[str, Any]  # what the console sets, by name, even if the file overrides it
    unusable: tuple[str, ...] = ()  # the names of other stored settings, or that of their file
    disk: ChosenDisk | None = None  # None for the system's, or if that is unknown

    def fixes(self, key: str) -> bool:
        return _holds(self.file, key)

    @property
    def lacks_disk(self) -> bool:
        return self.config.data_dir == self.config.state_folder / STAND_IN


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
    return Layers(config, file, settings, unusable, disk)


def read_stored(state: Path) -> dict[str, Any]:
    """The settings as they are stored, by name, with those that this version does not know."""
    path = state / SETTINGS_FILE
    return read_json(path, Table).root if _may_exist(path) else {}


def _read_settings(state: Path) -> tuple[dict[str, Any], tuple[str, ...]]:
    try:
        stored = read_stored(state)
    except InvalidInputError:
        return {}, (SETTINGS_FILE,)
    settings: dict[str, Any] = {}
    for name, value in stored.items():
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
    try:
        return disk.folder.is_absolute() and disk.folder.is_dir()
    except OSError:  # as from a disk that was pulled out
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
