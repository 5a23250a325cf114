"""From recordings, their sidecars and the user's options to a plan. Options go no further.

Planning meets every obstacle that preparing would, but for pictures that turn out to be damaged.
It looks at pictures only through the `LatencyFinder`, and only for cameras that were not measured.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.plan.arm import ShownArm
from umi_daemon.export.plan.cameras import supplied_lenses
from umi_daemon.export.plan.findings import NO_EPISODES, Finding, about, left_out, with_way_out
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import EpisodeCheck, Plan, Presentation, TakePlan
from umi_daemon.export.planning.calibration import (
    unmatched_corrections,
)
from umi_daemon.export.planning.checked import checked_takes
from umi_daemon.export.planning.exclusions import DELETED, exclusion
from umi_daemon.export.planning.layout import first_layout, mismatches
from umi_daemon.export.planning.placing import search_placement
from umi_daemon.export.planning.widths import measured_widths_m
from umi_daemon.export.sources import EpisodeFile, read_each_once, readable
from umi_daemon.model.arm import Placement
from umi_daemon.model.episode import deleted_from
from umi_daemon.model.progress import Progress, unobserved
from umi_daemon.model.text import Text

STAGE = "checking"

NOT_FOLLOWED = Finding(
    code="robot_cannot_follow",
    message=Text(
        "the target arm can follow no stretch of 1 s, so there is nothing to export. Check the "
        "tool, the joint speeds and the widest opening, let the base be searched for, or choose "
        "another arm (umi fit shows where it fails)"
    ),
)
Chooses = Callable[[EpisodeFile], bool]


def plan_export(
    files: Sequence[Path],
    options: ExportOptions,
    latencies: LatencyFinder | None = None,
    progress: Progress = unobserved,
    *,
    held: Iterable[Path] = (),
    deleted: Collection[str] = (),
    chooses: Chooses | None = None,
    placement: Placement | None = None,
) -> Plan:
    """A dataset of these files. `deleted` has ids beyond those that are listed beside them."""
    plan = plan_batch(
        files,
        options,
        latencies,
        progress,
        held=held,
        deleted=deleted,
        chooses=chooses,
        placement=placement,
        whole=True,
    )
    if plan.takes:
        return plan
    blocked = [about(check.file, check.blockers[0]) for check in plan.checks if check.blockers]
    reasons = (about(check.file, check.notices[0]) for check in plan.checks)
    cuts = (cut for check in plan.checks if check.usage for cut in check.usage.cuts)
    cause = NOT_FOLLOWED if any(cut.trouble for cut in cuts) else NO_EPISODES
    return plan.model_copy(update={"blockers": blocked or [cause, *reasons]})


def plan_batch(
    files: Sequence[Path],
    options: ExportOptions,
    latencies: LatencyFinder | None = None,
    progress: Progress = unobserved,
    *,
    held: Iterable[Path | EpisodeFile] = (),
    deleted: Collection[str] = (),
    chooses: Chooses | None = None,
    widths_m: Mapping[str, float] | None = None,
    placement: Placement | None = None,
    whole: bool = False,
) -> Plan:
    """One step of a dataset that is written in several, which may add nothing.

    `held` has the recordings of takes that are in it already. Only their labels are read, so they
    may be archived. `widths_m` has the open widths that the takes of all steps have measured.
    A take that `chooses` refuses is neither checked nor added, and is treated as one of `held`.
    If these are the `whole` dataset's takes, each correction must be for one of them.
    A target arm keeps the dataset's `placement`, or else is placed by these takes.
    """
    robot = options.target
    latencies = latencies or LatencyFinder()
    found, checks = read_each_once(files, latencies.cache)
    chosen = {source.path: not chooses or chooses(source) for source in found}
    others = [source for source in found if not chosen[source.path]]
    sources = latencies.timed([s for s in found if chosen[s.path]], others)
    others += readable([*held], latencies.cache)  # any other is neither relabelled nor taken out
    folders = {file.parent for file in (*files, *(source.path for source in others))}
    listed = {folder: set(deleted_from(folder)) for folder in folders}
    reasons = [
        DELETED if source.header.id in listed[source.path.parent] else exclusion(source, options)
        for source in sources
    ]
    # A robot's stream gets no column only if no take has it. Otherwise a take needs it.
    absent = [each.unpublished for each, why in zip(sources, reasons, strict=True) if not why]
    unpublished = frozenset.intersection(*absent) if absent else frozenset()
    widths_m = widths_m or measured_widths_m(source.header for source in found)
    wanted = [source for source, why in zip(sources, reasons, strict=True) if not why]
    placement = placement or search_placement(wanted, options, widths_m, progress)

    takes: list[TakePlan] = []
    included: list[EpisodeFile] = []
    if sources:
        progress(STAGE, 0, len(sources))
    outcomes = checked_takes(
        sources, reasons, options, unpublished, widths_m, placement, latencies.cache
    )
    for done, (source, outcome) in enumerate(zip(sources, outcomes, strict=True), 1):
        progress(STAGE, done, len(sources))
        checks.append(outcome.check)
        if (take := outcome.take) and outcome.check.included:
            takes.append(_sharing(take, takes[-1]) if takes else take)
            included.append(source)

    blockers = [about(check.file, check.blockers[0]) for check in checks if check.blockers]
    if options.skip_blocked:
        blockers, checks = [], [_skipped(check) for check in checks]
    elif blockers and takes:
        blockers[0] = with_way_out(blockers[0])
    if whole:
        blockers += unmatched_corrections([*sources, *others], options.calibration)

    # A take is deleted by its own folder's list. On another's, it was only moved away from there.
    here = [s for s in (*sources, *others) if s.header.id not in listed[s.path.parent]]
    leaving = {*deleted}.union(*listed.values()) - {source.header.id for source in here}
    leaving |= {check.episode_id for check in checks if check.episode_id and not check.blockers}
    # Only somebody's verdict takes out a take that is held, and a flag is none.
    leaving |= {each.header.id for each in others if each.failed and not options.include_failed}
    staying = [source for source in others if source.header.id not in leaving]
    return Plan(
        checks=checks,
        blockers=[*blockers, *mismatches(included, options)],
        takes=takes,
        layout=first_layout([*included, *staying], options, placement),
        skip_blocked=options.skip_blocked,
        relabel={source.header.id: source.labels for source in staying},
        edits={source.header.id: source.edits for source in staying},
        remove=sorted(leaving - {take.episode_id for take in takes}),
        supplied_lenses=supplied_lenses(options),
        corrections=options.calibration,
        presentation=Presentation(**options.model_dump(include={*Presentation.model_fields})),
        arm=ShownArm.of(robot, placement) if robot and placement else None,
    )


def _sharing(take: TakePlan, other: TakePlan) -> TakePlan:
    """Most takes have the same recipes and latencies, and the daemon holds thousands of them."""
    return take.model_copy(update={key: its for key, its in other if its == getattr(take, key)})


def _skipped(check: EpisodeCheck) -> EpisodeCheck:
    return check.model_copy(update={"notices": [*map(left_out, check.blockers), *check.notices]})
