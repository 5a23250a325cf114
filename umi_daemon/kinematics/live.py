"""One arm that follows a hand as it moves. It cannot look ahead, so it keeps to one branch."""

import numpy as np

from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.comfort import SINGULAR, Leverage
from umi_daemon.kinematics.solve import NEAR, solve
from umi_daemon.kinematics.transforms import matrix_of
from umi_daemon.kinematics.waypoints import eased
from umi_daemon.model.arm import Arm, Hindrance, Stand

STEPS = 8


class LiveArm:
    def __init__(self, arm: Arm, stand: Stand) -> None:
        self._chain = Chain(arm)
        self._from_base = inverse(matrix_of(stand.base))
        self._posture = self.joints = np.array(stand.posture)  # where it last met the hand
        self._jacobian: Floats | None = None  # if it met the last pose

    def step(self, pose: Floats, elapsed_s: float | None) -> Hindrance | None:
        """`pose` is the TCP's in the dataset's frame. `elapsed_s` is None after a gap."""
        chain, start = self._chain, self.joints if elapsed_s else self._posture
        seconds = elapsed_s if self._jacobian is not None else None
        if seconds and self._jacobian is not None and chain.freedom > 6:
            start = start + eased(chain, start, self._jacobian, self._posture, np.array(seconds))
        steps = STEPS if elapsed_s else 3 * STEPS
        found = solve(chain, self._from_base @ pose, start, steps, enough=NEAR)
        if found.miss > 1:
            self._jacobian = None
            pressed = (chain.room(found.joints) <= 0).any()
            return Hindrance.JOINT_LIMIT if pressed else Hindrance.REACH
        moved = np.abs(found.joints - self.joints)
        self.joints, self._jacobian = found.joints, found.jacobian
        if not seconds or (moved <= chain.speeds * seconds).all():
            return None
        singular = Leverage(chain, found.jacobian).dexterity < SINGULAR
        return Hindrance.SINGULARITY if singular else Hindrance.JOINT_SPEED
