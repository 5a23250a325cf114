"""The search for one base, which one arm or two stand on.

Postures that hold the work's typical pose suggest many spots, and the best few are improved on a
sample of the poses. After each improvement every take is traced, and the poses that strain the arm
most become the next sample. Takes try other branches only once the posture's own has done its best.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.comfort import crowding
from umi_daemon.kinematics.pull import pulled
from umi_daemon.kinematics.site import Site
from umi_daemon.kinematics.transforms import Ints
from umi_daemon.kinematics.waypoints import floor_of
from umi_daemon.kinematics.work import BRANCHED_TAKES, Poses, Work

POSTURES = 12_000
SPOTS = 96
FINALISTS, FIRST_FINALISTS = 12, 5
APART_M, APART_RAD = 0.15, 0.8  # nearer spots with nearer postures count as one
FIRST_TAKES = 16  # on which the finalists compete
MANY = 0.3  # of the takes
HEADINGS = 8
SCREENED_POSES = 48
SPREAD_POSES = 64
HARDEST_POSES = 100
KEPT_POSES = 300
STRIDES = np.array([0.06, 0.06, 0.06, 0.2])


@dataclass(frozen=True)
class Tried:
    """One arm at a spot."""

    posture: Floats
    sample: Poses
    joints: Floats  # at the sample
    # When the takes were last traced: its joints at all waypoints, and those that have been hard.
    routes: Floats | None = None
    hard: Ints | None = None


@dataclass(frozen=True)
class Trial:
    spot: Floats
    arms: list[Tried]
    price: float
    # When the takes were last traced: the share of them that failed, and that of their waypoints,
    # of which one that fails narrowly counts only in part.
    failing: float = 1
    lost: float = 1

    @property
    def rank(self) -> float:
        """Following every take is worth much discomfort, however narrowly the last one fails."""
        return self.price + 2 * (self.failing > 0) + 4 * self.failing + 20 * self.lost

    @property
    def to_beat(self) -> float:
        """For a spot that is yet to be traced, which only ever finds more fault."""
        return 0.8 * self.price + 3 * (self.failing > 0)


@dataclass(frozen=True)
class Search:
    works: Sequence[Work]
    site: Site
    on_table: bool

    def rough(self) -> Trial:
        """In a bounded time, however hard the work is."""
        finalists = (
            self._improved(trial, 40, stride=1) for trial in self._finalists(SPOTS // 4)[:3]
        )
        best = min(finalists, key=lambda trial: trial.price)
        return self._rounded(self._worked_out(self._traced(best), rounds=1))

    def shortlisted(self) -> Trial:
        """The best for a few of the takes."""
        few = replace(self, works=[work.of_fewer_takes(FIRST_TAKES) for work in self.works])
        return few._on_any_branch(few._winner())

    def finished(self, trial: Trial) -> Trial:
        """From a spot to the best one near it, for all the takes."""
        if len(self.works[0].rates) > FIRST_TAKES:
            trial = self._traced(replace(trial, arms=[replace(a, hard=None) for a in trial.arms]))
            if trial.failing < MANY:  # or those on a wrong branch would drag the base away
                trial = self._worked_out(trial, rounds=4)
            else:
                trial = self._facing_best(trial)
            trial = self._on_any_branch(trial)
        return self._rounded(trial)

    def _winner(self) -> Trial:
        """Off the table, the later finalists get their turn too if takes still fail."""
        finalists, tried = self._finalists(), list[Trial]()
        for group in (finalists[:FIRST_FINALISTS], finalists[FIRST_FINALISTS:]):
            improved = [self._improved(trial, 40, stride=1) for trial in group]
            for hope in sorted(improved, key=lambda trial: trial.price):
                if not tried or hope.price < best_of(*tried).to_beat:
                    tried.append(self._worked_out(self._traced(hope), rounds=3))
            if self.on_table or not best_of(*tried).failing:
                break
        return best_of(*tried)

    def _facing_best(self, trial: Trial) -> Trial:
        """Work all around the base leaves the first joint's dead angle few places to be."""
        headings = trial.spot[3] + np.linspace(0, 2 * np.pi, HEADINGS, endpoint=False)[1:]
        return best_of(trial, *(self._traced(self._turned(trial, each)) for each in headings))

    def _on_any_branch(self, trial: Trial) -> Trial:
        """Only so many takes try the others at a time, and all do before the base moves."""
        for turn in range(math.ceil(trial.failing * len(self.works[0].rates) / BRANCHED_TAKES)):
            trial = self._traced(trial, turn)
        return self._worked_out(trial, rounds=8, branching=True) if trial.failing else trial

    def _finalists(self, count: int = SPOTS) -> list[Trial]:
        """The best of the suggested spots that differ, in order."""
        spots, suggested = self._suggested(count)
        bases, arms = self.site.bases(spots), []
        for work in self.works:
            postures = work.postures(bases, suggested if work is self.works[0] else None)
            sample = work.poses.sample(SCREENED_POSES)[0]
            found = self.site.tried(work.chain, bases, sample, postures[:, None], steps=8)[1]
            arms.append(Tried(postures, sample, found.joints))
        every = self._pulled(Trial(spots, arms, np.inf))
        spots, prices, arms = every.spot, np.zeros(len(spots)), []
        bases = self.site.bases(spots)
        for work, arm in zip(self.works, every.arms, strict=True):
            price, found = self.site.tried(work.chain, bases, arm.sample, arm.joints, steps=4)
            prices += price
            arms.append(Tried(work.postures(bases, arm.posture), arm.sample, found.joints))
        finalists, first = list[Trial](), arms[0].posture[:, 1:]
        while len(finalists) < FINALISTS and np.isfinite(prices[n := int(prices.argmin())]):
            tried = [Tried(arm.posture[n], arm.sample, arm.joints[n]) for arm in arms]
            finalists.append(Trial(spots[n], tried, float(prices[n])))
            near = np.linalg.norm(spots[:, :3] - spots[n, :3], axis=-1) < APART_M
            prices[near & (np.abs(first - first[n]).max(-1, initial=0) < APART_RAD)] = np.inf
        return finalists

    def _suggested(self, count: int) -> tuple[Floats, Floats]:
        """Spots, each with the first arm's posture. Those that are most nearly right count."""
        work, chain = self.works[0], self.works[0].chain
        postures = chain.scattered(POSTURES)
        postures[:, 0] += 0.8 * (chain.middle[0] - postures[:, 0])  # the heading does its job
        if work.posture is not None:
            postures = work.posture + (postures - chain.middle) / 3
        spots, misfit = self.site.spots(work, postures)
        misfit += 0.2 * crowding(chain, postures).sum(-1)
        heights_m = self.site.table_m if self.on_table else self.site.bases(spots)[:, 2, 3]
        misfit += 3 * np.abs(spots[:, 2] - heights_m)
        spots[:, 2] = heights_m
        chosen = misfit.argsort(kind="stable")[:count]
        return np.take(spots, chosen, axis=0), np.take(postures, chosen, axis=0)

    def _worked_out(self, trial: Trial, rounds: int, branching: bool = False) -> Trial:
        best, in_vain, patience = trial, 0, 4 if branching and not self.on_table else 2
        for turn in range(1, rounds + 1):
            trial = self._improved(self._pulled(trial), 80, stride=0.5)
            trial = self._traced(trial, turn if branching else None)
            in_vain = 0 if trial.rank < 0.95 * best.rank else in_vain + 1
            best = best_of(best, trial)
            if not best.failing or in_vain == patience:
                break
        return best

    def _pulled(self, trial: Trial) -> Trial:
        both = zip(self.works, trial.arms, strict=True)
        reaching = [(work.chain, arm.sample.poses, arm.joints) for work, arm in both]
        spot, joints = pulled(self.site, trial.spot, reaching, self.on_table)
        arms = [replace(arm, joints=js) for arm, js in zip(trial.arms, joints, strict=True)]
        return replace(trial, spot=spot, arms=arms)

    def _improved(self, trial: Trial, tries: int, stride: float) -> Trial:
        free = [0, 1, 3] if self.on_table else [0, 1, 2, 3]
        best = replace(trial, price=np.inf)

        def price(values: Floats) -> float:
            nonlocal best
            spot = trial.spot.copy()
            spot[free] = values
            tried = self._moved(best, spot)
            best = tried if tried.price < best.price else best
            return tried.price

        start = trial.spot[free]
        simplex = start + np.vstack([np.zeros(len(free)), np.diag(STRIDES[free] * stride)])
        minimize(
            price,
            start,
            method="Nelder-Mead",
            options={"maxfev": tries, "xatol": 0.003, "fatol": 0.01, "initial_simplex": simplex},
        )
        return best

    def _moved(self, trial: Trial, spot: Floats) -> Trial:
        """With its price for the sample."""
        base, total, arms = self.site.bases(spot), 0.0, []
        for work, arm in zip(self.works, trial.arms, strict=True):
            price, found = self.site.tried(work.chain, base, arm.sample, arm.joints, steps=6)
            total += float(price)
            arms.append(replace(arm, joints=found.joints))
        return replace(trial, spot=spot, arms=arms, price=total)

    def _traced(self, trial: Trial, turn: int | None = None) -> Trial:
        """With its price for all the work, and a new sample. With a `turn`, on any branch."""
        base, total, arms, failed, lost = self.site.bases(trial.spot), 0.0, [], [], 0.0
        for work, arm in zip(self.works, trial.arms, strict=True):
            posture, poses = work.postures(base, arm.posture), work.poses
            if turn is None or arm.routes is None:
                routes = work.traced(base, posture)
            else:
                routes = work.mended(base, floor_of(base, self.site.table_m), arm.routes, turn)
            price, found = self.site.tried(work.chain, base, poses, routes[work.real], steps=0)
            failing, unease = poses.strain(work.chain, base, found)
            hardest = poses.hardest(failing, unease, HARDEST_POSES)
            if arm.hard is not None:  # or the base would go back to where those were hard
                hardest = np.append(hardest, arm.hard[~np.isin(arm.hard, hardest)])[:KEPT_POSES]
            sample, chosen = poses.sample(SPREAD_POSES, hardest)
            total += float(price)
            arms.append(Tried(posture, sample, found.joints[chosen], routes, hardest))
            failed.append(np.bincount(poses.takes, failing) > 0)
            lost += float(np.minimum(2 * failing, 1).mean()) / len(self.works)
        return Trial(trial.spot, arms, total, float(np.any(failed, axis=0).mean()), lost)

    def _rounded(self, trial: Trial) -> Trial:
        """To what is easy to measure, as far as that costs next to nothing."""
        best = self._moved(trial, trial.spot)
        bearable, heading = best.price + 0.08, trial.spot[3]
        for unit in np.radians([360, 90, 15, 1, 0.1]):
            if (tried := self._turned(best, round(heading / unit) * unit)).price <= bearable:
                best = tried
                break
        for decimals in (2, 3):
            spot = np.append(best.spot[:3].round(decimals), best.spot[3])
            spot[2] = best.spot[2] if self.on_table else spot[2]
            if (tried := self._moved(best, spot)).price <= bearable or decimals == 3:
                best = tried
                break
        base = self.site.bases(best.spot)
        arms = [
            replace(arm, posture=work.postures(base, arm.posture))
            for work, arm in zip(self.works, best.arms, strict=True)
        ]
        return replace(trial, spot=best.spot, arms=arms)

    def _turned(self, trial: Trial, heading: float) -> Trial:
        """A first joint that stands upright can make up for it."""
        spot, arms = np.append(trial.spot[:3], heading), []
        for work, arm in zip(self.works, trial.arms, strict=True):
            axis = work.chain.jacobian(work.chain.frames(arm.posture))[0, 3:]
            back = np.zeros(len(work.chain))
            back[0] = (trial.spot[3] - heading) * self.site.bases(spot)[2, :3] @ axis
            arms.append(replace(arm, posture=arm.posture + back, joints=arm.joints + back))
        return self._moved(replace(trial, arms=arms), spot)


def best_of(*trials: Trial) -> Trial:
    return min(trials, key=lambda trial: trial.rank)
