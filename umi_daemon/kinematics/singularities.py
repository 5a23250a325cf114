"""Gliding past a singularity.

Near one, meeting each pose exactly can whip a joint round, where a miss of a degree would let it
keep still. So the instants around it are solved together, with a price on each step that rises
until none is too fast. The price has no direction in time, so nothing lags.

In the same way, an arm with a joint to spare makes way for a limit before it gets there.
"""

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.solve import TOLERANCES, Solution, evaluated
from umi_daemon.kinematics.transforms import Bools

ROUNDS = 14
FIRST_PRICE = 0.1  # of a step at full speed, in squared tolerances
AIMED_PACE = 0.85
DAMPING = 1.0
LONGEST_STEP = 0.3


def glided(
    chain: Chain, targets: Floats, guess: Floats, chosen: Bools, pinned: Bools, fps: int
) -> Solution:
    """For the chosen instants. Each run of them is a passage by itself, and those that are pinned
    keep their guess."""
    from scipy.linalg import solveh_banded  # slow to import, and seldom needed

    count, full_step = len(chain), chain.speeds / fps
    targets, joints = targets[chosen], guess[chosen]
    prices = (np.diff(np.flatnonzero(chosen)) == 1)[:, None] * FIRST_PRICE / full_step**2
    for _ in range(ROUNDS):
        now, steps = evaluated(chain, targets, joints), np.diff(joints, axis=0)
        prices = prices * np.clip(np.abs(steps) / full_step / AIMED_PACE, 1, 2) ** 2
        weighted = now.jacobian / TOLERANCES * chain.moves[:, None]
        normal = weighted @ weighted.swapaxes(1, 2)
        slope = (weighted @ now.error[..., None])[..., 0]
        slope += np.diff(prices * steps, axis=0, prepend=0, append=0)
        bands = np.zeros((count + 1, len(joints), count))
        for below in range(count):
            bands[below, :, : count - below] = np.diagonal(normal, -below, 1, 2)
        bands[0] += DAMPING + np.pad(prices, ((1, 0), (0, 0))) + np.pad(prices, ((0, 1), (0, 0)))
        bands[0] += 1e12 * (chain.pressed(joints, slope) | pinned[chosen, None])
        bands[count, :-1] = -prices
        step = solveh_banded(bands.reshape(count + 1, -1), slope.ravel(), lower=True)
        joints = chain.clipped(joints + step.reshape(-1, count).clip(-LONGEST_STEP, LONGEST_STEP))
    return evaluated(chain, targets, joints)
