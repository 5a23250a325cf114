"""NetworkManager and Avahi, on the system's bus. Whatever fails here raises a `NetworkError`."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from dbus_fast import BusType, Message, MessageType
from dbus_fast.aio import MessageBus

from umi_daemon.system.bus import BROKEN, BusError, Service, call
from umi_daemon.system.network.machine import Machine
from umi_daemon.system.network.profiles import TRIAL, Draft
from umi_daemon.system.network.reasons import BY_DEVICE_REASON, NetworkError
from umi_daemon.system.network.view import (
    ROOT,
    SERVICE,
    SETTINGS,
    Device,
    Profile,
    View,
    profile_of,
    view_of,
)

ANSWER_S = 60  # generous, as polkit is started on demand and a board may be busy
ACTIVATION_S = 150  # NetworkManager gives up sooner: 25 s to associate, and 45 s for DHCP
SCAN_S = 20
POLL_S = 0.2
AVAHI = "org.freedesktop.Avahi"
BUS = "org.freedesktop.DBus"
PROPERTIES = f"{BUS}.Properties"
DEVICE, RADIO = f"{SERVICE}.Device", f"{SERVICE}.Device.Wireless"
PROFILE = f"{SERVICE}.Settings.Connection"
SIGNALS = (
    f"sender='{SERVICE}',interface='{DEVICE}',member='StateChanged'",
    f"sender='{SERVICE}',interface='{SERVICE}',member='DeviceAdded'",
    f"sender='{SERVICE}',interface='{SERVICE}',member='DeviceRemoved'",
    f"sender='{SERVICE}',interface='{PROFILE}'",
    f"sender='{SERVICE}',member='PropertiesChanged',arg0='{DEVICE}.Wired'",
    f"sender='{BUS}',member='NameOwnerChanged',arg0='{SERVICE}'",
)
# By the end of the error's name.
ERRORS = {
    **dict.fromkeys(("ServiceUnknown", "NameHasNoOwner", "NoReply"), "no_network_manager"),
    **dict.fromkeys(("PermissionDenied", "AccessDenied"), "network_not_allowed"),
}
TO_DISK, IN_MEMORY = 0x1, 0x2
ACTIVATED, DEACTIVATED = 2, 4
LEAVING = (10, 20, 110, 120)  # a device's states: unmanaged, unavailable, deactivating, failed
NO_ADDRESS, NO_DHCP_SERVER = 5, 18  # NetworkManager gives the first reason for both
REPLACED = 60  # the reason for leaving a profile because another one was started

log = logging.getLogger(__name__)


class Manager:
    """Serves for one run of NetworkManager, since the next one reuses the paths of its objects."""

    def __init__(self, bus: MessageBus, machine: Machine, on_change: Callable[[], None]) -> None:
        self._bus, self._machine, self._on_change = bus, machine, on_change
        self._profiles: dict[str, Profile] = {}
        self._failures: dict[str, int] = {}  # the latest reason, by the device's path
        self._serving_dhcp: set[str] = set()  # devices' paths
        self._has_ended = False

    async def view(self) -> View:
        interface = f"{BUS}.ObjectManager"
        [objects] = await self._call("/org/freedesktop", interface, "GetManagedObjects")
        paths = (path for path, interfaces in objects.items() if PROFILE in interfaces)
        profiles = {path: each for path in paths if (each := await self._profile(path))}
        return await asyncio.to_thread(view_of, objects, profiles, self._machine)

    async def start(self, profile: Draft | Profile, device: Device) -> None:
        """Returns once the link is up."""
        path = profile.path if isinstance(profile, Profile) else await self._add(profile)
        self._failures.pop(device.path, None)
        self._serving_dhcp.discard(device.path)
        if isinstance(profile, Draft) and profile.serves_dhcp:
            self._serving_dhcp.add(device.path)
        [active] = await self._call(
            ROOT, SERVICE, "ActivateConnection", "ooo", path, device.path, "/"
        )
        with suppress(TimeoutError):
            async with asyncio.timeout(ACTIVATION_S):
                while (state := await self._state_of(active)) not in (ACTIVATED, DEACTIVATED):
                    await asyncio.sleep(POLL_S)
                if state == ACTIVATED:
                    return
                await self._property(ROOT, SERVICE, "State")  # the reason comes before this answer
                reason = self._failures.get(device.path, 0)
                log.info("%s did not come up: NetworkManager's reason %d", device.name, reason)
                raise NetworkError(BY_DEVICE_REASON.get(reason, "link_failed"))
        raise NetworkError("no_answer")

    def take_failure(self, device: Device) -> str | None:
        """Why it last went down. Each failure is told once."""
        return BY_DEVICE_REASON.get(self._failures.pop(device.path, 0))

    async def stop(self, device: Device) -> None:
        if device.profile:
            await self._call(ROOT, SERVICE, "DeactivateConnection", "o", device.activation)
            with suppress(TimeoutError):
                async with asyncio.timeout(ANSWER_S):
                    while await self._state_of(device.activation) != DEACTIVATED:
                        await asyncio.sleep(POLL_S)

    async def scan(self, radio: Device) -> None:
        """A radio that cannot scan just now is no error: its list stays as it was."""
        with suppress(NetworkError, TimeoutError):
            before = await self._property(radio.path, RADIO, "LastScan")
            await self._call(radio.path, RADIO, "RequestScan", "a{sv}", {})
            async with asyncio.timeout(SCAN_S):
                while await self._property(radio.path, RADIO, "LastScan") == before:
                    await asyncio.sleep(POLL_S)

    async def keep(self, draft: Draft, priority: int) -> None:
        """Moves a profile from memory to the disk."""
        path, settings = await self._add(draft), draft.settings(priority)
        await self._call(path, PROFILE, "Update2", "a{sa{sv}}ua{sv}", settings, TO_DISK, {})

    async def delete(self, profile: Profile) -> None:
        await self._call(profile.path, PROFILE, "Delete")

    async def checkpoint(self, device: Device, seconds: float) -> tuple[str, int]:
        """Unless it is released in time, NetworkManager itself restores the device."""
        arguments = ([device.path], round(seconds), 0)
        [path] = await self._call(ROOT, SERVICE, "CheckpointCreate", "aouu", *arguments)
        return path, await self._property(path, f"{SERVICE}.Checkpoint", "Created")

    async def extend(self, checkpoint: str, seconds: float) -> None:
        member = "CheckpointAdjustRollbackTimeout"
        await self._call(ROOT, SERVICE, member, "ou", checkpoint, round(seconds))

    async def release(self, checkpoint: str) -> None:
        await self._call(ROOT, SERVICE, "CheckpointDestroy", "o", checkpoint)

    async def roll_back(self, checkpoint: str) -> None:
        await self._call(ROOT, SERVICE, "CheckpointRollback", "o", checkpoint)

    async def host_name(self) -> str:
        return str(await self._property(SETTINGS, f"{SERVICE}.Settings", "Hostname"))

    async def set_host_name(self, name: str) -> None:
        await self._call(SETTINGS, f"{SERVICE}.Settings", "SaveHostname", "s", name)

    async def local_name(self) -> str | None:
        """As in NAME.local. Avahi adds a number if another computer has the name."""
        with suppress(NetworkError):
            [name] = await self._call("/", f"{AVAHI}.Server", "GetHostNameFqdn", quietly=True)
            return str(name)
        return None

    async def set_local_name(self, name: str) -> None:
        """Avahi reads the host name only when it starts."""
        await self._call("/", f"{AVAHI}.Server", "SetHostName", "s", name)

    async def listen(self) -> None:
        self._bus.add_message_handler(self._hear)
        for rule in SIGNALS:
            await self._call("/org/freedesktop/DBus", BUS, "AddMatch", "s", f"type='signal',{rule}")

    def _hear(self, message: Message) -> None:
        if message.message_type is not MessageType.SIGNAL:
            return
        match message.member, message.body:
            case "NameOwnerChanged", _:
                self._has_ended = True
            case "StateChanged", [state, _, reason] if state in LEAVING and reason != REPLACED:
                path = str(message.path)
                is_dnsmasq = reason == NO_ADDRESS and path in self._serving_dhcp
                self._failures[path] = NO_DHCP_SERVER if is_dnsmasq else reason
                self._serving_dhcp.discard(path)
            case "Updated" | "Removed", _:
                self._profiles.pop(str(message.path), None)
        self._on_change()

    async def _profile(self, path: str) -> Profile | None:
        if path in self._profiles:
            return self._profiles[path]
        try:
            [settings] = await self._call(path, PROFILE, "GetSettings", quietly=True)
        except NetworkError as error:
            if error.code == "no_network_manager":
                raise
            return None  # it is a user's own, or was just deleted
        profile = profile_of(path, settings)
        if profile.name != TRIAL:  # were its old name remembered, a kept one would be deleted
            self._profiles[path] = profile
        return profile

    async def _add(self, draft: Draft) -> str:
        interface = f"{SERVICE}.Settings"
        with suppress(NetworkError):
            member = "GetConnectionByUuid"
            [path] = await self._call(SETTINGS, interface, member, "s", draft.uuid, quietly=True)
            return str(path)
        arguments = (draft.settings(), IN_MEMORY, dict[str, object]())
        path, _ = await self._call(
            SETTINGS, interface, "AddConnection2", "a{sa{sv}}ua{sv}", *arguments
        )
        return str(path)

    async def _state_of(self, active: str) -> int:
        try:
            return int(await self._property(active, f"{SERVICE}.Connection.Active", "State"))
        except NetworkError as error:
            if error.code == "link_failed":  # the object is gone
                return DEACTIVATED
            raise

    async def _property(self, path: str, interface: str, name: str) -> Any:
        [value] = await self._call(path, PROPERTIES, "Get", "ss", interface, name, quietly=True)
        return value

    async def _call(
        self,
        path: str,
        interface: str,
        member: str,
        signature: str = "",
        *body: object,
        quietly: bool = False,
    ) -> Any:
        if self._has_ended or not self._bus.connected:
            raise NetworkError("no_network_manager")
        name = {BUS: BUS, f"{AVAHI}.Server": AVAHI}.get(interface, SERVICE)
        service = Service(name, path, interface)
        try:
            async with asyncio.timeout(ANSWER_S):
                # What an administrator has stopped stays stopped.
                return await call(self._bus, service, member, signature, *body, starts_it=False)
        except BROKEN:
            raise NetworkError("no_network_manager") from None
        except BusError as error:
            code = ERRORS.get(error.name.rpartition(".")[2], "link_failed")
            if not quietly and code != "no_network_manager":
                log.warning("%s was refused: %s %r", member, error.name, str(error))
            raise NetworkError(code) from None


@asynccontextmanager
async def connected(
    bus_address: str | None, machine: Machine, on_change: Callable[[], None]
) -> AsyncIterator[Manager]:
    try:
        async with asyncio.timeout(ANSWER_S):
            bus = await MessageBus(bus_address, BusType.SYSTEM).connect()
    except BROKEN:
        raise NetworkError("no_network_manager") from None
    try:
        manager = Manager(bus, machine, on_change)
        await manager.listen()
        yield manager
    finally:
        bus.disconnect()
