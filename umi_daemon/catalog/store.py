"""The data folder and its index, as every part of the catalog reaches them."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DatabaseError, IntegrityError, OperationalError

from umi_daemon.catalog.folder import DataDir, ProjectFile
from umi_daemon.catalog.index import Index, IndexedTask
from umi_daemon.catalog.models import Change
from umi_daemon.catalog.schema import REVISION, metadata
from umi_daemon.catalog.sqlite import open_engine
from umi_daemon.catalog.trash_folder import TrashFolder
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.text import Text

log = logging.getLogger(__name__)


class DamagedCatalogError(ConflictError):
    """The files beside it are not in doubt, as they are beside a newer version's catalog."""


@dataclass
class _HeldBack:
    changes: list[Change]
    ended: bool = False  # a task that was started meanwhile keeps the context for ever


_held_back: ContextVar[_HeldBack | None] = ContextVar("held_back", default=None)


@contextmanager
def holding_back_changes() -> Iterator[list[Change]]:
    """Gathers what this task and its threads change, for the caller to tell the listeners of."""
    token = _held_back.set(held_back := _HeldBack([]))
    try:
        yield held_back.changes
    finally:
        held_back.ended = True
        _held_back.reset(token)


class Store:
    def __init__(self, folder: DataDir, clock: Clock) -> None:
        self.folder = folder
        self.trash = TrashFolder(folder, clock)
        self.listeners: list[Callable[[Change], None]] = []
        # Held from the first look at the index until files and index agree again.
        self.lock = threading.RLock()
        self._engine = open_engine(folder.catalog)

    def migrate(self) -> None:
        with self.writing() as index:
            if index.connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise self._unusable("is damaged", DamagedCatalogError)
            if not inspect(index.connection).get_table_names():
                _create_tables(index.connection)
            elif _revision_of(index.connection) != REVISION:
                self._upgrade(index.connection)

    @contextmanager
    def reading(self) -> Iterator[Index]:
        try:
            with self._engine.connect() as connection:
                yield Index(connection)
        except IntegrityError:
            raise  # a bug of ours, and nothing that a user can mend
        except OperationalError as error:
            message = Text.in_context(
                "catalog failed",
                "{catalog}: {reason}",
                catalog=self.folder.catalog,
                reason=error.orig,
            )
            raise ConflictError("catalog_failed", message) from error
        except DatabaseError as error:
            raise self._unusable(f"is damaged ({error.orig})", DamagedCatalogError) from error

    @contextmanager
    def writing(self) -> Iterator[Index]:
        with self.lock, self.reading() as index, index.connection.begin():
            yield index
        for change in index.changes:
            self.notify(change)

    def project(self, project_id: str) -> ProjectFile:
        with self.reading() as index:
            return index.project(project_id)

    def task(self, task_id: str) -> IndexedTask:
        with self.reading() as index:
            return index.task(task_id)

    def notify(self, change: Change) -> None:
        if (held_back := _held_back.get()) and not held_back.ended:
            held_back.changes.append(change)
            return
        for listener in self.listeners:
            try:
                listener(change)
            except Exception:  # the change is made, so its caller must not hear otherwise
                log.exception("A listener failed on %s", change)

    def drop_old_pages(self) -> None:
        """SQLite keeps what was overwritten, in free pages and in its log."""
        with self.lock, closing(self._engine.raw_connection()) as connection:
            cursor = connection.cursor()  # outside a transaction, which ours always begin
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._engine.dispose()

    def _upgrade(self, connection: Connection) -> None:
        # Only here, as Alembic would add a tenth to every start and stay in memory.
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "umi_daemon.catalog:migrations")
        try:
            command.upgrade(config, REVISION)
        except CommandError:
            raise self._unusable("was written by a newer version of umi") from None

    def _unusable(self, problem: str, kind: type[ConflictError] = ConflictError) -> ConflictError:
        message = Text(
            "{catalog} {problem}: run `umi rebuild --config FILE` to make it again from the "
            "episode files",
            catalog=self.folder.catalog,
            problem=problem,
        )
        return kind("catalog_damaged", message)


def _create_tables(connection: Connection) -> None:
    """As the migrations would leave them, without loading Alembic."""
    metadata.create_all(connection)
    connection.exec_driver_sql("CREATE TABLE alembic_version (version_num TEXT PRIMARY KEY)")
    connection.exec_driver_sql("INSERT INTO alembic_version VALUES (?)", (REVISION,))


def _revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
