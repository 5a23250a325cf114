"""From a base that is not known. `benchmarks.known_motions` does so with hundreds of paths."""

import numpy as np
import pytest

from tests.support.arms import ON_A_RAIL, ON_A_TORSO, ONE_ARM, TWO_ARMS, pose
from tests.support.known_motions import LEFT, KnownArm, any_base, hands_at, pushed_away, takes_of
from umi_daemon.kinematics.follow import follow
from umi_daemon.kinematics.place import place
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.slots import Side

AT_EASE = np.array([0, 0.4, 1.3, 0, 1.0, 0])


def assert_all_are_followed(arms, takes):
    placement = place(arms[0].robot, takes, arms[0].options)
    for hands in takes:
        following = follow(arms[0].robot, placement, hands)
        assert (following.troubles, following.followed.all()) == ([], True)
        for arm in arms:
            assert arm.untrue_instants(placement, hands, following) == []
    return placement


@pytest.mark.parametrize(
    "robot", ["ur5e", "fr3", "piper", pytest.param(ON_A_RAIL, id="rail", marks=pytest.mark.long)]
)
def test_one_base_is_found_for_takes_made_from_joint_motions(robot):
    arms, random = [KnownArm(robot)], np.random.default_rng(4)
    assert_all_are_followed(arms, takes_of(arms, [any_base(random)], random, count=6))


@pytest.mark.long
@pytest.mark.parametrize("robot", [TWO_ARMS, ON_A_TORSO], ids=["two", "torso"])
def test_two_arms_in_one_file_share_a_base(robot):
    arms, random = [KnownArm(robot, s, tool_radius_mm=0) for s in Side], np.random.default_rng(5)
    takes = takes_of(arms, [any_base(random)] * 2, random, count=4)
    left, right = assert_all_are_followed(arms, takes).stands.values()
    assert left.base == right.base


@pytest.mark.samples
@pytest.mark.parametrize("file", ["ur5e", "panda", "piper", "yam_bimanual"])
def test_pinocchio_retraces_both_hands_on_a_real_file(samples, file):
    text, random = (samples / f"urdf/{file}.urdf").read_text(), np.random.default_rng(6)
    arms = [KnownArm(text, side, tool_radius_mm=0) for side in Side]
    bases = [any_base(random)] * 2 if arms[0].robot.one_base else [any_base(random) for _ in Side]
    assert_all_are_followed(arms, takes_of(arms, bases, random, count=4))


@pytest.mark.long
def test_no_base_makes_a_path_pass_that_is_too_wide():
    arm, random = KnownArm("piper"), np.random.default_rng(7)
    base = any_base(random)
    hands = hands_at({LEFT: pushed_away(arm.poses(base, arm.motion(random, seconds=3)), base, 3)})
    placement = place(arm.robot, [hands], arm.options)
    following = follow(arm.robot, placement, hands)
    assert "reach" in {trouble.reason for trouble in following.troubles}
    assert arm.untrue_instants(placement, hands, following) == []


def takes_at_ease(arm, base, count):
    random = np.random.default_rng(8)
    return [arm.hands(base, arm.motion(random, AT_EASE, seconds=3)) for _ in range(count)]


def test_a_quick_search_keeps_to_the_table_and_serves_an_easy_take():
    arm = KnownArm(ONE_ARM)
    (hands,) = takes_at_ease(arm, (0, 0, 0, 1, 0, 0, 0), 1)
    placement = place(arm.robot, [hands], arm.options, quick=True)
    assert placement.stands[LEFT].base[2] == placement.lowest_m
    assert follow(arm.robot, placement, hands).followed.all()


@pytest.mark.parametrize("quick", [False, True])
def test_a_hanging_arm_hangs_above_the_work(quick):
    arm = KnownArm("ur5e", mounting="hanging")
    joints = np.linspace([0, -1, 1.9, -1.3, -1.6, 0], [0.4, -1.1, 1.7, -1.2, -1.4, 0.3], 60)
    hands = arm.hands((0, 0, 0, 1, 0, 0, 0), joints)
    placement = place(arm.robot, [hands], arm.options, quick)
    base = pose(placement.stands[LEFT].base)
    assert base[2, 2] == pytest.approx(-1)
    assert base[2, 3] > hands.poses[LEFT][:, 2, 3].max() + 0.14
    assert follow(arm.robot, placement, hands).followed.all()


def test_a_base_that_is_given_is_kept_and_gets_a_posture():
    base = (0.1, 0.2, 0.3, 0.8, 0.6, 0, 0)  # on a slope, which is never searched for
    arm = KnownArm(ONE_ARM, base={LEFT: base})
    stand = assert_all_are_followed([arm], takes_at_ease(arm, base, 3)).stands[LEFT]
    assert (stand.base, stand.searched) == (base, False)


def test_no_base_is_put_where_the_other_one_is():
    free = KnownArm(ONE_ARM, tool_radius_mm=0)
    (one,) = takes_at_ease(free, (0, 0, 0, 1, 0, 0, 0), 1)
    takes = [hands_at(dict.fromkeys(Side, one.poses[LEFT]))]
    best = place(free.robot, takes, free.options, quick=True).stands[LEFT].base
    taken = KnownArm(ONE_ARM, tool_radius_mm=0, base={Side.RIGHT: best})
    base = place(taken.robot, takes, taken.options, quick=True).stands[LEFT].base
    assert np.linalg.norm(np.subtract(base, best)[:3]) > 0.24


@pytest.mark.long
@pytest.mark.parametrize("seed", [3, 9])
def test_the_few_centimetres_are_found_from_which_a_tight_arm_can_follow(seed):
    arm, random = KnownArm("piper"), np.random.default_rng(seed)
    assert_all_are_followed([arm], takes_of([arm], [any_base(random)], random, 10, seconds=8))


def test_the_order_of_the_takes_does_not_matter():
    arm = KnownArm(ONE_ARM)
    takes = takes_at_ease(arm, (0, 0, 0, 1, 0, 0, 0), 3)
    assert place(arm.robot, takes, arm.options) == place(arm.robot, takes[::-1], arm.options)


def test_takes_with_no_tracked_moment_are_refused():
    arm = KnownArm(ONE_ARM)
    (hands,) = takes_at_ease(arm, (0, 0, 0, 1, 0, 0, 0), 1)
    hands.known[:] = False
    with pytest.raises(InvalidInputError, match="No take has a moment with its hands tracked"):
        place(arm.robot, [hands], arm.options)
