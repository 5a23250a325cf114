"""Keeps each link as `plan.py` wants it, for one run of NetworkManager.

Each look compares what is with what should be, so it makes no difference what happened before it.
A link has at most one piece of work at a time, and a slow one holds up no other link.
"""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from umi_daemon.model.clock import Clock
from umi_daemon.system.network import plan, profiles, subnets
from umi_daemon.system.network.machine import Machine
from umi_daemon.system.network.manager import Manager
from umi_daemon.system.network.memory import Memory
from umi_daemon.system.network.models import LinkRole, LinkState, WifiBand
from umi_daemon.system.network.names import hotspot_name
from umi_daemon.system.network.plan import Situation, Step
from umi_daemon.system.network.profiles import Draft
from umi_daemon.system.network.reasons import NetworkError
from umi_daemon.system.network.record import HotspotSettings
from umi_daemon.system.network.sightings import Sightings
from umi_daemon.system.network.view import Device, View

RETRY_S = 15

Work = Callable[[], Awaitable[None]]

log = logging.getLogger(__name__)


@dataclass
class History:
    """Of one link, since it was last plugged in."""

    site_s: float  # when it was last on a site's network
    sought_s: float  # when it last looked for one
    no_hotspot_s: float  # when it was last anything but a working hotspot
    failed_s: float = -math.inf
    failure: str | None = None
    serves_dhcp: bool = True  # until dnsmasq has failed on it


