"""Hands' paths that are made from joint motions, so that an arm is known to be able to follow."""

import numpy as np

from tests.support.arms import each_miss, pose, retrace
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.comfort import SINGULAR, Leverage
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.robots import robot_of
from umi_daemon.model.arm import ArmOptions, Placement, Stand
from umi_daemon.model.slots import Side

FPS = 30
LEFT = Side.LEFT


class KnownArm:
    """Pinocchio turns its joints into poses, both to make a path and to judge ours."""

    def __init__(self, robot, side=LEFT, **options):
        self.options, self.side = ArmOptions(robot=robot, **options), side
        self.robot = robot_of(self.options)
        self.arm = self.robot.arms[side]
        self.chain = Chain(self.arm)

    def motion(self, random, around=None, seconds=8, clear=True):
        """Each joint sways by up to 0.7 rad, at up to 80% of its speed and to within 0.02 rad of a
        limit, around any posture. `clear` keeps it out of singularities."""
        chain, times_s = self.chain, np.arange(seconds * FPS)[:, None, None] / FPS
        count, units = len(chain), np.where(chain.slides, 0.3, 1)
        half = np.minimum((chain.upper - chain.lower) / 2, np.pi)
        for _ in range(300):
            centre = chain.middle + half * random.uniform(-0.8, 0.8, count)
            if around is not None:
                centre = chain.clipped(around + units * random.uniform(-0.2, 0.2, count))
            sizes, rates, phases = random.uniform((0.2, 0.3, 0), (1, 2.5, 7), (count, 3, 3)).T
            waves = (sizes * np.sin(rates * times_s + phases)).sum(axis=1)
            waves /= np.abs(waves).max(axis=0)
            fastest = 0.8 * chain.speeds / FPS / np.abs(np.diff(waves, axis=0)).max(axis=0)
            room = np.where(chain.moves, np.maximum(chain.room(centre) - 0.02, 0), 0)
            sway = np.min([units * random.uniform(0.2, 0.7, count), room, fastest], axis=0)
            joints = centre + sway * waves
            dexterity = Leverage(chain, chain.jacobian(chain.frames(joints))).dexterity
            if not clear or dexterity.min() > SINGULAR:
                return joints
        raise AssertionError("every motion around this posture meets a singularity")

    def poses(self, base, joints):
        arm = self.arm
        return retrace(self.options.robot, arm.tip, self.chain.names, joints, base, arm.tool)

    def hands(self, base, joints):
        return hands_at({self.side: self.poses(base, joints)})

    def standing(self, base, posture):
        """With no table near."""
        stands = {self.side: Stand(base=base, posture=list(posture))}
        return Placement(stands=stands, middle=(0, 0, 0), lowest_m=-9, takes=1)

    def untrue_instants(self, placement, hands, following):
        """Those said to be followed that are off the hand, past a limit or too fast."""
        joints = following.arms[self.side].joints.astype(np.float32).astype(float)
        retraced = self.poses(placement.stands[self.side].base, joints)
        miss_mm, miss_deg = each_miss(retraced, hands.poses[self.side])
        lower, upper = np.float32([j.limits or (-np.inf, np.inf) for j in self.arm.joints]).T
        steps = np.abs(np.diff(joints, axis=0, append=joints[-1:]))
        too_fast = (steps * FPS > self.chain.speeds).any(axis=1) & np.roll(following.followed, -1)
        beyond = ((joints < lower) | (joints > upper)).any(axis=1)
        untrue = (miss_mm > 5) | (miss_deg > 3) | beyond | too_fast
        return np.flatnonzero(untrue & following.followed).tolist()


def hands_at(poses, width_m=0.05):
    count = len(next(iter(poses.values())))
    widths_m = {side: np.zeros(count) + width_m for side in poses}
    return HandPaths(poses, widths_m, np.ones(count, bool), FPS)


def takes_of(arms, bases, random, count, seconds=4, clear=True):
    """Around one posture for each arm, as the takes of one task are."""
    postures = [arm.motion(random, None, seconds, clear).mean(axis=0) for arm in arms]
    return [
        hands_at(
            {
                arm.side: arm.poses(base, arm.motion(random, posture, seconds, clear))
                for arm, base, posture in zip(arms, bases, postures, strict=True)
            }
        )
        for _ in range(count)
    ]


def any_base(random):
    """Upright, within a metre of the origin, and facing any way."""
    half_rad = random.uniform(-np.pi, np.pi) / 2
    return (*random.uniform(-1, 1, 3).tolist(), np.cos(half_rad), 0, 0, np.sin(half_rad))


def bump(count):
    """From 0 up to 1 and back, within the middle half of a take."""
    return np.sin(np.pi * np.clip(np.arange(count) / count * 2 - 0.5, 0, 1)) ** 2


def pushed_away(poses, base, beyond_m):
    """For a while, the hand goes straight away from the base until it is so far from it."""
    away = poses[:, :3, 3] - pose(base)[:3, 3]
    far = away * beyond_m / np.linalg.norm(away, axis=1, keepdims=True)
    pushed = poses.copy()
    pushed[:, :3, 3] += bump(len(poses))[:, None] * (far - away)
    return pushed
