"""Real catalogs, opened and closed as `app.serve` does, while the updater changes the version."""

import sqlite3
from contextlib import ExitStack, closing

import pytest

from tests.support.data_folder import DataFolder
from tests.support.updates import Machine
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import EpisodeChange
from umi_daemon.model.episode import Review
from umi_daemon.system.updates.kept_catalog import keeping_catalog, takes_missing


class CatalogMachine(Machine):
    """Each version but the crashing one opens the catalog. `on_trial` is what a later one does."""

    def __init__(self, folder, monkeypatch):
        self.data, self.catalog, self._daemon = folder / "data", None, ExitStack()
        self.on_trial = lambda: None
        self.host_daemons(monkeypatch)
        with closing((first := DataFolder(self.data)).catalog):
            self.task_id, self.takes = first.task.id, [first.save().id for _ in range(3)]
        super().__init__(folder)

    def start(self):
        if not self.running:
            super().start()
            if (self.running / "bin/python").read_text() == "sound":
                self._daemon.enter_context(keeping_catalog(self.data))
                self.catalog = self._daemon.enter_context(self.opened())
            if self.record.change:
                self.on_trial()

    def stop(self):
        self._daemon.close()
        super().stop()

    def opened(self, **options):
        return closing(Catalog.open(self.data, self.clock, **options))

    def listed(self):
        return [episode.id for episode in self.catalog.episodes.all(self.task_id)]

    def execute(self, script):
        with closing(sqlite3.connect(self.data / "catalog.sqlite3")) as connection:
            connection.executescript(script)

    def migrate(self):
        self.execute("UPDATE alembic_version SET version_num = 'later'; DROP TABLE summaries")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = CatalogMachine(tmp_path, monkeypatch)
    yield machine
    machine.stop()


def fail(machine, on_trial):
    machine.on_trial = on_trial
    assert machine.install(machine.bundle("2", "crashing")) == "crashes"


@pytest.mark.parametrize("harm", ["migrated", "garbled", "removed"])
def test_a_rollback_brings_back_the_very_catalog(machine, harm):
    file, stream = machine.data / "catalog.sqlite3", machine.catalog.outbox.stream()
    harms = {"migrated": machine.migrate, "removed": file.unlink}
    fail(machine, harms.get(harm, lambda: file.write_text("rubbish")))
    assert (machine.listed(), machine.catalog.outbox.stream()) == (machine.takes, stream)
    assert not (machine.data / "before_update").exists()


@pytest.mark.parametrize("garbles", [False, True])
def test_an_edit_made_during_the_trial_outlasts_the_rollback(machine, garbles):
    def edit():
        with machine.opened() as catalog:
            catalog.episodes.change(machine.takes[1], EpisodeChange(review=Review(verdict="fail")))
        machine.migrate()
        if garbles:  # so that only the files tell of the edit
            (machine.data / "catalog.sqlite3").write_text("rubbish")

    stream = machine.catalog.outbox.stream()
    fail(machine, edit)
    assert machine.catalog.episodes.get(machine.takes[1]).review.verdict == "fail"
    assert machine.catalog.outbox.stream().id != stream.id  # or an event's number would be reused


def test_a_stream_that_the_failed_version_replaced_is_not_taken_up_again(machine):
    def rebuild():
        with machine.opened(rebuild=True):
            pass

    stream = machine.catalog.outbox.stream()
    fail(machine, rebuild)
    assert machine.listed() == machine.takes
    assert machine.catalog.outbox.stream().id != stream.id


def test_a_daemon_that_made_no_copy_still_returns_with_its_takes(machine):
    machine._daemon.close()  # before the update, as in a crash
    fail(machine, machine.migrate)
    assert machine.listed() == machine.takes


def test_a_step_back_keeps_later_takes_and_edits_and_rebuilds_only_once(machine):
    machine.install(machine.bundle("2"))
    machine.stop()
    with closing((later := DataFolder(machine.data)).catalog):
        new_task_id, new_take = later.task.id, later.save()
        later.episodes.delete(machine.takes[0])
    machine.start()
    machine.migrate()
    assert machine.step_back() == "stepped_back"
    assert machine.listed() == machine.takes[1:]
    assert [*machine.catalog.episodes.all(new_task_id)] == [new_take]
    stream = machine.catalog.outbox.stream()
    machine.stop()
    machine.start()
    assert machine.catalog.outbox.stream() == stream


def test_takes_that_an_earlier_version_cannot_read_are_counted(machine):
    machine.install(machine.bundle("2"))
    sidecar = machine.catalog.episodes.path(machine.takes[0]).with_suffix(".json")
    sidecar.write_text('{"format_version": 99}')
    missing, folders = [], (machine.data, machine.folder / "without the disk")
    machine.on_trial = lambda: missing.extend(
        takes_missing(folder, machine.record.change.id) for folder in folders
    )
    machine.step_back()
    assert missing == [1, 3]
