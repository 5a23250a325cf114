"""The profiles that we give NetworkManager.

Those of the hotspot and of the cables to a headset or tablet are *automatic*: they live in memory,
only the daemon starts them, and their UUID follows from their content, so a stale one is known by
it. A site's profile is a *trial* in memory until it is confirmed. Then it goes to the disk, and
NetworkManager starts it with or without the daemon.
"""

import socket
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Interface
from sys import byteorder
from uuid import NAMESPACE_OID, uuid4, uuid5

from dbus_fast import Variant

from umi_daemon.system.network import subnets
from umi_daemon.system.network.models import StaticAddress, WifiBand, WifiSecurity
from umi_daemon.system.network.record import HotspotSettings

AUTOMATIC = "umi-auto-"
TRIAL = f"{AUTOMATIC}trial"
PROBE = f"{AUTOMATIC}probe"
WIRED = "umi-wired"
PROBE_S = 10
DUPLICATE_CHECK_MS = 2000
# Channels that need no radar detection, and that nearly every country allows.
CHANNELS = {WifiBand.GHZ_2: (1, 6, 11), WifiBand.GHZ_5: (36, 40, 44, 48)}
BAND_NAMES = {WifiBand.GHZ_2: "bg", WifiBand.GHZ_5: "a"}
KEY_MANAGEMENT = {WifiSecurity.WPA2: "wpa-psk", WifiSecurity.WPA3: "sae"}
DISABLED = 1  # for `pmf` and `wps-method`
AWAKE = 2  # a radio that saves power answers late, and misses questions for NAME.local
LOCAL_TABLE = 255
PROHIBIT = 8  # the kernel's FR_ACT_PROHIBIT
SIGNATURES = {str: "s", bool: "b", int: "i", bytes: "ay"}

Section = Mapping[str, object]


@dataclass(frozen=True)
class Draft:
    name: str
    uuid: str
    sections: Mapping[str, Section] = field(repr=False, compare=False)  # with any password

    @property
    def serves_dhcp(self) -> bool:
        return self.sections["ipv4"]["method"] == "shared"

    def settings(self, priority: int | None = None) -> dict[str, dict[str, Variant]]:
        """As D-Bus wants them. With a priority, NetworkManager starts the profile by itself."""
        connection = {
            **self.sections["connection"],
            "id": self.name,
            "uuid": self.uuid,
            "autoconnect": priority is not None,
            "autoconnect-priority": priority or 0,
        }
        sections = {**self.sections, "connection": connection}
        return {name: _variants(section) for name, section in sections.items()}


def hotspot(link: str, ssid: bytes, settings: HotspotSettings, band: WifiBand) -> Draft:
    channels = CHANNELS[band]
    sections: dict[str, Section] = {
        "connection": {"type": "802-11-wireless", "interface-name": link},
        "802-11-wireless": {
            "ssid": ssid,
            "mode": "ap",
            "band": BAND_NAMES[band],
            # So that the backpacks in one room spread over the channels.
            "channel": Variant("u", channels[zlib.crc32(ssid) % len(channels)]),
        },
        "802-11-wireless-security": {
            "key-mgmt": "wpa-psk",
            "psk": settings.password.get_secret_value(),
            "proto": Variant("as", ["rsn"]),
            "pairwise": Variant("as", ["ccmp"]),
            "group": Variant("as", ["ccmp"]),
            "pmf": DISABLED,  # many radios cannot be a hotspot with it
            "wps-method": Variant("u", DISABLED),
        },
        **_local(link, method="shared", **_addresses([subnets.HOTSPOT])),
    }
    return _automatic("hotspot", sections, link, ssid.hex(), settings.edition, band)


def headset(link: str, addresses: Sequence[IPv4Interface], serves_dhcp: bool) -> Draft:
    """Nobody knows whether a headset brings its own address or asks for one, so it may do either.

    NetworkManager allows one address where it serves DHCP. A local route stands in for the other.
    """
    if serves_dhcp:
        ipv4 = {"method": "shared", **_addresses(addresses[:1]), **_by_routes(addresses[1:])}
    else:
        ipv4 = {"method": "manual", **_addresses(addresses)}
    sections = _cable(link) | _local(link, **ipv4)
    return _automatic("headset", sections, link, serves_dhcp, *addresses)


def tether(link: str) -> Draft:
    return _automatic("tether", _cable(link) | _local(link, method="auto"), link)


