"""NetworkManager's objects at one moment, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import IPv4Interface
from typing import Any

from umi_daemon.system.network.machine import Machine, Usb, is_made_up
from umi_daemon.system.network.models import LinkState, WifiSecurity

SERVICE = "org.freedesktop.NetworkManager"
ROOT = "/org/freedesktop/NetworkManager"
SETTINGS = f"{ROOT}/Settings"

Properties = Mapping[str, Any]
Objects = Mapping[str, Mapping[str, Properties]]  # by path, and then by interface

# The numbers are those of NetworkManager's nm-dbus-interface.h.
ETHERNET, WIFI, VETH = 1, 2, 20
UNMANAGED = 10
STATES = {
    UNMANAGED: LinkState.UNMANAGED,
    20: LinkState.UNAVAILABLE,
    **dict.fromkeys(range(40, 100, 10), LinkState.CONNECTING),
    100: LinkState.CONNECTED,
}
CAN_HOTSPOT, CAN_5_GHZ = 0x40, 0x400
PRIVACY = 0x1
KEY_PSK, KEY_SAE = 0x100, 0x400
INFRASTRUCTURE = 2
NEVER = -1


@dataclass(frozen=True)
class Profile:
    path: str
    uuid: str
    name: str
    link: str = ""  # the only one that it is for
    ssid: bytes = b""
    is_hotspot: bool = False
    hidden: bool = False
    security: WifiSecurity = WifiSecurity.OPEN
    static: bool = False
    routed_addresses: tuple[IPv4Interface, ...] = ()  # that it answers for by a local route
    autoconnect: bool = True
    priority: int = 0


@dataclass(frozen=True)
class Sighting:
    ssid: bytes
    security: WifiSecurity
    signal_percent: int


@dataclass(frozen=True)
class Device:
    path: str
    name: str
    state: LinkState
    wireless: bool = False
    driver: str = ""
    mac: str = ""
    usb: Usb | None = None
    plugs: str = ""
    profile: Profile | None = None  # that is active on it
    activation: str = "/"
    addresses: tuple[IPv4Interface, ...] = ()
    gateway: str | None = None
    dns: tuple[str, ...] = ()
    can_hotspot: bool = False
    can_5_ghz: bool = False
    sightings: tuple[Sighting, ...] = ()
    last_scan: int = NEVER
    signal_percent: int | None = None

    @property
    def key(self) -> str:
        """The same whenever it is plugged in. A USB link's name is not, nor a phone's MAC."""
        if not self.usb:
            return self.name
        return f"{self.usb.vendor}:{self.usb.serial}:{self.mac}"

    @property
    def is_usable(self) -> bool:
        return self.state not in (LinkState.UNMANAGED, LinkState.UNAVAILABLE)

    @property
    def is_hotspot(self) -> bool:
        return bool(self.profile and self.profile.is_hotspot)


@dataclass(frozen=True)
class View:
    devices: tuple[Device, ...] = ()
    profiles: tuple[Profile, ...] = ()
    in_use: frozenset[str] = frozenset()  # the paths of profiles that are up, or about to be
    checkpoints: frozenset[tuple[str, int]] = frozenset()  # each one's path and date

    def device(self, name: str) -> Device | None:
        return next((device for device in self.devices if device.name == name), None)


def profile_of(path: str, settings: Mapping[str, Properties]) -> Profile:
    connection, wifi = settings["connection"], settings.get("802-11-wireless", {})
    keys = settings.get("802-11-wireless-security", {}).get("key-mgmt")
    securities = {None: WifiSecurity.OPEN, "wpa-psk": WifiSecurity.WPA2, "sae": WifiSecurity.WPA3}
    return Profile(
        path=path,
        uuid=connection["uuid"],
        name=connection["id"],
        link=connection.get("interface-name", ""),
        ssid=bytes(wifi.get("ssid", b"")),
        is_hotspot=wifi.get("mode") == "ap",
        hidden=wifi.get("hidden", False),
        security=securities.get(keys, WifiSecurity.UNSUPPORTED),
        static=settings.get("ipv4", {}).get("method") == "manual",
        routed_addresses=tuple(
            IPv4Interface((route["dest"], 24))
            for route in settings.get("ipv4", {}).get("route-data", ())
            if route.get("type") == "local"
        ),
        autoconnect=connection.get("autoconnect", True),
        priority=connection.get("autoconnect-priority", 0),
    )


def security_of(access_point: Properties) -> WifiSecurity:
    keys = access_point["WpaFlags"] | access_point["RsnFlags"]
    if keys & KEY_PSK:  # NetworkManager then takes WPA3 if both sides have it
        return WifiSecurity.WPA2
    if keys & KEY_SAE:
        return WifiSecurity.WPA3
    return WifiSecurity.UNSUPPORTED if access_point["Flags"] & PRIVACY else WifiSecurity.OPEN


def _is_a_named_network(access_point: Properties) -> bool:
    """NetworkManager also lists what it was merely told to join or to be, and has never seen."""
    if not any(access_point.get("Ssid", b"")):
        return False
    return bool(access_point["Mode"] == INFRASTRUCTURE and access_point["LastSeen"] != NEVER)


def view_of(objects: Objects, profiles: Mapping[str, Profile], machine: Machine) -> View:
    def read(path: str, interface: str) -> Properties:
        return objects.get(path, {}).get(f"{SERVICE}.{interface}", {})

    def device_at(path: str) -> Device:
        device, radio = read(path, "Device"), read(path, "Device.Wireless")
        active = read(device["ActiveConnection"], "Connection.Active")
        ip = read(device["Ip4Config"], "IP4Config")
        points = [read(each, "AccessPoint") for each in radio.get("AccessPoints", ())]
        state = STATES.get(device["State"], LinkState.IDLE)
        capabilities = radio.get("WirelessCapabilities", 0)
        mac = (radio or read(path, "Device.Wired")).get("PermHwAddress", "").lower()
        return Device(
            path=path,
            name=device["Interface"],
            state=state,
            wireless=bool(radio),
            driver=device["Driver"],
            mac="" if is_made_up(mac) else mac,
            usb=machine.usb(device["Interface"]),
            plugs=machine.plugs(device["Interface"]),
            profile=profiles.get(active.get("Connection", "")),
            activation=device["ActiveConnection"],
            addresses=tuple(
                IPv4Interface((each["address"], each["prefix"]))
                for each in ip.get("AddressData", ())
            ),
            gateway=ip.get("Gateway") or None,
            dns=tuple(each["address"] for each in ip.get("NameserverData", ())),
            can_hotspot=bool(capabilities & CAN_HOTSPOT),
            can_5_ghz=bool(capabilities & CAN_5_GHZ),
            sightings=tuple(
                Sighting(bytes(point["Ssid"]), security_of(point), point["Strength"])
                for point in points
                if _is_a_named_network(point)
            ),
            last_scan=radio.get("LastScan", NEVER),
            signal_percent=read(radio.get("ActiveAccessPoint", ""), "AccessPoint").get("Strength"),
        )

    def is_ours_to_show(device: Properties) -> bool:
        kind = device.get("DeviceType")
        is_a_containers = device.get("Driver") == "veth" and device["State"] == UNMANAGED
        return kind in (ETHERNET, WIFI, VETH) and device["Real"] and not is_a_containers

    devices = (device_at(path) for path in objects if is_ours_to_show(read(path, "Device")))
    return View(
        devices=tuple(sorted(devices, key=lambda device: device.name)),
        profiles=tuple(profiles.values()),
        in_use=frozenset(
            each["Connection"] for path in objects if (each := read(path, "Connection.Active"))
        ),
        checkpoints=frozenset(
            (path, each["Created"]) for path in objects if (each := read(path, "Checkpoint"))
        ),
    )
