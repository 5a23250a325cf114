"""What each request does to a link on trial, and what it stores once it is confirmed."""

import math
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from umi_daemon.model.errors import InvalidInputError, NotFoundError
from umi_daemon.model.text import Text
from umi_daemon.system.network import plan, profiles, ssids, subnets
from umi_daemon.system.network.keeper import Keeper, for_hotspot
from umi_daemon.system.network.models import (
    HotspotChoice,
    JoinWifi,
    LinkRole,
    LinkState,
    NetworkChangeKind,
    WifiBand,
    WifiSecurity,
    WiredChoice,
    suits_wpa2,
)
from umi_daemon.system.network.profiles import Draft
from umi_daemon.system.network.reasons import NetworkError
from umi_daemon.system.network.trial import Proposal
from umi_daemon.system.network.view import Device, Profile, Sighting

MAX_PRIORITY = 999  # NetworkManager's


def security_for(request: JoinWifi, sightings: Iterable[Sighting]) -> WifiSecurity:
    """With a password it is never open, whatever an access point of that name says."""
    password = request.password.get_secret_value() if request.password else ""
    seen = {each.security for each in sightings if each.ssid == request.name}
    if password:
        seen -= {WifiSecurity.OPEN}
    unseen = WifiSecurity.WPA2 if password else WifiSecurity.OPEN
    order = (WifiSecurity.OPEN, WifiSecurity.WPA2, WifiSecurity.WPA3, WifiSecurity.UNSUPPORTED)
    security = request.security or min(seen, key=order.index, default=unseen)
    if security is WifiSecurity.UNSUPPORTED:
        message = Text(
            "That network wants a user name or an outdated key, which cannot be given here. "
            "Choose another network."
        )
        raise InvalidInputError("unsupported_security", message)
    if security is not WifiSecurity.OPEN and not password:
        raise InvalidInputError("password_needed", Text("That network needs a password."))
    if security is WifiSecurity.WPA2 and not suits_wpa2(password):
        message = Text("A Wi-Fi password has 8 to 63 characters. Check it, and try again.")
        raise InvalidInputError("wrong_password", message)
    return security


def join(keeper: Keeper, request: JoinWifi) -> Proposal:
    if not (radio := plan.radios_of(keeper.view).client):
        raise NetworkError("no_radio")
    earlier = [each for each in plan.saved_wifi(keeper.view) if each.ssid == request.name]
    profile: Draft | Profile
    if earlier and not (request.password or request.security):
        profile, security = earlier[0], earlier[0].security
    else:
        security = security_for(request, keeper.sightings)
        password = request.password.get_secret_value() if request.password else ""
        hidden = request.hidden or any(each.hidden for each in earlier)
        profile = profiles.wifi(radio.name, request.name, security, password, hidden)

    async def apply() -> None:
        try:
            await keeper.manager.start(profile, radio)
        except NetworkError as error:
            # WPA3 refuses a password before associating, which NetworkManager takes for silence.
            if security is WifiSecurity.WPA3 and error.code == "no_such_network":
                raise NetworkError("not_let_in") from None
            raise
        await _require_own_subnet(keeper, radio)

    async def keep() -> None:
        if isinstance(profile, Draft):
            await _store(keeper, replace(profile, name=ssids.as_text(request.name)), earlier)
        keeper.memory.called_s = -math.inf

    return Proposal(NetworkChangeKind.JOIN, radio, apply, keep)


def forget(keeper: Keeper, ssid: bytes) -> Proposal:
    saved = [each for each in plan.saved_wifi(keeper.view) if each.ssid == ssid]
    if not saved:
        raise NotFoundError("no_such_network", Text("No network of that name is saved."))
    radios = plan.radios_of(keeper.view)
    joined = next((device for device in keeper.view.devices if device.profile in saved), None)
    if not (radio := joined or radios.client):
        raise NetworkError("no_radio")

    async def apply() -> None:
        if radios.are_one and keeper.memory.record.hotspot.enabled:
            await _start_hotspot(keeper, keeper.hotspot_on(radio), radio)
        else:
            await keeper.manager.stop(radio)

    async def keep() -> None:
        for profile in saved:
            await keeper.manager.delete(profile)

    return Proposal(NetworkChangeKind.FORGET, radio, apply if joined else None, keep)


