"""Brings the dataset at a location into line with its task, by one export after another.

- Reviews, edits and deletions go first, in one update that needs no recording.
- Failing and deleting can be undone. So a take that has no raw file is set aside, not erased.
- New takes follow in batches, with those whose rows an edit or a correction changes. An archived
  one is fetched only to put it in. If it cannot be, the dataset keeps what it has of it.
- A dataset that the present exporter would write differently is rebuilt, if it can be.
- In joint space, the first upload places the arm for all its takes. That placement then stays.
"""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from umi_daemon.export.dataset.delta import Delta, RemoteFiles
from umi_daemon.export.dataset.existing import has_other_labels
from umi_daemon.export.dataset.formats import files_by_take
from umi_daemon.export.dataset.manifest import (
    SET_ASIDE,
    CannotAppendError,
    Manifest,
    presentation_in,
    read_manifest,
    restated,
)
from umi_daemon.export.dataset.outdated import corrected_takes
from umi_daemon.export.dataset.training import training_in
from umi_daemon.export.dataset.write import write_dataset
from umi_daemon.export.plan.findings import Finding, about
from umi_daemon.export.plan.plan import Plan, Presentation, RowEdits
from umi_daemon.export.planning.exclusions import exclusion
from umi_daemon.export.planning.planner import plan_batch
from umi_daemon.export.sources import EpisodeFile, readable
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.model.text import Text
from umi_daemon.upload.batch_planner import BatchPlanner
from umi_daemon.upload.events import Changed, UploadReporter, Verified, Withdrawn
from umi_daemon.upload.fruitless import Fruitless
from umi_daemon.upload.location import Location
from umi_daemon.upload.only_copies import OnlyCopies
from umi_daemon.upload.order import Order, Take, despite_deletions, name_episodes
from umi_daemon.upload.raw_upload import RawDownload
from umi_daemon.upload.rebuilding import Rebuilding
from umi_daemon.upload.remote_dataset import RemoteDataset, UploadManifest, is_data
from umi_daemon.upload.single_file import is_single_file, make_room, require_room

VERSION_TAGS = {"lerobot-v3": "v3.0", "lerobot-v2.1": "v2.1"}
GONE = Text(
    "{place} keeps the earlier trim, marks and calibration of {episodes}, as there is no raw file "
    "to export again. If those rows are wrong, fail the episode to take it out"
)
NOT_AT_HAND = Text(
    "{place} keeps the earlier trim, marks and calibration of {episodes}, as the recording could "
    "not be exported again. Restore it if it is archived, and upload again"
)
FRUITLESS = Text(
    "Archived, and not fetched again, as an earlier upload found nothing to export: {episodes}"
)
PLACEMENT_KEPT = Text(
    "{place} keeps the placement of its first upload, which is in its meta/robot.json"
)


