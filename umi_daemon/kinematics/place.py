"""Where to bolt each arm, so that it can follow as much as possible of some takes."""

from collections.abc import Sequence

import numpy as np

from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.search import Search, Trial, best_of
from umi_daemon.kinematics.site import Site
from umi_daemon.kinematics.transforms import matrix_of, transform_of
from umi_daemon.kinematics.waypoints import branches
from umi_daemon.kinematics.work import Work, evenly
from umi_daemon.model.arm import ArmOptions, Mounting, Placement, Robot, Stand
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text

MOST_TAKES = 300  # of more, so many are looked at
FEW_TAKES = 0.005  # a share that is not worth a riser
CLEARLY = 0.7
AWKWARD = 2  # a price such as that of an elbow on the table
LOWEST_TAKES = 0.1  # the share whose fingertips go below what is taken for the table


def place(
    robot: Robot, takes: Sequence[HandPaths], options: ArmOptions, quick: bool = False
) -> Placement:
    """For the hands that the takes have. It keeps any `base` and `posture` in the options.

    The same takes give the same answer, in whatever order. A `quick` search keeps to the table,
    and is over before an operator has reset the scene.
    """
    takes = sorted((take for take in takes if take.known.any()), key=_reach_m)
    if not takes:
        message = Text("No take has a moment with its hands tracked, so no arm can be placed.")
        raise InvalidInputError("nothing_to_place_by", message)
    some = [takes[n] for n in evenly(len(takes), MOST_TAKES)]
    sides = [side for side in Side if side in takes[0].poses]
    fingertips = [_fingertips(take) for take in some]
    middle = np.mean([each.mean(axis=0) for each in fingertips], axis=0).round(3)
    lows_m = [each[:, 2].min() for each in fingertips]
    table_m = round(float(np.quantile(lows_m, LOWEST_TAKES, method="lower")), 3)
    highs_m = [each[:, 2].max() for each in fingertips]
    highest_m = float(np.quantile(highs_m, 1 - LOWEST_TAKES, method="higher"))

    given = {side: np.array(posture) for side, posture in options.posture.items()}
    stands: dict[Side, Stand] = {}
    for group in [sides] if robot.one_base else [[side] for side in sides]:
        leftwards = 0 if len(group) == len(sides) else 1 if group == [Side.LEFT] else -1
        bases = {side: stand.base for side, stand in stands.items()} | options.base
        other = next((matrix_of(bases[side]) for side in bases if side not in group), None)
        site = Site(options.mounting, middle, table_m, highest_m, leftwards, other)
        works = [Work.of(Chain(robot.arms[s]), given.get(s), some, s) for s in group]
        sharing = Side if robot.one_base else group
        base = next((options.base[side] for side in sharing if side in options.base), None)
        searched = base is None
        if base:
            postures = [_posture(work, site, matrix_of(base)) for work in works]
        else:
            best = _searched(works, site, quick)
            base, postures = transform_of(site.bases(best.spot)), [a.posture for a in best.arms]
        for side, posture in zip(group, postures, strict=True):
            values = options.posture.get(side) or posture.round(3).tolist()
            stands[side] = Stand(base=base, posture=values, searched=searched)
    return Placement(stands=stands, middle=middle.tolist(), lowest_m=table_m, takes=len(takes))


def _searched(works: list[Work], site: Site, quick: bool) -> Trial:
    """An upright arm leaves the table only if it then does clearly better."""
    table, free = Search(works, site, on_table=True), Search(works, site, on_table=False)
    if quick:
        return (table if site.mounting is Mounting.UPRIGHT else free).rough()
    if site.mounting is not Mounting.UPRIGHT:
        return free.finished(free.shortlisted())
    low = table.shortlisted()
    if low.failing or low.price > AWKWARD:
        raised = free.shortlisted()
        return free.finished(raised) if _clearly_better(raised, low) else table.finished(low)
    low = table.finished(low)
    if low.failing <= FEW_TAKES:
        return low
    raised = free.finished(best_of(free.shortlisted(), low))
    return raised if _clearly_better(raised, low) else low


def _clearly_better(trial: Trial, other: Trial) -> bool:
    fails_less = trial.failing < CLEARLY * other.failing or trial.lost < CLEARLY * other.lost
    return trial.rank < other.rank * (1 if fails_less else CLEARLY)


def _posture(work: Work, site: Site, base: Floats) -> Floats:
    """The best for a base that is given."""
    if work.posture is not None:
        return work.posture
    found = branches(work.chain, inverse(base)[None] @ work.typical)[0][0]
    bases = np.broadcast_to(base, (len(found), 4, 4))
    postures, sample = work.postures(bases, found), work.poses.sample(100)[0]
    best: Floats = postures[
        site.tried(work.chain, bases, sample, postures[:, None], 15)[0].argmin()
    ]
    return best


def _fingertips(take: HandPaths) -> Floats:
    return np.concatenate([poses[take.known, :3, 3] for poses in take.poses.values()])


def _reach_m(take: HandPaths) -> float:
    """An order that does not depend on how the takes were listed."""
    return float(np.linalg.norm(_fingertips(take), axis=-1).mean())
