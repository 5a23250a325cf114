"""Joints for a pose: damped least squares from a given start, within the joints' limits.

A miss is counted in tolerances, so that 5 mm weigh as much as 3 degrees.
"""

import math
from typing import NamedTuple

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.chain import AFTER, BEFORE, Chain
from umi_daemon.model.arm import TOLERANCE_DEG, TOLERANCE_M

TOLERANCES = np.repeat([TOLERANCE_M, math.radians(TOLERANCE_DEG)], 3)
EXACT = 0.002  # of a tolerance: a hundredth of a millimetre
NEAR = 0.2  # a miss beyond this is no matter of rounding: the arm cannot get there
STALLED = 0.99  # a step that leaves this share of the squared miss is the last
LONGEST_STEP = 0.5  # rad, so that a step stays on its side of a singularity
FIRST_DAMPING, LEAST_DAMPING = 1.0, 1e-4


class Solution(NamedTuple):
    joints: Floats  # [..., joints]
    error: Floats  # [..., 6]: the shift and the turn that are left, in tolerances
    jacobian: Floats  # [..., joints, 6], in metres and radians

    @property
    def miss(self) -> Floats:
        """The worse of position and angle, in tolerances."""
        return miss_of(self.error)


def miss_of(error: Floats) -> Floats:
    squares = (error**2).reshape(*error.shape[:-1], 2, 3).sum(-1)
    worse: Floats = np.sqrt(squares.max(-1))
    return worse


def difference(poses: Floats, targets: Floats) -> Floats:
    """The shift and the rotation vector from each pose to its target, in the outer frame."""
    turn = targets[..., :3, :3] @ np.ascontiguousarray(poses[..., :3, :3].swapaxes(-1, -2))
    axis = turn[..., BEFORE, AFTER] - turn[..., AFTER, BEFORE] + 1e-12  # half a turn has one too
    sines = np.sqrt((axis**2).sum(-1))
    angle = np.arctan2(sines, np.einsum("...ii", turn) - 1)
    shift = targets[..., :3, 3] - poses[..., :3, 3]
    return np.concatenate([shift, axis * (angle / sines)[..., None]], axis=-1)


def evaluated(chain: Chain, targets: Floats, joints: Floats) -> Solution:
    frames = chain.frames(joints)
    return Solution(joints, difference(frames[-1], targets) / TOLERANCES, chain.jacobian(frames))


def solve(
    chain: Chain, targets: Floats, start: Floats, steps: int = 20, enough: float = EXACT
) -> Solution:
    """Goes downhill from `start`, and so keeps to its branch. What is out of reach gets the
    nearest joints. Targets are in the root's frame, and broadcast against the starts."""
    shape = np.broadcast_shapes(targets.shape[:-2], start.shape[:-1])
    targets = np.broadcast_to(targets, (*shape, 4, 4)).reshape(-1, 4, 4)
    start = np.broadcast_to(start, (*shape, len(chain))).reshape(-1, len(chain))
    best = evaluated(chain, targets, chain.clipped(start))
    cost = (best.error**2).sum(-1)
    damping = np.full(len(cost), FIRST_DAMPING)
    todo = np.flatnonzero(cost > enough**2)
    for _ in range(steps):
        if not len(todo):
            break
        now = Solution(*(values[todo] for values in best))
        tried = evaluated(chain, targets[todo], stepped(chain, now, damping[todo]))
        before, after = cost[todo], (tried.error**2).sum(-1)
        better = after < before
        for values, new in zip((*best, cost), (*tried, after), strict=True):
            values[todo[better]] = new[better]
        damping[todo] = np.maximum(damping[todo] * np.where(better, 0.3, 10), LEAST_DAMPING)
        todo = todo[(after > enough**2) & (np.abs(after - before) > (1 - STALLED) * before)]
    return Solution(*(values.reshape(*shape, *values.shape[1:]) for values in best))


def stepped(chain: Chain, now: Solution, damping: Floats) -> Floats:
    """A joint that would go past its limit stays there, and the others make up for it."""
    weighted, identity = now.jacobian / TOLERANCES, np.eye(len(chain))
    normal = weighted @ np.ascontiguousarray(weighted.swapaxes(1, 2))
    # A large miss is damped more, since the Jacobian says little about so long a way.
    normal += (damping * (0.1 + np.abs(now.error).sum(-1)))[:, None, None] * identity
    slope = weighted @ now.error[..., None]
    step = np.linalg.solve(normal, slope)[..., 0]
    pressed = chain.pressed(now.joints, step)
    if pressed.any():
        step = np.linalg.solve(normal + 1e12 * pressed[..., None] * identity, slope)[..., 0]
    step *= LONGEST_STEP / np.maximum(np.abs(step).max(-1, keepdims=True), LONGEST_STEP)
    return chain.clipped(now.joints + step)
