"""The values that go into the catalog and come out of it. The API uses them as they are."""

import re
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Generic, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from umi_daemon.model.base import Choice, Identifier, Instruction, Model, Name, Prose
from umi_daemon.model.episode import Discard, Flag, FlagCode, RemoteCopy, Review
from umi_daemon.model.rig import CaptureMode
from umi_daemon.model.settings import CaptureSettings

DEFAULT_PAGE_ITEMS = 100
MAX_PAGE_ITEMS = 500
MAX_TASK_EPISODES = 1_000_000  # file names have six digits
MAX_SUBTASKS = 500

T = TypeVar("T")


def _task_name(typed: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]{1,64}", name := typed.strip()):
        raise ValueError("use 1 to 64 lowercase letters, digits and hyphens, as in pick-chips")
    return name


TaskName = Annotated[str, AfterValidator(_task_name)]
TargetEpisodes = Annotated[int, Field(ge=1, le=1_000_000_000)]
TargetMinutes = Annotated[float, Field(gt=0, le=1e9)]


class Page(Model, Generic[T]):
    items: list[T]
    total: int


class Counts(Model):
    """`episodes` and `seconds` are cumulative: of all that is neither discarded nor deleted."""

    episodes: int = 0
    seconds: float = 0
    local_bytes: int = 0
    ready: int = 0
    uploaded: int = 0
    archived: int = 0
    discarded: int = 0
    suspect: int = 0  # among `episodes`


class NewProject(CaptureSettings):
    name: Name
    destination: Name | None = None

    @property
    def settings(self) -> CaptureSettings:
        return CaptureSettings(**{key: getattr(self, key) for key in CaptureSettings.model_fields})


class Project(Model):
    id: str
    name: str
    destination: str | None
    settings: CaptureSettings
    capture_mode: CaptureMode
    tasks: int
    counts: Counts


class NewTask(Model):
    name: TaskName
    instruction: Instruction
    target_episodes: TargetEpisodes | None = None
    target_minutes: TargetMinutes | None = None


class Share(Model):
    """A task's part in a fleet's campaign, as last heard."""

    campaign: Identifier
    target_episodes: TargetEpisodes
    met: bool = False


class Task(NewTask):
    id: str
    project_id: str
    episodes: int
    seconds: float
    counts: Counts
    share: Share | None = None
    target_reached: bool  # `target_episodes`, or the shared target. Minutes only show progress.


class EpisodeState(Choice):
    READY = "ready"
    UPLOADED = "uploaded"
    ARCHIVED = "archived"
    DISCARDED = "discarded"


class Episode(Model):
    id: str
    task_id: str
    number: int
    state: EpisodeState
    duration_s: float
    size_bytes: int  # of the episode file, also once it is archived
    flags: list[Flag]
    discard: Discard | None  # stays after a rescue, to say what happened
    review: Review | None
    score: float | None
    trial: int | None
    instruction: str
    subtask_names: list[str]
    operator: str
    started_at: datetime  # for people only: order comes from `number`
    copies: list[RemoteCopy]
    local: bool


class Patch(Model):
    """Fields that are left out stay as they are. Null clears one that may be empty."""

    @model_validator(mode="after")
    def _keeps_what_is_required(self) -> Self:
        for key in self.model_fields_set & self._required():
            if getattr(self, key) is None:
                raise ValueError(f"{key}: cannot be null")
        return self

    def _required(self) -> set[str]:
        return set()

    @property
    def updates(self) -> dict[str, object]:
        return {key: getattr(self, key) for key in self.model_fields_set}


class ProjectChange(Patch):
    """Capture settings are frozen, so they are not here."""

    name: Name | None = None
    destination: Name | None = None

    def _required(self) -> set[str]:
        return {"name"}


class TaskChange(Patch):
    """Episodes already recorded keep the instruction that they were recorded with."""

    name: TaskName | None = None
    instruction: Instruction | None = None
    target_episodes: TargetEpisodes | None = None
    target_minutes: TargetMinutes | None = None

    def _required(self) -> set[str]:
        return {"name", "instruction"}


class EpisodeChange(Patch):
    review: Review | None = None
    score: float | None = None
    instruction: Instruction | None = None  # null goes back to the recorded one
    subtask_names: Annotated[list[Prose], Field(max_length=MAX_SUBTASKS)] = []


class VerdictFilter(Choice):
    PASS = "pass"
    FAIL = "fail"
    NONE = "none"  # not reviewed yet


class EpisodeFilter(Model):
    state: EpisodeState | None = None
    suspect: bool | None = None
    flag: FlagCode | None = None
    verdict: VerdictFilter | None = None
    newest_first: bool = False


class Neighbours(Model):
    """The ids of the nearest episodes by number that can be played."""

    previous: str | None
    next: str | None


class ChangeKind(StrEnum):
    PROJECT = "project"  # made, changed or deleted
    TASK = "task"
    SAVED = "saved"  # this and the rest are of one episode
    INDEXED = "indexed"  # found while the catalog was rebuilt
    REVIEWED = "reviewed"
    EDITED = "edited"
    RESCUED = "rescued"
    UPLOADED = "uploaded"
    ARCHIVED = "archived"
    RESTORED = "restored"
    DELETED = "deleted"


class Change(Model):
    kind: ChangeKind
    project_id: str
    task_id: str | None = None
    episode_id: str | None = None
