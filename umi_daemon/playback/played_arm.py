"""The project's target arm as the console plays it: in the timeline's seconds and frame."""

from enum import StrEnum
from typing import Self

from pydantic import Field

from umi_daemon.export.plan.plan import Span
from umi_daemon.model.arm import Trouble
from umi_daemon.model.arm_words import SaidTrouble
from umi_daemon.model.base import Model
from umi_daemon.model.poses import Quaternion, Vector
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text, Translated


class Figure(Model):
    """One arm as a stick figure."""

    base_position: Vector
    base_orientation: Quaternion
    points: list[list[Vector] | None] = Field(
        description="At each of the timeline's `times_s`: each joint, the tip and the fingertips. "
        "Null where the take is not judged"
    )


class Figures(Model):
    """What playback keeps of an arm that follows a take with one trim."""

    arms: dict[Side, Figure]
    judged_spans_s: list[Span]
    troubles: list[Trouble]


class ArmState(StrEnum):
    FOLLOWS = "follows"
    CANNOT_FOLLOW = "cannot_follow"
    NO_ARM = "no_arm"
    NO_PLACEMENT = "no_placement"
    NOT_JUDGED = "not_judged"


class Conclusion(Translated):
    """Apart from the figures, since adding translations makes a large answer slow to write."""

    state: ArmState
    message: str


FOLLOWS = Conclusion(state=ArmState.FOLLOWS, message=Text("The arm can follow this take."))
CANNOT_FOLLOW = Conclusion(
    state=ArmState.CANNOT_FOLLOW, message=Text("The arm cannot follow all of this take.")
)
NO_ARM = Conclusion(state=ArmState.NO_ARM, message=Text("The project has no target arm."))
NO_PLACEMENT = Conclusion(
    state=ArmState.NO_PLACEMENT,
    message=Text("The arm has no placement yet. One is proposed from the first sound takes."),
)


def not_judged(reason: str) -> Conclusion:
    message = Text("This take cannot be checked against the arm: {reason}.", reason=reason)
    return Conclusion(state=ArmState.NOT_JUDGED, message=message)


class PlayedArm(Model):
    """Whether the target arm can follow an episode, and how it moves."""

    verdict: Conclusion
    arms: dict[Side, Figure] = {}
    judged_spans_s: list[Span] = Field(
        default=[], description="All but what is trimmed off, and gaps in the hands' streams"
    )
    troubles: list[SaidTrouble] = Field(default=[], description="In order of time, not thinned")

    @classmethod
    def of(cls, figures: Figures) -> Self:
        return cls(
            verdict=CANNOT_FOLLOW if figures.troubles else FOLLOWS,
            arms=figures.arms,
            judged_spans_s=figures.judged_spans_s,
            troubles=list(map(SaidTrouble.of, figures.troubles)),
        )
