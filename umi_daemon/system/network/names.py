"""The host name, NAME.local and the hotspot's name, which follow the backpack's."""

import asyncio
import re
from contextlib import suppress

from umi_daemon.system.network import ssids
from umi_daemon.system.network.manager import Manager
from umi_daemon.system.network.reasons import NetworkError

MAX_LABEL = 63
KEPT_TAIL = 8
RETRY_S = 300


def host_name(device_id: str) -> str:
    """One label of a DNS name, which allows less than a `device_id` does."""
    return re.sub("[^a-z0-9]", "-", device_id.lower())[:MAX_LABEL].rstrip("-")


def hotspot_name(device_id: str) -> bytes:
    """A long name loses its middle, since backpacks mostly differ in their ends."""
    name = device_id.encode()
    return name[:-KEPT_TAIL][: ssids.MAX_BYTES - KEPT_TAIL] + name[-KEPT_TAIL:]


async def name_the_host(manager: Manager, name: str) -> None:
    """Avahi is asked only once, since it may have to hold another name than ours."""
    while True:
        with suppress(NetworkError):
            if await manager.host_name() != name:
                await manager.set_host_name(name)
            if await manager.local_name() not in (None, f"{name}.local"):
                await manager.set_local_name(name)
            return
        await asyncio.sleep(RETRY_S)
