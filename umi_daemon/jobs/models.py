"""What jobs are asked to do, and what they say of themselves. The API uses these as they are."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import Field, model_validator

from umi_daemon.export.dataset.summary import ExportSummary
from umi_daemon.export.plan.findings import Finding
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.model.base import Choice, Identifier, Model
from umi_daemon.model.invalid import WrongValueError
from umi_daemon.model.selection import Selection
from umi_daemon.model.settings import Trainer
from umi_daemon.model.text import Text

MAX_CHOSEN_EPISODES = 20_000
MAX_CHOSEN_TASKS = 1000
MAX_RUNS = 20

Chosen = Annotated[list[Identifier], Field(min_length=1, max_length=MAX_CHOSEN_EPISODES)]


class JobKind(Choice):
    EXPORT = "export"
    UPLOAD = "upload"
    ARCHIVE = "archive"
    RESTORE = "restore"


class JobState(Choice):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self not in (JobState.QUEUED, JobState.RUNNING)


class Changes(Model):
    """How many takes an upload has put into its locations, corrected there, and taken out."""

    added: int = 0
    updated: int = 0
    removed: int = 0

    def __add__(self, other: "Changes") -> "Changes":
        return Changes(**{key: count + getattr(other, key) for key, count in self})


class JobTask(Model):
    """A task under the names that it had when the job was asked for, and the episodes meant."""

    id: str
    name: str
    project_name: str
    robot_cameras: list[str] = Field(default=[], description="Which go by their user's names")
    episodes: int
    numbers: list[tuple[int, int]] = Field(
        description=f"The first and last of each run of their numbers, for up to {MAX_RUNS} runs"
    )


class Job(Model):
    id: str
    kind: JobKind
    task_ids: list[str]
    tasks: list[JobTask]
    episode_id: str | None = Field(default=None, description="Of a restore")
    created_at: datetime = Field(description="By the backpack's date, for people only")
    ended_at: datetime | None = None
    restarts: int = Field(default=0, description="Of the daemon, while the job had not ended")
    state: JobState = JobState.QUEUED
    stage: str = ""
    progress: float = Field(default=0, description="0 to 1: of an export's stage, or else of all")
    seconds_left: float | None = None
    resumes_in_s: float | None = Field(
        default=None, description="In the stage `rate_limited`: how long it has yet to wait"
    )
    error: Finding | None = None
    episodes: int = Field(default=0, description="Exported, uploaded, archived or restored so far")
    changes: Changes | None = Field(default=None, description="Of an upload. `episodes` is the sum")
    notices: list[Finding] = []
    summary: ExportSummary | None = None
    download: str | None = Field(default=None, description="The name of a finished export's ZIP")
    locations: list[str] = Field(default=[], description="Where an upload goes at its destination")
    trainer: Trainer | None = Field(default=None, description="That its dataset is for")
    robot: str | None = Field(default=None, description="The arm's name, if that is in joint space")
    training_command: str | None = Field(
        default=None,
        description="Of a finished export or upload for a trainer. It calls the folder `$DATASET`",
    )


class TaskExport(ExportOptions):
    episodes: Chosen | None = Field(default=None, description="Ids. By default, all on the device")
    selection: Selection | None = Field(
        default=None, description="Only the takes that it matches, as in the episode list"
    )
    precheck_id: Identifier | None = Field(
        default=None, description="The `id` of the pre-check that was shown, which must still hold"
    )
    present_calibration: bool = Field(
        default=False, description="Correct the takes with this backpack's calibration as it is now"
    )

    @model_validator(mode="after")
    def _has_one_calibration(self) -> Self:
        if self.present_calibration and self.corrections:
            advice = Text("choose either the present calibration or corrections of your own")
            raise WrongValueError("present_calibration", advice)
        return self

    @property
    def options(self) -> ExportOptions:
        return ExportOptions(**{key: getattr(self, key) for key in ExportOptions.model_fields})


class CombinedExport(TaskExport):
    tasks: Annotated[list[Identifier], Field(max_length=MAX_CHOSEN_TASKS)] = []
    project: Identifier | None = None

    @model_validator(mode="after")
    def _names_its_source(self) -> Self:
        if self.tasks and self.project:
            raise ValueError(Text("give either tasks or project"))
        if not (self.tasks or self.project or self.selection):
            raise ValueError(Text("give a selection, tasks or project"))
        return self


class Precheck(CombinedExport):
    destination: Identifier | None = Field(
        default=None,
        description="If it is for one task's upload: a target arm then keeps its placement there",
    )

    @model_validator(mode="after")
    def _uploads_one_task(self) -> Self:
        if self.destination and len(self.tasks) != 1:
            raise WrongValueError("destination", Text("an upload is of one task; give it in tasks"))
        return self


class Upload(TaskExport):
    destination: Identifier | None = Field(default=None, description="By default, the project's")
    dataset: bool = Field(default=True, description="Bring the dataset there up to date")
    raw: bool = Field(default=False, description="Send the episode files, which can be restored")
    archive: bool = Field(default=False, description="Archive each episode once it has a raw copy")

    @model_validator(mode="after")
    def _sends_something(self) -> Self:
        if not (self.dataset or self.raw):
            raise WrongValueError("dataset", Text("send the dataset, the raw files or both"))
        if self.join_videos:
            advice = Text("turn this off, as a dataset with joined videos cannot grow by uploads")
            raise WrongValueError("join_videos", advice)
        return self


class Archiving(Model):
    destination: Identifier | None = Field(
        default=None,
        description="For the raw copy. By default, where the episode went, or else the project's",
    )
    confirmed: bool = Field(
        default=False, description="Give up the named episodes' raw files: send and check nothing"
    )


class TaskArchive(Archiving):
    episodes: Chosen | None = Field(default=None, description="Ids. By default, all uploaded ones")


class PreparationStatus(Model):
    waiting: int
    seconds_left: float | None  # of work, not counting pauses; unknown until one has been timed
    paused: bool  # for a take or an export
