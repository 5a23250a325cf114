"""One placement of the target arm for all the takes of an export."""

from collections.abc import Iterable

from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.model.arm import Placement

# Every take that is looked at is in memory, at 30 MB an hour.
MOST_TAKES = 300
MOST_HOURS = 4


def place_by(takes: Iterable[HandPaths], options: ExportOptions) -> Placement | None:
    """It reads only as many as it needs, so give them by id, which is a fair draw.

    None if there is no robot, or no take has anything to place it by.
    """
    if not (robot := options.target):
        return None
    from umi_daemon.kinematics.place import place  # which only a search needs

    some: list[HandPaths] = []
    seconds = 0.0
    for take in takes:
        some += [take] * bool(take.known.any())
        seconds += len(take.known) / take.fps
        if len(some) == MOST_TAKES or (some and seconds > MOST_HOURS * 3600):
            break
    return place(robot, some, options.arm) if some else None
