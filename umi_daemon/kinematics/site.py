"""The room that a base has: how it may be mounted, and where people would like it."""

from dataclasses import dataclass

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.transforms import shifted, turned
from umi_daemon.model.arm import Mounting

CLEARANCE_M = 0.2  # around an arm's first joint, for its foot and the gripper
BESIDE_M = 0.2  # from the middle of the work, so that two bases have room
ELBOW_M = 0.08  # above the table
TILTS = {Mounting.UPRIGHT: np.eye(4), Mounting.HANGING: np.diag([1.0, -1.0, -1.0, 1.0])}


@dataclass(frozen=True)
class Site:
    """A spot is a base's x, y, z and heading."""

    mounting: Mounting
    middle: Floats
    table_m: float
    leftwards: int  # 1 or -1 for one of two separate arms, or else 0

    def bases(self, spots: Floats) -> Floats:
        headings = turned(spots[..., 3:] * (0, 0, 1))
        bases: Floats = shifted(spots[..., :3]) @ headings @ TILTS[self.mounting]
        return bases

    def awkwardness(self, bases: Floats, figures: Floats, fingertips: Floats) -> Floats:
        """0 for an arm that stands clear of the work, on the operator's and its own side of it,
        with its elbow up. `figures` has its stick figures in the root's frame, for some poses."""
        points = figures @ bases[..., None, :3, :3].swapaxes(-1, -2) + bases[..., None, None, :3, 3]
        foot = points[..., 0, 0, :]
        nearest_m = np.linalg.norm(fingertips[:, :2] - foot[..., None, :2], axis=-1).min(-1)
        forward, left, _ = np.moveaxis(foot - self.middle, -1, 0)
        low_m = np.maximum(self.table_m + ELBOW_M - points[..., 2:-2, 2], 0).sum(-1).mean(-1)
        total: Floats = (
            np.maximum(BESIDE_M - left * self.leftwards, 0) * abs(self.leftwards) * 3
            + np.maximum(forward + 0.15, 0)
            + 0.1 * np.abs(left)
            + 0.1 * np.abs(bases[..., 2, 3] - self.table_m)
            + 3 * low_m
            # Where the elbow is up, the arm comes down on the work and not through it.
            - 0.3 * points[..., 1:-2, 2].mean((-1, -2))
            + 0.3 * foot[..., 2]
        )
        if self.mounting is Mounting.UPRIGHT:
            total += 3 * np.maximum(CLEARANCE_M - nearest_m, 0)
        return total
