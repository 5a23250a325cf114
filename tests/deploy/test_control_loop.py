"""The manual's loop, closed: the policy sees where the robot is only through its camera."""

import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.spatial.transform import Rotation

from examples.control_loop import run
from tests.support.demonstration import matrices, worst_error
from tests.support.episodes import draw, frame_number, true_tcp
from umi_daemon.deploy import Deployment, StaleError

PAGE = Path(__file__).parents[2] / "docs/datasets/deploy.md"
BASE = matrices([-1.0, -2.0, -1.2], Rotation.from_euler("z", -100, degrees=True))
PATH = {hand: BASE @ true_tcp(hand, np.arange(60) / 30) for hand in ("left", "right")}


class Robot:
    """Its camera shows the number of the demonstration's row that it is nearest to."""

    def __init__(self, blind_from_s=np.inf):
        self.time_s, self.blind_from_s, self.stopped = 100.0, blind_from_s, False
        self.poses = {hand: path[0] for hand, path in PATH.items()}
        self.visited = []

    @property
    def row(self):
        return np.abs(PATH["left"] - self.poses["left"]).sum(axis=(1, 2)).argmin()

    def now_s(self):
        return self.time_s

    def frames(self):
        if self.time_s < self.blind_from_s:
            yield "left_wrist", np.dstack([draw(self.row)] * 3), self.time_s

    def hands(self):
        return [(hand, pose, 0.05, self.time_s) for hand, pose in self.poses.items()]

    def move(self, target):
        assert target.time_s > self.time_s
        self.time_s, self.poses = target.time_s, target.poses
        self.visited.append((self.row, self.poses))

    def stop(self):
        self.stopped = True


class Replay:
    """Gives the dataset's actions from the row that it sees, and takes its time."""

    rows = 1

    def __init__(self, dataset, robot, takes_s=0.08, gain=1):
        self.actions = gain * np.array(pq.read_table(dataset / "data")["action"].to_pylist())
        self.robot, self.takes_s = robot, takes_s

    def __call__(self, inputs):
        self.robot.time_s += self.takes_s
        row = frame_number(255 * inputs["observation.images.left_wrist"][0, 0])
        return self.actions[None, row : row + 16]


def test_the_loop_takes_a_robot_along_the_demonstrated_path(dataset):
    robot = Robot()
    run(Deployment(dataset), Replay(dataset, robot), robot, "Stack", seconds=1.5)

    rows = [row for row, _ in robot.visited]
    # Two targets of each chunk fell due while the policy was at work.
    assert rows == [row for row in range(1, 51) if row % 10 not in (1, 2)]
    for hand, path in PATH.items():
        millimetres, degrees = worst_error([poses[hand] for _, poses in robot.visited], path[rows])
        assert millimetres < 1 and degrees < 0.5
    assert robot.stopped


@pytest.mark.parametrize(
    ("robot", "policy", "error", "message"),
    [
        ({"blind_from_s": 100.1}, {}, StaleError, "left_wrist is"),
        ({}, {"takes_s": 1}, RuntimeError, "took longer than its chunk"),
        ({}, {"gain": 1000}, RuntimeError, "asks the left hand to leap"),
    ],
)
def test_the_loop_stops_the_robot(dataset, robot, policy, error, message):
    robot = Robot(**robot)
    with pytest.raises(error, match=message):
        run(Deployment(dataset), Replay(dataset, robot, **policy), robot, "Stack", seconds=1.5)
    assert robot.stopped


def test_the_pages_own_example_runs(dataset, monkeypatch):
    monkeypatch.chdir(dataset.parent)
    robot = Robot()
    names = {"robot": robot, "policy": Replay(dataset, robot)}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
    assert robot.row == 16
