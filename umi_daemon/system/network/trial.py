"""A change to one link, which is undone unless a browser comes back to confirm it.

Nothing of it is on the disk before then, so a reboot undoes it. NetworkManager holds a checkpoint,
which it restores by itself if the daemon dies, and which the next daemon restores at once.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from uuid import uuid4

from pydantic import SecretStr

from umi_daemon.system.network import profiles
from umi_daemon.system.network.keeper import Keeper
from umi_daemon.system.network.manager import ACTIVATION_S
from umi_daemon.system.network.models import ChangeState, NetworkChange, NetworkChangeKind
from umi_daemon.system.network.reasons import NetworkError, remark
from umi_daemon.system.network.view import Device

ANSWER_FIRST_S = 1  # so that the browser learns the change's id before it is cut off
CABLE_S = 120
RADIO_S = 300  # a person has to move the tablet to another network
SPARE_S = 30  # between our deadline and NetworkManager's
CHECK_EVERY_S = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Proposal:
    kind: NetworkChangeKind
    device: Device
    apply: Callable[[], Awaitable[None]] | None  # None where no link is touched
    keep: Callable[[], Awaitable[None]]
    hotspot_password: SecretStr | None = None  # that holds during the trial


class Trial:
    def __init__(self, keeper: Keeper, proposal: Proposal, within_s: float | None) -> None:
        self.id = uuid4().hex[:12]
        self.state = ChangeState.TRYING
        self.ended = asyncio.Event()
        self.hotspot_password = proposal.hotspot_password
        self._keeper, self._proposal = keeper, proposal
        self._within_s = within_s or (RADIO_S if proposal.device.wireless else CABLE_S)
        self._deadline_s = 0.0
        self._reason: str | None = None
        self._confirmed = asyncio.Event()
        self._attempt: asyncio.Timeout | None = None

    def describe(self) -> NetworkChange:
        left_s = max(self._deadline_s - self._keeper.clock.now_s(), 0)
        is_undone = self.state is ChangeState.UNDONE
        return NetworkChange(
            id=self.id,
            kind=self._proposal.kind,
            link=self._proposal.device.name,
            state=self.state,
            seconds_left=left_s if self.state is ChangeState.WAITING else None,
            reason=remark(self._reason) if is_undone and self._reason else None,
        )

    async def outcome(self) -> NetworkChange:
        await self.ended.wait()
        return self.describe()

    def confirm(self) -> None:
        if self.state not in (ChangeState.WAITING, ChangeState.KEPT):
            raise NetworkError("change_not_waiting")
        self._confirmed.set()

    def undo(self) -> None:
        if self.state is ChangeState.KEPT:
            raise NetworkError("change_not_waiting")
        if not self._reason:
            self._reason = "undone_by_hand"
            if self._attempt:
                self._attempt.reschedule(0)

    async def run(self) -> None:
        kind, link = self._proposal.kind, self._proposal.device.name
        try:
            await (self._try(self._proposal.apply) if self._proposal.apply else self._keep())
            log.info("The network change (%s on %s) is kept", kind, link)
        except NetworkError as error:
            self._reason = error.code
            log.warning("The network change (%s on %s) is undone: %s", kind, link, error)
            with suppress(NetworkError):
                await undo_unconfirmed(self._keeper)

    def end(self) -> None:
        """Also for one that is cut short, because NetworkManager or the daemon stops."""
        if self.state is not ChangeState.KEPT:
            self.state, self._reason = ChangeState.UNDONE, self._reason or "no_network_manager"
        self.ended.set()
        self._keeper.memory.wake()

    async def _try(self, apply: Callable[[], Awaitable[None]]) -> None:
        keeper, device = self._keeper, self._proposal.device
        checkpoint = await keeper.manager.checkpoint(device, 2 * ACTIVATION_S)
        try:
            await keeper.memory.change(checkpoint=checkpoint)
        except NetworkError:
            await keeper.manager.release(checkpoint[0])
            raise
        try:
            async with asyncio.timeout(0 if self._reason else None) as self._attempt:
                await asyncio.sleep(ANSWER_FIRST_S)
                if keeper.is_recording():
                    raise NetworkError("take_began")
                await apply()
                await self._wait_for_a_browser(checkpoint[0])
        except TimeoutError:
            raise NetworkError("undone_by_hand") from None
        finally:
            self._attempt = None
        await self._keep()
        with suppress(NetworkError):
            await keeper.manager.release(checkpoint[0])
        with suppress(NetworkError):
            await keeper.memory.change(checkpoint=None)

    async def _keep(self) -> None:
        await self._proposal.keep()
        self.state = ChangeState.KEPT
        with suppress(NetworkError):
            await self._keeper.look()

    async def _wait_for_a_browser(self, checkpoint: str) -> None:
        keeper, name = self._keeper, self._proposal.device.name
        applied = (await keeper.look()).device(name)
        self._deadline_s = keeper.clock.now_s() + self._within_s
        while not self._confirmed.is_set():
            left_s = self._deadline_s - keeper.clock.now_s()
            if not keeper.is_recording():  # a take may be using the link
                present = keeper.view.device(name)
                if not (applied and present) or applied.profile not in (None, present.profile):
                    raise NetworkError("link_lost")
                if left_s <= 0:
                    raise NetworkError("not_confirmed")
            await keeper.manager.extend(checkpoint, max(left_s, 0) + SPARE_S)
            self.state = ChangeState.WAITING
            with suppress(TimeoutError):
                async with asyncio.timeout(CHECK_EVERY_S):
                    await self._confirmed.wait()


async def undo_unconfirmed(keeper: Keeper) -> None:
    """Also what an earlier run of the daemon or of NetworkManager has left."""
    checkpoint = keeper.memory.record.checkpoint
    view = await keeper.look()
    if checkpoint and checkpoint in view.checkpoints:
        await keeper.manager.roll_back(checkpoint[0])
    for profile in view.profiles:
        if profile.name == profiles.TRIAL:
            await keeper.manager.delete(profile)
    if checkpoint:
        with suppress(NetworkError):
            await keeper.memory.change(checkpoint=None)
    await keeper.look()
