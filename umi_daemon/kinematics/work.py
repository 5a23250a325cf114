"""What one arm has to do over many takes, in few enough poses to try many bases on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.comfort import SCALE, SINGULAR, Leverage, discomfort
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.solve import NEAR, Solution, difference, solve
from umi_daemon.kinematics.transforms import Bools, Ints
from umi_daemon.kinematics.waypoints import (
    FAILS,
    Routes,
    allowance,
    branches,
    on_other_branches,
    padded,
    settled,
    shortfall,
    traced,
    waypoints_of,
)
from umi_daemon.model.slots import Side

TAKE_WAYPOINTS = 100
LEAST_WAYPOINTS = 200  # of all takes together
BRANCHED_TAKES = 40  # so many may try the other branches at one base
HOPE = 10  # tolerances: the base may yet move so far
GRAZING_RAD = 0.005  # from a limit
GLIDE_FAILS = 0.05  # haste at a singularity counts so little, since most are glided past
BRISK = 0.6  # of a joint's speed


@dataclass(frozen=True)
class Poses:
    """Some of the work's waypoints."""

    poses: Floats
    rates: Floats  # the hand's fastest shift and turn near each, in a second
    takes: Ints
    shares: Floats  # of all the work, for which each stands
    all_takes: int

    def sample(self, count: int, singled_out: Ints | None = None) -> tuple[Self, Ints]:
        """Those that are singled out stand for themselves, and `count` more for all the others."""
        weights = np.zeros(len(self.takes))
        if singled_out is not None:
            weights[singled_out] = 1
        others = np.flatnonzero(weights == 0)
        weights[others[evenly(len(others), count)]] = max(len(others) / count, 1)
        chosen = np.flatnonzero(weights)
        poses, rates, takes = self.poses[chosen], self.rates[chosen], self.takes[chosen]
        shares = weights[chosen] / len(weights)
        return type(self)(poses, rates, takes, shares, self.all_takes), chosen

    def hardest(self, failing: Floats, unease: Floats, count: int) -> Ints:
        """Those that fail first, and each take's hardest before any take's second hardest."""
        strain = failing + unease
        order = np.lexsort((-strain, self.takes))
        rank = np.arange(len(order)) - np.searchsorted(self.takes, self.takes)
        fine = (failing[order] == 0) | (rank >= 4)
        chosen: Ints = order[np.lexsort((-strain[order], rank, fine))[:count]]
        return chosen

    def strain(self, chain: Chain, bases: Floats, found: Solution) -> tuple[Floats, Floats]:
        """For each pose: by how much it fails, and how near it is to failing."""
        leverage = Leverage(chain, found.jacobian)
        rates = self.rates.reshape(-1, 2, 3) @ bases[..., None, :3, :3]
        pace = np.abs(leverage.joint_motion(rates.reshape(*rates.shape[:-2], 6))) / chain.speeds
        missed = np.maximum(found.miss - allowance(chain), 0)
        # A miss counts as haste too, or the edge of reach would look worse than beyond it.
        pace = np.where(missed > 0, 3, np.minimum(pace.max(-1), 3))
        unease = discomfort(chain, found.joints, leverage.dexterity)
        # The rows between two poses may go a little further. A spare joint can make up for that.
        grazed = np.maximum(1 - chain.room(found.joints).min(-1) / GRAZING_RAD, 0)
        gliding = (leverage.dexterity < SINGULAR) & (missed == 0)
        haste = np.maximum(pace - 0.95, 0) * np.where(gliding, GLIDE_FAILS, 1)
        failing = missed + haste + 0.1 * grazed * (chain.freedom <= 6)
        return failing, unease + np.clip(pace - BRISK, 0, 0.4) ** 2


