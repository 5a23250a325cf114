"""The backpack's network. A change answers at once, and is undone unless it is confirmed."""

from aiohttp import web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.system.network.models import (
    HotspotChoice,
    JoinWifi,
    NamedWifi,
    NetworkChange,
    NetworkState,
    ScanChoice,
    WiredChoice,
)
from umi_daemon.web.api import Routes

routes = Routes()


@routes.get("/network")
async def network_state(backpack: Backpack, request: web.Request) -> NetworkState:
    """Each link, the hotspot, the Wi-Fi networks that are in sight, and the latest change."""
    return backpack.network.state(request.get_extra_info("sockname", ("",))[0])


@routes.post("/network/scan")
async def scan_wifi(backpack: Backpack, body: ScanChoice) -> None:
    """Starts looking for Wi-Fi networks. `scanning` in the network's state says when it is over."""
    async with backpack.controller.between_takes():
        backpack.network.scan(body.pause_hotspot)


@routes.post("/network/wifi/join")
async def join_wifi(backpack: Backpack, body: JoinWifi) -> NetworkChange:
    """Tries a Wi-Fi network. It is saved once the change is confirmed."""
    async with backpack.controller.between_takes():
        return backpack.network.join(body)


@routes.post("/network/wifi/forget")
async def forget_wifi(backpack: Backpack, body: NamedWifi) -> NetworkChange:
    """Forgets a saved Wi-Fi network. Leaving the one that is joined must be confirmed."""
    async with backpack.controller.between_takes():
        return backpack.network.forget(body)


@routes.put("/network/wired/{link}")
async def set_wired_link(backpack: Backpack, link: str, body: WiredChoice) -> NetworkChange:
    """Tries a cable as the site's network, by DHCP or a static address, or in another role."""
    async with backpack.controller.between_takes():
        return backpack.network.set_wired(link, body)


@routes.patch("/network/hotspot")
async def change_hotspot(backpack: Backpack, body: HotspotChoice) -> NetworkChange:
    """Sets the hotspot's password or band, or turns it off. If it is up, confirm the change."""
    async with backpack.controller.between_takes():
        return backpack.network.set_hotspot(body)


@routes.post("/network/changes/{change_id}/confirm")
async def confirm_network_change(backpack: Backpack, change_id: str) -> NetworkChange:
    """Keeps a change that is waiting."""
    return await backpack.network.confirm(change_id)


@routes.post("/network/changes/{change_id}/undo")
async def undo_network_change(backpack: Backpack, change_id: str) -> NetworkChange:
    """Undoes a change now, without waiting for its time to run out."""
    async with backpack.controller.between_takes():
        outcome = backpack.network.undo(change_id)
    return await outcome  # for which no start must wait
