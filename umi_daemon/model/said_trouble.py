"""A robot's trouble as the API gives it."""

from typing import Self

from umi_daemon.model.arm import Trouble
from umi_daemon.model.arm_words import NAMES, trouble_words
from umi_daemon.model.text import Translated


class SaidTrouble(Trouble, Translated):
    """A stretch that the robot cannot follow, with words for it."""

    name: str
    message: str  # a clause that says why, but not when

    @classmethod
    def of(cls, trouble: Trouble) -> Self:
        return cls(**dict(trouble), name=NAMES[trouble.reason], message=trouble_words(trouble))
