"""The transport, against a node at the far end of real sockets."""

import argparse
import itertools
import os
import signal
import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from tests.support.eva_node import EvaNode, floats
from tests.support.waiting import PATIENCE_S, wait_for
from umi_daemon.bridge import command
from umi_daemon.bridge.messages import BridgeError, Kind, Lost
from umi_daemon.bridge.survey import survey
from umi_daemon.bridge.zmq import leader
from umi_daemon.bridge.zmq import transport as zmq
from umi_daemon.model.clock import Clock
from umi_daemon.sim.process import reserved_port

STATE = {"left": floats([1, 2]), "right": floats([3, 4, 5])}


def options(*words):
    parser = argparse.ArgumentParser()
    zmq.add_arguments(parser)
    return parser.parse_args(words)


class Bench:
    def __init__(self, held):
        self._held = held
        self._ports = [held.enter_context(reserved_port()) for _ in range(2)]
        self._numbers = itertools.count(1)
        self.heard, self.actions = [], []
        self.node = None
        self.restart_node()

    def restart_node(self):
        if self.node:
            self.node.close()
        self.node = self._held.enter_context(EvaNode(*self._ports))

    def connect(self, *words):
        transport = zmq.connect(options("--endpoint", self.node.endpoint, *words), Clock(), None)
        transport.listen(["state/left"], self.heard.append)
        return self._held.enter_context(closing(transport))

    def following(self):
        at, actions = self.node.endpoint, self.node.action_endpoint
        return ["zmq", "--listen", "--endpoint", at, "--follow-leader", actions]

    def turn(self, **fields):
        """One turn of the node's loop. Returns the targets that it has had."""
        self.node.publish({"t": next(self._numbers) / 30, "state": STATE} | fields)
        self.actions += self.node.actions()
        return [action["target"] for action in self.actions]

    def until_heard(self):
        count = len(self.heard)
        wait_for(lambda: (self.turn(), len(self.heard) > count)[1])

    def close_while_turning(self, transport):
        closer = threading.Thread(target=transport.close)
        closer.start()
        wait_for(lambda: (self.turn(), not closer.is_alive())[1])


@pytest.fixture
def bench():
    with ExitStack() as held:
        yield Bench(held)


@pytest.fixture
def said(monkeypatch):
    lines = []
    monkeypatch.setattr(zmq, "say", lines.append)
    monkeypatch.setattr(leader, "say", lines.append)
    return lines


def test_it_delivers_the_chosen_topics_and_never_calls_the_action_port(bench):
    transport = bench.connect()
    wait_for(bench.node.has_new_listener)
    bench.node.publish(b"nonsense")
    for number in range(100):
        bench.turn(state=STATE | {"left": [number]})
    wait_for(lambda: len(bench.heard) == 101)
    assert transport.topics() == {"state/left": Kind.JOINTS, "state/right": Kind.JOINTS}
    transport.close()
    lost, *readings = bench.heard
    assert (type(lost), lost.topic, lost.count) == (Lost, "", 1)
    assert [reading.values for reading in readings] == [(number,) for number in range(100)]
    assert not list(bench.node.connections())


def test_its_groups_change_with_the_node_and_not_with_an_odd_message(bench):
    transport = bench.connect()
    bench.until_heard()
    bench.turn(state={"left": [9]})
    wait_for(lambda: getattr(bench.heard[-1], "values", None) == (9,))
    assert transport.groups == (("left", 2), ("right", 3))
    bench.restart_node()
    wait_for(lambda: bench.turn(state={"arm": [1]}) or transport.groups == (("arm", 1),))
    wait_for(lambda: "other groups" in getattr(bench.heard[-1], "problem", ""))


@pytest.mark.parametrize(("topic", "flag"), [("action", "--follow-leader"), ("state/a", "--qpos")])
def test_what_the_node_lacks_is_said_with_what_it_has(bench, said, monkeypatch, topic, flag):
    monkeypatch.setattr(zmq, "_ON_OFFER_NS", 0)
    bench.connect().listen([topic], bench.heard.append)
    wait_for(lambda: bench.turn() or flag in " ".join(said))
    assert f"no {topic}, only state/left, state/right." in " ".join(said)


def test_it_hears_a_restarted_node(bench, said):
    bench.connect()
    bench.until_heard()
    bench.restart_node()
    wait_for(bench.node.has_new_listener)
    bench.turn(state=STATE | {"left": [8, 9]})
    wait_for(lambda: getattr(bench.heard[-1], "values", None) == (8, 9))
    wait_for(lambda: bench.turn() or "Hearing the node" in " ".join(said))


