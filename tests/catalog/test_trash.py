import errno
import logging
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.data_folder import COPY, LOST, contents
from tests.support.episodes import drop
from umi_daemon.catalog.models import Counts, EpisodeChange, NewProject, NewTask, TaskChange
from umi_daemon.model.episode import deleted_from
from umi_daemon.model.errors import ConflictError, NotFoundError

DAY_S = 24 * 3600
KINDS = ["episode", "task", "project"]


def delete(data_folder, kind, episode=None):
    if kind == "episode":
        return data_folder.episodes.delete(episode.id)
    unwanted = getattr(data_folder, kind)
    return getattr(data_folder.catalog, f"{kind}s").delete(unwanted.id, unwanted.name)


def listed_as_deleted(data_folder):
    lists = data_folder.root.glob("projects/**/deleted.txt")
    return {episode_id for path in lists for episode_id in deleted_from(path.parent)}


def episode_files(data_folder):
    return {path: path.read_bytes() for path in data_folder.root.glob("projects/*/*/episode_*")}


def refusal(data_folder, item):
    with pytest.raises(ConflictError) as error:
        data_folder.trash.restore(item.id)
    assert item.id in [kept.id for kept in data_folder.trash.list().items]
    return error.value


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("archived", [False, True])
def test_what_is_deleted_comes_back_whole_even_after_a_rebuild(data_folder, kind, archived):
    unwanted, episode = data_folder.save(), data_folder.save()
    data_folder.episodes.delete(unwanted.id)
    data_folder.episodes.change(episode.id, EpisodeChange(verdict="fail", note="Slipped"))
    data_folder.episodes.add_copy(episode.id, COPY)
    if archived:
        data_folder.episodes.archive(episode.id, confirmed=False)
    before, files = contents(data_folder.catalog), episode_files(data_folder)

    item = delete(data_folder, kind, episode)
    assert (item.kind, item.episodes) == (kind, 1)
    assert all(project.counts == Counts() for project in data_folder.catalog.projects.list().items)
    assert episode_files(data_folder) == {}
    # An earlier dataset may be all that is left of a task that was deleted to free the disk.
    assert listed_as_deleted(data_folder) == (
        {unwanted.id, episode.id} if kind == "episode" else set()
    )

    data_folder.reopen(rebuild=True)
    assert data_folder.trash.restore(item.id) == item
    assert (contents(data_folder.catalog), episode_files(data_folder)) == (before, files)
    assert listed_as_deleted(data_folder) == {unwanted.id}
    assert [kept.episode_id for kept in data_folder.trash.list().items] == [unwanted.id]


@pytest.mark.parametrize("kind", KINDS)
def test_the_fleet_and_the_log_hear_of_both_moves(data_folder, kind, caplog):
    caplog.set_level(logging.INFO, "umi_daemon")
    episode = data_folder.save()
    data_folder.trash.restore(delete(data_folder, kind, episode).id)
    saved, deleted, restored = data_folder.catalog.outbox.after(0, 100).values()
    assert deleted.change == "deleted"
    assert restored == saved.model_copy(update={"change": "restored"})
    named = episode if kind == "episode" else getattr(data_folder, kind)
    assert [named.id in line for line in caplog.messages] == [True, True]


def test_an_item_is_put_back_once(data_folder):
    item = data_folder.episodes.delete(data_folder.save().id)
    data_folder.trash.restore(item.id)
    for item_id in (item.id, "..", ""):
        with pytest.raises(NotFoundError):
            data_folder.trash.restore(item_id)
        with pytest.raises(NotFoundError):
            data_folder.trash.erase(item_id)
    assert data_folder.numbers() == [0]


@pytest.mark.parametrize(("kind", "name"), [("task", "cups"), ("project", "Kitchen")])
def test_a_parent_in_the_trash_is_put_back_first(data_folder, kind, name):
    child, parent = data_folder.episodes.delete(data_folder.save().id), delete(data_folder, kind)
    error = refusal(data_folder, child)
    assert error.code == "parent_in_trash"
    assert f"{kind} {name}" in error.message and name in error.message.within("zh")
    data_folder.trash.restore(parent.id)
    assert data_folder.numbers() == []
    data_folder.trash.restore(child.id)
    assert data_folder.numbers() == [0]


def test_an_episode_whose_task_was_erased_says_where_its_files_are(data_folder):
    child = data_folder.episodes.delete(data_folder.save().id)
    data_folder.trash.erase(delete(data_folder, "task").id)
    error = refusal(data_folder, child)
    [file] = data_folder.root.rglob("*.mcap")
    assert error.code == "parent_gone" and str(file.parent) in error.message


