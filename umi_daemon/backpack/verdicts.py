"""The verdict on the newest take, while the operator can still do it again.

It has a child of its own, which is never paused, and which stays loaded for as long as the
selected project has a target arm. What the status shows follows every later change of the take,
the arm and the placement.
"""

import asyncio
from asyncio import to_thread
from collections import deque
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from umi_daemon.backpack.arm_models import ArmVerdict, VerdictState
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode
from umi_daemon.catalog.project_arm import ProjectArm
from umi_daemon.control.controller import Controller
from umi_daemon.control.feedback import Feedback
from umi_daemon.control.machine import State
from umi_daemon.control.selection import Selection
from umi_daemon.control.verdict_voice import NOT_JUDGED, VerdictVoice, fixed_prompts
from umi_daemon.jobs.arm_work import Judgement, load_solver
from umi_daemon.jobs.judging import FAILURES, Judging
from umi_daemon.jobs.proposals import Proposal
from umi_daemon.jobs.runner import explain
from umi_daemon.jobs.selection import USABLE
from umi_daemon.model.arm_words import SaidTrouble, trouble_words
from umi_daemon.model.errors import NotFoundError
from umi_daemon.model.text import Text, sentences
from umi_daemon.processes.pool import KEEP_IDLE_S, ProcessPool

MESSAGES = {
    VerdictState.PENDING: Text("Checking episode {number} against the target arm…"),
    VerdictState.FOLLOWS: Text("The target arm can follow episode {number}."),
    VerdictState.CANNOT_FOLLOW: Text("The target arm cannot follow episode {number}: {why}."),
    VerdictState.NO_PLACEMENT: Text(
        "Episode {number} is not checked yet, as the target arm has no placement."
    ),
    VerdictState.NOT_JUDGED: Text("Episode {number} could not be checked: {why}"),
}
MAY_MOVE = Text("The placement may still move, and the verdict with it.")


@dataclass
class _Saved:
    episode: Episode  # as it was last read
    voice: VerdictVoice
    hold: ExitStack = field(default_factory=ExitStack)  # on the background work, until its verdict
    # All that a person may change, as it was at the stop. Who changes it needs no voice.
    chosen: object = None
    basis: object = None  # what `judgement` is of
    judgement: Judgement | None = None


