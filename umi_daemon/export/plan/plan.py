"""The plan of an export: which spans of which recordings, with which corrections, and why not the
others. It is all that preparing and writing know of the user's options and of the sidecars.

It is a plain value that holds no sample. The daemon keeps it, so this loads no codec and no Arrow.
"""

from collections.abc import Iterable
from operator import not_
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from umi_daemon.export.plan.arm import ShownArm
from umi_daemon.export.plan.cameras import Lens, VideoSpec
from umi_daemon.export.plan.corrections import NO_CORRECTIONS, Corrections, UsedPart
from umi_daemon.export.plan.findings import Finding, about, refusal
from umi_daemon.export.plan.formats import Codec, ExportFormat
from umi_daemon.export.plan.options import ExportOptions, Segments, TcpFrame
from umi_daemon.model.arm import Placement, Robot, Trouble
from umi_daemon.model.arm_words import trouble_words
from umi_daemon.model.base import Model
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.edits import Place, SubtaskMark, Trim
from umi_daemon.model.episode import Flag, Review
from umi_daemon.model.latency import Latency
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import ActionSource, CaptureSettings, Trainer
from umi_daemon.model.slots import Side, Size
from umi_daemon.model.text import Text

Span = tuple[float, float]


class Cut(Model):
    """A part of a take that no row comes from. Cuts for different streams may overlap."""

    span_s: Span
    reason: CutReason
    stream: str = Field(default="", description="Empty where no one stream is the cause")
    trouble: Trouble | None = Field(
        default=None, exclude_if=not_, description="Only where the target arm cannot follow"
    )

    def __str__(self) -> str:
        return self.described(self.stream)

    def described(self, stream: str) -> Text:
        """With these words for its stream."""
        start_s, end_s = self.span_s
        why = trouble_words(self.trouble) if self.trouble else self.reason.describe(stream)
        return Text("{start_s:.2f} to {end_s:.2f} s: {why}", start_s=start_s, end_s=end_s, why=why)


class Usage(Model):
    """Times are in seconds since the start of the take; in a timeline, of its videos."""

    duration_s: float
    used_s: float = Field(description="All of `duration_s`, unless the take is cut or trimmed")
    stretches_s: list[Span] = Field(description="Each becomes an episode")
    cuts: list[Cut]

    def flags_within_trim(self, flags: Iterable[Flag]) -> list[Flag]:
        """Without those that tell only of what was trimmed off."""
        gone = [cut.span_s for cut in self.cuts if cut.reason is CutReason.TRIMMED]

        def is_gone(span_s: Span) -> bool:
            start_s, end_s = span_s[0], min(span_s[1], round(self.duration_s, 3))
            return any(first_s <= start_s and end_s <= last_s for first_s, last_s in gone)

        return [flag for flag in flags if not (flag.spans_s and all(map(is_gone, flag.spans_s)))]


class Subtask(Model):
    name: str  # empty unless somebody named it
    succeeded: bool

    def text(self, instruction: str, index: int) -> str:
        return self.name.strip() or f"{instruction} (subtask {index + 1})"


class Labels(Model):
    """What is said of a take. It shapes no row or picture, so an edit needs no recording."""

    instruction: str
    subtask_names: dict[int, str]  # those given since the take, by `subtask_index`
    review: Review | None
    score: float | None
    flags: list[Flag]
    tags: list[str] = []
    place: Place | None = None  # if it was moved from the task that its header names

    def named(self, recorded: list[Subtask]) -> list[Subtask]:
        return [
            Subtask(name=self.subtask_names.get(index, each.name), succeeded=each.succeeded)
            for index, each in enumerate(recorded)
        ]


class RowEdits(Model):
    """The edits that shape a take's rows. To follow a change in them, it is exported again."""

    trim: Trim | None = None
    marks: list[SubtaskMark] | None = None  # in order of time


class TimedMark(Model):
    capture_ns: int  # since the start of the take
    name: str
    succeeded: bool


class TimedEdits(Model):
    """`RowEdits` as true instants, since the start of the take. None is as recorded."""

    start_ns: int | None = None
    end_ns: int | None = None
    marks: list[TimedMark] | None = None


class Presentation(Model):
    """What a dataset's owner says of it as a whole. None keeps what the dataset has."""

    validation_share: float | None = None
    license: str | None = None
    description: str | None = None


class RowChoices(Model):
    """What shapes the state and the action of handheld takes."""

    trainer: Trainer | None = None
    hands: list[Side] = list(Side)
    head: bool = False
    tcp_frame: TcpFrame = TcpFrame.SAME_AXES
    smooth_ms: int = 0
    # Of rows in joint space. A take can be checked before the arm is placed, but not exported.
    robot: Robot | None = Field(default=None, exclude_if=not_)
    placement: Placement | None = Field(default=None, exclude_if=not_)

    @classmethod
    def of(
        cls, options: ExportOptions, settings: CaptureSettings, placement: Placement | None = None
    ) -> Self:
        as_given = options.model_dump(include={"trainer", "tcp_frame", "smooth_ms"})
        hands = [] if settings.robot else options.hands.sides
        head, robot = options.keeps_head(settings), options.target
        return cls(hands=hands, head=head, robot=robot, placement=placement, **as_given)

    @property
    def form_name(self) -> str:
        if self.robot:
            return "groot-joints" if self.trainer is Trainer.GROOT else "joints"
        return self.trainer or "full"

    @property
    def from_head(self) -> bool:
        """Whether the rows depend on where the operator's head was."""
        return bool(self.robot or not self.trainer)

    @property
    def arm(self) -> ShownArm | None:
        return ShownArm.of(self.robot, self.placement) if self.robot and self.placement else None


