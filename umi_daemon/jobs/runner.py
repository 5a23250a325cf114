"""Runs jobs, one of each kind at a time, and keeps the last of them with their folders."""

import asyncio
import logging
import shutil
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from umi_daemon.export.plan.findings import Finding
from umi_daemon.jobs.models import Job, JobKind, JobState
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import ConflictError, NotFoundError, UmiError
from umi_daemon.model.text import Text
from umi_daemon.processes.child import Step

log = logging.getLogger(__name__)

MAX_UNFINISHED = 50
MAX_FINISHED = 50
MAX_NOTICES = 200
KEEP_S = 24 * 3600
KEEP_WHEN_SHORT_S = 600  # for a download to begin, when the disk is near the gate
SETTLE_S = 1.0  # before which a rate says nothing


@dataclass
class TimeLeft:
    """Estimates the time left from the rate so far. A count that starts again starts it again."""

    first: Step | None = None
    first_s: float = 0

    def estimate_s(self, step: Step, now_s: float) -> float | None:
        if not self.first or step.total != self.first.total or step.done <= self.first.done:
            if step != self.first:
                self.first, self.first_s = step, now_s
            return None
        if now_s - self.first_s < SETTLE_S:
            return None
        return (step.total - step.done) * (now_s - self.first_s) / (step.done - self.first.done)


class Run:
    """A job, as its work sees it."""

    def __init__(self, job: Job, folder: Path, clock: Clock) -> None:
        self._clock = clock
        self.job = job
        self.folder = folder  # for the work to make, if it needs one
        self.ended_s: float | None = None
        self.readers = 0
        self.fetched = False  # to its end, at least once
        self._time_left = TimeLeft()

    def update(self, **changes: object) -> None:
        self.job = self.job.model_copy(update=changes)

    def notify(self, notices: Sequence[Finding]) -> None:
        self.update(notices=[*self.job.notices, *notices][:MAX_NOTICES])

    async def hear(self, news: object) -> None:
        if isinstance(news, Step):
            left_s = self._time_left.estimate_s(news, self._clock.now_s())
            progress = min(news.done / news.total, 1) if news.total else 0
            self.update(stage=news.stage, progress=progress, seconds_left=left_s)


Work = Callable[[Run], Awaitable[None]]


class Runner:
    def __init__(self, folder: Path, on_change: Callable[[], None], clock: Clock) -> None:
        self._clock = clock
        self._folder = folder
        self._on_change = on_change
        self._runs: dict[str, Run] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._one_at_a_time = {kind: asyncio.Lock() for kind in JobKind}
        self._leftovers = list(folder.glob("*"))  # of the last time that the daemon ran

    def submit(self, kind: JobKind, task_ids: list[str], work: Work, job_id: str = "") -> Job:
        if len(self._tasks) >= MAX_UNFINISHED:
            message = Text("{max_unfinished} jobs are waiting already")
            raise ConflictError("too_many_jobs", message.format(max_unfinished=MAX_UNFINISHED))
        job = Job(id=job_id or uuid4().hex[:12], kind=kind, task_ids=task_ids)
        run = self._runs[job.id] = Run(job, self._folder / job.id, self._clock)
        task = self._tasks[job.id] = asyncio.create_task(self._carry_out(run, work))
        task.add_done_callback(lambda _: self._end(run, task))
        return job

    def get(self, job_id: str) -> Job:
        if job_id not in self._runs:
            message = Text("There is no job {job_id}. Jobs are forgotten after a day, or a restart")
            raise NotFoundError("job_not_found", message.format(job_id=job_id))
        return self._runs[job_id].job

    def newest_first(self) -> list[Job]:
        return [run.job for run in reversed(self._runs.values())]

    def is_running(self, kind: JobKind) -> bool:
        return self._one_at_a_time[kind].locked()

    async def wait(self, job_id: str) -> Job:
        """Answers once the job has ended."""
        self.get(job_id)
        run = self._runs[job_id]
        if task := self._tasks.get(job_id):
            await asyncio.wait([task])
        return run.job

    async def cancel(self, job_id: str) -> Job:
        """Answers once the work has stopped. A job that has ended stays as it is."""
        if task := self._tasks.get(job_id):
            task.cancel()
        return await self.wait(job_id)

    async def cancel_all(self) -> None:
        await asyncio.gather(*map(self.cancel, list(self._tasks)))

    @contextmanager
    def reading(self, job_id: str) -> Iterator[Path]:
        """The job's folder, which does not expire meanwhile."""
        run = self._runs[job_id]
        run.readers += 1
        try:
            yield run.folder
            run.fetched = True
        finally:
            run.readers -= 1

    async def expire(self, now_s: float, disk_is_short: bool = False) -> None:
        """Forgets old jobs, and removes the folders that nobody can download any more."""
        folders, self._leftovers = self._leftovers, []
        ended = [(r, now_s - r.ended_s) for r in self._runs.values() if r.ended_s is not None]
        for rank, (run, age_s) in enumerate(reversed(ended)):
            forgotten = age_s > KEEP_S or rank >= MAX_FINISHED
            in_the_way = disk_is_short and (run.fetched or age_s > KEEP_WHEN_SHORT_S)
            if not run.readers and (forgotten or in_the_way or not run.job.download):
                run.update(download=None)
                folders.append(run.folder)
                if forgotten:
                    del self._runs[run.job.id]
        await asyncio.to_thread(_remove, folders)

    async def _carry_out(self, run: Run, work: Work) -> None:
        async with self._one_at_a_time[run.job.kind]:
            run.update(state=JobState.RUNNING)
            self._on_change()
            await work(run)

    def _end(self, run: Run, task: asyncio.Task[None]) -> None:
        if task.cancelled():
            run.update(state=JobState.CANCELLED)
        elif error := task.exception():
            run.update(state=JobState.FAILED, error=explain(error, f"The {run.job.kind}"))
        else:
            run.update(state=JobState.DONE, progress=1)
        run.update(seconds_left=None, resumes_in_s=None)
        run.ended_s = self._clock.now_s()
        del self._tasks[run.job.id]
        self._on_change()


def explain(error: BaseException, subject: str) -> Finding:
    """Logs a failure of background work, and says what a user should know of it."""
    if isinstance(error, UmiError):
        why = Finding(code=error.code, message=error.message)
    elif isinstance(error, OSError):
        why = Finding(
            code="disk_failed", message=Text.in_context("disk failed", "{reason}", reason=error)
        )
    else:
        log.error("%s met a bug", subject, exc_info=error)
        return Finding(code="internal_error", message=Text("See the daemon's log."))
    log.warning("%s failed: %s", subject, why.message)
    return why


def _remove(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
