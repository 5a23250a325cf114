"""Whether a gripper's zero was wrong, which shows only once its jaws close."""

from collections.abc import Iterator

from umi_daemon.model.calibration import LOWEST_JAW_ANGLE_RAD
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.rig import Side
from umi_daemon.recording.quality.spans import throughout
from umi_daemon.recording.topics import encoder_topic, stream_name

MIN_LOW_READINGS = 10  # in a row; fewer may be a glitch or a knock


class ZeroCheck:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._run = self._longest_run = 0

    def add(self, angle_rad: float) -> None:
        self._run = self._run + 1 if angle_rad < LOWEST_JAW_ANGLE_RAD else 0
        self._longest_run = max(self._longest_run, self._run)

    def flags(self, duration_ns: int) -> Iterator[Flag]:
        return zero_flags(self._side, self._longest_run, duration_ns)


def zero_flags(side: Side, low_readings: int, duration_ns: int) -> Iterator[Flag]:
    """`low_readings` is the longest run of good ones under `LOWEST_JAW_ANGLE_RAD`."""
    if low_readings >= MIN_LOW_READINGS:
        problem = f"read under {LOWEST_JAW_ANGLE_RAD} rad, so its openings are too small"
        advice = "calibrate its jaws again"
        stream = stream_name(encoder_topic(side))
        yield throughout(FlagCode.JAW_ZERO, stream, f"{problem}; {advice}", duration_ns)
