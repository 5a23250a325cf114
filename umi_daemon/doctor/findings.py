"""What a check found."""

from enum import StrEnum
from functools import partial
from typing import NamedTuple

from umi_daemon.model.text import Text


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"  # recording works, but not as well as it could
    PROBLEM = "problem"  # recording is refused, or its data would be wrong


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str


ok = partial(Finding, Level.OK)
warning = partial(Finding, Level.WARNING)
problem = partial(Finding, Level.PROBLEM)


def advised(seen: str, advice: str) -> Text:
    return Text("{seen}; {advice}", seen=seen, advice=advice)
