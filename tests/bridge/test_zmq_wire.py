"""Observations are packed here from real numpy arrays, as a node packs them."""

import math
import random
from contextlib import suppress

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.eva_node import array, floats
from umi_daemon.bridge.messages import CompressedPicture, Joints, Kind, Lost, Pose, RawPicture
from umi_daemon.bridge.zmq.gaps import Gaps
from umi_daemon.bridge.zmq.wire import UnreadableError, read_observation

MS = 1_000_000


def from_numpy(value):
    if isinstance(value, np.ndarray):
        return array(value.tobytes(), value.dtype.str, *value.shape)
    return {b"__npgeneric__": True, b"data": value.item(), b"dtype": value.dtype.str}


def read(colours="bgr", **fields):
    return read_observation(msgpack.packb({"t": 2.5} | fields, default=from_numpy), 7, colours)


def test_each_part_is_a_message_in_the_nodes_order():
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    observation = read(
        images={"top": pixels},
        state={"right": np.float32([1, 2]), "left": np.float32([3])},
        eef={"right": np.arange(8, dtype=np.float32)},
        action=np.float32([4, 5, 6]),
        action_eef=None,
    )
    head = ("", 2500 * MS, 7)
    assert observation.messages == [
        Joints("state/right", *head, (), (1, 2)),
        Joints("state/left", *head, (), (3,)),
        Pose("eef/right", *head, tuple(range(8))),
        RawPicture("images/top", *head, 4, 2, 12, "bgr8", pixels.tobytes()),
        Joints("action", *head, (), (4, 5, 6)),
    ]
    assert observation.kinds["images/top"] is Kind.PICTURE
    assert observation.joints() == (1, 2, 3)


@pytest.mark.parametrize(
    "part",
    [
        *(np.array([1, 0, 100], dtype) for dtype in ("<f2", ">f4", "<f8", ">i2", "<u8", "i1")),
        np.float32([[1, 0, 100]]),
        [1, 0.0, np.float32(100)],
    ],
    ids=repr,
)
def test_any_form_of_real_numbers_is_read(part):
    assert read(state={"arm": part}).messages[0].values == (1, 0, 100)


@pytest.mark.parametrize("part", [0.5, np.float32(0.5), np.array(0.5)], ids=repr)
def test_a_group_may_be_one_number(part):
    assert read(state={"gripper": part}).messages[0].values == (0.5,)


@pytest.mark.parametrize(
    ("shape", "colours", "encoding"),
    [((2, 4, 3), "rgb", "rgb8"), ((2, 4, 4), "bgr", "bgra8"), ((2, 4), "bgr", "mono8")],
)
def test_a_pictures_encoding_follows_its_channels(shape, colours, encoding):
    (picture,) = read(colours, images={"top": np.zeros(shape, np.uint8)}).messages
    assert (picture.encoding, picture.step) == (encoding, math.prod(shape[1:]))


def test_a_compressed_picture_passes_through():
    (picture,) = read(images={"top": b"\xff\xd8"}).messages
    assert picture == CompressedPicture("images/top", "", 2500 * MS, 7, b"\xff\xd8")


@pytest.mark.parametrize(
    ("key", "part", "problem"),
    [
        ("state", array(bytes(8), "<f4", 3), "does not fit its shape [3]"),
        ("state", array(bytes(4), "<f4", -1, -1), "no valid shape"),
        ("state", np.complex64([1]), "dtype"),
        ("state", array(bytes(8), "|O", 1), "dtype"),
        ("state", np.zeros((2, 7)), "shape [2, 7]"),
        ("state", np.zeros(1025), "1 to 1,024 values"),
        ("state", [], "1 to 1,024 values"),
        ("eef", ["1.5"], "list of numbers"),
        ("images", np.zeros((4, 4, 3), np.float32), "must be uint8"),
        ("images", np.zeros((3, 6, 8), np.uint8), "shape [3, 6, 8]"),
        ("images", np.zeros((0, 4, 3), np.uint8), "shape [0, 4, 3]"),
        ("images", array(bytes(10), "|u1", 2**40, 2**40, 3), "does not fit"),
        ("images", [[1]], "not an array"),
    ],
)
def test_a_bad_part_is_lost_alone(key, part, problem):
    lost, action = read(**{key: {"bad": part}}, action=[1]).messages
    assert isinstance(lost, Lost)
    assert (lost.topic, lost.count) == (f"{key}/bad", 1)
    assert problem in lost.problem
    assert action.values == (1,)


@pytest.mark.parametrize("t", [math.nan, math.inf, -1, 1e300, None, "noon", [1, 2]])
def test_an_observation_with_no_usable_time_has_no_stamp(t):
    assert read(t=t, action=[1]).messages == [Joints("action", "", 0, 7, (), (1,))]