def tablet(link: str, plugs: str) -> Draft:
    """It is stale once the cable has been pulled, which may since lead to a site."""
    sections = _cable(link) | _local(link, method="shared", **_addresses([subnets.TABLET]))
    return _automatic("tablet", sections, link, plugs)


def probe(link: str, plugs: str) -> Draft:
    """Asks for an address. If it gets one, the cable leads to a network and not to a tablet."""
    ipv4 = {"method": "auto", "dhcp-timeout": PROBE_S}
    return _automatic("probe", _cable(link) | _local(link, **ipv4), link, plugs)


def wired(link: str, static: StaticAddress | None) -> Draft:
    ipv4: dict[str, object] = {"method": "auto", "may-fail": False}
    if static:
        ipv4 |= {
            "method": "manual",
            **_addresses([static.interface]),
            **({"gateway": str(static.gateway)} if static.gateway else {}),
            "dns": Variant("au", [int.from_bytes(each.packed, byteorder) for each in static.dns]),
            "dad-timeout": DUPLICATE_CHECK_MS,
        }
    return Draft(TRIAL, str(uuid4()), _cable(link) | {"ipv4": ipv4})


def wifi(link: str, ssid: bytes, security: WifiSecurity, password: str, hidden: bool) -> Draft:
    """It is for any radio, so that it outlives a USB one."""
    sections: dict[str, Section] = {
        "connection": {"type": "802-11-wireless"},
        "802-11-wireless": {
            "ssid": ssid,
            "mode": "infrastructure",
            "hidden": hidden,
            "powersave": Variant("u", AWAKE),
        },
        "ipv4": {"method": "auto", "may-fail": False, **_dead_end(link)},
    }
    if security is not WifiSecurity.OPEN:
        keys = {"key-mgmt": KEY_MANAGEMENT[security], "psk": password}
        sections["802-11-wireless-security"] = keys | {"wps-method": Variant("u", DISABLED)}
    return Draft(TRIAL, str(uuid4()), sections)


def _automatic(kind: str, sections: Mapping[str, Section], *content: object) -> Draft:
    """Another release must arrive at the same UUID, or the update would restart the link."""
    name = " ".join(map(str, (kind, *content)))
    return Draft(AUTOMATIC + kind, str(uuid5(NAMESPACE_OID, name)), sections)


def _cable(link: str) -> dict[str, Section]:
    return {
        "connection": {"type": "802-3-ethernet", "interface-name": link},
        "802-3-ethernet": {"assigned-mac-address": "preserve"},  # a new one would drop the carrier
    }


def _local(link: str, **ipv4: object) -> dict[str, Section]:
    """A link that leads nowhere else: it gives no route and no DNS, and nothing passes through."""
    alone = {"never-default": True, "ignore-auto-dns": True, "ignore-auto-routes": True}
    return {
        "ipv4": {**ipv4, **alone, "may-fail": False, **_dead_end(link)},
        "ipv6": {"method": "disabled"},
    }


def _dead_end(link: str) -> Section:
    """To serve DHCP, NetworkManager also makes the computer a router. This rule undoes that.

    The kernel looks up its own addresses before it, so the console is still reached.
    """
    rule = {
        "family": socket.AF_INET.value,
        "priority": Variant("u", 44),
        "iifname": link,
        "action": Variant("y", PROHIBIT),
    }
    return {"routing-rules": Variant("aa{sv}", [_variants(rule)])}


def _addresses(addresses: Sequence[IPv4Interface]) -> Section:
    data = [
        _variants({"address": str(each.ip), "prefix": Variant("u", each.network.prefixlen)})
        for each in addresses
    ]
    return {"address-data": Variant("aa{sv}", data)}


def _by_routes(addresses: Sequence[IPv4Interface]) -> Section:
    """The two routes that the kernel would have made for each."""
    routes: list[Section] = []
    for each in addresses:
        own = {"dest": str(each.ip), "prefix": Variant("u", 32), "table": Variant("u", LOCAL_TABLE)}
        network, length = each.network.network_address, each.network.prefixlen
        routes += (own | {"type": "local"}, {"dest": str(network), "prefix": Variant("u", length)})
    return {"route-data": Variant("aa{sv}", [_variants(route) for route in routes])}


def _variants(section: Section) -> dict[str, Variant]:
    return {
        key: value if isinstance(value, Variant) else Variant(SIGNATURES[type(value)], value)
        for key, value in section.items()
    }
