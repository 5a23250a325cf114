"""Statistics as lerobot names them. Quantiles are exact, never averages of episodes' own."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from umi_daemon.export.align.table import Bools, Feature, Floats, Ints

QUANTILES = {"q01": 0.01, "q10": 0.10, "q50": 0.50, "q90": 0.90, "q99": 0.99}
LEVELS = np.arange(256) / 255

# What we take a sensor's noise to be, by unit. A robot's values have no unit that we know.
NOISE = {"m": 0.001, "rad": 0.002, "1": 0.002, "": 0.001}
# The ranges by which a policy may divide, each within the next.
RANGES = (("q10", "q90"), ("q01", "q99"), ("min", "max"))

BLOCK_VALUES = 1 << 20  # so that a large dataset is sorted one dimension at a time

Stats = dict[str, Floats | Ints]
Histogram = NDArray[np.integer]  # of a video's sampled frames: red, green and blue, by level


def feature_stats(parts: Sequence[Feature]) -> Stats:
    """Of one feature over one or more episodes. Each is `[dimensions]`, and `count` is `[1]`."""
    values = np.concatenate([part.values for part in parts])
    dimensions = values.reshape(len(values), -1).T
    step = max(BLOCK_VALUES // len(values), 1)
    blocks = [_stats_of(dimensions[at : at + step]) for at in range(0, len(dimensions), step)]
    low, high, mean, std, *quantiles = np.concatenate(blocks, axis=1)
    stats: Stats = {"min": low, "max": high, "mean": mean, "std": std}
    return stats | {
        "count": np.array([len(values)]),
        **dict(zip(QUANTILES, quantiles, strict=True)),
    }


def _stats_of(dimensions: NDArray[np.generic]) -> Floats:
    ordered = dimensions.copy(order="C")
    ordered.sort()
    values = ordered.astype(np.float64, copy=False)
    # NumPy's default method. Its `quantile` takes ten times as long on an episode's few rows.
    places = np.array(list(QUANTILES.values())) * (values.shape[1] - 1)
    below, above = values.T[np.floor(places).astype(int)], values.T[np.ceil(places).astype(int)]
    quantiles = below + (above - below) * (places % 1)[:, None]
    return np.array([values[:, 0], values[:, -1], values.mean(1), values.std(1), *quantiles])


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


def camera_stats(parts: Sequence[Histogram], sampled_frames: int) -> Stats:
    """Of one camera over one or more episodes. Each is `[3, 1, 1]`: RGB, from 0 to 1."""
    counts = np.sum(parts, axis=0, dtype=np.int64)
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
