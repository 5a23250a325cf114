"""A simulated take, exported and played on a robot that stands somewhere else."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.support.datasets import export, rows
from tests.support.demonstration import assert_near, matrices
from umi_daemon.deploy import Deployment
from umi_daemon.export.align.streams import read_streams

FRAME = np.zeros((480, 640, 3), np.uint8)
ELSEWHERE = matrices([3.0, -1.0, -0.8], Rotation.from_euler("z", 77, degrees=True))
# Steps need no level frame, so a robot may even hang from a wall.
ASKEW = matrices([0.4, 0.2, 0.1], Rotation.from_euler("xyz", [50, -80, 140], degrees=True))
CASES = {
    "lerobot": ({"trainer": "lerobot"}, ASKEW),
    "lerobot, one hand": ({"trainer": "lerobot", "hands": "right"}, ASKEW),
    "groot": ({"trainer": "groot"}, ELSEWHERE),
    "full": ({}, ELSEWHERE),
    "full, mirrored": ({"tcp_frame": "mirrored-v1"}, ELSEWHERE),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for all cases, so that they share their video."""
    return tmp_path_factory.mktemp("datasets")


@pytest.fixture(scope="module", params=CASES)
def case(request, demonstration, folder):
    options, robot = CASES[request.param]
    out = folder / request.param
    export([demonstration.file], out, cameras=["right_wrist"], size="64x48", **options)
    table = rows(out)
    return Deployment(out), table, table["capture_time"], robot


def observe(deployment, demonstration, robot, time_s):
    deployment.add_frame("right_wrist", FRAME, time_s)
    for hand in deployment.hands:
        deployment.add_pose(hand, robot @ demonstration.poses(hand, time_s), time_s)
        deployment.add_width(hand, demonstration.widths_m(hand, time_s), time_s)
    if not deployment.description["trainer"]:
        streams = read_streams(demonstration.file)
        head, header = streams.poses["head"], streams.header
        at = np.abs(head["capture_ns"] + header.started_wall_ns - time_s * 1e9).argmin()
        pose = matrices(head["position"][at], Rotation.from_quat(head["orientation"][at]))
        deployment.add_pose("head", robot @ pose, time_s)
    return deployment.observe("Stack")


def test_exported_actions_retrace_the_true_path(case, demonstration):
    deployment, table, times_s, robot = case
    deployment.reset()
    observation = observe(deployment, demonstration, robot, times_s[0])
    targets = deployment.targets(table["action"][None, :-1], observation)

    assert [target.time_s for target in targets] == pytest.approx(times_s[1:], abs=1e-5, rel=0)
    for hand in deployment.hands:
        true = robot @ demonstration.poses(hand, times_s[1:])
        assert np.ptp(true[:, :3, 3], axis=0).max() > 0.1
        assert_near([target.poses[hand] for target in targets], true)
        widths_m = [target.widths_m[hand] for target in targets]
        assert widths_m == pytest.approx(demonstration.widths_m(hand, times_s[1:]), abs=5e-4)


def test_a_live_state_is_the_datasets(case, demonstration):
    deployment, table, times_s, robot = case
    deployment.reset()
    for row in (0, 70, len(times_s) - 1):
        inputs = observe(deployment, demonstration, robot, times_s[row]).inputs
        state = inputs.get("observation.state")
        state = np.concatenate([*inputs["state"].values()], -1) if state is None else state
        assert state.dtype == np.float32
        assert state.ravel() == pytest.approx(table["observation.state"][row], abs=2e-3)