class Verdicts:
    def __init__(
        self,
        catalog: Catalog,
        selection: Selection,
        controller: Controller,
        feedback: Feedback,
        judging: Judging,
        pool: ProcessPool,
    ) -> None:
        self._catalog = catalog
        self._selection = selection
        self._feedback = feedback
        self._judging = judging
        self._pool = pool
        self._unjudged: deque[_Saved] = deque()
        self._newest: _Saved | None = None
        self._wake = asyncio.Event()
        self.current: ArmVerdict | None = None
        controller.on_saved(self._saved)
        controller.on_state(self._entered)
        selection.on_refresh(self._wake.set)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._pool.run())
            while True:
                self._wake.clear()
                if self._newest and not self._unjudged:
                    await self._attempt(self._newest)
                while self._unjudged:
                    with (take := self._unjudged.popleft()).hold:
                        await self._attempt(take)
                await self._keep_ready()
                with suppress(TimeoutError):
                    async with asyncio.timeout(KEEP_IDLE_S / 2):
                        await self._wake.wait()

    def _saved(self, episode: Episode) -> None:
        if self._newest:
            self._newest.voice.is_last = False
        self._newest = self.current = None
        target, arm = self._selection.target, self._selection.arm
        if target and arm and episode.state in USABLE:
            half_said = not (episode.flags or episode.stopped_by)
            voice = VerdictVoice(self._feedback, episode.number, half_said)
            self._newest = take = _Saved(episode, voice, chosen=_chosen(episode, arm))
            take.hold.enter_context(self._judging.holding(target.project.id))
            self._unjudged.append(take)
            self._show(take, VerdictState.PENDING)
            self._wake.set()

    def _entered(self, state: State) -> None:
        if self._newest:
            self._newest.voice.entered(state)

    async def _keep_ready(self) -> None:
        """The pool ends a child that has had no call for a while."""
        self._feedback.also_warm(fixed_prompts() if self._selection.arm else [])
        if self._selection.arm:
            with suppress(*FAILURES):  # a verdict will meet the same, and say so
                await self._pool.call(load_solver)

    async def _attempt(self, take: _Saved) -> None:
        try:
            while not await self._bring_up_to_date(take):
                take.basis = None
        except NotFoundError:  # it was deleted
            self._withdraw(take)
        except FAILURES as error:
            why = explain(error, f"Checking episode {take.episode.id} against its target arm")
            self._show(take, VerdictState.NOT_JUDGED, why.message)
            take.voice.finish(NOT_JUDGED)

    async def _bring_up_to_date(self, take: _Saved) -> bool:
        """False if it has to be looked at again."""
        take.episode, project_id, arm = await to_thread(self._read, take.episode.id)
        if arm is None or take.episode.state not in USABLE:
            self._withdraw(take)
        elif proposal := await to_thread(self._first_proposal, project_id, arm):
            take.basis = None
            self._show(take, VerdictState.PENDING)
            await self._judging.place(project_id, arm, proposal, self._pool, quick=True)
            return False
        elif arm.placement is None:
            take.basis = None
            self._show(take, VerdictState.NO_PLACEMENT)
            take.voice.finish(NOT_JUDGED)  # as the usual prompt says that the arm can follow
        elif take.basis != (basis := (arm.key, take.episode.trim)):
            take.basis, take.judgement = basis, None
            self._show(take, VerdictState.PENDING)
            found = await self._judging.judge(arm, [take.episode.id], self._pool)
            if (judgement := found.get(take.episode.id)) is None:  # a change overtook it
                return False
            take.judgement = judgement
            self._show_judgement(take, judgement, arm)
            if take.chosen == _chosen(take.episode, arm):
                _say(take.voice, judgement)
        elif take.judgement:  # it may have another number, or the placement be fixed
            self._show_judgement(take, take.judgement, arm)
        return True

    def _read(self, episode_id: str) -> tuple[Episode, str, ProjectArm | None]:
        episode = self._catalog.episodes.get(episode_id)
        project_id = self._catalog.tasks.get(episode.task_id).project_id
        return episode, project_id, self._catalog.arms.get(project_id)

    def _first_proposal(self, project_id: str, arm: ProjectArm) -> Proposal | None:
        """A verdict waits only if no take is left that the placement is from, as after a redo."""
        proposal = None if arm.settled else self._judging.proposal(project_id, arm)[0]
        if proposal is None or proposal.arm.fixed:  # a search over many takes would hold it up
            return None
        return proposal if arm.placed_from.keys().isdisjoint(proposal.takes) else None

    def _withdraw(self, take: _Saved) -> None:
        take.basis = take.chosen = None
        if take is self._newest:
            self.current = None

    def _show_judgement(self, take: _Saved, judgement: Judgement, arm: ProjectArm) -> None:
        if judgement.problem:
            self._show(take, VerdictState.NOT_JUDGED, judgement.problem)
        elif trouble := judgement.gravest:
            self._show(take, VerdictState.CANNOT_FOLLOW, trouble_words(trouble), not arm.settled)
        else:
            self._show(take, VerdictState.FOLLOWS, provisional=not arm.settled)

    def _show(
        self, take: _Saved, state: VerdictState, why: str = "", provisional: bool = False
    ) -> None:
        if take is not self._newest:
            return
        episode, cannot = take.episode, state is VerdictState.CANNOT_FOLLOW
        message = MESSAGES[state].format(number=episode.number, why=why)
        self.current = ArmVerdict(
            episode_id=episode.id,
            task_id=episode.task_id,
            number=episode.number,
            state=state,
            message=sentences(message, MAY_MOVE) if provisional and cannot else message,
            troubles=[
                SaidTrouble.of(each)
                for each in (take.judgement.troubles if cannot and take.judgement else ())
            ],
            provisional=provisional,
        )


def _chosen(episode: Episode, arm: ProjectArm) -> object:
    return episode.task_id, episode.trim, arm.options, arm.urdf


def _say(voice: VerdictVoice, judgement: Judgement) -> None:
    if judgement.problem:
        voice.finish(NOT_JUDGED)
    elif judgement.gravest:
        voice.cannot_follow(judgement.gravest)
    else:
        voice.follows()