class DatasetUpload:
    def __init__(self, order: Order, location: Location, reporter: UploadReporter) -> None:
        self._order = order
        self._location = location
        self._reporter = reporter
        self._takes = {take.id: take for take in order.task.takes}
        self._download = RawDownload([*order.raw_locations, *order.raw_of_others], reporter)
        self._transfer = reporter.transfer(location)
        tag = VERSION_TAGS.get(order.options.dataset_format)
        self._remote = RemoteDataset(self._transfer, location.cursor, tag, self._tell_of_update)
        self._mirror = self._remote.mirror
        self._only_copies = OnlyCopies(self._remote, reporter.notify)
        self._planner = BatchPlanner(
            order, self._remote, self._only_copies, self._download, reporter
        )
        self._rebuilding = Rebuilding(order, self._remote, self._planner, reporter.notify)
        self._fruitless = Fruitless(location.cursor, self._planner)
        self._rows = location.cursor / "rows"
        self._outdated: str | None = None  # why, until the rebuild has replaced it
        self._rebuilt: set[str] = set()
        self._behind: set[str] = set()  # the takes that it has, but with other edits or calibration
        self._recorded = {take.id for take in order.task.takes if location.copy in take.copies}

    @contextmanager
    def naming_its_place(self) -> Iterator[None]:
        """An export's refusal names the mirror, which a user knows nothing of."""
        try:
            yield
        except CannotAppendError as error:
            message = Text(
                "{place} cannot be added to, as {problem}. Upload with the options that it was "
                "made with, or move it away at the destination to start a new one",
                place=self._transfer.place(),
                problem=error.problem,
            )
            raise ConflictError(error.code, message) from None

    def follow(self) -> list[Take]:
        """Returns the takes to `add`: those chosen, returning or edited, and a rebuild's."""
        self._remote.catch_up()
        self._remote.sweep()
        held, taken_out = self._held, set(self._remote.manifest.taken_out)
        self._withdraw(taken_out)
        absent = self._takes.keys() - held - taken_out
        self._reporter.lost(self._location, [self._takes[id] for id in absent])
        self._planner.require_matching_corrections()
        why = self._rebuilding.why_needed()  # first, since it refuses other options
        self._behind = self._changed_since(self._follow_reviews())
        self._planner.require_same_options()  # only now, so that reviews always take effect
        if why or self._held - held:
            why = self._rebuilding.why_needed()
        wanted = self._without_fruitless(self._wanted(taken_out))
        if why and self._rebuilding.is_possible(why, self._missing(wanted)):
            self._outdated, self._rebuilt = why, self._held
            # At once, so that nobody gives up a raw file for rows that are about to go.
            self._withdraw(self._held)
            due = self._held | {take.id for take in wanted}
            wanted = [take for take in self._takes.values() if take.id in due]
        self._reporter.expect(missing := self._missing(wanted))
        options = self._order.options
        if missing and self._held and options.robot and not (options.base and options.posture):
            message = PLACEMENT_KEPT.format(place=self._transfer.place())
            self._reporter.notify(Finding(code="placement_kept", message=message))
        return wanted

    def add(self, batch: Sequence[Take]) -> list[Take]:
        """Returns those that the dataset has afterwards. A take may give it no episode at all."""
        missing = self._missing(batch)
        self._require_sound(self._there(batch))
        self._reporter.begin(missing)
        with self._planner.recordings(missing) as (here, problems):
            earlier = self._rebuilt | self._behind
            again = [take for take in here if take.id in earlier]
            for group in filter(None, (again, [take for take in here if take.id not in earlier])):
                despite_deletions(self._add, group)
        self._reporter.notify(*(Finding(code="not_fetched", message=each) for each in problems))
        there = self._there(batch)
        self._recorded -= {take.id for take in missing}
        news = [take.id for take in there if take.id not in self._recorded]
        self._reporter.tell(Verified(news, self._location.copy))
        if self._order.archive and there:
            self._require_sound(there)
            # The card is its owner's to edit.
            names = [n for n in self._remote.manifest.files if n.startswith("meta/")]
            if name := self._remote.first_damaged(n for n in names if not is_data(n)):
                raise self._remote.changed(name)
        return there

    def finish(self) -> None:
        if self._outdated:
            problem = Text("no recording has anything to export")
            self._reporter.notify(self._rebuilding.refusal(self._outdated, problem))
        numbers: dict[Text, list[int]] = {GONE: [], NOT_AT_HAND: []}
        for entry in read_manifest(self._mirror).entries if self._behind else ():
            if entry.episode_id in self._behind:
                take = self._takes.get(entry.episode_id)
                is_gone = take and take.archived and not take.has_raw_copy
                numbers[GONE if is_gone else NOT_AT_HAND].append(entry.facts.number)
        for text, each in numbers.items():
            if each:
                episodes = name_episodes(dict.fromkeys(each))
                message = text.format(place=self._transfer.place(), episodes=episodes)
                self._reporter.notify(Finding(code="edit_not_applied", message=message))

    @property
    def training_command(self) -> str | None:
        if not (self._order.options.trainer and self._held):
            return None
        training = training_in(self._mirror)
        return training.command() if training else None

    @property
    def _held(self) -> set[str]:
        return set(self._remote.manifest.episodes)

    def _withdraw(self, episode_ids: set[str]) -> None:
        self._recorded -= episode_ids
        self._reporter.tell(Withdrawn(episode_ids, self._location.copy))

    def _follow_reviews(self) -> Mapping[str, RowEdits]:
        """Returns the edits of the takes that stay, which only their recordings can follow."""
        order, held, aside = self._order, self._held, self._remote.manifest.set_aside
        known = [take for take in self._takes.values() if take.id in held or take.id in aside]
        files = {take.file for take in known}
        sources = [source for source in self._planner.sources if source.path in files]
        plan = plan_batch([], order.options, held=sources)
        # Where the files cannot be read, the catalog has the last that they said.
        told = {*plan.relabel, *plan.remove}
        unreadable = [t for t in known if t.id not in told]
        failed = (t.id for t in unreadable if t.failed and not order.options.include_failed)
        unwanted = {*plan.remove, *order.task.deleted, *failed}
        leaving, wanted_back = held & unwanted, plan.relabel.keys() - held - unwanted
        only_here = self._unreadable(leaving) | self._without_raw_file(leaving)
        # At once, so that nobody gives up a raw file for rows that are about to go.
        self._withdraw(leaving)
        returning = self._only_copies.returning(take for take in known if take.id in wanted_back)
        if leaving or returning or (held and self._says_otherwise(plan)):
            self._revise(plan.model_copy(update={"remove": sorted(leaving)}), only_here, returning)
        return plan.edits

    def _says_otherwise(self, plan: Plan) -> bool:
        manifest = read_manifest(self._mirror)
        is_restated = restated(manifest.presentation, plan.presentation) != manifest.presentation
        return is_restated or has_other_labels(manifest, plan)

    def _unreadable(self, episode_ids: set[str]) -> set[str]:
        """By their files as they are now, and not by what was kept of an earlier reading."""
        files = {id: self._takes[id].file for id in episode_ids & self._takes.keys()}
        return files.keys() - {source.header.id for source in readable(files.values())}

    def _changed_since(self, edits: Mapping[str, RowEdits]) -> set[str]:
        if not self._held:
            return set()
        manifest = read_manifest(self._mirror)
        edited = (e for e in manifest.entries if edits.get(e.episode_id, e.edits) != e.edits)
        corrected = corrected_takes(manifest, self._order.options.calibration)
        return {*corrected, *(entry.episode_id for entry in edited)}

    def _revise(self, plan: Plan, to_set_aside: set[str], returning: list[Manifest]) -> None:
        before = read_manifest(self._mirror) if to_set_aside else None
        left_behind = None
        if returning or self._held.difference(plan.remove):
            delta, episodes = self._write(plan, returning)
        else:  # an export has no dataset of nothing
            delta, episodes = Delta(removed=self._remote.manifest.dataset_files), []
            left_behind = restated(presentation_in(self._mirror), plan.presentation)
            shutil.rmtree(self._rows, ignore_errors=True)
        if before:
            delta = self._only_copies.setting_aside(to_set_aside, before, delta)
        if delta:
            delta = self._only_copies.without(returning, delta)
            self._remote.apply(delta, episodes, presentation=left_behind)

    def _without_raw_file(self, episode_ids: set[str]) -> set[str]:
        """Of those that can return. A raw copy counts only if it is seen to be there still."""
        takes = {take.id: take for take in self._order.task.away} | self._takes
        return {
            take.id
            for take in takes.values()
            if take.id in episode_ids
            and (take.archived or not take.file.exists())
            and not self._download.finds(take)
        }

    def _missing(self, takes: Sequence[Take]) -> list[Take]:
        held = set() if self._outdated else self._held - self._behind
        return [take for take in takes if take.id not in held]

    def _there(self, takes: Sequence[Take]) -> list[Take]:
        missing = {take.id for take in self._missing(takes)}
        return [take for take in takes if take.id not in missing]

    def _wanted(self, taken_out: set[str]) -> list[Take]:
        held, aside = self._held, self._remote.manifest.set_aside

        def is_wanted(take: Take) -> bool:
            chosen, was_out = self._order.chooses(take), take.id in taken_out
            if chosen and not take.archived:
                return True  # its plan says why, if it is left out
            if take.id in self._behind:
                return not take.archived or take.has_raw_copy
            if take.id in held:  # only its record can be lacking
                return was_out or (take.archived and self._location.copy not in take.copies)
            if take.id in aside and take.archived and not take.has_raw_copy:
                return False
            return (was_out or (chosen and take.has_raw_copy)) and self._gives_episodes(take)

        return list(filter(is_wanted, self._takes.values()))

    def _without_fruitless(self, takes: list[Take]) -> list[Take]:
        held = self._held
        known = {t for t in takes if t.archived and t.id not in held and t in self._fruitless}
        if known:
            message = FRUITLESS.format(episodes=name_episodes(sorted(t.number for t in known)))
            self._reporter.notify(Finding(code="nothing_left", message=message))
        return [take for take in takes if take not in known]

    def _gives_episodes(self, take: Take) -> bool:
        """As far as is known without its recording, so that none is fetched in vain."""
        with suppress(InvalidInputError):
            source = EpisodeFile.read_even_if_archived(take.file)
            options = self._order.options
            # `used_s` is of a default export, which may be cut for a stream that this one lacks.
            useless = source.used_s == 0 and source.flags_for(options) == source.flags
            return not useless and not exclusion(source, options)
        return False

    def _require_sound(self, takes: list[Take]) -> None:
        """The manifest alone is not enough to call a take uploaded, or to archive it."""
        copy = self._location.copy
        doubted = [
            t for t in takes if copy not in t.copies or (self._order.archive and not t.archived)
        ]
        if doubted:
            files = files_by_take(read_manifest(self._mirror))
            for take in doubted:
                if name := self._remote.first_damaged(files.get(take.id, ())):
                    self._reporter.lost(self._location, [take])
                    raise self._remote.changed(name)

    def _plan(self, takes: Sequence[Take]) -> Plan:
        plan = self._planner.plan(takes, rebuilt=self._rebuilt)
        # A take that is deleted meanwhile waits for the next upload, which knows what to keep.
        # But an edit may leave nothing of one.
        emptied = {c.episode_id for c in plan.checks if c.usage and not (c.included or c.blockers)}
        for take in takes:
            if take.archived and take.id in emptied:
                self._fruitless.note(self._takes[take.id])
        return plan.model_copy(update={"remove": sorted(self._behind & emptied)})

    def _add(self, takes: list[Take]) -> None:
        plan = self._plan(takes)
        # Nobody asked for an archived take, so it must not block the others.
        blockers = {check.episode_id: check.blockers[0] for check in plan.checks if check.blockers}
        if unfit := [take for take in takes if take.archived and take.id in blockers]:
            self._reporter.notify(*(about(Path(t.file.name), blockers[t.id]) for t in unfit))
            plan = self._plan([take for take in takes if take not in unfit])
        plan.raise_if_blocked()
        self._reporter.notify(*plan.notices)
        if plan.takes:
            self._send(plan)
        elif plan.remove and not self._outdated:
            self._revise(plan, set(), [])
        self._behind -= {*plan.remove, *(take.episode_id for take in plan.takes)}

    def _send(self, plan: Plan) -> None:
        if not self._location.destination.publishes and self._transfer.is_public():
            message = Text(
                "{place} is public, though the destination is set to private. Make it private, or "
                "set private = false",
                place=self._transfer.place(),
            )
            raise ConflictError("location_public", message)
        delta, episodes = self._write(plan)
        if delta:
            self._remote.apply(delta, episodes, replacing=bool(self._outdated))
        if delta and (why := self._outdated):
            message = Text("{place} is rebuilt, as {why}", place=self._transfer.place(), why=why)
            self._reporter.notify(Finding(code="remote_rebuilt", message=message))
            self._outdated = None
        self._order.exporter.cache.trim()

    def _write(self, plan: Plan, returning: Sequence[Manifest] = ()) -> tuple[Delta, list[str]]:
        """Into the mirror. Returns what changed, and the takes that the dataset then has."""
        cache, said = self._order.exporter.cache, plan.presentation
        earlier = self._remote.manifest.presentation.model_dump()
        said = Presentation(**earlier | said.model_dump(exclude_none=True))
        plan = plan.model_copy(update={"presentation": said})
        whole = is_single_file(self._order.options) and self._changes_rows(plan, returning)
        if whole:
            there = [read_manifest(self._mirror)] if self._held and not self._outdated else []
            make_room(cache, [*there, *returning], plan.remove)

        def progress(stage: str, done: float, total: float) -> None:
            if whole:  # new takes have no size yet, and a take may be under way
                require_room(cache)
            self._reporter.progress(stage, done, total)

        summary, delta = write_dataset(
            plan,
            self._mirror,
            self._order.exporter.preparer(),
            progress,
            replace=bool(self._outdated),
            hard_links=True,
            remote=RemoteFiles(self._remote.fetch, self._rows, returning),
        )
        if delta:
            self._reporter.notify(*summary.notices)
        return delta, list(dict.fromkeys(summary.episode_ids))

    def _changes_rows(self, plan: Plan, returning: Sequence[Manifest]) -> bool:
        """New labels alone leave a single file as it is."""
        if plan.takes or plan.remove or returning:
            return True
        share = plan.presentation.validation_share
        return share is not None and share != (presentation_in(self._mirror).validation_share or 0)

    def _tell_of_update(self, before: UploadManifest, after: UploadManifest) -> None:
        was, now = set(before.episodes), set(after.episodes)
        added, removed = now - was - self._rebuilt, was - now - self._rebuilt
        self._withdraw(was - now)
        self._reporter.tell(Changed(added, {*after.corrected, *now & self._rebuilt}, removed))
        if count := len(removed & after.set_aside.keys()):
            message = Text(
                "Episodes with no raw file, kept in {place} in case they are wanted again: {count}",
                place=self._transfer.place(SET_ASIDE),
                count=count,
            )
            self._reporter.notify(Finding(code="set_aside", message=message))
