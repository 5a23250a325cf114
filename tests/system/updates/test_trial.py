from itertools import count

import pytest

from umi_daemon.system.updates.reasons import Reason
from umi_daemon.system.updates.trial import HEALTHY, UNHEALTHY, Sight, Trial

STARTING, LISTENING, WELL = ("activating", ""), ("active", ""), ("active", HEALTHY)
IDLE = ("activating", "", "idle")

# From which second on systemd sees what, after how many failed starts; the verdict, and when.
STORIES = {
    "quick": ([(0, STARTING, 0), (4, WELL, 0)], None, 34),
    "slow board": ([(0, STARTING, 0), (90, LISTENING, 0), (200, WELL, 0)], None, 230),
    "long migration": ([(0, STARTING, 0), (840, WELL, 0)], None, 870),
    "two failed starts": ([(0, STARTING, 0), (3, STARTING, 2), (9, WELL, 2)], None, 39),
    "crash unseen between looks": ([(0, WELL, 0), (29, WELL, 1)], None, 59),
    "three failed starts": ([(0, STARTING, 0), (9, STARTING, 3)], Reason.CRASHES, 9),
    "dies once healthy": ([(25 * n, WELL, n) for n in range(4)], Reason.CRASHES, 75),
    "stuck start": ([(0, STARTING, 0), (10, IDLE, 0)], Reason.HANGS, 130),
    "endless start": ([(0, STARTING, 0)], Reason.HANGS, 1800),
    "stopped, with a stale report": ([(0, ("inactive", HEALTHY, "idle"), 0)], Reason.HANGS, 120),
    "never reports": ([(0, STARTING, 0), (5, LISTENING, 0)], Reason.UNHEALTHY, 305),
    "unhealthy": ([(0, LISTENING, 0), (6, ("active", UNHEALTHY), 0)], Reason.UNHEALTHY, 6),
    "hides takes": ([(0, ("active", "Takes missing: 4"), 0)], Reason.HIDES_TAKES, 0),
}


@pytest.mark.parametrize(("story", "failure", "decided_s"), STORIES.values(), ids=STORIES)
def test_each_story_has_its_verdict_in_time(story, failure, decided_s):
    trial = Trial(0)
    for now_s in count():
        since_s, (state, report, *idle), failed = [each for each in story if each[0] <= now_s][-1]
        sight = Sight(state, failed, report, cpu_ns=since_s if idle else now_s)
        if verdict := trial.judge(sight, now_s):
            assert (verdict.failure, now_s) == (failure, decided_s)
            return


def test_a_start_is_not_taken_for_stuck_where_systemd_counts_no_processor_time():
    trial = Trial(0)
    assert not any(trial.judge(Sight("activating"), now_s) for now_s in range(600))
