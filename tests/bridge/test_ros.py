"""What can be tested of the ROS transports without ROS."""

import argparse
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from tests.support.robot_messages import joints, route, router
from umi_daemon.bridge.messages import BridgeError
from umi_daemon.bridge.ros import buffers, common, ros1, ros2
from umi_daemon.bridge.ros.buffers import OWN_SETTINGS, PROFILE_VARIABLES, room_for_pictures
from umi_daemon.bridge.ros.ros2 import Senders, heard_times
from umi_daemon.bridge.samples import Loss
from umi_daemon.bridge.takes import Takes
from umi_daemon.model.clock import Clock

TAKES = Takes(None, None, None)


def options(*words, listen=False):
    parser = argparse.ArgumentParser()
    common.add_arguments(parser)
    return parser.parse_args(words, argparse.Namespace(listen=listen))


@pytest.mark.parametrize(
    ("numbers", "missed"),
    [
        ([7, 8, 9], 0),
        ([7, 8, 11, 12, 14], 3),
        ([7, 8, 1, 2, 4], 1),  # the node restarted
        ([0, 0, 0], 0),  # nobody numbers them
        ([3, 6, 9, 13], 0),  # a throttled topic
    ],
)
def test_gaps_in_a_ros1_publishers_numbers_are_losses(numbers, missed):
    assert sum(map(ros1.Numbering().missed_before, numbers)) == missed


def test_the_services_lie_in_the_chosen_namespace_unless_the_bridge_only_listens():
    assert common.services(options(), TAKES) == {
        "/umi/start_take": TAKES.start,
        "/umi/save_take": TAKES.save,
        "/umi/discard_take": TAKES.discard,
    }
    assert "/cell_2/rec/save_take" in common.services(options("--services", "cell_2/rec/"), TAKES)
    assert common.services(options(listen=True), TAKES) == {}


@pytest.mark.parametrize("namespace", ["", "/", "my cell", "2nd", "a//b", "机器人"])
def test_a_namespace_that_ros_would_refuse_is_refused(namespace, capsys):
    with pytest.raises(SystemExit):
        options("--services", namespace)
    assert "give a ROS name" in capsys.readouterr().err


@pytest.mark.parametrize(("transport", "library"), [(ros1, "rospy"), (ros2, "rclpy")])
def test_a_python_without_ros_says_what_to_do(transport, library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(BridgeError, match=f"cannot import {library}.*Source your ROS's setup"):
        transport.connect(options(), Clock(), TAKES)


@pytest.fixture
def no_settings(monkeypatch):
    monkeypatch.setattr(buffers, "largest_buffer", lambda: buffers.ENOUGH_BYTES)
    for variable in OWN_SETTINGS:
        monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize("variable", OWN_SETTINGS)
def test_a_users_own_dds_settings_stay(variable, no_settings, monkeypatch):
    monkeypatch.setenv(variable, "mine")
    before = dict(os.environ)
    with room_for_pictures("rmw_fastrtps_cpp") as has_room:
        assert not has_room and os.environ == before


def test_a_small_buffer_is_asked_for_too_and_counts_as_no_room(no_settings, monkeypatch):
    monkeypatch.setattr(buffers, "largest_buffer", lambda: 212_992)
    with room_for_pictures("rmw_fastrtps_cpp") as has_room:
        profile = ElementTree.parse(os.environ[PROFILE_VARIABLES[0]])
        assert (has_room, profile.findtext(".//{*}receiveBufferSize")) == (False, "212992")


def test_a_ros_that_is_kept_to_localhost_stays_there(no_settings, monkeypatch):
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    with room_for_pictures("rmw_fastrtps_cpp"):
        profile = Path(os.environ[PROFILE_VARIABLES[0]])
        addresses = ElementTree.parse(profile).findall(".//{*}interfaceWhiteList/*")
        assert [address.text for address in addresses] == ["127.0.0.1"]
    assert not profile.exists() and os.environ.keys().isdisjoint(PROFILE_VARIABLES)


@pytest.mark.parametrize(
    ("dates_ns", "times_ns"),
    [
        ([9010, 9020], [10, 20]),
        ([9010, 9090, 9030, 9040], [10, 30, 30, 40]),  # the second was sent again
        ([0, 0], [100, 100]),  # a middleware that does not tell
        ([1, 99_999], [5, 100]),  # the date has jumped
    ],
)
def test_a_ros2_queue_is_heard_in_its_own_order(dates_ns, times_ns):
    clock = SimpleNamespace(now_ns=lambda: 100, wall_ns=lambda: 9100)
    assert heard_times(dates_ns, clock, since_ns=5) == times_ns


@pytest.mark.parametrize(
    ("numbers", "lost"),
    [
        ({0.00: 7, 0.01: 8, 0.02: 30, 0.03: 31}, 0),
        ({0.00: 7, 0.01: 8, 2.00: 1, 2.01: 2}, 0),  # a restart
        ({0.00: 7, 0.01: 1, 0.02: 8, 0.03: 2}, 3),
        ({0.00: 1, 0.01: 1, 0.02: 2, 0.03: 2}, 3),
    ],
)
def test_two_ros2_senders_of_the_same_joints_are_refused(numbers, lost):
    senders, elbow = Senders(), {"elbow": 0.5}
    heard = [joints("/joint_states", elbow, at, senders.of(elbow, n)) for at, n in numbers.items()]
    samples = route(router(transport="ros2"), *heard)
    assert (len(samples), sum(isinstance(each, Loss) for each in samples)) == (4, lost)
