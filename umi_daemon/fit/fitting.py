"""From episode files to a report: place the arms as an export would, and then judge every take.

Each take is read once for the placement and once for its verdict, so that few are in memory.
"""

import heapq
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.plan.findings import Finding, first_few, refusal
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.planning.calibration import unmatched_corrections
from umi_daemon.export.planning.exclusions import DELETED, SUSPECT, exclusion
from umi_daemon.export.planning.layout import mismatches
from umi_daemon.export.planning.placing import place_by
from umi_daemon.export.planning.widths import measured_widths_m
from umi_daemon.export.sources import EpisodeFile, read_each_once
from umi_daemon.fit.plots import TakePlots
from umi_daemon.fit.report import FitArm, FitReport, TakeFit, ToldPlacement, Totals, Unchecked
from umi_daemon.fit.take import Fitter
from umi_daemon.fit.words import advice, assumptions
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.placement_words import placement_flags, placement_words
from umi_daemon.model.arm import Placement, Robot
from umi_daemon.model.arm_words import NOT_CHECKED
from umi_daemon.model.episode import deleted_from
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.progress import Progress, unobserved
from umi_daemon.model.terminal import printable
from umi_daemon.processes.workers import Workers, usable_cores

MOST_PLOTTED = 200  # takes: those that are followed least
WORTH_WORKERS_S = 120  # of recordings. Fewer are done before a worker has started

T = TypeVar("T")


def fit_files(
    files: Sequence[Path],
    chosen: Collection[str] | None,
    robot: Robot,
    options: ExportOptions,
    latencies: LatencyFinder,
    progress: Progress = unobserved,
) -> tuple[FitReport, dict[str, TakePlots]]:
    """Of the takes with the `chosen` ids, or of all. The plots are by id."""
    progress("reading", 0, len(files))
    found, checks = read_each_once(files)
    if unmatched := [*unmatched_corrections(found, options.calibration)]:
        raise refusal(unmatched)
    unchecked = [
        _unchecked(check.file, [*check.blockers, *check.notices][0], by_choice=not check.blockers)
        for check in checks
    ]
    wanted = [each for each in found if chosen is None or each.header.id in chosen]
    others = [each for each in found if chosen is not None and each.header.id not in chosen]
    sources, listed = [], cache(deleted_from)
    for source in latencies.timed(wanted, others):
        deleted = source.header.id in listed(source.path.parent)
        if reason := DELETED if deleted else exclusion(source, options):
            unchecked.append(_unchecked(source.path, reason, by_choice=True))
        else:
            sources.append(source)

    fitter = Fitter(robot, options, measured_widths_m(source.header for source in found))
    many = sum(source.result.duration_s for source in sources) > WORTH_WORKERS_S
    takes: list[TakeFit] = []
    worst: list[tuple[bool, float, int, str, TakePlots]] = []
    with Workers([Fitter.__module__]) if many and usable_cores() > 1 else nullcontext() as workers:
        placement, problems = _place(fitter, sources, workers, progress)
        if not placement:
            raise _nothing_to_check([*problems, *unchecked])
        outcomes = _each(partial(fitter.judge, placement), sources, workers)
        for done, (source, outcome) in enumerate(zip(sources, outcomes, strict=True)):
            progress("following", done, len(sources))
            if isinstance(outcome, Finding):
                unchecked.append(_unchecked(source.path, outcome, by_choice=outcome == SUSPECT))
                continue
            take, plots = outcome
            takes.append(take)
            keep = heapq.heappush if len(worst) < MOST_PLOTTED else heapq.heappushpop
            keep(worst, (bool(take.troubles), -take.share, -done, take.id, plots))
    if not takes:
        raise _nothing_to_check(unchecked)
    judged = {take.id for take in takes}
    sources = [source for source in sources if source.header.id in judged]
    report = _report(fitter, placement, sources, _told_apart(takes, sources), unchecked)
    return report, {id: plots for *_, id, plots in worst}