@pytest.mark.parametrize("left", [[math.nan], [1e300], "bad"])
def test_the_joints_for_an_action_are_all_or_none(left):
    assert read(state={"left": left, "right": [1]}).joints() == ()


@pytest.mark.parametrize(
    "payload",
    [b"", b'{"t": 1}', b"\xc1", b"\x91" * 5000, b"\xdd\xff\xff\xff\xff", b"\x81\x90\x01", b"\x80"],
    ids=lambda payload: payload[:8].hex(),
)
def test_what_is_no_observation_is_refused(payload):
    with pytest.raises(UnreadableError):
        read_observation(payload, 0, "bgr")


@given(st.dictionaries(st.integers(0, 130), st.integers(0, 255), max_size=4))
def test_no_damage_raises_another_error(damage):
    fields = {
        "t": 1,
        "state": {"a": floats([1, 2])},
        "images": {"b": array(b"abc", "|u1", 1, 1, 3)},
    }
    payload = bytearray(msgpack.packb(fields))
    for place, byte in damage.items():
        payload[place % len(payload)] = byte
    with suppress(UnreadableError):
        observation = read_observation(payload, 0, "bgr")
        assert len(observation.messages) >= len(observation.kinds) > 0


def missed(times_ms, gaps=None, lag_ms=0):
    """Of the state, over observations that are sent at these times."""
    gaps = gaps or Gaps()
    counts = (gaps.missed(round(t * MS), round((t + lag_ms) * MS), ["state"]) for t in times_ms)
    return sum(count.get("state", 0) for count in counts)


def steady(first, last, period_ms=40):
    return [1000 + number * period_ms for number in range(first, last)]


@pytest.mark.parametrize(
    "step_ms",
    [
        lambda dice: 33 + dice.uniform(-15, 15),
        lambda dice: dice.choice([10, 20, 30]),
        lambda dice: dice.uniform(3, 60) if dice.random() < 0.003 else dice.uniform(1.9, 2.3),
    ],
    ids=["jitter", "turns skipped for a camera", "a fast loop's hiccups"],
)
def test_a_nodes_ordinary_unevenness_is_no_loss(step_ms):
    dice = random.Random(1)
    assert missed(1000 + np.cumsum([step_ms(dice) for _ in range(3000)])) == 0


def test_a_turn_that_is_late_by_a_whole_beat_and_made_up_for_is_no_loss():
    assert missed([*steady(0, 20), 1839, *steady(21, 40)]) == 0


@pytest.mark.parametrize(("period_ms", "jitter_ms"), [(1000 / 30, 2), (10, 0.01), (100, 5)])
@pytest.mark.parametrize("gone", [{20}, {20, 21}, {20, 22, 24}, {*range(20, 290, 5)}])
def test_each_observation_that_a_steady_node_leaves_out_is_counted(period_ms, jitter_ms, gone):
    dice = random.Random(1)
    times_ms = [t + dice.uniform(0, jitter_ms) for t in steady(0, 300, period_ms)]
    assert missed(t for number, t in enumerate(times_ms) if number not in gone) == len(gone)


def test_a_silence_is_counted_in_periods():
    assert missed(steady(0, 20) + steady(22, 40) + steady(140, 150)) == 102


def test_one_missing_observation_counts_while_the_bridge_is_behind():
    gaps = Gaps()
    assert missed(steady(0, 20), gaps) == 0
    assert missed(steady(20, 25) + steady(26, 30), gaps, lag_ms=2000) == 1


@pytest.mark.parametrize("clock_change_ms", [0, -900_000, 10**9])
def test_a_restart_loses_what_fell_in_it_whatever_the_new_clock_shows(clock_change_ms):
    gaps = Gaps()
    missed([t + 10**6 for t in steady(0, 20)], gaps, lag_ms=-(10**6))
    gaps.interrupt()
    offset_ms = 10**6 + clock_change_ms
    assert missed([t + offset_ms for t in steady(70, 90)], gaps, lag_ms=-offset_ms) == 50


def test_messages_without_a_time_are_not_counted_again():
    assert missed([*steady(0, 20), 0, 0, 0, *steady(23, 30)]) == 0


def test_a_topic_loses_its_share_of_the_observations():
    gaps = Gaps()
    for number, t in enumerate(steady(0, 101, 2)):
        gaps.missed(t * MS, t * MS, ["state", "picture"] if number % 10 == 0 else ["state"])
    assert gaps.missed(1602 * MS, 1602 * MS, ["state"]) == {"state": 200, "picture": 20}
