"""Exporting again into the same folder."""

import os
import shutil
from contextlib import closing
from unittest.mock import Mock

import pytest

from tests.support.data_folder import DataFolder
from tests.support.datasets import CountingExecutor, export, meta, only, plan, write
from tests.support.formats import edit, read_dataset, snapshot, takes_in, write_take
from umi_daemon.catalog.models import EpisodeChange
from umi_daemon.export.dataset import existing, lerobot, lerobot_v3, staging
from umi_daemon.export.sources import archived_in, deleted_in, find_episode_files
from umi_daemon.model.errors import ConflictError

FAILED = {"verdict": "fail"}


@pytest.fixture
def takes(tmp_path):
    return [write_take(tmp_path, number, 0.4 + number / 10) for number in range(3)]


def notices(summary):
    return {notice.code: notice.message for notice in summary.notices}


def again(takes, out, options, deleted=(), **how):
    """With an empty cache. Also returns how many videos were transcoded."""
    executor = CountingExecutor()
    summary, _ = write(plan(*takes, deleted=deleted, **options), out, executor, "empty", **how)
    return summary, len(executor.jobs)


def test_a_dataset_that_grew_is_byte_for_byte_the_one_exported_at_once(takes, out, layout):
    export(takes[:2], out, **layout)
    summary, transcoded = again(takes, out, layout)
    assert (summary.episode_ids, summary.kept_episodes, transcoded) == (["e0", "e1", "e2"], 2, 2)
    export(takes, out.with_name("at_once"), **layout)
    assert snapshot(out) == snapshot(out.with_name("at_once"))
    assert takes_in(out) == [0, 1, 2]


def test_a_failed_episode_leaves_and_a_corrected_one_changes_in_its_place(takes, out, layout):
    export(takes, out, **layout)
    edit(takes[0], review=FAILED)
    edit(takes[1], instruction="Corrected")
    summary, transcoded = again(takes, out, layout)
    assert (summary.kept_episodes, transcoded) == (1, 0)
    said = notices(summary)
    assert said["taken_out"].endswith("Cups #0") and said["exported_again"].endswith("Cups #1")
    assert [episode.instruction for episode in read_dataset(out)] == ["Corrected", "Take 2"]
    export(takes, out.with_name("at_once"), **layout)
    assert snapshot(out) == snapshot(out.with_name("at_once"))


def test_an_upload_noted_in_the_sidecar_is_no_edit(takes, out):
    export(takes, out)
    edit(takes[0], copies=[{"destination": "nas", "format": "raw", "location": "cups"}])
    assert again(takes, out, {})[0].kept_episodes == 3


def test_an_episode_whose_recording_is_gone_or_damaged_stays_and_is_named(takes, out):
    export(takes[:2], out)
    os.truncate(takes[1], 1000)
    summary = export(takes[1:], out, skip_blocked=True)
    assert notices(summary)["kept"].endswith("Cups #0; Cups #1")
    assert takes_in(out) == [0, 1, 2]
    again(takes[2:], out, {}, replace=True)
    assert takes_in(out) == [2]


def test_a_take_deleted_on_the_backpack_leaves_and_an_archived_one_stays(tmp_path, out):
    data_folder = DataFolder(tmp_path / "data")
    with closing(data_folder.catalog):
        archived, redone = data_folder.save(), data_folder.save()
        export(find_episode_files([data_folder.root]), out, **only())
        data_folder.episodes.archive(archived.id, confirmed=True)
        data_folder.episodes.delete(redone.id)
        second_try = data_folder.save()
    files = find_episode_files([data_folder.root])
    assert len(archived_in([data_folder.root], files)) == 1
    summary = export(files, out, **only())
    assert summary.episode_ids == [archived.id, second_try.id]
    assert notices(summary)["taken_out"].endswith("cups #1")
    assert notices(summary)["kept"].endswith("cups #0")


@pytest.mark.parametrize("whole_task", [False, True])
def test_what_is_in_the_trash_is_not_exported_and_returns_once_put_back(tmp_path, out, whole_task):
    data_folder = DataFolder(tmp_path / "data")

    def export_data_folder(out):
        files, deleted = find_episode_files([data_folder.root]), deleted_in([data_folder.root])
        assert archived_in([data_folder.root], files) == []
        return again(files, out, only(), deleted=deleted)[0].episode_ids

    with closing(data_folder.catalog):
        plates = data_folder.add_task("plates")
        cup, plate = data_folder.save().id, data_folder.save(plates).id
        data_folder.episodes.change(plate, EpisodeChange(instruction="It has a sidecar"))
        assert set(export_data_folder(out)) == {cup, plate}
        if whole_task:
            data_folder.catalog.tasks.delete(plates.id, "plates")
        else:
            data_folder.episodes.delete(plate)
        assert export_data_folder(tmp_path / "new") == [cup]
        assert (plate in export_data_folder(out)) == whole_task  # the dataset may be its last copy
        (item,) = data_folder.catalog.trash.list().items
        data_folder.catalog.trash.restore(item.id)
    assert export_data_folder(tmp_path / "new") == [cup, plate]
    assert set(export_data_folder(out)) == {cup, plate}


