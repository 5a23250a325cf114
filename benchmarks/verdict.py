"""How soon after the stop a console has the target arm's verdict, with real processes.

Takes are prepared meanwhile, as on a backpack.
"""

import time
from collections.abc import Iterator

from benchmarks.report import Figure, Setup, main
from benchmarks.takes import quiet_rig
from tests.support.process_rig import ProcessRig
from tests.support.waiting import wait_for
from umi_daemon.recording.reader import read_summary

POLL_S = 0.03
TOO_FAR = [1.6, -0.3, -0.3]  # a take that no placement suits makes for the longest search


def delay_s(
    rig: ProcessRig, seconds: float, next_at_once: bool = False, far: bool = False
) -> float:
    rig.wait_until_ready()
    rig.post("/recording/start")
    time.sleep(seconds / 2)
    if far:
        rig.sim.hands(right=TOO_FAR, seconds=1.5)
    time.sleep(seconds / 2)
    stopped_s = time.monotonic()
    rig.post("/recording/stop")
    if next_at_once:
        rig.post("/recording/start")
    while (state := rig.status()["arm_verdict"]["state"]) == "pending":
        time.sleep(POLL_S)
    took_s = time.monotonic() - stopped_s
    assert state in ("follows", "cannot_follow"), state
    return took_s


def measure(setup: Setup) -> Iterator[Figure]:
    usual_s, long_s = (8, 20) if setup.quick else (15, 60)

    def figure(which: str, value_s: float) -> Figure:
        return Figure(f"Stop to verdict, {which}", value_s, "{:.2f} s", at_most=2)

    with quiet_rig(setup, "verdict") as rig:
        rig.configure({"export": {"prepare_between_takes": True}})
        rig.restart_daemon()
        rig.new_task(robot="ur5e")
        yield figure(
            f"a project's first take of {usual_s} s, with the search", delay_s(rig, usual_s)
        )
        yield figure(f"{usual_s} s take", delay_s(rig, usual_s))
        wait_for(lambda: not rig.get(f"/projects/{rig.project_id}/arm")["arm"]["placing"])
        rig.restart_daemon()
        yield figure(f"{usual_s} s take, the first after a start", delay_s(rig, usual_s))
        yield figure(f"{long_s} s take, with the next begun", delay_s(rig, long_s, True))
        _, result = read_summary(rig.episode_file(rig.post("/recording/stop")))
        lost = sum(count.lost + count.missed for count in result.counts.values())
        yield Figure("Samples that this next take lost", lost, at_most=0)
        # Last, as its full search would hold up the placing of any other project.
        rig.new_task(robot="piper")
        yield figure(
            "a project's first take, which is out of reach", delay_s(rig, usual_s, far=True)
        )


if __name__ == "__main__":
    main(measure, runs=1)
