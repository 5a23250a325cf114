"""What a helper does for archiving: it looks at each copy before the original is given up."""

from collections.abc import Iterator
from dataclasses import dataclass

from umi_daemon.jobs.helper import Reporter
from umi_daemon.jobs.sending import Outgoing
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.upload.dataset import Holdings
from umi_daemon.upload.destinations import Destination
from umi_daemon.upload.location import RAW
from umi_daemon.upload.raw import can_restore, rival
from umi_daemon.upload.remote import File
from umi_daemon.upload.transfer import Transfer

RETRY_WAITS_S = (1, 2, 5)  # somebody is waiting, and giving up loses nothing


@dataclass(frozen=True)
class Checked:
    episode_id: str
    problem: str | None = None
    lost: bool = False  # the copy is known to be gone or damaged, and not merely in doubt


def check_copies(
    destination: Destination, copy: RemoteCopy, episodes: list[Outgoing], reporter: Reporter
) -> None:
    transfer = Transfer(destination, copy.location, retry_waits_s=RETRY_WAITS_S)
    check = _check_raw if copy.format == RAW else _check_dataset
    reporter.progress("checking", 0, len(episodes))
    for done, checked in enumerate(check(transfer, episodes), start=1):
        reporter.tell(checked)
        reporter.progress("checking", done, len(episodes))


def _check_raw(transfer: Transfer, episodes: list[Outgoing]) -> Iterator[Checked]:
    for episode in episodes:
        file = File(episode.file.name, episode.file)
        try:
            if can_restore(transfer, file):
                yield Checked(episode.id)
            elif problem := rival(transfer, file):
                yield Checked(episode.id, problem)
            else:
                yield _lost(episode, transfer.place(file.name))
        except (UmiError, OSError):
            if episode.file.exists():  # or else it was deleted meanwhile
                raise


def _check_dataset(transfer: Transfer, episodes: list[Outgoing]) -> Iterator[Checked]:
    dataset = Holdings(transfer)
    dataset.read_manifest()
    if name := dataset.damaged_metadata():
        message = f"{transfer.place(name)} was changed or removed, or an upload is unfinished"
        raise ConflictError("remote_dataset_changed", message)
    held = set(dataset.episodes)
    bad_files = {episode.id: "" for episode in episodes if episode.id not in held}
    for episode in episodes:
        if episode.id not in bad_files and (damage := dataset.first_damage([episode.id])):
            name, affected = damage
            bad_files |= dict.fromkeys(affected, name)
        if episode.id in bad_files:
            yield _lost(episode, transfer.place(bad_files[episode.id]))
        else:
            yield Checked(episode.id)


def _lost(episode: Outgoing, place: str) -> Checked:
    return Checked(episode.id, f"{place} is missing or damaged, so upload again", lost=True)
