"""What the updater has done and is doing. Root replaces the file whole, and the daemon reads it."""

from enum import StrEnum, auto
from uuid import uuid4

from pydantic import Field

from umi_daemon.model.base import Identifier
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json
from umi_daemon.system.updates.places import PACKAGE, Places, Shared, Version


def new_id() -> str:
    return uuid4().hex


class Phase(StrEnum):
    WAITING = auto()  # for a take to end
    CHECKING = auto()
    UNPACKING = auto()
    STOPPING = auto()
    TRIAL = auto()  # from here on, the link may name the target


class Change(Shared):
    id: str = Field(default_factory=new_id)
    target: Identifier  # the name of its version folder
    version: str
    phase: Phase = Phase.WAITING


class Outcome(Shared):
    id: str = Field(default_factory=new_id)
    reason: str  # a `Reason`, perhaps of a later version
    version: str = ""
    detail: str = ""


class Record(Shared):
    current: Identifier = PACKAGE  # the last folder that passed its trial
    previous: Identifier | None = None
    package_version: Version = "0"  # as dpkg last installed it
    change: Change | None = None
    outcome: Outcome | None = None
    shunned: list[str] = []  # versions that a USB disk does not install again
    # New each time that a version is started on what a later or a failed one has left.
    return_id: str = ""

    def changed(self, **values: object) -> "Record":
        return self.model_copy(update=values)

    def trial_of(self, name: str) -> Change | None:
        change = self.change
        return change if change and (change.phase, change.target) == (Phase.TRIAL, name) else None


def read_record(places: Places) -> Record:
    """If there is none to read, the link says what runs."""
    try:
        return read_json(places.record, Record)
    except InvalidInputError:
        return Record(current=places.link.resolve().name if places.link.exists() else PACKAGE)
