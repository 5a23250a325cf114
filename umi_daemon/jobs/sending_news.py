"""What a helper tells the daemon while it sends episodes. Each copy is told of once verified."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from umi_daemon.export.plan.findings import Finding
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.progress import Progress
from umi_daemon.processes.child import Reporter
from umi_daemon.upload.destinations import Destination
from umi_daemon.upload.raw import Outgoing
from umi_daemon.upload.transfer import Transfer

Sleep = Callable[[float], None]

# Where each stage lies within the work on a batch. The others hold the bar still.
STAGE_SHARES = {"transcoding": (0.0, 0.5), "uploading": (0.5, 1.0)}


@dataclass(frozen=True)
class Verified:
    episode_ids: list[str]
    copy: RemoteCopy


@dataclass(frozen=True)
class Withdrawn:
    """Their copies were verified once, and are no longer there."""

    episode_ids: list[str]
    copy: RemoteCopy
    lost: bool = True  # or else a rebuild removed them


@dataclass(frozen=True)
class Archivable:
    """This very job has compared their raw copies in full, and has no more to send of them."""

    episode_ids: list[str]


@dataclass(frozen=True)
class RateLimited:
    left_s: float


@dataclass(frozen=True)
class Notices:
    findings: list[Finding]


class Teller:
    """Its progress counts seconds of recording, once for each form in which they are sent."""

    def __init__(self, reporter: Reporter, sleep: Sleep) -> None:
        self.tell = reporter.tell
        self._reporter = reporter
        self._sleep = sleep
        self._notified: set[Finding] = set()
        self._total_s = self._done_s = self._begun_s = self._step_s = 0.0

    def transfer(
        self, destination: Destination, location: str, progress: Progress | None = None
    ) -> Transfer:
        return Transfer(
            destination,
            location,
            progress or self.progress,
            sleep=self._sleep,
            countdown=lambda left_s: self.tell(RateLimited(left_s)),
        )

    def notify(self, findings: Sequence[Finding]) -> None:
        """Each only once, though every batch may give cause for it."""
        if new := [finding for finding in findings if finding not in self._notified]:
            self._notified.update(new)
            self.tell(Notices(new))

    def withdraw(self, copy: RemoteCopy, episode_ids: Collection[str]) -> None:
        if episode_ids:
            self.tell(Withdrawn(list(episode_ids), copy))

    def expect(self, episodes: Sequence[Outgoing]) -> None:
        self._total_s += sum(episode.duration_s for episode in episodes)

    def begin(self, episodes: Sequence[Outgoing]) -> None:
        self._begun_s += self._step_s
        self._step_s = sum(episode.duration_s for episode in episodes)

    def progress(self, stage: str, done: float, total: float) -> None:
        low, high = STAGE_SHARES.get(stage, (0.0, 0.0))
        share = low + (high - low) * done / total if total else 0
        self._done_s = max(self._done_s, self._begun_s + self._step_s * share)
        self._reporter.progress(stage, self._done_s, self._total_s)
