"""What a helper does for an upload. It tells the daemon of each copy as soon as it is verified."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from umi_daemon.export.summary import Finding, first_few
from umi_daemon.jobs.cache import Cache, make_room, preparer
from umi_daemon.jobs.helper import Reporter
from umi_daemon.jobs.records import Upload
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.errors import UmiError
from umi_daemon.upload.dataset import RemoteDataset
from umi_daemon.upload.destinations import Destination
from umi_daemon.upload.location import RAW
from umi_daemon.upload.raw import send_episode, still_there, update_sidecar
from umi_daemon.upload.transfer import Transfer

BATCH_EPISODES = 25  # bounds the disk that an upload needs, and the work that a failure wastes
VERSION_TAGS = {"lerobot-v3": "v3.0", "lerobot-v2.1": "v2.1"}
# Where each stage lies within the work on a batch. The others hold the bar still.
STAGE_SHARES = {"transcoding": (0.0, 0.5), "uploading": (0.5, 1.0)}


@dataclass(frozen=True, slots=True)
class Outgoing:
    id: str
    file: Path
    duration_s: float


@dataclass(frozen=True)
class Shipment:
    destination: Destination
    request: Upload
    episodes: list[Outgoing]
    cursors: dict[str, Path]  # by format; each is named like its location
    believed: dict[str, list[Outgoing]]  # by format: those that the catalog says are there
    instructions: dict[str, str]  # of all the task's episodes that belong in its dataset

    def copy(self, format: str) -> RemoteCopy:
        return copy_at(self.destination, format, self.cursors[format])


def copy_at(destination: Destination, format: str, cursor: Path) -> RemoteCopy:
    return RemoteCopy(destination=destination.name, format=format, location=cursor.name)


@dataclass(frozen=True)
class Verified:
    episode_ids: list[str]
    copy: RemoteCopy


@dataclass(frozen=True)
class Lost:
    """Their copies were verified once, and are no longer there."""

    episode_ids: list[str]
    copy: RemoteCopy


@dataclass(frozen=True)
class Settled:
    """Nothing more will be sent of these, and this very job has seen them at the destination."""

    episode_ids: list[str]
    notices: list[Finding]


def ship(cache: Cache, shipment: Shipment, reporter: Reporter) -> None:
    _Shipper(cache, shipment, reporter).ship()


class _Shipper:
    def __init__(self, cache: Cache, shipment: Shipment, reporter: Reporter) -> None:
        self._cache = cache
        self._shipment = shipment
        self._request = shipment.request
        self._reporter = reporter
        self._notices: list[Finding] = []
        self._sent_raw: set[Path] = set()
        # Progress counts seconds of recording, once for each form in which they are sent.
        self._total_s = self._done_s = self._begun_s = self._step_s = 0.0

    def ship(self) -> None:
        episodes, format = self._shipment.episodes, str(self._request.format)
        self._progress("connecting", 0, 0)
        if self._request.raw:
            self._look_at_raw_files()
        dataset = self._open_dataset(format) if self._request.dataset else None
        held = set(dataset.episodes if dataset else ())
        self._total_s = _seconds([episode for episode in episodes if self._needs_raw(episode)])
        self._total_s += _seconds([e for e in episodes if dataset and e.id not in held])
        for start in range(0, len(episodes), BATCH_EPISODES):
            batch = [e for e in episodes[start : start + BATCH_EPISODES] if e.file.exists()]
            safe = [episode.id for episode in batch if self._request.raw and self._send(episode)]
            if dataset:
                self._check_again(dataset, {episode.id for episode in batch})
                self._extend(dataset, [episode for episode in batch if episode.id not in held])
                held = set(dataset.episodes)
                there = [episode.id for episode in batch if episode.id in held]
                self._reporter.tell(Verified(there, self._shipment.copy(format)))
                safe = safe or there
                # Once is enough, and after the first batch, which writes most of it afresh.
                if self._request.archive and not start and (name := dataset.damaged_metadata()):
                    raise dataset.changed(name)
            self._reporter.tell(Settled(safe, self._notices))
            self._notices = []

    def _transfer(self, format: str) -> Transfer:
        location = self._shipment.cursors[format].name
        return Transfer(self._shipment.destination, location, self._progress)

    def _open_dataset(self, format: str) -> RemoteDataset:
        cursor = self._shipment.cursors[format]
        dataset = RemoteDataset(self._transfer(format), cursor, VERSION_TAGS.get(format))
        dataset.catch_up()
        held = set(dataset.episodes)
        self._lose([e.id for e in self._shipment.believed[format] if e.id not in held], format)
        if held:
            self._notices += _outdated(dataset.mirror, self._shipment.instructions)
        return dataset

    def _look_at_raw_files(self) -> None:
        believed, cursor = self._shipment.believed[RAW], self._shipment.cursors[RAW]
        self._sent_raw = still_there(self._transfer(RAW), cursor, [e.file for e in believed])
        self._lose([e.id for e in believed if e.file not in self._sent_raw], RAW)

    def _lose(self, episode_ids: list[str], format: str) -> None:
        if episode_ids:
            self._reporter.tell(Lost(episode_ids, self._shipment.copy(format)))

    def _check_again(self, dataset: RemoteDataset, episode_ids: set[str]) -> None:
        """The manifest alone is not enough to call an episode uploaded, or to archive it."""
        format = str(self._request.format)
        if not self._request.archive:
            episode_ids = episode_ids - {e.id for e in self._shipment.believed[format]}
        if damage := dataset.first_damage(episode_ids):
            name, affected = damage
            self._lose(affected, format)
            raise dataset.changed(name)

    def _needs_raw(self, episode: Outgoing) -> bool:
        """An old copy is looked at again before the original is given up for it."""
        return self._request.raw and (self._request.archive or episode.file not in self._sent_raw)

    def _send(self, episode: Outgoing) -> bool:
        """False if the episode was deleted meanwhile."""
        send = send_episode if self._needs_raw(episode) else update_sidecar
        self._begin(episode.duration_s if self._needs_raw(episode) else 0)
        try:
            send(self._transfer(RAW), self._shipment.cursors[RAW], episode.file, episode.id)
        except (UmiError, OSError):
            if episode.file.exists():
                raise
            return False
        self._reporter.tell(Verified([episode.id], self._shipment.copy(RAW)))
        return True

    def _extend(self, dataset: RemoteDataset, episodes: list[Outgoing]) -> None:
        """Starts again without an episode that is deleted on the way, as by a redo."""
        self._begin(_seconds(episodes))
        while files := [episode.file for episode in episodes if episode.file.exists()]:
            try:
                return self._add(dataset, files)
            except (UmiError, OSError):
                if all(file.exists() for file in files):
                    raise
            dataset.catch_up()
            episodes = [episode for episode in episodes if episode.id not in dataset.episodes]
        return None

    def _add(self, dataset: RemoteDataset, files: list[Path]) -> None:
        from umi_daemon.export.precheck import precheck

        checked = precheck(files, self._request.options)
        if any(check.included for check in checked.episodes):
            dataset.extend(partial(self._export, files))
            make_room(self._cache)
        elif any(check.blockers for check in checked.episodes):
            if not self._request.skip_blocked:
                checked.raise_if_blocked()
            self._notices += checked.blockers
        else:
            self._notices += checked.notices

    def _export(self, files: list[Path], out: Path) -> list[str]:
        from umi_daemon.export.dataset import export_dataset

        options, progress = self._request.options, self._progress
        summary = export_dataset(
            files, out, options, preparer(self._cache), progress, hard_links=True, mirror=True
        )
        self._notices += summary.notices
        return summary.episode_ids

    def _begin(self, step_s: float) -> None:
        self._begun_s += self._step_s
        self._step_s = step_s

    def _progress(self, stage: str, done: float, total: float) -> None:
        low, high = STAGE_SHARES.get(stage, (0.0, 0.0))
        share = low + (high - low) * done / total if total else 0
        self._done_s = max(self._done_s, self._begun_s + self._step_s * share)
        self._reporter.progress(stage, self._done_s, self._total_s)


def _outdated(mirror: Path, instructions: dict[str, str]) -> list[Finding]:
    """A remote dataset only grows, so whoever trains on it must hear of what it keeps."""
    from umi_daemon.export.ledger import read_ledger

    labels = [
        entry.label
        for entry in read_ledger(mirror).entries
        if entry.episode_id not in instructions
        or (entry.facts.segment is None and entry.instruction != instructions[entry.episode_id])
    ]
    message = f"deleted, failed or corrected since, but unchanged there: {first_few(labels)}"
    return [Finding(code="remote_outdated", message=message)] if labels else []


def _seconds(episodes: Sequence[Outgoing]) -> float:
    return sum(episode.duration_s for episode in episodes)
