"""How far a posture is from the joints' limits and from singularities, and the way further off."""

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.chain import AFTER, BEFORE, Chain

LEVER_M = 0.3  # a shift this long counts as much as a turn of one radian
SCALE = np.repeat([1 / LEVER_M, 1], 3)
# Dexterity is about the least that the TCP moves when the joints move by one radian.
SINGULAR = 0.06
DEXTROUS = 0.2
ROOMY = 0.35  # rad from a limit


class Leverage:
    """A Jacobian's inverse, and what follows from it. Joints that are held still have no part."""

    def __init__(self, chain: Chain, jacobian: Floats) -> None:
        self._units = _units(chain) * chain.moves
        self._scaled = scaled = jacobian * SCALE * self._units[:, None]
        across = np.ascontiguousarray(scaled.swapaxes(-1, -2))
        if chain.freedom >= 6:
            gram = np.linalg.inv(across @ scaled + 1e-6 * np.eye(6))
            self._inverse, spread = scaled @ gram, np.einsum("...ii", gram)
        else:
            gram = np.linalg.inv(scaled @ across + np.diag(np.where(chain.moves, 1e-6, 1e6)))
            self._inverse, spread = gram @ scaled, np.einsum("...ii", gram)
        self.dexterity: Floats = spread**-0.5

    def joint_motion(self, motion: Floats) -> Floats:
        """The least that gives the TCP this shift and turn."""
        least: Floats = (self._inverse @ (motion * SCALE)[..., None])[..., 0] * self._units
        return least

    def self_motion(self, wish: Floats) -> Floats:
        """The part of a wish, in radians, that leaves the TCP where it is."""
        moved = (wish[..., None, :] @ self._scaled).swapaxes(-1, -2)
        part: Floats = (wish - (self._inverse @ moved)[..., 0]) * self._units
        return part

    def to_dexterity(self) -> Floats:
        """The slope of the logarithm of manipulability, by each joint."""
        shifts, turns = self._scaled[..., :3], self._scaled[..., 3:]
        by_shift, by_turn = self._inverse[..., :3], self._inverse[..., 3:]
        carried = _cross(shifts, by_shift) + _cross(turns, by_turn)
        later = carried.sum(-2, keepdims=True) - carried.cumsum(-2)
        slope: Floats = (turns * later + shifts * _cross(by_shift, turns).cumsum(-2)).sum(-1)
        return slope


def crowding(chain: Chain, joints: Floats) -> Floats:
    """For each joint: 0 with room to spare, and 1 at a limit."""
    roomy = np.minimum(ROOMY * _units(chain), (chain.upper - chain.lower) / 4 + 1e-9)
    share: Floats = np.maximum(1 - chain.room(joints) / roomy, 0)
    return share


def discomfort(chain: Chain, joints: Floats, dexterity: Floats) -> Floats:
    """0 at ease, and 1 for each limit or singularity that the posture is right at."""
    cramped = np.maximum(1 - dexterity / DEXTROUS, 0)
    total: Floats = (crowding(chain, joints) ** 2).sum(-1) + cramped**2
    return total


def relief(chain: Chain, joints: Floats, jacobian: Floats, rest: Floats) -> Floats:
    """How an arm with joints to spare would shift at ease, without moving its TCP: away from
    limits and singularities, and back to `rest`, so that the same pose gets the same joints."""
    leverage = Leverage(chain, jacobian)
    inwards = np.where(joints - chain.lower < chain.upper - joints, 1, -1)
    cramped = np.maximum(1 - leverage.dexterity / DEXTROUS, 0)[..., None]
    wish = 0.1 * (rest - joints) / _units(chain) + 0.5 * inwards * crowding(chain, joints) ** 2
    return leverage.self_motion(wish + 0.1 * cramped * leverage.to_dexterity())


def _units(chain: Chain) -> Floats:
    """What counts as one radian of each joint."""
    return np.where(chain.slides, LEVER_M, 1.0)


def _cross(first: Floats, second: Floats) -> Floats:
    """`np.cross` takes several times as long on small arrays."""
    return first[..., AFTER] * second[..., BEFORE] - first[..., BEFORE] * second[..., AFTER]
