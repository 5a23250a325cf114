"""Feeds events to the state machine and carries out its effects.

A transition is instant. An effect that takes time runs as a task, and ends by sending the next
event. Whoever asked waits for that task without owning it, so a client that hangs up can never
cut a save short.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.records import Episode
from umi_daemon.control import notices
from umi_daemon.control.feedback import Feedback
from umi_daemon.control.filing import Filing
from umi_daemon.control.interruptions import lost_device, lost_to_fault
from umi_daemon.control.lights import Cue, resting_light
from umi_daemon.control.machine import BUTTONS, TIMEOUTS_S, Effect, Event, State, step
from umi_daemon.control.messages import Prompt, Refusal
from umi_daemon.control.selection import Selection
from umi_daemon.control.starter import RefusedError, Starter
from umi_daemon.control.take import StartOptions, Take
from umi_daemon.devices.rig import Rig
from umi_daemon.model.episode import Discard, DiscardReason
from umi_daemon.model.errors import ConflictError, NotFoundError, UmiError
from umi_daemon.model.samples import ButtonPress, Fault, Mark, Sample
from umi_daemon.model.settings import CaptureSettings

log = logging.getLogger(__name__)

WATCH_EVERY_S = 0.1
STALL_S = 0.5

T = TypeVar("T")
Outcome = Take | Episode | UmiError | None


@dataclass(frozen=True)
class Command:
    """An event, with whatever its effect needs to know."""

    event: Event
    options: StartOptions = field(default_factory=StartOptions)
    mark: Mark | None = None
    discard: Discard | None = None
    score: float | None = None
    holds_lease: bool = False


class Controller:
    def __init__(
        self, rig: Rig, catalog: Catalog, selection: Selection, starter: Starter, feedback: Feedback
    ) -> None:
        self._rig = rig
        self._catalog = catalog
        self._selection = selection
        self._starter = starter
        self._feedback = feedback
        self._tasks = asyncio.TaskGroup()
        self._work: asyncio.Task[Outcome] | None = None  # of `starting` or `saving`
        self._filing: asyncio.Task[None] | None = None  # of the newest take
        self._timeout: asyncio.TimerHandle | None = None
        self._editing = asyncio.Lock()
        self._doomed: Episode | None = None  # whose deletion awaits confirmation
        self._listeners: list[Callable[[State], None]] = []
        self.state = State.STANDBY
        self.take: Take | None = None
        self.refusal: notices.Refused | None = None
        self.incident: notices.Incident | None = None

    async def run(self) -> None:
        async with self._tasks:
            self._rig.subscribe(self._on_sample)
            self._rig.on_press = self.press
            while True:
                slept_s = time.monotonic()
                await asyncio.sleep(WATCH_EVERY_S)
                # After a stall of our own, what the devices sent is still waiting to be read.
                if time.monotonic() - slept_s < STALL_S:
                    self._watch(time.monotonic_ns())

    async def shut_down(self) -> None:
        """Closes an open take properly."""
        self._rig.on_press = lambda press: None
        self._interrupt(Discard(reason=DiscardReason.DAEMON_STOPPED))
        while self._work and not self.state.between_takes:
            if self.state is State.STARTING:
                self._send(Command(Event.CANCEL))
            await asyncio.wait([self._work])

    def on_state(self, listener: Callable[[State], None]) -> None:
        self._listeners.append(listener)

    # Commands

    def press(self, press: ButtonPress) -> None:
        if event := BUTTONS.get((press.side, press.gesture)):
            mark = Mark(capture_ns=press.pressed_ns, arrival_ns=time.monotonic_ns())
            self._send(Command(event, mark=mark))

    async def start(self, options: StartOptions, redo: bool = False) -> Take:
        if self._work and self.state is State.SAVING:
            await asyncio.wait([self._work])
        if not self._send(Command(Event.REDO if redo else Event.START, options)):
            raise self._busy()
        return await self._outcome(Take)

    async def stop(self, score: float | None = None, holds_lease: bool = False) -> Episode:
        was_recording = self.state is State.RECORDING
        self._send(Command(Event.STOP, score=score, holds_lease=holds_lease))
        if not was_recording:
            raise _not_recording()
        return await self._outcome(Episode)

    async def cancel(self) -> None:
        if not self._send(Command(Event.CANCEL)):
            raise _not_recording()
        if self._work:
            await asyncio.wait([self._work])

    def mark(self, name: str, succeeded: bool) -> None:
        now_ns = time.monotonic_ns()
        mark = Mark(capture_ns=now_ns, arrival_ns=now_ns, name=name, succeeded=succeeded)
        if not self._send(Command(Event.MARK, mark=mark)):
            raise _not_recording()

    def current_take(self, episode_id: str | None) -> Take:
        """The take being recorded. A script names its own, so as never to touch another's."""
        take = self.take if self.state is State.RECORDING else None
        if take is None or episode_id not in (None, take.header.id):
            ended = self.incident if self.incident and self.incident.id == episode_id else None
            raise ConflictError(ended.code, ended.message) if ended else _not_recording()
        return take

    @asynccontextmanager
    async def between_takes(self) -> AsyncIterator[None]:
        """For changes that are refused during a take. A start waits until they are done."""
        async with self._editing:
            if not self.state.between_takes:
                raise self._busy()
            self._send(Command(Event.CANCEL))  # the episode to delete may no longer be the last
            yield
            await self._selection.refresh()

    def _busy(self) -> ConflictError:
        return ConflictError("busy", f"Not possible while {self.state.shown}.")

    async def _outcome(self, kind: type[T]) -> T:
        work = self._work
        assert work
        await asyncio.wait([work])
        outcome = None if work.cancelled() else work.result()
        if isinstance(outcome, kind):
            return outcome
        if isinstance(outcome, UmiError):
            raise outcome
        raise ConflictError("abandoned", "The start was abandoned.")

    # The machine

    def _send(self, command: Command) -> bool:
        transition = step(self.state, command.event)
        if transition is None:
            return False
        state, effect = transition
        if state is not self.state:
            self._enter(state)
        if effect:
            self._carry_out(effect, command)
        self._show_state()
        return True

    def _enter(self, state: State) -> None:
        self.state = state
        if self._timeout:
            self._timeout.cancel()
        if state in TIMEOUTS_S:
            timed_out = Command(Event.TIMED_OUT)
            loop = asyncio.get_running_loop()
            self._timeout = loop.call_later(TIMEOUTS_S[state], self._send, timed_out)
        for listener in self._listeners:
            listener(state)

    def _carry_out(self, effect: Effect, command: Command) -> None:
        match effect:
            case Effect.CHECK_GATES:
                self._begin(self._try_to_start(command.options, command.event is Event.REDO))
            case Effect.ABANDON_START:
                assert self._work
                self._work.cancel()
            case Effect.REFUSE_START:
                self._feedback.cue(Cue.START_REFUSED)
            case Effect.OPEN_EPISODE:
                self._open()
            case Effect.MARK_SUBTASK:
                assert self.take and command.mark
                self.take.add(command.mark)
                self._feedback.tone()
            case Effect.CLOSE_EPISODE:
                self._begin(self._save(self._end_take(), time.monotonic_ns(), command))
            case Effect.DROP_EPISODE:
                self._begin(self._drop(self._end_take()))
            case Effect.ASK_TO_DELETE:
                self._doomed = self._last_episode()
                if self._doomed is None:
                    self._send(Command(Event.NOTHING_TO_DELETE))
            case Effect.DELETE_EPISODE:
                assert self._doomed
                self._tasks.create_task(self._delete_by_button(self._doomed))
            case Effect.REFUSE_ACTION:
                self._feedback.cue(Cue.ACTION_REFUSED)

    def _begin(self, work: Coroutine[None, None, Outcome]) -> None:
        self._work = self._tasks.create_task(work)

    # Effects

    async def _try_to_start(self, options: StartOptions, redo: bool) -> Take | UmiError:
        try:
            async with self._editing:
                await self._selection.refresh()
                replaced = self._last_episode() if redo else None
                if redo and self._selection.target and not replaced:
                    raise RefusedError("no_episode", Refusal.NOTHING_TO_REDO.value)
                take = self.take = await self._starter.begin(options, redo)
        except RefusedError as refusal:
            log.info("Start refused (%s): %s", refusal.code, refusal)
            self.refusal = notices.refused(refusal.code, refusal.text)
            self._feedback.say(refusal.text)
            self._send(Command(Event.GATES_FAILED))
            return refusal
        self._send(Command(Event.GATES_PASSED))
        if replaced and (failure := await self._delete(replaced)):
            if self.take is take:  # or else the bad take would be counted beside its replacement
                self._send(Command(Event.CANCEL))
            return failure
        return take

    def _open(self) -> None:
        assert self.take
        for packet in self._rig.headset.video_preroll():
            self.take.add(packet)
        self._rig.subscribe(self.take.add)
        self._rig.headset.hold(True)
        self.refusal = self.incident = None
        self._feedback.say(Prompt.STARTED.value)
        log.info("Recording %s", self.take.path)

    def _end_take(self) -> Take:
        assert self.take
        self._rig.unsubscribe(self.take.add)
        self._rig.headset.hold(False)
        return self.take

    async def _save(self, take: Take, stopped_ns: int, command: Command) -> Episode | UmiError:
        discard = command.discard
        if take.empty:
            await self._drop(take)
            self._feedback.cue(Cue.ACTION_REFUSED)
            return ConflictError("empty_take", "The robot sent no qpos, so nothing was saved.")
        if take.leased and not (discard or command.holds_lease):
            discard = Discard(reason=DiscardReason.STOPPED_BY_HAND)
        result = await take.recorder.finish(stopped_ns, discard, command.score)
        self._feedback.announce(result)
        if result.discard:
            self.incident = notices.incident(take.header.id, result.discard)
            log.warning(
                "Discarded %s: %s %s", take.path, self.incident.message, self.incident.detail
            )
        else:
            log.info("Saved %s, flags: %s", take.path, [str(flag.code) for flag in result.flags])
        outcome = await self._index(take, result.discard)
        self._file_closed()
        return outcome

    async def _index(self, take: Take, discard: Discard | None) -> Episode | UmiError:
        filing = Filing(self._catalog, take, discard)

        async def file() -> None:
            await filing.run(lambda: self.take in (None, take))
            await self._selection.refresh()

        self._filing = self._tasks.create_task(file())
        outcome = await filing.first_outcome()
        if isinstance(outcome, Episode):
            await self._filing
        return outcome

    async def _drop(self, take: Take) -> None:
        await take.recorder.cancel()
        log.info("Cancelled %s", take.path)
        self._file_closed()

    def _file_closed(self) -> None:
        self.take = None
        self._send(Command(Event.FILE_CLOSED))

    async def _delete_by_button(self, episode: Episode) -> None:
        async with self._editing:  # the next start must find the room that this makes
            if await self._delete(episode):
                self._send(Command(Event.NOTHING_TO_DELETE))

    async def _delete(self, episode: Episode) -> ConflictError | None:
        failure = None
        try:
            with suppress(NotFoundError):
                await asyncio.to_thread(self._catalog.episodes.delete, episode.id)
        except (UmiError, OSError) as error:
            message = f"Episode {episode.number} was not deleted: {error}"
            log.error("%s", message)
            failure = ConflictError("disk_failed", message)
        await self._selection.refresh()
        return failure

    def _last_episode(self) -> Episode | None:
        """None while the newest take is not listed: the operator does not mean the one before."""
        if self._filing and not self._filing.done():
            return None
        return self._selection.target.last_episode if self._selection.target else None

    # Watching the rig

    def _on_sample(self, sample: Sample) -> None:
        if isinstance(sample, Fault) and self.take:
            # Soon, not now: the take must record this fault before it ends.
            discard = lost_to_fault(sample, self.take.header.settings)
            asyncio.get_running_loop().call_soon(self._interrupt, discard)

    def _watch(self, now_ns: int) -> None:
        if self.take and self.state is State.RECORDING:
            lost = self._lost_device(now_ns, self.take.header.settings)
            self._interrupt(lost or self.take.trouble(now_ns))
        elif self.incident and self.incident.awaits_devices:
            recovered = self._lost_device(now_ns, self._selection.settings) is None
            self.incident = self.incident.model_copy(update={"recovered": recovered})
        self._show_state()

    def _lost_device(self, now_ns: int, settings: CaptureSettings) -> Discard | None:
        rig = self._rig
        return lost_device(rig.grippers.status(now_ns), rig.headset.status(now_ns), settings)

    def _interrupt(self, discard: Discard | None) -> None:
        if discard:
            self._send(Command(Event.INTERRUPTED, discard=discard))

    def _show_state(self) -> None:
        grippers = self._rig.grippers.status(time.monotonic_ns()).values()
        handheld = not self._selection.settings.robot
        gripper_gone = handheld and not all(gripper.streaming for gripper in grippers)
        take_failed = self.incident is not None and not self.incident.recovered
        self._feedback.rest(resting_light(self.state, gripper_gone, take_failed))


def _not_recording() -> ConflictError:
    return ConflictError("not_recording", "No such take is being recorded.")
