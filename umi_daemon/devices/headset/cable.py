"""The headset's cable: a USB network whose addresses are ours only while it is plugged in.

Linux answers for all its addresses on every interface, so a peer on the hotspot could dial the
cable's address. A connection to that address counts only if it came in by the cable.
"""

import socket
import struct
from contextlib import suppress
from ipaddress import IPv4Address

import psutil

CABLE_ADDRESSES = ("192.168.58.1", "192.168.100.1")  # fixed in the headset's app
# From linux/in.h, since Python 3.11 has no names for them.
IP_PKTINFO, IP_PKTOPTIONS, IP_FREEBIND = 8, 9, 15
_PACKET_INFO = struct.Struct("@Niii8x")  # a cmsghdr, then an in_pktinfo that opens with the index


def interfaces_by_address() -> dict[str, set[str]]:
    """Our IPv4 addresses on links that are up. This can wait for a driver, so use a thread."""
    up = {name for name, link in psutil.net_if_stats().items() if link.isup}
    found: dict[str, set[str]] = {}
    for label, entries in psutil.net_if_addrs().items():
        name = label.partition(":")[0]  # usb0:1 is a second address of usb0
        for entry in entries:
            if entry.family == socket.AF_INET and name in up:
                found.setdefault(entry.address, set()).add(name)
    # Where NetworkManager serves DHCP, the cable has its second address only as a local route.
    first, second = CABLE_ADDRESSES
    if first in found and second not in found and _is_ours(second):
        found[second] = found[first]
    return found


def _is_ours(address: str) -> bool:
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((address, 0))
        return True
    return False


def came_by_cable(connection: socket.socket) -> bool:
    """Whether it arrived on the interface that has the address it dialled, or never left us."""
    try:
        ours, theirs = connection.getsockname()[0], connection.getpeername()[0]
        if theirs == ours or IPv4Address(theirs).is_loopback:
            return True
        return _arrival_interface(connection) in interfaces_by_address().get(ours, ())
    except OSError:  # the peer or its interface has gone already
        return False


def _arrival_interface(connection: socket.socket) -> str:
    """The kernel keeps that of the packet which completed the handshake."""
    connection.setsockopt(socket.IPPROTO_IP, IP_PKTINFO, 1)
    options = connection.getsockopt(socket.IPPROTO_IP, IP_PKTOPTIONS, 64)
    *_, index = _PACKET_INFO.unpack_from(options)
    return socket.if_indextoname(index)
