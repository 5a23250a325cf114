"""From real ROS nodes to a dataset, with the bridge in ROS's own Python."""

import os
import signal
import time
from contextlib import contextmanager

import pytest

from tests.support.bridge import BridgeCell
from tests.support.bridge_robot import ARMS, COLOURS, JOINTS
from tests.support.ros import Peer, Ros, private_network
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.long, pytest.mark.real_time]

CAMERA = {"source": "bridge", "width": 160, "height": 120, "fps": 30}
VARIED_ROBOT = {
    "robot_type": "known",
    "fps": 30,
    "min_episode_frames": 1,
    "arms": dict.fromkeys(ARMS, JOINTS),
    "cameras": dict.fromkeys(COLOURS, CAMERA),
    "columns": {
        "qpos": "observation.qpos",
        "eef": "observation.eef",
        "action_qpos": "action.qpos",
        "action_eef": None,
    },
    "topics": {
        "transport": "ros2",
        "streams": {
            "eef": {arm: f"/{arm}/pose" for arm in ARMS},
            "action_qpos": {arm: f"/{arm}/joint_commands" for arm in ARMS},
        },
        "cameras": {name: f"/{name}/image_raw" for name in COLOURS}
        | {"top": "/top/image_raw/compressed"},
    },
}


@contextmanager
def ahead_of_other_tests():
    """A starved bridge rightly loses what has no steady stamp, and these robots send such."""
    usual = os.getpriority(os.PRIO_PROCESS, 0)
    os.setpriority(os.PRIO_PROCESS, 0, -15)  # of this thread, and so of all that it starts
    try:
        yield
    finally:
        os.setpriority(os.PRIO_PROCESS, 0, usual)


@pytest.fixture(params=["ros1", "ros2"])
def ros(request, tmp_path):
    with private_network(), ahead_of_other_tests(), BridgeCell(tmp_path) as cell:
        cell.prepare_robot(compressed=["top"])
        yield Ros(cell, request.param)


def start(cell, caller):
    """On a busy machine a gate may close again at any moment."""
    cell.wait_until_ready()
    wait_for(lambda: caller.call("/umi/start_take")[0])


def record(cell, caller):
    cell.wait_until_ready()
    cell.let_run(1)  # no gate waits for the commands
    start(cell, caller)
    cell.let_run(1.5)
    saved, message = caller.call("/umi/save_take")
    assert saved, message
    (episode,) = cell.episodes()
    return episode


def test_a_simulated_robot_and_then_a_varied_one_are_recorded_as_they_were_sent(ros):
    cell = ros.cell
    ros.start_robot("--clock", "--simulated-since", time.monotonic_ns())
    ros.bridge("--create", "Bench", "--seconds", 1.5)
    with Peer("node", ros.version, ros.env) as caller:
        cell.wait_until_ready()
        cell.task_id = cell.status()["target"]["task"]["id"]
        start(cell, caller)
        assert caller.call("/umi/discard_take") == (True, "The take is discarded.")
        cell.check(record(cell, caller))

        cell.end("node", how=None)
        cell.new_task("robot", robot=VARIED_ROBOT)
        wait_for(lambda: cell.failing_gates().keys() == {"streams", "cameras"})
        wait_for(lambda: caller.call("/umi/start_take") == (False, cell.failing_gates()["streams"]))
        ros.start_robot("--varied", "--only", "left", "top", "left_wrist", name="left")
        ros.start_robot("--varied", "--only", "right", "right_wrist", name="right")
        cell.check(record(cell, caller), unchecked=["eef"])

        start(cell, caller)
        cell.let_run(0.2)
    assert cell.end("bridge", signal.SIGINT) == 0
    assert [episode["state"] for episode in cell.episodes()] == ["ready", "discarded"]
    assert "Traceback" not in cell.output("bridge")
