"""The addresses that the backpack gives itself on the links that it runs."""

from collections.abc import Iterable
from ipaddress import IPv4Interface

HOTSPOT = IPv4Interface("192.168.44.1/24")
TABLET = IPv4Interface("192.168.45.1/24")
# The headset's app dials the first as "USB Network", and the second as "XTac".
HEADSET = (IPv4Interface("192.168.58.1/24"), IPv4Interface("192.168.100.1/24"))
OWN = (HOTSPOT, TABLET, *HEADSET)


def overlaps(address: IPv4Interface, others: Iterable[IPv4Interface]) -> bool:
    return any(address.network.overlaps(other.network) for other in others)
