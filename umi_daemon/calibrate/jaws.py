"""A gripper's travel, from the encoder's angles at its two stops."""

import math
from collections.abc import Sequence
from statistics import median

from umi_daemon.calibrate.refusals import Refusal
from umi_daemon.model.jaws import is_a_travel

STEADY_RAD = 0.01  # the maker's tolerance for the zero
MIN_READINGS = 5


def steady_angle(angles_rad: Sequence[float]) -> float:
    """Of at least `MIN_READINGS`."""
    offsets = [_turn(angles_rad[0], angle) for angle in angles_rad]
    if (moved_rad := max(offsets) - min(offsets)) > STEADY_RAD:
        raise Refusal.JAWS_MOVING.error(moved_rad=moved_rad)
    return angles_rad[0] + median(offsets)


def travel(closed_rad: float, open_rad: float) -> float:
    """A difference, so it holds wherever the zero is."""
    if not is_a_travel(travel_rad := _turn(closed_rad, open_rad)):
        raise Refusal.IMPLAUSIBLE_TRAVEL.error(travel_rad=travel_rad)
    return travel_rad


def _turn(from_rad: float, to_rad: float) -> float:
    """An encoder that was never zeroed may wrap anywhere."""
    return math.remainder(to_rad - from_rad, math.tau)
