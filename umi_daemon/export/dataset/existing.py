"""The dataset that a plan is written into. A take's episodes come and go together.

- A take that is there already is not prepared again, and its labels change without its recording.
- One whose trim or marks have changed is prepared again. Without its recording, it stays as it is.
- One that the plan does not name stays. It may have been archived or moved, and the dataset may be
  its only copy.
- Nothing is mixed in that was exported otherwise, and no file that somebody edited is overwritten.
  So a take that this export would write differently is written again, or else the export refuses.
  Only the statistics that GR00T takes for its cache are made again whatever became of them.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from umi_daemon.export.align.table import STATE
from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset import groot, umi_zarr
from umi_daemon.export.dataset.card import CARD
from umi_daemon.export.dataset.contents import DatasetEpisode, Rows, place_all
from umi_daemon.export.dataset.entries import labelled, revisions
from umi_daemon.export.dataset.formats import FORMATS, files_by_take
from umi_daemon.export.dataset.manifest import (
    Entry,
    Manifest,
    aside_name,
    cannot_append,
    fingerprint,
    listed_files,
    presentation_in,
    read_manifest,
    require_traits,
    restated,
)
from umi_daemon.export.dataset.outdated import corrected_takes, outdated_takes, require_corrections
from umi_daemon.export.dataset.row_files import copied, load_copy, read_rows
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.plan.findings import Finding, first_few
from umi_daemon.export.plan.formats import ExportFormat
from umi_daemon.export.plan.plan import Labels, Layout, Plan, Presentation, TakePlan, Usage
from umi_daemon.export.planning.layout import with_head
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.settings import Trainer
from umi_daemon.model.text import Text, joined

EDITABLE = (CARD, groot.CONFIG, umi_zarr.TASK)

# What became of a take or a file that was there, by the code of its notice.
CHANGES = {
    "taken_out": Text("deleted or left out since, so taken out, and later episodes renumbered"),
    "exported_again": Text("edited or calibrated since, and exported again in the same place"),
    "rebuilt": Text("exported again in the same place, since this export writes them differently"),
    "renumbered": Text("now another number of episodes, so later episodes are renumbered"),
    "kept": Text(
        "kept from the earlier export, though not among the usable sources (--replace leaves them "
        "out)"
    ),
    "edit_not_applied": Text(
        "trimmed or marked differently since, but kept as they were, as their recordings are "
        "archived. Restore them, and export again"
    ),
    "statistics_replaced": Text("changed since, as training may do, and now made again"),
}

EMPTY = Manifest(
    format=ExportFormat.LEROBOT_V3, traits={}, columns={}, setups={}, entries=[], fingerprints={}
)

Takes = dict[str, list[DatasetEpisode]]  # by id, in a dataset's order


class ExistingDataset:
    def __init__(self, staging: Staging, plan: Plan, row_copies: Cache, ignored: bool) -> None:
        """Raises unless the plan fits it. It is empty if it is `ignored`, or there is none."""
        self._staging, self._plan, self._row_copies = staging, plan, row_copies
        self._root = staging.out
        self._listed = set() if ignored else listed_files(self._root)
        self.returning = staging.remote.returning if staging.remote else ()
        manifest = read_manifest(self._root) if self._listed else EMPTY
        if self.returning and not self._listed:  # it goes on as it was before it was emptied
            emptied = {"entries": [], "presentation": Presentation()}
            manifest = self.returning[0].model_copy(update=emptied)
        self.manifest = manifest
        if manifest is not EMPTY and plan.layout and (plan.takes or not manifest.layout):
            require_traits(self._root, manifest, plan.layout.traits)
        coming = (part for take in plan.takes for part in take.calibration)
        require_corrections(self._root, manifest, coming, plan.corrections)
        self._presented = presentation_in(self._root) if ignored else manifest.presentation
        self._replaced: list[str] = []
        if not staging.remote:  # whose files are checked by the upload
            self._check_files()
        # A remote dataset is given a few takes at a time, so `why_outdated` judges its latencies.
        latencies = {} if staging.remote else {t.episode_id: t.latencies for t in plan.takes}
        outdated = outdated_takes(manifest, latencies, plan.supplied_lenses)
        self._outdated = outdated | corrected_takes(manifest, plan.corrections)
        # An upload corrects a few takes at a time too, and names any that it has to leave.
        self._to_renew = outdated.keys() if staging.remote else self._outdated.keys()

    @property
    def layout(self) -> Layout:
        """Taking out and relabelling do not depend on the options."""
        stored = None if self._plan.takes else self.manifest.layout
        if layout := stored or self._plan.layout:
            # The first release kept the head's values even if it left out the head's cameras.
            old_head = "head.x" in (self.manifest.columns.get(STATE) or ()) and layout.handheld
            return with_head(layout) if old_head and not self._plan.takes else layout
        raise cannot_append(self._root, "none of its takes is left to say what it holds")

    @cached_property
    def presentation(self) -> Presentation:
        presentation = restated(self._presented, self._plan.presentation)
        if presentation.validation_share and self.layout.rows.trainer is Trainer.GROOT:
            return presentation.model_copy(update={"validation_share": None})  # another dataset's
        return presentation

    @property
    def is_restated(self) -> bool:
        return self.presentation != self._presented

    @cached_property
    def sides(self) -> dict[str, bool]:
        """They outlast an upload's rebuild, which nobody asked for."""
        is_rebuilt = self._staging.remote and not self._listed and listed_files(self._root)
        manifests = (*self.returning, read_manifest(self._root) if is_rebuilt else self.manifest)
        share = self.presentation.validation_share
        return {id: side for each in manifests for id, side in each.sides_at(share).items()}

    def card_notices(self) -> Iterator[Finding]:
        is_behind = self.is_restated or self.presentation.validation_share
        if CARD in self._staging.edited and is_behind:
            message = Text(
                "{card} was edited by hand, and its text stays as it is. To have it show the "
                "present licence, description and split, delete it and export again",
                card=CARD,
            )
            yield Finding(code="card_edited", message=message)

    @property
    def names(self) -> set[str]:
        """The first release listed only those files of a remote dataset that it had at hand."""
        unlisted = files_by_take(self.manifest).values() if self._staging.remote else ()
        return self._listed.union(*unlisted)

    @cached_property
    def fingerprints(self) -> dict[str, int]:
        manifests = (self.manifest, *self.returning)
        return {name: value for each in manifests for name, value in each.fingerprints.items()}

    @cached_property
    def takes(self) -> Takes:
        takes: Takes = {}
        for manifest in (self.manifest, *self.returning):
            for episode in self._episodes(manifest, set_aside=manifest is not self.manifest):
                takes.setdefault(episode.entry.episode_id, []).append(episode)
        return takes

    def lacking(self) -> list[TakePlan]:
        """The takes to prepare. Refuses before any work if an outdated one cannot be among them."""
        self._require_up_to_date({take.episode_id for take in self._plan.takes})
        current = {
            entry.episode_id: entry.revision
            for entry in self.manifest.entries
            if entry.episode_id not in self._outdated
        }
        takes = zip(self._plan.takes, revisions(self._plan.takes), strict=True)
        return [take for take, revision in takes if current.get(take.episode_id) != revision]

    def merge(self, fresh: Takes) -> tuple[Takes, list[Finding]]:
        """The dataset's takes once those that were prepared are in, and what became of the old."""
        self._require_up_to_date(fresh)  # a recording may have proved damaged
        plan, unwanted = self._plan, set(self._plan.remove)
        labels = plan.relabel | {take.episode_id: take.labels for take in plan.takes}
        takes: Takes = {}
        changes: dict[str, list[str]] = {code: [] for code in CHANGES}
        changes["statistics_replaced"] = self._replaced
        for take, before in self.takes.items():
            if take in unwanted or fresh.get(take) == []:
                codes = ["taken_out"]
            elif take in fresh:
                takes[take] = fresh[take]
                codes = ["rebuilt" if take in self._outdated else "exported_again"]
                codes += ["renumbered"] * (len(fresh[take]) != len(before))
            elif take in labels:
                used = before[0].entry.edits
                now = plan.edits.get(take, used)
                takes[take] = list(_relabelled(before, labels[take], now.marks != used.marks))
                codes = ["exported_again"] * any(each.relabelled for each in takes[take])
                # An upload may yet fetch the recording, and says so itself if it cannot.
                codes += ["edit_not_applied"] * (now != used and not self._staging.remote)
            else:
                takes[take] = before
                codes = [] if self._staging.remote else ["kept"]
            for code in codes:
                changes[code].append(before[0].entry.take_label)
        takes |= {take: episodes for take, episodes in fresh.items() if episodes}
        return takes, [
            Finding(code=code, message=joined([CHANGES[code], first_few(names)], ": "))
            for code, names in changes.items()
            if names
        ]

    def _episodes(self, manifest: Manifest, set_aside: bool) -> Iterator[DatasetEpisode]:
        entries, columns = list(manifest.entries), self.manifest.columns
        for index, entry in enumerate(entries):
            if not entry.frames:
                rows = self._rows(index, entry, set_aside)
                entries[index], _ = copied(self._row_copies, entry, rows)
        for entry, place in zip(entries, place_all(entries, set_aside), strict=True):
            usage = manifest.usages.get(entry.episode_id)
            if not usage:  # the first release cut no take, and so noted none
                seconds = entry.frames / self.layout.fps
                whole = [(0.0, seconds)]
                usage = Usage(duration_s=seconds, used_s=seconds, stretches_s=whole, cuts=[])
            read = partial(self._rows, place.index, entry, set_aside)
            yield DatasetEpisode(entry, manifest.setups[entry.setup], usage, columns, read, place)

    def _rows(self, index: int, entry: Entry, set_aside: bool) -> Rows:
        """Only until the next version is published."""
        columns = self.manifest.columns
        with suppress(OSError):
            return load_copy(self._row_copies, entry, columns)
        name = FORMATS[self.manifest.format].rows_name(index)
        name = aside_name(entry.episode_id, name) if set_aside else name
        with self._staging.old_file(name) as path:
            if fingerprint(path) != self.fingerprints.get(name):
                raise self._changed(name)
            rows = read_rows(path, entry, columns)
        copied(self._row_copies, entry, rows)
        return rows

    def _check_files(self) -> None:
        written = self.manifest.fingerprints
        caches = (groot.STATS, groot.RELATIVE_STATS) if groot.CONFIG in written else ()
        for name in sorted(written):
            with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
                if fingerprint(f"{self._root}/{name}") == written[name]:
                    continue
            path = self._root / name
            if name in caches:
                self._replaced.append(name)
            elif name not in EDITABLE:
                raise self._changed(name)
            elif path.is_file():
                self._staging.edited[name] = path.read_bytes()

    def _changed(self, name: str) -> ConflictError:
        return cannot_append(self._root, f"{name} was changed or removed")

    def _require_up_to_date(self, renewed: Collection[str]) -> None:
        """Taking out and relabelling mix nothing in, so a plan that does no more is exempt."""
        stranded = self._to_renew - {*renewed, *self._plan.remove}
        if stranded and self._plan.takes:
            entries = [entry for entry in self.manifest.entries if entry.episode_id in stranded]
            labels = first_few(list(dict.fromkeys(entry.take_label for entry in entries)))
            raise cannot_append(
                self._root,
                Text(
                    "{why}. To be exported again, these takes need their recordings, which are not "
                    "among the usable sources: {takes}. Add them to the sources, after restoring "
                    "any that are archived",
                    why=self._outdated[entries[0].episode_id],
                    takes=labels,
                ),
            )


def has_other_labels(manifest: Manifest, plan: Plan) -> bool:
    """False only if writing would relabel no take. It needs none of the rows."""

    def differs(entry: Entry) -> bool:
        take = entry.episode_id
        if (labels := plan.relabel.get(take)) is None:
            return False
        usage = manifest.usages.get(take)
        is_remarked = plan.edits.get(take, entry.edits).marks != entry.edits.marks
        return not usage or is_remarked or labelled(entry, labels, usage) is not entry

    return any(map(differs, manifest.entries))


def _relabelled(
    episodes: list[DatasetEpisode], labels: Labels, remarked: bool
) -> Iterator[DatasetEpisode]:
    """If it has other marks now than its rows, the new names may be those of other subtasks."""
    if remarked:
        names = {index: each.name for index, each in enumerate(episodes[0].entry.facts.subtasks)}
        labels = labels.model_copy(update={"subtask_names": names})
    for episode in episodes:
        entry = labelled(episode.entry, labels, episode.usage)
        yield episode if entry is episode.entry else replace(episode, entry=entry, relabelled=True)
