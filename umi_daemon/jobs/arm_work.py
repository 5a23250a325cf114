"""Placing an arm and judging takes, as a child does it. The solver is imported only there."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from umi_daemon.catalog.project_arm import ProjectArm
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.jobs.trouble_flags import flags_of, gravest
from umi_daemon.model.arm import Placement, Trouble
from umi_daemon.model.edits import Trim
from umi_daemon.model.episode import Flag
from umi_daemon.model.errors import InvalidInputError, invalid_file
from umi_daemon.processes.child import Reporter

if TYPE_CHECKING:
    from umi_daemon.kinematics.hands import HandPaths

MAX_TROUBLES = 16  # each rides in every status


class TakeFile(NamedTuple):
    path: Path
    trim: Trim | None  # as the catalog had it when the work began


@dataclass(frozen=True)
class Judgement:
    flags: list[Flag] = field(default_factory=list)
    troubles: list[Trouble] = field(default_factory=list)  # the first few
    gravest: Trouble | None = None
    problem: str = ""  # why there was nothing to judge


def load_solver(_: Reporter) -> None:
    """So that the first verdict does not wait for it."""
    import umi_daemon.export.latency.estimates
    import umi_daemon.export.planning.aligning
    import umi_daemon.kinematics.follow
    import umi_daemon.kinematics.place  # noqa: F401


def judge(
    exporter: Exporter, arm: ProjectArm, takes: Sequence[TakeFile], _: Reporter
) -> list[Judgement]:
    from umi_daemon.kinematics.follow import follow

    assert arm.placement
    found = []
    for take in takes:
        try:
            troubles = follow(arm.robot, arm.placement, _hand_paths(exporter, take)).troubles
        except InvalidInputError as error:
            found.append(Judgement(problem=error.message))
        else:
            flags = flags_of(arm.robot, troubles)
            found.append(Judgement(flags, troubles[:MAX_TROUBLES], gravest(troubles)))
    return found


def propose(
    exporter: Exporter, arm: ProjectArm, takes: Sequence[TakeFile], _: Reporter
) -> Placement:
    """From those of the takes that can be read. For a `rough` arm, the search is quick."""
    from umi_daemon.kinematics.place import place

    paths = []
    for take in takes:
        with suppress(InvalidInputError):
            paths.append(_hand_paths(exporter, take))
    found = place(arm.robot, paths, arm.options, quick=arm.rough)
    return _unless_worse(arm, found, paths)


def _unless_worse(arm: ProjectArm, found: Placement, paths: Sequence["HandPaths"]) -> Placement:
    """A search can miss the present stands, and the operator has been told what those follow."""
    from umi_daemon.kinematics.follow import follow

    def unfollowed(placement: Placement) -> int:
        return sum(bool(follow(arm.robot, placement, path).troubles) for path in paths)

    present = arm.placement
    if present is None or present.stands == found.stands:
        return found
    if present.lowest_m < found.lowest_m:  # they would be sunk into what is now the table
        return found
    kept = found.model_copy(update={"stands": present.stands})
    return kept if (failing := unfollowed(found)) and unfollowed(kept) < failing else found


def _hand_paths(exporter: Exporter, take: TakeFile) -> "HandPaths":
    from umi_daemon.export.align.streams import read_streams
    from umi_daemon.export.planning.aligning import align_hands, paths_to_judge

    try:
        source = EpisodeFile.read(take.path)
        source = replace(source, sidecar=source.sidecar.model_copy(update={"trim": take.trim}))
        # Estimating a camera's latency takes seconds, and would move the rows by less than one.
        source = exporter.latencies().as_last_timed(source)
        streams = read_streams(source.path, source.latencies)
    except FileNotFoundError as error:
        raise invalid_file(take.path, error.strerror) from None
    return paths_to_judge(align_hands(source, streams))
