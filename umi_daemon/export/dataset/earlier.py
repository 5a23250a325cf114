"""Exporting again, into the folder of an earlier export. A take's episodes come and go together.

- A take that is there already is not prepared again, and new ones go after it.
- Where its recording is among the sources, the dataset follows what became of it since.
- Where it is not, it leaves only if a source's folder lists it as deleted. It may as well have been
  archived or moved, and the dataset may be the only copy.
- Nothing is mixed in that was exported otherwise, and no file that somebody edited is overwritten.
  So a take that this export would write differently is written again, or else the export refuses.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from umi_daemon.export.align.table import Feature
from umi_daemon.export.dataset.card import CARD
from umi_daemon.export.dataset.contents import Member, Place, place_all
from umi_daemon.export.dataset.formats import FORMATS
from umi_daemon.export.dataset.manifest import (
    PICTURE_SUFFIXES,
    Entry,
    Ledger,
    cannot_append,
    fingerprint,
    read_ledger,
)
from umi_daemon.export.dataset.members import revision
from umi_daemon.export.dataset.outdated import outdated_takes
from umi_daemon.export.dataset.row_files import read_rows
from umi_daemon.export.dataset.staging import MANIFEST
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.precheck import traits
from umi_daemon.export.plan.sources import EpisodeFile, TakePlan
from umi_daemon.export.plan.summary import Finding, first_few
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.model.latency import Latency, LatencySource

# The options in which two exports into one dataset must agree. The others only choose episodes,
# or show in an episode's own traits.
SHAPING_OPTIONS = ("format", "codec", "tcp_frame", "trim_idle", "segments", "join_videos")

# What became of an earlier take, by the code of its notice.
CHANGES = {
    "taken_out": "deleted or left out since, so taken out, and later episodes renumbered",
    "exported_again": "edited or calibrated since, and exported again in the same place",
    "rebuilt": "exported again in the same place, since this export writes them differently",
    "renumbered": "now another number of episodes, so later episodes are renumbered",
    "kept": "kept from the earlier export, though not among the usable sources "
    "(--replace leaves them out)",
}


@dataclass(frozen=True)
class _Episode:
    entry: Entry
    features: list[Feature]
    place: Place


@dataclass(frozen=True)
class Earlier:
    root: Path
    ledger: Ledger
    takes: dict[str, list[_Episode]]  # by id, in the dataset's order
    mirror: bool

    @classmethod
    def read(cls, root: Path, shape: dict[str, str], mirror: bool) -> Self | None:
        """None if no export has been here. Raises unless episodes of this `shape` fit in."""
        if not (root / MANIFEST).exists():
            return None
        ledger = read_ledger(root)
        _require_shape(root, ledger, shape)
        for name in _changed_files(root, ledger, mirror):
            raise cannot_append(root, f"{name} was changed or removed")
        names = map(FORMATS[ledger.format].rows_name, range(len(ledger.entries)))
        tables = [read_rows(root / name, ledger.columns) for name in names]
        pairs = list(zip(ledger.entries, tables, strict=True))
        places = place_all([(len(rows[0].values), entry.instruction) for entry, rows in pairs])
        takes: dict[str, list[_Episode]] = {}
        for (entry, rows), place in zip(pairs, places, strict=True):
            takes.setdefault(entry.episode_id, []).append(_Episode(entry, rows, place))
        return cls(root, ledger, takes, mirror)

    @property
    def card_was_edited(self) -> bool:
        card = self.root / CARD
        return card.exists() and fingerprint(card) != self.ledger.fingerprints.get(CARD)

    def missing(
        self, plans: list[TakePlan], unwanted: Collection[str], options: ExportOptions
    ) -> list[TakePlan]:
        """The takes to prepare. Refuses before any work if an outdated one cannot be among them."""
        outdated = self._outdated(plans, options)
        renewable = () if self.mirror else _ids(plans)
        self._require_none(outdated, but={*renewable, *unwanted})

        def is_there(source: EpisodeFile) -> bool:
            if source.header.id not in self.takes or source.header.id in outdated:
                return False
            entry = self.takes[source.header.id][0].entry
            return self.mirror or entry.revision == revision(source, options)

        return [plan for plan in plans if not is_there(plan.source)]

    def merge(
        self,
        fresh: Mapping[str, list[Member]],
        plans: list[TakePlan],
        unwanted: Collection[str],
        options: ExportOptions,
    ) -> tuple[list[Member], list[Finding]]:
        """The dataset's episodes, and what became of the earlier takes.

        `fresh` has the episodes of each take that was prepared, and `unwanted` the ids of those
        now deleted or left out.
        """
        outdated, current = self._outdated(plans, options), _ids(plans)
        self._require_none(outdated, but={*fresh, *unwanted})  # a recording may prove damaged
        episodes: list[Member] = []
        changes: dict[str, list[str]] = {code: [] for code in CHANGES}
        for take, before in self.takes.items():
            label = before[0].entry.take_label
            if take in unwanted or fresh.get(take) == []:
                changes["taken_out"].append(label)
            elif take in fresh:
                episodes += fresh[take]
                changes["rebuilt" if take in outdated else "exported_again"].append(label)
                if len(fresh[take]) != len(before):
                    changes["renumbered"].append(label)
            else:
                episodes += map(self._kept, before)
                if take not in current and not self.mirror:
                    changes["kept"].append(label)
        episodes += [each for take in fresh if take not in self.takes for each in fresh[take]]
        return episodes, [
            Finding(code=code, message=f"{CHANGES[code]}: {first_few(labels)}")
            for code, labels in changes.items()
            if labels
        ]

    def _kept(self, episode: _Episode) -> Member:
        entry = episode.entry
        setup, usage = self.ledger.setups[entry.setup], self.ledger.usages[entry.episode_id]
        return Member(entry, setup, usage, episode.features, episode.place)

    def _outdated(self, plans: list[TakePlan], options: ExportOptions) -> dict[str, str]:
        """A mirror is given a few takes at a time, so `why_outdated` judges its latencies."""
        sources = [] if self.mirror else [plan.source for plan in plans]
        return outdated_takes(self.ledger, sources, options)

    def _require_none(self, outdated: dict[str, str], but: Collection[str]) -> None:
        if stranded := [take for take in outdated if take not in but]:
            labels = first_few([self.takes[take][0].entry.take_label for take in stranded])
            raise cannot_append(
                self.root,
                f"{outdated[stranded[0]]}. To be exported again, these takes need their "
                f"recordings, which are not among the usable sources: {labels}. Add them to the "
                "sources, after restoring any that are archived",
            )


def shape_of(source: EpisodeFile, options: ExportOptions) -> dict[str, str]:
    """What two exports into one dataset must have in common."""
    chosen = {name: str(getattr(options, name)).lower() for name in SHAPING_OPTIONS}
    return chosen | {trait: value for (_, trait), value in traits(source, options).items()}


def earlier_estimates(root: Path) -> list[Latency]:
    """The latencies that a dataset's takes were estimated to have, which serve for new ones too."""
    with suppress(ConflictError):  # there is no dataset, or `Earlier.read` will say what is wrong
        setups = read_ledger(root).setups.values()
        used = dict.fromkeys(each.latency for setup in setups for each in setup.cameras.values())
        return [latency for latency in used if latency.source is LatencySource.ESTIMATED]
    return []


