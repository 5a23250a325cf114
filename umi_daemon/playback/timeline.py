"""One episode as the console plays it. Every time is in seconds of its videos."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from umi_daemon.export.plan.plan import Usage
from umi_daemon.model.base import Model
from umi_daemon.model.episode import Flag
from umi_daemon.model.poses import Quaternion, Vector
from umi_daemon.model.slots import Side, Size

MAX_POINTS = 3600  # two minutes of rows; a longer take is thinned


class Track(Model):
    """In the frame of the head at the first row: X forward, Y left, Z up."""

    positions: list[Vector]
    orientations: list[Quaternion]


class Hand(Track):
    openings: list[float] = Field(description="From 0, closed, to 1")
    speeds_m_s: list[float]


class Series(Model):
    """One column of a robot's rows."""

    key: str
    names: list[str]
    values: list[list[float]] = Field(description="For each name, its value at each time")


class SubtaskSpan(Model):
    index: int
    name: str
    succeeded: bool
    span_s: tuple[float, float]


class CameraVideo(Model):
    slot: str
    size: Size
    rectified: bool


class Timeline(Model):
    episode_id: str
    fps: int
    duration_s: float
    times_s: list[float]
    videos: list[CameraVideo]
    hands: dict[Side, Hand]
    head: Track | None
    series: list[Series]
    subtasks: list[SubtaskSpan]
    flags: list[Flag]
    usage: Usage = Field(description="What a default export uses, and what it cuts")
    invalid_spans_s: list[tuple[float, float]] = Field(description="Rows exported as not valid")


@dataclass(frozen=True)
class PlayableTake:
    timeline: Timeline
    videos: dict[str, Path]  # by slot
    new_flags: list[Flag]  # what preparing it found
    used_s: float  # by a default export
