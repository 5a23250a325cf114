import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from tests.support.shelf import COPY, LOST, contents
from umi_daemon.catalog import folder, schema
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.records import EpisodeChange, NewProject
from umi_daemon.model.episode import Review
from umi_daemon.model.errors import ConflictError


def umi_rebuild(data_dir):
    config = data_dir.with_name("umi.toml")
    config.write_text(f'data_dir = "{data_dir.name}"')
    command = [sys.executable, "-m", "umi_daemon", "rebuild", "--config", config]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_migrations_give_the_declared_schema(shelf):
    engine = create_engine(f"sqlite:///{shelf.root}/catalog.sqlite3")
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
    engine.dispose()


def test_a_lost_catalog_comes_back_whole(shelf):
    shelf.catalog.projects.create(
        NewProject(name="Empty", capture_mode="dual_gripper", mount="neck")
    )
    shelf.add_task("unstarted", target_episodes=9)
    reviewed, archived, rescued, last = (shelf.save(discard=d) for d in (None, None, LOST, None))
    shelf.episodes.change(reviewed.id, EpisodeChange(review=Review(verdict="fail", note="Slipped")))
    shelf.episodes.add_copy(archived.id, COPY)
    shelf.episodes.archive(archived.id, confirmed=False)
    shelf.episodes.rescue(rescued.id)
    shelf.episodes.delete(last.id)
    before, stream = contents(shelf.catalog), shelf.catalog.outbox.stream()

    shelf.catalog.close()
    (shelf.root / "catalog.sqlite3").unlink()
    shelf.reopen()
    assert contents(shelf.catalog) == before
    assert shelf.save().number == 4
    rebuilt = shelf.catalog.outbox.stream()
    assert (rebuilt.folder, rebuilt.baseline) == (stream.folder, 3) and rebuilt.id != stream.id


def test_an_ordinary_start_reads_no_episode_file(shelf, monkeypatch):
    shelf.episodes.add_copy(shelf.save().id, COPY)
    shelf.episodes.archive(shelf.save().id, confirmed=True)
    monkeypatch.setattr(folder, "read_recorded", lambda file: pytest.fail(f"read {file}"))
    shelf.reopen()
    assert shelf.numbers() == [0, 1]


def test_a_file_removed_by_hand_leaves_the_index_and_keeps_its_number(shelf):
    shelf.episodes.path(shelf.save().id).unlink()
    shelf.reopen()
    assert shelf.counts.episodes == 0
    shelf.reopen(rebuild=True)
    assert shelf.save().number == 1


@pytest.mark.parametrize("suffix", [".mcap", ".json", ".mcap.partial"])
def test_a_damaged_file_is_named_kept_and_passed_over(shelf, suffix):
    shelf.save()
    file = shelf.record()
    if suffix == ".mcap.partial":
        file.unlink()
    (damaged := file.with_suffix(suffix)).write_bytes(b"junk" * 25)
    shelf.reopen(rebuild=True)
    [problem] = shelf.catalog.problems
    assert str(damaged) in problem and damaged.exists()
    assert (shelf.save().number, shelf.numbers()) == (2, [0, 2])


@pytest.mark.parametrize("rebuild", [False, True])
def test_a_second_copy_of_an_episode_is_named_and_counted_once(shelf, rebuild):
    file = shelf.episodes.path(shelf.save().id)
    shutil.copy(file, file.with_name("episode_000007.mcap"))
    shelf.reopen(rebuild=rebuild)
    assert "episode_000007.mcap: a copy of" in shelf.catalog.problems[0]
    assert shelf.numbers() == [0]


def test_episode_files_alone_give_back_their_project_and_task(shelf):
    episode = shelf.save()
    for description in shelf.root.glob("projects/**/*.json"):
        description.write_text("{")
    shelf.reopen(rebuild=True)
    assert len(shelf.catalog.problems) == 2
    assert shelf.catalog.projects.get(shelf.project.id).name == "Kitchen"
    assert shelf.catalog.tasks.get(shelf.task.id).instruction == shelf.task.instruction
    assert shelf.episodes.get(episode.id) == episode


def test_a_rebuild_deletes_no_trial(shelf):
    shelf.record(trial=1)
    shelf.record(trial=1)
    shelf.reopen(rebuild=True)
    assert shelf.numbers() == [0, 1]


@pytest.mark.parametrize("offset", [0, 3 * 4096])
def test_a_corrupt_catalog_says_how_to_mend_it(shelf, offset):
    shelf.save()
    shelf.catalog.close()
    with (shelf.root / "catalog.sqlite3").open("r+b") as file:
        file.seek(offset)
        file.write(b"\x07" * 8192)
    with pytest.raises(ConflictError, match=r"catalog.sqlite3 is damaged.*umi rebuild"):
        Catalog.open(shelf.root)
    shelf.reopen(rebuild=True)
    assert shelf.numbers() == [0]


def test_a_catalog_from_a_newer_version_is_refused(shelf):
    shelf.catalog.close()
    with closing(sqlite3.connect(shelf.root / "catalog.sqlite3")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(ConflictError, match="newer version"):
        Catalog.open(shelf.root)


def test_the_command_rebuilds_only_once_the_daemon_has_left_the_folder(shelf):
    shelf.save()
    shelf.record().write_bytes(b"junk")
    refused = umi_rebuild(shelf.root)
    assert refused.returncode == 1 and "in use by another umi process" in refused.stderr
    assert shelf.numbers() == [0]

    shelf.catalog.close()
    done = umi_rebuild(shelf.root)
    assert done.returncode == 0 and "Kitchen: tasks 1, episodes 1" in done.stdout
    assert "episode_000001.mcap" in done.stderr