def test_a_task_whose_name_was_taken_waits_for_the_other_to_be_renamed(data_folder):
    item, other = delete(data_folder, "task"), data_folder.add_task("cups")
    assert refusal(data_folder, item).code == "name_taken"
    data_folder.catalog.tasks.change(other.id, TaskChange(name="mugs"))
    data_folder.trash.restore(item.id)
    assert {task.name for task in data_folder.catalog.tasks.list(data_folder.project.id).items} == {
        "cups",
        "mugs",
    }


def test_putting_back_overwrites_nothing(data_folder):
    file = data_folder.episodes.path((episode := data_folder.save()).id)
    item = data_folder.episodes.delete(episode.id)
    file.write_bytes(b"From a backup")
    assert refusal(data_folder, item).code == "place_taken"
    assert file.read_bytes() == b"From a backup"


def test_a_project_that_a_campaign_made_again_comes_back_beside_it(data_folder):
    episode, earlier = data_folder.save(), data_folder.episodes.delete(data_folder.save().id)
    item = delete(data_folder, "project")
    again = NewProject(name="Kitchen", capture_mode="dual_gripper")
    data_folder.catalog.projects.create(again, data_folder.project.id)
    data_folder.catalog.tasks.create(
        data_folder.project.id, NewTask(name="cups", instruction="Stack")
    )

    project_id = data_folder.trash.restore(item.id).project_id
    data_folder.trash.restore(earlier.id)
    assert data_folder.catalog.projects.get(project_id).counts.episodes == 2
    assert data_folder.catalog.projects.get(data_folder.project.id).tasks == 1
    assert data_folder.episodes.get(episode.id) == episode


def test_an_item_is_kept_for_seven_days_of_running_across_restarts(data_folder):
    data_folder.episodes.delete(data_folder.save().id)
    data_folder.clock.advance(3 * DAY_S)
    later = data_folder.episodes.delete(data_folder.save().id)
    data_folder.clock.advance(DAY_S)
    data_folder.trash.expire()

    data_folder.clock.advance(100 * DAY_S - data_folder.clock.now_s())  # another boot's clock
    data_folder.reopen()
    data_folder.clock.advance(3 * DAY_S - 1)
    data_folder.trash.expire()
    assert [item.expires_in_s for item in data_folder.trash.list().items] == [3 * DAY_S + 1, 1]
    data_folder.clock.advance(1)
    data_folder.trash.expire()
    assert [item.id for item in data_folder.trash.list().items] == [later.id]
    assert [file.name for file in data_folder.root.rglob("*.mcap")] == ["episode_000001.mcap"]


def test_a_wrong_wall_clock_neither_empties_nor_reorders_the_trash(data_folder):
    for year in (2026, 1970, 2100):
        data_folder.clock.wall_offset_ns = int(datetime(year, 1, 2, tzinfo=UTC).timestamp()) * 10**9
        data_folder.episodes.delete(data_folder.save().id)
        data_folder.reopen()
        data_folder.trash.expire()
    assert [item.deleted_at.year for item in data_folder.trash.list().items] == [2100, 1970, 2026]


def test_room_is_made_from_the_oldest_and_no_more_than_is_wanted(data_folder, caplog):
    caplog.set_level(logging.INFO, "umi_daemon")
    episodes = [data_folder.save() for _ in range(3)]
    first, second, third = (data_folder.episodes.delete(episodes[n].id) for n in (2, 0, 1))
    assert data_folder.trash.size_bytes() == sum(episode.size_bytes for episode in episodes)

    assert data_folder.trash.free(0) == 0
    assert data_folder.trash.free(first.size_bytes + 1) == first.size_bytes + second.size_bytes
    assert [file.name for file in data_folder.root.rglob("*.mcap")] == ["episode_000001.mcap"]
    assert f"to make room on the disk: episode 0 ({episodes[0].id})" in caplog.messages[-1]
    assert data_folder.trash.free(10**12) == third.size_bytes
    assert data_folder.trash.size_bytes() == 0
    assert listed_as_deleted(data_folder) == {episode.id for episode in episodes}


@pytest.mark.parametrize("kind", KINDS)
def test_all_of_it_works_on_a_disk_that_has_no_room_but_the_reserve(data_folder, monkeypatch, kind):
    def fsync(descriptor):
        if (data_folder.root / "reserve").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    episode = data_folder.save()
    monkeypatch.setattr(os, "fsync", fsync)
    data_folder.trash.restore(delete(data_folder, kind, episode).id)
    assert data_folder.numbers() == [0]
    delete(data_folder, kind, episode)
    data_folder.clock.advance(DAY_S)
    data_folder.trash.expire()
    assert data_folder.trash.free(1) >= episode.size_bytes
    assert not list(data_folder.root.rglob("*.mcap"))


