"""One placement of the target arm for all the takes of an export."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from umi_daemon.export.align.hand_paths import hand_paths
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.planning.exclusions import exclusion
from umi_daemon.export.planning.take import check_take
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.model.arm import Placement
from umi_daemon.model.progress import Progress, unobserved

STAGE = "placing"
# Every take that is looked at is in memory, at 30 MB an hour.
MOST_TAKES = 300
MOST_HOURS = 4


def search_placement(
    sources: Sequence[EpisodeFile],
    options: ExportOptions,
    widths_m: Mapping[str, float],
    progress: Progress = unobserved,
) -> Placement | None:
    """For those of these takes that the options do not leave out, and nothing blocks."""

    def exported() -> Iterator[HandPaths]:
        for done, source in enumerate(sorted(sources, key=lambda source: source.header.id)):
            progress(STAGE, done, len(sources))
            excluded = exclusion(source, options)
            check, _, alignment = check_take(source, excluded, options, (), widths_m)
            if alignment and check.included:
                yield hand_paths(alignment)

    return place_by(exported(), options)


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
        if take.known.any():
            some.append(take)
        seconds += len(take.known) / take.fps
        if len(some) == MOST_TAKES or (some and seconds > MOST_HOURS * 3600):
            break
    return place(robot, some, options.arm) if some else None
