"""The manual's loop, closed: the policy sees where the robot is only through a late camera."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from examples.control_loop import run
from examples.toy_robot import ToyRobot
from tests.support.datasets import export, rows
from tests.support.demonstration import assert_near, matrices
from tests.support.episodes import draw, frame_number, true_tcp
from tests.support.joint_space import STATE, TINY, UR5E, write_take
from umi_daemon.deploy import Deployment, StaleError

ROOT = Path(__file__).parents[2]
BASE = matrices([-1.0, -2.0, -1.2], Rotation.from_euler("z", -100, degrees=True))
PATH = {hand: BASE @ true_tcp(hand, np.arange(60) / 30) for hand in ("left", "right")}
LATENCY_S = 4 / 30


class Robot(ToyRobot):
    """Its camera shows the number of the demonstration's row that it was nearest to."""

    def __init__(self, deployment, sees_s=(0.5, np.inf)):
        super().__init__(deployment)
        self.poses = {hand: path[0] for hand, path in PATH.items()}
        self.sees_s, self.stopped, self.moves = sees_s, False, []

    def frames(self):
        captured_s = self.time_s - LATENCY_S
        row = max((move.row for move in self.moves if move.end_s < captured_s + 1e-6), default=0)
        if self.sees_s[0] < self.time_s < self.sees_s[1]:
            yield "left_wrist", np.dstack([draw(row)] * 3), captured_s
        yield "a camera that the dataset lacks", None, captured_s

    def move(self, target):
        left, lasts_s = target.poses["left"], target.time_s - self.time_s
        speed_m_s = np.linalg.norm((left - self.poses["left"])[:3, 3]) / lasts_s
        row = np.abs(PATH["left"] - left).sum(axis=(1, 2)).argmin()
        self.moves.append(
            SimpleNamespace(row=row, poses=target.poses, end_s=target.time_s, speed_m_s=speed_m_s)
        )
        super().move(target)

    def stop(self):
        self.stopped = True


class Replay:
    """Gives the dataset's actions from the row that it sees, and takes its time."""

    rows = 1

    def __init__(self, dataset, robot, takes_s=0.08, gain=1, steps=16):
        self.actions = gain * rows(dataset)["action"]
        self.robot, self.takes_s, self.steps = robot, takes_s, steps

    def __call__(self, inputs):
        self.robot.wait(self.takes_s)
        row = frame_number(255 * inputs["observation.images.left_wrist"][0, 0])
        return self.actions[None, row : row + self.steps]


def attempt(dataset, seconds, robot=None, **policy):
    deployment = Deployment(dataset)
    robot = robot or Robot(deployment)
    run(deployment, Replay(dataset, robot, **policy), robot, "Stack", seconds)
    return robot


@pytest.mark.parametrize("thinks_s", [0.01, 0.7])
def test_the_loop_takes_a_robot_through_every_row_at_the_operators_speed(dataset, thinks_s):
    robot = attempt(dataset, 4.5 * (thinks_s + 8 / 30), takes_s=thinks_s)

    assert [move.row for move in robot.moves] == list(range(1, 41))
    for hand, path in PATH.items():
        assert_near([move.poses[hand] for move in robot.moves], path[1:41])
    operators_m_s = 30 * np.linalg.norm(np.diff(PATH["left"][:41, :3, 3], axis=0), axis=1)
    assert [move.speed_m_s for move in robot.moves] == pytest.approx(operators_m_s, abs=0.01)
    assert robot.stopped


def test_a_hasty_policy_is_slowed_down(dataset):
    robot = attempt(dataset, 0.1, gain=4)
    assert 0.4 < max(move.speed_m_s for move in robot.moves) < 0.501  # it asks for about 1 m/s


@pytest.mark.parametrize(
    ("sees_s", "policy", "error", "message"),
    [
        ((9, 9), {}, StaleError, "left_wrist has given nothing yet"),
        ((0, 0.3), {}, StaleError, r"left_wrist is 0\.\d s behind"),
        ((0, 9), {"steps": 3}, RuntimeError, "later than a chunk lasts"),
        ((0, 9), {"gain": 1000}, RuntimeError, "left hand's next target is a leap away"),
    ],
)
def test_the_loop_stops_the_robot(dataset, sees_s, policy, error, message):
    robot = Robot(Deployment(dataset), sees_s)
    with pytest.raises(error, match=message):
        attempt(dataset, 1.5, robot, **policy)
    assert robot.stopped


def test_the_loop_moves_joints_no_faster_than_it_may_and_takes_no_leap(tmp_path, capsys):
    take = write_take(tmp_path / "a.mcap")
    dataset = export([take], tmp_path / "joints", trainer="lerobot", **UR5E, **TINY).out
    deployment, start = Deployment(dataset), rows(dataset)[STATE][0].astype(float)

    class Elbow:
        rows = 1

        def __init__(self, step_rad):
            self.chunk = start + np.outer(np.arange(1, 17), step_rad * np.eye(14)[9])

        def __call__(self, inputs):
            return self.chunk

    robot = ToyRobot(deployment, left=start[:6], right=start[7:13])
    run(deployment, Elbow(0.1), robot, "Stack", 0.1)
    # Its eight steps ask for 3 rad/s.
    assert robot.poses["right"] == pytest.approx(start[7:13] + 0.8 * np.eye(6)[2], abs=1e-6)
    assert robot.poses["left"] == pytest.approx(start[:6])
    assert 0.8 < robot.time_s < 1 and "right arm stops with" in capsys.readouterr().out

    robot = ToyRobot(deployment, left=start[:6], right=start[7:13])
    with pytest.raises(RuntimeError, match="right arm's next target is a leap away"):
        run(deployment, Elbow(0.6), robot, "Stack", 0.1)
    with pytest.raises(ValueError, match="give the starting joints"):
        ToyRobot(deployment)


def test_the_pages_own_example_runs(dataset, monkeypatch, capsys):
    """With a stand-in for lerobot, whose real policies tests/trainers runs."""

    class Forward:
        rows = 2

        def __init__(self, checkpoint):
            pass

        def __call__(self, inputs):
            return np.tile([0.001, 0, 0, 0, 0, 0, 0.05], (32, 2))

    monkeypatch.chdir(dataset.parent)
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setitem(sys.modules, "lerobot_policy", SimpleNamespace(LerobotPolicy=Forward))
    page = (ROOT / "docs/datasets/deploy.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert "The left hand stops at [0.466 0.2   0.3  ] m" in capsys.readouterr().out
