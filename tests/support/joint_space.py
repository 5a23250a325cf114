"""Exports in joint space, and their judging by Pinocchio against the full export."""

from dataclasses import replace

import numpy as np

from tests.support.arms import misses, retrace
from tests.support.datasets import meta, rows
from tests.support.episodes import MEASURED, alter, label, numbered_jpeg, write_episode
from umi_daemon.model.slots import GRIPPER_SLOTS

STATE = "observation.state"
# It follows the takes of `write_episode`, and with these nothing is searched.
UR5E = {
    "robot": "ur5e",
    "base": {"left": [-0.14, 0.2, -0.357, 1, 0, 0, 0], "right": [-0.35, -0.2, -0.357, 0, 0, 0, 1]},
    "posture": {
        "left": [-0.137, -1.015, 1.961, -1.294, -2.487, 1.504],
        "right": [0.037, -2.589, -1.013, -2.415, 2.5, 1.524],
    },
}
TINY = {"cameras": ["right_wrist"], "size": "32x32"}
NO_CAMERA = {"without_cameras": ["wrist", "tactile"]}


def write_take(path, seconds=1.2, **options):
    """Only the camera of `TINY` has real pictures, which is quicker."""

    def picture(number, size, slot):
        real = GRIPPER_SLOTS[slot] == "right_wrist"
        return numbered_jpeg(number % 2, size) if real else label(number, size, slot)

    return write_episode(path, seconds=seconds, picture=picture, cameras=MEASURED, **options)


def jerk(body, at_s):
    """The hand rises 15 cm in 30 ms, and stays there. That is no jump, but no arm keeps up."""

    def fault(sample, time_s):
        rise_m = 0.15 * min((time_s - at_s) / 0.03, 1)

        def raised(sample):
            x, y, z = sample.pose.position
            return replace(sample, pose=sample.pose._replace(position=(x, y, z + rise_m)))

        return alter(body, raised, at_s)(sample, time_s)

    return fault


def assert_retraces(dataset, full, robot):
    """Every row and action is the full export's of that time, within the limits and speeds."""
    ours, theirs = rows(dataset), rows(full)
    by_time = {time: row for row, time in enumerate(theirs["capture_time"])}
    same = [by_time[time] for time in ours["capture_time"]]
    our_names, their_names = (meta(each)["features"][STATE]["names"] for each in (dataset, full))
    for side, arm in meta(dataset, "robot")["arms"].items():
        columns = [our_names.index(f"{side}.{joint}") for joint in arm["joints"]]
        first = their_names.index(f"{side}_tcp.x")
        lower, upper = np.array([each or (-np.inf, np.inf) for each in arm["limits"]]).T
        for key in (STATE, "action"):
            joints = ours[key][:, columns]
            reached = retrace(robot, arm["tip"], arm["joints"], joints, arm["base"], arm["tool"])
            miss_mm, miss_deg = misses(reached, _poses(theirs[key][same, first : first + 9]))
            assert miss_mm <= 5 and miss_deg <= 3
            assert (lower <= joints).all() and (joints <= upper).all()
        assert (30 * np.abs(ours["action"] - ours[STATE])[:, columns] <= arm["speeds"]).all()
    goes_on = np.diff(ours["episode_index"]) == 0
    assert np.array_equal(ours["action"][:-1][goes_on], ours[STATE][1:][goes_on])


def _poses(values):
    position, x, y = np.split(values, 3, axis=1)
    poses = np.tile(np.eye(4), (len(values), 1, 1))
    poses[:, :3] = np.stack([x, y, np.cross(x, y), position], axis=-1)
    return poses
