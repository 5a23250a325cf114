"""What the API says of a project's target arm, and of the newest take's verdict."""

from enum import StrEnum

from pydantic import Field

from umi_daemon.control.notices import Notice
from umi_daemon.model.arm import ArmOptions, Placement, Robot
from umi_daemon.model.arm_words import SaidTrouble
from umi_daemon.model.base import Model
from umi_daemon.model.text import Translated


class BuiltInArm(Model):
    id: str = Field(description="What `robot` takes")
    name: str
    joints: int


class UnfollowedInTask(Model):
    task_id: str
    task_name: str
    episodes: int = Field(description="That have the flag robot_cannot_follow")


class TargetArm(Model):
    options: ArmOptions = Field(description="As they were given")
    robot: Robot = Field(description="What they come to, with what was assumed in `notices`")
    placement: Placement | None = Field(description="Null until there is a sound take")
    placement_words: list[Notice] = Field(description="Paragraphs to bolt the arms by")
    fixed: bool = Field(description="Or else the placement still moves with the first takes")
    placing: bool = Field(description="A placement is being proposed, or soon will be")
    notices: list[Notice] = Field(description="What is amiss with the placement")
    not_checked: Notice = Field(description="What a verdict says nothing about")
    export_options: ArmOptions | None = Field(
        description="The options with the placement's `base` and `posture`, for an export"
    )
    judged: int = Field(description="Episodes that were judged with this placement")
    not_judged: int = Field(description="Episodes that could not be, as with no head pose")
    waiting: int = Field(description="Episodes that are still to be judged")
    cannot_follow: list[UnfollowedInTask] = Field(description="The tasks that have any")


class ProjectsArm(Model):
    arm: TargetArm | None = Field(description="Null if the project names none")


class VerdictState(StrEnum):
    PENDING = "pending"
    FOLLOWS = "follows"
    CANNOT_FOLLOW = "cannot_follow"
    NO_PLACEMENT = "no_placement"
    NOT_JUDGED = "not_judged"


class ArmVerdict(Translated):
    """Whether the target arm can follow the newest take."""

    episode_id: str
    task_id: str
    number: int
    state: VerdictState
    message: str
    troubles: list[SaidTrouble] = Field(
        default=[],
        description="The first few. Their spans count from the start of the take, as a flag's do",
    )
    provisional: bool = Field(default=False, description="The placement may still move")
