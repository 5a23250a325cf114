"""Where to bolt each arm, so that it can follow as much as possible of some takes."""

from collections.abc import Sequence

import numpy as np

from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.search import SCREENED_POSES, Search, postures_for
from umi_daemon.kinematics.site import Site
from umi_daemon.kinematics.transforms import matrix_of, transform_of
from umi_daemon.kinematics.waypoints import branches
from umi_daemon.kinematics.work import Work
from umi_daemon.model.arm import ArmOptions, Mounting, Placement, Robot, Stand, Transform
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text

MOST_TAKES = 300  # of more, so many are looked at
LOWEST_TAKES = 0.1  # the share whose fingertips go below what is taken for the table


def place(robot: Robot, takes: Sequence[HandPaths], options: ArmOptions) -> Placement:
    """For the hands that the takes have. It keeps any `base` and `posture` in the options.

    The same takes give the same answer, in whatever order.
    """
    takes = sorted((take for take in takes if take.known.any()), key=_reach_m)
    if not takes:
        message = Text("No take has a moment with its hands tracked, so no arm can be placed.")
        raise InvalidInputError("nothing_to_place_by", message)
    some = [takes[n] for n in np.unique(np.linspace(0, len(takes) - 1, MOST_TAKES).astype(int))]
    sides = [side for side in Side if side in takes[0].poses]
    middle = np.mean([_fingertips(take).mean(axis=0) for take in some], axis=0).round(3)
    lows_m = [_fingertips(take)[:, 2].min() for take in some]
    table_m = round(float(np.quantile(lows_m, LOWEST_TAKES, method="lower")), 3)

    stands: dict[Side, Stand] = {}
    for group in [sides] if robot.one_base else [[side] for side in sides]:
        leftwards = 0 if len(group) == len(sides) else 1 if group == [Side.LEFT] else -1
        site = Site(options.mounting, middle, table_m, leftwards)
        works = [Work.of(Chain(robot.arms[side]), some, side) for side in group]
        given = [np.array(options.posture[s]) if s in options.posture else None for s in group]
        sharing = Side if robot.one_base else group
        if base := next((options.base[side] for side in sharing if side in options.base), None):
            postures = [_posture(*arm, site, base) for arm in zip(works, given, strict=True)]
        found = (base, postures) if base else _searched(works, given, site)
        for side, posture in zip(group, found[1], strict=True):
            values = options.posture.get(side) or posture.round(3).tolist()
            stands[side] = Stand(base=found[0], posture=values, searched=not base)
    return Placement(stands=stands, middle=middle.tolist(), lowest_m=table_m, takes=len(takes))


def _searched(
    works: list[Work], given: list[Floats | None], site: Site
) -> tuple[Transform, list[Floats]]:
    """An upright arm leaves the table only if it then follows clearly more."""
    upright = site.mounting is Mounting.UPRIGHT
    best = Search(works, site, upright, given).best()
    if upright and best.failing > 0.005:
        raised = Search(works, site, False, given).best()
        if raised.failing < best.failing - 0.005 or raised.cost < 0.7 * best.cost:
            best = raised
    return transform_of(site.bases(best.spot)), best.postures


def _posture(work: Work, given: Floats | None, site: Site, base: Transform) -> Floats:
    if given is not None:
        return given
    matrix = matrix_of(base)
    postures = branches(work.chain, inverse(matrix)[None] @ work.typical)[0][0]
    bases = np.broadcast_to(matrix, (len(postures), 4, 4))
    postures = postures_for(work, bases, postures, None)
    sample = work.some(work.spread(4 * SCREENED_POSES))
    costs = Search([work], site, False, [None]).costs(bases, [sample], [postures[:, None]], 15)[0]
    best: Floats = postures[costs.argmin()]
    return best


def _fingertips(take: HandPaths) -> Floats:
    return np.concatenate([poses[take.known, :3, 3] for poses in take.poses.values()])


def _reach_m(take: HandPaths) -> float:
    """An order that does not depend on how the takes were listed."""
    return float(np.linalg.norm(_fingertips(take), axis=-1).mean())
