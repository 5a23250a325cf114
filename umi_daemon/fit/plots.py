"""What the page draws of one take. Its size does not grow with the take's length.

A strip is `SLICES` wide at most and `HEIGHT` high. A slice shows the worst of its instants.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.export.dataset.plots import evenly
from umi_daemon.export.plan.plan import Span
from umi_daemon.kinematics.follow import ArmPath, Following
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.transforms import Bools, Ints
from umi_daemon.model.arm import TOLERANCE_DEG, TOLERANCE_M, Arm, Joint, Robot
from umi_daemon.model.slots import Side
from umi_daemon.recording.quality.rest import runs

SLICES = 150
HEIGHT = 100
# Where the template draws the bounds, as shares of the height.
LOWER_LIMIT, UPPER_LIMIT, ALLOWED = 0.1, 0.9, 2 / 3
PATH_POINTS = 400  # of a hand, for the views
MOST_PIECES = 20  # of a hand's path, and of its failing stretches


@dataclass(frozen=True)
class Strip:
    caption: str
    line: str  # an SVG path
    exceeds: bool = False


@dataclass(frozen=True)
class ArmPlots:
    hindered: str  # an SVG path of bands
    joints: list[tuple[str, Strip, Strip]]  # its name, its value and its pace
    misses: tuple[Strip, Strip]
    path: list[Floats]  # of the fingertips, in pieces between the gaps
    failing: list[Floats]


@dataclass(frozen=True)
class TakePlots:
    slices: int
    span_s: Span
    untracked: str  # bands
    hindered: str
    kept: str
    arms: dict[Side, ArmPlots]


def take_plots(robot: Robot, hands: HandPaths, following: Following, kept: Bools) -> TakePlots:
    count = len(hands.known)
    slices = min(count, SLICES)
    strips = _Strips(np.arange(slices) * count // slices, hands.known)
    return TakePlots(
        slices=slices,
        span_s=(hands.start_s, hands.start_s + count / hands.fps),
        untracked=strips.bands(~hands.known),
        hindered=strips.bands(hands.known & ~following.followed),
        kept=strips.bands(kept, np.logical_and),
        arms={
            side: _arm_plots(robot.arms[side], path, hands.poses[side][:, :3, 3], strips)
            for side, path in following.arms.items()
        },
    )


@dataclass(frozen=True)
class _Strips:
    starts: Ints  # the first instant of each slice
    known: Bools

    def bands(self, chosen: Bools, within_a_slice: np.ufunc = np.logical_or) -> str:
        spans = runs(within_a_slice.reduceat(chosen, self.starts))
        return "".join(f"M{start} 0H{stop}V{HEIGHT}H{start}z" for start, stop in spans)

    def between_limits(self, joint: Joint, values: Floats) -> Strip:
        least, most = values[self.known].min(), values[self.known].max()
        lower, upper = joint.limits or (min(least, -math.pi), max(most, math.pi))
        shares = (values - (lower + upper) / 2) / ((upper - lower) or 1)
        highest, lowest = self._highest(shares), -self._highest(-shares)
        furthest = np.where(highest > -lowest, highest, lowest)
        scale, unit = (1000, " mm") if joint.slides else (math.degrees(1), "°")

        def between(low: float, high: float) -> str:
            return f"{round(low * scale)} to {round(high * scale)}{unit}"

        limits = f"limits {between(lower, upper)}" if joint.limits else "no limit"
        line = _line(0.5 + furthest * (UPPER_LIMIT - LOWER_LIMIT))
        return Strip(f"{between(least, most)}; {limits}", line)

    def under_bound(self, caption: str, values: Floats, bound: float) -> Strip:
        highest = self._highest(values)
        peak = float(np.nanmax(highest))
        return Strip(caption.format(peak, bound), _line(highest / bound * ALLOWED), peak > bound)

    def _highest(self, values: Floats) -> Floats:
        """NaN for a slice in which nothing is known."""
        return np.fmax.reduceat(np.where(self.known, values, np.nan), self.starts)


def _arm_plots(arm: Arm, path: ArmPath, fingertips: Floats, strips: _Strips) -> ArmPlots:
    joints = [
        (
            joint.name,
            strips.between_limits(joint, values),
            strips.under_bound("up to {:.0%} of its speed", pace, 1),
        )
        for joint, values, pace in zip(arm.joints, path.joints.T, np.abs(path.pace).T, strict=True)
    ]
    return ArmPlots(
        hindered=strips.bands(path.hindered),
        joints=joints,
        misses=(
            strips.under_bound(
                "up to {:.1f} mm; limit {:g}", 1000 * path.miss_m, 1000 * TOLERANCE_M
            ),
            strips.under_bound(
                "up to {:.1f}°; limit {:g}", np.degrees(path.miss_rad), TOLERANCE_DEG
            ),
        ),
        path=[*_pieces(fingertips, strips.known)],
        failing=[*_pieces(fingertips, path.hindered & strips.known)],
    )


def _pieces(points: Floats, chosen: Bools) -> Iterator[Floats]:
    """The longest runs. Each has two points or more, so that a single instant shows as a dot."""
    for start, stop in sorted(runs(chosen), key=lambda run: run[0] - run[1])[:MOST_PIECES]:
        yield thinned(points[start:stop], PATH_POINTS / len(points))


def thinned(points: Floats, share: float) -> Floats:
    picked = evenly(len(points), max(2, math.ceil(share * len(points))))
    return points[picked * 2 if len(picked) == 1 else picked]


def _line(shares: Floats) -> str:
    """In relative steps, and only its corners, since a page has thousands of them."""
    pieces = []
    for start, stop in runs(~np.isnan(shares)):
        y = np.rint(HEIGHT * (1 - np.clip(shares[start:stop], 0.02, 0.98))).astype(int)
        x = np.unique([0, *np.flatnonzero(np.diff(y, 2)) + 1, len(y) - 1])
        steps = " ".join(map("{} {}".format, np.diff(x).tolist(), np.diff(y[x]).tolist()))
        pieces.append(f"M{start}.5 {y[0]}l{steps or '0 0'}".replace(" -", "-"))
    return "".join(pieces)
