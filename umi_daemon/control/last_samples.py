"""Keeps a stopped take open for what was captured before the stop, and is still on its way.

Each stream comes in order, so it is complete once it shows a sample from after the stop. That
needs no knowledge of its source. What never comes is a gap, which the checks judge as any other.
"""

import asyncio

from umi_daemon.control.take import Take
from umi_daemon.devices.rig import Rig
from umi_daemon.model.addresses import BRIDGE
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.samples import RobotStream
from umi_daemon.recording.quality.gaps import LONGEST_TRANSIT_NS
from umi_daemon.recording.topics import EVENTS_TOPIC, camera_topic, robot_topic

LOOK_NS = 4 * MILLISECOND_NS
# Counted in looks and not by the clock, so that a stall of our own is nobody's silence.
SILENT_LOOKS = LONGEST_TRANSIT_NS // LOOK_NS
LONGEST_BACKLOG_NS = 2 * SECOND_NS  # for a stream that keeps sending, but from before the stop


async def stop_take(take: Take, rig: Rig, *, by_its_script: bool) -> int:
    """Returns the time of the stop, once no more is to be expected from before it."""
    rig.read_now()  # first, since what has no stamp is dated by its arrival
    stopped_ns, silent_looks = rig.clock.now_ns(), 0
    take.stop(stopped_ns, take.recorder.topics - _vouched_for(take.header, by_its_script))
    take.recorder.flush()  # so the disk works during the wait
    while take.awaited and silent_looks < SILENT_LOOKS:
        late_samples = take.late_samples
        await asyncio.sleep(LOOK_NS / SECOND_NS)
        rig.read_now()
        silent_looks = silent_looks + 1 if take.late_samples == late_samples else 0
        if rig.clock.now_ns() - stopped_ns > LONGEST_BACKLOG_NS:
            break
    await rig.bridges.catch_up(stopped_ns)
    await rig.replays.catch_up()
    return stopped_ns


def _vouched_for(header: EpisodeHeader, by_its_script: bool) -> set[str]:
    """A bridge says how far it has sent, and a script sends all that it has before it stops."""
    topics = {EVENTS_TOPIC}
    if robot := header.settings.robot:
        topics |= {camera_topic(name) for name, c in robot.cameras.items() if c.source == BRIDGE}
        if by_its_script or header.rig.bridge:
            topics |= {robot_topic(stream) for stream in RobotStream}
    return topics
