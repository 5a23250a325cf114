"""Whether a gripper's zero or travel was wrong, which shows only once its jaws pass a stop.

By how much cannot be told, since they may not have reached the true one. So no opening is true.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from umi_daemon.model.cuts import CutReason
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.jaws import LOWEST_ANGLE_RAD, highest_angle_rad
from umi_daemon.model.rig_record import RigRecord
from umi_daemon.model.slots import Side
from umi_daemon.recording.quality.gaps import FOREVER_NS, Gap
from umi_daemon.recording.quality.spans import throughout
from umi_daemon.recording.topics import encoder_topic, stream_name

MIN_READINGS = 10  # in a row; fewer may be a glitch or a knock


class Overruns(NamedTuple):
    """The longest runs of good readings beyond each stop."""

    closed: int = 0
    open: int = 0

    @property
    def is_wrong(self) -> bool:
        return max(self) >= MIN_READINGS


class StopCheck:
    def __init__(self, travel_rad: float | None = None) -> None:
        self.travel_rad = travel_rad
        self.reset()

    def reset(self) -> None:
        self._low = self._high = 0
        self.overruns = Overruns()

    def add(self, angle_rad: float) -> None:
        if not math.isfinite(angle_rad):
            return
        self._low = self._low + 1 if angle_rad < LOWEST_ANGLE_RAD else 0
        self._high = self._high + 1 if angle_rad > highest_angle_rad(self.travel_rad) else 0
        if self._low or self._high:
            self.overruns = Overruns(*map(max, self.overruns, (self._low, self._high)))


def recorded_travel(rig: RigRecord, side: Side) -> float | None:
    return rig.grippers[side].travel_rad if side in rig.grippers else None


def zero_gaps(side: Side, overruns: Overruns) -> list[Gap]:
    whole_take = Gap(-FOREVER_NS, FOREVER_NS, CutReason.OPENING_GAP, f"{side}_gripper")
    return [whole_take] if overruns.is_wrong else []


def zero_flags(side: Side, overruns: Overruns, duration_ns: int) -> Iterator[Flag]:
    if overruns.is_wrong:
        problem = "read beyond its travel, so its openings are too large"
        if overruns.closed >= MIN_READINGS:
            problem = f"read under {LOWEST_ANGLE_RAD} rad, so its openings are too small"
        advice = "calibrate its jaws again"
        stream = stream_name(encoder_topic(side))
        yield throughout(FlagCode.JAW_ZERO, stream, f"{problem}; {advice}", duration_ns)