def test_a_take_that_was_deleted_elsewhere_but_is_among_the_sources_stays(takes, out):
    export(takes, out)
    assert again(takes[1:], out, {}, deleted=["e0", "e1"])[0].episode_ids == ["e1", "e2"]


def test_no_row_file_is_decoded_again_unless_the_copy_of_its_rows_is_damaged(
    takes, out, monkeypatch
):
    export(takes[:2], out)
    monkeypatch.setattr(existing, "read_rows", decoded := Mock(wraps=existing.read_rows))
    (copy,) = out.with_name("cache").glob("e1/rows-*")
    copy.write_bytes(copy.read_bytes()[:-4] + b"junk")
    export(takes[:2], out)
    export(takes, out)
    assert [call.args[0].name for call in decoded.call_args_list] == ["file-001.parquet"]
    export(takes, out.with_name("at_once"))
    assert snapshot(out) == snapshot(out.with_name("at_once"))


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"format": "mcap"}, "format is lerobot-v3 there, but mcap now"),
        ({"codec": "av1"}, "codec is h264 there, but av1 now"),
        ({"trim_idle": True}, "trim_idle is false there, but true now"),
        ({"segments": "loosen"}, "segments is off there"),
        ({"without_cameras": ["cam_high"]}, "cam_high, cam_wrist there, but cam_wrist now"),
        ({"action_source": "next_state"}, "command.* there, but .*next_state"),
    ],
)
def test_other_options_are_refused_and_change_nothing(takes, out, options, problem):
    export(takes[:1], out)
    before = snapshot(out)
    with pytest.raises(ConflictError, match=problem):
        export(takes, out, **options)
    assert snapshot(out) == before


def test_a_dataset_that_is_older_than_an_option_has_its_default(takes, out, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("umi_daemon.export.plan.options.SHAPING_OPTIONS", ("format",))
        export(takes[:1], out)
    with pytest.raises(ConflictError, match="codec is h264 there, but av1 now"):
        export(takes, out, codec="av1")
    assert export(takes, out).kept_episodes == 1


@pytest.mark.parametrize("pattern", ["meta/tasks.*", "meta/*.gz", "data/*/*", "videos/*/*/*"])
def test_a_dataset_that_was_edited_or_damaged_is_refused_by_the_files_name(takes, out, pattern):
    export(takes[:1], out)
    path = next(out.glob(pattern))
    os.truncate(path, 20)
    with pytest.raises(ConflictError, match=str(path.relative_to(out))):
        export(takes, out)


def test_a_card_that_the_user_edited_survives_later_exports(takes, out):
    export(takes[:1], out)
    (out / "README.md").write_text("license: mit")
    export(takes[:2], out)
    export(takes, out)
    assert (out / "README.md").read_text() == "license: mit"
    assert meta(out)["total_episodes"] == 3


def test_a_disk_without_links_gets_copies(takes, out, monkeypatch):
    def refuse(*_):
        raise PermissionError

    export(takes[:2], out)
    monkeypatch.setattr(os, "link", refuse)
    export(takes, out)
    assert takes_in(out) == [0, 1, 2]


@pytest.mark.parametrize("format", ["lerobot-v3", "lerobot-v2.1"])
def test_adding_an_episode_describes_and_syncs_no_earlier_one_again(
    takes, out, tmp_path, monkeypatch, format
):
    monkeypatch.setattr(lerobot_v3, "EPISODES_PER_TABLE", 2)
    export(takes, out, format=format)
    takes.append(write_take(tmp_path, 3))
    monkeypatch.setattr(lerobot, "episode_stats", stats := Mock(wraps=lerobot.episode_stats))
    monkeypatch.setattr(staging, "sync", synced := Mock(wraps=staging.sync))
    export(takes[3:], out, format=format)
    assert [call.args[1] for call in stats.call_args_list] == [3]
    assert sum(call.args[0].suffix == ".mp4" for call in synced.call_args_list) == 2


@pytest.mark.parametrize("format", ["lerobot-v3", "lerobot-v2.1"])
def test_the_tables_of_episodes_follow_each_change(takes, out, monkeypatch, format):
    def assert_as_fresh():
        export(takes, out, format=format)
        shutil.rmtree(fresh := out.with_name("fresh"), ignore_errors=True)
        export(takes, fresh, format=format)
        assert snapshot(out) == snapshot(fresh)

    export(takes[:2], out, format=format)  # one table for all, as earlier versions wrote
    monkeypatch.setattr(lerobot_v3, "EPISODES_PER_TABLE", 1)
    assert_as_fresh()
    edit(takes[0], instruction="Corrected")
    assert_as_fresh()
    edit(takes[1], review=FAILED)
    assert_as_fresh()
