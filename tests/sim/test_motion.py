import math
from dataclasses import replace
from itertools import pairwise

import pytest

from umi_daemon.model.base import MILLISECOND_NS as MS
from umi_daemon.model.base import SECOND_NS as S
from umi_daemon.model.calibration import start_boxes
from umi_daemon.model.slots import Mount, Side
from umi_daemon.sim.motion import GLIDE_NS, PICK, PLACE, OperatorMotion
from umi_daemon.sim.scene import SceneState
from umi_daemon.sim.timing import MAX_CATCH_UP_NS, OwnClock, Ticker

START_NS = 1000 * S + 37 * MS


def instants(from_s, to_s):
    return range(START_NS + int(from_s * S), START_NS + int(to_s * S), 10 * MS)


def one_take(seconds):
    motion = OperatorMotion()
    motion.set_task(True, START_NS)
    motion.set_task(False, START_NS + int(seconds * S))
    return motion


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize("seconds", [0.1, 3.3, 17])
def test_hands_move_smoothly_and_never_leave_the_start_range(side, seconds):
    motion = one_take(seconds)
    times = instants(-2, seconds + 2)
    path = [motion.hand(side, t).pose for t in times]
    assert max(math.dist(a.position, b.position) for a, b in pairwise(path)) < 0.015
    for t, tcp in zip(times, path, strict=True):
        seen = motion.head(t).pose.levelled().inverse().compose(tcp).position
        assert not any(any(start_boxes(mount)[side].overshoot(seen)) for mount in Mount)


def test_waiting_hands_sway_by_centimetres():
    xs = [OperatorMotion().hand(Side.LEFT, t).x for t in instants(0, 2)]
    assert max(xs) - min(xs) > 0.02


def test_a_block_travels_only_while_the_jaws_squeeze_it():
    motion = one_take(8)
    hands = [motion.hand(Side.LEFT, t) for t in instants(0, 7.9)]
    carried = [b for a, b in pairwise(hands) if math.dist(a.block, b.block) > 1e-4]
    assert min(hand.squeeze for hand in carried) > 0.99
    assert {PICK, PLACE} <= {hand.block for hand in hands}
    assert hands[0].squeeze == hands[-1].squeeze == 0


def test_a_pinned_hand_trembles_under_a_millimetre_while_the_head_keeps_still():
    motion, pin = one_take(60), (0.2, 0.3, -0.25)
    motion.change(replace(motion.routine, pins={Side.LEFT: pin}), START_NS + 61 * S)
    times = instants(61 + GLIDE_NS / S, 64)
    hands = {motion.hand(Side.LEFT, t).pose.position for t in times}
    heads = {motion.head(t).pose.position for t in times}
    assert len(hands) > 20 and max(math.dist(hand, pin) for hand in hands) < 0.001
    assert len(heads) > 20 and max(math.hypot(*head) for head in heads) < 0.0001


def test_a_later_direction_leaves_the_past_as_it_was():
    motion = one_take(1)
    before = [motion.hand(Side.RIGHT, t) for t in instants(-1, 1.2)]
    motion.change(replace(motion.routine, waving=True), START_NS + 1200 * MS)
    assert [motion.hand(Side.RIGHT, t) for t in instants(-1, 1.2)] == before


def test_a_flash_lifts_the_hands_3_cm_for_200_ms():
    motion = OperatorMotion()
    motion.flash(START_NS)
    times = [START_NS + ns for ns in (-1, 0, 200 * MS - 1, 200 * MS)]
    for side in Side:
        lifts = [motion.hand(side, t).z - OperatorMotion().hand(side, t).z for t in times]
        assert lifts == pytest.approx([0, 0.03, 0.03, 0])


def test_a_camera_sees_the_same_stances_in_every_loop_of_the_task():
    motion, ticker = one_take(1000), Ticker(30, START_NS + S, seed="a", phase_ns=4_700_000)
    states = {
        SceneState(motion.head(t), *(motion.hand(side, t) for side in Side)).rounded()
        for second in range(2, 42)
        for _, t in ticker.due(START_NS + second * S)
    }
    assert len(states) < 260


def test_a_ticker_catches_up_on_every_instant_but_not_on_a_suspend():
    ticker = Ticker(120, 5 * S, seed="a")
    late = list(ticker.due(8 * S + 4 * MS))
    assert len(late) >= 355
    assert late == [(n, n * S // 120) for n in range(601, 601 + len(late))]
    assert list(ticker.due(9 * S + MAX_CATCH_UP_NS)) == []


def test_a_clock_of_its_own_drifts():
    clock = OwnClock(0, drift_ppm=50, now_ns=0)
    assert clock.at(200 * S) - clock.at(100 * S) == pytest.approx(100 * S + 5 * MS, abs=2)
