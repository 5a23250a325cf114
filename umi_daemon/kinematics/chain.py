"""An arm's forward kinematics and Jacobian, for many postures at once.

numpy's cost is by the call, so everything here and in the solver takes any axes in front.
"""

from copy import copy
from typing import Self

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.transforms import Bools, matrix_of
from umi_daemon.model.arm import Arm, Joint

LIMIT_MARGIN = 1e-5  # so that a value at a limit is still inside it as a 32-bit number
AFTER, BEFORE = [1, 2, 0], [2, 0, 1]  # the other two axes, for cross products


class Chain:
    def __init__(self, arm: Arm) -> None:
        joints = arm.joints
        self.names = [joint.name for joint in joints]
        self.slides: Bools = np.array([joint.slides for joint in joints])
        self.speeds: Floats = np.array([joint.speed for joint in joints])
        lower, upper = np.array([joint.limits or (-np.inf, np.inf) for joint in joints]).T
        self.moves: Bools = upper - lower > 2 * LIMIT_MARGIN
        self.freedom = int(self.moves.sum())
        self.lower: Floats = lower + LIMIT_MARGIN * self.moves
        self.upper: Floats = upper - LIMIT_MARGIN * self.moves
        self.middle: Floats = np.array([sum(joint.limits or [0]) / 2 for joint in joints])
        self.tip_origin = matrix_of(arm.tip_origin)
        self._tcp_origin = self.tip_origin @ matrix_of(arm.tool)
        self._axes = np.array([(*joint.axis, 0) for joint in joints], float)[..., None]
        self._terms = np.array([_terms(joint) for joint in joints]).reshape(-1, 4, 16)

    def __len__(self) -> int:
        return len(self.names)

    def frames(self, joints: Floats) -> Floats:
        """In the root's frame: each joint's, and last the TCP's. `[joints + 1, ..., 4, 4]`."""
        count = len(self)
        values = joints.reshape(-1, count).T
        factors = np.ones((*values.shape, 4))
        factors[..., 1], factors[..., 2], factors[..., 3] = np.cos(values), np.sin(values), values
        steps = (factors @ self._terms).reshape(count, -1, 4, 4)
        frames = np.empty((count + 1, *steps.shape[1:]))
        frames[0] = steps[0]
        for index in range(1, count):
            np.matmul(frames[index - 1], steps[index], out=frames[index])
        np.matmul(frames[-2].reshape(-1, 4), self._tcp_origin, out=frames[-1].reshape(-1, 4))
        return frames.reshape(count + 1, *joints.shape[:-1], 4, 4)

    def tcp(self, joints: Floats) -> Floats:
        tcp: Floats = self.frames(joints)[-1]
        return tcp

    def jacobian(self, frames: Floats) -> Floats:
        """How each joint moves and turns the TCP: `[..., joints, 6]`."""
        count, flat = len(self), frames.reshape(len(frames), -1, 4, 4)
        turned = flat[:-1].reshape(count, -1, 4) @ self._axes
        axes = turned.reshape(count, -1, 4)[..., :3].transpose(2, 0, 1).copy()
        origins = flat[..., :3, 3].transpose(2, 0, 1).copy()
        levers = origins[:, -1:] - origins[:, :-1]
        motion = np.concatenate([axes[AFTER] * levers[BEFORE] - axes[BEFORE] * levers[AFTER], axes])
        if self.slides.any():
            motion[:3, self.slides], motion[3:, self.slides] = axes[:, self.slides], 0
        return np.ascontiguousarray(motion.T).reshape(*frames.shape[1:-2], count, 6)

    def points(self, joints: Floats) -> Floats:
        """A stick figure in the root's frame: each joint, the tip and the TCP. `[..., n, 3]`."""
        frames = self.frames(joints)
        bones = np.concatenate([frames[:-1], frames[-2:-1] @ self.tip_origin, frames[-1:]])
        return np.moveaxis(bones[..., :3, 3], 0, -2)

    def clipped(self, joints: Floats) -> Floats:
        within: Floats = np.minimum(np.maximum(joints, self.lower), self.upper)
        return within

    def room(self, joints: Floats) -> Floats:
        """How far each joint is from its nearer limit. One that is held still has none to near."""
        return np.where(self.moves, np.minimum(joints - self.lower, self.upper - joints), np.inf)

    def pressed(self, joints: Floats, towards: Floats) -> Bools:
        """The joints that are at a limit, and would go past it."""
        return np.where(towards < 0, joints <= self.lower, joints >= self.upper)

    def unwound(self, joints: Floats, near: Floats) -> Floats:
        """The same posture, with each joint on the turn that is nearest to `near` and allowed."""
        turned = joints - 2 * np.pi * np.round((joints - near) / (2 * np.pi))
        return np.where(~self.slides & (self.room(turned) >= 0) & self.moves, turned, joints)

    def without_limits(self) -> Self:
        return self.narrowed(-np.inf)

    def narrowed(self, margin_rad: float) -> Self:
        """With the limits of its moving joints further in, but by at most a tenth of a range."""
        narrow = copy(self)
        margins = np.where(self.moves, np.minimum(margin_rad, (self.upper - self.lower) / 10), 0)
        narrow.lower, narrow.upper = self.lower + margins, self.upper - margins
        return narrow

    def scattered(self, count: int, seed: int = 0) -> Floats:
        """Postures all over the joints' ranges, but within one turn. Always the same ones."""
        half = np.minimum((self.upper - self.lower) / 2, np.where(self.slides, 10, np.pi))
        return self.middle + half * np.random.default_rng(seed).uniform(-1, 1, (count, len(self)))


def _terms(joint: Joint) -> Floats:
    """The joint's frame in the one before is their sum, times 1, cos q, sin q and q."""
    terms = np.zeros((4, 4, 4))
    terms[0] = np.eye(4)
    if joint.slides:
        terms[3, :3, 3] = joint.axis
    else:
        cross = np.cross(np.eye(3), joint.axis)
        terms[0, :3, :3] += cross @ cross
        terms[1, :3, :3], terms[2, :3, :3] = -cross @ cross, cross
    return matrix_of(joint.origin) @ terms
