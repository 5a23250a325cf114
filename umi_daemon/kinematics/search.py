"""The search for one base, which one arm or two stand on.

Postures that hold the work's typical pose suggest many spots. The best few are improved on a
sample of the poses. Then every take is traced from the best, and the poses that strain it most
join the sample, until nothing fails or nothing is gained.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.kinematics.site import TILTS, Site
from umi_daemon.kinematics.solve import NEAR, Solution, evaluated, solve
from umi_daemon.kinematics.transforms import Ints, turned
from umi_daemon.kinematics.waypoints import (
    branches,
    on_other_branches,
    settled,
    shortfall,
    traced,
)
from umi_daemon.kinematics.work import Poses, Work

POSTURES = 12_000
SPOTS = 96
FINALISTS = 4
SCREENED_POSES = 24
HARDEST_POSES = 160
ROUNDS = 5
FAILURE = 20  # against discomfort and awkwardness, which are seldom over 1
STRIDES = np.array([0.06, 0.06, 0.06, 0.2])


@dataclass(frozen=True)
class Trial:
    """A spot, with each arm's joints for a sample of its poses."""

    spot: Floats
    postures: list[Floats]
    samples: list[Poses]
    joints: list[Floats]
    cost: float
    failing: float = 1  # the share of the takes, once all have been traced


