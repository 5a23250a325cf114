"""A simulated take, exported for GR00T and judged by lerobot's port of it."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.support.datasets import export, rows
from tests.support.demonstration import assert_near, matrices, worst_error
from tests.support.groot import groups, modality_config, statistics
from umi_daemon.deploy import Deployment

pytestmark = pytest.mark.samples

HANDS = ("left", "right")
HORIZON = 16
FRAME = np.zeros((480, 640, 3), np.uint8)
# Each hand's turn at the start, about the robot's Z, then its own Y and X.
STARTS = {
    "elsewhere": [(130, 20, -10), (160, -15, 30)],
    "straight down": [(40, 90, 0), (-70, 90, 0)],
}


@pytest.fixture(scope="module")
def dataset(demonstration, tmp_path_factory):
    out = tmp_path_factory.mktemp("groot") / "dataset"
    return export([demonstration.file], out, trainer="groot", cameras=["wrist"]).out


@pytest.fixture(scope="module")
def times_s(dataset):
    return rows(dataset)["capture_time"]


@pytest.fixture(scope="module")
def chunk_rows(times_s):
    """One chunk after another, each of which ends on a row of the take."""
    return np.arange(0, len(times_s) - HORIZON, HORIZON)[:, None] + np.arange(HORIZON)


def relative(lerobot, states, actions, chunk_rows):
    chunks = states[chunk_rows[:, 0]].tolist(), actions[chunk_rows].tolist()
    return map(np.array, lerobot("groot_port.relative", *chunks))


def as_columns(values):
    turns = np.stack([values[:, 3:6], values[:, 6:], np.cross(values[:, 3:6], values[:, 6:])], 1)
    return np.hstack([values[:, :3], turns[:, :, 0], turns[:, :, 1]])


@pytest.mark.parametrize("hand", HANDS)
def test_relative_actions_are_the_true_motion_and_would_not_be_from_columns(
    lerobot, demonstration, dataset, times_s, chunk_rows, hand
):
    poses = demonstration.poses(hand, times_s)
    true = np.linalg.inv(poses[chunk_rows[:, :1]]) @ poses[chunk_rows + 1]
    stored = [groups(dataset, modality)[f"{hand}_eef"] for modality in ("state", "action")]

    moves, _ = relative(lerobot, *stored, chunk_rows)
    assert_near(moves, true)

    moves, _ = relative(lerobot, *map(as_columns, stored), chunk_rows)
    millimetres, degrees = worst_error(moves, true)
    assert millimetres > 10 and degrees > 5


@pytest.fixture(scope="module")
def learnt(lerobot, dataset, chunk_rows):
    """What a faultless model gives for each chunk, by group: from -1 to 1 by our statistics."""
    states, actions = groups(dataset, "state"), groups(dataset, "action")
    stats, learnt = statistics(dataset), {}
    for group in actions:
        chunks, scale = actions[group][chunk_rows], stats["action"][group]
        if group in stats["relative_action"]:
            _, chunks = relative(lerobot, states[group], actions[group], chunk_rows)
            scale = stats["relative_action"][group]
        learnt[group] = 2 * (chunks - scale["min"]) / np.subtract(scale["max"], scale["min"]) - 1
    return learnt


@pytest.mark.parametrize("start", STARTS)
def test_a_robot_that_follows_chunk_after_chunk_retraces_the_true_path(
    lerobot, demonstration, dataset, times_s, chunk_rows, learnt, start
):
    turns = Rotation.from_euler("ZYX", STARTS[start], degrees=True)
    first = dict(zip(HANDS, matrices([[3, -1, 0.8], [3.2, -0.6, 0.7]], turns), strict=True))
    deployment, checkpoint = Deployment(dataset), (modality_config(dataset), statistics(dataset))
    poses, widths_m, time_s, path = first, dict.fromkeys(HANDS, 0.05), times_s[0], []
    for chunk in range(len(chunk_rows)):
        for hand in HANDS:
            deployment.add_frame(f"{hand}_wrist", FRAME, time_s)
            deployment.add_pose(hand, poses[hand], time_s)
            deployment.add_width(hand, widths_m[hand], time_s)
        observation = deployment.observe("Put the blocks on the tray")
        state = {group: values.tolist() for group, values in observation.inputs["state"].items()}
        said = {group: chunks[chunk].tolist() for group, chunks in learnt.items()}
        actions = lerobot("groot_port.decode", *checkpoint, state, said)
        path += deployment.targets((actions, {}), observation)
        poses, widths_m, time_s = path[-1].poses, path[-1].widths_m, path[-1].time_s

    reached_s = times_s[chunk_rows.ravel() + 1]
    assert [target.time_s for target in path] == pytest.approx(reached_s, abs=1e-4, rel=0)
    for hand in HANDS:
        moved = np.linalg.inv(demonstration.poses(hand, times_s[0]))
        true = first[hand] @ moved @ demonstration.poses(hand, reached_s)
        assert np.ptp(true[:, :3, 3], axis=0).max() > 0.1
        assert_near([target.poses[hand] for target in path], true)
        true_m = demonstration.widths_m(hand, reached_s)
        assert [target.widths_m[hand] for target in path] == pytest.approx(true_m, abs=5e-4)


def test_the_lerobot_of_its_format_loads_the_dataset(dataset, times_s, judge):
    assert f"1 episodes, {len(times_s)} frames, 2 video keys, lerobot 0.3.3" in judge(
        dataset, "v21"
    )
