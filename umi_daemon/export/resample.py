"""Streams of timed samples, read at other times. Stamps are sorted; quaternions scalar last.

Nothing is interpolated across a bad sample or a silence. There the last good value is held, and
the time is marked as not measured. Before the first good sample, that one stands in.
"""

from dataclasses import dataclass

import numpy as np

from umi_daemon.export.table import Bools, Floats, Ints
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS

# A hand can turn round within a longer silence, so a straight line through it would be invented.
LONGEST_BRIDGE_NS = 100 * MILLISECOND_NS
SHORTEST_PERIOD = 0.99  # of the usual one, so that no error in it adds up over a long take


def nearest(stamps_ns: Ints, times_ns: Ints) -> Ints:
    """The index of the stamp nearest to each time. Of two as near, the earlier."""
    after = np.minimum(np.searchsorted(stamps_ns, times_ns), len(stamps_ns) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(times_ns - stamps_ns[before] <= stamps_ns[after] - times_ns, before, after)


def latest(stamps_ns: Ints, times_ns: Ints) -> Ints:
    """The index of the last stamp at or before each time; before them all, the first."""
    return np.maximum(np.searchsorted(stamps_ns, times_ns, side="right") - 1, 0)


def steadied(arrivals_ns: Ints, fps: int) -> Ints:
    """Times for pictures that have no stamps, without the jitter and the stalls of their delivery.

    A camera may skip a picture, but never hurries. So each was taken at least a period before the
    next, and any that arrives promptly pulls all the late ones before it back into place.
    """
    arrivals_ns = np.maximum.accumulate(arrivals_ns)
    period_ns = SECOND_NS / fps
    if span := min(fps, len(arrivals_ns) // 2):  # it may run faster than it was asked to
        usual_ns = float(np.median(arrivals_ns[span:] - arrivals_ns[:-span])) / span
        period_ns = min(period_ns, usual_ns)
    beats_ns = np.arange(len(arrivals_ns)) * round(SHORTEST_PERIOD * period_ns)
    return np.minimum.accumulate((arrivals_ns - beats_ns)[::-1])[::-1] + beats_ns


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

    def spherical(self, quaternions: Floats) -> Floats:
        start, end = _unit(quaternions[self.before]), _unit(quaternions[self.after])
        cosine = np.sum(start * end, axis=1, keepdims=True)
        half_turns = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi

        def weight(share: Floats) -> Floats:  # sin(share * angle) / angle, safe at no angle
            return np.asarray(share * np.sinc(share * half_turns), np.float64)

        short_way = np.copysign(weight(self.share), cosine)
        return _unit(start * weight(1 - self.share) + end * short_way)


def blend(
    stamps_ns: Ints, good: Bools, times_ns: Ints, bridge_ns: float = LONGEST_BRIDGE_NS
) -> Blend:
    """Needs at least one good sample."""
    before = latest(stamps_ns, times_ns)
    elapsed_ns = times_ns - stamps_ns[before]
    after = np.minimum(before + (elapsed_ns > 0), len(stamps_ns) - 1)
    apart_ns = stamps_ns[after] - stamps_ns[before]
    inside = (times_ns >= stamps_ns[0]) & (times_ns <= stamps_ns[-1])
    measured = inside & good[before] & good[after] & (apart_ns <= bridge_ns)
    held = np.flatnonzero(good)[latest(stamps_ns[good], times_ns)]
    share = np.where(measured, elapsed_ns / np.maximum(apart_ns, 1), 0)
    return Blend(
        np.where(measured, before, held), np.where(measured, after, held), share[:, None], measured
    )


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
