"""Feeds events to the state machine and carries out its effects.

A transition is instant. An effect that takes time runs as a task, and ends by sending the next
event. Whoever asked waits for that task without owning it, so a client that hangs up can never
cut a save short.

Nothing here deletes a redo's earlier take. The new take's file names it, and the catalog moves it
to the trash once that file is saved.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import MAX_SUBTASKS, Episode
from umi_daemon.control import limits, notices
from umi_daemon.control.commands import BY_BUTTON, Command, StopOptions
from umi_daemon.control.feedback import Feedback
from umi_daemon.control.incidents import Incidents
from umi_daemon.control.last_samples import stop_take
from umi_daemon.control.lights import Cue
from umi_daemon.control.listing import Listing
from umi_daemon.control.machine import BUTTONS, TIMEOUTS_S, Effect, Event, State, step
from umi_daemon.control.messages import LIMITS, TOO_MANY_MARKS, Prompt
from umi_daemon.control.selection import Selection
from umi_daemon.control.starter import Starter, StartRefusedError
from umi_daemon.control.take import EpisodeName, StartOptions, Take
from umi_daemon.devices.rig import Rig
from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.model.clock import Clock
from umi_daemon.model.episode import Discard, DiscardReason, EpisodeResult, Limit
from umi_daemon.model.errors import ConflictError, NotFoundError, UmiError
from umi_daemon.model.samples import ButtonPress, Mark, Sample
from umi_daemon.model.text import Text

log = logging.getLogger(__name__)

PRESS_ERROR_NS = 100 * MILLISECOND_NS  # a button has no clock, so a press is dated by its report
HOLD_NS = 1000 * MILLISECOND_NS  # no hold is reported later than this after its press

T = TypeVar("T")
Outcome = Take | Episode | UmiError | None


class Controller:
    def __init__(
        self,
        rig: Rig,
        catalog: Catalog,
        selection: Selection,
        starter: Starter,
        feedback: Feedback,
        clock: Clock,
    ) -> None:
        self._clock = clock
        self._rig = rig
        self._catalog = catalog
        self._selection = selection
        self._starter = starter
        self._feedback = feedback
        self._tasks = asyncio.TaskGroup()
        self._work: asyncio.Task[Outcome] | None = None  # of `starting` or `saving`
        self._listing: asyncio.Task[None] | None = None  # of the newest take
        self._timeout: asyncio.TimerHandle | None = None
        self._editing = asyncio.Lock()
        self._asked_about: Episode | None = None  # by the last question whether to delete
        self._shutting_down = False
        self._listeners: list[Callable[[State], None]] = []
        self._saved_listeners: list[Callable[[Episode], None]] = []
        self.on_let_in: Callable[[], None] = lambda: None
        self.state = State.STANDBY
        self.take: Take | None = None
        self.refusal: notices.Refused | None = None
        self.incidents = Incidents(starter.config.data_dir, catalog)
        self.auto_stop: notices.AutoStop | None = None

    @property
    def recording(self) -> Take | None:
        """Unlike `take`, none while it is being saved."""
        return self.take if self.state is State.RECORDING else None

    @property
    def to_delete(self) -> Episode | None:
        """The episode whose deletion awaits confirmation."""
        return self._asked_about if self.state is State.CONFIRM_DELETE else None

    async def run(self) -> None:
        async with self._tasks:
            self._rig.on_press = self.press
            if cut := self.incidents.current:
                self._feedback.explain(Discard(reason=DiscardReason(cut.code), detail=cut.detail))
            await self.incidents.run()

    async def shut_down(self) -> None:
        """Closes an open take properly."""
        self._shutting_down = True
        self._rig.on_press = lambda press: None
        self.interrupt(Discard(reason=DiscardReason.DAEMON_STOPPED))
        while self._work and not self.state.between_takes:
            if self.state is State.STARTING:
                self._send(Command(Event.CANCEL))
            await asyncio.wait([self._work])
        await self.incidents.flush()

    def on_state(self, listener: Callable[[State], None]) -> None:
        self._listeners.append(listener)

    def on_saved(self, listener: Callable[[Episode], None]) -> None:
        """It hears of a take that is listed, even as discarded, before the stop is answered."""
        self._saved_listeners.append(listener)

    # Commands

    def press(self, press: ButtonPress) -> None:
        now_ns = self._clock.now_ns()
        if event := BUTTONS.get((press.side, press.gesture)):
            if event is Event.STOP and self._began_during(press, now_ns):
                event = Event.CANCEL  # as it would have abandoned the start, a moment earlier
            mark = Mark(capture_ns=press.pressed_ns, arrival_ns=now_ns)
            self._send(Command(event, BY_BUTTON, mark=mark))

    def interrupt(self, discard: Discard | None = None, limit: Limit | None = None) -> None:
        """Ends the take, if there is one."""
        self._send(Command(Event.INTERRUPTED, discard=discard, limit=limit))

    async def start(self, options: StartOptions, asker: str) -> Take:
        return await self._start(Command(Event.START, asker, options))

    async def redo(self, options: StartOptions, episode_id: str | None, asker: str) -> Take:
        """Without an id it means the episode that is listed last now, whatever is saved later."""
        target = self._selection.target
        if episode_id is None and target and target.last_episode:
            episode_id = target.last_episode.id
        return await self._start(Command(Event.REDO, asker, options, replaces=episode_id))

    async def stop(self, options: StopOptions, episode_id: str | None, asker: str) -> Episode:
        """A stop that names a take which a limit has saved meanwhile answers with that episode."""
        if episode_id and not self._is_recording(episode_id):
            return await self._stop_late(options, episode_id, asker)
        was_recording = self.recording is not None
        self._send(Command(Event.STOP, asker, stop=options))
        if not was_recording:
            raise _not_recording()
        return await self._outcome(Episode)

    async def cancel(self, episode_id: str | None, asker: str) -> EpisodeName | None:
        """Names the take that was dropped, unless it was only a start or a question."""
        if episode_id:
            await self.current_take(episode_id)
        take = self.take
        if not self._send(Command(Event.CANCEL, asker)):
            raise _not_recording()
        if self._work:
            await asyncio.wait([self._work])
        return EpisodeName(episode_id=take.header.id, number=take.header.number) if take else None

    async def mark(self, name: str, succeeded: bool, episode_id: str | None) -> None:
        now_ns = self._clock.now_ns()
        if not (await self.current_take(episode_id)).has_room_for_a_mark:
            raise ConflictError("too_many_marks", TOO_MANY_MARKS.format(most=MAX_SUBTASKS))
        mark = Mark(capture_ns=now_ns, arrival_ns=now_ns, name=name, succeeded=succeeded)
        self._send(Command(Event.MARK, mark=mark))

    async def current_take(self, episode_id: str | None) -> Take:
        """The take being recorded. It waits only to say what became of one that is being saved."""
        if self.recording and self._is_recording(episode_id or self.recording.header.id):
            return self.recording
        await self._until_saved(episode_id)
        raise self._why_ended(episode_id)

    @asynccontextmanager
    async def between_takes(self) -> AsyncIterator[None]:
        """For changes that are refused during a take. A start waits until they are done."""
        async with self._editing:
            if not self.state.between_takes:
                raise self._busy()
            self._send(Command(Event.CANCEL))  # the episode to delete may no longer be the last
            yield
            await self._selection.refresh()

    async def _start(self, command: Command) -> Take:
        if self._work and self.state is State.SAVING:
            await asyncio.wait([self._work])
        if self._shutting_down:
            raise ConflictError("busy", Text("Not possible while the daemon is stopping."))
        if not self._send(command):
            raise self._busy()
        return await self._outcome(Take)

    async def _stop_late(self, options: StopOptions, episode_id: str, asker: str) -> Episode:
        await self._until_saved(episode_id)
        if self.auto_stop and self.auto_stop.id == episode_id and self._newest_is_unlisted:
            message = Text("{reason} It is not listed yet.", reason=self.auto_stop.message)
            raise ConflictError("not_listed_yet", message)
        if episode := await asyncio.to_thread(
            limits.stop_late, self._catalog, episode_id, options, asker
        ):
            return episode
        raise self._why_ended(episode_id)

    def _is_recording(self, episode_id: str) -> bool:
        return self.recording is not None and self.recording.header.id == episode_id

    def _began_during(self, press: ButtonPress, now_ns: int) -> bool:
        """Whether the take began while the button was already down."""
        if not self.recording:
            return False
        started_ns = self.recording.header.started_monotonic_ns
        return now_ns - HOLD_NS < press.pressed_ns < started_ns - PRESS_ERROR_NS

    async def _until_saved(self, episode_id: str | None) -> None:
        if self._work and self.take and self.take.header.id == episode_id:
            await asyncio.wait([self._work])

    def _why_ended(self, episode_id: str | None) -> ConflictError:
        for ended in (self.incidents.current, self.auto_stop):
            if ended and ended.id == episode_id:
                return ConflictError(ended.code, ended.message)
        return _not_recording()

    def _busy(self) -> ConflictError:
        return ConflictError(
            "busy", Text("Not possible during a take. Try again once it is saved.")
        )

    async def _outcome(self, kind: type[T]) -> T:
        work = self._work
        assert work
        await asyncio.wait([work])
        outcome = None if work.cancelled() else work.result()
        if isinstance(outcome, kind):
            return outcome
        if isinstance(outcome, UmiError):
            raise outcome
        raise ConflictError("abandoned", Text("The start was abandoned."))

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
                self._begin(self._start_awake(command))
            case Effect.ABANDON_START:
                assert self._work
                self._work.cancel()
                log.info("The start is abandoned by %s", command.asker)
            case Effect.REFUSE_START:
                self._feedback.cue(Cue.START_REFUSED)
            case Effect.OPEN_EPISODE:
                self._open()
            case Effect.MARK_SUBTASK:
                assert self.take and command.mark
                self._mark(self.take, command.mark)
            case Effect.CLOSE_EPISODE:
                assert self.take
                self._begin(self._save(self.take, command))
            case Effect.DROP_EPISODE:
                self._begin(self._drop(self._end_take(), command.asker))
            case Effect.ASK_TO_DELETE:
                self._asked_about = self._last_episode()
                if self._asked_about is None:
                    self._send(Command(Event.NOTHING_TO_DELETE))
            case Effect.DELETE_EPISODE:
                assert self._asked_about
                self._tasks.create_task(self._delete(self._asked_about, command.asker))
            case Effect.REFUSE_ACTION:
                self._feedback.cue(Cue.ACTION_REFUSED)
            case Effect.SPEAK_WAY_IN:
                self.on_let_in()

    def _begin(self, work: Coroutine[None, None, Outcome]) -> None:
        self._work = self._tasks.create_task(work)

    # Effects

    async def _start_awake(self, command: Command) -> Take | UmiError:
        """The devices' rest must end first, or what it held back from after the start is missed."""

        def listen(sample: Sample) -> None: ...

        self._rig.subscribe(listen, Mark)
        try:
            return await self._try_to_start(command)
        finally:
            self._rig.unsubscribe(listen)

    async def _try_to_start(self, command: Command) -> Take | UmiError:
        try:
            async with self._editing:
                await self._selection.refresh()
                replaced = command.replaced_episode(self._selection.target, self._last_episode())
                take = self.take = await self._starter.begin(command.start, replaced)
        except StartRefusedError as refusal:
            asked = f"Redo of {command.replaces}" if command.replaces else "Start"
            log.info("%s by %s refused (%s): %s", asked, command.asker, refusal.code, refusal)
            self.refusal = notices.Refused(code=refusal.code, message=refusal.message)
            self._feedback.say(refusal.spoken)
            self._send(Command(Event.GATES_FAILED))
            return refusal
        redo = f", to replace episode {replaced.number} ({replaced.id})" if replaced else ""
        log.info("Recording %s in %s, started by %s%s", take, take.path, command.asker, redo)
        self._send(Command(Event.GATES_PASSED))
        return take

    def _open(self) -> None:
        assert self.take
        for packet in self._rig.headset.video_preroll():
            self.take.add(packet)
        self._rig.subscribe(self.take.add)
        self._rig.headset.hold(True)
        self._rig.bridges.begin_take(self.take.header.started_monotonic_ns)
        self.refusal = self.auto_stop = None
        self.incidents.take_began(self.take.header)
        self._feedback.say(Prompt.STARTED.value)

    def _mark(self, take: Take, mark: Mark) -> None:
        if take.has_room_for_a_mark:
            take.add(mark)
            self._feedback.tone()
        else:
            self._feedback.say(TOO_MANY_MARKS.format(most=MAX_SUBTASKS))

    def _end_take(self) -> Take:
        assert self.take
        self._rig.unsubscribe(self.take.add)
        self._rig.headset.hold(False)
        self._rig.bridges.end_take()
        return self.take

    async def _save(self, take: Take, command: Command) -> Episode | UmiError:
        stopped_ns = await stop_take(take, self._rig, by_its_script=command.stop.holds_lease)
        self._end_take()
        if take.empty:
            await self._drop(take, "the daemon, as the robot sent no qpos")
            self._feedback.cue(Cue.ACTION_REFUSED)
            message = Text(
                "The robot sent no joint positions, so nothing was saved. Check its program."
            )
            return ConflictError("empty_take", message)
        log.info("Stopping %s, asked by %s", take, command.asker)
        review = limits.UNJUDGED if take.leased and command.limit else None
        result = await take.recorder.finish(
            stopped_ns, command.discard_of(take), command.stop.score, command.limit, review
        )
        self._report(take, result)
        outcome = await self._list(take, result.discard)
        if isinstance(outcome, Episode):
            for listener in self._saved_listeners:
                listener(outcome)
        self._file_closed()
        return outcome

    def _report(self, take: Take, result: EpisodeResult) -> None:
        why_stopped = None
        self.incidents.take_ended(take.header, result.discard)
        if discard := result.discard:
            log.warning("Discarded %s: %s %s", take.path, discard.reason, discard.detail)
        else:
            if limit := result.stopped_by:
                why_stopped = LIMITS[limit].format(minutes=take.longest_s / 60)
                self.auto_stop = notices.AutoStop(
                    id=take.header.id, code=limit, message=why_stopped
                )
                log.warning("%s", why_stopped)
            log.info("Saved %s, flags: %s", take.path, [str(flag.code) for flag in result.flags])
        self._feedback.announce(result, why_stopped, has_arm=self._selection.arm is not None)

    async def _list(self, take: Take, discard: Discard | None) -> Episode | UmiError:
        listing = Listing(self._catalog, take, discard)

        async def list_it() -> None:
            await listing.run(lambda: self.take in (None, take))
            await self._selection.refresh()

        self._listing = self._tasks.create_task(list_it())
        outcome = await listing.first_outcome()
        if isinstance(outcome, Episode):
            await self._listing
        return outcome

    async def _drop(self, take: Take, asker: str) -> None:
        log.info("Dropping %s, cancelled by %s", take, asker)
        await take.recorder.cancel()
        self.incidents.take_ended(take.header)
        self._file_closed()

    def _file_closed(self) -> None:
        self.take = None
        self._send(Command(Event.FILE_CLOSED))

    async def _delete(self, episode: Episode, asker: str) -> None:
        log.info("Deleting episode %d (%s), asked by %s", episode.number, episode.id, asker)
        async with self._editing:  # the next start must find the room that this makes
            try:
                with suppress(NotFoundError):
                    await asyncio.to_thread(self._catalog.episodes.delete, episode.id)
            except (UmiError, OSError) as error:
                log.error("Episode %d was not deleted: %s", episode.number, error)
                self._send(Command(Event.NOTHING_TO_DELETE))
            await self._selection.refresh()

    def _last_episode(self) -> Episode | None:
        """None while the newest take is not listed: the operator does not mean the one before."""
        target = self._selection.target
        return target.last_episode if target and not self._newest_is_unlisted else None

    @property
    def _newest_is_unlisted(self) -> bool:
        return self._listing is not None and not self._listing.done()


def _not_recording() -> ConflictError:
    return ConflictError("not_recording", Text("No such take is being recorded."))
