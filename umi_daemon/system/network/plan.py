"""What each link is for, and what a radio should do next. No I/O.

The hotspot is the way back in. With a radio of its own it is always up. A single radio is on the
site's Wi-Fi when it can be, and is the hotspot otherwise. It looks for the site again only while
nobody uses the hotspot. During a take, nothing that is up is taken down.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from ipaddress import IPv4Interface

from umi_daemon.system.network import subnets
from umi_daemon.system.network.models import LinkRole, LinkState
from umi_daemon.system.network.profiles import AUTOMATIC
from umi_daemon.system.network.view import Device, Profile, Sighting, View

PICO_VENDOR = "2d40"
TETHER_DRIVERS = ("rndis_host", "ipheth")
# Adapters use these too, but have a MAC from their maker.
GENERIC_DRIVERS = ("cdc_ncm", "cdc_ether", "cdc_eem")
HOTSPOT_LINKS = ("ap0", "uap0")

LOST_S = 30  # NetworkManager's time to find the site's Wi-Fi by itself
STUCK_S = 180  # and to keep on trying one that it has found
SEEK_EVERY_S = 180
CALLED_S = 600


@dataclass(frozen=True)
class Radios:
    hotspot: Device | None
    client: Device | None

    @property
    def are_one(self) -> bool:
        return self.hotspot is not None and self.hotspot is self.client


def is_anothers_hotspot(radio: Device) -> bool:
    """One that an administrator has set up is left alone."""
    return radio.is_hotspot and not is_automatic(radio.profile)


def radios_of(view: View) -> Radios:
    usable = [d for d in view.devices if d.wireless and d.is_usable and not is_anothers_hotspot(d)]
    hotspot = max(
        (radio for radio in usable if radio.can_hotspot),
        key=lambda r: (r.name in HOTSPOT_LINKS, r.is_hotspot, not r.profile, r.name),
        default=None,
    )
    others = [radio for radio in usable if radio is not hotspot]
    return Radios(hotspot, max(others, key=lambda radio: bool(radio.profile), default=hotspot))


def is_gadget(cable: Device) -> bool:
    """Whether its far end is a computer, such as a tablet, rather than an adapter's socket."""
    is_generic = cable.driver in GENERIC_DRIVERS and not cable.mac
    return cable.usb is not None and (cable.driver in TETHER_DRIVERS or is_generic)


def is_headset(cable: Device) -> bool:
    usb = cable.usb
    return usb is not None and (usb.vendor == PICO_VENDOR or usb.maker.lower() == "pico")


def roles_for(cable: Device) -> list[LinkRole]:
    """Its default, and then the others that may be chosen."""
    if is_headset(cable):
        return [LinkRole.HEADSET, LinkRole.TETHER]
    if is_gadget(cable):
        return [LinkRole.TETHER, LinkRole.HEADSET, LinkRole.SITE]
    return [LinkRole.SITE, LinkRole.TABLET]


def role_of(device: Device, chosen: Mapping[str, LinkRole]) -> LinkRole:
    if device.wireless:
        return LinkRole.HOTSPOT if device.is_hotspot else LinkRole.SITE
    roles = roles_for(device)
    return chosen[device.key] if chosen.get(device.key) in roles else roles[0]


def site_addresses(view: View, chosen: Mapping[str, LinkRole]) -> list[IPv4Interface]:
    sites = (device for device in view.devices if role_of(device, chosen) is LinkRole.SITE)
    return [address for device in sites for address in device.addresses]


def headset_addresses(site: Iterable[IPv4Interface]) -> list[IPv4Interface]:
    """Many a router is 192.168.100.1. With its address, the backpack would lose the site."""
    taken = list(site)
    free = [address for address in subnets.HEADSET if not subnets.overlaps(address, taken)]
    return free or [subnets.HEADSET[0]]


def is_automatic(profile: Profile | None) -> bool:
    return profile is not None and profile.name.startswith(AUTOMATIC)


def saved_wifi(view: View) -> list[Profile]:
    """The preferred one first."""
    saved = (p for p in view.profiles if p.ssid and not p.is_hotspot and not is_automatic(p))
    return sorted(saved, key=lambda profile: -profile.priority)


def worth_trying(view: View, sightings: Iterable[Sighting]) -> list[Profile]:
    seen = {sighting.ssid for sighting in sightings}
    return [p for p in saved_wifi(view) if p.autoconnect and (p.hidden or p.ssid in seen)]


class Step(Enum):
    STAY = auto()
    HOTSPOT = auto()  # be it, with its present settings
    SEEK = auto()  # stop being it, and look for a saved network


@dataclass(frozen=True)
class Situation:
    """Of one radio."""

    state: LinkState
    is_hotspot: bool = False
    may_be_hotspot: bool = True  # it is the radio for that, and the hotspot is enabled or called
    may_be_client: bool = True  # it is the radio for that, and a network is saved
    called: bool = False
    recording: bool = False
    without_site_s: float = 0
    since_seeking_s: float = 0
    unused_s: float = 0  # the hotspot


RULES: tuple[tuple[Callable[[Situation], bool], Step], ...] = (
    (lambda s: s.recording and (s.state is not LinkState.IDLE or s.may_be_client), Step.STAY),
    (lambda s: s.may_be_hotspot and (s.called or not s.may_be_client), Step.HOTSPOT),
    (lambda s: s.is_hotspot and not s.may_be_hotspot, Step.SEEK),
    (lambda s: s.is_hotspot and s.unused_s >= SEEK_EVERY_S, Step.SEEK),
    (lambda s: s.is_hotspot, Step.HOTSPOT),
    (lambda s: s.state is LinkState.CONNECTED or s.without_site_s < LOST_S, Step.STAY),
    (lambda s: s.state is LinkState.CONNECTING and s.without_site_s < STUCK_S, Step.STAY),
    (lambda s: s.may_be_hotspot, Step.HOTSPOT),
    # After one refused handshake, NetworkManager would wait for ever for a new password.
    (lambda s: s.may_be_client and s.since_seeking_s >= SEEK_EVERY_S, Step.SEEK),
)


def next_step(situation: Situation) -> Step:
    return next((step for applies, step in RULES if applies(situation)), Step.STAY)