class Keeper:
    def __init__(
        self,
        manager: Manager,
        memory: Memory,
        machine: Machine,
        clock: Clock,
        tasks: asyncio.TaskGroup,
        is_recording: Callable[[], bool],
    ) -> None:
        self.manager, self.memory, self.clock = manager, memory, clock
        self.is_recording = is_recording
        self._machine, self.tasks = machine, tasks
        self.view = View()
        self.local_name: str | None = None
        self.sightings = Sightings(hotspot_name(memory.device_id), memory.record.seen)
        self.histories: dict[str, History] = {}  # by the device's path
        self.refused_5_ghz = False
        self._work: dict[str, asyncio.Task[None]] = {}
        self._hotspot_was_joined = False
        self._hotspot_used_s = -math.inf
        self._looking = asyncio.Lock()

    async def look(self) -> View:
        async with self._looking:  # or an older view could replace a newer one
            self.view = view = await self.manager.view()
        now_s, radios = self.clock.now_s(), plan.radios_of(view)
        self.histories = {
            device.path: self.histories.get(device.path) or History(now_s, now_s, now_s)
            for device in view.devices
            if device.is_usable
        }
        for device in filter(lambda device: device.is_usable, view.devices):
            history, is_up = self.histories[device.path], device.state is LinkState.CONNECTED
            if is_up and not device.is_hotspot:
                history.site_s = now_s
            if not (is_up and device.is_hotspot):
                history.no_hotspot_s = now_s
        if radios.client:
            self.sightings.note(radios.client)
        return view

    async def tend(self) -> None:
        busy = {path for path, work in self._work.items() if not work.done()}  # before the look
        if await asyncio.to_thread(self._machine.has_callers, subnets.HOTSPOT.ip):
            self._hotspot_used_s = self.clock.now_s()
        if await asyncio.to_thread(self._machine.has_neighbours, subnets.HOTSPOT.network):
            self._hotspot_was_joined = True
        await self.memory.claim()
        view = await self.look()
        for device in view.devices:
            history = self.histories.get(device.path)
            if not history or device.path in busy or self.is_busy(device):
                continue
            if work := self._due(device, history):
                self._work[device.path] = self.tasks.create_task(self._try(device, history, work))
        if not busy:
            await self._delete_unused(view)
        await self._store_sightings(view)
        self.local_name = await self.manager.local_name()

    def is_busy(self, device: Device) -> bool:
        return device.path in self._work and not self._work[device.path].done()

    def take_over(self, device: Device, work: Work) -> asyncio.Task[None]:
        """Does this instead of whatever was being done with the link."""
        earlier = self._work.get(device.path)

        async def instead() -> None:
            if earlier:
                earlier.cancel()
                await asyncio.wait([earlier])
            with suppress(NetworkError):
                await work()

        self._work[device.path] = task = self.tasks.create_task(instead())
        return task

    def hotspot_on(self, radio: Device, settings: HotspotSettings | None = None) -> Draft:
        """With `settings`, exactly as they say. Otherwise as stored, on a band that works."""
        ssid, stored = hotspot_name(self.memory.device_id), self.memory.record.hotspot
        if settings:
            return profiles.hotspot(radio.name, ssid, settings, settings.band)
        band = stored.band if radio.can_5_ghz and not self.refused_5_ghz else WifiBand.GHZ_2
        # A new name would cut off the tablet that gave it, so it waits for the next start.
        if radio.profile and radio.is_hotspot and self._hotspot_was_joined:
            running = profiles.hotspot(radio.name, radio.profile.ssid, stored, band)
            if running.uuid == radio.profile.uuid:
                return running
        return profiles.hotspot(radio.name, ssid, stored, band)

    def profile_for(self, cable: Device, role: LinkRole) -> Draft:
        """For any role but a site's."""
        if role is LinkRole.HEADSET:
            others = View(tuple(each for each in self.view.devices if each.path != cable.path))
            site = plan.site_addresses(others, self.memory.record.roles)
            history = self.histories.get(cable.path)
            serves_dhcp = history is None or history.serves_dhcp
            return profiles.headset(cable.name, plan.headset_addresses(site), serves_dhcp)
        if role is LinkRole.TETHER:
            return profiles.tether(cable.name)
        return profiles.tablet(cable.name, cable.plugs)

    async def leads_to_a_network(self, cable: Device) -> bool:
        try:
            await self.manager.start(profiles.probe(cable.name, cable.plugs), cable)
        except NetworkError as error:
            if error.code != "no_address":
                raise
            return False
        return True

    async def survey(self, radio: Device) -> None:
        """Scans with the hotspot down. The next look brings it back."""
        if radio.is_hotspot:
            await self.manager.stop(radio)
        await self.manager.scan(radio)
        await self.look()

    def _due(self, device: Device, history: History) -> Work | None:
        if self.manager.take_failure(device) == "no_dhcp_server":  # which may come after a start
            history.failure, history.failed_s = "no_dhcp_server", self.clock.now_s()
            history.serves_dhcp = False
        if self.clock.now_s() - history.failed_s < RETRY_S:
            return None
        return self._for_radio(device, history) if device.wireless else self._for_cable(device)

    def _for_cable(self, cable: Device) -> Work | None:
        role = plan.role_of(cable, self.memory.record.roles)
        if role is LinkRole.SITE:
            is_stale = plan.is_automatic(cable.profile) and not self.is_recording()
            return (lambda: self.manager.stop(cable)) if is_stale else None
        wanted = self.profile_for(cable, role)
        if cable.profile and cable.profile.uuid == wanted.uuid:
            return None
        # A take may run over this link. But NetworkManager's own guess at it must always go.
        if self.is_recording() and plan.is_automatic(cable.profile):
            return None
        if role is LinkRole.TABLET:
            probe = profiles.probe(cable.name, cable.plugs)
            is_at_a_site = cable.profile and cable.profile.uuid == probe.uuid
            return None if is_at_a_site else lambda: self._share(cable, wanted)
        return lambda: self.manager.start(wanted, cable)

    async def _share(self, cable: Device, shared: Draft) -> None:
        """The cable may have been moved from the tablet to a site, which has its own DHCP."""
        if not await self.leads_to_a_network(cable):
            await self.manager.start(shared, cable)

    def _for_radio(self, radio: Device, history: History) -> Work | None:
        radios, now_s = plan.radios_of(self.view), self.clock.now_s()
        if plan.is_anothers_hotspot(radio):
            return None
        called = self.memory.is_called(now_s)
        is_wanted = called or self.memory.record.hotspot.enabled
        has_a_site = any(p.autoconnect or p == radio.profile for p in plan.saved_wifi(self.view))
        situation = Situation(
            state=radio.state,
            is_hotspot=radio.is_hotspot,
            may_be_hotspot=radio is radios.hotspot and is_wanted,
            may_be_client=radio is radios.client and has_a_site,
            called=called,
            recording=self.is_recording(),
            without_site_s=now_s - history.site_s,
            since_seeking_s=now_s - history.sought_s,
            unused_s=now_s - max(self._hotspot_used_s, history.no_hotspot_s),
        )
        match plan.next_step(situation):
            case Step.SEEK:
                return lambda: self._seek(radio, history, situation.may_be_client)
            case Step.HOTSPOT if not radio.profile or (
                radio.profile.uuid != self.hotspot_on(radio).uuid
            ):
                return lambda: self._start_hotspot(radio, radios.are_one)
        return None

    async def _start_hotspot(self, radio: Device, is_alone: bool) -> None:
        if is_alone and not self.sightings and not radio.is_hotspot:
            await self.survey(radio)  # its last chance, and the first start needs the list
        try:
            await self.manager.start(self.hotspot_on(radio), radio)
        except NetworkError as error:
            if self.memory.record.hotspot.band is WifiBand.GHZ_5:
                self.refused_5_ghz = True
            raise for_hotspot(error) from None
        log.info("The hotspot is up on %s", radio.name)

    async def _seek(self, radio: Device, history: History, may_join: bool) -> None:
        try:
            await self.survey(radio)
            for profile in plan.worth_trying(self.view, self.sightings) if may_join else ():
                present = (await self.look()).device(radio.name)
                is_called = self.memory.is_called(self.clock.now_s())
                if not present or present.state is LinkState.CONNECTED:
                    return
                if is_called and plan.radios_of(self.view).are_one:
                    return
                with suppress(NetworkError):
                    await self.manager.start(profile, radio)
                    return
        finally:
            history.sought_s = self.clock.now_s()

    async def _try(self, device: Device, history: History, work: Work) -> None:
        try:
            await work()
            history.failure = None
        except NetworkError as error:
            if history.failure != error.code:
                log.warning("%s: %s", device.name, error)
            history.failure, history.failed_s = error.code, self.clock.now_s()
        self.memory.wake()

    async def _store_sightings(self, view: View) -> None:
        client, seen = plan.radios_of(view).client, self.sightings.to_store()
        is_new = {each.ssid for each in seen} != {each.ssid for each in self.memory.record.seen}
        if client and client.is_hotspot and is_new and not self.is_recording():
            await self.memory.note(seen=seen)

    async def _delete_unused(self, view: View) -> None:
        for profile in filter(plan.is_automatic, view.profiles):
            if profile.path not in view.in_use and not any(map(self.is_busy, view.devices)):
                with suppress(NetworkError):
                    await self.manager.delete(profile)


def for_hotspot(error: NetworkError) -> NetworkError:
    """A radio that refuses to be one gives the reasons of a client that cannot join."""
    is_vague = error.code in ("wrong_password", "no_answer", "no_such_network", "link_failed")
    return NetworkError("hotspot_failed") if is_vague else error
