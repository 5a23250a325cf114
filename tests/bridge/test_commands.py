"""Commands between their messages: held, played out, or known no longer."""

import numpy as np
import pytest
from scipy.interpolate import BPoly

from tests.support.robot_messages import JOINTS, joints, ns, route, router, trajectory
from umi_daemon.bridge.messages import Lost
from umi_daemon.bridge.samples import Loss, Vector

FLAGS = "--action /arm --action gripper=/hand"
ARM = JOINTS[:3]
SHOULDER, GRIPPER = 0, 3


class Played:
    """What a bridge sends that hears these messages, and the arm's state at 50 Hz."""

    def __init__(
        self, messages, seconds, state=lambda _: 0.0, flags=FLAGS, transport="ros2", pace=1
    ):
        to, waiting = router(flags, transport), sorted(messages, key=lambda each: each.heard_ns)
        self.samples = []
        for now in np.arange(0, seconds + 0.01, 0.02):
            if (position := state(now)) is not None:
                to.route(
                    joints("/joint_states", dict.fromkeys(JOINTS, position), now * pace), ns(now)
                )
            while waiting and waiting[0].heard_ns <= ns(now):
                self.samples += route(to, waiting.pop(0))
            self.samples += to.due(ns(now))
        self.remarks = " ".join(to.remarks())
        self.losses = [each.problem for each in self.samples if isinstance(each, Loss)]

    def series(self, place):
        parts = [each for each in self.samples if isinstance(each, Vector) and place in each.places]
        times = np.array([each.capture_ns / 1e9 for each in parts])
        assert (np.diff(times) > 0).all()
        return times, np.array([each.values[each.places.index(place)] for each in parts])

    def at(self, *seconds, place=SHOULDER):
        times, values = self.series(place)
        return pytest.approx(list(values[np.searchsorted(times, seconds, "right") - 1]), abs=0.011)

    def last_s(self, place=SHOULDER):
        return self.series(place)[0][-1]


def steadily(topic, values, seconds, hz=50):
    return [joints(topic, values(n / hz), n / hz) for n in range(round(seconds * hz))]


def move(points, at=0.0, **how):
    return trajectory("/arm", ARM, {after: [to] * 3 for after, to in points.items()}, at, **how)


def test_a_command_sent_on_change_is_held_without_a_gap():
    played = Played([joints("/hand", [1], 0.5), joints("/hand", [0], 3)], 6)
    times, values = played.series(GRIPPER)
    assert times[0] == 0.5 and times[-1] > 5.9 and np.diff(times).max() < 0.006
    assert (values == (times < 3)).all()


def test_a_steady_sender_is_recorded_as_it_came_and_not_beyond_its_death():
    played = Played(steadily("/arm", lambda t: [t / 100] * 3, 2), 4)
    assert len(played.series(SHOULDER)[0]) == 100
    assert "/arm came steadily and has stopped" in played.remarks


def test_a_sender_is_not_blamed_when_everything_ends():
    messages = steadily("/arm", lambda t: [t / 100] * 3, 2)
    assert not Played(messages, 2.9, state=lambda t: 0 if t < 2 else None).remarks


def test_a_hand_that_has_only_fingers_has_its_command_held():
    to = router("--action /hand", arms={"hand": ["finger_1", "finger_2"]})
    route(to, joints("/hand", [1, 1]))
    for now in (0.5, 1, 1.5, 2):
        route(to, joints("/joint_states", [0, 0], now))
        assert to.due(ns(now))[-1].capture_ns > ns(now - 0.1)


def test_a_slow_steady_sender_is_held_only_between_its_commands():
    played = Played(steadily("/arm", lambda _: [0] * 3, 6, hz=2), 9)
    assert np.diff(played.series(SHOULDER)[0]).max() < 0.006
    assert 6 < played.last_s() < 7


def test_a_sender_that_pauses_on_purpose_is_held_with_a_flag():
    played = Played(steadily("/arm", lambda _: [0] * 3, 2), 4, flags=FLAGS + " --hold")
    assert played.last_s() > 3.9


def test_a_gripper_that_has_moved_for_long_is_held_unless_it_is_sent_in_every_cycle():
    assert Played(steadily("/hand", lambda t: [t], 2), 4).last_s(GRIPPER) > 3.9
    assert Played(steadily("/hand", lambda _: [1], 2), 4).last_s(GRIPPER) < 2


def test_nothing_is_held_once_the_state_has_fallen_silent():
    played = Played([joints("/hand", [1])], 6, state=lambda t: None if 1 < t < 4 else 0)
    assert 0.9 < played.last_s(GRIPPER) <= 1
    assert "/hand must send a new command" in played.remarks


