import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import umi_daemon.deploy
from tests.support.datasets import export, meta
from tests.support.demonstration import matrices
from tests.support.episodes import write_episode
from umi_daemon.deploy import Deployment, StaleError

STILL = np.eye(4)


def grey(level):
    return np.full((480, 640, 3), level, np.uint8)


def add_hands(deployment, time_s):
    """The right one moves away from the left at 1 m/s and 1 rad/s, and opens at 0.01 m/s."""
    moved = matrices([time_s, 0, 0], Rotation.from_rotvec([0, 0, time_s]))
    for hand, pose in (("left", STILL), ("right", moved)):
        deployment.add_pose(hand, pose, time_s)
        deployment.add_width(hand, time_s / 100, time_s)


@pytest.fixture
def deployment(dataset):
    return Deployment(dataset)


@pytest.fixture
def observation(deployment):
    deployment.add_frame("left_wrist", grey(0), 0)
    add_hands(deployment, 0)
    return deployment.observe()


def test_poses_are_read_at_the_time_of_a_picture_that_came_late(deployment):
    for tick in range(20):
        add_hands(deployment, tick / 50)
    for frame in range(8):
        deployment.add_frame("left_wrist", grey(10 * frame), 0.01 + frame / 30)
    observation = deployment.observe("Stack", rows=2)

    times_s = 0.01 + np.array([6, 7]) / 30
    assert observation.time_s == times_s[-1]
    assert observation.inputs["task"] == ["Stack"]
    pictures, (states,) = map(
        observation.inputs.get, ("observation.images.left_wrist", "observation.state")
    )
    assert pictures.shape == (1, 2, 3, 120, 160)
    assert pictures[0, :, 0, 0, 0] * 255 == pytest.approx([60, 70])
    assert (
        pytest.approx(np.array([times_s / 100, times_s, np.cos(times_s)])) == states[:, [1, 2, 5]].T
    )


def test_the_first_row_stands_in_for_those_before_it(deployment, observation):
    assert observation.inputs["observation.state"].shape == (1, 11)
    (states,) = deployment.observe(rows=2).inputs["observation.state"]
    np.testing.assert_array_equal(states, [observation.inputs["observation.state"][0]] * 2)


def test_no_observation_is_made_without_a_live_camera(deployment):
    add_hands(deployment, 0)
    with pytest.raises(StaleError, match="left_wrist has given nothing yet"):
        deployment.observe()
    deployment.add_frame("left_wrist", grey(0), 0)
    add_hands(deployment, 0.6)
    with pytest.raises(StaleError, match=r"left_wrist is 0\.6 s behind"):
        deployment.observe()
    deployment.add_frame("left_wrist", grey(0), 0.3)
    with pytest.raises(StaleError, match="the left pose has no sample within"):
        deployment.observe()


def test_a_gripper_that_reports_slowly_and_unevenly_is_bridged(deployment):
    for time_s in (0, 0.26):
        for hand in deployment.hands:
            deployment.add_width(hand, time_s / 10, time_s)
    for hand in deployment.hands:
        deployment.add_pose(hand, STILL, 0.13)
    deployment.add_frame("left_wrist", grey(0), 0.13)
    assert deployment.observe().inputs["observation.state"][0, 0] == pytest.approx(0.013)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("add_frame", ("wrist", grey(0), 1), "no camera 'wrist'; it has left_wrist"),
        ("add_frame", ("left_wrist", grey(0)[::2, ::2], 1), r"shape \[480, 640, 3\]"),
        ("add_frame", ("left_wrist", grey(0) / 255, 1), "must be uint8"),
        ("add_frame", ("left_wrist", None, 1), "must be uint8"),
        ("add_frame", ("left_wrist", grey(0), -1), "goes back"),
        ("add_pose", ("left", [0, 0, 0, 0, 0, 0, 1], 1), "4 x 4 matrix"),
        ("add_pose", ("left", np.diag([1, -1, 1, 1]), 1), "of a rotation"),
        ("add_pose", ("left", matrices([40, 15, 20], Rotation.identity()), 1), "in metres"),
        ("add_pose", ("left", matrices([0.4, 0, 0.2], Rotation.identity()).T, 1), "4 x 4"),
        ("add_pose", ("head", STILL, 1), "no hand 'head'; it has left, right"),
        ("add_width", ("left", 80, 1), "in metres"),
        ("add_width", ("left", 0.8, 1), "in metres"),
        ("add_width", ("left", float("nan"), 1), "in metres"),
        ("add_width", ("left", 0.08, float("nan")), "not a number"),
        ("observe", ("", 100), "rows must be from 1 to 15"),
    ],
)
def test_a_usual_mistake_is_refused(deployment, observation, method, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(deployment, method)(*arguments)
    assert deployment.observe().time_s == observation.time_s


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (np.zeros((5, 20)), r"\[steps, 14\], not \[5, 20\]"),
        (np.zeros((2, 5, 14)), r"\[steps, 14\]"),
        (np.full((5, 14), np.nan), "do not move the robot"),
    ],
)
def test_actions_that_are_not_this_datasets_move_nothing(deployment, observation, actions, message):
    with pytest.raises(ValueError, match=message):
        deployment.targets(actions, observation)


def test_one_action_is_a_chunk_and_jaws_never_cross(deployment, observation):
    (target,) = deployment.targets([0.01, 0, 0, 0, 0, 0, -0.002, *[0] * 6, 0.05], observation)
    assert target.time_s == 1 / 30
    assert target.poses["left"][:3, 3].tolist() == [0.01, 0, 0]
    assert target.widths_m == {"left": 0, "right": 0.05}


def test_the_description_serves_alone_however_it_was_saved(dataset, tmp_path):
    text = (dataset / "meta/umi_description.json").read_text()
    (file := tmp_path / "policy.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert Deployment(str(file)).hands == ("left", "right")

    for content, message in [
        (text[:100], "cannot be read as JSON"),
        (json.dumps(meta(dataset, "stats")), "has no description"),
        (json.dumps(json.loads(text) | {"version": 2}), "a later umi-daemon"),
    ]:
        file.write_text(content)
        with pytest.raises(ValueError, match=message):
            Deployment(file)
    with pytest.raises(FileNotFoundError, match="neither a dataset's folder"):
        Deployment(tmp_path / "nothing")


def test_a_robots_dataset_gives_only_pictures(tmp_path):
    recording = write_episode(tmp_path / "a.mcap", "robot", 0.5)
    export([recording], tmp_path / "set", trainer="lerobot")
    deployment = Deployment(tmp_path / "set")
    assert deployment.picture("cam_high", np.zeros((120, 160, 3), np.uint8)).shape == (240, 320, 3)
    with pytest.raises(ValueError, match="a robot recorded this dataset"):
        deployment.observe()


def test_a_copy_of_the_folder_needs_only_numpy_and_opencv(dataset, tmp_path):
    shutil.copytree(Path(umi_daemon.deploy.__file__).parent, tmp_path / "deploy")
    script = (
        "import sys; before = set(sys.modules); import deploy; deploy.Deployment(sys.argv[1]);"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", script, dataset], cwd=tmp_path, text=True
    )
    assert set(loaded.split()) - sys.stdlib_module_names == {"deploy", "numpy", "cv2"}
