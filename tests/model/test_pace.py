import random

import pytest

from umi_daemon.model.pace import Pace


@pytest.mark.parametrize(("share", "slow_s"), [(1, 0), (0.92, 0), (0.88, 10), (0.5, 10)])
def test_the_live_warning_and_the_measured_stretch_agree(share, slow_s):
    dice, pace, time_s, stretches, warned_s = random.Random(0), Pace(30), 0, [], []
    while time_s < 60:
        stretches.append(pace.add(round((time_s + dice.uniform(0, 0.004)) * 1e9)))
        warned_s += [time_s] * pace.slow
        time_s += 1 / 30 / (share if 20 <= time_s < 30 else 1)
    slow = [stretch for stretch in [*stretches, pace.end_stretch()] if stretch]
    assert sum(end - start for start, end in slow) / 1e9 == pytest.approx(slow_s, abs=0.5)
    assert warned_s[:1] + warned_s[-1:] == pytest.approx([21, 31] if slow_s else [], abs=0.6)


def test_a_long_pause_counts_against_the_take_but_raises_no_warning_once_it_is_over():
    pace, stretches = Pace(30), []
    for frame in [*range(31), *range(120, 200)]:
        stretches.append(pace.add(frame * 10**9 // 30))
        assert not pace.slow
    assert [stretch for stretch in stretches if stretch] == [(10**9, 4 * 10**9)]
