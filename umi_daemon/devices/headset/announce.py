"""Offers our address to headsets on the local network, when the configuration asks for it."""

import asyncio
import socket
from contextlib import suppress
from ipaddress import IPv4Address

from firmware_protocol.headset import TO_HEADSET
from firmware_protocol.headset_messages import DISCOVERY_PORT, Announcement
from umi_daemon.devices.headset.cable import interfaces_by_address
from umi_daemon.devices.headset.listeners import EVERY_ADDRESS
from umi_daemon.model.clock import Clock

INTERVAL_S = 5


def announcement(address: str, wall_s: int) -> tuple[bytes, tuple[str, int]]:
    """The datagram that offers `address`, and where it goes."""
    datagram = Announcement(address).frame(wall_s).encode(TO_HEADSET)
    return datagram, (f"{address.rpartition('.')[0]}.255", DISCOVERY_PORT)


def reachable_addresses(bound: str) -> list[str]:
    """The addresses at which a headset could reach a socket that is bound to `bound`."""
    present = (address for address in interfaces_by_address() if bound in (address, EVERY_ADDRESS))
    return [address for address in present if not IPv4Address(address).is_loopback]


async def keep_announcing(bound: str, clock: Clock) -> None:
    while True:
        await asyncio.to_thread(_announce, bound, int(clock.wall_s()))
        await asyncio.sleep(INTERVAL_S)


def _announce(bound: str, wall_s: int) -> None:
    with socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as sender:
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        with suppress(OSError):  # a network comes and goes
            for address in reachable_addresses(bound):
                with suppress(OSError):
                    sender.sendto(*announcement(address, wall_s))
