"""From a base that is given. Pinocchio makes the paths, and judges our joints."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.arms import ON_A_RAIL, ONE_ARM, misses
from tests.support.known_motions import (
    FPS,
    LEFT,
    KnownArm,
    any_base,
    bump,
    hands_at,
    pushed_away,
)
from umi_daemon.kinematics.follow import follow
from umi_daemon.kinematics.transforms import shifted, turned
from umi_daemon.model.arm import Hindrance
from umi_daemon.model.slots import Side

HERE = (0, 0, 0, 1, 0, 0, 0)
AT_EASE = np.array([0, 0.4, 1.3, 0, 1.0, 0])  # of ONE_ARM: pan, lift, elbow, twist, bend, roll
ARMS = {"ur5e": "ur5e", "fr3": "fr3", "piper": "piper", "endless": ONE_ARM, "rail": ON_A_RAIL}


def still(seconds=4):
    return np.tile(AT_EASE, (seconds * FPS, 1))


def followed(arm, hands, posture=AT_EASE, base=HERE):
    """Whatever the verdict, no instant that it calls followed may be untrue."""
    placement = arm.standing(base, posture)
    following = follow(arm.robot, placement, hands)
    assert arm.untrue_instants(placement, hands, following) == []
    return following


def reasons(following):
    return {(trouble.reason, trouble.joint) for trouble in following.troubles}


@pytest.mark.parametrize("robot", ARMS)
def test_paths_made_from_joint_motions_are_followed(robot):
    arm, random = KnownArm(ARMS[robot]), np.random.default_rng(1)
    for _ in range(8):
        base, joints = any_base(random), arm.motion(random, seconds=4)
        following = followed(arm, arm.hands(base, joints), joints.mean(axis=0), base)
        assert (following.troubles, following.followed.all()) == ([], True)


@pytest.mark.parametrize("robot", ARMS)
def test_a_path_that_is_pushed_out_of_reach_fails_there_and_only_there(robot):
    arm, random = KnownArm(ARMS[robot]), np.random.default_rng(2)
    for _ in range(3):
        base, joints = any_base(random), arm.motion(random, seconds=4)
        poses = pushed_away(arm.poses(base, joints), base, beyond_m=2.2)
        following = followed(arm, hands_at({LEFT: poses}), joints[0], base)
        assert not following.followed[2 * FPS]
        assert following.followed[: FPS // 2].all()
        worst = max(following.troubles, key=lambda trouble: trouble.miss_mm)
        assert (worst.reason, worst.side) == (Hindrance.REACH, LEFT)
        assert worst.span_s[0] < 2 < worst.span_s[1]


@pytest.mark.parametrize(("beyond_deg", "follows"), [(-0.2, True), (2, False), (25, False)])
def test_a_joint_is_never_clamped_even_within_the_tolerance(beyond_deg, follows):
    arm, joints = KnownArm("piper"), np.tile([0, 1.2, -1.0, 0, 0.6, 0], (4 * FPS, 1))
    joints[:, 4] += bump(len(joints)) * (1.22 + np.radians(beyond_deg) - 0.6)
    following = followed(arm, arm.hands(HERE, joints), joints[0])
    assert following.followed.all() == follows
    assert reasons(following) == (set() if follows else {(Hindrance.JOINT_LIMIT, "joint5")})


def test_an_endless_joint_turns_on_without_a_jump():
    arm, joints = KnownArm(ONE_ARM), still(6)
    joints[:, 5] = np.linspace(0, 14, len(joints))
    following = followed(arm, arm.hands(HERE, joints))
    assert following.arms[LEFT].joints == pytest.approx(joints, abs=0.005)


def test_the_slow_down_that_is_told_is_enough_and_not_much_more():
    arm = KnownArm(ONE_ARM)

    def turning(slower):
        joints = np.tile(AT_EASE, (round(2 * FPS * slower), 1))
        joints[:, 0] += 1.9 * bump(len(joints))
        return followed(arm, arm.hands(HERE, joints))

    fast = turning(1)
    assert reasons(fast) == {(Hindrance.JOINT_SPEED, "pan")}
    slow_down = max(trouble.slow_down for trouble in fast.troubles)
    assert turning(slow_down).troubles == []
    assert turning(slow_down * 0.85).troubles


def straightening_wrist(aside_deg):
    """The gripper tips from one side of the forearm's line to the other, so far beside it."""
    arm, joints = KnownArm(ONE_ARM), still(2)
    joints[:, 4] = np.linspace(0.9, -0.9, len(joints))
    wrist = shifted((-0.29, 0, 0))
    aside = wrist @ turned(np.radians([0, 0, aside_deg])) @ np.linalg.inv(wrist)
    return arm, hands_at({LEFT: arm.poses(HERE, joints) @ aside})


def test_it_glides_past_a_singularity_within_the_tolerance():
    arm, hands = straightening_wrist(aside_deg=0.5)
    following = followed(arm, hands)
    assert following.troubles == []
    assert np.ptp(following.arms[LEFT].joints[:, 3]) < 1  # met exactly, it would make half a turn


def test_a_singularity_that_would_whip_a_joint_round_is_named():
    arm, hands = straightening_wrist(aside_deg=6)
    (trouble,) = followed(arm, hands).troubles
    assert trouble.reason is Hindrance.SINGULARITY
    assert trouble.span_s[0] < 1 < trouble.span_s[1]


