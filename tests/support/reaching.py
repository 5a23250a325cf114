"""A take in which the left hand leaves a UR5e's reach, and where to place the arms for it."""

import math
from dataclasses import replace

from tests.support.daemon import save_episode
from tests.support.episodes import MEASURED, drop
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import PoseSample
from umi_daemon.model.slots import GRIPPER_SLOTS, Body

# They follow the hands of `true_pose`.
UR5E = {
    "robot": "ur5e",
    "base": {"left": [-0.14, 0.2, -0.275, 1, 0, 0, 0], "right": [-0.07, -0.2, -0.275, 1, 0, 0, 0]},
    "posture": {
        "left": [-0.058, -0.832, 1.855, -1.465, -2.481, 1.37],
        "right": [-0.508, -0.87, 2.005, -1.307, -1.175, 1.376],
    },
}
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
