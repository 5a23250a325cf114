"""From a node's socket to a dataset, through a real bridge and a real daemon."""

import pytest

from tests.support.batches import ROBOT
from tests.support.bridge import BridgeCell
from tests.support.bridge_robot import ARMS, COLOURS, STREAMS
from tests.support.eva_node import EvaNode

pytestmark = [pytest.mark.long, pytest.mark.real_time]


@pytest.fixture
def cell(tmp_path):
    with BridgeCell(tmp_path) as cell:
        cell.prepare_robot()
        yield cell


def create_project(cell, endpoint, *options):
    cell.let_run(0)
    cell.bridge("zmq", "--endpoint", endpoint, "--create", "Bench", "--seconds", "1", *options)


def test_all_that_a_node_sends_reaches_the_dataset_and_nothing_reaches_the_node(cell):
    endpoint, _ = cell.start_eva_node()
    create_project(cell, endpoint)
    truth = cell.check(cell.record(seconds=1.5))
    assert set(truth.recorded) == {*COLOURS, *(f"{s}/{arm}" for s in STREAMS for arm in ARMS)}
    assert cell.end("bridge") == 0
    cell.let_run(0.1)
    assert cell.output("node") == ""


def test_a_project_made_by_hand_needs_no_flag_for_a_node_that_starts_later(cell):
    cell.new_task(
        "robot", robot=ROBOT | {"arms": {"right_arm": ["j"], "left_arm": ["j"]}, "cameras": {}}
    )
    with EvaNode() as node:
        cell.bridge("zmq", "--endpoint", node.endpoint)
        cell.wait_for(lambda: "Feeding" in cell.output("bridge"))

        def shown():
            node.publish({"state": {"left": [1], "head": [2], "right": [3]}, "action": [4, 5, 6]})
            return cell.get("/motion")["robot"]

        cell.wait_for(lambda: shown() == {"qpos": [3, 1], "action_qpos": [6, 4]})


def test_a_led_arm_gives_commands_until_the_bridge_ends(cell):
    endpoint, actions = cell.start_eva_node("--led", "--rgb")
    create_project(cell, endpoint, "--rgb", "--follow-leader", actions)
    truth = cell.check(cell.record(seconds=1.5))
    assert "action_qpos/left" in truth.recorded
    assert cell.end("bridge") == 0
    cell.wait_for(lambda: "collect_stop" in cell.output("node"))
    assert cell.output("node").count("collect_start") == 1


def test_a_node_that_restarts_in_a_take_leaves_a_counted_gap_and_no_false_row(cell):
    endpoint, _ = cell.start_eva_node()
    create_project(cell, endpoint)
    cell.start_take()
    cell.let_run(1.2)
    cell.end("node", how=None)
    cell.wait_for(lambda: "No node" in cell.output("bridge"))
    cell.start_eva_node()
    cell.wait_for(lambda: "Hearing the node" in cell.output("bridge"))
    cell.let_run(1.5)
    episode = cell.stop_take()
    dataset = cell.export(episode)
    truth = cell.truth(episode)
    assert {loss.topic for loss in truth.losses} >= {"/robot/qpos", "/camera/top/jpeg"}
    assert "dropped_samples" in {flag["code"] for flag in episode["flags"]}
    assert all(abs(errors_ms).max() < 250 for errors_ms in truth.row_errors_ms(dataset).values())
