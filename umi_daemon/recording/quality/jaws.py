"""Whether a gripper's zero was wrong, which shows only once its jaws close.

By how much cannot be told, since they may have closed on something. So no opening is true.
"""

from collections.abc import Iterator

from umi_daemon.model.calibration import LOWEST_JAW_ANGLE_RAD
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.slots import Side
from umi_daemon.recording.quality.gaps import FOREVER_NS, Gap
from umi_daemon.recording.quality.spans import throughout
from umi_daemon.recording.topics import encoder_topic, stream_name

MIN_LOW_READINGS = 10  # in a row; fewer may be a glitch or a knock


class ZeroCheck:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._run = self.low_readings = 0

    @property
    def is_wrong(self) -> bool:
        return self.low_readings >= MIN_LOW_READINGS

    def add(self, angle_rad: float) -> None:
        self._run = self._run + 1 if angle_rad < LOWEST_JAW_ANGLE_RAD else 0
        self.low_readings = max(self.low_readings, self._run)


def zero_gaps(side: Side, low_readings: int) -> list[Gap]:
    """`low_readings` is the longest run of good ones under `LOWEST_JAW_ANGLE_RAD`."""
    whole_take = Gap(-FOREVER_NS, FOREVER_NS, CutReason.OPENING_GAP, f"{side}_gripper")
    return [whole_take] if low_readings >= MIN_LOW_READINGS else []


def zero_flags(side: Side, low_readings: int, duration_ns: int) -> Iterator[Flag]:
    if low_readings >= MIN_LOW_READINGS:
        problem = f"read under {LOWEST_JAW_ANGLE_RAD} rad, so its openings are too small"
        advice = "calibrate its jaws again"
        stream = stream_name(encoder_topic(side))
        yield throughout(FlagCode.JAW_ZERO, stream, f"{problem}; {advice}", duration_ns)
