from itertools import combinations

import pytest

from tests.support.rig_states import RigState
from umi_daemon.control.gates import Quota, checklist, first_refusal
from umi_daemon.model.samples import Tracking
from umi_daemon.model.slots import Side
from umi_daemon.model.status import TrackerStatus

INSIDE = (0.3, 0.2, -0.5)

# In the order of the manual. Each breaks its own gate and none before it.
BREAKS = {
    "disk": {"disk": 80},
    "task": {"quota": None},
    "grippers": {"right_gripper": {"connected": False}},
    "headset": {"headset": {"clock_method": None}},
    "trackers": {"left_tracker": {"still_s": 5.1}},
    "video_params": {"left_eye": {"size": (1024, 768)}},
    "video_clock": {"left_eye": {"clock_ahead_s": 1.1}},
    "anchor": {"pitch_deg": 81},
    "tracker_sides": {"left_tracker": {"side": None}},
    "start_pose": {"left_path": [(0.3, 0.2, -0.25)] * 20},
    "cameras": {"left_wrist": {"online": False}},
}


def refusal(**changes):
    found = first_refusal(RigState(**changes).snapshot())
    return found and (found[0].id, found[1].message)


def broken(*gates):
    changes = {}
    for gate in gates:
        for key, value in BREAKS[gate].items():
            changes[key] = changes.get(key, {}) | value if isinstance(value, dict) else value
    return changes


def test_a_healthy_rig_passes_all_eleven_in_the_manuals_order():
    assert [(gate.id, gate.ok) for gate in checklist(RigState().snapshot())] == [
        (gate, True) for gate in BREAKS
    ]
    assert refusal() is None


@pytest.mark.parametrize("gate", BREAKS)
def test_each_gate_refuses_alone(gate):
    gates = checklist(RigState(**broken(gate)).snapshot())
    assert [status.id for status in gates if not status.ok] == [gate]
    assert refusal(**broken(gate))[0] == gate


@pytest.mark.parametrize("count", [2, 3, 10, 11])
def test_of_several_broken_gates_the_first_refuses(count):
    for gates in combinations(BREAKS, count):
        assert refusal(**broken(*gates))[0] == gates[0]


@pytest.mark.parametrize(
    ("changes", "gate", "words"),
    [
        ({"quota": Quota("pick", 10, 10)}, "task", "pick has met its target (10/10)"),
        ({"right_gripper": {"streaming": False}}, "grippers", "right gripper sends no data"),
        ({"right_gripper": {"travel_rad": None}}, "grippers", "no stored travel"),
        ({"headset": {"connected": False}}, "headset", "not connected"),
        ({"headset": {"connected": False, "cable_present": False}}, "headset", "File Transfer"),
        ({"headset": {"head": None}}, "headset", "missing or frozen"),
        ({"headset": {"pose_silent_s": 1.5}}, "headset", "missing or frozen"),
        ({"left_eye": {"silent_s": 2}}, "headset", "left eye"),
        ({"left_tracker": {"silent_s": 2}}, "trackers", "not report the left tracker"),
        ({"left_tracker": {"tracking": Tracking.OUT_OF_VIEW}}, "trackers", "left tracker is out"),
        ({"left_tracker": {"pose": None}}, "trackers", "left tracker is out"),
        ({"left_eye": {"size": (1280, 960)}}, "video_params", "1280x960 per eye"),
        ({"pitch_deg": -85}, "anchor", "straight up or down"),
        (
            {"left_path": [(0.3, -0.3, -0.5)] * 20, "right_path": [(0.3, 0.3, -0.5)] * 20},
            "tracker_sides",
            "not to the left",
        ),
        ({"left_wrist": {"online": False}}, "cameras", "from the left fisheye. Check"),
        (
            {"left_wrist": {"online": False, "size": (1920, 1080)}},
            "cameras",
            "the left fisheye gives 1920x1080, and the project needs 640x480",
        ),
    ],
)
def test_a_refusal_names_its_cause(changes, gate, words):
    refused_by, message = refusal(**changes)
    assert refused_by == gate
    assert words in message


@pytest.mark.parametrize(
    "changes",
    [
        {"disk": 79.9},
        {"quota": Quota("pick", 500, None)},
        {"pitch_deg": 79},
        {"left_tracker": {"still_s": 4.9, "tracking": Tracking.STILL}},
        {"left_tracker": {"tracking": Tracking.UNKNOWN}},
        {"left_eye": {"clock_ahead_s": None}},
        {"spare_trackers": [TrackerStatus(serial="X", side=None, pose=None, tracking="still")]},
        {"mode": "dual_gripper_right_eye", "left_eye": {"silent_s": None}},
        {"mode": "dual_gripper", **broken("video_params", "video_clock", "start_pose")},
    ],
)
def test_what_is_just_within_the_rules_passes(changes):
    assert refusal(**changes) is None


@pytest.mark.parametrize(
    ("side", "tcp", "detail"),
    [
        (Side.LEFT, (0.3, 0.2, -0.25), "left hand 5 cm too high"),
        (Side.LEFT, (0.3, 0.2, -0.82), "left hand 12 cm too low"),
        (Side.LEFT, (0.3, 0.43, -0.5), "left hand 3 cm too far left"),
        (Side.LEFT, (0.3, 0.049, -0.5), "left hand 1 cm too far right"),
        (Side.RIGHT, (0.3, -0.03, -0.5), "right hand 2 cm too far left"),
        (Side.RIGHT, (0.06, -0.2, -0.5), "right hand 4 cm too far back"),
        (
            Side.RIGHT,
            (0.6, -0.47, -0.5),
            "right hand 10 cm too far forward, right hand 7 cm too far right",
        ),
    ],
)
def test_the_start_pose_says_hand_distance_and_direction(side, tcp, detail):
    gate, message = refusal(**{f"{side}_path": [tcp] * 20})
    assert gate == "start_pose"
    assert f": {detail}." in message


def test_the_start_pose_speaks_chinese_too():
    _, advice = first_refusal(RigState(**broken("start_pose")).snapshot())
    assert "左手偏高 5 厘米" in advice.message.within("zh")
    assert "左手偏高 5 厘米" in advice.spoken.within("zh")


def test_around_the_neck_the_hands_may_be_higher_and_wider():
    path = [(0.3, 0.45, -0.15)] * 20
    assert refusal(left_path=path)[0] == "start_pose"
    assert refusal(left_path=path, mount="neck") is None


def test_hands_must_have_stayed_inside_for_100_ms():
    outside = (0.3, 0.2, -0.2)
    assert refusal(left_path=[outside] * 10 + [INSIDE] * 9)[0] == "start_pose"
    assert refusal(left_path=[outside] * 10 + [INSIDE] * 11) is None
    assert "no valid poses" in refusal(left_path=[INSIDE] * 5)[1]


def test_a_tracker_out_of_view_is_named_before_one_that_is_only_still():
    now = RigState(left_tracker={"still_s": 6}).snapshot()
    trackers = now.rig.headset.trackers
    trackers[1] = trackers[1].model_copy(update={"tracking": Tracking.OUT_OF_VIEW})
    message = first_refusal(now)[1].message
    assert message.startswith("The right tracker is out of the headset's view.")


def test_the_trackers_are_not_blamed_for_a_headset_that_is_gone():
    gone = RigState(headset={"connected": False, "trackers": []})
    gates = {gate.id: gate for gate in checklist(gone.snapshot())}
    assert gates["trackers"].message == gates["headset"].message
