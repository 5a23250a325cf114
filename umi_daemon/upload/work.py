"""What the daemon has a child do: upload, make raw copies for archiving, restore, and verify."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path

from umi_daemon.export.plan.findings import Finding, first_few
from umi_daemon.model.collecting import few_full_collections
from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.model.text import Text
from umi_daemon.processes.child import Reporter
from umi_daemon.upload import transfer
from umi_daemon.upload.destinations import Destination
from umi_daemon.upload.events import Archivable, UploadReporter
from umi_daemon.upload.location import Location
from umi_daemon.upload.order import Order, Take
from umi_daemon.upload.raw_upload import RawDownload, RawUpload
from umi_daemon.upload.single_file import is_single_file, room_bytes

BATCH_EPISODES = 25  # at least, however full the disk
BATCH_GROWTH = 0.25
FORMS_ON_DISK = 3  # of a take in a batch, none larger than it: fetched, prepared and written


@few_full_collections()
def upload(order: Order, to_daemon: Reporter) -> str | None:
    """Returns the command that trains on the dataset there, if it is a trainer's.

    A take whose raw file may not go holds up no other, and fails the job at its end.
    """
    reporter = UploadReporter(to_daemon)
    reporter.progress("connecting")
    raw = RawUpload(order.raw_locations[0], order.raw, reporter)
    if _may_have_raw_copies(order):
        raw.follow(order.task, patient=True)
    _follow_elsewhere(order, reporter)
    due = _due_raw(order, raw)
    reporter.expect(due)
    training_command = None
    if order.dataset:
        from umi_daemon.upload.dataset_upload import DatasetUpload  # the daemon never loads Arrow

        dataset = DatasetUpload(order, order.dataset, reporter)
        with dataset.naming_its_place():
            for batch in _batches(dataset.follow(), order):
                # Asked-for raw files go first, so that a take which blocks the export has its copy.
                safe = raw.send([take for take in batch if take in due]) if order.raw else []
                there = dataset.add(batch)
                if order.archive:
                    safe = safe if order.raw else raw.send([take for take in there if take in due])
                    reporter.tell(Archivable(safe))
        dataset.finish()
        training_command = dataset.training_command
    else:
        for takes in raw.batches([take for take in order.task.takes if take in due]):
            safe = raw.send(takes)
            reporter.tell(Archivable(safe if order.archive else []))
    raw.finish()
    if problems := raw.problems:
        messages = list(dict.fromkeys(problem.message for problem in problems))
        raise ConflictError(problems[0].code, first_few(messages))
    return training_command


def _batches(takes: list[Take], order: Order) -> Iterator[list[Take]]:
    """Each batch sends all of a single file again, so those are as large as the disk allows."""
    cache = order.exporter.cache
    if is_single_file(order.options):
        return growing_batches(takes, partial(room_bytes, cache), wanted_least=len(takes))
    return growing_batches(takes, cache.spare_bytes)


def growing_batches(
    takes: list[Take], spare_bytes: Callable[[], float], wanted_least: int = 0
) -> Iterator[list[Take]]:
    """Each batch rewrites the metadata of all before it, so a fixed size would be quadratic."""
    done = 0
    while done < len(takes):
        wanted = takes[done : done + max(int(done * BATCH_GROWTH), wanted_least)]
        free_bytes = spare_bytes()
        needs = accumulate(FORMS_ON_DISK * take.size_bytes for take in wanted)
        size = max(sum(need <= free_bytes for need in needs), BATCH_EPISODES)
        yield takes[done : done + size]
        done += size


def _may_have_raw_copies(order: Order) -> bool:
    """A hub minds being asked about a repository that it lacks. Only a cursor can rule one out."""
    raw = order.raw_locations[0]
    recorded = any(raw.copy in take.copies for take in order.task.takes)
    return recorded or raw.cursor.exists() or not (order.dataset and order.dataset.cursor.exists())


def _follow_elsewhere(order: Order, reporter: UploadReporter) -> None:
    """Another destination may be a disk in a drawer, which must not hold this upload up."""
    for location in order.raw_locations[1:]:
        try:
            RawUpload(location, False, reporter).follow(order.task, patient=False)
        except UmiError as error:
            message = Text(
                "Raw copies lack the latest reviews until an upload can reach them. {why}",
                why=error.message,
            )
            reporter.notify(Finding(code="raw_not_updated", message=message))


def _due_raw(order: Order, raw: RawUpload) -> set[Take]:
    if not (order.raw or order.archive):
        return set()
    here = [take for take in order.task.takes if not take.archived]
    there = raw.still_there(here)
    # An old copy is compared again before the original is given up for it.
    return {take for take in here if order.chooses(take) and (order.archive or take not in there)}


def back_up(location: Location, takes: list[Take], to_daemon: Reporter) -> list[Finding]:
    """Returns what kept some of the takes from getting a sound copy."""
    reporter = UploadReporter(to_daemon)
    reporter.expect(takes)
    reporter.progress("connecting")
    raw = RawUpload(location, False, reporter)
    raw.transfer.require_reachable()
    for batch in raw.batches(takes):
        reporter.tell(Archivable(raw.send(batch)))
    raw.finish()
    return raw.problems


def download(locations: list[Location], take: Take, out: Path, to_daemon: Reporter) -> None:
    def progress(stage: str, done: float, total: float) -> None:
        to_daemon.progress(stage, done, take.size_bytes)

    RawDownload(locations, UploadReporter(to_daemon), progress).fetch(take, out)


def verify(destination: Destination, to_daemon: Reporter) -> None:
    transfer.verify(destination)