class FeaturePlan(Model):
    """Which of a take's streams are exported, and as what."""

    cameras: list[str]
    left_out: list[str]  # the other streams, whose flags do not count, and codes that do not
    rows: RowChoices
    open_widths_m: dict[Side, float]
    tcp_offsets: dict[Side, Pose] = {}  # those that are corrected
    actions: ActionSource | None  # a robot's
    unpublished: list[RobotStream]  # a robot's declared streams that get no column


class EpisodePlan(Model):
    """The span of a take that becomes one episode: all of it, a sound stretch, or a subtask."""

    start: int  # rows are counted from the start of the take's window
    stop: int
    segment: int | None = None  # the subtask that those rows are
    stretch: int | None = None  # the sound stretch that they lie in, from 0; None in an uncut take
    origin_row: int | None = None  # where its frame is anchored, if not at its own first row

    @property
    def rows(self) -> range:
        return range(self.start, self.stop)


class TakeSpans(Model):
    """What the gap rule and the subtask marks make of a take."""

    episodes: list[EpisodePlan]  # no two have the same `segment` and `stretch`
    usage: Usage
    notices: list[Finding]
    flags: list[Flag]  # for cuts that nothing has flagged yet


class TakePlan(Model):
    file: Path
    episode_id: str
    labels: Labels
    edits: RowEdits = RowEdits()
    timed_edits: TimedEdits = TimedEdits()
    features: FeaturePlan
    latencies: dict[str, Latency]  # of every camera, since all of them place the rows
    videos: dict[str, VideoSpec]  # by slot, in the dataset's order
    lenses: dict[str, Lens]  # of the videos that are undistorted
    corrected_lenses: dict[str, Lens] = {}  # undistorted or not
    calibration: list[UsedPart] = []
    window: tuple[int, int]  # the instants that trimming leaves, counted in the whole take
    spans: TakeSpans
    # Frames that do not decode show only in transcoding. The take is then cut again, by these.
    segments: Segments
    skip_if_flagged: bool


class Picture(Model):
    size: Size
    rectification: str | None


class Layout(Model):
    """What describes a dataset as a whole. The dataset keeps it, to be rewritten with no take."""

    format: ExportFormat
    codec: Codec
    join_videos: bool
    robot_type: str
    fps: int
    rows: RowChoices
    actions: ActionSource | None  # a robot's
    cameras: dict[str, Picture]
    traits: dict[str, str]  # what two exports into one dataset must have in common, in words

    @model_validator(mode="before")
    @classmethod
    def _without_what_takes_may_differ_in(cls, fields: Any) -> Any:
        """Earlier datasets noted one capture mode and one mount."""
        if not isinstance(fields, dict):
            return fields
        return {key: value for key, value in fields.items() if key not in ("capture_mode", "mount")}

    @property
    def handheld(self) -> bool:
        return self.actions is None


class EpisodeCheck(Model):
    """What the pre-check shows of one file."""

    file: Path
    episode_id: str | None = None  # unknown if the file is damaged
    task_name: str = ""
    number: int | None = None
    duration_s: float = 0
    included: bool = False
    usage: Usage | None = None  # unknown if it is blocked, or left out by choice
    blockers: list[Finding] = []
    notices: list[Finding] = []


class Plan(Model):
    checks: list[EpisodeCheck]  # one for each file
    blockers: list[Finding]  # all that stops the export; an episode's begin with its file
    takes: list[TakePlan]  # those that give episodes, in the dataset's order
    layout: Layout | None  # unless no take tells
    skip_blocked: bool  # for damage that shows only in transcoding
    # For the takes that the dataset has already. One that the plan does not name stays as it is.
    relabel: dict[str, Labels]  # by id
    edits: dict[str, RowEdits] = {}  # of the same takes, as they are now
    remove: list[str]
    supplied_lenses: dict[str, Lens]  # which theirs must agree with
    corrections: Corrections = NO_CORRECTIONS  # likewise
    presentation: Presentation = Presentation()
    arm: ShownArm | None = None  # even if it can follow no take

    @property
    def notices(self) -> list[Finding]:
        of_takes = (about(check.file, notice) for check in self.checks for notice in check.notices)
        return [*(self.arm.notices if self.arm else ()), *of_takes]

    def raise_if_blocked(self) -> None:
        if self.blockers:
            raise refusal(self.blockers)
