"""One arm's joints for every instant of a take, as one continuous path."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.comfort import SINGULAR, Leverage
from umi_daemon.kinematics.singularities import glided
from umi_daemon.kinematics.solve import NEAR, Solution, solve
from umi_daemon.kinematics.transforms import Bools, Ints
from umi_daemon.kinematics.waypoints import (
    FAILS,
    Routes,
    allowance,
    branches,
    on_other_branches,
    shortfall,
    traced,
    waypoints_of,
)

WITHIN = 0.99  # of a tolerance or a speed, so that 32-bit numbers keep to it too
GLIDE_S = 0.5  # before and after a singularity
PROBES = 5
TRIES = 3


@dataclass(frozen=True)
class Path:
    chain: Chain
    targets: Floats  # in the root's frame
    known: Bools
    fps: int
    found: Solution
    gliding: Bools  # past a singularity, for which it may use the whole tolerance

    @cached_property
    def missed(self) -> Bools:
        """A joint is never clamped: at a limit, the pose must be met all the same."""
        pressed = (self.chain.room(self.found.joints) <= 0).any(-1)
        allowed = np.where(pressed, NEAR, np.where(self.gliding, WITHIN, allowance(self.chain)))
        return self.known & ~(self.found.miss <= allowed)

    @cached_property
    def pace(self) -> Floats:
        """Of each joint, from each instant to the next. 0 into or out of a gap."""
        steps = np.abs(np.diff(self.found.joints, axis=0, append=self.found.joints[-1:]))
        judged = self.known & np.append(self.known[1:], False)
        pace: Floats = steps * self.fps / self.chain.speeds * judged[:, None]
        return pace

    @cached_property
    def hurried(self) -> Bools:
        """Both ends of each step that is too fast, between poses that are met."""
        met = ~self.missed
        starts = (self.pace.max(-1) > 0.9999) & met & np.roll(met, -1)
        both: Bools = starts | np.roll(starts, 1)
        return both

    @cached_property
    def failing(self) -> Bools:
        return self.missed | self.hurried

    def singular_at(self, instants: Bools | slice) -> Bools:
        """Those of them that are near a singularity."""
        near = np.zeros_like(self.known)
        near[instants] = Leverage(self.chain, self.found.jacobian[instants]).dexterity < SINGULAR
        return near


def path_of(
    chain: Chain, targets: Floats, known: Bools, fps: int, posture: Floats, floor: Floats
) -> tuple[Path, bool]:
    """Also tells whether it had to leave the branch of `posture`.

    A policy learns best if the same pose always has the same joints. So another branch is taken
    only if it does away with most of what fails.
    """
    instants = waypoints_of(targets, known if known.any() else ~known)
    route = Routes(targets[None, instants], instants[None] / fps)

    def filled_in(joints: Floats) -> Path:
        return _filled_in(chain, targets, known, fps, instants, joints)

    at_waypoints = traced(chain, route, posture)
    usual = best = filled_in(at_waypoints.joints[0])
    if not len(failing := np.flatnonzero(usual.failing)):
        return usual, False
    probes = failing[np.linspace(0, len(failing) - 1, PROBES + 2)[1:-1].round().astype(int)]
    postures, misses = branches(chain, targets[probes])
    hopeful = np.flatnonzero(misses[:, 0] <= allowance(chain))
    if len(hopeful) <= PROBES // 2:
        return usual, False
    probe = hopeful[len(hopeful) // 2]
    anchor = np.abs(instants - probes[probe]).argmin()
    (others,), (shorts,) = on_other_branches(
        chain, route, anchor[None], postures[None, probe], floor
    )
    promising = shorts < 0.6 * shortfall(chain, route, at_waypoints) + FAILS
    for joints in others[promising][:TRIES]:
        other = filled_in(_unwound(chain, joints, posture))
        if other.failing.sum() < min(best.failing.sum(), len(failing) / 2):
            best = other
        if not best.failing.any():
            break
    apart = np.median(np.abs(best.found.joints - usual.found.joints), axis=0).max()
    return best, bool(apart > 1)


def _unwound(chain: Chain, joints: Floats, posture: Floats) -> Floats:
    """With each joint on the posture's own turn, if the whole path fits there."""
    middle = np.median(joints, axis=0)
    turned = joints + chain.unwound(middle, posture) - middle
    return np.where((chain.room(turned) > 0).all(axis=0), turned, joints)


def _filled_in(
    chain: Chain, targets: Floats, known: Bools, fps: int, instants: Ints, joints: Floats
) -> Path:
    every = np.arange(len(targets))
    guess = np.column_stack([np.interp(every, instants, values) for values in joints.T])
    found = solve(chain, targets, guess, steps=12)
    return _smoothed(Path(chain, targets, known, fps, found, np.zeros_like(known)), guess)


def _smoothed(exact: Path, guess: Floats) -> Path:
    """Only at a singularity may that use the tolerance. A joint to spare helps anywhere."""
    chain, targets, known, found = exact.chain, exact.targets, exact.known, exact.found
    near = known & (found.miss < 1)  # the rest is out of reach, however it is approached
    singular = exact.singular_at(exact.failing & near)
    jolts = exact.failing & near if chain.freedom > 6 else singular
    if not jolts.any():
        return exact
    reach = round(GLIDE_S * exact.fps)
    around = near & (np.convolve(jolts, np.ones(2 * reach + 1))[reach:-reach] > 0)
    passages = np.cumsum(np.diff(around, prepend=False)) * around
    ends = np.convolve(near & ~around, np.ones(3))[1:-1] > 0
    start = np.where(ends[:, None], found.joints, guess)
    glide = _mixed(around, glided(chain, targets, start, around, ends, exact.fps), found)
    gliding = np.isin(passages, passages[singular])
    strict = around & ~gliding
    glide = _mixed(strict, solve(chain, targets[strict], glide.joints[strict]), glide)
    # Each passage is smoothed whole, or not at all.
    spoilt = passages[replace(exact, found=glide, gliding=gliding).failing]
    kept = around & ~np.isin(passages, spoilt)
    return replace(exact, found=_mixed(kept, glide, found), gliding=gliding & kept)


def _mixed(chosen: Bools, first: Solution, second: Solution) -> Solution:
    """`first` where it is chosen. It has a value for each instant, or only for those."""
    whole = Solution(*(values.copy() for values in second))
    for values, new in zip(whole, first, strict=True):
        values[chosen] = new[chosen] if len(new) == len(chosen) else new
    return whole