def test_nothing_is_held_once_something_else_moves_the_arm():
    played = Played([joints("/arm", [1] * 3)], 6, state=lambda t: min(t / 2, 1) - max(t - 4, 0))
    assert 3.9 < played.last_s() < 4.1
    assert "arm.shoulder has moved away" in played.remarks


@pytest.mark.parametrize(
    "next_one", [Lost("/hand", "", 0, ns(1), 1, "Unreadable."), joints("/hand", [], 1)]
)
def test_nothing_is_held_after_a_command_was_lost(next_one):
    played = Played([joints("/hand", [1]), joints("/arm", [0] * 3), next_one], 3)
    assert played.last_s(GRIPPER) < 1 and played.last_s() > 2.9 and len(played.losses) == 1


@pytest.mark.parametrize("late_s", [0.1, 0.4])
def test_a_command_that_was_slow_to_arrive_still_comes_after_the_repeats(late_s):
    to = router(FLAGS)
    route(to, joints("/hand", [1]))
    route(to, joints("/joint_states", dict.fromkeys(JOINTS, 0), 0.5))
    *_, repeat = to.due(ns(0.5))
    *losses, command = to.route(joints("/hand", [0], 0.5), ns(0.46 - late_s))
    assert command.values == (0,) and command.capture_ns > repeat.capture_ns
    assert ["came too late" in each.problem for each in losses] == [True] * (late_s > 0.25)


def test_a_command_for_some_joints_leaves_the_others_held():
    played = Played([joints("/arm", dict.fromkeys(ARM, 1)), joints("/arm", {"elbow": 2}, 1)], 2)
    assert (played.at(1.9), played.at(0.9, 1.9, place=1)) == ([1], [1, 2])
    assert played.last_s() > 1.9


def test_a_trajectory_starts_from_the_arm_and_its_last_point_is_held():
    played = Played([move({1: 1.5, 2: 0.5}, at=1)], 5, state=lambda _: 0.5)
    assert played.at(1, 1.5, 2, 2.5, 3, 4.9) == [0.5, 1, 1.5, 1, 0.5, 0.5]
    assert played.series(SHOULDER)[0][0] == 1 and played.last_s() > 4.9


def test_a_later_stamp_starts_later_as_each_kind_of_ros_does_it():
    messages = [move({4: 4}), move({1: 0}, at=1, starts=2)]
    assert Played(messages, 4, transport="ros1").at(1.5, 2, 2.5, 3) == [1.5, 2, 1, 0]
    assert Played(messages, 4, transport="ros2").at(1, 2, 3) == [1, 0.5, 0]


def test_a_new_trajectory_replaces_the_rest_and_an_empty_one_stops():
    played = Played([move({4: 4}), move({2: -1}, at=1), trajectory("/arm", [], {}, 2.5)], 4)
    assert played.at(1, 2, 2.5, 3.9) == [1, 0, -0.5, -0.5]


def test_a_stream_of_single_points_gives_those_points():
    played = Played([move({0.1: n / 10}, at=n / 50) for n in range(100)], 3)
    assert list(played.series(SHOULDER)[1]) == [n / 10 for n in range(100)]


@pytest.mark.parametrize("order", [2, 3])
def test_velocities_and_accelerations_make_the_splines_of_a_controller(order):
    knots = np.array([[0, 0.2, 0.1], [1, -0.5, 2], [0.3, 0, 0]])[:, :order]
    rates = [tuple((rate,) * 3 for rate in column) for column in knots.T[1:]]
    message = move(
        {0: 0, 0.8: 1, 2: 0.3}, **dict(zip(("velocities", "accelerations"), rates, strict=False))
    )
    times, values = Played([message], 2).series(SHOULDER)
    assert values == pytest.approx(BPoly.from_derivatives([0, 0.8, 2], knots)(times))


def test_a_trajectory_keeps_the_pace_of_a_slow_simulator():
    _, values = Played([move({1: 0.25})], 1.04, pace=0.5).series(SHOULDER)
    assert values[-1] == pytest.approx(0.13, abs=0.001)


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        (move({2: 9, 1: 9}, at=1), "times do not increase"),
        (move({1: 9}, at=1, starts=-5), "ended before it was sent"),
        (trajectory("/arm", ARM, {1: [9] * 3, 2: [9]}, 1), "different lengths"),
    ],
)
def test_a_trajectory_that_a_controller_ignores_is_counted_and_changes_nothing(bad, problem):
    played = Played([move({2: 2}), bad], 3)
    assert played.at(1.5, 2.5) == [1.5, 2]
    assert [problem in each for each in played.losses] == [True]
