"""The daemon's side of updates: it asks the updater, tells how it goes, and keeps takes apart."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import IO

from umi_daemon.control.controller import Controller
from umi_daemon.control.feedback import Feedback
from umi_daemon.control.machine import State
from umi_daemon.control.notices import Notice
from umi_daemon.control.starter import StartRefusedError
from umi_daemon.control.take import SOFTWARE_VERSION
from umi_daemon.model.base import Model
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.text import Advice, Text, Translated
from umi_daemon.system.updates.admission import admit, check_room
from umi_daemon.system.updates.bundle import MAX_HEAD_BYTES, Head, PayloadCheck
from umi_daemon.system.updates.keys import trusted_keys
from umi_daemon.system.updates.locks import try_lock
from umi_daemon.system.updates.places import Running, find_running
from umi_daemon.system.updates.reasons import SUCCESSES, WORDS, Reason, UpdateError
from umi_daemon.system.updates.record import Change, Outcome, Phase, Record, read_record

LOOK_EVERY_S = 1
UNANSWERED_S = 180  # after which a request is withdrawn, or it would strike at some later time

UPDATING = Advice(
    Text("The backpack's software is being updated."),
    Text("Keep it switched on, and record once that has ended."),
    Text("Updating. Please wait."),
)
SPOKEN_SUCCESS = Text("The update is finished. You can record again.")
SPOKEN_FAILURE = Text("The update was not installed. The console says why.")

log = logging.getLogger(__name__)


class Stage(StrEnum):
    UPLOADING = "uploading"
    WAITING = "waiting"
    CHECKING = "checking"
    UNPACKING = "unpacking"
    RESTARTING = "restarting"
    TRIAL = "trial"


STAGES = {
    Phase.WAITING: Stage.WAITING,
    Phase.CHECKING: Stage.CHECKING,
    Phase.UNPACKING: Stage.UNPACKING,
    Phase.STOPPING: Stage.RESTARTING,
    Phase.TRIAL: Stage.TRIAL,
}


class UpdateProgress(Model):
    stage: Stage
    version: str


class UpdateResult(Translated):
    id: str  # a change has ended once this is another
    ok: bool
    code: str
    message: str


class UpdateStatus(Model):
    version: str  # of the program that answers, which may be on trial
    previous: str | None  # what a step back leads to
    unavailable: Notice | None  # why no bundle can be installed here
    progress: UpdateProgress | None
    result: UpdateResult | None  # of the last change or refusal


class Offer(Model):
    """A bundle that would be accepted."""

    version: str
    size_bytes: int


class Software:
    def __init__(
        self, state_folder: Path, controller: Controller, feedback: Feedback, clock: Clock
    ) -> None:
        self._controller, self._feedback, self._clock = controller, feedback, clock
        self._running = find_running()
        self._has_keys = bool(self._running and trusted_keys(self._running.places.keys))
        self._spoken_file = state_folder / "last_update_spoken"
        self._record = read_record(self._running.places) if self._running else Record()
        self._asking: UpdateProgress | None = None  # until the updater has taken the request up
        self._asked_s: float | None = None
        self._outcome_before = self._record.outcome
        self._unanswered: Outcome | None = None
        self._looking = asyncio.Lock()
        self._take_hold = ExitStack()
        controller.on_state(self._release_between_takes)

    @property
    def trial(self) -> Change | None:
        """The change that has put this very program on trial."""
        return self._record.trial_of(self._running.name) if self._running else None

    async def run(self) -> None:
        spoken = await asyncio.to_thread(self._last_spoken)
        announced = self.trial
        while self._running:
            await self._look()
            change, outcome = self._record.change, self._record.outcome
            if change and change.phase is not Phase.WAITING and not announced:
                announced = change
                self._feedback.say(UPDATING.spoken)
            is_news = outcome and outcome.id != spoken and not change
            if outcome and is_news and self._controller.state.between_takes:
                spoken, announced = outcome.id, None
                await self._announce(outcome)
            await asyncio.sleep(LOOK_EVERY_S)

    async def status(self) -> UpdateStatus:
        await self._look()
        change, outcome = self._record.change, self._unanswered or self._record.outcome
        progress = change and UpdateProgress(stage=STAGES[change.phase], version=change.version)
        lack = self._why_unavailable()
        return UpdateStatus(
            version=self._running.version if self._running else SOFTWARE_VERSION,
            previous=await asyncio.to_thread(self._previous_version),
            unavailable=lack and Notice(code=lack, message=WORDS[lack]),
            progress=progress or self._asking,
            result=outcome and _result(outcome),
        )

    def warnings(self) -> list[Notice]:
        change = self._record.change
        holds_takes = change and change.phase is not Phase.WAITING
        return [Notice(code=Reason.UPDATING, message=UPDATING.message)] if holds_takes else []

    # Keeping the daemon from being restarted

    @contextmanager
    def holding_updates(self) -> Iterator[None]:
        """No update begins while the block runs. If one has begun, the block is refused."""
        with ExitStack() as held:
            # The record tells of a trial whose updater has died, until it is undone.
            if not self._share_lock(held) or self.trial:
                raise StartRefusedError(Reason.UPDATING.value, UPDATING)
            yield

    def _share_lock(self, held: ExitStack) -> bool:
        if not self._running:
            return True
        try:
            lock = try_lock(self._running.places.takes_lock, shared=True)
        except OSError as error:  # which is no reason to stop recording for good
            log.warning("Updates cannot be held off: %s", error)
            return self._record.change is None
        return lock is not None and bool(held.enter_context(lock))

    def hold_for_take(self) -> None:
        """Each start calls this first. It lasts until the take's file is closed."""
        self._take_hold.enter_context(self.holding_updates())

    def _release_between_takes(self, state: State) -> None:
        if state.between_takes:
            self._take_hold.close()

    # Requests

    async def check(self, start: bytes) -> Offer:
        with _for_user():
            head = await self._admit(start)
        return Offer(version=head.manifest.version, size_bytes=head.bundle_bytes)

    async def install(self, pieces: AsyncIterator[bytes], asker: str) -> UpdateStatus:
        start = b""
        while len(start) < MAX_HEAD_BYTES and (piece := await anext(pieces, b"")):
            start += piece
        with _for_user():
            head = await self._admit(start)
            log.info("%s uploads version %s", asker, head.manifest.version)
            with self._request(head.manifest.version):
                await self._receive(head, start, pieces)
        return await self.status()

    async def step_back(self, asker: str) -> UpdateStatus:
        log.info("%s asks to step back one version", asker)
        with _for_user():
            await self._look()
            running = self._require_idle()
            if not (version := await asyncio.to_thread(self._previous_version)):
                raise UpdateError(Reason.NO_PREVIOUS)
            with self._request(version, Stage.WAITING):
                await asyncio.to_thread(running.places.back_request.touch)
        return await self.status()

    async def _admit(self, start: bytes) -> Head:
        await self._look()
        running = self._require_idle()
        head = await asyncio.to_thread(admit, start, running.places, running.version)
        await asyncio.to_thread(check_room, head.manifest, running.places, for_upload=True)
        return head

    async def _receive(self, head: Head, start: bytes, pieces: AsyncIterator[bytes]) -> None:
        assert self._running
        request = self._running.places.install_request
        unfinished, check = request.with_suffix(".partial"), PayloadCheck(head.manifest)

        def write(file: IO[bytes], piece: bytes) -> None:
            check.add(piece)
            file.write(piece)

        try:
            with await asyncio.to_thread(unfinished.open, "wb") as file:
                file.write(start[: head.size])
                await asyncio.to_thread(write, file, start[head.size :])
                async for piece in pieces:
                    self._require_no_take()  # which needs the disk and the processor more
                    await asyncio.to_thread(write, file, piece)
            check.finish()
            await asyncio.to_thread(unfinished.replace, request)
        finally:
            await asyncio.shield(asyncio.to_thread(unfinished.unlink, missing_ok=True))

    @contextmanager
    def _request(self, version: str, stage: Stage = Stage.UPLOADING) -> Iterator[None]:
        """The block leaves it in the inbox."""
        self._require_idle()
        self._asking = UpdateProgress(stage=stage, version=version)
        self._outcome_before = self._record.outcome
        try:
            yield
        except BaseException:
            self._asking = None
            raise
        self._asking = UpdateProgress(stage=Stage.WAITING, version=version)
        self._asked_s = self._clock.now_s()

    def _require_idle(self) -> Running:
        if not self._running:
            raise UpdateError(Reason.NOT_PACKAGED)
        if self._record.change or self._asking:
            raise UpdateError(Reason.UPDATING)
        self._require_no_take()
        return self._running

    def _require_no_take(self) -> None:
        if not self._controller.state.between_takes:
            raise UpdateError(Reason.DURING_TAKE)

    # What the updater says

    async def _look(self) -> None:
        if not self._running:
            return
        places = self._running.places
        async with self._looking:
            self._record = await asyncio.to_thread(read_record, places)
            if self._record.change or self._record.outcome != self._outcome_before:
                self._unanswered = None
                if self._asked_s is not None:
                    self._asking = self._asked_s = None
            elif self._asked_s is not None and self._clock.now_s() > self._asked_s + UNANSWERED_S:
                for request in (places.install_request, places.back_request):
                    await asyncio.to_thread(request.unlink, missing_ok=True)
                self._asking = self._asked_s = None
                self._unanswered = Outcome(reason=Reason.NO_UPDATER)

    def _why_unavailable(self) -> Reason | None:
        if not self._running:
            return Reason.NOT_PACKAGED
        return None if self._has_keys else Reason.NO_KEYS

    def _previous_version(self) -> str | None:
        with suppress(InvalidInputError):
            if self._running and self._record.previous and not self.trial:
                return self._running.places.build(self._record.previous).version
        return None

    def _last_spoken(self) -> str:
        with suppress(OSError):
            return self._spoken_file.read_text(errors="replace")
        return ""

    async def _announce(self, outcome: Outcome) -> None:
        result = _result(outcome)
        log.log(logging.INFO if result.ok else logging.WARNING, "%s", result.message)
        self._feedback.say(SPOKEN_SUCCESS if result.ok else SPOKEN_FAILURE)
        with suppress(OSError):
            await asyncio.to_thread(self._spoken_file.write_text, outcome.id)


def _result(outcome: Outcome) -> UpdateResult:
    try:
        message = WORDS[Reason(outcome.reason)].format(**outcome.model_dump())
    except ValueError:  # the package's updater may be later than this program
        message = WORDS[Reason.UPDATE_FAILED].format(version=outcome.version, detail=outcome.reason)
    ok = outcome.reason in SUCCESSES
    return UpdateResult(id=outcome.id, ok=ok, code=outcome.reason, message=message)


@contextmanager
def _for_user() -> Iterator[None]:
    try:
        yield
    except UpdateError as error:
        raise error.for_user from None
