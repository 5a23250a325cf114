"""Why a link did not come up or a request was refused, in words that say what to do."""

from umi_daemon.model.errors import ConflictError
from umi_daemon.model.text import Text
from umi_daemon.system.network.models import NetworkRemark

REASONS = {
    "network_not_managed": Text(
        "This computer's network is not set from here. To allow that, put manage = true under "
        "[network] in the configuration file."
    ),
    "no_network_manager": Text(
        "NetworkManager is not running, so the network cannot be set from here. "
        "Everything else works."
    ),
    "network_not_allowed": Text(
        "The system does not let the daemon change the network. Install the package again."
    ),
    "wrong_password": Text("The network refused the password. Check it, and try again."),
    "no_such_network": Text("No network of that name answered. Check the name, or move closer."),
    "not_let_in": Text(
        "The network did not let the backpack in. Check the password and the name, or move closer."
    ),
    "no_answer": Text("The link did not come up in time. Try again."),
    "no_address": Text("The network gave the backpack no address. Ask its administrator."),
    "address_taken": Text("Another device has that address. Choose a different one."),
    "no_cable": Text("That link has no cable, or it is switched off. Plug it in, and try again."),
    "no_radio": Text("This backpack has no working Wi-Fi radio for that."),
    "link_unmanaged": Text("The system's own settings control that link, so change it there."),
    "hotspot_failed": Text("The radio could not start the hotspot. Try the 2.4 GHz band."),
    "no_dhcp_server": Text("The backpack cannot hand out addresses. Install dnsmasq-base."),
    "not_a_tablet": Text(
        "That cable leads to a network, where the backpack must not hand out addresses. "
        "Plug it straight into the tablet."
    ),
    "subnet_taken": Text(
        "That network uses the hotspot's addresses, 192.168.44.x. Choose another network."
    ),
    "link_failed": Text("The link could not be set up. See the daemon's log."),
    "link_lost": Text("The link went down again before the change was confirmed."),
    "not_confirmed": Text("No browser came back to confirm the change."),
    "undone_by_hand": Text("The change was undone on request."),
    "not_stored": Text("The change could not be stored. Free some space on the system disk."),
    "take_began": Text("A take began, so the network was left as it was."),
    "change_under_way": Text("Another change to the network is under way. Wait for it to end."),
    "change_not_waiting": Text("That change is not waiting to be confirmed."),
}

# By NMDeviceStateReason.
BY_DEVICE_REASON = {
    **dict.fromkeys((7, 8), "wrong_password"),
    **dict.fromkeys((5, 6, 15, 16, 17), "no_address"),
    **dict.fromkeys((18, 19), "no_dhcp_server"),
    **dict.fromkeys((36, 40), "no_cable"),
    11: "no_answer",
    53: "no_such_network",
    64: "address_taken",
}


class NetworkError(ConflictError):
    def __init__(self, code: str) -> None:
        super().__init__(code, REASONS[code])


def remark(code: str) -> NetworkRemark:
    return NetworkRemark(code=code, message=REASONS[code])
