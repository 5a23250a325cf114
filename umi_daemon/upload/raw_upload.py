"""Which raw files may go to a location, and bringing reviews to those that are there.

A raw file holds more than a dataset does: every camera, what was cut, and all the settings. So one
that goes only because its episode is archived is never published.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from umi_daemon.export.plan.findings import Finding
from umi_daemon.model.base import batches
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.errors import InvalidInputError, NotFoundError, UmiError
from umi_daemon.model.progress import Progress
from umi_daemon.model.text import Text
from umi_daemon.recording.reader import read_summary
from umi_daemon.upload.destinations import HubDestination
from umi_daemon.upload.events import Changed, UploadReporter, Verified
from umi_daemon.upload.location import Location
from umi_daemon.upload.order import Take, TaskTakes, despite_deletions
from umi_daemon.upload.raw_copies import (
    FILES_PER_EPISODE,
    RawCopies,
    fetch_recording,
    has_recording,
)
from umi_daemon.upload.remote import FILES_PER_COMMIT


class RawUpload:
    """`asked` says whether the user asked for raw files, and not merely to archive."""

    def __init__(self, location: Location, asked: bool, reporter: UploadReporter) -> None:
        self._location = location
        self._asked = asked
        self._reporter = reporter
        self._on_a_hub = isinstance(location.destination, HubDestination)
        if self._on_a_hub and not asked:
            private = location.destination.model_copy(update={"private": True})
            location = replace(location, destination=private)
        self.transfer = reporter.transfer(location)
        self._copies = RawCopies(self.transfer, location.cursor)
        self.problems: list[Finding] = []  # each kept one take from being sent

    def follow(self, task: TaskTakes, patient: bool) -> None:
        """Sends reviews, edits and deletions. With none to send, it makes no connection."""
        copies, recorded = self._copies, list(filter(self._is_recorded, task.takes))
        takes = [*task.takes, *copies.earlier_copies(task)]
        behind = copies.with_sidecar_behind(takes, self._location.copy)
        list_is_behind = copies.deleted_list_is_behind(task, bool(recorded))
        if (behind or list_is_behind) and not patient:
            self.transfer.require_reachable()
        self._reporter.tell(Changed(updated=copies.send_sidecars(behind)))
        if list_is_behind:
            hidden, shown = copies.send_deleted_list(task, recorded)
            self._reporter.tell(Changed(added=shown, removed=hidden))

    def still_there(self, takes: Sequence[Take]) -> set[Take]:
        """Of those whose record says so. It looks only briefly."""
        recorded = list(filter(self._is_recorded, takes))
        there = self._copies.still_there(recorded)
        self._reporter.lost(self._location, [take for take in recorded if take not in there])
        return there

    def batches(self, takes: Sequence[Take]) -> list[Sequence[Take]]:
        """A hub counts commits. Elsewhere each take is safe sooner if it goes alone."""
        return list(batches(takes, FILES_PER_COMMIT // FILES_PER_EPISODE if self._on_a_hub else 1))

    def send(self, takes: Sequence[Take]) -> list[str]:
        """Those that have a sound copy afterwards. One that was there before is checked again."""
        return [id for batch in self.batches(takes) for id in despite_deletions(self._send, batch)]

    def finish(self) -> None:
        with suppress(UmiError):  # it only saves the next upload some requests
            self._copies.note_verified()

    def _send(self, takes: list[Take]) -> list[str]:
        self._reporter.begin(takes)
        self._reporter.progress("checking")
        is_public = cache(lambda: self.transfer.destination.publishes or self.transfer.is_public())
        compared, going = self._copies.compare(takes), []
        for each in compared:
            if each.conflict:
                self.problems.append(Finding(code="remote_name_taken", message=each.conflict))
            elif not each.sound and (problem := self._objection(each.take, is_public)):
                self.problems.append(problem)
            else:
                going.append(each)
        lacking = [each.take for each in compared if not (each.sound or each.conflict)]
        self._reporter.lost(self._location, lacking)
        self._copies.send(going)
        ids = [each.take.id for each in going]
        self._reporter.tell(Verified(ids, self._location.copy))
        return ids

    def _is_recorded(self, take: Take) -> bool:
        return self._location.copy in take.copies

    def _objection(self, take: Take, is_public: Callable[[], bool]) -> Finding | None:
        asked, place = self._asked or self._is_recorded(take), self.transfer.place()
        try:
            header, _ = read_summary(take.file)
        except InvalidInputError as error:  # it could never be restored
            take.file.stat()  # to be deleted is no damage
            return Finding(code=error.code, message=error.message)
        # Only a file of the first release can hold one, and a recording never changes.
        if header.settings.secret_sources:
            if not asked or is_public():
                message = Text(
                    "{name} may hold a camera's password or key, in its address. Change any such "
                    "secret, then upload it with --raw to a destination that is not public",
                    name=take.file.name,
                )
                return Finding(code="raw_holds_secret", message=message)
            message = Text("{to} is sent a camera's address; change any secret in it", to=place)
            self._reporter.notify(Finding(code="raw_holds_secret", message=message))
        if not (asked and self._location.destination.publishes) and is_public():
            message = Text(
                "{place} is public. Make it private or name another destination. To publish raw "
                "files, set private = false and upload with --raw",
                place=place,
            )
            return Finding(code="raw_location_public", message=message)
        return None


class RawDownload:
    """Fetches archived takes, each from the first of its locations that has a sound copy."""

    def __init__(
        self, locations: list[Location], reporter: UploadReporter, progress: Progress | None = None
    ) -> None:
        self._transfers = {each.copy: reporter.transfer(each, progress) for each in locations}
        self._out_of_reach: dict[str, UmiError] = {}  # so that no other take waits for it again
        self._is_reachable = cache(self._probe)

    def finds(self, take: Take) -> bool:
        """Whether a copy that its record names can be seen right now."""
        for copy in filter(self._transfers.__contains__, take.copies):
            with suppress(UmiError):
                if self._is_reachable(copy) and has_recording(self._transfers[copy], take):
                    return True
        return False

    def _probe(self, copy: RemoteCopy) -> bool:
        with suppress(UmiError):
            self._transfers[copy].require_reachable()
            return True
        return False

    def fetch(self, take: Take, out: Path) -> None:
        message = Text("Episode {number} has no raw copy at any destination", number=take.number)
        failure: UmiError = NotFoundError("no_raw_copy", message)
        for copy in filter(self._transfers.__contains__, take.copies):
            try:
                if copy.destination in self._out_of_reach:
                    raise self._out_of_reach[copy.destination]
                return fetch_recording(self._transfers[copy], take, out)
            except UmiError as error:
                failure = error
                if error.code == "destination_unreachable":
                    self._out_of_reach[copy.destination] = error
        raise failure
