"""Streams of timed samples, read at other times. Stamps are sorted; quaternions scalar last.

Any gap is filled here, and marked as not measured. Which may be, is for the gap rule to say.
Before the first good sample and after the last, that one stands in.

SciPy's rotations take 0.3 s to import, a twelfth of a short take's whole export, and its slerp is
14 times slower. A test holds ours to them.
"""

from dataclasses import dataclass

import numpy as np

from umi_daemon.export.align.table import Bools, Floats, Ints
from umi_daemon.model.base import MILLISECOND_NS

# Samples this near to each other are neighbours. So are a slow stream's, if it skipped none.
NEIGHBOURS_NS = 100 * MILLISECOND_NS
NEAR_PERIODS = 1.5
SUDDEN = 4  # times as fast as the motion beside it


def nearest(stamps_ns: Ints, times_ns: Ints) -> Ints:
    """The index of the stamp nearest to each time. Of two as near, the earlier."""
    after = np.minimum(np.searchsorted(stamps_ns, times_ns), len(stamps_ns) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(times_ns - stamps_ns[before] <= stamps_ns[after] - times_ns, before, after)


def latest(stamps_ns: Ints, times_ns: Ints) -> Ints:
    """The index of the last stamp at or before each time; before them all, the first."""
    return np.maximum(np.searchsorted(stamps_ns, times_ns, side="right") - 1, 0)


def neighbours_ns(period_ns: float) -> float:
    return max(NEIGHBOURS_NS, NEAR_PERIODS * period_ns)


@dataclass(frozen=True)
class Blend:
    """For each time, the two samples that it is made of."""

    before: Ints
    after: Ints
    share: Floats  # of `after`, as a column
    measured: Bools

    def linear(self, values: Floats) -> Floats:
        start, end = values[self.before], values[self.after]
        return start + (end - start) * self.share

    def where_steady(self, stamps_ns: Ints, values: Floats, period_ns: float) -> Floats:
        """Linear where a value moves steadily. Where it leaps, the nearer of its two samples.

        An endless joint leaps as it wraps, in any unit, and so does a gripper that is either open
        or shut. Neither was ever in between. A step is steady if the one before or after it goes
        the same way, and not far more slowly. All of these samples must be good.
        """

        def speeds(start: Ints, end: Ints) -> Floats:
            elapsed_ns = np.maximum(stamps_ns[end] - stamps_ns[start], max(period_ns, 1))
            return np.asarray((values[end] - values[start]) / elapsed_ns[:, None])

        own = speeds(self.before, self.after)
        earlier = speeds(np.maximum(self.before - 1, 0), self.before)
        later = speeds(self.after, np.minimum(self.after + 1, len(values) - 1))
        steady = np.abs(own) <= SUDDEN * np.maximum(earlier * np.sign(own), later * np.sign(own))
        nearer = np.where(self.share > 0.5, values[self.after], values[self.before])
        return np.where(steady, self.linear(values), nearer)

    def spherical(self, quaternions: Floats) -> Floats:
        start, end = _unit(quaternions[self.before]), _unit(quaternions[self.after])
        cosine = np.sum(start * end, axis=1, keepdims=True)
        half_turns = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi

        def weight(share: Floats) -> Floats:  # sin(share * angle) / angle, safe at no angle
            return np.asarray(share * np.sinc(share * half_turns), np.float64)

        short_way = np.copysign(weight(self.share), cosine)
        return _unit(start * weight(1 - self.share) + end * short_way)


def blend(stamps_ns: Ints, good: Bools, times_ns: Ints, period_ns: float = 0) -> Blend:
    """Needs at least one good sample."""
    goods = np.flatnonzero(good)
    place = latest(stamps_ns[goods], times_ns)
    before = goods[place]
    elapsed_ns = np.maximum(times_ns - stamps_ns[before], 0)
    after = goods[np.minimum(place + (elapsed_ns > 0), len(goods) - 1)]
    apart_ns = stamps_ns[after] - stamps_ns[before]
    inside = (times_ns >= stamps_ns[goods[0]]) & (times_ns <= stamps_ns[goods[-1]])
    measured = inside & (after - before <= 1) & (apart_ns <= neighbours_ns(period_ns))
    share = np.where(apart_ns > 0, elapsed_ns / np.maximum(apart_ns, 1), 0)
    return Blend(before, after, share[:, None], measured)


def continuous(quaternions: Floats) -> Floats:
    """The same rotations, each with the sign that is nearer to the one before. Zeros stay."""
    given = np.flatnonzero(quaternions.any(axis=1))
    opposed = np.sum(quaternions[given[1:]] * quaternions[given[:-1]], axis=1) < 0
    signs = np.ones(len(quaternions), quaternions.dtype)
    signs[given[1:]] = np.cumprod(np.where(opposed, -1, 1))
    return quaternions * signs[:, None]


def turns_rad(quaternions: Floats) -> Floats:
    """The angle from each rotation to the next."""
    units = _unit(quaternions)
    cosines = np.abs(np.sum(units[1:] * units[:-1], axis=1))
    return np.asarray(2 * np.arccos(np.minimum(cosines, 1)))


def rotation_matrices(quaternions: Floats) -> Floats:
    x, y, z, w = _unit(quaternions).T
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), -1, 0)


def _unit(quaternions: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(quaternions, axis=1, keepdims=True)
    return quaternions / lengths