def why_outdated(
    root: Path, files: Sequence[Path], options: ExportOptions, latencies: LatencyFinder
) -> str | None:
    """Why a dataset must be written afresh before it is added to, if it must. No edit counts.

    Raises if it was exported with other options, which writing it afresh would silently change.
    """
    if not (root / MANIFEST).exists():
        return None
    ledger = read_ledger(root)
    sources = latencies.knowing(earlier_estimates(root)).timed(list(_readable(files)))
    reason = next(iter(outdated_takes(ledger, sources, options).values()), None)
    for source in sources if reason else ():
        with suppress(InvalidInputError):  # the pre-check will block it
            _require_shape(root, ledger, shape_of(source, options))
            break
    return reason


def _readable(files: Iterable[Path]) -> Iterator[EpisodeFile]:
    for file in files:
        with suppress(InvalidInputError):
            yield EpisodeFile.read(file)


def _ids(plans: Iterable[TakePlan]) -> set[str]:
    return {plan.source.header.id for plan in plans}


def _require_shape(root: Path, ledger: Ledger, shape: dict[str, str]) -> None:
    for trait in shape | ledger.traits:
        before, now = ledger.traits.get(trait, "absent"), shape.get(trait, "absent")
        if before != now:
            raise cannot_append(root, f"{trait} is {before} there, but {now} now")


def _changed_files(root: Path, ledger: Ledger, mirror: bool) -> Iterator[str]:
    for name, expected in ledger.fingerprints.items():
        if name == CARD or (mirror and name.endswith(PICTURE_SUFFIXES)):
            continue
        if not (root / name).is_file() or fingerprint(root / name) != expected:
            yield name
