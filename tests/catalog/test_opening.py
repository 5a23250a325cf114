import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine

from tests.support.cli import umi
from tests.support.data_folder import COPY, LOST, contents
from umi_daemon.catalog import folder, schema
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import EpisodeChange, NewProject
from umi_daemon.model.clock import Clock
from umi_daemon.model.episode import Review
from umi_daemon.model.errors import ConflictError

RELEASED = Path(__file__).parent.parent / "released/v1/catalog"


def umi_rebuild(data_dir):
    config = data_dir.with_name("umi.toml")
    config.write_text(f'data_dir = "{data_dir.name}"')
    return umi("rebuild", "--config", config)


@pytest.mark.parametrize("released", [False, True])
def test_a_new_catalog_and_a_migrated_one_have_the_declared_schema(tmp_path, released):
    if released:
        shutil.copytree(RELEASED / "data", tmp_path / "data")
    Catalog.open(tmp_path / "data", Clock()).close()
    engine = create_engine(f"sqlite:///{tmp_path}/data/catalog.sqlite3")
    with engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
    engine.dispose()
    migrations = ScriptDirectory(Path(schema.__file__).with_name("migrations"))
    assert migrations.get_current_head() == schema.REVISION


def test_a_lost_catalog_comes_back_whole(data_folder):
    data_folder.catalog.projects.create(
        NewProject(name="Empty", capture_mode="dual_gripper", mount="neck")
    )
    data_folder.add_task("unstarted", target_episodes=9)
    reviewed, archived, rescued, last = (
        data_folder.save(discard=d) for d in (None, None, LOST, None)
    )
    data_folder.episodes.change(
        reviewed.id, EpisodeChange(review=Review(verdict="fail", note="Slipped"))
    )
    data_folder.episodes.add_copy(archived.id, COPY)
    data_folder.episodes.archive(archived.id, confirmed=False)
    data_folder.episodes.rescue(rescued.id)
    data_folder.episodes.delete(last.id)
    before, stream = contents(data_folder.catalog), data_folder.catalog.outbox.stream()

    data_folder.catalog.close()
    (data_folder.root / "catalog.sqlite3").unlink()
    data_folder.reopen()
    assert contents(data_folder.catalog) == before
    assert data_folder.save().number == 4
    rebuilt = data_folder.catalog.outbox.stream()
    assert (rebuilt.folder, rebuilt.baseline) == (stream.folder, 3) and rebuilt.id != stream.id


def test_an_ordinary_start_reads_no_episode_file(data_folder, monkeypatch):
    data_folder.episodes.add_copy(data_folder.save().id, COPY)
    data_folder.episodes.archive(data_folder.save().id, confirmed=True)
    monkeypatch.setattr(folder, "read_take", lambda file: pytest.fail(f"read {file}"))
    data_folder.reopen()
    assert data_folder.numbers() == [0, 1]


def test_a_file_removed_by_hand_leaves_the_index_and_keeps_its_number(data_folder):
    data_folder.episodes.path(data_folder.save().id).unlink()
    data_folder.reopen()
    assert data_folder.counts.episodes == 0
    data_folder.reopen(rebuild=True)
    assert data_folder.save().number == 1


@pytest.mark.parametrize("suffix", [".mcap", ".json", ".mcap.partial"])
def test_a_damaged_file_is_named_kept_and_passed_over(data_folder, suffix):
    data_folder.save()
    file = data_folder.record()
    if suffix == ".mcap.partial":
        file.unlink()
    (damaged := file.with_suffix(suffix)).write_bytes(b"junk" * 25)
    data_folder.reopen(rebuild=True)
    [problem] = data_folder.catalog.problems
    assert str(damaged) in problem and damaged.exists()
    assert (data_folder.save().number, data_folder.numbers()) == (2, [0, 2])


@pytest.mark.parametrize("rebuild", [False, True])
def test_a_second_copy_of_an_episode_is_named_and_counted_once(data_folder, rebuild):
    file = data_folder.episodes.path(data_folder.save().id)
    shutil.copy(file, file.with_name("episode_000007.mcap"))
    data_folder.reopen(rebuild=rebuild)
    assert "episode_000007.mcap: a copy of" in data_folder.catalog.problems[0]
    assert data_folder.numbers() == [0]


def test_episode_files_alone_give_back_their_project_and_task(data_folder):
    episode = data_folder.save()
    for description in data_folder.root.glob("projects/**/*.json"):
        description.write_text("{")
    data_folder.reopen(rebuild=True)
    assert len(data_folder.catalog.problems) == 2
    assert data_folder.catalog.projects.get(data_folder.project.id).name == "Kitchen"
    assert (
        data_folder.catalog.tasks.get(data_folder.task.id).instruction
        == data_folder.task.instruction
    )
    assert data_folder.episodes.get(episode.id) == episode


def test_a_rebuild_deletes_no_trial(data_folder):
    data_folder.record(trial=1)
    data_folder.record(trial=1)
    data_folder.reopen(rebuild=True)
    assert data_folder.numbers() == [0, 1]


@pytest.mark.parametrize("offset", [0, 3 * 4096])
def test_a_corrupt_catalog_says_how_to_mend_it(data_folder, offset):
    data_folder.save()
    data_folder.catalog.close()
    with (data_folder.root / "catalog.sqlite3").open("r+b") as file:
        file.seek(offset)
        file.write(b"\x07" * 8192)
    with pytest.raises(ConflictError, match=r"catalog.sqlite3 is damaged.*umi rebuild"):
        Catalog.open(data_folder.root, Clock())
    data_folder.reopen(rebuild=True)
    assert data_folder.numbers() == [0]


def test_a_catalog_from_a_newer_version_is_refused(data_folder):
    data_folder.catalog.close()
    with closing(sqlite3.connect(data_folder.root / "catalog.sqlite3")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(ConflictError, match="newer version"):
        Catalog.open(data_folder.root, Clock())


def test_the_command_rebuilds_only_once_the_daemon_has_left_the_folder(data_folder):
    data_folder.save()
    data_folder.record().write_bytes(b"junk")
    refused = umi_rebuild(data_folder.root)
    assert refused.returncode == 1 and "in use by another umi process" in refused.stderr
    assert data_folder.numbers() == [0]

    data_folder.catalog.close()
    done = umi_rebuild(data_folder.root)
    assert done.returncode == 0 and "Kitchen: tasks 1, episodes 1" in done.stdout
    assert "episode_000001.mcap" in done.stderr


@pytest.mark.skipif(os.geteuid(), reason="only root can give a folder away")
def test_root_makes_no_catalog_that_the_daemons_user_could_not_change(tmp_path):
    (tmp_path / "data/projects").mkdir(parents=True)
    os.chown(tmp_path / "data", 4242, 4242)
    assert "sudo -u '#4242'" in umi_rebuild(tmp_path / "data").stderr
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["projects"]
