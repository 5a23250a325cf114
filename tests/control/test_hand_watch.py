"""Poses that the simulator does not make: noisy, stray, late and bunched ones."""

import numpy as np
import pytest

from tests.support.live_arm import PLACED_FR3, PLACED_UR5E
from umi_daemon.control.hand_watch import HandWatch, Marks
from umi_daemon.kinematics.live import LiveArm
from umi_daemon.kinematics.robots import robot_of
from umi_daemon.model.arm import ArmOptions, Hindrance, Stand
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import PoseSample, Tracking
from umi_daemon.model.slots import Body, Side
from umi_daemon.sim.motion import REST, TASK_S, Routine, placed

ORIGIN = Pose((0, 0, 0), (0, 0, 0, 1))


def ns(seconds):
    return round((100 + seconds) * SECOND_NS)


def left_hand(arm):
    options = ArmOptions(**arm)
    stand = Stand(base=options.base[Side.LEFT], posture=options.posture[Side.LEFT])
    return HandWatch(LiveArm(robot_of(options).arms[Side.LEFT], stand), ORIGIN, in_a_take=True)


def tracked(pose, s, arrival_s):
    times = {"capture_ns": ns(s), "arrival_ns": ns(arrival_s)}
    return PoseSample(**times, body=Body.LEFT_TRACKER, pose=pose, tracking=Tracking.TRACKED)


def watch(shift, seconds=2, hz=90, arrival=lambda s: s, noise=1, marks=None):
    """When it sounded. `shift` gives the hand's way from its rest, at a time."""
    hand = left_hand(PLACED_UR5E)
    random, tones_s = np.random.default_rng(0), []
    for s in np.arange(0, seconds, 1 / hz):
        position = np.add(REST[:3], shift(s)) + random.normal(0, 0.0003 * noise, 3)
        pose = placed(tuple(position), *random.normal((REST.yaw, REST.pitch), 0.001 * noise))
        if hand.add(tracked(pose, s, arrival(s)), ORIGIN):
            tones_s.append(s)
        if marks is not None:
            marks.append(hand.marks.shown(ns(s)))
    return tones_s


def swaying(s):
    return (0, 0.15 * np.sin(3 * s), 0)


def marks_of(arm, pose_at, seconds):
    hand, marks = left_hand(arm), set()
    for s in np.arange(0, seconds, 1 / 90):
        hand.add(tracked(pose_at(s), s, s), ORIGIN)
        marks.add(hand.marks.shown(ns(s)))
    return marks - {None}


@pytest.mark.parametrize("arm", [PLACED_UR5E, PLACED_FR3], ids=["six joints", "seven"])
def test_the_simulated_task_is_never_marked_however_often_it_is_done(arm):
    task = Routine(task_since_ns=0)
    assert not marks_of(arm, lambda s: task.hand(Side.LEFT, s * SECOND_NS).pose, 3 * TASK_S)


def test_a_wrist_that_rolls_on_and_on_comes_to_a_joints_limit():
    def rolling(s):
        turned = Pose((0, 0, 0), (np.sin(s / 2), 0, 0, np.cos(s / 2)))
        return REST._replace(z=REST.z + s / 1000).pose.compose(turned)

    assert Hindrance.JOINT_LIMIT in marks_of(PLACED_UR5E, rolling, seconds=9)


def test_a_position_that_sticks_and_then_catches_up_is_no_outrun():
    def sticking(s):
        s = 0.5 if 0.5 < s < 0.68 else s
        return REST._replace(y=REST.y + 0.5 * s).pose

    assert not marks_of(PLACED_UR5E, sticking, seconds=0.9)


def test_noise_of_a_millimetre_and_a_half_sounds_nothing():
    assert not watch(swaying, noise=5)


@pytest.mark.parametrize("index", range(90, 96))
def test_one_stray_pose_sounds_nothing_even_if_it_is_too_small_for_a_jump(index):
    assert not watch(lambda s: (0, 0.1 * (round(s * 90) == index), 0), seconds=1.3)


def test_speed_is_judged_by_when_poses_were_captured_and_not_by_when_they_came():
    assert not watch(swaying, arrival=lambda s: np.ceil(s / 0.2) * 0.2)


def test_poses_that_come_too_late_sound_nothing():
    def leaving(s):
        return (s, 0, 0)

    assert watch(leaving, seconds=1) and not watch(leaving, seconds=1, arrival=lambda s: s + 0.5)


@pytest.mark.parametrize("hz", [60, 72, 90, 120])
@pytest.mark.parametrize("from_s", [0.3, 0.32, 0.34])
def test_an_outrun_sounds_with_time_left_for_the_way_there(hz, from_s):
    (tone_s,) = watch(lambda s: (0, np.clip(2 * (s - from_s), 0, 0.4), 0), seconds=0.7, hz=hz)
    assert 0 < tone_s - from_s <= 0.15


def test_a_hand_that_comes_back_elsewhere_loses_its_mark():
    def round_the_outside(s):
        out = np.interp(s, [0, 1.5, 3, 4.5], [0, 1, 1, 0])
        return (out, np.interp(s, [1.5, 3], [0, 0.4]), np.interp(s, [1.5, 3], [0, 0.3]))

    marks = []
    assert len(watch(round_the_outside, seconds=5.5, marks=marks)) == 1
    assert marks[3 * 90] is Hindrance.REACH and marks[-1] is None


def test_a_hand_that_hovers_at_the_edge_sounds_once_and_again_only_after_a_clear_second():
    marks = Marks()
    times_s = [0, 0.6, 1.2, 1.8, 2.4, 3.5]
    assert [s for s in times_s if marks.add(Hindrance.REACH, ns(s))] == [0, 3.5]


def test_jaws_that_stay_too_wide_do_not_silence_the_arm():
    marks = Marks()
    reasons = [Hindrance.OPENING, Hindrance.OPENING, Hindrance.REACH, Hindrance.JOINT_SPEED]
    assert [marks.add(reason, ns(0)) for reason in reasons] == [True, False, True, False]


def test_of_two_reasons_the_reach_is_shown_and_each_for_long_enough():
    marks = Marks()
    marks.add(Hindrance.REACH, ns(0))
    marks.add(Hindrance.JOINT_SPEED, ns(1))
    shown = [marks.shown(ns(s)) for s in (1.4, 1.6, 2.4, 2.6)]
    assert shown == [Hindrance.REACH, Hindrance.JOINT_SPEED, Hindrance.JOINT_SPEED, None]