def test_a_take_that_needs_another_branch_is_on_it_from_end_to_end():
    arm, joints = KnownArm(ONE_ARM), still()
    joints[:, 3] = np.linspace(-1.5, 1.5, len(joints))
    flipped = AT_EASE * (1, 1, 1, 1, -1, 1) + (0, 0, 0, 1.6, 0, np.pi)  # its twist ends at 3
    path = followed(arm, arm.hands(HERE, joints), flipped).arms[LEFT]
    assert (path.other_posture, path.hindered.any()) == (True, False)
    assert not followed(arm, arm.hands(HERE, joints)).arms[LEFT].other_posture


@pytest.mark.parametrize(("table_m", "follows"), [(0, False), (-0.5, True)])
def test_no_other_branch_is_taken_that_puts_the_elbow_through_the_table(table_m, follows):
    arm, elbow_down = KnownArm(ONE_ARM), np.tile([0, 2.1, -1.5, 0, -1.6, 0], (FPS, 1))
    elbow_up = (0, 0.6, 1.5, 0, -2.2, 0)  # which would have to bend its wrist by 3.1
    placement = arm.standing(HERE, elbow_up).model_copy(update={"lowest_m": table_m})
    following = follow(arm.robot, placement, arm.hands(HERE, elbow_down))
    assert following.followed.tolist() == [follows] * FPS


def test_a_spare_joint_takes_over_from_one_that_would_be_too_fast():
    arm = KnownArm("fr3")
    joints = arm.motion(np.random.default_rng(165), seconds=4)
    following = followed(arm, arm.hands((0.1, 0.1, 0, 1, 0, 0, 0), joints), joints[0])
    assert following.troubles == []
    assert following.arms[LEFT].miss_m.max() < 1e-4  # the tolerance is for singularities


def test_a_spare_joint_moves_away_from_a_limit():
    arm = KnownArm("fr3")
    cramped = np.tile([0.5, 0.5, -0.5, -1.8, 2.78, 1.9, 0], (3 * FPS, 1))
    following = followed(arm, arm.hands(HERE, cramped), cramped[0])
    assert following.troubles == []
    assert arm.chain.room(following.arms[LEFT].joints).min() > 3 * arm.chain.room(cramped).min()


@pytest.mark.parametrize("held", [np.eye(4), shifted((1e30, 0, 0))])
def test_nothing_is_judged_in_a_gap_or_across_it(held):
    arm, joints = KnownArm(ONE_ARM), still()
    joints[61:, 0] += 1
    poses, known = arm.poses(HERE, joints), np.arange(len(joints)) != 60
    poses[60] = held
    following = followed(arm, replace(hands_at({LEFT: poses}), known=known))
    assert following.troubles == []
    assert following.followed.tolist() == known.tolist()


@pytest.mark.parametrize("known", [[True], [False], [True, True], [False, False], [False, True]])
def test_the_shortest_takes(known):
    arm = KnownArm(ONE_ARM)
    hands = replace(arm.hands(HERE, still()[: len(known)]), known=np.array(known))
    assert followed(arm, hands).followed.tolist() == known


@pytest.mark.parametrize("robot", ARMS)
def test_what_is_followed_of_a_wild_path_is_true(robot):
    arm, random = KnownArm(ARMS[robot]), np.random.default_rng(3)
    shares = []
    for _ in range(4):
        joints = arm.motion(random, seconds=3, clear=False)
        wild = joints.mean(axis=0) + 2.5 * (joints - joints.mean(axis=0))
        poses = shifted(random.normal(0, 0.1, 3)) @ arm.poses(HERE, wild)
        shares.append(followed(arm, hands_at({LEFT: poses}), joints[0]).followed.mean())
    assert 0 < np.mean(shares) < 1


def test_the_misses_that_are_told_are_pinocchios():
    arm = KnownArm(ONE_ARM)
    poses = pushed_away(arm.poses(HERE, still()), HERE, beyond_m=1.5)
    path = followed(arm, hands_at({LEFT: poses})).arms[LEFT]
    miss_mm, _ = misses(arm.poses(HERE, path.joints[60]), poses[60:61])
    assert path.miss_m[60] * 1000 == pytest.approx(miss_mm, rel=0.1)


def test_jaws_that_open_wider_than_the_robots():
    arm = KnownArm(ONE_ARM, max_opening_mm=70)
    widths_m = np.where((np.arange(4 * FPS) // FPS) == 1, 0.082, 0.07)
    hands = replace(hands_at({LEFT: arm.poses(HERE, still())}, widths_m), start_s=10)
    (trouble,) = followed(arm, hands).troubles
    assert (trouble.reason, trouble.span_s, trouble.miss_mm) == (Hindrance.OPENING, (11, 12), 12)


@pytest.mark.parametrize(
    ("right", "overlap_mm"),
    [
        (shifted((0, -0.09, 0)), None),
        (shifted((0, -0.05, 0)), 30),
        (turned((0, 0, np.pi)), None),  # a handover, with the fingertips touching
    ],
)
def test_the_grippers_bodies_collide_but_not_their_fingers(right, overlap_mm):
    arm = KnownArm(ONE_ARM)
    poses, placement = arm.poses(HERE, still(1)), arm.standing(HERE, AT_EASE)
    placement.stands[Side.RIGHT] = placement.stands[LEFT]
    following = follow(arm.robot, placement, hands_at({LEFT: poses, Side.RIGHT: poses @ right}))
    collisions = [t.miss_mm for t in following.troubles if t.reason is Hindrance.TOOLS_COLLIDE]
    assert collisions == ([overlap_mm] if overlap_mm else [])
