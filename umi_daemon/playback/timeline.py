"""One episode as the console plays it. Every time is in seconds of its videos."""

import math

from pydantic import Field

from umi_daemon.export.plan.plan import Span, Usage
from umi_daemon.model.base import Model
from umi_daemon.model.edits import SubtaskMark, Trim
from umi_daemon.model.episode import Flag
from umi_daemon.model.poses import Quaternion, Vector
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.slots import Side, Size

MAX_POINTS = 3600  # two minutes of rows; a longer take is thinned
DECIMALS = 4


def shown_rows(rows: int) -> range:
    """Those of a whole take that have a point."""
    return range(0, rows, math.ceil(rows / MAX_POINTS))


class Track(Model):
    """In the frame of the head at the first row, or of a point behind the hands if the take has no
    head pose: X forward, Y left, Z up."""

    positions: list[Vector]
    orientations: list[Quaternion]


class Hand(Track):
    openings: list[float] = Field(description="From 0, closed, to 1")
    speeds_m_s: list[float]


class Series(Model):
    """One column of a robot's rows."""

    key: str
    stream: RobotStream
    names: list[str]
    values: list[list[float]] = Field(description="For each name, its value at each time")


class SubtaskSpan(Model):
    index: int
    name: str
    succeeded: bool
    span_s: Span


class CameraVideo(Model):
    slot: str
    size: Size
    rectified: bool
    version: str = Field(description="Changes if the video is made again in another way")


class Recorded(Model):
    """What no edit changes."""

    episode_id: str
    fps: int
    duration_s: float
    times_s: list[float]
    videos: list[CameraVideo]
    hands: dict[Side, Hand]
    head: Track | None
    series: list[Series]


class Markup(Model):
    """The part of a timeline that follows edits."""

    trim: Trim | None
    marks: list[SubtaskMark] = Field(description="Those in force, as a PATCH would take them")
    recorded_marks: list[SubtaskMark]
    subtasks: list[SubtaskSpan] = Field(description="Those that have a row")
    flags: list[Flag]
    usage: Usage = Field(description="What a default export uses, and what it cuts")
    invalid_spans_s: list[Span] = Field(description="Rows exported as not valid")


class Timeline(Markup, Recorded):
    pass