@dataclass(frozen=True)
class Search:
    works: Sequence[Work]
    site: Site
    on_table: bool
    postures: Sequence[Floats | None]  # those that are given

    def best(self) -> Trial:
        trials = [self._improved(trial, 50) for trial in self._finalists()]
        trials.sort(key=lambda trial: trial.cost)
        best = self._worked_out(trials[0])
        for trial in trials[1:]:
            if best.failing and (other := self._worked_out(trial)).cost < best.cost:
                best = other
        return self._rounded(best)

    def _finalists(self) -> list[Trial]:
        spots, first = self._suggested()
        bases = self.site.bases(spots)
        postures = [
            postures_for(work, bases, first if work is self.works[0] else None, given)
            for work, given in zip(self.works, self.postures, strict=True)
        ]
        samples = [work.some(work.spread(SCREENED_POSES)) for work in self.works]
        costs, joints = self.costs(bases, samples, [each[:, None] for each in postures], steps=12)
        finalists = []
        for _ in range(FINALISTS):
            n = int(costs.argmin())
            its = [each[n] for each in postures], samples, [each[n] for each in joints]
            finalists.append(Trial(spots[n], *its, float(costs[n])))
            near = np.linalg.norm(spots[:, :3] - spots[n, :3], axis=-1) < 0.25
            alike = np.abs(postures[0] - postures[0][n])[:, 1:].max(-1, initial=0) < 1.2
            costs = np.where(near & alike, costs + 1000, costs)
        return finalists

    def _suggested(self) -> tuple[Floats, Floats]:
        """Each posture says where the base must be. Those that have it most nearly level count."""
        chain, typical = self.works[0].chain, self.works[0].typical
        postures, tilt = chain.scattered(POSTURES), TILTS[self.site.mounting]
        postures[:, 0] = np.where(
            chain.slides[0], postures[:, 0], (postures[:, 0] + chain.middle[0]) / 2
        )
        tcps = tilt @ chain.tcp(postures)
        turns = typical[:3, :3] @ tcps[:, :3, :3].swapaxes(1, 2)
        headings = np.arctan2(turns[:, 1, 0] - turns[:, 0, 1], turns[:, 0, 0] + turns[:, 1, 1])
        offsets = turned(headings[:, None] * (0, 0, 1)) @ tcps[:, :, 3:]
        spots = np.column_stack([typical[:3, 3] - offsets[:, :3, 0], headings])
        misfit = np.arccos(turns[:, 2, 2].clip(-1, 1))
        if self.on_table:
            misfit += 3 * np.abs(spots[:, 2] - self.site.table_m)
            spots[:, 2] = self.site.table_m
        chosen = misfit.argsort(kind="stable")[:SPOTS]
        return spots[chosen], postures[chosen]

    def costs(
        self, bases: Floats, samples: list[Poses], starts: list[Floats], steps: int = 6
    ) -> tuple[Floats, list[Floats]]:
        total, joints = np.zeros(bases.shape[:-2]), []
        for work, sample, start in zip(self.works, samples, starts, strict=True):
            targets = inverse(bases)[..., None, :, :] @ sample.poses
            found = solve(work.chain, targets, start, steps, enough=NEAR / 2)
            total = total + self._cost(work, bases, sample, found)
            joints.append(found.joints)
        return total, joints

    def _cost(self, work: Work, bases: Floats, sample: Poses, found: Solution) -> Floats:
        """The roots make the last failing take count, and one that is hopeless count no more."""
        failing, unease = sample.strain(work.chain, bases, found)
        failure = np.sqrt(np.log1p(failing).mean(-1) + 1e-4) - 0.01
        few = slice(None, None, len(sample.poses) // 8 + 1)
        figures = work.chain.points(found.joints[..., few, :])
        awkward = self.site.awkwardness(bases, figures, sample.poses[:, :3, 3])
        off_centre = np.abs(found.joints[..., 0].mean(-1) - work.chain.middle[0])
        cost: Floats = FAILURE * failure + np.sqrt((unease**2).mean(-1)) + awkward
        return cost + 0.02 * off_centre

    def _improved(self, trial: Trial, tries: int, stride: float = 1) -> Trial:
        free = [0, 1, 3] if self.on_table else [0, 1, 2, 3]
        best = replace(trial, cost=np.inf)

        def cost(values: Floats) -> float:
            nonlocal best
            spot = trial.spot.copy()
            spot[free] = values
            tried = self._moved(best, spot)
            best = tried if tried.cost < best.cost else best
            return tried.cost

        start = trial.spot[free]
        simplex = start + np.vstack([np.zeros(len(free)), np.diag(STRIDES[free] * stride)])
        limits = {"maxfev": tries, "xatol": 0.003, "fatol": 0.01, "initial_simplex": simplex}
        minimize(cost, start, method="Nelder-Mead", options=limits)  # type: ignore[call-overload]
        return best

    def _moved(self, trial: Trial, spot: Floats) -> Trial:
        cost, joints = self.costs(self.site.bases(spot), trial.samples, trial.joints)
        return replace(trial, spot=spot, joints=joints, cost=float(cost))

    def _worked_out(self, trial: Trial) -> Trial:
        best = trial = self._traced(trial, None)
        for _ in range(ROUNDS):
            trial = self._traced(self._improved(trial, 120, stride=0.5), trial)
            gained = trial.cost < 0.95 * best.cost
            best = trial if trial.cost < best.cost else best
            if not (best.failing and gained):
                break
        return best

    def _traced(self, trial: Trial, earlier: Trial | None) -> Trial:
        """With its cost over all the work, and a new sample."""
        base, cost = self.site.bases(trial.spot), 0.0
        postures, samples, joints, failed = [], [], [], []
        for work, posture, given in zip(self.works, trial.postures, self.postures, strict=True):
            postures.append(postures_for(work, base, posture, given))
            found, everything = _all_takes(work, base, postures[-1]), work.everything
            cost += float(self._cost(work, base, everything, found))
            failing, unease = everything.strain(work.chain, base, found)
            chosen = np.union1d(work.spread(SCREENED_POSES), _hardest(everything, failing + unease))
            samples.append(work.some(chosen))
            joints.append(found.joints[chosen])
            failed.append(np.bincount(everything.takes, failing) > 0)
        share = float(np.any(failed, axis=0).mean())
        return Trial(trial.spot, postures, samples, joints, cost, share)

    def _rounded(self, trial: Trial) -> Trial:
        """To what is easy to measure, as far as that costs next to nothing."""
        best = self._moved(trial, trial.spot)
        bearable = best.cost + 0.03
        for values, units in ((3, np.radians([90, 15, 1])), (slice(3), (0.01, 0.001))):
            for unit in units:
                spot = best.spot.copy()
                spot[values] = np.round(spot[values] / unit) * unit
                spot[2] = best.spot[2] if self.on_table else spot[2]
                if (tried := self._moved(best, spot)).cost <= bearable:
                    best = tried
                    break
        base = self.site.bases(best.spot)
        arms = zip(self.works, best.postures, self.postures, strict=True)
        postures = [postures_for(work, base, posture, given) for work, posture, given in arms]
        return replace(trial, spot=best.spot, postures=postures)


def postures_for(work: Work, bases: Floats, near: Floats | None, given: Floats | None) -> Floats:
    """For each base, a way to hold the work's typical pose."""
    chain, targets = work.chain, inverse(bases) @ work.typical
    if given is not None:
        return np.broadcast_to(given, (*bases.shape[:-2], len(chain)))
    if near is None:
        found = solve(chain, targets[:, None], chain.scattered(8), enough=NEAR)
        near = found.joints[np.arange(len(bases)), found.miss.argmin(-1)]
    return chain.unwound(settled(chain, targets, near).joints, chain.middle)


def _all_takes(work: Work, base: Floats, posture: Floats) -> Solution:
    """At every waypoint. A take that fails tries the other branches, as it will when followed."""
    chain, routes = work.chain, work.routes.seen_from(inverse(base))
    usual = traced(chain, routes, posture)
    joints, short = usual.joints, shortfall(chain, routes, usual)
    if len(failing := np.flatnonzero(short > 0.05)):
        anchors = usual.miss[failing].argmax(-1)
        postures = branches(chain, routes.poses[failing, anchors])[0]
        others, shorts = on_other_branches(chain, routes[failing], anchors, postures)
        better = shorts[:, 0] < short[failing] / 2
        joints[failing[better]] = others[better, 0]
    return evaluated(chain, routes.poses[work.real], joints[work.real])


def _hardest(poses: Poses, strain: Floats) -> Ints:
    """Each take's hardest before any take's second hardest."""
    order = np.lexsort((-strain, poses.takes))
    rank = np.arange(len(order)) - np.searchsorted(poses.takes, poses.takes)
    chosen: Ints = order[np.lexsort((-strain[order], rank))[:HARDEST_POSES]]
    return chosen
