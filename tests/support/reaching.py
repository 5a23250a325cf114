"""A take in which the left hand leaves an arm's reach."""

import math
from dataclasses import replace

from tests.support.daemon import save_episode
from tests.support.episodes import MEASURED, drop
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import PoseSample
from umi_daemon.model.slots import GRIPPER_SLOTS, Body

ONE_CAMERA = [drop(slot) for slot in GRIPPER_SLOTS if slot != "left_wrist"]


def moved(body, step):
    """A fault that moves a body, in its own frame, by the pose that `step` gives for the time."""

    def fault(sample, time_s):
        if isinstance(sample, PoseSample) and sample.body == body:
            return replace(sample, pose=sample.pose.compose(step(time_s)))
        return sample

    return fault


def reach_out(start_s, end_s, far_m=1.0):
    def step(time_s):
        share = min(max((time_s - start_s) / (end_s - start_s), 0), 1)
        return Pose((far_m * math.sin(math.pi * share) ** 2, 0, 0), (0, 0, 0, 1))

    return moved(Body.LEFT_TRACKER, step)


def save_take(data_folder, *faults, seconds=3):
    """With one camera, which is the least that plays."""
    return save_episode(
        data_folder, seconds=seconds, cameras=MEASURED, faults=[*ONE_CAMERA, *faults]
    )
