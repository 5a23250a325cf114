"""What all our validated values have in common."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Annotated, Self, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints

from umi_daemon.model.clock import MILLISECOND_NS as MILLISECOND_NS
from umi_daemon.model.clock import SECOND_NS as SECOND_NS

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]
Instruction = Annotated[Prose, StringConstraints(min_length=1)]
# Safe as a file name and as one level of an MQTT topic.
Identifier = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")
]

T = TypeVar("T")


class Model(BaseModel):
    """Immutable, finite, and strict about keys, so that a misspelt one is never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Choice(StrEnum):
    """One of a few words, in whatever letter case and spacing it was typed."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        typed = str(value).strip().lower()
        return next((member for member in cls if member.value == typed), None)


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
