"""A robot's troubles in people's words."""

from typing import Self

from umi_daemon.model.arm import Hindrance, Trouble
from umi_daemon.model.text import Text, Translated

NOT_CHECKED = Text(
    "Of collisions, only that of the two grippers' bodies is checked. Those of an arm with itself, "
    "with the other arm, with the table or with anything in the scene are not, nor those of the "
    "fingers. Neither are accelerations and loads."
)

NAMES = {
    Hindrance.REACH: Text("Out of reach"),
    Hindrance.JOINT_LIMIT: Text("A joint's limit"),
    Hindrance.SINGULARITY: Text("A singularity"),
    Hindrance.JOINT_SPEED: Text("Too fast"),
    Hindrance.OPENING: Text("Jaws too wide"),
    Hindrance.TOOLS_COLLIDE: Text("The grippers collide"),
}

_CLAUSES = {
    Hindrance.REACH: Text(
        "the {side} hand is out of the arm's reach, by {mm:.0f} mm and {deg:.0f}°"
    ),
    Hindrance.JOINT_LIMIT: Text("the {side} arm's {joint} is at its limit"),
    Hindrance.SINGULARITY: Text(
        "the {side} arm passes a singularity, where {joint} would whip round"
    ),
    Hindrance.JOINT_SPEED: Text(
        "the {side} arm's {joint} cannot keep up; {times:.1f} times slower would do"
    ),
    Hindrance.OPENING: Text("the {side} jaws open {mm:.0f} mm wider than the robot's"),
    Hindrance.TOOLS_COLLIDE: Text("the two grippers collide"),
}


def trouble_words(trouble: Trouble) -> Text:
    """A clause that says why, but not when."""
    return _CLAUSES[trouble.reason].format(
        side=trouble.side.text if trouble.side else "",
        joint=trouble.joint,
        mm=trouble.miss_mm,
        deg=trouble.miss_deg,
        times=trouble.slow_down or 1,
    )


class SaidTrouble(Trouble, Translated):
    """A stretch that the robot cannot follow, with words for it."""

    name: str
    message: str  # a clause that says why, but not when

    @classmethod
    def of(cls, trouble: Trouble) -> Self:
        return cls(**dict(trouble), name=NAMES[trouble.reason], message=trouble_words(trouble))
