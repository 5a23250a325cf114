"""What real senders and networks do, from the heard messages to the rows."""

import pytest

from tests.support.heard_take import HeardTake, foreign, robot, stall

STAMPED = {"arms": {"stamp": foreign}, "hand": {"stamp": foreign}}
LATER = {"stamp": foreign, "extra": stall(3, 0.9, 500)}
NO_STALL = {"extra": lambda t: 0}


def stepped(step_s, at_s=4):
    return lambda t: foreign(t) + step_s * (t >= at_s)


def slow(step_s=0):
    return {"stamp": lambda t: 9 + t / 2 + step_s * (t >= 1.7), "clock": {}}


def hiccups(t):
    return stall(t // 0.4 * 0.4, 0.09, 500)(t)


@pytest.fixture
def take(tmp_path):
    return lambda **changes: HeardTake(tmp_path / "take.mcap", robot(**changes))


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"top": {"delay_s": 0.15}}, id="slow camera"),
        pytest.param({"stamp": stepped(0.2)}, id="clock set while pictures are on their way"),
        pytest.param(slow(), id="half speed"),
        pytest.param({**slow(0.6), "top": {"delay_s": 0.11}}, id="half speed, and a leap"),
        pytest.param({"extra": stall(3, 0.8), **STAMPED}, id="stall"),
        pytest.param(
            {"extra": stall(1, 3.5, 100), "top": {"extra": stall(1, 2.5, 100)}, **STAMPED},
            id="long stall, and the camera is back first",
        ),
        pytest.param(
            {"extra": stall(3, 0.8, 500), "arms": LATER, "hand": LATER},
            id="stall, and the commands are back last",
        ),
        pytest.param(
            {"extra": stall(3, 0.8), "arms": NO_STALL, "hand": NO_STALL},
            id="stall that spares the commands",
        ),
    ],
)
def test_every_row_is_true_and_falls_on_its_picture(take, changes):
    got = take(**changes)
    assert not got.flags and not got.lost and len(got.times_s) >= 239
    assert got.worst_ms < 3 and got.sync_error_ms.max() < 2
    assert "second late" not in got.said and "stopped" not in got.said


def test_rows_that_are_readings_say_how_far_their_pictures_are(take):
    got = take(left={"hz": 30}, right={"hz": 30, "phase_s": 0.016})
    assert not got.flags and got.worst_ms < 3
    assert got.sync_error_ms == pytest.approx(11, abs=1)


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"extra": stall(2, 2.6, 3), **slow()}, id="simulation"),
        pytest.param({"extra": stall(1, 2.6, 20), "stamp": stepped(0.6, 3.4)}, id="set forward"),
        pytest.param({"extra": stall(1, 2.6, 3), "stamp": stepped(-0.13, 2)}, id="set back"),
        pytest.param({"extra": stall(2, 2.6, 3), "stamp": stepped(-30, 1.3)}, id="just set"),
        pytest.param({"extra": stall(1.85, 1.2, 3), "stamp": stepped(0.6, 3.31)}, id="set after"),
    ],
)
def test_a_backlog_that_no_steady_clock_dates_is_cut_out(take, changes):
    got = take(**changes, arms={"stamp": changes["stamp"]})
    assert ("dropped_samples", "qpos") in got.flags
    assert got.worst_ms < 3 and got.times_s[-1] > 7.9


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"extra": hiccups, "left": {"hz": 30}}, id="hiccups"),
        pytest.param({"extra": hiccups, **slow()}, id="hiccups in a simulation"),
        pytest.param({"extra": lambda t: (0.15 - t % 0.15) * 0.95, **slow()}, id="lockstep"),
        pytest.param(
            {
                "stamp": lambda t: foreign(min(t, -1) + max(t, 0)),
                "extra": lambda t: None if -1 < t < 0 else 0,
                "hand": {"hz": 20},
            },
            id="pause until the take",
        ),
    ],
)
def test_an_ordinary_wait_costs_nothing(take, changes):
    got = take(**changes)
    assert not got.flags and not got.lost


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"extra": hiccups}, id="again and again"),
        pytest.param({"extra": stall(3, 0.08, 3)}, id="drains slowly"),
        pytest.param({"arms": {"extra": stall(3, 0.088, 500)}}, id="commands are back last"),
        pytest.param({"arms": {"extra": stall(3, 0.072, 500)}}, id="commands are back first"),
        pytest.param({"arms": NO_STALL}, id="commands are spared"),
    ],
)
def test_commands_without_stamps_are_spread_over_a_short_stall(take, changes):
    got = take(**{"extra": stall(3, 0.08, 500)} | changes)
    assert not got.flags and not got.lost and len(got.times_s) >= 239
    assert got.errors_ms["/arms"].min() == 0  # no row has a command before it was sent
    assert got.worst_ms < 10  # their period


def test_pictures_without_stamps_are_spread_over_a_short_stall(take):
    got = take(extra=stall(3, 0.09, 500), top={"stamp": None, "delay_s": 0.001})
    assert not got.flags and got.worst_ms < 1000 / 30


@pytest.mark.parametrize(("seconds", "drain"), [(0.8, 2), (0.8, 500), (0.15, 500)])
def test_commands_without_stamps_that_wait_in_a_stall_cut_the_take(take, seconds, drain):
    got = take(extra=stall(3, seconds, drain))
    assert ("dropped_samples", "action_qpos") in got.flags and "have no stamp" in got.said
    assert got.worst_ms < 3 and got.episodes == 2 and got.times_s[-1] > 7.9


def test_a_rare_command_without_a_stamp_is_held_only_from_the_end_of_a_stall(take):
    got = take(extra=stall(3, 0.8), arms={"stamp": foreign})
    assert got.flags == {("missing_configured_column", "action_qpos")} and not got.lost
    assert got.worst_ms < 3 and got.episodes == 2


def test_a_clock_that_is_set_back_is_followed_by_topics_too_slow_to_show_it(take):
    assert take(stamp=stepped(-0.15), left={"hz": 30}, right={"hz": 5}).worst_ms < 3


def test_a_rare_command_is_not_dated_by_its_clock_as_it_was_before_it_was_set_back(take):
    stamp = stepped(-0.6, 3.68)
    assert take(stamp=stamp, hand={"stamp": stamp, "phase_s": 0.85}).worst_ms < 3


@pytest.mark.parametrize(("topic", "stream"), [("left", "qpos"), ("top", "top")])
def test_a_message_out_of_order_is_counted_and_reaches_no_row(take, topic, stream):
    got = take(**{topic: {"swaps_every": 17}})
    assert got.flags == {("dropped_samples", stream)} and "out of order" in got.said
    assert got.worst_ms < 3


def test_a_simulation_that_slows_down_unannounced_stays_in_step_with_itself_and_is_flagged(take):
    got = take(stamp=lambda t: 9 + min(t, 0.1 + 0.9 * t))
    assert ("dropped_samples", "action_qpos") in got.flags
    assert got.errors_ms["/right"] == pytest.approx(got.errors_ms["/left"], abs=3)
    assert got.errors_ms["/top"] == pytest.approx(got.errors_ms["/left"], abs=3)


def test_a_slow_topic_that_seems_to_keep_time_by_chance_costs_no_command(take):
    got = take(**slow(0.6), right={"hz": 5})
    assert not got.lost
