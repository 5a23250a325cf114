"""Where the versions and the updater's files lie. Only the inbox is the daemon's to write."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, StringConstraints

from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.files import read_json

PACKAGE = "package"  # the name of dpkg's version folder; any other is named by its version

Version = Annotated[str, StringConstraints(pattern=r"^[0-9]+(\.[0-9]+)*$", max_length=64)]


class Shared(Model):
    """Written by one version and read by another, which may know fewer keys."""

    model_config = ConfigDict(extra="ignore")


class Build(Shared):
    """A version folder's `build.json`."""

    version: Version
    architecture: Identifier
    system_files: int  # counts the incompatible changes of units and rules


def rank(version: str) -> list[int]:
    """Orders versions: 1.10 comes after 1.9, and 1.2 is 1.2.0."""
    numbers = [int(number) for number in version.split(".")]
    while numbers and not numbers[-1]:
        numbers.pop()
    return numbers


def read_build(folder: Path) -> Build:
    return read_json(folder / "build.json", Build)


@dataclass(frozen=True)
class Places:
    root: Path = Path("/")

    @property
    def home(self) -> Path:
        return self.root / "opt/umi"

    @property
    def versions(self) -> Path:
        return self.home / "versions"

    @property
    def link(self) -> Path:
        """What the launcher starts. Without it, that is the package."""
        return self.home / "current"

    @property
    def record(self) -> Path:
        return self.home / "updates.json"

    @property
    def work(self) -> Path:
        """It exists for as long as a change is unfinished, which has a boot run the recovery."""
        return self.home / "work"

    @property
    def keys(self) -> Path:
        return self.root / "usr/share/umi/keys"

    @property
    def takes_lock(self) -> Path:
        """The daemon shares it during a take. The updater has it alone during a change."""
        return self.root / "var/lib/umi-update/takes.lock"

    @property
    def updater_lock(self) -> Path:
        return self.root / "var/lib/umi-update/updater.lock"

    @property
    def install_request(self) -> Path:
        return self.root / "var/lib/umi-update/inbox/bundle"

    @property
    def back_request(self) -> Path:
        return self.root / "var/lib/umi-update/inbox/back"

    @property
    def census(self) -> Path:
        """From the version that stops to the one on trial. Root never reads it."""
        return self.root / "var/lib/umi-update/inbox/census.json"

    def folder(self, name: str) -> Path:
        return self.home / PACKAGE if name == PACKAGE else self.versions / name

    def build(self, name: str) -> Build:
        return read_build(self.folder(name))


@dataclass(frozen=True)
class Running:
    """The version folder that this program runs from."""

    places: Places
    name: str
    version: str


def running_folder() -> Path:
    return Path(sys.prefix).resolve()


def find_running() -> Running | None:
    """None on a workstation."""
    folder = running_folder()
    for places in map(Places, folder.parents):
        if places.folder(folder.name) == folder and (folder / "build.json").exists():
            return Running(places, folder.name, read_build(folder).version)
    return None