@pytest.mark.parametrize("failing", ["episode_000000.mcap", "episode_000000.json"])
def test_a_move_that_fails_loses_nothing_and_can_be_tried_again(data_folder, monkeypatch, failing):
    def rename(source, target, real=os.rename):
        if Path(source).name == failing:
            raise OSError(errno.EIO, "Input/output error")
        real(source, target)

    def failing_once(move, *arguments):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="Input/output"):
            patch.setattr(os, "rename", rename)
            move(*arguments)

    episode = data_folder.episodes.change(data_folder.save().id, EpisodeChange(verdict="fail"))
    failing_once(data_folder.episodes.delete, episode.id)
    assert len(data_folder.numbers()) + data_folder.trash.list().total == 1
    if data_folder.numbers():
        data_folder.episodes.delete(episode.id)
    data_folder.reopen()

    [item] = data_folder.trash.list().items
    failing_once(data_folder.trash.restore, item.id)
    data_folder.trash.restore(item.id)
    assert data_folder.episodes.get(episode.id) == episode


@pytest.mark.parametrize("damage", [lambda path: path.write_text("{"), Path.unlink])
def test_an_item_that_cannot_be_read_is_named_and_kept(data_folder, damage):
    item = data_folder.episodes.delete(data_folder.save().id)
    damage(data_folder.root / ".trash" / item.id / "item.json")
    data_folder.reopen()
    data_folder.trash.free(10**12)
    [problem] = data_folder.catalog.problems
    assert item.id in problem and list(data_folder.root.rglob("*.mcap"))


def test_a_trash_that_was_emptied_by_hand_does_no_harm(data_folder):
    first, second = (data_folder.episodes.delete(data_folder.save().id) for _ in range(2))
    shutil.rmtree(data_folder.root / ".trash")
    with pytest.raises(NotFoundError):
        data_folder.trash.restore(second.id)
    data_folder.trash.free(1)
    assert data_folder.trash.list().total == 0
    assert listed_as_deleted(data_folder) == {first.episode_id, second.episode_id}


def test_a_list_of_deleted_episodes_that_an_editor_saved_still_works(data_folder):
    first, second = data_folder.save(), data_folder.save()
    file = data_folder.episodes.path(first.id).with_name("deleted.txt")
    item = data_folder.episodes.delete(first.id)
    file.write_bytes(f"\ufeff{first.id}\r\nother".encode())
    data_folder.episodes.delete(second.id)
    data_folder.trash.restore(item.id)
    assert deleted_from(file.parent) == ["other", second.id]


@pytest.mark.parametrize("discard", [None, LOST])
def test_a_redo_replaces_its_take_once_it_is_saved_and_both_can_be_kept(data_folder, discard):
    earlier = data_folder.save(discard=discard)
    data_folder.save(replaces=earlier.id, discard=LOST)
    file = data_folder.record(replaces=earlier.id)
    assert data_folder.numbers() == [0, 1]
    data_folder.episodes.add(file)
    assert data_folder.numbers() == [1, 2]

    [item] = data_folder.trash.list().items
    assert (item.episode_id, item.replaced_by) == (earlier.id, 2)
    data_folder.trash.restore(item.id)
    for rebuild in (False, True):
        data_folder.reopen(rebuild=rebuild)
        assert data_folder.numbers() == [0, 1, 2]


def test_a_redo_that_the_power_cut_replaces_nothing(data_folder):
    data_folder.record(replaces=data_folder.save(trial=1).id, trial=1, closed=False)
    data_folder.reopen()
    data_folder.episodes.rescue(data_folder.episodes.last(data_folder.task.id).id)
    assert data_folder.numbers() == [0, 1]


def test_a_trial_that_is_put_back_stays_until_the_trial_is_repeated_again(data_folder):
    data_folder.save(trial=1)
    data_folder.save(trial=1)
    data_folder.trash.restore(data_folder.trash.list().items[0].id)
    data_folder.reopen()
    assert data_folder.numbers() == [0, 1]
    data_folder.save(trial=1)
    assert (data_folder.numbers(), data_folder.trash.list().total) == ([2], 2)


def test_a_repeated_trial_with_nothing_to_export_replaces_only_its_like(data_folder):
    data_folder.save(trial=1)
    for _ in range(2):
        data_folder.save(trial=1, faults=[drop("left_wrist")])
    assert data_folder.numbers() == [0, 2]


def test_a_trial_that_gave_up_at_once_replaces_no_result(data_folder):
    data_folder.save(trial=1)
    data_folder.save(trial=1, seconds=0.4)
    assert data_folder.numbers() == [0, 1]
