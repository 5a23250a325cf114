"""Brings a dataset into line with a plan: prepares what it lacks, and writes what changes."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from umi_daemon.deploy.description import DESCRIPTION
from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.card import write_card_and_report
from umi_daemon.export.dataset.contents import Contents, DatasetEpisode, DatasetTake, Place
from umi_daemon.export.dataset.delta import Delta, RemoteFiles
from umi_daemon.export.dataset.description import description_of
from umi_daemon.export.dataset.entries import dataset_episodes
from umi_daemon.export.dataset.existing import ExistingDataset, Takes
from umi_daemon.export.dataset.figures import training_notices
from umi_daemon.export.dataset.formats import FORMATS
from umi_daemon.export.dataset.lerobot import dataset_stats
from umi_daemon.export.dataset.manifest import (
    Manifest,
    Setup,
    cannot_append,
    fingerprint,
    take_label,
    write_manifest,
)
from umi_daemon.export.dataset.provenance import write_provenance
from umi_daemon.export.dataset.robot_file import write_robot_file
from umi_daemon.export.dataset.split import split, split_notices
from umi_daemon.export.dataset.staging import Staging, size_of, staged
from umi_daemon.export.dataset.summary import ExportSummary, TakeUse
from umi_daemon.export.dataset.tallies import Tallies
from umi_daemon.export.dataset.training import training_for
from umi_daemon.export.plan.findings import (
    NO_EPISODES,
    Finding,
    about,
    left_out,
    refusal,
    with_way_out,
)
from umi_daemon.export.plan.plan import Plan, TakePlan, Usage
from umi_daemon.export.prepare.prepared import PreparedTake
from umi_daemon.export.prepare.preparer import Preparer
from umi_daemon.model.flag_words import flag_words
from umi_daemon.model.progress import Progress, unobserved


@dataclass(frozen=True)
class _Fresh:
    """What preparing gave."""

    takes: Takes = field(default_factory=dict)
    usages: dict[str, Usage] = field(default_factory=dict)
    # These show only in transcoding.
    faults: list[Finding] = field(default_factory=list)
    notices: list[Finding] = field(default_factory=list)


def write_dataset(
    plan: Plan,
    out: Path,
    preparer: Preparer,
    progress: Progress = unobserved,
    *,
    replace: bool = False,
    hard_links: bool = False,
    remote: RemoteFiles | None = None,
) -> tuple[ExportSummary, Delta]:
    """Blocks until `out` is complete. It changes an earlier export there, unless told to `replace`.

    Ask for `hard_links` only where no user will edit the result. A `remote` dataset keeps its takes
    in order of number, and may be left with none. `out` then gets only the files that are written.
    """
    plan.raise_if_blocked()
    row_copies = Cache(remote.rows) if remote else preparer.cache
    with staged(out, hard_links, remote) as staging, preparer.cache.in_use():
        existing = ExistingDataset(staging, plan, row_copies, replace)
        before = existing.takes
        fresh = _prepare(existing.lacking(), preparer, row_copies, progress)
        takes, changes = existing.merge(fresh.takes)
        faults = fresh.faults
        episodes = [episode for take in takes.values() for episode in take]
        if remote:
            episodes.sort(key=lambda episode: episode.entry.facts.number)
        elif not episodes:
            raise refusal(faults or [NO_EPISODES, *fresh.notices])
        if faults and not plan.skip_blocked:
            raise refusal([with_way_out(faults[0]), *faults[1:]])
        if any(a.columns != b.columns for a, b in pairwise(episodes)):
            raise cannot_append(out, "its episodes would not all have the same columns")

        presentation = existing.presentation
        episodes = split(episodes, presentation.validation_share, existing.sides)
        same_takes = _ids(episodes) == _ids(*before.values())
        in_place = same_takes and all(map(_is_carried, episodes))
        tallies, contents = Tallies(row_copies, staging.out), None
        changes += existing.card_notices()
        is_changed = bool(changes) or not same_takes or existing.is_restated
        if episodes:
            contents = Contents(episodes, existing.layout, tallies, in_place, presentation)
            changes += [*training_notices(contents), *split_notices(contents)]
        delta = Delta()
        if not remote or remote.returning or is_changed:
            if contents:
                _write(contents, staging, existing, progress)
            delta = staging.publish(existing.names)
            tallies.drop_unwanted()
    changed = [take for take in before if not all(each.kept for each in takes.get(take, ()))]
    for take in before.keys() - takes.keys() if remote else ():
        row_copies.drop(take)
    notices = [*plan.notices, *fresh.notices, *map(left_out, faults), *changes]
    summary = _summary(out, contents, _unused(plan, fresh.usages), notices)
    return summary, delta.model_copy(update={"takes_changed": changed})


def _prepare(
    takes: list[TakePlan], preparer: Preparer, row_copies: Cache, progress: Progress
) -> _Fresh:
    """Each take is let go as soon as it is ready, since it holds its rows and much else."""
    setups: dict[str, Setup] = {}
    ready: dict[int, tuple[TakePlan, list[DatasetEpisode]] | Finding] = {}
    for number, outcome in preparer.as_prepared(takes, progress):
        if not isinstance(outcome, PreparedTake):
            ready[number] = Finding.of(outcome)
        elif flags := [flag for episode in outcome.episodes for flag in episode.flags]:
            words = flag_words(flags[0], outcome.episodes[0].header.settings.robot)
            ready[number] = Finding(code=flags[0].code, message=words)
        else:
            ready[number] = outcome.plan, dataset_episodes(outcome, row_copies, setups)
    fresh = _Fresh()
    for number, take in enumerate(takes):
        if isinstance(result := ready[number], Finding):
            fresh.faults.append(about(take.file, result))
            continue
        final, fresh.takes[take.episode_id] = result
        fresh.usages[take.episode_id] = final.spans.usage
        found = (each for each in final.spans.notices if each not in take.spans.notices)
        fresh.notices.extend(about(take.file, each) for each in found)
    return fresh


def _ids(*lists: list[DatasetEpisode]) -> list[str]:
    return [episode.entry.episode_id for episodes in lists for episode in episodes]


def _is_carried(episode: DatasetEpisode) -> bool:
    """From the dataset as it was, and from the same side of its split."""
    origin = episode.origin
    if not isinstance(origin, Place):
        return False
    return not origin.set_aside and origin.held_out == episode.entry.held_out


def _write(
    contents: Contents, staging: Staging, existing: ExistingDataset, progress: Progress
) -> None:
    if contents.layout == existing.manifest.layout:
        staging.earlier.update(existing.manifest.fingerprints)
    FORMATS[contents.layout.format].write(contents, staging, progress)
    staging.write_json("meta/stats.json", dataset_stats(contents))
    if description := description_of(contents):
        staging.write_json(DESCRIPTION, description)
    if (training := training_for(contents)) and training.write:
        training.write(contents, staging)
    write_robot_file(contents, staging)
    write_provenance(contents, staging)
    write_card_and_report(contents, staging)
    known = existing.fingerprints
    kept = {name: known.get(old_name, 0) for name, old_name in staging.kept.items()}
    written = {name: fingerprint(staging.root / name) for name in staging.written()}
    here = set(_ids(contents.episodes))
    manifest = Manifest(
        format=contents.layout.format,
        traits=contents.layout.traits,
        layout=contents.layout,
        presentation=contents.presentation,
        columns=contents.episodes[0].columns,
        setups={episode.entry.setup: episode.setup for episode in contents.episodes},
        entries=[episode.entry for episode in contents.episodes],
        usages={take.episode_id: take.usage for take in contents.takes},
        fingerprints=dict(sorted((written | kept).items())),
        former_sides={id: side for id, side in sorted(existing.sides.items()) if id not in here},
    )
    write_manifest(staging.root, manifest)


def _unused(plan: Plan, usages: dict[str, Usage]) -> list[TakeUse]:
    """The takes that were cut to nothing, as the plan foresaw or as transcoding found."""
    return [
        DatasetTake(check.episode_id, take_label(check.task_name, check.number), usage, []).use
        for check in plan.checks
        if check.episode_id and (usage := usages.get(check.episode_id, check.usage))
        if not usage.used_s
    ]


def _summary(
    out: Path, contents: Contents | None, unused: list[TakeUse], notices: list[Finding]
) -> ExportSummary:
    if contents is None:
        return ExportSummary(out=out, takes=unused, notices=notices)
    training = training_for(contents)
    return ExportSummary(
        out=out,
        format=contents.layout.format,
        episode_ids=_ids(contents.episodes),
        kept_episodes=sum(episode.kept for episode in contents.episodes),
        takes=[*(take.use for take in contents.takes), *unused],
        held_out_takes=sum(take.indices[0] >= contents.trained for take in contents.takes),
        held_out_episodes=len(contents.episodes) - contents.trained,
        frames=contents.frames,
        invalid_frames=sum(episode.invalid_frames for episode in contents.episodes),
        duration_s=contents.frames / contents.layout.fps,
        cameras=list(contents.layout.cameras),
        size_bytes=size_of(out),
        notices=notices,
        training_command=training.command() if training else None,
        arm=contents.layout.rows.arm,
    )
