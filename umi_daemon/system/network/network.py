"""The backpack's network: its state, the way in, and the changes that a console may make.

Without `manage = true` it touches nothing, not even the bus. NetworkManager may come and go.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.errors import NotFoundError
from umi_daemon.model.text import Text
from umi_daemon.system.network import plan, proposals, report
from umi_daemon.system.network.keeper import Keeper
from umi_daemon.system.network.machine import Machine
from umi_daemon.system.network.manager import connected
from umi_daemon.system.network.memory import Memory
from umi_daemon.system.network.models import (
    Changing,
    HotspotAccess,
    HotspotChoice,
    JoinWifi,
    NamedWifi,
    NetworkChange,
    NetworkState,
    WayIn,
    WiredChoice,
)
from umi_daemon.system.network.names import host_name, name_the_host
from umi_daemon.system.network.reasons import NetworkError, remark
from umi_daemon.system.network.trial import ANSWER_FIRST_S, Proposal, Trial, undo_unconfirmed

LOOK_EVERY_S = 5
SETTLE_S = 0.1  # signals come in bursts
RECONNECT_S = 2
AFTER_A_FAULT_S = 30

log = logging.getLogger(__name__)


class Network:
    def __init__(
        self,
        config: Config,
        clock: Clock,
        is_recording: Callable[[], bool],
        machine: Machine | None = None,
        bus_address: str | None = None,
    ) -> None:
        self._config, self._clock, self._is_recording = config, clock, is_recording
        self._machine, self._bus_address = machine or Machine(), bus_address
        self._memory = Memory(config, self._machine) if config.network.manage else None
        self._absence = "no_network_manager" if self._memory else "network_not_managed"
        self._keeper: Keeper | None = None
        self._trial: Trial | None = None
        self._scan: asyncio.Task[None] | None = None

    async def run(self) -> None:
        while self._memory:
            pause_s = RECONNECT_S
            try:
                await self._serve(self._memory)
            except* NetworkError as errors:
                if self._keeper:
                    log.warning("%s", errors.exceptions[0])
            except* Exception:  # no take may be lost to an answer that we did not foresee
                log.exception("Looking after the network failed")
                pause_s = AFTER_A_FAULT_S
            self._keeper = None
            await asyncio.sleep(pause_s)

    @property
    def host_names(self) -> set[str]:
        """By which a browser may ask for the backpack."""
        if not self._memory:
            return set()
        name, held = host_name(self._config.device_id), self._keeper and self._keeper.local_name
        return {name, f"{name}.local", *([held.lower()] if held else [])}

    @property
    def is_changing(self) -> bool:
        return self._trial is not None and not self._trial.ended.is_set()

    def state(self, dialled: str | None = None) -> NetworkState:
        """`dialled` is the address of ours to which the request came."""
        device_id, change = self._config.device_id, self._trial and self._trial.describe()
        if not (keeper := self._keeper):
            absence = remark(self._absence)
            return NetworkState(unavailable=absence, device_id=device_id, change=change)
        devices = keeper.view.devices
        links = {str(address.ip): each.name for each in devices for address in each.addresses}
        return NetworkState(
            unavailable=None,
            device_id=device_id,
            local_name=keeper.local_name,
            links=[report.link_of(each, keeper.memory.record.roles) for each in devices],
            arrived_by=links.get((dialled or "").removeprefix("::ffff:")),
            hotspot=report.hotspot_of(keeper),
            wifi=report.wifi_networks(keeper.view, keeper.sightings),
            scanning=self._scan is not None and not self._scan.done(),
            change=change,
            warnings=list(report.warnings_of(keeper)),
        )

    def way_in(self) -> WayIn | None:
        """None where the network is not ours to run."""
        if not (keeper := self._keeper):
            return None
        hotspot, record, access = report.hotspot_of(keeper), keeper.memory.record, None
        if hotspot and (hotspot.up or keeper.memory.is_called(self._clock.now_s())):
            password = self._trial.hotspot_password if self._trial and self.is_changing else None
            access = HotspotAccess(
                hotspot.ssid, password or record.hotspot.password, hotspot.address
            )
        addresses = report.console_addresses(keeper.view, record.roles)
        can_call = hotspot is not None and access is None and not self.is_changing
        return WayIn(access, addresses, keeper.local_name, can_call)

    def call_hotspot(self) -> WayIn | None:
        """Has the hotspot up for ten minutes at least, even if that costs the site's Wi-Fi."""
        if not ((way := self.way_in()) and way.can_call_hotspot and self._keeper):
            return way
        log.info("The hotspot is called from the rig")
        self._keeper.memory.called_s = self._clock.now_s()
        self._keeper.memory.wake()
        leaving = plan.radios_of(self._keeper.view).hotspot
        lost = {str(address.ip) for address in leaving.addresses} if leaving else set()
        way = self.way_in() or way
        return WayIn(
            way.hotspot, [a for a in way.addresses if a not in lost], way.local_name, False
        )

    def scan(self, pause_hotspot: bool) -> None:
        """Starts one. The state says when it is over."""
        keeper = self._idle_keeper()
        if not (radio := plan.radios_of(keeper.view).client):
            raise NetworkError("no_radio")
        if self._scan and not self._scan.done():
            return

        async def survey() -> None:
            await asyncio.sleep(ANSWER_FIRST_S)
            await keeper.survey(radio)
            await keeper.manager.start(keeper.hotspot_on(radio), radio)
            await keeper.look()

        async def listen() -> None:
            with suppress(NetworkError):
                await keeper.manager.scan(radio)
                await keeper.look()

        if pause_hotspot and radio.is_hotspot:
            self._scan = keeper.take_over(radio, survey)
        else:
            self._scan = keeper.tasks.create_task(listen())

    def join(self, request: JoinWifi) -> NetworkChange:
        return self._begin(proposals.join(self._idle_keeper(), request), request)

    def forget(self, request: NamedWifi) -> NetworkChange:
        return self._begin(proposals.forget(self._idle_keeper(), request.name), request)

    def set_wired(self, link: str, choice: WiredChoice) -> NetworkChange:
        return self._begin(proposals.wired(self._idle_keeper(), link, choice), choice)

    def set_hotspot(self, choice: HotspotChoice) -> NetworkChange:
        return self._begin(proposals.hotspot(self._idle_keeper(), choice), choice)

    def confirm(self, change_id: str) -> Awaitable[NetworkChange]:
        """Acts at once. The result says how the change ended, which can take a while."""
        trial = self._trial_named(change_id)
        trial.confirm()
        return trial.outcome()

    def undo(self, change_id: str) -> Awaitable[NetworkChange]:
        trial = self._trial_named(change_id)
        trial.undo()
        return trial.outcome()

    async def _serve(self, memory: Memory) -> None:
        async with (
            connected(self._bus_address, self._machine, memory.wake) as manager,
            asyncio.TaskGroup() as tasks,
        ):
            keeper = Keeper(manager, memory, self._machine, self._clock, tasks, self._is_recording)
            await undo_unconfirmed(keeper)
            self._keeper = keeper
            if memory.names_the_host:
                tasks.create_task(name_the_host(manager, host_name(memory.device_id)))
            while True:
                memory.woken.clear()
                await keeper.tend()
                with suppress(TimeoutError):
                    async with asyncio.timeout(LOOK_EVERY_S):
                        await memory.woken.wait()
                await asyncio.sleep(SETTLE_S)

    def _idle_keeper(self) -> Keeper:
        if not self._keeper:
            raise NetworkError(self._absence)
        if self.is_changing:
            raise NetworkError("change_under_way")
        return self._keeper

    def _begin(self, proposal: Proposal, request: Changing) -> NetworkChange:
        keeper = self._idle_keeper()
        self._trial = trial = Trial(keeper, proposal, request.confirm_within_s)
        if proposal.apply:
            task = keeper.take_over(proposal.device, trial.run)
        else:
            task = keeper.tasks.create_task(trial.run())
        task.add_done_callback(lambda _: trial.end())
        return trial.describe()

    def _trial_named(self, change_id: str) -> Trial:
        if not self._trial or self._trial.id != change_id:
            message = Text("That change is over. If it was not confirmed, it has been undone.")
            raise NotFoundError("no_such_change", message)
        return self._trial
