import math

import pytest

from umi_daemon.calibrate import jaws, trackers
from umi_daemon.model.errors import UmiError
from umi_daemon.model.jaws import travel_notice
from umi_daemon.model.slots import Side
from umi_daemon.sim.motion import placed


@pytest.mark.parametrize("zero_rad", [0, -0.4, 2.5, math.pi])
def test_the_travel_is_the_same_wherever_the_encoder_wraps(zero_rad):
    def held_at(angle_rad):
        noise = (-0.002, 0.001, 0, 0.002, -0.001)
        return jaws.steady_angle(
            [math.remainder(zero_rad + angle_rad + n, math.tau) for n in noise]
        )

    assert jaws.travel(held_at(0), held_at(1.155)) == pytest.approx(1.155)


@pytest.mark.parametrize(("closed", "opened"), [(0, 0), (0, 0.1), (1.15, 1.16), (1.15, 0)])
def test_jaws_that_stayed_at_one_stop_or_went_the_wrong_way_are_refused(closed, opened):
    with pytest.raises(UmiError, match="open them fully"):
        jaws.travel(closed, opened)


@pytest.mark.parametrize(
    ("travel_rad", "unusual"), [(0.8, True), (1.049, False), (1.259, False), (1.7, True)]
)
def test_no_particular_travel_is_expected_but_an_unusual_one_is_pointed_out(travel_rad, unusual):
    assert jaws.travel(0.1, 0.1 + travel_rad) == pytest.approx(travel_rad)
    assert bool(travel_notice(travel_rad)) == unusual


def test_moving_jaws_are_refused():
    with pytest.raises(UmiError, match=r"moved by 0\.020 rad"):
        jaws.steady_angle([1.1, 1.1, 1.11, 1.12, 1.12])


def bind(left, right, **speeds):
    gyroscopes = {Side.LEFT: [(0, left, 0)], Side.RIGHT: [(0, 0, -right)]}
    tracks = {
        serial: [placed((0, 0, 0), speed * (step % 2) / 10, 0) for step in range(11)]
        for serial, speed in speeds.items()
    }
    return trackers.bind(gyroscopes, tracks, seconds=1)


def test_a_tracker_belongs_to_the_gripper_that_it_turns_with():
    assert bind(2, 0.02, a=0.01, b=2) == {"b": Side.LEFT, "a": Side.RIGHT}
    assert bind(0.02, 2, a=0.01, b=2) == {"a": Side.LEFT, "b": Side.RIGHT}


@pytest.mark.parametrize(
    ("gyroscopes", "speeds", "reason"),
    [
        ((0.1, 0), {"a": 0.1, "b": 0}, "Exactly one gripper"),
        ((2, 1), {"a": 2, "b": 1}, "Exactly one gripper"),
        ((2, 0), {"a": 0, "b": 0}, "No single tracker"),
        ((2, 0), {"a": 2, "b": 2}, "No single tracker"),
        ((2, 0), {"a": 2}, "sees 1 trackers"),
    ],
)
def test_a_binding_is_never_guessed(gyroscopes, speeds, reason):
    with pytest.raises(UmiError, match=reason):
        bind(*gyroscopes, **speeds)
