"""Statistics as lerobot names them, and *spreads*, from which those of many episodes are merged.

Minimum, maximum, mean and deviation stay exact. A spread also has `POINTS` values that stand for
equal shares of its rows, so each merge may move a quantile's rank by half a share. No row goes
through more than two merges, so `q01` lies between the true quantiles 0.009 and 0.011.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from umi_daemon.export.align.table import Bools, Floats, Ints

QUANTILES = {"q01": 0.01, "q10": 0.10, "q50": 0.50, "q90": 0.90, "q99": 0.99}
LEVELS = np.arange(256) / 255

# What we take a sensor's noise to be, by unit. A robot's values have no unit that we know.
NOISE = {"m": 0.001, "rad": 0.002, "1": 0.002, "": 0.001}
# The ranges by which a policy may divide, each within the next.
RANGES = (("q10", "q90"), ("q01", "q99"), ("min", "max"))

NAMES = ("min", "max", "mean", "std", "count", *QUANTILES)
POINTS = 1000
SHARES = (np.arange(POINTS) + 0.5) / POINTS

Spread = Floats  # for each dimension, a column with the `NAMES` and then the `POINTS`
Stats = dict[str, Floats | Ints]
Histogram = NDArray[np.integer]  # of a video's sampled frames: red, green and blue, by level


def feature_stats(values: NDArray[np.generic]) -> Stats:
    """Exact. Each is `[dimensions]`, and `count` is `[1]`."""
    return stats_of(spread_of(values, SHARES[:0]))


def stats_of(spread: Spread) -> Stats:
    stats: Stats = dict(zip(NAMES, spread, strict=False))
    return stats | {"count": stats["count"][:1].astype(np.int64)}


def points_of(spread: Spread) -> Floats:
    return spread[len(NAMES) :]


def spread_of(values: NDArray[np.generic], shares: Floats = SHARES) -> Spread:
    """Of one feature's rows."""
    count = len(values)
    ordered = values.reshape(count, -1).T.copy(order="C")
    ordered.sort()
    wide = ordered.astype(np.float64, copy=False)
    # NumPy's default method. Its `quantile` takes ten times as long on an episode's few rows.
    places = np.array(list(QUANTILES.values())) * (count - 1)
    below, above = wide.T[np.floor(places).astype(int)], wide.T[np.ceil(places).astype(int)]
    quantiles = below + (above - below) * (places % 1)[:, None]
    moments = [wide[:, 0], wide[:, -1], wide.mean(1), wide.std(1), np.full(len(wide), count)]
    return np.concatenate([moments, quantiles, wide.T[(shares * count).astype(int)]])


def merged_spread(spreads: Sequence[Spread]) -> Spread:
    lows, highs, means, stds, counts = np.stack([each[:5] for each in spreads], axis=1)
    weights = counts / counts.sum(0)
    mean = means[0] + (weights * (means - means[0])).sum(0)  # so that a constant stays itself
    std = np.sqrt((weights * (stds**2 + (means - mean) ** 2)).sum(0))
    rows = np.repeat(counts[:, 0], POINTS)
    wanted = np.array([*QUANTILES.values(), *SHARES]) * rows.sum()
    picked = []
    for dimension in range(len(mean)):
        points = np.concatenate([points_of(each)[:, dimension] for each in spreads])
        order = np.argsort(points)
        picked.append(points[order[np.searchsorted(np.cumsum(rows[order]), wanted)]])
    moments = [lows.min(0), highs.max(0), mean, std, counts.sum(0)]
    return np.concatenate([moments, np.transpose(picked)])


def barely_moves(stats: Stats, noise: Floats) -> Bools:
    """For each dimension, whether normalising it would magnify its noise beyond the usual range."""
    return np.asarray((stats["std"] < noise) | (stats["q99"] - stats["q01"] < 2 * noise))


def floored(stats: Stats, noise: Floats) -> Stats:
    """No deviation is under the noise, and no range under twice that. The rest stays exact."""
    raised = stats | {"std": np.maximum(stats["std"], noise)}
    low, high = stats["q50"], stats["q50"]
    for low_name, high_name in RANGES:
        low, high = np.minimum(stats[low_name], low), np.maximum(stats[high_name], high)
        lacking = np.maximum(noise - (high - low) / 2, 0)
        raised[low_name], raised[high_name] = low, high = low - lacking, high + lacking
    return raised


def merged_colours(parts: Sequence[Histogram]) -> Histogram:
    return np.asarray(np.sum(parts, axis=0, dtype=np.int64))


def camera_stats(colours: Histogram, sampled_frames: int) -> Stats:
    """Of one camera. Each is `[3, 1, 1]`: RGB, from 0 to 1."""
    counts = colours.astype(np.int64)
    so_far = np.cumsum(counts, axis=1)
    pixels = so_far[:, -1:]
    shares = counts / pixels
    mean = shares @ LEVELS
    stats = {
        "min": LEVELS[np.argmax(so_far > 0, axis=1)],
        "max": LEVELS[np.argmax(so_far == pixels, axis=1)],
        "mean": mean,
        "std": np.sqrt(np.sum(shares * (LEVELS - mean[:, None]) ** 2, axis=1)),
        **{name: LEVELS[np.argmax(so_far >= q * pixels, axis=1)] for name, q in QUANTILES.items()},
    }
    frames = np.array([sampled_frames])
    return {**{name: value.reshape(3, 1, 1) for name, value in stats.items()}, "count": frames}
