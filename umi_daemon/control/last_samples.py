"""Keeps a stopped take open for what was captured before the stop, and is still on its way.

Each stream comes in order, so it is complete once it shows a sample from after the stop. That
needs no knowledge of its source. What never comes is a gap, which the checks judge as any other.
"""

import asyncio

from umi_daemon.control.take import Take
from umi_daemon.devices.rig import Rig
from umi_daemon.model.base import SECOND_NS
from umi_daemon.recording.quality.gaps import LONGEST_TRANSIT_NS

LOOK_S = 0.004
LONGEST_BACKLOG_NS = 2 * SECOND_NS  # for a stream that keeps sending, but from before the stop


async def stop_take(take: Take, rig: Rig, *, by_its_script: bool) -> int:
    """Returns the time of the stop, once no more is to be expected from before it."""
    rig.read_now()  # first, since what has no stamp is dated by its arrival
    stopped_ns = now_ns = rig.clock.now_ns()
    take.stop(stopped_ns, has_all_vectors=by_its_script)
    while (
        take.awaited
        and now_ns - take.heard_ns < LONGEST_TRANSIT_NS
        and now_ns - stopped_ns < LONGEST_BACKLOG_NS
    ):
        await asyncio.sleep(LOOK_S)
        now_ns = rig.clock.now_ns()
        rig.read_now()
    # These know what they still owe, and so are given longer.
    await rig.bridges.catch_up(stopped_ns)
    await rig.replays.catch_up()
    return stopped_ns
