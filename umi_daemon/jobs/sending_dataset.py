"""What a helper does with a dataset at a destination: it adds to it, or rebuilds it.

A dataset that the present exporter would write differently is never added to. It is rebuilt from
the recordings, and only if every one of them is here, since it may be the only copy of the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from umi_daemon.export.dataset.delta import Remote
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.plan.findings import Finding, first_few
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import Plan
from umi_daemon.jobs.sending_news import Teller, Verified, Withdrawn
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.upload.dataset import RemoteDataset
from umi_daemon.upload.destinations import Destination
from umi_daemon.upload.raw import Outgoing

VERSION_TAGS = {"lerobot-v3": "v3.0", "lerobot-v2.1": "v2.1"}


@dataclass(frozen=True)
class DatasetOrder:
    destination: Destination
    cursor: Path  # named like its location
    believed: list[Outgoing]  # those that the catalog says are there
    options: ExportOptions
    here: list[Outgoing]  # all the task's recordings, for a rebuild
    instructions: dict[str, str]  # of all the task's episodes that belong in its dataset

    @property
    def copy(self) -> RemoteCopy:
        name, format = self.destination.name, str(self.options.format)
        return RemoteCopy(destination=name, format=format, location=self.cursor.name)


class DatasetSender:
    def __init__(self, order: DatasetOrder, exporter: Exporter, teller: Teller) -> None:
        self._order = order
        self._exporter = exporter
        self._teller = teller
        self._believed = {episode.id for episode in order.believed}
        self._transfer = teller.transfer(order.destination, order.cursor.name)
        tag = VERSION_TAGS.get(order.copy.format)
        self._dataset = RemoteDataset(self._transfer, order.cursor, tag)
        self._outdated: str | None = None  # why, until the rebuild has replaced it
        self._metadata_checked = False

    def open(self, wanted: list[Outgoing]) -> list[Outgoing]:
        """Returns the episodes to go through: those wanted, after any that a rebuild needs."""
        self._dataset.catch_up()
        held = set(self._dataset.episodes)
        self._teller.withdraw(self._order.copy, self._believed - held)
        earlier = self._plan_rebuild(wanted) if held else []
        if held and not earlier:
            self._teller.notify(_not_followed(self._dataset.mirror, self._order.instructions))
        episodes = list(dict.fromkeys([*earlier, *wanted]))
        self._teller.expect([e for e in episodes if earlier or e.id not in held])
        return episodes

    def send(self, batch: Sequence[Outgoing], archiving: bool) -> list[Outgoing]:
        """Returns those that the dataset has afterwards. A take may give it no episode at all."""
        ids = {episode.id for episode in batch}
        # The manifest alone is not enough to call an episode uploaded, or to archive it.
        doubted = ids if archiving else ids - self._believed
        if not self._outdated and (damage := self._dataset.first_damage(doubted)):
            name, affected = damage
            self._teller.withdraw(self._order.copy, affected)
            raise self._dataset.changed(name)
        self._teller.begin(self._missing(batch))
        self._extend(batch)
        missing = self._missing(batch)
        there = [episode for episode in batch if episode not in missing]
        self._teller.tell(Verified([episode.id for episode in there], self._order.copy))
        # Once is enough, and after the first batch, which writes most of it afresh.
        if archiving and there and not self._metadata_checked:
            self._metadata_checked = True
            if damaged := self._dataset.damaged_metadata():
                raise self._dataset.changed(damaged)
        return there

    def close(self) -> None:
        if self._outdated:
            problem = "no recording has anything to export"
            self._teller.notify([self._cannot_rebuild(self._outdated, problem)])

    def _missing(self, episodes: Sequence[Outgoing]) -> list[Outgoing]:
        held = set(() if self._outdated else self._dataset.episodes)
        return [episode for episode in episodes if episode.id not in held]

    def _plan_rebuild(self, wanted: list[Outgoing]) -> list[Outgoing]:
        """The dataset's episodes, if it is to be rebuilt."""
        from umi_daemon.export.dataset.outdated import why_outdated

        files = [episode.file for episode in self._order.here]
        why = why_outdated(
            self._dataset.mirror,
            files,
            self._order.options,
            self._exporter.latencies(self._dataset.mirror),
        )
        if not why:
            return []
        here = {episode.id: episode for episode in self._order.here}
        if problem := self._obstacle(here):
            refusal = self._cannot_rebuild(why, problem)
            if self._has_rows(self._missing(wanted)):
                raise ConflictError(refusal.code, refusal.message)
            self._teller.notify([refusal])
            return []
        self._outdated = why
        return [here[episode_id] for episode_id in self._dataset.episodes]

    def _obstacle(self, here: dict[str, Outgoing]) -> str | None:
        from umi_daemon.export.dataset.manifest import read_manifest

        entries = read_manifest(self._dataset.mirror).entries
        gone = {f"episode {e.facts.number}": None for e in entries if e.episode_id not in here}
        if gone:
            return f"these are archived or deleted, and must be restored: {first_few(list(gone))}"
        files = [here[episode_id].file for episode_id in self._dataset.episodes]
        checks = self._precheck(files).checks
        blocked = [f"{c.file.name}: {c.blockers[0].message}" for c in checks if c.blockers]
        return first_few(blocked) or None

    def _has_rows(self, episodes: list[Outgoing]) -> bool:
        checks = (self._precheck([e.file]).checks[0] for e in episodes)
        return any(check.included for check in checks)

    def _precheck(self, files: list[Path]) -> Plan:
        from umi_daemon.export.plan.planner import plan_export

        return plan_export(
            files, self._order.options, self._exporter.latencies(self._dataset.mirror)
        )

    def _cannot_rebuild(self, why: str, problem: str) -> Finding:
        message = (
            f"{self._transfer.place()} must be rebuilt, as {why}. But {problem}. To start a new "
            "dataset instead, move this one away at the destination and upload again"
        )
        return Finding(code="cannot_rebuild", message=message)

    def _extend(self, batch: Sequence[Outgoing]) -> None:
        """Starts again without an episode that is deleted on the way, as by a redo."""
        while files := [episode.file for episode in self._missing(batch) if episode.file.exists()]:
            try:
                return self._add(files)
            except (UmiError, OSError):
                if all(file.exists() for file in files):
                    raise
            self._dataset.catch_up()
        return None

    def _add(self, files: list[Path]) -> None:
        checked = self._precheck(files)
        if any(check.included for check in checked.checks):
            self._deliver(files)
            self._exporter.cache.trim()
        elif any(check.blockers for check in checked.checks):
            if not self._order.options.skip_blocked:
                checked.raise_if_blocked()
            self._teller.notify(checked.blockers)
        else:
            self._teller.notify(checked.notices)

    def _deliver(self, files: list[Path]) -> None:
        if not self._order.destination.publishes and self._transfer.is_public():
            message = (
                f"{self._transfer.place()} is public, though the destination is set to private. "
                "Make it private, or set private = false"
            )
            raise ConflictError("location_public", message)
        export = partial(self._export, files)
        if not self._outdated:
            self._dataset.extend(export)
            return
        replaced = self._dataset.episodes
        self._dataset.replace(export)
        self._teller.tell(Withdrawn(replaced, self._order.copy, lost=False))
        message = f"{self._transfer.place()} is rebuilt, as {self._outdated}"
        self._teller.notify([Finding(code="remote_rebuilt", message=message)])
        self._outdated = None

    def _export(self, files: list[Path], out: Path) -> list[str]:
        from umi_daemon.export.dataset.write import write_dataset

        def fetch(name: str, path: Path) -> None:
            self._transfer.fetch(name, path)

        summary, _ = write_dataset(
            self._precheck(files),
            out,
            self._exporter.preparer(),
            self._teller.progress,
            hard_links=True,
            remote=Remote(fetch, self._order.cursor / "rows"),
        )
        self._teller.notify(summary.notices)
        return summary.episode_ids


def _not_followed(mirror: Path, instructions: dict[str, str]) -> list[Finding]:
    """A remote dataset only grows, so whoever trains on it must hear of what it keeps."""
    from umi_daemon.export.dataset.manifest import read_manifest

    labels = [
        entry.take_label
        for entry in read_manifest(mirror).entries
        if entry.episode_id not in instructions
        or (entry.facts.segment is None and entry.instruction != instructions[entry.episode_id])
    ]
    takes = first_few(list(dict.fromkeys(labels)))
    message = f"deleted, failed or corrected since, but unchanged there: {takes}"
    return [Finding(code="remote_outdated", message=message)] if labels else []
