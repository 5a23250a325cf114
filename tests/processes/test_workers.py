import os
import signal
import time
from concurrent.futures import BrokenExecutor

import pytest

from umi_daemon.processes.workers import Workers


def test_a_worker_stays_warm_and_is_replaced_when_killed():
    with Workers([], 1) as workers:
        first = workers.submit(os.getpid).result()
        assert workers.submit(os.getpid).result() == first
        with pytest.raises(BrokenExecutor):
            workers.submit(os._exit, 1).result()
        assert workers.submit(os.getpid).result() != first


def test_stopping_answers_the_jobs_that_wait_behind_a_cancelled_one():
    with Workers([], 1) as workers:
        jobs = [workers.submit(time.sleep, 600) for _ in range(8)]
        assert jobs[6].cancel()
    assert isinstance(jobs[7].exception(timeout=0), BrokenExecutor)


def test_a_killed_worker_leaves_no_job_unanswered_behind_a_cancelled_one(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with Workers([], 1) as workers:
        worker = workers.submit(os.getpid).result()
        running = workers.submit(pipe.read_bytes)
        with pipe.open("wb"):  # which returns once the job has begun
            jobs = [workers.submit(os.getpid) for _ in range(8)]
            assert jobs[6].cancel()
            os.kill(worker, signal.SIGKILL)
            assert isinstance(running.exception(), BrokenExecutor)
        assert jobs[7].result() != worker
