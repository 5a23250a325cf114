"""How often paths that are known to be possible are accepted, and impossible ones refused.

Pinocchio makes each path from a joint motion, and checks every row that is said to be followed.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.fit import ROBOTS
from benchmarks.report import Figure, Setup, main
from tests.support.known_motions import (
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

SINGULAR = "through singularities too"  # where a base must be right to the millimetre
FAR_M = 4  # no base is within reach of both ends of such a push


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


def measure(setup: Setup) -> Iterator[Figure]:
    """Each figure is that of the arm which does worst."""
    count = 10 if setup.quick else 100
    tally, percents = Tally(), defaultdict(list)
    for seed, robot in enumerate(ROBOTS):
        for which, answers in known_motions(tally, KnownArm(robot), count, seed):
            percents[which].append(100 * np.mean(answers))
    for which, values in percents.items():
        target = -np.inf if SINGULAR in which else 99
        yield Figure(f"Accepted: {which}", min(values), "{:.0f}%", at_least=target)
    yield Figure("Accepted: pushed out of reach", sum(too_far(tally, count // 10)), at_most=0)
    yield Figure("Accepted: pushed past a limit", sum(past_a_limit(tally, count)), at_most=0)
    yield Figure("Rows said to be followed", tally.rows)
    yield Figure("Of them, off the hand, past a limit or too fast", tally.untrue_rows, at_most=0)


def known_motions(
    tally: Tally, arm: KnownArm, count: int, seed: int
) -> Iterator[tuple[str, list[bool]]]:
    random = np.random.default_rng(seed)

    def in_tasks(size: int, clear: bool = True) -> list[bool]:
        answers = []
        for _ in range(count // size):
            takes = takes_of([arm], [any_base(random)], random, size, seconds=8, clear=clear)
            answers += tally.accepted_together(arm, takes)
        return answers

    alone = [arm.hands(any_base(random), arm.motion(random)) for _ in range(count)]
    yield "each path from its own base", [tally.accepts(arm, hands) for hands in alone]
    yield "ten paths from one base, around one posture", in_tasks(10)
    yield "all paths from one base, around one posture", in_tasks(count)
    base = any_base(random)
    for clear, which in ((True, "in any posture"), (False, f"in any posture, {SINGULAR}")):
        takes = [arm.hands(base, arm.motion(random, clear=clear)) for _ in range(count)]
        yield f"all paths from one base, {which}", tally.accepted_together(arm, takes)
    yield f"ten paths from one base, around one posture, {SINGULAR}", in_tasks(10, clear=False)


def too_far(tally: Tally, count: int) -> Iterator[bool]:
    """Each gets the base that suits it best."""
    random = np.random.default_rng(0)
    for arm in map(KnownArm, ROBOTS * count):
        base = any_base(random)
        poses = pushed_away(arm.poses(base, arm.motion(random)), base, FAR_M)
        yield tally.accepts(arm, hands_at({LEFT: poses}))


def past_a_limit(tally: Tally, count: int) -> Iterator[bool]:
    """Another branch can often hold such a pose. The Piper's wrist, bent too far, leaves none."""
    arm, random = KnownArm("piper"), np.random.default_rng(0)
    for _ in range(count):
        base, joints = any_base(random), arm.motion(random, np.array([0, 1.2, -1, 0, 0.6, 0]))
        beyond = arm.chain.upper[4] + np.radians(random.uniform(2, 20))
        joints[:, 4] += bump(len(joints)) * (beyond - joints[:, 4])
        yield tally.accepts(arm, arm.hands(base, joints), arm.standing(base, joints[0]))


if __name__ == "__main__":
    main(measure, runs=1)
