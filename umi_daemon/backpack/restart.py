"""Decides when the daemon starts again, by which a setting or another data disk takes effect."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from uuid import uuid4

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.model.base import Model
from umi_daemon.model.errors import ConflictError

LOOK_EVERY_S = 0.25
QUIET_S = 30  # after a take, in which the operator is likely to start the next

log = logging.getLogger(__name__)


class RestartDelay(StrEnum):
    TAKE = "take"
    WORK = "work"  # on a device or a disk, which must not be cut
    JOBS = "jobs"


class RestartState(Model):
    run_id: str  # another after each start
    pending: bool
    waits_for: RestartDelay | None


class Restart:
    def __init__(self, backpack: Backpack) -> None:
        self._backpack = backpack
        self._run_id = uuid4().hex
        self._asked = asyncio.Event()
        self._urgent = False
        self._quiet_from_s = 0.0
        self.holds: list[Callable[[], bool]] = [
            lambda: backpack.calibration.under_way,
            lambda: backpack.network.is_changing,  # which a restart would undo
            lambda: bool(backpack.software.warnings()),  # an update, which restarts it anyway
        ]
        self.carry_out: Callable[[], None] = lambda: None

    def ask(self, why: str, urgent: bool = False) -> None:
        """An urgent one does not wait for jobs, which begin again after it. None cuts a take."""
        log.info("A restart is needed: %s", why)
        self._urgent |= urgent
        self._asked.set()

    @property
    def state(self) -> RestartState:
        pending = self._asked.is_set()
        waits_for = self._delay() if pending else None
        return RestartState(run_id=self._run_id, pending=pending, waits_for=waits_for)

    @property
    def is_held(self) -> bool:
        return any(hold() for hold in self.holds)

    @property
    def has_jobs(self) -> bool:
        return any(not job.state.ended for job in self._backpack.jobs.runner.newest_first())

    async def run(self) -> None:
        await self._asked.wait()
        controller = self._backpack.controller
        while True:
            await asyncio.sleep(LOOK_EVERY_S)  # first, so that whoever asked gets the answer
            if not controller.state.between_takes:
                self._quiet_from_s = self._backpack.clock.now_s() + QUIET_S
            if not self._delay():
                with suppress(ConflictError):  # a take has begun meanwhile
                    async with controller.between_takes():
                        if not self._delay():
                            await controller.shut_down()
                            self.carry_out()
                            return

    def _delay(self) -> RestartDelay | None:
        just_recorded = self._backpack.clock.now_s() < self._quiet_from_s and not self._urgent
        if just_recorded or not self._backpack.controller.state.between_takes:
            return RestartDelay.TAKE
        if self.is_held:
            return RestartDelay.WORK
        return RestartDelay.JOBS if self.has_jobs and not self._urgent else None
