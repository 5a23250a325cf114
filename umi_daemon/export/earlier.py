"""Exporting again, into the folder of an earlier export.

- An episode that is there already is not prepared again, and new ones go after it.
- Where its recording is among the sources, the dataset follows what became of it since.
- Where it is not, it leaves only if a source's folder lists it as deleted. It may as well have been
  archived or moved, and the dataset may be the only copy.
- Nothing is mixed in that was exported otherwise, and no file that somebody edited is overwritten.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from umi_daemon.export.card import CARD
from umi_daemon.export.contents import Member, place_all
from umi_daemon.export.draft import MANIFEST
from umi_daemon.export.formats import FORMATS
from umi_daemon.export.ledger import (
    PICTURE_SUFFIXES,
    Ledger,
    cannot_append,
    fingerprint,
    read_ledger,
)
from umi_daemon.export.row_files import read_rows
from umi_daemon.export.summary import Finding, first_few

# What became of an earlier episode, by the code of its notice.
CHANGES = {
    "taken_out": "deleted or left out since, so taken out, and later episodes renumbered",
    "exported_again": "edited since, and exported again in the same place",
    "kept": "kept from the earlier export, though not among the usable sources "
    "(--replace leaves them out)",
}


@dataclass(frozen=True)
class Earlier:
    root: Path
    ledger: Ledger
    episodes: list[Member]

    @classmethod
    def read(cls, root: Path, traits: dict[str, str], mirror: bool) -> Self | None:
        """None if no export has been here. Raises unless episodes with these `traits` fit in."""
        if not (root / MANIFEST).exists():
            return None
        ledger = read_ledger(root)
        for problem in _obstacles(root, ledger, traits, mirror):
            raise cannot_append(root, problem)
        names = map(FORMATS[ledger.format].rows_name, range(len(ledger.entries)))
        tables = [read_rows(root / name, ledger.columns) for name in names]
        pairs = list(zip(ledger.entries, tables, strict=True))
        places = place_all([(len(rows[0].values), entry.instruction) for entry, rows in pairs])
        episodes = [
            Member(entry, ledger.setups[entry.setup], rows, place)
            for (entry, rows), place in zip(pairs, places, strict=True)
        ]
        return cls(root, ledger, episodes)

    @property
    def card_was_edited(self) -> bool:
        card = self.root / CARD
        return card.exists() and fingerprint(card) != self.ledger.fingerprints.get(CARD)


def _obstacles(root: Path, ledger: Ledger, traits: dict[str, str], mirror: bool) -> Iterator[str]:
    for trait in traits | ledger.traits:
        before, now = ledger.traits.get(trait, "absent"), traits.get(trait, "absent")
        if before != now:
            yield f"{trait} is {before} there, but {now} now"
    for name, expected in ledger.fingerprints.items():
        if name == CARD or (mirror and name.endswith(PICTURE_SUFFIXES)):
            continue
        if not (root / name).is_file() or fingerprint(root / name) != expected:
            yield f"{name} was changed or removed"


def merge(
    earlier: list[Member], fresh: list[Member], current: Collection[str], unwanted: Collection[str]
) -> tuple[list[Member], list[Finding]]:
    """The dataset's episodes, and what became of the earlier ones.

    `current` has the ids of the usable sources, and `unwanted` those now deleted or left out.
    """
    new = {episode.entry.key: episode for episode in fresh}
    episodes: list[Member] = []
    changes: dict[str, list[str]] = {code: [] for code in CHANGES}
    for episode in earlier:
        entry = episode.entry
        if entry.episode_id in unwanted:
            changes["taken_out"].append(entry.label)
            continue
        if entry.key in new:
            changes["exported_again"].append(entry.label)
        elif entry.episode_id not in current:
            changes["kept"].append(entry.label)
        episodes.append(new.pop(entry.key, episode))
    notices = [
        Finding(code=code, message=f"{CHANGES[code]}: {first_few(labels)}")
        for code, labels in changes.items()
        if labels
    ]
    return [*episodes, *new.values()], notices
