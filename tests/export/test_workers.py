import os
import time
from concurrent.futures import BrokenExecutor

import pytest

from umi_daemon.processes.workers import Workers


def test_a_worker_is_idle_stays_warm_and_is_replaced_when_killed():
    with Workers(1) as workers:
        assert workers.submit(os.nice, 0).result() == 19
        first = workers.submit(os.getpid).result()
        assert workers.submit(os.getpid).result() == first
        with pytest.raises(BrokenExecutor):
            workers.submit(os._exit, 1).result()
        assert workers.submit(os.getpid).result() != first


def test_stopping_answers_the_jobs_that_wait_behind_a_cancelled_one():
    with Workers(1) as workers:
        jobs = [workers.submit(time.sleep, 600) for _ in range(8)]
        assert jobs[6].cancel()
    assert isinstance(jobs[7].exception(timeout=0), BrokenExecutor)
