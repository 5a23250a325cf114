import asyncio
from contextlib import suppress

import pytest

from tests.support.waiting import until
from umi_daemon.jobs.models import JobKind
from umi_daemon.jobs.runner import KEEP_S, MAX_FINISHED, MAX_UNFINISHED, Runner, TimeLeft
from umi_daemon.model.errors import ConflictError, NotFoundError
from umi_daemon.processes.child import Step

pytestmark = pytest.mark.virtual_time


@pytest.fixture
async def runner(tmp_path, clock):
    (tmp_path / "of-the-last-run").mkdir()
    runner = Runner(tmp_path, lambda: None, clock)
    yield runner
    await runner.cancel_all()


async def endless(run):
    await run.hear(Step("transcoding", 1, 4))
    await asyncio.Event().wait()


async def downloadable(run):
    run.folder.mkdir()
    run.update(download="a.zip")


async def finish(runner, work):
    return await runner.wait(runner.submit(JobKind.EXPORT, ["task"], work).id)


async def test_jobs_of_a_kind_take_turns_and_can_be_cancelled_at_any_point(runner):
    kinds = [JobKind.EXPORT] * 3 + [JobKind.UPLOAD]
    first, second, third, upload = (runner.submit(kind, [], endless).id for kind in kinds)
    assert (await runner.cancel(third)).state == "cancelled"
    await until(lambda: runner.get(upload).state == "running")
    assert (runner.get(first).stage, runner.get(first).progress) == ("transcoding", 0.25)
    assert runner.get(second).state == "queued"
    assert (await runner.cancel(first)).state == "cancelled"
    await until(lambda: runner.get(second).state == "running")


@pytest.mark.parametrize(
    ("error", "code", "words"),
    [
        (ConflictError("busy", "Not now"), "busy", "Not now"),
        (OSError(28, "No space left on device"), "disk_failed", "No space left"),
        (KeyError("bug"), "internal_error", "log"),
    ],
)
async def test_a_failed_job_says_why(runner, error, code, words):
    async def failing(run):
        raise error

    job = await finish(runner, failing)
    assert (job.state, job.error.code) == ("failed", code)
    assert words in job.error.message


async def test_a_folder_expires_but_not_while_it_is_downloaded(runner, clock, tmp_path):
    job = await finish(runner, downloadable)
    now_s = clock.now_s()
    await runner.expire(now_s)
    with suppress(ConnectionError), runner.reading(job.id) as folder:
        await runner.expire(now_s + 2 * KEEP_S)
        raise ConnectionError
    assert list(tmp_path.iterdir()) == [folder]
    await runner.expire(now_s + 601, disk_is_short=True)
    assert runner.get(job.id).download is None and not folder.exists()
    await runner.expire(now_s + 2 * KEEP_S)
    with pytest.raises(NotFoundError):
        runner.get(job.id)


async def test_a_disk_that_is_short_keeps_no_download_that_has_been_fetched(runner, clock):
    fetched, cut = await finish(runner, downloadable), await finish(runner, downloadable)
    with runner.reading(fetched.id) as folder:
        pass
    with pytest.raises(ConnectionError), runner.reading(cut.id):
        raise ConnectionError
    await runner.expire(clock.now_s())
    assert folder.exists()
    await runner.expire(clock.now_s(), disk_is_short=True)
    assert not folder.exists() and runner.get(cut.id).download


async def test_waiting_and_finished_jobs_are_bounded(runner, clock, tmp_path):
    oldest = await finish(runner, downloadable)
    for _ in range(MAX_UNFINISHED):
        newest = runner.submit(JobKind.EXPORT, [], downloadable)
    with pytest.raises(ConflictError, match="waiting already"):
        runner.submit(JobKind.EXPORT, [], downloadable)
    await runner.wait(newest.id)
    await runner.expire(clock.now_s())
    assert oldest not in runner.newest_first()
    assert len(runner.newest_first()) == len(list(tmp_path.iterdir())) == MAX_FINISHED


def test_time_left_follows_the_rate_of_the_present_count():
    time_left = TimeLeft()
    steps = [(0, 100, 0), (1, 100, 0.1), (20, 100, 10), (0, 8, 11), (0, 8, 12), (4, 8, 13)]
    left = [time_left.estimate_s(Step("stage", done, total), now_s) for done, total, now_s in steps]
    assert left == [None, None, 40, None, None, 2]
