"""Makes attempts until enough are saved. Only one that ran to its end and succeeded is kept."""

import random
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field

from umi_daemon.client import Client, ClientError, Episode, Take
from umi_daemon.collect.interrupts import Interrupted, Interrupts, Request
from umi_daemon.collect.script import Attempt, Script, describe_exception
from umi_daemon.model.errors import ConflictError

CUT_SHORT = {
    "take_limit": "an attempt outlasted the project's max_take_minutes; raise that limit",
    "disk_nearly_full": "the disk is almost full; archive or delete episodes",
}
CUT_SHORT_NOTE = "A limit stopped this take before its attempt had ended."


@dataclass(frozen=True)
class Plan:
    task_id: str | None  # None for a dry run
    episodes: int
    retries: int  # for each episode
    time_limit_s: float | None
    speeds: tuple[float, float]
    seed: int
    strict: bool  # a failed subtask fails its attempt


@dataclass
class Tally:
    succeeded: int = 0
    failed: int = 0
    episodes: list[Episode] = field(default_factory=list)


class _FailedError(Exception):
    pass


class Batch:
    def __init__(
        self, client: Client, script: Script, plan: Plan, tell: Callable[[str], None]
    ) -> None:
        self.tally = Tally()
        self._client = client
        self._script = script
        self._plan = plan
        self._tell = tell

    def run(self, interrupts: Interrupts) -> None:
        """Raises when it cannot go on. What was saved stays saved."""
        plan, tally = self._plan, self.tally
        number = failures_in_a_row = 0
        while tally.succeeded < plan.episodes and not interrupts.ending:
            chance = random.Random(f"{plan.seed}/{number}")  # whatever earlier attempts drew
            attempt = Attempt(self._client, number, chance.uniform(*plan.speeds), chance)
            heading = f"attempt {number} at {attempt.speed:.2f}x"
            number += 1
            try:
                self._reset(attempt, interrupts)
                episode = self._record(attempt, interrupts)
            except Interrupted:
                self._tell(f"{heading}: dropped")
            except _FailedError as failure:
                tally.failed += 1
                failures_in_a_row += 1
                self._tell(f"{heading}: failed: {failure}")
                if failures_in_a_row > plan.retries:
                    message = f"gave up after {failures_in_a_row} failed attempts in a row"
                    raise ConflictError("too_many_failures", f"{message}: {failure}") from None
            else:
                tally.succeeded += 1
                tally.episodes += [episode] if episode else []
                failures_in_a_row = 0
                self._tell(f"{heading}: {_verdict(episode)}")

    def _reset(self, attempt: Attempt, interrupts: Interrupts) -> None:
        """Nobody knows the scene after a broken reset, so the robot must not try again."""
        try:
            with interrupts.allowed():
                self._script.reset(attempt)
        except Exception as error:
            raise ConflictError("reset_failed", describe_exception(error)) from None

    def _record(self, attempt: Attempt, interrupts: Interrupts) -> Episode | None:
        if self._plan.task_id:
            attempt.take = self._client.episode(self._plan.task_id)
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
        return attempt.take.episode if attempt.take else None

    def _end_run_if_cut_short(self, take: Take) -> None:
        """The attempt's end is not in its take, and the next attempt would meet the same limit."""
        if take.stopped_by:
            if take.episode:
                self._client.review(take.id, passed=False, note=CUT_SHORT_NOTE)
            cause = CUT_SHORT[take.stopped_by]
            raise ConflictError(take.stopped_by, f"{cause}. Its take is kept, marked as failed")

    def _perform(self, attempt: Attempt, interrupts: Interrupts) -> None:
        try:
            with interrupts.allowed(self._plan.time_limit_s):
                self._script.run(attempt)
                succeeded = bool(self._script.succeeded(attempt))
        except Interrupted as interruption:
            if interruption.request is Request.TIME_UP:
                raise _FailedError(
                    f"over the time limit of {self._plan.time_limit_s:g} s"
                ) from None
            raise
        except Exception as error:
            raise _FailedError(describe_exception(error)) from None
        if not succeeded:
            raise _FailedError("the success check said no")
        if self._plan.strict and attempt.failed_subtasks:
            raise _FailedError(f"subtask {attempt.failed_subtasks[0]} failed")


def _verdict(episode: Episode | None) -> str:
    if episode is None:
        return "succeeded"
    doubts = f", but suspect: {'; '.join(episode.flags.values())}" if episode.flags else ""
    return f"saved as episode {episode.number} ({episode.duration_s:.1f} s){doubts}"
