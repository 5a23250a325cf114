"""Makes attempts until enough are saved. Only one that ran to its end and succeeded is kept."""

import random
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

from umi_daemon.client import Client, ClientError, Episode, Take
from umi_daemon.collect.interrupts import Interrupted, Interrupts, Reason
from umi_daemon.collect.script import Attempt, Script, describe_exception
from umi_daemon.model.errors import ConflictError

CUT_SHORT = {
    "take_limit": "an attempt outlasted the project's max_take_minutes; raise that limit",
    "disk_nearly_full": "the disk is almost full; archive or delete episodes",
}
CUT_SHORT_NOTE = "A limit stopped this take before its attempt had ended."
UNFOLLOWED = "robot_cannot_follow"


@dataclass(frozen=True)
class BatchOptions:
    task_id: str | None  # None for a dry run
    episodes: int
    retries: int  # for each episode
    time_limit_s: float | None
    speeds: tuple[float, float]
    seed: int
    strict: bool  # a failed subtask fails its attempt


class _FailedError(Exception):
    pass


class Batch:
    def __init__(
        self, client: Client, script: Script, options: BatchOptions, report: Callable[[str], None]
    ) -> None:
        self.succeeded = self.failed = self.suspect = 0
        self._client = client
        self._script = script
        self._options = options
        self._report = report

    def run(self, interrupts: Interrupts) -> None:
        """Raises when it cannot go on. What was saved stays saved."""
        options = self._options
        number = failures_in_a_row = 0
        saved: list[Episode] = []
        while self.succeeded < options.episodes and not interrupts.ending:
            generator = random.Random(f"{options.seed}/{number}")  # whatever earlier attempts drew
            attempt = Attempt(self._client, number, generator.uniform(*options.speeds), generator)
            heading = f"attempt {number} at {attempt.speed:.2f}x"
            number += 1
            try:
                self._reset(attempt, interrupts)
                episode = self._record(attempt, interrupts)
            except Interrupted:
                self._report(f"{heading}: dropped")
            except _FailedError as failure:
                self.failed += 1
                failures_in_a_row += 1
                self._report(f"{heading}: failed: {failure}")
                if failures_in_a_row > options.retries:
                    message = f"gave up after {failures_in_a_row} failed attempts in a row"
                    raise ConflictError("too_many_failures", f"{message}: {failure}") from None
            else:
                self.succeeded += 1
                self.suspect += bool(episode and episode.flags)
                failures_in_a_row = 0
                self._report(f"{heading}: {_outcome(episode)}")
                saved += [episode] if episode else []
        self._report_verdicts(saved)

    def _report_verdicts(self, saved: list[Episode]) -> None:
        """At the end, so that no attempt waits for the target arm's verdict on the one before."""
        if not (saved and self._client.status().get("arm_verdict")):
            return
        try:
            self._client.wait_for_verdict(saved[-1])
        except ClientError as error:
            self._report(error.message)
        at_the_stop = {episode.id: episode.flags for episode in saved}
        for episode in self._client.episodes(self._options.task_id, flag=UNFOLLOWED):
            if episode.id in at_the_stop:
                self.suspect += not at_the_stop[episode.id]
                why = episode.flags[UNFOLLOWED]
                self._report(f"episode {episode.number}: the target arm cannot follow: {why}")

    def _reset(self, attempt: Attempt, interrupts: Interrupts) -> None:
        """Nobody knows the scene after a broken reset, so the robot must not try again."""
        try:
            with interrupts.allowed():
                self._script.reset(attempt)
        except Exception as error:
            raise ConflictError("reset_failed", describe_exception(error)) from None

    def _record(self, attempt: Attempt, interrupts: Interrupts) -> Episode | None:
        if self._options.task_id:
            attempt.take = self._client.episode(self._options.task_id)
        try:
            with attempt.take or nullcontext():
                self._perform(attempt, interrupts)
        except ClientError as error:  # the save
            if error.code == "not_listed_yet":  # it is saved, but the disk is in trouble
                raise
            raise _FailedError(error.message) from None
        finally:
            if attempt.take:
                self._end_run_if_cut_short(attempt.take)
        if attempt.take and not attempt.take.episode:
            raise _FailedError("the script discarded it")
        if attempt.take and attempt.edits:
            return self._client.change(attempt.take.id, **attempt.edits)
        return attempt.take.episode if attempt.take else None

    def _end_run_if_cut_short(self, take: Take) -> None:
        """The attempt's end is not in its take, and the next attempt would meet the same limit."""
        if take.stopped_by:
            if take.episode:
                self._client.review(take.id, passed=False, note=CUT_SHORT_NOTE)
            cause = CUT_SHORT[take.stopped_by]
            raise ConflictError(take.stopped_by, f"{cause}. Its take is kept, marked as failed")

    def _perform(self, attempt: Attempt, interrupts: Interrupts) -> None:
        limit_s = self._options.time_limit_s
        try:
            with interrupts.allowed(limit_s):
                self._script.run(attempt)
                succeeded = bool(self._script.succeeded(attempt))
        except Interrupted as interruption:
            if interruption.reason is Reason.TIME_UP:
                raise _FailedError(f"over the time limit of {limit_s:g} s") from None
            raise
        except Exception as error:
            raise _FailedError(describe_exception(error)) from None
        if not succeeded:
            raise _FailedError("the success check said no")
        if self._options.strict and attempt.failed_subtasks:
            raise _FailedError(f"subtask {attempt.failed_subtasks[0]} failed")


def _outcome(episode: Episode | None) -> str:
    if episode is None:
        return "succeeded"
    flags = f", but suspect: {'; '.join(episode.flags.values())}" if episode.flags else ""
    return f"saved as episode {episode.number} ({episode.duration_s:.1f} s){flags}"
