"""What watching the hands for a target arm costs the daemon, and how soon it warns."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.report import Figure, Setup, main
from benchmarks.takes import FULL_RIG, quiet_rig
from benchmarks.viewers import Viewer, watching
from tests.support.live_arm import (
    ASIDE,
    AT_REST,
    FAR,
    PLACED_FR3,
    PLACED_UR5E,
    first_trouble_s,
    name_arm,
)
from tests.support.process_rig import ProcessRig
from tests.support.waiting import wait_for

SPELL_S = 4
# Where the left hand goes, in how many seconds, and the arm. No speed may hide the first trouble.
MOVES = {
    "Leaving the reach": (FAR["left"], 1.0, {"joint_speeds": [100]}),
    "Outrunning the arm": (ASIDE["left"], 0.2, {}),
}


def cpu_share(rig: ProcessRig) -> float:
    """Of the daemon's own threads, to the nanosecond: the kernel's ticks are too coarse."""

    def used_s() -> float:
        threads = Path(f"/proc/{rig.daemon.pid}/task").glob("*/schedstat")
        return sum(int(each.read_text().split()[0]) for each in threads) / 1e9

    time.sleep(0.5)
    began_s, before_s = time.monotonic(), used_s()
    time.sleep(SPELL_S)
    return (used_s() - before_s) / (time.monotonic() - began_s)


def extra_cpu(rig: ProcessRig, spells: int) -> Iterator[Figure]:
    """Spells with and without the arm take turns within one take, so that drift cancels."""
    rig.start_take()
    for where, hands in (("in reach", {}), ("out of reach", FAR)):
        rig.sim.hands(**hands)
        for _ in range(spells):
            rig.call("DELETE", f"/projects/{rig.project_id}/arm")
            without = cpu_share(rig)
            for arm in (PLACED_UR5E, PLACED_FR3):
                name_arm(rig, **arm)
                measure = f"Extra CPU for {arm['robot']}, both hands {where}"
                yield Figure(measure, cpu_share(rig) - without, "{:.1%}", at_most=0.03)
                marks = [hand["hindrance"] for hand in rig.get("/motion")["hands"].values()]
                assert all(bool(mark) == bool(hands) for mark in marks), marks
    rig.post("/recording/cancel")


def delays(rig: ProcessRig, viewer: Viewer, played: Path, moves: int) -> Iterator[Figure]:
    """From the true instant of the trouble, until the player runs or a console has the mark."""
    rig.sim.hands(**AT_REST)
    rig.start_take()
    for name, (to, seconds, options) in MOVES.items():
        arm = name_arm(rig, **options)
        for _ in range(moves):
            rig.sim.hands(**AT_REST, seconds=1.5)
            wait_for(lambda: not viewer.marked)
            time.sleep(1)  # after which the tone may sound again
            played.write_text("")
            since_ns = time.monotonic_ns()
            rig.sim.hands(to, AT_REST["right"], seconds=seconds)
            wall_ns = int(wait_for(lambda: played.read_text().split())[0])
            tone_ns = wall_ns - time.time_ns() + time.monotonic_ns()
            true_s = first_trouble_s(rig.sim.truth(since_ns), "left", arm)
            mark_ns = next(ns for ns in viewer.marked_ns if ns > since_ns)
            for what, ns in (("tone", tone_ns), ("mark", mark_ns)):
                delay_ms = ns / 1e6 - true_s * 1000
                yield Figure(f"{name}, to the {what}", delay_ms, "{:.0f} ms", at_most=200)


def measure(setup: Setup) -> Iterator[Figure]:
    played = setup.scratch / "played"
    with quiet_rig(setup, "arm", serve=False) as rig:
        rig.configure({"voice": {"player": ["sh", "-c", 'date +%s%N >> "$0"', str(played)]}})
        rig.start_daemon()
        rig.new_task(FULL_RIG)
        yield from extra_cpu(rig, spells=2 if setup.quick else 4)
        with watching(rig.url, 1) as (viewer,):
            yield from delays(rig, viewer, played, moves=3 if setup.quick else 7)


if __name__ == "__main__":
    main(measure)