def wired(keeper: Keeper, link: str, choice: WiredChoice) -> Proposal:
    cable, role = keeper.view.device(link), choice.role
    if not cable or cable.wireless:
        raise NotFoundError("no_such_link", Text("There is no such cable link."))
    if role not in plan.roles_for(cable):
        raise InvalidInputError("unsuitable_role", Text("That link cannot be used for this."))
    if not cable.is_usable:
        raise NetworkError("link_unmanaged" if cable.state is LinkState.UNMANAGED else "no_cable")
    is_site = role is LinkRole.SITE
    draft = profiles.wired(link, choice.static) if is_site else keeper.profile_for(cable, role)
    earlier = [p for p in keeper.view.profiles if (p.name, p.link) == (profiles.WIRED, link)]

    async def apply() -> None:
        if role is LinkRole.TABLET and await keeper.leads_to_a_network(cable):
            raise NetworkError("not_a_tablet")
        try:
            await keeper.manager.start(draft, cable)
        except NetworkError as error:
            is_taken = choice.static and error.code == "no_address"
            raise NetworkError("address_taken" if is_taken else error.code) from None
        if is_site:
            await _require_own_subnet(keeper, cable)

    async def keep() -> None:
        roles = keeper.memory.record.roles
        if role is LinkRole.TABLET:  # there is one subnet for that
            roles = {key: each for key, each in roles.items() if each is not LinkRole.TABLET}
        await keeper.memory.change(roles=roles | {cable.key: role})
        if is_site:
            await _store(keeper, replace(draft, name=profiles.WIRED), earlier)

    return Proposal(NetworkChangeKind.WIRED, cable, apply, keep)


def hotspot(keeper: Keeper, choice: HotspotChoice) -> Proposal:
    if not (radio := plan.radios_of(keeper.view).hotspot):
        raise NetworkError("no_radio")
    if choice.band is WifiBand.GHZ_5 and not radio.can_5_ghz:
        raise InvalidInputError("unsuitable_band", Text("This radio has only the 2.4 GHz band."))
    given = choice.model_dump(exclude_none=True, exclude={"confirm_within_s"})
    if choice.password:
        given["edition"] = secrets.token_hex(8)
    settings = keeper.memory.record.hotspot.model_copy(update=given)
    turns_off = choice.enabled is False

    async def apply() -> None:
        if turns_off:
            await keeper.manager.stop(radio)
        else:
            await _start_hotspot(keeper, keeper.hotspot_on(radio, settings), radio)

    async def keep() -> None:
        await keeper.memory.change(hotspot=settings)
        keeper.refused_5_ghz = False
        if turns_off:
            keeper.memory.called_s = -math.inf

    on_trial = apply if radio.is_hotspot else None
    return Proposal(NetworkChangeKind.HOTSPOT, radio, on_trial, keep, choice.password)


async def _start_hotspot(keeper: Keeper, draft: Draft, radio: Device) -> None:
    try:
        await keeper.manager.start(draft, radio)
    except NetworkError as error:
        raise for_hotspot(error) from None


async def _require_own_subnet(keeper: Keeper, device: Device) -> None:
    """Otherwise the answers to a tablet on the hotspot could leave by this link."""
    present = (await keeper.look()).device(device.name)
    if present and subnets.overlaps(subnets.HOTSPOT, present.addresses):
        raise NetworkError("subnet_taken")


async def _store(keeper: Keeper, draft: Draft, superseded: Iterable[Profile]) -> None:
    """What was chosen last is preferred. The earlier profile goes only once this one is safe."""
    highest = max((each.priority for each in keeper.view.profiles), default=0)
    await keeper.manager.keep(draft, min(max(highest, 0) + 1, MAX_PRIORITY))
    for profile in superseded:
        with suppress(NetworkError):
            await keeper.manager.delete(profile)