@dataclass(frozen=True)
class Work:
    chain: Chain
    posture: Floats | None  # if it is given
    routes: Routes
    rates: Floats

    @classmethod
    def of(
        cls, chain: Chain, posture: Floats | None, takes: Sequence[HandPaths], side: Side
    ) -> Self:
        count = max(LEAST_WAYPOINTS // len(takes), TAKE_WAYPOINTS)
        routes, rates = [], []
        for take in takes:
            instants = waypoints_of(take.poses[side], take.known, count)
            routes.append((take.poses[side][instants], instants / take.fps))
            rates.append(_fastest_rates(take, side, instants))
        return cls(chain, posture, Routes.of(routes), padded(rates))

    def of_fewer_takes(self, count: int) -> Self:
        chosen = evenly(len(self.rates), count)
        return type(self)(self.chain, self.posture, self.routes[chosen], self.rates[chosen])

    @cached_property
    def real(self) -> Bools:
        """For each take and waypoint: false where a route is padded."""
        return np.diff(self.routes.times_s, prepend=-1) > 0

    @cached_property
    def poses(self) -> Poses:
        takes = self.real.nonzero()[0]
        shares = np.full(len(takes), 1 / len(takes))
        return Poses(
            self.routes.poses[self.real], self.rates[self.real], takes, shares, len(self.rates)
        )

    @cached_property
    def typical(self) -> Floats:
        """The pose that is nearest to all the others."""
        poses = self.poses.sample(100)[0].poses
        apart = np.linalg.norm(difference(poses[:, None], poses[None]) * SCALE, axis=-1)
        central: Floats = poses[apart.sum(-1).argmin()]
        return central

    def postures(self, bases: Floats, near: Floats | None = None) -> Floats:
        """For each base, a way to hold the typical pose."""
        chain, targets = self.chain, inverse(bases) @ self.typical
        if self.posture is not None:
            return np.broadcast_to(self.posture, (*bases.shape[:-2], len(chain)))
        if near is None:
            found = solve(chain, targets[:, None], chain.scattered(8), enough=NEAR)
            near = found.joints[np.arange(len(bases)), found.miss.argmin(-1)]
        near = chain.unwound(near, chain.middle)
        return chain.unwound(settled(chain, targets, near, chain.middle).joints, chain.middle)

    def traced(self, base: Floats, posture: Floats) -> Floats:
        """The joints at every waypoint of every take, on the posture's branch."""
        return traced(self.chain, self.routes.seen_from(inverse(base)), posture).joints

    def mended(self, base: Floats, floor: Floats, joints: Floats, turn: int) -> Floats:
        """Takes that fail try the other branches, as they will when they are followed. If they
        are too many, each `turn` has others of them."""
        chain, routes = self.chain, self.routes.seen_from(inverse(base))
        found = solve(chain, routes.poses, joints, steps=8, enough=NEAR / 2)
        joints, short = found.joints, shortfall(chain, routes, found)
        failing = np.random.default_rng(turn).permutation(np.flatnonzero(short > FAILS))
        if not len(failing := failing[: 2 * BRANCHED_TAKES]):
            return joints
        steps = np.abs(np.diff(joints, axis=1, prepend=joints[:, :1])).max(-1)
        anchors = (found.miss + steps).argmax(-1)
        postures, misses = branches(chain, routes.poses[failing, anchors[failing]])
        hopeful = np.flatnonzero(misses[:, 0] <= HOPE)[:BRANCHED_TAKES]
        if len(takes := failing[hopeful]):
            others, shorts = on_other_branches(
                chain, routes[takes], anchors[takes], postures[hopeful], floor
            )
            better = shorts[:, 0] < short[takes] / 2
            joints[takes[better]] = others[better, 0]
        return joints


def evenly(total: int, count: int) -> Ints:
    """At most `count` indices, from the first to the last."""
    return np.linspace(0, total - 1, min(count, total)).round().astype(np.intp)


def _fastest_rates(take: HandPaths, side: Side, instants: Ints) -> Floats:
    poses, judged = take.poses[side], take.known[:-1] & take.known[1:]
    rates = np.pad(difference(poses[:-1], poses[1:]) * judged[:, None] * take.fps, ((0, 1), (0, 0)))
    nearest = np.searchsorted((instants[:-1] + instants[1:]) / 2, np.arange(len(rates)))
    order = np.lexsort((np.linalg.norm(rates * SCALE, axis=-1), nearest))
    fastest: Floats = rates[order[np.cumsum(np.bincount(nearest)) - 1]]
    return fastest
