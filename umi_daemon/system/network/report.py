"""The network as the console shows it and the rig speaks it."""

from collections.abc import Iterable, Iterator, Mapping

from umi_daemon.model.text import Text
from umi_daemon.system.network import plan, profiles, ssids, subnets
from umi_daemon.system.network.keeper import Keeper
from umi_daemon.system.network.models import (
    Hotspot,
    LinkRole,
    LinkState,
    NetworkLink,
    NetworkRemark,
    WifiBand,
    WifiNetwork,
)
from umi_daemon.system.network.names import hotspot_name
from umi_daemon.system.network.reasons import REASONS
from umi_daemon.system.network.view import Device, Sighting, View

# A tablet on a cable is surely the asker's.
LIKELIEST_FIRST = (LinkRole.TETHER, LinkRole.TABLET, LinkRole.SITE)


def link_of(device: Device, chosen: Mapping[str, LinkRole]) -> NetworkLink:
    profile = device.profile
    routed = profile.routed_addresses if profile and device.addresses else ()
    return NetworkLink(
        name=device.name,
        wireless=device.wireless,
        usb=device.usb is not None,
        role=plan.role_of(device, chosen),
        roles=[] if device.wireless else plan.roles_for(device),
        state=device.state,
        addresses=[str(address) for address in (*device.addresses, *routed)],
        gateway=device.gateway,
        dns=list(device.dns),
        static=bool(profile and profile.static),
        ssid=ssids.as_text(profile.ssid) if profile and profile.ssid else None,
        signal_percent=None if device.is_hotspot else device.signal_percent,
    )


def console_addresses(view: View, chosen: Mapping[str, LinkRole]) -> list[str]:
    """Those that a tablet may reach, but for the hotspot's."""
    return [
        str(device.addresses[0].ip)
        for role in LIKELIEST_FIRST
        for device in sorted(view.devices, key=lambda device: not device.wireless)
        if device.addresses and plan.role_of(device, chosen) is role
    ]


def wifi_networks(view: View, sightings: Iterable[Sighting]) -> list[WifiNetwork]:
    """One for each name: the joined one, and then the strongest first."""
    saved = {profile.ssid: profile for profile in reversed(plan.saved_wifi(view))}
    seen = {each.ssid: each for each in sorted(sightings, key=lambda each: each.signal_percent)}
    joined = {
        device.profile.ssid
        for device in view.devices
        if device.profile and device.state is LinkState.CONNECTED and not device.is_hotspot
    }
    networks = (
        WifiNetwork(
            ssid=ssids.as_text(ssid),
            ssid_hex=ssid.hex(),
            security=(saved.get(ssid) or seen[ssid]).security,
            signal_percent=seen[ssid].signal_percent if ssid in seen else None,
            saved=ssid in saved,
            connected=ssid in joined,
        )
        for ssid in saved.keys() | seen.keys()
    )
    return sorted(networks, key=lambda n: (not n.connected, -(n.signal_percent or 0), n.ssid))


def hotspot_of(keeper: Keeper) -> Hotspot | None:
    radios, settings = plan.radios_of(keeper.view), keeper.memory.record.hotspot
    if not (radio := radios.hotspot):
        return None
    wanted = hotspot_name(keeper.memory.device_id)
    ssid = radio.profile.ssid if radio.profile and radio.is_hotspot else wanted
    return Hotspot(
        ssid=ssids.as_text(ssid),
        next_ssid=None if ssid == wanted else ssids.as_text(wanted),
        address=str(subnets.HOTSPOT.ip),
        link=radio.name,
        up=radio.is_hotspot and radio.state is LinkState.CONNECTED,
        enabled=settings.enabled,
        band=settings.band,
        bands=list(WifiBand) if radio.can_5_ghz else [WifiBand.GHZ_2],
        shares_radio=radios.are_one,
    )


def warnings_of(keeper: Keeper) -> Iterator[NetworkRemark]:
    def on(device: Device, code: str) -> NetworkRemark:
        message = Text("{link}: {reason}", link=device.name, reason=REASONS[code])
        return NetworkRemark(code=code, message=message)

    for device in keeper.view.devices:
        history = keeper.histories.get(device.path)
        if history and history.failure and device.state is not LinkState.CONNECTED:
            yield on(device, history.failure)
        elif device.addresses and device.profile and device.profile.name == profiles.PROBE:
            yield on(device, "not_a_tablet")
    site = plan.site_addresses(keeper.view, keeper.memory.record.roles)
    if subnets.overlaps(subnets.HOTSPOT, site):
        yield NetworkRemark(code="subnet_taken", message=REASONS["subnet_taken"])
    for address in set(subnets.HEADSET) - set(plan.headset_addresses(site)):
        message = Text(
            "The site's network uses {subnet}, so the headset cannot dial {address} on its cable. "
            "Choose the other address in its app.",
            subnet=address.network,
            address=address.ip,
        )
        yield NetworkRemark(code="headset_subnet_taken", message=message)
    if keeper.refused_5_ghz:
        message = Text("The radio refused 5 GHz, so the hotspot uses 2.4 GHz.")
        yield NetworkRemark(code="band_refused", message=message)
