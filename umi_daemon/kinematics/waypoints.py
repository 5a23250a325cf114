"""Solves paths at a few waypoints, each from the one before, which keeps them on one branch.

A branch is one of the ways in which an arm can hold a pose, such as with its elbow up or down.
Only this is done step by step, so it takes many paths and branches at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.comfort import relief
from umi_daemon.kinematics.solve import NEAR, Solution, difference, solve
from umi_daemon.kinematics.transforms import Bools, Ints

SPACING_M, SPACING_RAD = 0.06, 0.2
RELIEF_PACE = 0.2  # the share of a joint's speed that may go into finding a better posture
FAILS = 0.05  # a shortfall beyond this is no matter of taste
SEEDS = 48
BRANCHES = 8  # as many as an arm of six joints usually has
APART_RAD = 0.6  # postures that differ by less in every joint count as one


def waypoints_of(poses: Floats, known: Bools, count: int | None = None) -> Ints:
    """Evenly along the way that the hand goes, and never inside a gap."""
    instants = np.flatnonzero(known)
    steps = difference(poses[instants[:-1]], poses[instants[1:]]).reshape(-1, 2, 3)
    lengths = (np.linalg.norm(steps, axis=-1) / (SPACING_M, SPACING_RAD)).max(-1)
    way = np.append(0, lengths.cumsum())
    laps = np.floor(way * count / (way[-1] + 1) if count else way)
    return np.union1d(instants[np.flatnonzero(np.diff(laps)) + 1], instants[[0, -1]])


@dataclass(frozen=True)
class Routes:
    """The waypoints of several paths. A shorter one stays at its last, for no time."""

    poses: Floats  # [paths, waypoints, 4, 4]
    times_s: Floats  # [paths, waypoints]

    @classmethod
    def of(cls, paths: Sequence[tuple[Floats, Floats]]) -> Self:
        return cls(*(padded(values) for values in zip(*paths, strict=True)))

    def __getitem__(self, paths: Ints) -> Self:
        return type(self)(self.poses[paths], self.times_s[paths])

    def seen_from(self, inverse_base: Floats) -> Self:
        return type(self)(inverse_base @ self.poses, self.times_s)


def padded(paths: Sequence[Floats]) -> Floats:
    longest = np.arange(max(map(len, paths)))
    return np.stack([values[np.minimum(longest, len(values) - 1)] for values in paths])


def traced(chain: Chain, routes: Routes, rest: Floats, anchors: Ints | int = 0) -> Solution:
    """Each route from the posture `rest` to its anchor, and from there on to both of its ends.

    Where the arm loses the hand, it looks for it from where it last had it. An elbow that was
    stretched in vain therefore bends back to its own side.
    """
    paths, count = routes.times_s.shape
    every, rest = np.arange(paths), np.broadcast_to(rest, (paths, len(chain)))
    anchors = np.broadcast_to(anchors, paths)
    first = settled(chain, routes.poses[every, anchors], rest, rest)
    whole = Solution(*(np.repeat(values[:, None], count, axis=1) for values in first))
    held = first.joints
    for step in range(1, count):
        onwards = anchors + step < count
        here = np.where(onwards, anchors + step, count - 1 - step)
        before = np.where(onwards, here - 1, here + 1)
        start = held = np.where((before == anchors)[:, None], first.joints, held)
        if chain.freedom > 6:
            seconds = np.abs(routes.times_s[every, here] - routes.times_s[every, before])
            start = held + eased(chain, held, whole.jacobian[every, before], rest, seconds)
        found = solve(chain, routes.poses[every, here], start, steps=10, enough=NEAR / 2)
        for values, new in zip(whole, found, strict=True):
            values[every, here] = new
        held = np.where((found.miss <= 1)[:, None], found.joints, held)
    return whole


def eased(chain: Chain, joints: Floats, jacobian: Floats, rest: Floats, seconds: Floats) -> Floats:
    """As much relief as that time allows."""
    shift = relief(chain, joints, jacobian, rest)
    allowed = np.minimum(RELIEF_PACE * chain.speeds * seconds[..., None], 0.15) + 1e-9
    slowed: Floats = shift / np.maximum((np.abs(shift) / allowed).max(-1, keepdims=True), 1)
    return slowed


def settled(chain: Chain, targets: Floats, start: Floats, rest: Floats) -> Solution:
    """At a pose, with all the time to find ease there."""
    found = solve(chain, targets, start, steps=30, enough=NEAR / 2)
    for _ in range(10 * (chain.freedom > 6)):
        shift = eased(chain, found.joints, found.jacobian, rest, np.array(1.0))
        found = solve(chain, targets, found.joints + shift, enough=NEAR / 2)
    return found


def branches(chain: Chain, targets: Floats) -> tuple[Floats, Floats]:
    """Postures that differ, `[targets, branches, joints]`, and their misses, best first."""
    found = solve(chain, targets[:, None], chain.scattered(SEEDS), steps=25, enough=NEAR / 2)
    joints, every = chain.unwound(found.joints, chain.middle), np.arange(len(targets))
    rank, chosen = np.log1p(found.miss), []
    for _ in range(BRANCHES * (2 if chain.freedom > 6 else 1)):
        chosen.append(best := rank.argmin(-1))
        rank = rank + 10 * (np.abs(joints - joints[every, best, None]).max(-1) < APART_RAD)
    picks = every[:, None], np.stack(chosen, -1)
    return joints[picks], found.miss[picks]


def on_other_branches(
    chain: Chain, routes: Routes, anchors: Ints, postures: Floats, floor: Floats
) -> tuple[Floats, Floats]:
    """Each route from each of its postures: `[paths, branches, waypoints, joints]`, and their
    shortfalls, best first. One that puts the elbow through the floor falls infinitely short."""
    paths, count, _ = postures.shape
    each = routes[np.repeat(np.arange(paths), count)]
    found = traced(chain, each, postures.reshape(paths * count, -1), np.repeat(anchors, count))
    heights_m = (chain.points(found.joints) @ floor[:3] + floor[3]).min(axis=1)
    sunk = heights_m[:, 2:-2].min(-1, initial=np.inf) < np.minimum(heights_m[:, -2:].min(-1), 0)
    failing = np.where(sunk, np.inf, shortfall(chain, each, found)).reshape(paths, count)
    order = np.arange(paths)[:, None], failing.argsort(-1, kind="stable")
    return found.joints.reshape(paths, count, -1, len(chain))[order], failing[order]


def floor_of(base: Floats, table_m: float) -> Floats:
    """The table, or the base if that is lower. Times a point in the root's frame, with a 1 as its
    fourth number, it gives the point's height above that."""
    plane: Floats = base[2] - (0, 0, 0, min(table_m, base[2, 3]))
    return plane


def shortfall(chain: Chain, routes: Routes, found: Solution) -> Floats:
    """For each route: 0 if its waypoints are followed, and more the worse they are not.

    Below that, the route with the slower joints is the better one.
    """
    seconds = np.diff(routes.times_s, prepend=-np.inf)
    steps = np.abs(np.diff(found.joints, axis=1, prepend=0)) / chain.speeds
    pace = steps.max(-1) / np.where(seconds > 0, seconds, np.inf)
    failing = np.log1p(np.maximum(found.miss - allowance(chain), 0) + np.maximum(pace - 1, 0))
    total: Floats = (failing * (seconds > 0)).sum(-1) + 0.01 * pace.max(-1)
    return total


def allowance(chain: Chain) -> float:
    """The miss that counts as following. Only an arm that lacks a joint needs the tolerance."""
    return NEAR if chain.freedom >= 6 else 0.99
