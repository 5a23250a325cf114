"""`kill -9` of the real daemon, inside each thing that it does to files.

`python -m benchmarks.crashes` does the same a thousand times, and measures what a take loses.
"""

import pytest

from tests.support.crashes.run import Crashes
from tests.support.crashes.workload import ACTIVITIES, Workload


@pytest.mark.long
@pytest.mark.timeout(600)
def test_a_killed_daemon_harms_no_saved_take_and_leaves_nothing_behind(tmp_path):
    with Crashes(tmp_path, seed=0) as crashes:
        for activity in [*ACTIVITIES] * 3:
            crashes.survive(activity)
        crashes.survive("uploading", Workload.close_ranks)
        crashes.upload_all()
