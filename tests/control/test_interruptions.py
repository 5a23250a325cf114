import pytest

from tests.support.rig_states import RigState
from umi_daemon.control.interruptions import lost_device
from umi_daemon.model.samples import Tracking


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"right_gripper": {"streaming": False}}, "gripper_lost"),
        ({"headset": {"connected": False}}, "headset_lost"),
        ({"headset": {"pose_silent_s": 3.0}, "left_tracker": {"silent_s": 3.0}}, "poses_silent"),
        ({"left_tracker": {"silent_s": 3.0}}, "tracker_lost"),
        ({"headset": {"trackers": []}}, "tracker_lost"),
        ({"left_eye": {"silent_s": 3.0}}, "headset_video_silent"),
        ({}, None),
        ({"headset": {"pose_silent_s": 2.9}}, None),
        ({"left_eye": {"silent_s": 60}, "mode": "dual_gripper_right_eye"}, None),
        ({"left_wrist": {"online": False}}, None),
        ({"left_tracker": {"tracking": Tracking.OUT_OF_VIEW, "still_s": 60}}, None),
        ({"right_gripper": {"connected": False}}, None),  # deaf, but its data still comes
    ],
)
def test_what_ends_a_take_and_what_does_not(changes, reason):
    now = RigState(**changes).snapshot()
    streaming = [side for side, gripper in now.rig.grippers.items() if gripper.streaming]
    discard = lost_device(streaming, now.rig.headset, now.settings)
    assert (discard and discard.reason) == reason
