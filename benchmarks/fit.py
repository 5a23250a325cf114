"""How fast two arms are placed and solved, on one core."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.report import Figure, Setup, main
from tests.support.known_motions import (
    FPS,
    LEFT,
    KnownArm,
    any_base,
    pushed_away,
    takes_of,
)
from umi_daemon.kinematics.follow import follow
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.place import place
from umi_daemon.model.slots import Side

ROBOTS = ("ur5e", "fr3", "piper")
TAKE_S = 20


def measure(setup: Setup) -> Iterator[Figure]:
    count = 20 if setup.quick else 200
    for seed, robot in enumerate(ROBOTS):
        arms = [KnownArm(robot, side, tool_radius_mm=0) for side in Side]
        random, (left, _) = np.random.default_rng(seed), arms
        bases = [any_base(random) for _ in Side]
        clean = takes_of(arms, bases, random, count, TAKE_S)
        troubled = [out_of_reach(hands, bases[0]) for hands in clean[::5]]
        mixed = [*troubled, *(hands for n, hands in enumerate(clean) if n % 5)]
        for takes, which in ((mixed, ", a fifth of which leave its reach"), (clean, "")):
            began_s = time.perf_counter()
            placement = place(left.robot, takes, left.options)
            took_s = time.perf_counter() - began_s
            yield Figure(
                f"{left.robot.name}: placing for {count} takes{which}",
                took_s,
                "{:.1f} s",
                at_most=60,
            )
        for takes, which in ((clean[::5], "it can follow"), (troubled, "leave its reach")):
            began_s = time.process_time()
            for hands in takes:
                follow(left.robot, placement, hands)
            times = sum(len(hands.known) for hands in takes) / FPS / (time.process_time() - began_s)
            yield Figure(
                f"{left.robot.name}: solving takes that {which}",
                times,
                "{:.0f} times real time",
                50,
            )


def out_of_reach(hands: HandPaths, base: tuple[float, ...]) -> HandPaths:
    return replace(hands, poses=hands.poses | {LEFT: pushed_away(hands.poses[LEFT], base, 1.6)})


if __name__ == "__main__":
    main(measure, runs=1)
