"""How soon a long press starts a take, and how soon after the next the rig is ready again."""

from collections.abc import Iterator
from pathlib import Path

from mcap.reader import make_reader

from benchmarks.report import Figure, Setup, main
from benchmarks.takes import FULL_RIG, quiet_rig
from benchmarks.viewers import Viewer, watching
from firmware_protocol.gripper_messages import KeyState
from tests.support.process_rig import ProcessRig
from tests.support.waiting import wait_for
from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.recording.reader import read_summary
from umi_daemon.sim.gripper import KEY_SEQUENCES

(HOLD_MS,) = (ms for ms, state in KEY_SEQUENCES["hold"].items() if state is KeyState.HOLD)


def first_frame_ns(file: Path) -> int:
    """When the first picture in the file reached the daemon."""
    header, _ = read_summary(file)
    with file.open("rb") as stream:
        messages = make_reader(stream).iter_messages()
        wall_ns = next(m.log_time for _, channel, m in messages if "/camera/" in channel.topic)
    return wall_ns - header.started_wall_ns + header.started_monotonic_ns


def delays_ms(rig: ProcessRig, viewer: Viewer) -> tuple[float, float]:
    """Each is counted from the instant at which the gripper recognised the long press."""
    rig.wait_until_ready()
    since_ns = viewer.states[-1][0]
    for side, state in (("right", "recording"), ("left", "standby")):
        rig.sim.press(side, "hold")
        wait_for(lambda state=state: viewer.states[-1][1] == state)
    presses = rig.sim.truth(since_ns)["presses"]
    start_ns, stop_ns = (presses[side][-1]["true_ns"] for side in ("right", "left"))
    recorded_ns = first_frame_ns(rig.episode_file(rig.episodes()[-1]))
    return (
        (recorded_ns - start_ns) / MILLISECOND_NS - HOLD_MS,
        (viewer.states[-1][0] - stop_ns) / MILLISECOND_NS - HOLD_MS,
    )


def measure(setup: Setup) -> Iterator[Figure]:
    takes = 4 if setup.quick else 10
    with quiet_rig(setup, "buttons") as rig:
        rig.new_task(FULL_RIG)
        with watching(rig.url, 1) as (viewer,):
            delays = [delays_ms(rig, viewer) for _ in range(takes)]
    for start_ms, stop_ms in delays:
        yield Figure("Long press to the first recorded frame", start_ms, "{:.0f} ms", at_most=100)
        yield Figure("Long press to standby on a console", stop_ms, "{:.0f} ms", at_most=300)


if __name__ == "__main__":
    main(measure)
