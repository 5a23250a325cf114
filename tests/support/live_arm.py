"""An arm for each of the simulated operator's hands, and ways to give it trouble."""

import numpy as np
from scipy.spatial.transform import Rotation

from umi_daemon.deploy.poses import pose_of
from umi_daemon.kinematics.follow import follow
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.robots import robot_of
from umi_daemon.model.arm import ArmOptions, Placement, Stand
from umi_daemon.model.poses import Pose
from umi_daemon.model.slots import Side
from umi_daemon.sim.motion import REST

PLACED_UR5E = {
    "robot": "ur5e",
    "base": {"left": [-0.13, 0.2, -0.6, 1, 0, 0, 0], "right": [-0.16, -0.2, -0.6, 0, 0, 0, 1]},
    "posture": {
        "left": [-0.2, -1.44, 2.06, 0.01, 1.63, -1.53],
        "right": [0.3, -1.91, -2.39, 0.53, 1.67, 1.5],
    },
}
PLACED_FR3 = {
    "robot": "fr3",
    "base": {
        "left": [-0.04, 0.58, -0.6, 0.7071, 0, 0, -0.7071],
        "right": [-0.29, -0.2, -0.6, 0.7071, 0, 0, 0.7071],
    },
    "posture": {
        "left": [0.18, 0.23, 0.63, -2.4, 2.28, 2.73, 0.4],
        "right": [0.67, -0.88, -2.11, -2.24, 0.2, 3.6, 2.11],
    },
}
AT_REST = {"left": REST[:3], "right": REST.mirrored()[:3]}
FAR = {"left": (1.3, 0.21, -0.48), "right": (1.3, -0.21, -0.48)}
ASIDE = {"left": (0.32, 0.56, -0.48), "right": (0.32, -0.56, -0.48)}  # and still within reach


def name_arm(rig, **options):
    rig.call("PUT", f"/projects/{rig.project_id}/arm", PLACED_UR5E | options)
    return ArmOptions(**PLACED_UR5E | options)


def first_trouble_s(truth, side, options):
    """When the verdict's solver first fails on a hand's true poses. The head must keep still."""
    head, entries = truth["poses"]["head"][0], truth["poses"][f"{side}_tcp"]
    frame = Pose(head["position"], head["orientation"]).levelled().inverse()
    true = [frame.compose(Pose(each["position"], each["orientation"])) for each in entries]
    positions, turns = zip(*true, strict=True)
    first_s, last_s = entries[0]["true_ns"] / 1e9, entries[-1]["true_ns"] / 1e9
    hands = HandPaths(
        poses={Side(side): pose_of(positions, Rotation.from_quat(turns).as_matrix())},
        widths_m={},
        known=np.ones(len(true), bool),
        fps=round((len(true) - 1) / (last_s - first_s)),
        start_s=first_s,
    )
    stands = {Side(side): Stand(base=options.base[side], posture=options.posture[side])}
    placement = Placement(stands=stands, middle=(0, 0, 0), lowest_m=0, takes=0)
    return follow(robot_of(options), placement, hands).troubles[0].span_s[0]
