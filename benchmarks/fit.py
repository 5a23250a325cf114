"""How often the solver and the search for a base are right, and how fast they are.

Pinocchio makes each path from a joint motion, and checks every row that is said to be followed.
"""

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
    bump,
    hands_at,
    pushed_away,
    takes_of,
)
from umi_daemon.kinematics.follow import follow
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.place import place
from umi_daemon.model.arm import Placement
from umi_daemon.model.slots import Side

ROBOTS = ("ur5e", "fr3", "piper")
TAKE_S = 20
FAR_M = 3  # no base is within reach of both ends of such a push


class Tally:
    def __init__(self) -> None:
        self.rows = self.untrue_rows = 0

    def accepts(self, arm: KnownArm, hands: HandPaths, placement: Placement | None = None) -> bool:
        placement = placement or place(arm.robot, [hands], arm.options)
        following = follow(arm.robot, placement, hands)
        self.rows += int(following.followed.sum())
        self.untrue_rows += len(arm.untrue_instants(placement, hands, following))
        return bool(following.followed.all())

    def accepted_together(self, arm: KnownArm, takes: list[HandPaths]) -> list[bool]:
        placement = place(arm.robot, takes, arm.options)
        return [self.accepts(arm, hands, placement) for hands in takes]


def verdicts(count: int) -> Iterator[Figure]:
    tally = Tally()

    def accepted(which: str, answers: list[bool], **target: float) -> Figure:
        return Figure(f"Accepted: {which}", 100 * np.mean(answers), "{:.0f}%", **target)

    for seed, robot in enumerate(ROBOTS):
        arm, random = KnownArm(robot), np.random.default_rng(seed)
        base = any_base(random)
        alone = [arm.hands(any_base(random), arm.motion(random)) for _ in range(count)]
        answers = [tally.accepts(arm, hands) for hands in alone]
        yield accepted("each path from its own unknown base", answers, at_least=99)

        answers = tally.accepted_together(arm, takes_of([arm], [base], random, count, seconds=8))
        yield accepted("one unknown base, around one posture", answers, at_least=99)

        for clear, which in ((True, "in any posture"), (False, "through singularities too")):
            takes = [arm.hands(base, arm.motion(random, clear=clear)) for _ in range(count)]
            answers = tally.accepted_together(arm, takes)
            yield accepted(f"one unknown base, {which}", answers, at_least=99)

        too_far = [
            hands_at({LEFT: pushed_away(hands.poses[LEFT], base, FAR_M)}) for hands in takes[::10]
        ]
        answers = [tally.accepts(arm, hands) for hands in too_far]
        yield accepted("pushed out of reach, with the base free", answers, at_most=0)

    yield accepted("pushed past a limit", list(past_a_limit(tally, count)), at_most=0)
    yield Figure("Rows said to be followed", tally.rows)
    yield Figure("Of them, off the hand, past a limit or too fast", tally.untrue_rows, at_most=0)


def past_a_limit(tally: Tally, count: int) -> Iterator[bool]:
    """Another branch can often hold such a pose. The Piper's wrist, bent too far, leaves none."""
    arm, random = KnownArm("piper"), np.random.default_rng(0)
    for _ in range(count):
        base, joints = any_base(random), arm.motion(random, np.array([0, 1.2, -1, 0, 0.6, 0]))
        beyond = arm.chain.upper[4] + np.radians(random.uniform(2, 20))
        joints[:, 4] += bump(len(joints)) * (beyond - joints[:, 4])
        yield tally.accepts(arm, arm.hands(base, joints), arm.standing(base, joints[0]))


def speeds(count: int) -> Iterator[Figure]:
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
            yield Figure(f"Placing for {count} takes{which}", took_s, "{:.1f} s", at_most=60)
        for takes, which in ((clean[::5], "it can follow"), (troubled, "leave its reach")):
            began_s = time.process_time()
            for hands in takes:
                follow(left.robot, placement, hands)
            times = sum(len(hands.known) for hands in takes) / FPS / (time.process_time() - began_s)
            yield Figure(f"Solving takes that {which}", times, "{:.0f} times real time", 50)


def out_of_reach(hands: HandPaths, base: tuple[float, ...]) -> HandPaths:
    return replace(hands, poses=hands.poses | {LEFT: pushed_away(hands.poses[LEFT], base, 1.6)})


def measure(setup: Setup) -> Iterator[Figure]:
    yield from speeds(20 if setup.quick else 200)
    yield from verdicts(10 if setup.quick else 100)


if __name__ == "__main__":
    main(measure, runs=1)
