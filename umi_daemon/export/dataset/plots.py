"""The report's plots, as shapes in a square from 0 to `SIDE`. The template draws them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from umi_daemon.deploy.forms.joints import JointForm
from umi_daemon.deploy.forms.lerobot import RIGHT_IN_LEFT
from umi_daemon.export.align.table import STATE, Floats, column
from umi_daemon.export.dataset.contents import Contents
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.transforms import matrix_of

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
    index: int
    sense: int
    centre_m: float
    span_m: float

    @property
    def name(self) -> str:
        return "XYZ"[self.index]

    @property
    def ticks(self) -> list[tuple[int, float]]:
        """Place and value."""
        step, reach = _round_up(self.span_m / 7), 0.44 * self.span_m
        first = math.ceil((self.centre_m - reach) / step)
        values = np.arange(first, (self.centre_m + reach) / step) * step
        return list(zip(self.places(values), values, strict=True))

    def places(self, values: Floats) -> list[int]:
        shares = 0.5 + self.sense * (values - self.centre_m) / self.span_m
        return [int(each) for each in np.rint(SIDE * shares).tolist()]


@dataclass(frozen=True)
class View:
    title: str
    across: Axis
    up: Axis
    paths: dict[str, list[str]] = field(default_factory=dict)  # SVG points, by body

    def points(self, path: Floats) -> str:
        places = (axis.places(path[:, axis.index]) for axis in (self.across, self.up))
        return " ".join(map("{},{}".format, *places))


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
    return [
        replace(view, paths={body: list(map(view.points, each)) for body, each in paths.items()})
        for view in views_of(low, high)
    ]


def views_of(low: Floats, high: Floats) -> list[View]:
    """Of the box between these corners, all to one scale, and with no path yet."""
    centre, span = (low + high) / 2, 1.25 * max(float((high - low).max()), LEAST_SPAN_M)
    return [
        View(title, Axis(x, right, centre[x], span), Axis(y, -up, centre[y], span))
        for title, (x, right), (y, up) in PROJECTIONS
    ]


def _paths(contents: Contents) -> Iterator[tuple[str, list[Floats]]]:
    """Of the first feature that has positions, which is the state and not the action."""
    episodes = [contents.episodes[i] for i in evenly(len(contents.episodes), MAX_EPISODES)]
    robot, placement = contents.layout.rows.robot, contents.layout.rows.placement
    if robot and placement and isinstance(form := contents.form, JointForm):
        states = [column(e.features, STATE)[evenly(e.length, MAX_POINTS)] for e in episodes]
        for side, stand in placement.stands.items():
            chain, joints = Chain(robot.arms[side]), form.groups[f"{side}_arm"]
            poses = (matrix_of(stand.base) @ chain.tcp(each[:, joints]) for each in states)
            yield f"{side}_tcp", [each[:, :3, 3] for each in poses]
        return
    for key, names in contents.vectors.items():
        bodies = {
            name.removesuffix(".x"): at
            for at, name in enumerate(names)
            if names[at : at + 3] == tuple(f"{name[:-2]}.{axis}" for axis in "xyz")
        }
        bodies.pop(RIGHT_IN_LEFT, None)  # which is in no fixed frame
        if bodies:
            tables = [column(e.features, key)[evenly(e.length, MAX_POINTS)] for e in episodes]
            yield from ((body, [t[:, at : at + 3] for t in tables]) for body, at in bodies.items())
            return


def evenly(count: int, most: int) -> list[int]:
    return [round(index) for index in np.linspace(0, count - 1, min(count, most))]


def _round_up(value: float) -> float:
    """To a number that reads well on a scale."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= value)
