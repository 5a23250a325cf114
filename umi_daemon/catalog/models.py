"""The values that go into the catalog and come out of it. The API uses them as they are."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from umi_daemon.kinematics.built_in import BUILT_IN, built_in
from umi_daemon.model.base import Choice, Identifier, Instruction, Model, Name, Prose
from umi_daemon.model.edits import SubtaskMark, Tag, Trim
from umi_daemon.model.episode import Discard, Flag, FlagCode, Limit, RemoteCopy, Review, Verdict
from umi_daemon.model.invalid import FILL_IN, WrongValueError
from umi_daemon.model.selection import Selection
from umi_daemon.model.settings import CaptureSettings, Trainer
from umi_daemon.model.slots import CaptureMode
from umi_daemon.model.text import Text, Translated

MAX_TASK_EPISODES = 1_000_000  # file names have six digits
MAX_SUBTASKS = 500
MAX_TAGS = 50
DEFAULT_TAKE_MINUTES = 30.0
FLEET_PREFIX = "fleet-"  # of the id of a project that a campaign made
NO_ARM_FOR_A_ROBOT = Text("A robot project records a robot, so it has no target arm.")

T = TypeVar("T")


def _task_name(typed: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]{1,64}", name := typed.strip()):
        raise ValueError(
            Text("use 1 to 64 lowercase letters, digits and hyphens, as in pick-chips")
        )
    return name


TaskName = Annotated[str, AfterValidator(_task_name)]
FileName = Annotated[str, StringConstraints(pattern=r"^[^/]*[^/.][^/]*$")]  # never a path
Label = Annotated[str, StringConstraints(max_length=200)]
Tags = Annotated[list[Tag], Field(max_length=MAX_TAGS)]
SequenceNumber = Annotated[int, Field(ge=0, le=2**53)]
TargetEpisodes = Annotated[int, Field(ge=1, le=1_000_000_000)]
TargetMinutes = Annotated[float, Field(gt=0, le=1e9)]
TakeMinutes = Annotated[
    float, Field(ge=0.05, le=120, description="A take is stopped and saved at this length")
]


class Page(Model, Generic[T]):
    items: list[T]
    total: int

    @classmethod
    def of(cls, every: Sequence[T], limit: int | None, offset: int) -> Self:
        return cls(items=list(every[offset:][:limit]), total=len(every))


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
    name: Name = Field(description="The project's name")
    destination: Name | None = Field(default=None, description="Where it uploads to by default")
    trainer: Trainer | None = Field(
        default=None, description="Its takes are prepared between takes for this trainer's export"
    )
    max_take_minutes: TakeMinutes = DEFAULT_TAKE_MINUTES
    target_arm: Name | None = Field(
        default=None, description="A built-in arm that is to repeat its takes: ur5e, fr3 or piper"
    )

    @model_validator(mode="before")
    @classmethod
    def _robot_may_name_the_target_arm(cls, fields: Any) -> Any:
        """As it does in an export."""
        if isinstance(fields, dict) and isinstance(name := fields.get("robot"), str):
            return {"target_arm": name} | fields | {"robot": None}
        return fields

    @model_validator(mode="after")
    def _can_have_its_target_arm(self) -> Self:
        if self.target_arm and self.robot:
            raise WrongValueError("target_arm", NO_ARM_FOR_A_ROBOT)
        if self.target_arm and not built_in(self.target_arm):
            advice = Text("choose one of {expected_tags}", expected_tags=", ".join(BUILT_IN))
            raise WrongValueError("target_arm", advice)
        return self

    @property
    def settings(self) -> CaptureSettings:
        return CaptureSettings(**{key: getattr(self, key) for key in CaptureSettings.model_fields})


class Project(Model):
    id: str
    name: str
    destination: str | None
    trainer: Trainer | None
    max_take_minutes: float
    target_arm: str | None = None  # its name
    arm_key: str | None = Field(
        default=None, description="Changes with the target arm and its placement; null without one"
    )
    settings: CaptureSettings
    capture_mode: CaptureMode
    tasks: int
    counts: Counts


class Frozen(Translated):
    code: str
    message: str


class Declaration(Model):
    """All that a project was declared with, and whether that can still be corrected."""

    project: NewProject = Field(description="Creates one like it. It holds no password or key")
    cameras_with_secrets: list[str] = Field(description="Those whose address is not shown whole")
    frozen: Frozen | None = Field(description="Why its capture settings cannot be corrected")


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
    used_s: float | None = None  # what a default export keeps of it, once that is known
    size_bytes: int  # of the episode file, also once it is archived
    flags: list[Flag]
    discard: Discard | None  # stays after a rescue, to say what happened
    stopped_by: Limit | None = None
    review: Review | None
    note: str = ""  # the review's, or one that has no verdict yet
    score: float | None
    trial: int | None
    instruction: str
    subtask_names: list[str]
    trim: Trim | None = None
    marks: list[SubtaskMark] | None = None  # None: as recorded
    tags: list[str] = []
    moved: bool = False  # it was recorded under another task
    can_undo: bool = False
    operator: str
    started_at: datetime  # for people only: order comes from `number`
    copies: list[RemoteCopy]
    local: bool

    @property
    def failed_review(self) -> bool:
        return self.review is not None and self.review.verdict is Verdict.FAIL

    @property
    def unfollowed(self) -> bool:
        return any(flag.code is FlagCode.ROBOT_CANNOT_FOLLOW for flag in self.flags)

    @model_validator(mode="before")
    @classmethod
    def _shows_the_reviews_note(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and (review := fields.get("review")):
            return fields | {"note": Review.model_validate(review).note}
        return fields


class Patch(Model):
    """Fields that are left out stay as they are. Null clears one that may be empty."""

    never_null: ClassVar[set[str]] = set()

    @model_validator(mode="after")
    def _keeps_what_is_required(self) -> Self:
        for key in self.model_fields_set & self.never_null:
            if getattr(self, key) is None:
                raise WrongValueError(key, FILL_IN)
        return self

    @property
    def updates(self) -> dict[str, object]:
        return {key: getattr(self, key) for key in self.model_fields_set}


class ProjectChange(Patch):
    """Capture settings are frozen by the first take, so they are not here."""

    name: Name | None = None
    destination: Name | None = None
    trainer: Trainer | None = None
    max_take_minutes: TakeMinutes | None = None

    never_null: ClassVar = {"name", "max_take_minutes"}


class TaskChange(Patch):
    """Episodes already recorded keep the instruction that they were recorded with."""

    name: TaskName | None = None
    instruction: Instruction | None = None
    target_episodes: TargetEpisodes | None = None
    target_minutes: TargetMinutes | None = None

    never_null: ClassVar = {"name", "instruction"}


class EpisodeChange(Patch):
    """`verdict` and `note` each change one half of the review, and leave the other."""

    review: Review | None = None
    verdict: Verdict | None = None
    note: Prose = ""
    score: float | None = None
    instruction: Instruction | None = None  # null goes back to the recorded one
    subtask_names: Annotated[list[Prose], Field(max_length=MAX_SUBTASKS)] = []
    trim: Trim | None = Field(default=None, description="The part to keep; null keeps all")
    marks: Annotated[list[SubtaskMark], Field(max_length=MAX_SUBTASKS - 1)] | None = Field(
        default=None, description="All its subtask marks; null for those that were recorded"
    )
    tags: Tags = Field(default=[], description="In place of all that it has")
    add_tags: Tags = []
    remove_tags: Tags = []
    task_id: Identifier | None = Field(default=None, description="The task to move it to")

    never_null: ClassVar = {"task_id"}

    @model_validator(mode="after")
    def _says_each_thing_once(self) -> Self:
        if "review" in self.model_fields_set and self.model_fields_set & {"verdict", "note"}:
            raise WrongValueError("review", Text("send either this, or verdict and note"))
        if "tags" in self.model_fields_set and (self.add_tags or self.remove_tags):
            raise WrongValueError("tags", Text("send either this, or add_tags and remove_tags"))
        if not set(self.add_tags).isdisjoint(self.remove_tags):
            raise WrongValueError("remove_tags", Text("leave out the tags that are being added"))
        return self


class EpisodeFilter(Selection):
    state: EpisodeState | None = None
    newest_first: bool = False


class EpisodeIds(Model):
    ids: list[str]


class Facets(Model):
    """What is in use among some episodes, the commonest first."""

    tags: list[str]
    operators: list[str]


class FoundTask(Task):
    project_name: str


class SearchResult(Model):
    projects: list[Project]
    tasks: list[FoundTask]


class Neighbours(Model):
    """The ids of the nearest episodes by number that can be played."""

    previous: str | None
    next: str | None


class TrashKind(StrEnum):
    EPISODE = "episode"
    TASK = "task"
    PROJECT = "project"


class Deleted(Model):
    """What was deleted, under the names that it had then."""

    kind: TrashKind
    project_id: FileName
    project_name: str
    task_id: FileName | None = None
    task_name: str | None = None
    episode_id: Identifier | None = None
    number: int | None = None
    replaced_by: int | None = None  # the number of the redo or repeated trial that took its place
    episodes: int  # in any state
    size_bytes: int

    def __str__(self) -> str:
        project = f"project {self.project_name!r} ({self.project_id})"
        task = f"task {self.task_name} ({self.task_id}) of {project}"
        if self.kind is TrashKind.EPISODE:
            cause = "" if self.replaced_by is None else f", replaced by episode {self.replaced_by}"
            return f"episode {self.number} ({self.episode_id}) of {task}{cause}"
        return f"{task if self.kind is TrashKind.TASK else project}, episodes: {self.episodes}"


class TrashItem(Deleted):
    id: str
    deleted_at: datetime  # for people only
    expires_in_s: float  # counted only while the daemon runs


class ChangeKind(StrEnum):
    PROJECT = "project"  # made, changed or deleted
    TASK = "task"
    TRASH = "trash"  # something left it
    SAVED = "saved"  # this and the rest are of one episode
    INDEXED = "indexed"  # found while the catalog was rebuilt
    REVIEWED = "reviewed"
    EDITED = "edited"
    MOVED = "moved"  # into this task
    RESCUED = "rescued"
    UPLOADED = "uploaded"
    ARCHIVED = "archived"
    RESTORED = "restored"  # from a raw copy, or from the trash
    DELETED = "deleted"


class Change(Model):
    kind: ChangeKind
    project_id: str
    task_id: str | None = None
    episode_id: str | None = None
    reshaped: bool = False  # the episode has another trim, so its `used_s` must be measured


class EpisodeEvent(Model):
    """The episode as the change left it, so that its latest event says all there is to know."""

    change: ChangeKind
    episode_id: Identifier
    project: Label
    task: Label
    campaign: Identifier | None
    number: SequenceNumber
    state: EpisodeState
    duration_s: Annotated[float, Field(ge=0, le=1e7)]
    flags: list[Label]
    verdict: Verdict | None
    operator: Label
    day: date  # in the backpack's time zone


class Stream(Model):
    """The state of the outbox."""

    id: Identifier
    folder: Identifier
    baseline: (
        SequenceNumber  # the events up to here tell of every episode that the catalog began with
    )
    sent: SequenceNumber  # the broker has confirmed the events up to here
