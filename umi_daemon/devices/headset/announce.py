"""Offers our address to headsets on the local network, when the configuration asks for it."""

import asyncio
import logging
import socket
from ipaddress import IPv4Address

import psutil

from firmware_protocol.headset import TO_HEADSET
from firmware_protocol.headset_messages import DISCOVERY_PORT, Announcement
from umi_daemon.model.clock import Clock

INTERVAL_S = 5

log = logging.getLogger(__name__)


def announcement(address: str, wall_s: int) -> tuple[bytes, tuple[str, int]]:
    """The datagram that offers `address`, and where it goes."""
    datagram = Announcement(address).frame(wall_s).encode(TO_HEADSET)
    return datagram, (f"{address.rpartition('.')[0]}.255", DISCOVERY_PORT)


def reachable_addresses(bound: str) -> list[str]:
    """The addresses at which a headset could reach a socket that is bound to `bound`."""
    addresses = [bound]
    if IPv4Address(bound).is_unspecified:
        entries = [entry for card in psutil.net_if_addrs().values() for entry in card]
        addresses = [entry.address for entry in entries if entry.family == socket.AF_INET]
    return [address for address in addresses if not IPv4Address(address).is_loopback]


async def keep_announcing(bound: str, clock: Clock) -> None:
    with socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as sender:
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        while True:
            for address in reachable_addresses(bound):
                try:
                    sender.sendto(*announcement(address, int(clock.wall_s())))
                except OSError as error:  # a network comes and goes
                    log.debug("cannot announce %s: %s", address, error)
            await asyncio.sleep(INTERVAL_S)
