"""The room that a base has, and the price of each spot in it.

A spot is a base's x, y, z and heading. What fails costs most. Then come nearness to limits and
singularities, and what people would find awkward.
"""

from dataclasses import dataclass

import numpy as np

from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.solve import NEAR, Solution, solve
from umi_daemon.kinematics.transforms import shifted, turned
from umi_daemon.kinematics.work import Poses, Work, evenly
from umi_daemon.model.arm import Mounting

TILTS = {Mounting.UPRIGHT: np.eye(4), Mounting.HANGING: np.diag([1.0, -1.0, -1.0, 1.0])}
FAILED_TIME, FAILED_TAKES = 12, 7  # against discomfort and awkwardness, which are seldom over 1
CLEARANCE_M = 0.2  # around an arm's first joint, for its foot and the gripper
FOOT_M = 0.1  # likewise, where the fingertips would be in the foot or its riser
HEADROOM_M = 0.15  # between the fingertips and what an arm hangs from
BEHIND_M = 0.15  # from the middle of the work, on the operator's side of it
BESIDE_M = 0.2  # likewise on the hand's own side, so that two bases have room
APART_M = 0.25  # between two bases, whatever that costs
ELBOW_M = 0.08  # above the table
FULL_TURN = 6.2  # a joint that can make one has no middle to keep to
FIGURES = 8


@dataclass(frozen=True)
class Site:
    mounting: Mounting
    middle: Floats
    table_m: float
    highest_m: float  # of the fingertips
    leftwards: int  # 1 or -1 for one of two separate arms, or else 0
    other_base: Floats | None = None  # where the other of them is, once that is known

    def bases(self, spots: Floats) -> Floats:
        """One that hangs is lifted over the work."""
        headings = turned(spots[..., 3:] * (0, 0, 1))
        bases: Floats = shifted(spots[..., :3]) @ headings @ TILTS[self.mounting]
        if self.mounting is Mounting.HANGING:
            bases[..., 2, 3] = np.maximum(spots[..., 2], round(self.highest_m + HEADROOM_M, 2))
        return bases

    def spots(self, work: Work, postures: Floats) -> tuple[Floats, Floats]:
        """Where the base is if each posture holds the typical pose, and by what angle it is then
        off level."""
        tcps = TILTS[self.mounting] @ work.chain.tcp(postures)
        turns = work.typical[:3, :3] @ tcps[:, :3, :3].swapaxes(1, 2)
        headings = np.arctan2(turns[:, 1, 0] - turns[:, 0, 1], turns[:, 0, 0] + turns[:, 1, 1])
        offsets = turned(headings[:, None] * (0, 0, 1)) @ tcps[:, :, 3:]
        spots = np.column_stack([work.typical[:3, 3] - offsets[:, :3, 0], headings])
        return spots, np.arccos(turns[:, 2, 2].clip(-1, 1))

    def tried(
        self, chain: Chain, bases: Floats, poses: Poses, start: Floats, steps: int
    ) -> tuple[Floats, Solution]:
        """The price of each base for one arm, and the arm's joints at those poses."""
        targets = inverse(bases)[..., None, :, :] @ poses.poses
        found = solve(chain, targets, start, steps, enough=NEAR / 2)
        failing, unease = poses.strain(chain, bases, found)
        # A near miss is cut like a wide one, so size matters little. The root makes the last count.
        sizes = failing / (failing + 1)
        firsts = np.flatnonzero(np.diff(poses.takes, prepend=-1))
        of_time = sizes @ poses.shares
        of_takes = np.maximum.reduceat(sizes, firsts, axis=-1).sum(-1) / poses.all_takes
        failure = FAILED_TIME * (_root(of_time) + of_time) + FAILED_TAKES * _root(of_takes)
        some = found.joints[..., evenly(len(poses.takes), FIGURES), :]
        turn, shift = bases[..., None, :3, :3].swapaxes(-1, -2), bases[..., None, None, :3, 3]
        figures = chain.points(some) @ turn + shift
        awkward = self._awkward_spot(bases, figures[..., 0, 0, :], poses.poses[:, :3, 3])
        awkward += self._awkward_postures(chain, bases, some, figures[..., 2])
        return failure + np.sqrt(unease**2 @ poses.shares) + awkward, found

    def _awkward_spot(self, bases: Floats, foot: Floats, tcps: Floats) -> Floats:
        """`foot` is the first joint."""
        ahead_m, left_m, _ = np.moveaxis(foot - self.middle, -1, 0)
        from_foot, above_m = tcps - foot[..., None, :], bases[..., 2, 3] - self.table_m
        clear_m = np.linalg.norm(from_foot[..., :2], axis=-1).min(-1)
        near_m = np.linalg.norm(np.maximum(from_foot, (-np.inf, -np.inf, 0)), axis=-1).min(-1)
        other = np.inf if self.other_base is None else self.other_base[:3, 3]
        upright = self.mounting is Mounting.UPRIGHT
        return _total(
            (100, np.maximum(APART_M - np.linalg.norm(bases[..., :3, 3] - other, axis=-1), 0)),
            (40, np.maximum(FOOT_M - near_m, 0) * upright),
            (8, np.maximum(CLEARANCE_M - clear_m, 0) * upright),
            (5, np.maximum(BESIDE_M - left_m * self.leftwards, 0) * abs(self.leftwards)),
            (2, np.maximum(ahead_m + BEHIND_M, 0)),
            (2, np.maximum(-above_m, 0)),
            (0.3, np.hypot(ahead_m, left_m) + np.abs(above_m)),
        )

    def _awkward_postures(
        self, chain: Chain, bases: Floats, joints: Floats, heights_m: Floats
    ) -> Floats:
        """`heights_m` are those of each stick figure's points."""
        mount_m, elbows_m = bases[..., None, None, 2, 3], heights_m[..., 2:-2]
        sunk_m = np.maximum(np.minimum(self.table_m, mount_m) + ELBOW_M - elbows_m, 0)
        risen_m = np.maximum(elbows_m - mount_m, 0) * (self.mounting is Mounting.HANGING)
        sag_m = heights_m[..., [1, -2]].min(-1) - heights_m[..., 1:-1].min(-1)
        off_middle = (joints - chain.middle) * (chain.upper - chain.lower < FULL_TURN)
        return _total(
            (25, (sunk_m + risen_m).sum(-1).mean(-1)),
            (4, sag_m.mean(-1)),  # the elbow up, and so clear of the scene
            (0.5, (heights_m[..., 1] - heights_m[..., 1:-1].max(-1)).mean(-1)),
            (0.08, np.linalg.norm(off_middle, axis=-1).mean(-1)),
            (0.1, np.abs(off_middle[..., 0].mean(-1))),  # facing its work
        )


def _total(*priced: tuple[float, Floats]) -> Floats:
    return np.asarray(sum(price * amount for price, amount in priced))


def _root(share: Floats) -> Floats:
    return np.sqrt(share + 1e-4) - 0.01
