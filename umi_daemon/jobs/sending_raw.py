"""What a helper does with raw files: it sends them, checks them for archiving, and fetches them.

A raw file holds more than a dataset does: every camera, what was cut, and all the settings. So one
that goes only because its episode is archived is never published.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from umi_daemon.export.plan.findings import Finding
from umi_daemon.jobs.sending_news import Archivable, Sleep, Teller, Verified
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.errors import InvalidInputError, UmiError
from umi_daemon.processes.child import Reporter
from umi_daemon.recording.reader import read_summary
from umi_daemon.upload.destinations import Destination, HubDestination
from umi_daemon.upload.location import RAW
from umi_daemon.upload.raw import FILES_PER_EPISODE, Comparison, Outgoing, RawCopies, fetch_episode
from umi_daemon.upload.remote import FILES_PER_COMMIT, batches

T = TypeVar("T")


@dataclass(frozen=True)
class RawOrder:
    destination: Destination
    cursor: Path  # named like its location
    believed: list[Outgoing]  # those that the catalog says are there
    asked: bool  # whether the user asked for raw files, and not merely to archive

    @property
    def copy(self) -> RemoteCopy:
        return RemoteCopy(destination=self.destination.name, format=RAW, location=self.cursor.name)


class RawSender:
    def __init__(self, order: RawOrder, teller: Teller) -> None:
        destination = order.destination
        self._on_a_hub = isinstance(destination, HubDestination)
        if self._on_a_hub and not order.asked:
            destination = destination.model_copy(update={"private": True})
        self._order = order
        self._teller = teller
        self._believed = {episode.id for episode in order.believed}
        self.transfer = teller.transfer(destination, order.cursor.name)
        self._copies = RawCopies(self.transfer, order.cursor)
        self.problems: list[Finding] = []  # each kept one episode from being sent

    def still_there(self) -> set[str]:
        """Of those that are believed to be there. It looks only briefly."""
        there = self._copies.still_there(self._order.believed)
        self._teller.withdraw(self._order.copy, self._believed - there)
        return there

    def update_sidecars(self, episodes: Sequence[Outgoing]) -> None:
        _despite_deletions(self._copies.update_sidecars, episodes)

    def batches(self, episodes: Sequence[Outgoing]) -> list[Sequence[Outgoing]]:
        """A hub counts commits. Elsewhere each episode is safe sooner if it goes alone."""
        size = FILES_PER_COMMIT // FILES_PER_EPISODE if self._on_a_hub else 1
        return list(batches(episodes, size))

    def send(self, episodes: Sequence[Outgoing]) -> list[str]:
        """Those that have a sound copy afterwards. One that was there before is checked again."""
        self._teller.begin(episodes)
        return _despite_deletions(self._send, episodes)

    def _send(self, episodes: Sequence[Outgoing]) -> list[str]:
        self._teller.progress("checking", 0, 0)
        compared = self._copies.compare(episodes)
        conflicts = [each.conflict for each in compared if each.conflict]
        self.problems += [Finding(code="remote_name_taken", message=text) for text in conflicts]
        lacking = [each for each in compared if not (each.sound or each.conflict)]
        going = [*(each for each in compared if each.sound), *self._permitted(lacking)]
        self._teller.withdraw(
            self._order.copy, self._believed.intersection(each.episode.id for each in lacking)
        )
        self._copies.send(going)
        episode_ids = [each.episode.id for each in going]
        self._teller.tell(Verified(episode_ids, self._order.copy))
        return episode_ids

    def _permitted(self, lacking: list[Comparison]) -> list[Comparison]:
        is_public = cache(lambda: self.transfer.destination.publishes or self.transfer.is_public())
        permitted = []
        for each in lacking:
            if problem := self._objection(each.episode, is_public):
                self.problems.append(problem)
            else:
                permitted.append(each)
        return permitted

    def _objection(self, episode: Outgoing, is_public: Callable[[], bool]) -> Finding | None:
        asked, name = self._order.asked or episode.id in self._believed, episode.file.name
        try:
            header, _ = read_summary(episode.file)
        except InvalidInputError as error:  # it could never be restored
            episode.file.stat()  # to be deleted is no damage
            return Finding(code=error.code, message=error.message)
        # Only a file of the first release can hold one, and a recording never changes.
        if header.settings.secret_sources:
            if not asked or is_public():
                message = (
                    f"{name} may hold a camera's password or key, in its address. Change any such "
                    "secret, then upload it with --raw to a destination that is not public"
                )
                return Finding(code="raw_holds_secret", message=message)
            message = f"{self.transfer.place()} is sent a camera's address; change any secret in it"
            self._teller.notify([Finding(code="raw_holds_secret", message=message)])
        if not (asked and self._order.destination.publishes) and is_public():
            message = (
                f"{self.transfer.place()} is public. Make it private or name another destination. "
                "To publish raw files, set private = false and upload with --raw"
            )
            return Finding(code="raw_location_public", message=message)
        return None


def back_up(
    order: RawOrder, episodes: list[Outgoing], sleep: Sleep, reporter: Reporter
) -> list[Finding]:
    """For archiving. Returns what kept some of the episodes from getting a sound copy."""
    teller = Teller(reporter, sleep)
    teller.expect(episodes)
    teller.progress("connecting", 0, 0)
    sender = RawSender(order, teller)
    sender.transfer.require_reachable()
    for batch in sender.batches(episodes):
        teller.tell(Archivable(sender.send(batch)))
    return sender.problems


def download(
    destination: Destination,
    location: str,
    out: Path,
    size_bytes: int,
    sleep: Sleep,
    reporter: Reporter,
) -> None:
    def progress(stage: str, done: float, total: float) -> None:
        reporter.progress(stage, done, size_bytes)

    fetch_episode(Teller(reporter, sleep).transfer(destination, location, progress), out)


def _despite_deletions(work: Callable[[list[Outgoing]], T], episodes: Sequence[Outgoing]) -> T:
    """Starts again without an episode that is deleted on the way, as by a redo."""
    while True:
        here = [episode for episode in episodes if episode.file.exists()]
        try:
            return work(here)
        except (UmiError, OSError):
            if all(episode.file.exists() for episode in here):
                raise
