"""One arm that follows a hand as it moves. It cannot look ahead, so it keeps to one branch."""

import numpy as np

from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.comfort import SINGULAR, Leverage
from umi_daemon.kinematics.solve import NEAR, TOLERANCES, Solution, difference, solve, stepped
from umi_daemon.kinematics.transforms import matrix_of
from umi_daemon.kinematics.waypoints import allowance, eased
from umi_daemon.model.arm import Arm, Hindrance, Stand

QUICK_STEPS = 2
STEPS = 8
EASE_EVERY_S = 0.2  # finding ease costs as much as following does
DAMPING = np.array([0.1])


class LiveArm:
    def __init__(self, arm: Arm, stand: Stand) -> None:
        self._chain = Chain(arm)
        self._from_base = inverse(matrix_of(stand.base))
        self._posture = np.array(stand.posture)
        self._move_to(self._posture)
        self._misses = 0  # in a row
        self._uneased_s = 0.0

    def step(self, pose: Floats, elapsed_s: float | None) -> Hindrance | None:
        """`pose` is the TCP's in the dataset's frame. `elapsed_s` is None after a gap."""
        chain, target = self._chain, self._from_base @ pose
        if elapsed_s is None or self._misses:
            # The hand may come back near where it left, or anywhere else.
            afresh = elapsed_s is None or self._misses % 2 == 0
            return self._search(target, self._posture if afresh else self.joints, 2 * STEPS)
        self._ease(elapsed_s)
        before = self.joints
        if not self._keep_up(target) and (hindrance := self._search(target, before, STEPS)):
            self._move_to(before)
            return hindrance
        if (np.abs(self.joints - before) <= chain.speeds * elapsed_s).all():
            return None
        singular = Leverage(chain, self._jacobian).dexterity < SINGULAR
        return Hindrance.SINGULARITY if singular else Hindrance.JOINT_SPEED

    def _keep_up(self, target: Floats) -> bool:
        """The usual case, for a third of what `solve` costs: the last Jacobian still serves."""
        error = difference(self._tcp, target) / TOLERANCES
        for _ in range(QUICK_STEPS):
            now = Solution(self.joints[None], error[None], self._jacobian[None])
            self._move_to(stepped(self._chain, now, DAMPING)[0])
            error = difference(self._tcp, target) / TOLERANCES
            if error @ error <= NEAR**2:
                return True
        return False

    def _search(self, target: Floats, start: Floats, steps: int) -> Hindrance | None:
        found = solve(self._chain, target, start, steps, enough=NEAR)
        pressed = (self._chain.room(found.joints) <= 0).any()
        if found.miss <= (NEAR if pressed else allowance(self._chain)):
            self._move_to(found.joints)
            self._misses = 0
            return None
        self._misses += 1
        return Hindrance.JOINT_LIMIT if pressed else Hindrance.REACH

    def _ease(self, elapsed_s: float) -> None:
        self._uneased_s += elapsed_s
        if self._chain.freedom > 6 and self._uneased_s >= EASE_EVERY_S:
            seconds, self._uneased_s = np.array(self._uneased_s), 0.0
            shift = eased(self._chain, self.joints, self._jacobian, self._posture, seconds)
            self._move_to(self._chain.clipped(self.joints + shift))

    def _move_to(self, joints: Floats) -> None:
        frames = self._chain.frames(joints)
        self.joints = joints  # where it last met the hand
        self._tcp, self._jacobian = frames[-1], self._chain.jacobian(frames)
