"""Lets the poses that an arm misses pull its base to where it meets them.

An arm with tight limits may have only a few centimetres from which it can do all of its work. A
search by price does not find those, but each miss says which way they lie. This is the Gauss-Newton
method on the base, with the part of each miss that the joints cannot make up for.
"""

from collections.abc import Sequence

import numpy as np

from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.site import Site
from umi_daemon.kinematics.solve import NEAR, TOLERANCES, Solution, solve

ROUNDS = 8
MARGIN_RAD = 0.02  # kept from each limit, for the rows between the poses
HOPELESS = 10  # tolerances: a larger miss pulls ever less, since it may be a stray take's
LONGEST_STEP = np.array([0.08, 0.08, 0.08, 0.3])
JOINT_DAMPING, BASE_DAMPING = 3.0, 30.0


def pulled(
    site: Site,
    spots: Floats,
    arms: Sequence[tuple[Chain, Floats, Floats]],
    on_table: bool,
) -> tuple[Floats, list[Floats]]:
    """Each arm is its chain, its poses, and its joints at them from each spot. Gives the new spots
    and joints."""
    chains = [chain.narrowed(MARGIN_RAD) for chain, _, _ in arms]
    joints = [start for _, _, start in arms]
    free = np.array([1, 1, not on_table, 1])
    for _ in range(ROUNDS):
        from_room = inverse(site.bases(spots))[..., None, :, :]
        normal, slope = BASE_DAMPING * np.eye(4), np.zeros((4, 1))
        for n, (chain, (_, poses, _)) in enumerate(zip(chains, arms, strict=True)):
            targets = from_room @ poses
            found = solve(chain, targets, joints[n], steps=3, enough=NEAR / 2)
            drift = _drift(from_room, targets) * free
            felt = drift.swapaxes(-1, -2) @ _stiffness(chain, found)
            normal = normal + (felt @ drift).sum(-3)
            slope = slope + (felt @ found.error[..., None]).sum(-3)
            joints[n] = found.joints
        if not slope.any():
            break
        step = -np.linalg.solve(normal, slope)[..., 0]
        spots = spots + step / np.maximum(np.abs(step / LONGEST_STEP).max(-1, keepdims=True), 1)
    return spots, joints


def _drift(from_room: Floats, targets: Floats) -> Floats:
    """How each target moves in the root's frame, by each number of the spot: `[..., 6, 4]`."""
    up = from_room[..., :3, 2]
    drift = np.zeros((*targets.shape[:-2], 6, 4))
    drift[..., :3, :3] = -from_room[..., :3, :3]
    drift[..., :3, 3], drift[..., 3:, 3] = np.cross(targets[..., :3, 3], up), -up
    scaled: Floats = drift / TOLERANCES[:, None]
    return scaled


def _stiffness(chain: Chain, found: Solution) -> Floats:
    """What the joints leave of a miss, weighted: `[..., 6, 6]`. Nothing, where a pose is met."""
    missed, stiffness = found.miss > NEAR / 2, np.zeros((*found.error.shape, 6))
    loose = chain.moves & (chain.room(found.joints[missed]) > 0)
    weighted = found.jacobian[missed] / TOLERANCES * loose[..., None]
    give = np.eye(6) + weighted.swapaxes(1, 2) @ weighted / JOINT_DAMPING
    weights = 1 / (1 + (found.miss[missed] / HOPELESS) ** 2)
    stiffness[missed] = np.linalg.inv(give) * weights[:, None, None]
    return stiffness
