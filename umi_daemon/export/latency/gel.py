"""The latency of a tactile camera, from a grasp. No I/O.

The gel is dented as far at one angle of the jaws whether they close or open. The latency is the
shift in time at which the pictures say so too. A gel that is slow to recover counts as latency.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from umi_daemon.export.align.table import Floats
from umi_daemon.model.latency import LATENCY_RANGE_S, Reading

CANDIDATES_S = np.arange(*LATENCY_RANGE_S, 0.001)
MIN_STROKE_RAD = 0.1
NEARLY_SHUT_RAD = 0.02  # from the narrowest angle of a grasp
LEVELS = (0.25, 0.5, 0.75)  # of the full dent
MIN_DENT = 1.0  # grey levels, as a root mean square over the picture
MAX_UNREST = 0.15  # of the full dent, before the grasp and after it
MAX_STILL_CHANGE = 0.05  # of the full dent, between pictures of a gel at rest
MIN_SPEED_RAD_S = 0.1


class Jaws(NamedTuple):
    times_s: Floats
    angles_rad: Floats

    def at(self, times_s: Floats) -> Floats:
        return np.interp(times_s, self.times_s, self.angles_rad)

    def grasps(self) -> Iterator[tuple[float, float]]:
        """When the jaws have nearly closed, and when they begin to open again."""
        widest, narrowest = 0, 0
        angles = self.angles_rad.tolist()
        for index, angle in enumerate(angles):
            if angle < angles[narrowest]:
                narrowest = index
            elif min(angle, angles[widest]) - angles[narrowest] > MIN_STROKE_RAD:
                near = self.angles_rad[widest:index] < angles[narrowest] + NEARLY_SHUT_RAD
                shut_s = self.times_s[widest:index][near]
                yield shut_s[0], shut_s[-1]
                widest = narrowest = index
            elif angle > angles[widest]:
                widest = narrowest = index


class Touch(NamedTuple):
    """Small pictures from the gel at rest to the gel pressed, or the other way round."""

    times_s: Floats
    pictures: Floats  # one a row


def latency_in_grasp(jaws: Jaws, closing: Touch, opening: Touch) -> Reading | None:
    pressing = _passing_times(closing)
    releasing = _passing_times(Touch(opening.times_s[::-1], opening.pictures[::-1]))
    if pressing is None or releasing is None:
        return None
    rest, dent = closing.pictures[0], closing.pictures[-1] - closing.pictures[0]
    if _size(opening.pictures[-1] - rest) > 2 * MAX_UNREST * _size(dent):
        return None
    shifts_s = []
    for pressed_s, released_s in zip(pressing, releasing, strict=True):
        apart_rad = jaws.at(pressed_s - CANDIDATES_S) - jaws.at(released_s - CANDIDATES_S)
        crossings = np.flatnonzero((apart_rad[:-1] <= 0) & (apart_rad[1:] > 0))
        if len(crossings) != 1:
            return None
        shift_s, around_s = CANDIDATES_S[crossings[0]], np.array([-0.01, 0.01])
        closing_rad = -np.diff(jaws.at(pressed_s - shift_s + around_s))[0]
        opening_rad = np.diff(jaws.at(released_s - shift_s + around_s))[0]
        if min(closing_rad, opening_rad) < MIN_SPEED_RAD_S * np.ptp(around_s):
            return None
        shifts_s.append(shift_s)
    period_s = np.median(np.diff(closing.times_s))
    error_s = np.hypot(np.std(shifts_s), period_s / 4)
    return Reading(ms=1000 * np.mean(shifts_s), error_ms=1000 * error_s)


def is_dented(rest: Floats, pressed: Floats) -> bool:
    return _size(pressed - rest) > MIN_DENT


def is_at_rest(before: Floats, after: Floats, dent: Floats) -> bool:
    return _size(after - before) < MAX_STILL_CHANGE * _size(dent)


def _passing_times(touch: Touch) -> Floats | None:
    """When the dent passes each level. None unless the picture goes from rest to that dent."""
    changes = touch.pictures - touch.pictures[0]
    if not is_dented(touch.pictures[0], touch.pictures[-1]):
        return None
    depths = np.linalg.norm(changes, axis=1) / np.linalg.norm(changes[-1])
    deepest = np.maximum.accumulate(depths)
    if depths[1:3].max() > MAX_UNREST or (deepest - depths).max() > MAX_UNREST:
        return None
    after = np.searchsorted(deepest, LEVELS)
    share = (LEVELS - deepest[after - 1]) / (deepest[after] - deepest[after - 1])
    before_s, after_s = touch.times_s[after - 1], touch.times_s[after]
    return np.asarray(before_s + share * (after_s - before_s))


def _size(change: Floats) -> float:
    return float(np.sqrt(np.mean(change**2)))
