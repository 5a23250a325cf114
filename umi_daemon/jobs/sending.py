"""What a helper does for an upload: batch by batch, the dataset, the raw files, or both."""

from collections.abc import Sequence
from dataclasses import dataclass

from umi_daemon.export.exporter import Exporter
from umi_daemon.export.plan.findings import first_few
from umi_daemon.jobs.sending_dataset import DatasetOrder, DatasetSender
from umi_daemon.jobs.sending_news import Archivable, Sleep, Teller
from umi_daemon.jobs.sending_raw import RawOrder, RawSender
from umi_daemon.model.errors import ConflictError
from umi_daemon.processes.child import Reporter
from umi_daemon.upload.raw import Outgoing
from umi_daemon.upload.remote import batches

BATCH_EPISODES = 25  # bounds the disk that an upload needs, and the work that a failure wastes


@dataclass(frozen=True)
class Shipment:
    episodes: list[Outgoing]
    raw: RawOrder | None
    dataset: DatasetOrder | None
    archive: bool  # only with `raw`


def ship(exporter: Exporter, shipment: Shipment, sleep: Sleep, reporter: Reporter) -> None:
    """An episode whose raw file may not go holds up no other, and fails the job at its end."""
    teller = Teller(reporter, sleep)
    teller.progress("connecting", 0, 0)
    raw = _RawPart(shipment, shipment.raw, teller) if shipment.raw else None
    if shipment.dataset:
        dataset = DatasetSender(shipment.dataset, exporter, teller)
        for batch in batches(dataset.open(shipment.episodes), BATCH_EPISODES):
            # Asked-for raw files go first, so that an episode which blocks the export has its copy.
            safe = raw.send(batch) if raw and raw.asked else []
            there = dataset.send([e for e in batch if e.file.exists()], shipment.archive)
            if raw:
                raw.settle(safe if raw.asked else raw.send(there))
        dataset.close()
    elif raw:
        for batch in raw.sender.batches(shipment.episodes):
            raw.settle(raw.send(batch))
    if raw and (problems := raw.sender.problems):
        messages = list(dict.fromkeys(problem.message for problem in problems))
        raise ConflictError(problems[0].code, first_few(messages))


class _RawPart:
    def __init__(self, shipment: Shipment, order: RawOrder, teller: Teller) -> None:
        self.asked = order.asked
        self.sender = RawSender(order, teller)
        self._teller = teller
        self._archive = shipment.archive
        there = self.sender.still_there()
        # An old copy is compared again before the original is given up for it.
        trusted = set() if shipment.archive else there
        self._due = {episode for episode in shipment.episodes if episode.id not in trusted}
        teller.expect(list(self._due))
        self.sender.update_sidecars([e for e in shipment.episodes if e.id in trusted])

    def send(self, episodes: Sequence[Outgoing]) -> list[str]:
        due = self.sender.batches([episode for episode in episodes if episode in self._due])
        return [episode_id for batch in due for episode_id in self.sender.send(batch)]

    def settle(self, episode_ids: list[str]) -> None:
        if self._archive:
            self._teller.tell(Archivable(episode_ids))
