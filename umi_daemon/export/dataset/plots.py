"""The report's plots, as shapes in a square from 0 to `SIDE`. The template draws them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from umi_daemon.deploy.forms.lerobot import RIGHT_IN_LEFT
from umi_daemon.export.align.table import Floats, column
from umi_daemon.export.dataset.contents import Contents

SIDE = 400
BARS = 40
MAX_EPISODES = 50  # whose paths are drawn, picked evenly
MAX_POINTS = 50  # on each path
MAX_BODIES = 4
LEAST_SPAN_M = 0.1

# Each one's title, then the axis and its sense across the page, and up it.
PROJECTIONS = (
    ("From above", (1, -1), (0, 1)),
    ("From the right", (0, 1), (2, 1)),
    ("From behind", (1, -1), (2, 1)),
)


@dataclass(frozen=True)
class Histogram:
    heights: list[float]  # from 0 to 1
    end: float  # of the scale, which starts at 0. The last bar takes in all that lies beyond
    median: float
    q99: float
    most: float


@dataclass(frozen=True)
class Axis:
    name: str
    ticks: list[tuple[int, float]]  # place and value


@dataclass(frozen=True)
class View:
    title: str
    across: Axis
    up: Axis
    paths: dict[str, list[str]]  # SVG points, by body


def histogram(values: Floats) -> Histogram:
    median, q99 = np.quantile(values, [0.5, 0.99])
    end = _round_up(max(1.1 * q99, 1))
    counts, _ = np.histogram(np.minimum(values, end), BARS, (0, end))
    return Histogram((counts / counts.max()).tolist(), end, median, q99, float(values.max()))


def workspace(contents: Contents) -> list[View]:
    """The paths of whatever has an x, y and z, all to one scale. Empty if nothing has."""
    paths = dict(list(_paths(contents))[:MAX_BODIES])
    if not paths:
        return []
    points = np.concatenate([path for body in paths.values() for path in body])
    low, high = np.quantile(points, [0.002, 0.998], axis=0)
    centre, span = (low + high) / 2, 1.25 * max(float((high - low).max()), LEAST_SPAN_M)
    step = _round_up(span / 7)

    def place(values: Floats, axis: int, sense: int) -> list[int]:
        places: list[int] = np.rint(SIDE * (0.5 + sense * (values - centre[axis]) / span)).tolist()
        return [int(each) for each in places]

    def scale(axis: int, sense: int) -> Axis:
        first = math.ceil((centre[axis] - 0.44 * span) / step)
        values = np.arange(first, (centre[axis] + 0.44 * span) / step) * step
        return Axis("XYZ"[axis], list(zip(place(values, axis, sense), values, strict=True)))

    views = []
    for title, (x, right), (y, up) in PROJECTIONS:
        drawn = {
            body: [
                " ".join(map("{},{}".format, place(p[:, x], x, right), place(p[:, y], y, -up)))
                for p in each
            ]
            for body, each in paths.items()
        }
        views.append(View(title, scale(x, right), scale(y, -up), drawn))
    return views


def _paths(contents: Contents) -> Iterator[tuple[str, list[Floats]]]:
    """Of the first feature that has positions, which is the state and not the action."""
    episodes = [contents.episodes[i] for i in _evenly(len(contents.episodes), MAX_EPISODES)]
    for key, names in contents.vectors.items():
        bodies = {
            name.removesuffix(".x"): at
            for at, name in enumerate(names)
            if names[at : at + 3] == tuple(f"{name[:-2]}.{axis}" for axis in "xyz")
        }
        bodies.pop(RIGHT_IN_LEFT, None)  # which is in no fixed frame
        if bodies:
            tables = [column(e.features, key)[_evenly(e.length, MAX_POINTS)] for e in episodes]
            yield from ((body, [t[:, at : at + 3] for t in tables]) for body, at in bodies.items())
            return


def _evenly(count: int, most: int) -> list[int]:
    return [round(index) for index in np.linspace(0, count - 1, min(count, most))]


def _round_up(value: float) -> float:
    """To a number that reads well on a scale."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= value)
