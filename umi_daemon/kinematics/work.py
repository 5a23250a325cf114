"""What one arm has to do over many takes, in few enough poses to try many bases on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.comfort import SCALE, Leverage, discomfort
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.solve import Solution, difference
from umi_daemon.kinematics.transforms import Bools, Ints
from umi_daemon.kinematics.waypoints import Routes, allowance, padded, waypoints_of
from umi_daemon.model.slots import Side

MOST_WAYPOINTS = 120  # of a take
BRISK = 0.6  # of a joint's speed


@dataclass(frozen=True)
class Poses:
    """Some of the work's waypoints."""

    poses: Floats
    rates: Floats  # the hand's fastest shift and turn near each, in a second
    takes: Ints

    def strain(self, chain: Chain, bases: Floats, found: Solution) -> tuple[Floats, Floats]:
        """For each pose: by how much it fails, and how near it is to failing."""
        leverage = Leverage(chain, found.jacobian)
        rates = self.rates.reshape(-1, 2, 3) @ bases[..., None, :3, :3]
        pace = np.abs(leverage.joint_motion(rates.reshape(*rates.shape[:-2], 6))) / chain.speeds
        missed = np.maximum(found.miss - allowance(chain), 0)
        # A miss stands for the haste too, or the edge of reach would look worse than beyond it.
        pace = np.where(missed > 0, 3, np.minimum(pace.max(-1), 3))
        unease = discomfort(chain, found.joints, leverage.dexterity)
        return missed + np.maximum(pace - 0.95, 0), unease + np.clip(pace - BRISK, 0, 0.4) ** 2


@dataclass(frozen=True)
class Work:
    chain: Chain
    routes: Routes
    rates: Floats
    real: Bools  # [takes, waypoints]: false where a route is padded

    @classmethod
    def of(cls, chain: Chain, takes: Sequence[HandPaths], side: Side) -> Self:
        routes, rates = [], []
        for take in takes:
            instants = waypoints_of(take.poses[side], take.known, MOST_WAYPOINTS)
            routes.append((take.poses[side][instants], instants / take.fps))
            rates.append(_fastest_rates(take, side, instants))
        whole = Routes.of(routes)
        return cls(chain, whole, padded(rates), np.diff(whole.times_s, prepend=-1) > 0)

    @property
    def everything(self) -> Poses:
        return Poses(self.routes.poses[self.real], self.rates[self.real], self.real.nonzero()[0])

    def some(self, chosen: Ints) -> Poses:
        whole = self.everything
        return Poses(whole.poses[chosen], whole.rates[chosen], whole.takes[chosen])

    def spread(self, count: int) -> Ints:
        """Waypoints evenly over all the work."""
        return np.unique(np.linspace(0, self.real.sum() - 1, count).round().astype(int))

    @property
    def typical(self) -> Floats:
        """The pose that is nearest to all the others."""
        poses = self.some(self.spread(100)).poses
        apart = np.linalg.norm(difference(poses[:, None], poses[None]) * SCALE, axis=-1)
        central: Floats = poses[apart.sum(-1).argmin()]
        return central


def _fastest_rates(take: HandPaths, side: Side, instants: Ints) -> Floats:
    poses, judged = take.poses[side], take.known[:-1] & take.known[1:]
    rates = np.pad(difference(poses[:-1], poses[1:]) * judged[:, None] * take.fps, ((0, 1), (0, 0)))
    nearest = np.searchsorted((instants[:-1] + instants[1:]) / 2, np.arange(len(rates)))
    order = np.lexsort((np.linalg.norm(rates * SCALE, axis=-1), nearest))
    fastest: Floats = rates[order[np.cumsum(np.bincount(nearest)) - 1]]
    return fastest
