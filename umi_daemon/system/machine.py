"""The machine's sound cards, date and power."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from dbus_fast.aio import MessageBus

from umi_daemon.devices.voice.outputs import ASOUND
from umi_daemon.model.base import Model
from umi_daemon.system.bus import ANSWER_S, BusError, Service, call, read, system_bus

LOCAL_TIME = Path("/etc/localtime")
SETTLE_S = 10
CARD = re.compile(r"^ ?(\d+) \[(\S+) *\]: .*? - (.*)$", re.MULTILINE)
LOGIN = Service(
    "org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager"
)
TIMEDATE = Service(
    "org.freedesktop.timedate1", "/org/freedesktop/timedate1", "org.freedesktop.timedate1"
)
ASK_NOBODY = False  # for a password

PowerAction = Literal["off", "reboot"]


class SoundCard(Model):
    id: str
    name: str


def sound_cards(asound: Path = ASOUND) -> list[SoundCard]:
    """Those that can play. It blocks."""
    try:
        cards = CARD.findall((asound / "cards").read_text(errors="replace"))
    except OSError:
        return []
    return [
        SoundCard(id=card_id, name=name)
        for number, card_id, name in cards
        if (asound / f"card{number}" / "pcm0p").exists()
    ]


def time_zone() -> str:
    """It blocks."""
    with suppress(OSError):
        return str(LOCAL_TIME.readlink()).rpartition("zoneinfo/")[2]
    return "UTC"


async def power(action: PowerAction) -> None:
    async with system_bus() as bus:
        await call(bus, LOGIN, "PowerOff" if action == "off" else "Reboot", "b", ASK_NOBODY)


async def set_date(ahead_s: float, zone: str) -> None:
    """Moves the clock on by so much, unless a time server has set it."""
    async with system_bus(2 * ANSWER_S) as bus:
        await call(bus, TIMEDATE, "SetTimezone", "sb", zone, ASK_NOBODY)
        if await read(bus, TIMEDATE, "NTPSynchronized"):
            return
        # It refuses a time for as long as it is looking for a server, even with none in reach.
        if automatic := await read(bus, TIMEDATE, "NTP"):
            await call(bus, TIMEDATE, "SetNTP", "bb", False, ASK_NOBODY)
        try:
            await _move_clock(bus, ahead_s)
        finally:
            if automatic:
                await call(bus, TIMEDATE, "SetNTP", "bb", True, ASK_NOBODY)


async def _move_clock(bus: MessageBus, ahead_s: float) -> None:
    """systemd 252 answers `SetNTP` at once, and refuses this until the time service has stopped."""
    for left in reversed(range(SETTLE_S)):
        try:
            await call(bus, TIMEDATE, "SetTime", "xbb", round(ahead_s * 1e6), True, ASK_NOBODY)
            return
        except BusError:
            if not left:
                raise
            await asyncio.sleep(1)