def test_an_oversized_message_is_said_and_counted_and_the_next_is_heard(bench, said, monkeypatch):
    monkeypatch.setattr(zmq, "MAX_MESSAGE_BYTES", 10_000)
    bench.connect()
    wait_for(bench.node.has_new_listener)
    bench.turn(images={"top": bytes(10_000)})
    (lost,) = wait_for(lambda: bench.heard)
    assert "over 64 MiB" in lost.problem
    assert lost.problem in " ".join(said)
    bench.until_heard()
    assert bench.heard[1].values == (1, 2)


def test_the_action_port_given_by_mistake_gets_no_message(bench, said):
    bench.connect("--endpoint", bench.node.action_endpoint)
    wait_for(lambda: bench.turn() or "No node publishes" in " ".join(said))
    assert bench.turn() == []


def test_a_take_over_is_said_once_and_its_commands_are_kept(bench, said):
    bench.connect().listen(["action"], bench.heard.append)
    wait_for(bench.node.has_new_listener)
    for active in (True, True, False):
        bench.turn(hil_active=active, action=[active])
    wait_for(lambda: len(bench.heard) == 3)
    assert said[-2:] == ["A person has taken over the arm.", "The take-over has ended."]
    assert sum("taken over" in line for line in said) == 1


@pytest.mark.parametrize("endpoint", ["127.0.0.1:5555", "tcp://*:5555", "tcp://localhost:70000"])
def test_a_wrong_endpoint_is_refused(endpoint, capsys):
    with pytest.raises(SystemExit):
        options("--endpoint", endpoint)
    assert "tcp://HOST:PORT" in capsys.readouterr().err


def test_following_starts_once_with_the_measured_joints_and_ends_with_a_stop(bench, said):
    transport = bench.connect("--follow-leader", bench.node.action_endpoint)
    assert "MOVE" in " ".join(said)
    wait_for(bench.turn)
    assert transport.topics() == {}  # until the node has woken its leader
    bench.turn(action=[1, 2, 3, 4, 5])
    assert "action" in wait_for(transport.topics)
    bench.close_while_turning(transport)
    wait_for(lambda: bench.turn() == ["collect_start"] + 5 * ["collect_stop"])
    for action in bench.actions:
        assert struct.unpack("<5f", action["action"][b"data"]) == (1, 2, 3, 4, 5)


def test_a_restarted_node_is_not_made_to_follow(bench, said):
    transport = bench.connect("--follow-leader", bench.node.action_endpoint)
    wait_for(bench.turn)
    bench.actions.clear()
    bench.restart_node()
    wait_for(lambda: "Start the bridge again" in " ".join(said))
    bench.until_heard()
    bench.close_while_turning(transport)
    wait_for(lambda: bench.turn() == 5 * ["collect_stop"])


def test_a_node_that_was_not_heard_is_sent_nothing(bench):
    bench.connect("--follow-leader", bench.node.action_endpoint).close()
    assert not list(bench.node.connections())


def test_a_stop_that_reaches_nobody_is_an_error(bench, monkeypatch):
    transport = bench.connect("--follow-leader", bench.node.action_endpoint)
    wait_for(bench.turn)
    bench.node.close()
    monkeypatch.setattr(leader, "PATIENCE_S", 0)
    with pytest.raises(BridgeError, match="MAY STILL FOLLOW"):
        transport.close()


def test_a_bug_in_the_bridge_stops_the_arm(bench, monkeypatch):
    def fail_once_the_arm_follows(*_):
        wait_for(lambda: bench.actions)
        raise ZeroDivisionError

    monkeypatch.setattr(survey, "run", fail_once_the_arm_follows)
    with ThreadPoolExecutor() as pool:
        bridge = pool.submit(command.main, bench.following())
        wait_for(lambda: bench.turn() == ["collect_start"] + 5 * ["collect_stop"])
        assert isinstance(bridge.exception(), ZeroDivisionError)


@pytest.mark.long
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_however_the_bridge_ends_the_arm_stops(bench, how):
    words = [sys.executable, "-m", "umi_daemon.bridge", *bench.following(), "--seconds", "600"]
    with subprocess.Popen(words, start_new_session=True) as bridge:
        try:
            wait_for(bench.turn)
            os.killpg(bridge.pid, how)  # as a terminal does
            wait_for(lambda: bench.turn() == ["collect_start"] + 5 * ["collect_stop"])
            bridge.wait(PATIENCE_S)
        finally:
            bridge.kill()
