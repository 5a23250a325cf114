"""Remote copies as the daemon sees them: where they go, and what a child tells of them."""

from asyncio import Lock, to_thread
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.folder import DataDir
from umi_daemon.catalog.models import Episode, Task
from umi_daemon.export.plan.findings import Finding
from umi_daemon.jobs.models import Changes
from umi_daemon.jobs.runner import Run
from umi_daemon.model.config import Config
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.errors import InvalidInputError, NotFoundError
from umi_daemon.processes.child import Step
from umi_daemon.upload.destinations import Destination, DestinationStore
from umi_daemon.upload.events import Archivable, Changed, RateLimited, Verified, Withdrawn
from umi_daemon.upload.location import Location, location_name
from umi_daemon.upload.order import Take


class Locations:
    """Its methods block."""

    def __init__(self, config: Config) -> None:
        self.destinations = DestinationStore(
            config.state_folder / "destinations.json", config.data_dir
        )
        self.turns: dict[str, Lock] = defaultdict(Lock)  # held by whoever writes to a task's
        self._folder = DataDir(config.data_dir)
        self._device_id = config.device_id
        self._cursors = config.data_dir / "uploads" / "cursors"

    def of_task(
        self, task: Task, episodes: Iterable[Episode], destination: Destination, format: str
    ) -> Location:
        cursors = self._cursors / destination.place
        used = [path.name for path in cursors.glob("*")]
        used += [
            c.location for e in episodes for c in e.copies if c.destination == destination.name
        ]
        name = location_name(self._device_id, task.id, task.name, format, used)
        return Location(destination, format, cursors / name)

    def of_copy(self, copy: RemoteCopy, destination: Destination) -> Location:
        return Location(destination, copy.format, self._cursors / destination.place / copy.location)

    def take(self, task: Task, episode: Episode) -> Take:
        return as_take(episode, self._folder.episode_file(task.project_id, task.id, episode.number))


def as_take(episode: Episode, file: Path) -> Take:
    return Take(
        id=episode.id,
        number=episode.number,
        file=file,
        duration_s=episode.duration_s,
        size_bytes=episode.size_bytes,
        copies=tuple(episode.copies),
        archived=not episode.local,
        failed=episode.failed_review,
    )


class CopyListener:
    """Has the catalog and the job follow what a child tells."""

    def __init__(self, catalog: Catalog, run: Run) -> None:
        self._catalog = catalog
        self._episodes = catalog.episodes
        self._run = run
        self._changes: dict[str, str] = {}  # by episode, a field of `Changes`
        self.archived = 0

    @property
    def changes(self) -> Changes:
        return Changes(**Counter(self._changes.values()))

    async def hear(self, event: object) -> None:
        match event:
            case Verified() | Withdrawn() | Archivable():
                await to_thread(self._record, event)
            case Changed():
                self._changes = dict.fromkeys(event.updated, "updated") | self._changes
                self._changes |= dict.fromkeys(event.added, "added")
                self._changes |= dict.fromkeys(event.removed, "removed")
            case Finding():
                self._run.notify([event])
            case RateLimited():
                self._run.update(stage="rate_limited", resumes_in_s=event.left_s, seconds_left=None)
            case Step():
                self._run.update(resumes_in_s=None)
                await self._run.hear(event)

    def _record(self, event: Verified | Withdrawn | Archivable) -> None:
        if isinstance(event, Withdrawn) and event.episode_ids:
            self._catalog.trash.withdraw_copy(event.episode_ids, event.copy)
        tasks = self._run.job.task_ids
        for episode in self._episodes.some(event.episode_ids):
            with suppress(NotFoundError):  # deleted or moved this instant
                match event:
                    case Verified(copy=copy) if copy not in episode.copies:
                        self._episodes.add_copy(episode.id, copy, within=tasks)
                        self._changes.setdefault(episode.id, "added")
                    case Withdrawn(copy=copy) if copy in episode.copies:
                        with suppress(InvalidInputError):  # damaged here, which holds up no other
                            self._episodes.withdraw_copy(episode.id, copy)
                    case Archivable():
                        self._episodes.archive(episode.id, confirmed=False, within=tasks)
                        self.archived += 1