def _place(
    fitter: Fitter, sources: list[EpisodeFile], workers: Executor | None, progress: Progress
) -> tuple[Placement | None, list[Unchecked]]:
    """By the takes that an export would include, or by any if it would include none."""
    by_id, problems = sorted(sources, key=lambda source: source.header.id), {}

    def paths(of_any: bool) -> Iterator[HandPaths]:
        outcomes = _each(fitter.paths, by_id, workers)
        for done, (source, outcome) in enumerate(zip(by_id, outcomes, strict=True)):
            progress("placing", done, len(by_id))
            if isinstance(outcome, Finding):
                problems[source.path] = _unchecked(source.path, outcome, by_choice=False)
            elif of_any or outcome[1]:
                yield outcome[0]
        progress("searching for the bases", 0, 1)

    placement = place_by(paths(False), fitter.options) or place_by(paths(True), fitter.options)
    return placement, [*problems.values()]


def _each(
    work: Callable[[EpisodeFile], T], sources: list[EpisodeFile], workers: Executor | None
) -> Iterator[T]:
    """In order, and never far ahead of what has been asked for."""
    if not workers:
        yield from map(work, sources)
        return
    begun: deque[Future[T]] = deque()
    for source in sources:
        begun.append(workers.submit(work, source))
        if len(begun) > 4 * usable_cores():
            yield begun.popleft().result()
    yield from (future.result() for future in begun)


def _unchecked(file: Path, reason: Finding, *, by_choice: bool) -> Unchecked:
    message = reason.message.removeprefix(f"{file}: ").removesuffix("; left out")
    return Unchecked(
        file=printable(str(file)), code=reason.code, message=printable(message), by_choice=by_choice
    )


def _nothing_to_check(unchecked: list[Unchecked]) -> InvalidInputError:
    reasons = first_few([f"{each.file}: {each.message}" for each in unchecked])
    return InvalidInputError("no_episodes", f"no take can be checked. {reasons}".strip())


def _told_apart(takes: list[TakeFit], sources: list[EpisodeFile]) -> list[TakeFit]:
    """Two projects may each have a task of one name, and two backpacks a project."""
    for longer in ("{project}/{label}", "{label} {id:.8}"):
        counts = Counter(take.label for take in takes)
        for index, (take, source) in enumerate(zip(takes, sources, strict=True)):
            if counts[take.label] > 1:
                label = longer.format(project=source.place.project_name, **dict(take))
                takes[index] = take.model_copy(update={"label": label})
    return takes


def _report(
    fitter: Fitter,
    placement: Placement,
    sources: list[EpisodeFile],
    takes: list[TakeFit],
    unchecked: list[Unchecked],
) -> FitReport:
    robot, options, stands = fitter.robot, fitter.options, placement.stands
    seconds = [name for name in Totals.model_fields if name.endswith("_s")]
    notices: list[str] = []
    with suppress(InvalidInputError):  # such as a missing recipe, which is no matter here
        notices += (
            f"An export would refuse these takes: {each.message}"
            for each in mismatches(sources, options)
        )
    return FitReport(
        robot=robot.name,
        arms={
            side: FitArm(
                base=stand.base,
                posture=stand.posture,
                base_was_searched=stand.searched,
                tool=arm.tool,
                tip=arm.tip,
                joints=[joint.name for joint in arm.joints],
                speeds=[joint.speed for joint in arm.joints],
            )
            for side, stand in stands.items()
            for arm in [robot.arms[side]]
        },
        max_opening_m=robot.max_opening_m,
        tool_radius_m=robot.tool_radius_m,
        placement=ToldPlacement(
            words=[*placement_words(robot, placement)],
            flags=placement_flags(placement),
            middle=placement.middle,
            lowest_m=placement.lowest_m,
        ),
        assumed=[*assumptions(robot, [*stands], options)],
        not_checked=NOT_CHECKED,
        totals=Totals(
            takes=len(takes),
            cannot_follow=sum(bool(take.troubles) for take in takes),
            **{name: round(sum(getattr(take, name) for take in takes), 3) for name in seconds},
        ),
        advice=advice(takes, base_given=not all(stand.searched for stand in stands.values())),
        notices=notices,
        takes=takes,
        unchecked=unchecked,
    )
