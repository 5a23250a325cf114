"""From episode files to one dataset: check, prepare what is new, write."""

from collections.abc import Collection, Sequence
from pathlib import Path

from umi_daemon.export.dataset.card import CARD, write_card_and_report
from umi_daemon.export.dataset.contents import Contents, Member, Place
from umi_daemon.export.dataset.earlier import Earlier, earlier_estimates, shape_of
from umi_daemon.export.dataset.formats import FORMATS
from umi_daemon.export.dataset.manifest import (
    Ledger,
    cannot_append,
    fingerprint,
    take_label,
    write_ledger,
)
from umi_daemon.export.dataset.members import members
from umi_daemon.export.dataset.outcome import ExportSummary, TakeUse
from umi_daemon.export.dataset.provenance import write_provenance
from umi_daemon.export.dataset.staging import Draft, drafting, files_in
from umi_daemon.export.dataset.survey import cautions
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.precheck import finding, left_out, plan_export, with_way_out
from umi_daemon.export.plan.sources import PreparedTake, TakePlan
from umi_daemon.export.plan.summary import Finding, Precheck, about, refusal
from umi_daemon.export.prepare.preparer import Preparer
from umi_daemon.export.video.camera_job import video_specs
from umi_daemon.model.episode import deleted_from
from umi_daemon.model.progress import Progress, unobserved


def export_dataset(
    files: Sequence[Path],
    out: Path,
    options: ExportOptions,
    preparer: Preparer,
    progress: Progress = unobserved,
    *,
    hard_links: bool = False,
    replace: bool = False,
    mirror: bool = False,
    deleted: Collection[str] = (),
) -> ExportSummary:
    """Blocks until `out` is complete. It adds to an earlier export there, unless told to `replace`.

    Ask for `hard_links` only where no user will edit the result. A `mirror` is of a dataset whose
    pictures are elsewhere: it only grows, whatever became of its episodes. `deleted` has the ids
    of deleted takes, beyond those that are listed beside `files`.
    """
    latencies = preparer.latencies.knowing([] if replace else earlier_estimates(out))
    checked, plans = plan_export(files, options, progress, latencies)
    checked.raise_if_blocked()
    sample = plans[0].source
    shape = shape_of(sample, options)
    with drafting(out, hard_links, mirror) as draft, preparer.in_use():
        earlier = None if replace else Earlier.read(out, shape, mirror)
        unwanted = _unwanted(checked, deleted) if earlier and not mirror else set()
        missing = earlier.missing(plans, unwanted, options) if earlier else plans
        prepared, faults = _prepare(missing, options, preparer, progress)
        fresh = {take.plan.source.header.id: members(take, options) for take in prepared}
        if earlier:
            episodes, changes = earlier.merge(fresh, plans, unwanted, options)
        else:
            episodes, changes = [episode for take in fresh.values() for episode in take], []
        found = [about(take.plan.source.path, each) for take in prepared for each in take.notices]
        _require_episodes(episodes, faults, found, options)
        if any(_columns(episode) != _columns(episodes[0]) for episode in episodes):
            raise cannot_append(out, "its episodes would not all have the same columns")
        cameras = video_specs(sample.header, options)
        contents = Contents(episodes, sample.header.settings, cameras, options)
        _write(contents, draft, shape, bool(earlier and earlier.card_was_edited), progress)
    notices = [*checked.notices, *found, *map(left_out, faults), *changes, *cautions(contents)]
    return _summary(contents, out, _unused(checked, prepared), notices)


def _unwanted(checked: Precheck, deleted: Collection[str]) -> set[str]:
    """The takes that were deleted, or that are left out for no fault of their file."""
    sound = [check for check in checked.episodes if check.episode_id and not check.blockers]
    folders = {check.file.parent for check in checked.episodes}
    unwanted = {*deleted, *(take for folder in folders for take in deleted_from(folder))}
    unwanted |= {str(check.episode_id) for check in sound}
    return unwanted - {str(check.episode_id) for check in sound if check.included}


def _prepare(
    plans: list[TakePlan], options: ExportOptions, preparer: Preparer, progress: Progress
) -> tuple[list[PreparedTake], list[Finding]]:
    """Some faults show only in transcoding. They block, or are skipped, like the pre-check's."""
    takes, faults = [], []
    for plan, outcome in zip(plans, preparer.prepare_takes(plans, options, progress), strict=True):
        if not isinstance(outcome, PreparedTake):
            faults.append(about(plan.source.path, finding(outcome)))
        elif flags := [flag for episode in outcome.episodes for flag in episode.flags]:
            fault = Finding(code=flags[0].code, message=flags[0].detail)
            faults.append(about(plan.source.path, fault))
        else:
            takes.append(outcome)
    return takes, faults


def _require_episodes(
    episodes: list[Member], faults: list[Finding], notices: list[Finding], options: ExportOptions
) -> None:
    if not episodes:
        nothing = Finding(code="no_episodes", message="there is no episode to export")
        raise refusal(faults or [nothing, *notices])
    if faults and not options.skip_blocked:
        raise refusal([with_way_out(faults[0]), *faults[1:]])


def _columns(episode: Member) -> dict[str, tuple[str, ...] | None]:
    return {feature.key: feature.names for feature in episode.features}


def _write(
    contents: Contents, draft: Draft, shape: dict[str, str], keep_card: bool, progress: Progress
) -> None:
    FORMATS[contents.options.format].write(contents, draft, progress)
    write_provenance(contents, draft)
    write_card_and_report(contents, draft)
    ledger = Ledger(
        format=contents.options.format,
        traits=shape,
        columns=_columns(contents.episodes[0]),
        setups={episode.entry.setup: episode.setup for episode in contents.episodes},
        entries=[episode.entry for episode in contents.episodes],
        usages={take.episode_id: take.usage for take in contents.takes},
        fingerprints={name: fingerprint(draft.root / name) for name in files_in(draft.root)},
    )
    write_ledger(draft.root, ledger)
    if keep_card:  # after the ledger, to which it must go on looking edited
        draft.path(CARD).write_bytes((draft.earlier / CARD).read_bytes())


def _unused(checked: Precheck, prepared: list[PreparedTake]) -> list[TakeUse]:
    """The takes that were cut to nothing, as the pre-check foresaw or as transcoding found."""
    usages = {take.plan.source.header.id: take.plan.usage for take in prepared}
    return [
        TakeUse(
            episode_id=check.episode_id,
            label=take_label(check.task_name, check.number),
            episodes=0,
            used_s=0,
            duration_s=usage.duration_s,
        )
        for check in checked.episodes
        if check.episode_id and (usage := usages.get(check.episode_id, check.usage))
        if not usage.used_s
    ]


def _summary(
    contents: Contents, out: Path, unused: list[TakeUse], notices: list[Finding]
) -> ExportSummary:
    return ExportSummary(
        out=out,
        format=contents.options.format,
        episode_ids=[episode.entry.episode_id for episode in contents.episodes],
        kept_episodes=sum(isinstance(episode.origin, Place) for episode in contents.episodes),
        takes=[*(take.use for take in contents.takes), *unused],
        frames=contents.frames,
        invalid_frames=sum(episode.invalid_frames for episode in contents.episodes),
        duration_s=contents.frames / contents.settings.fps,
        cameras=list(contents.cameras),
        size_bytes=sum((out / name).stat().st_size for name in files_in(out)),
        notices=notices,
    )
