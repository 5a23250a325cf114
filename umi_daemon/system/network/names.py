"""The host name and the hotspot's name, which follow the backpack's."""

import re

from umi_daemon.system.network import ssids

MAX_LABEL = 63
KEPT_TAIL = 8


def host_name(device_id: str) -> str:
    """One label of a DNS name, which allows less than a `device_id` does."""
    return re.sub("[^a-z0-9]", "-", device_id.lower())[:MAX_LABEL].rstrip("-")


def hotspot_name(device_id: str) -> bytes:
    """A long name loses its middle, since backpacks mostly differ in their ends."""
    name = device_id.encode()
    return name[:-KEPT_TAIL][: ssids.MAX_BYTES - KEPT_TAIL] + name[-KEPT_TAIL:]


def is_held_as(name: str, local_name: str) -> bool:
    """Whether Avahi has this name, or what it makes of it when another computer has it too."""
    stem = re.sub(r"-[1-9]\d*$", "", name)  # it counts on from a number that is there
    held = local_name.lower().partition(".")[0]
    if held == name:
        return True
    number, own = re.fullmatch(rf"{stem}-([1-9]\d*)", held), name[len(stem) + 1 :]
    return number is not None and int(number[1]) > int(own or 1)
