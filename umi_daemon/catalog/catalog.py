"""The catalog: an index of the data folder. Its methods block, and any thread may call them."""

import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from filelock import BaseFileLock

from umi_daemon.catalog.arms import Arms
from umi_daemon.catalog.curation import Curation
from umi_daemon.catalog.episodes import Episodes
from umi_daemon.catalog.folder import DataDir
from umi_daemon.catalog.models import Change, SearchResult
from umi_daemon.catalog.outbox import Outbox
from umi_daemon.catalog.projects import Projects
from umi_daemon.catalog.reconcile import Reconciler
from umi_daemon.catalog.search import search
from umi_daemon.catalog.sqlite import lock_folder
from umi_daemon.catalog.store import Store
from umi_daemon.catalog.tasks import Tasks
from umi_daemon.catalog.trash import Trash
from umi_daemon.model.clock import Clock


class Catalog:
    def __init__(self, folder: DataDir, lock: BaseFileLock, clock: Clock) -> None:
        self._lock = lock
        self._store = Store(folder, clock)
        self.projects = Projects(self._store)
        self.arms = Arms(self._store)
        self.tasks = Tasks(self._store)
        self.episodes = Episodes(self._store)
        self.trash = Trash(self._store)
        self.curation = Curation(self._store, self.episodes, self.trash)
        self.outbox = Outbox(self._store)
        self.problems: list[str] = []  # the files that `open` could not use, and why

    @classmethod
    def open(cls, data_dir: Path, clock: Clock, *, rebuild: bool = False) -> Self:
        """Takes the folder, and puts right whatever a crash left. `rebuild` reads every file."""
        folder = DataDir(data_dir.absolute())
        catalog = cls(folder, lock_folder(folder.root), clock)
        try:
            if rebuild:
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{folder.catalog}{suffix}").unlink(missing_ok=True)
            folder.remove_half_written_files()
            with folder.using_reserve():
                catalog._store.migrate()
                catalog.problems = Reconciler(catalog._store).run()
                try:
                    catalog.projects.move_secrets_out()
                except (OSError, sqlite3.Error) as error:  # a full disk must not stop the start
                    problem = f"{folder.projects}: cameras' passwords are still here ({error})"
                    catalog.problems.append(problem)
        except BaseException:
            catalog.close()
            raise
        return catalog

    def on_change(self, listener: Callable[[Change], None]) -> None:
        """`listener` is called after each commit, on the thread that made the change."""
        self._store.listeners.append(listener)

    def announce(self, changes: Iterable[Change]) -> None:
        """For those that `holding_back_changes` gathered."""
        for change in changes:
            self._store.notify(change)

    def search(self, text: str, limit: int | None = None, offset: int = 0) -> SearchResult:
        return search(self.projects, self.tasks, text, limit, offset)

    def close(self) -> None:
        self._store.close()
        self._lock.release()
