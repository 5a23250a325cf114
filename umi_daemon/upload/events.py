"""What a child tells the daemon while it uploads. Each copy is told of once it is verified."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from umi_daemon.export.plan.findings import Finding
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.progress import Progress
from umi_daemon.model.text import Text
from umi_daemon.processes.child import Reporter
from umi_daemon.upload.location import Location
from umi_daemon.upload.order import Take
from umi_daemon.upload.transfer import Transfer

# Where each stage lies within the work on a batch. The others hold the bar still.
STAGE_SHARES = {"transcoding": (0.0, 0.5), "uploading": (0.5, 1.0)}


@dataclass(frozen=True)
class Verified:
    episode_ids: Collection[str]
    copy: RemoteCopy


@dataclass(frozen=True)
class Withdrawn:
    """Their copies were verified once, and are no longer there."""

    episode_ids: Collection[str]
    copy: RemoteCopy


@dataclass(frozen=True)
class Changed:
    """The ids of the takes in which a location now differs."""

    added: Collection[str] = ()
    updated: Collection[str] = ()
    removed: Collection[str] = ()


@dataclass(frozen=True)
class Archivable:
    """This very job has compared their raw copies in full, and has no more to send of them."""

    episode_ids: Collection[str]


@dataclass(frozen=True)
class RateLimited:
    left_s: float


class UploadReporter:
    """Its progress counts seconds of recording, once for each form in which they are sent."""

    def __init__(self, reporter: Reporter) -> None:
        self.tell = reporter.tell
        self._reporter = reporter
        self._notified: set[Finding] = set()
        self._lost: set[tuple[Take, RemoteCopy]] = set()
        self._total_s = self._done_s = self._begun_s = self._step_s = 0.0

    def transfer(self, location: Location, progress: Progress | None = None) -> Transfer:
        return Transfer(
            location.destination,
            location.cursor.name,
            self._reporter.clock,
            progress or self.progress,
            countdown=lambda left_s: self.tell(RateLimited(left_s)),
        )

    def notify(self, *findings: Finding) -> None:
        """Each only once, though every batch may give cause for it."""
        for finding in findings:
            if finding not in self._notified:
                self._notified.add(finding)
                self.tell(finding)

    def lost(self, location: Location, takes: Iterable[Take]) -> None:
        """An archived take keeps its record, the only hint of where to look for it."""
        new = {(take, location.copy) for take in takes} - self._lost
        self._lost |= new
        if recorded := [take for take, copy in new if copy in take.copies]:
            self.tell(Withdrawn([take.id for take in recorded if not take.archived], location.copy))
            message = Text(
                "Episodes whose copy in {location} was missing or damaged: {count}",
                location=location.cursor.name,
                count=len(recorded),
            )
            self.tell(Finding(code="remote_copy_missing", message=message))

    def expect(self, takes: Iterable[Take]) -> None:
        self._total_s += sum(take.duration_s for take in takes)

    def begin(self, takes: Iterable[Take]) -> None:
        self._begun_s += self._step_s
        self._step_s = sum(take.duration_s for take in takes)

    def progress(self, stage: str, done: float = 0, total: float = 0) -> None:
        low, high = STAGE_SHARES.get(stage, (0.0, 0.0))
        share = low + (high - low) * done / total if total else 0
        self._done_s = max(self._done_s, self._begun_s + self._step_s * share)
        self._reporter.progress(stage, self._done_s, self._total_s)
