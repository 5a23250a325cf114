import errno
import logging
import os
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.episodes import drop
from tests.support.shelf import COPY, LOST, contents
from umi_daemon.catalog import records
from umi_daemon.catalog.records import Counts, EpisodeChange, NewProject, NewTask, TaskChange
from umi_daemon.model.episode import deleted_from
from umi_daemon.model.errors import NotFoundError, WordedError

DAY_S = 24 * 3600
KINDS = ["episode", "task", "project"]


def delete(shelf, kind, episode=None):
    if kind == "episode":
        return shelf.episodes.delete(episode.id)
    doomed = getattr(shelf, kind)
    return getattr(shelf.catalog, f"{kind}s").delete(doomed.id, doomed.name)


def listed_as_deleted(shelf):
    lists = shelf.root.glob("projects/**/deleted.txt")
    return {episode_id for path in lists for episode_id in deleted_from(path.parent)}


def episode_files(shelf):
    return {path: path.read_bytes() for path in shelf.root.glob("projects/*/*/episode_*")}


def refusal(shelf, item):
    with pytest.raises(WordedError) as error:
        shelf.trash.restore(item.id)
    assert item.id in [kept.id for kept in shelf.trash.list().items]
    return error.value


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("archived", [False, True])
def test_what_is_deleted_comes_back_whole_even_after_a_rebuild(shelf, kind, archived):
    unwanted, episode = shelf.save(), shelf.save()
    shelf.episodes.delete(unwanted.id)
    shelf.episodes.change(episode.id, EpisodeChange(verdict="fail", note="Slipped"))
    shelf.episodes.add_copy(episode.id, COPY)
    if archived:
        shelf.episodes.archive(episode.id, confirmed=False)
    before, files = contents(shelf.catalog), episode_files(shelf)

    item = delete(shelf, kind, episode)
    assert (item.kind, item.episodes) == (kind, 1)
    assert all(project.counts == Counts() for project in shelf.catalog.projects.list().items)
    assert episode_files(shelf) == {}
    # An earlier dataset may be all that is left of a task that was deleted to free the disk.
    assert listed_as_deleted(shelf) == ({unwanted.id, episode.id} if kind == "episode" else set())

    shelf.reopen(rebuild=True)
    assert shelf.trash.restore(item.id) == item
    assert (contents(shelf.catalog), episode_files(shelf)) == (before, files)
    assert listed_as_deleted(shelf) == {unwanted.id}
    assert [kept.episode_id for kept in shelf.trash.list().items] == [unwanted.id]


@pytest.mark.parametrize("kind", KINDS)
def test_the_fleet_and_the_log_hear_of_both_moves(shelf, kind, caplog):
    caplog.set_level(logging.INFO, "umi_daemon")
    episode = shelf.save()
    shelf.trash.restore(delete(shelf, kind, episode).id)
    saved, deleted, restored = shelf.catalog.outbox.after(0, 100).values()
    assert deleted.change == "deleted"
    assert restored == saved.model_copy(update={"change": "restored"})
    named = episode if kind == "episode" else getattr(shelf, kind)
    assert [named.id in line for line in caplog.messages] == [True, True]


def test_an_item_is_put_back_once(shelf):
    item = shelf.episodes.delete(shelf.save().id)
    shelf.trash.restore(item.id)
    for item_id in (item.id, "..", ""):
        with pytest.raises(NotFoundError):
            shelf.trash.restore(item_id)
        with pytest.raises(NotFoundError):
            shelf.trash.erase(item_id)
    assert shelf.numbers() == [0]


@pytest.mark.parametrize(("kind", "name"), [("task", "cups"), ("project", "Kitchen")])
def test_a_parent_in_the_trash_is_put_back_first(shelf, kind, name):
    child, parent = shelf.episodes.delete(shelf.save().id), delete(shelf, kind)
    error = refusal(shelf, child)
    assert error.code == "parent_in_trash"
    assert f"{kind} {name}" in error.message and name in error.text.zh
    shelf.trash.restore(parent.id)
    assert shelf.numbers() == []
    shelf.trash.restore(child.id)
    assert shelf.numbers() == [0]


def test_an_episode_whose_task_was_erased_says_where_its_files_are(shelf):
    child = shelf.episodes.delete(shelf.save().id)
    shelf.trash.erase(delete(shelf, "task").id)
    error = refusal(shelf, child)
    [file] = shelf.root.rglob("*.mcap")
    assert error.code == "parent_gone" and str(file.parent) in error.message


def test_a_task_whose_name_was_taken_waits_for_the_other_to_be_renamed(shelf):
    item, other = delete(shelf, "task"), shelf.add_task("cups")
    assert refusal(shelf, item).code == "name_taken"
    shelf.catalog.tasks.change(other.id, TaskChange(name="mugs"))
    shelf.trash.restore(item.id)
    assert {task.name for task in shelf.catalog.tasks.list(shelf.project.id).items} == {
        "cups",
        "mugs",
    }


def test_putting_back_overwrites_nothing(shelf):
    file = shelf.episodes.path((episode := shelf.save()).id)
    item = shelf.episodes.delete(episode.id)
    file.write_bytes(b"From a backup")
    assert refusal(shelf, item).code == "place_taken"
    assert file.read_bytes() == b"From a backup"


def test_a_project_that_a_campaign_made_again_comes_back_beside_it(shelf):
    episode, earlier = shelf.save(), shelf.episodes.delete(shelf.save().id)
    item = delete(shelf, "project")
    again = NewProject(name="Kitchen", capture_mode="dual_gripper")
    shelf.catalog.projects.create(again, shelf.project.id)
    shelf.catalog.tasks.create(shelf.project.id, NewTask(name="cups", instruction="Stack"))

    project_id = shelf.trash.restore(item.id).project_id
    shelf.trash.restore(earlier.id)
    assert shelf.catalog.projects.get(project_id).counts.episodes == 2
    assert shelf.catalog.projects.get(shelf.project.id).tasks == 1
    assert shelf.episodes.get(episode.id) == episode


def test_an_item_is_kept_for_seven_days_of_running_across_restarts(shelf):
    shelf.now_s = 5
    shelf.episodes.delete(shelf.save().id)
    shelf.now_s += 3 * DAY_S
    later = shelf.episodes.delete(shelf.save().id)
    shelf.now_s += DAY_S
    shelf.trash.expire()

    shelf.now_s = 100 * DAY_S  # another boot's clock
    shelf.reopen()
    shelf.now_s += 3 * DAY_S - 1
    shelf.trash.expire()
    assert [item.expires_in_s for item in shelf.trash.list().items] == [3 * DAY_S + 1, 1]
    shelf.now_s += 1
    shelf.trash.expire()
    assert [item.id for item in shelf.trash.list().items] == [later.id]
    assert [file.name for file in shelf.root.rglob("*.mcap")] == ["episode_000001.mcap"]


def test_a_wrong_wall_clock_neither_empties_nor_reorders_the_trash(shelf, monkeypatch):
    class WallClock(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.fromtimestamp(time.time(), zone)

    monkeypatch.setattr(records, "datetime", WallClock)
    for year in (2026, 1970, 2100):
        monkeypatch.setattr(time, "time", datetime(year, 1, 2, tzinfo=UTC).timestamp)
        shelf.episodes.delete(shelf.save().id)
        shelf.reopen()
        shelf.trash.expire()
    assert [item.deleted_at.year for item in shelf.trash.list().items] == [2100, 1970, 2026]


def test_room_is_made_from_the_oldest_and_no_more_than_is_wanted(shelf, caplog):
    caplog.set_level(logging.INFO, "umi_daemon")
    episodes = [shelf.save() for _ in range(3)]
    first, second, third = (shelf.episodes.delete(episodes[n].id) for n in (2, 0, 1))
    assert shelf.trash.size_bytes() == sum(episode.size_bytes for episode in episodes)

    assert shelf.trash.free(0) == 0
    assert shelf.trash.free(first.size_bytes + 1) == first.size_bytes + second.size_bytes
    assert [file.name for file in shelf.root.rglob("*.mcap")] == ["episode_000001.mcap"]
    assert f"to make room on the disk: episode 0 ({episodes[0].id})" in caplog.messages[-1]
    assert shelf.trash.free(10**12) == third.size_bytes
    assert shelf.trash.size_bytes() == 0
    assert listed_as_deleted(shelf) == {episode.id for episode in episodes}


@pytest.mark.parametrize("kind", KINDS)
def test_all_of_it_works_on_a_disk_that_has_no_room_but_the_reserve(shelf, monkeypatch, kind):
    def fsync(descriptor):
        if (shelf.root / "reserve").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    episode = shelf.save()
    monkeypatch.setattr(os, "fsync", fsync)
    shelf.trash.restore(delete(shelf, kind, episode).id)
    assert shelf.numbers() == [0]
    delete(shelf, kind, episode)
    shelf.now_s += DAY_S
    shelf.trash.expire()
    assert shelf.trash.free(1) >= episode.size_bytes
    assert not list(shelf.root.rglob("*.mcap"))


@pytest.mark.parametrize("failing", ["episode_000000.mcap", "episode_000000.json"])
def test_a_move_that_fails_loses_nothing_and_can_be_tried_again(shelf, monkeypatch, failing):
    def rename(source, target, real=os.rename):
        if Path(source).name == failing:
            raise OSError(errno.EIO, "Input/output error")
        real(source, target)

    def failing_once(move, *arguments):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="Input/output"):
            patch.setattr(os, "rename", rename)
            move(*arguments)

    episode = shelf.episodes.change(shelf.save().id, EpisodeChange(verdict="fail"))
    failing_once(shelf.episodes.delete, episode.id)
    assert len(shelf.numbers()) + shelf.trash.list().total == 1
    if shelf.numbers():
        shelf.episodes.delete(episode.id)
    shelf.reopen()

    [item] = shelf.trash.list().items
    failing_once(shelf.trash.restore, item.id)
    shelf.trash.restore(item.id)
    assert shelf.episodes.get(episode.id) == episode


@pytest.mark.parametrize("damage", [lambda path: path.write_text("{"), Path.unlink])
def test_an_item_that_cannot_be_read_is_named_and_kept(shelf, damage):
    item = shelf.episodes.delete(shelf.save().id)
    damage(shelf.root / ".trash" / item.id / "item.json")
    shelf.reopen()
    shelf.trash.free(10**12)
    [problem] = shelf.catalog.problems
    assert item.id in problem and list(shelf.root.rglob("*.mcap"))


def test_a_trash_that_was_emptied_by_hand_does_no_harm(shelf):
    first, second = (shelf.episodes.delete(shelf.save().id) for _ in range(2))
    shutil.rmtree(shelf.root / ".trash")
    with pytest.raises(NotFoundError):
        shelf.trash.restore(second.id)
    shelf.trash.free(1)
    assert shelf.trash.list().total == 0
    assert listed_as_deleted(shelf) == {first.episode_id, second.episode_id}


def test_a_list_of_deleted_episodes_that_an_editor_saved_still_works(shelf):
    first, second = shelf.save(), shelf.save()
    file = shelf.episodes.path(first.id).with_name("deleted.txt")
    item = shelf.episodes.delete(first.id)
    file.write_bytes(f"\ufeff{first.id}\r\nother".encode())
    shelf.episodes.delete(second.id)
    shelf.trash.restore(item.id)
    assert deleted_from(file.parent) == ["other", second.id]


@pytest.mark.parametrize("discard", [None, LOST])
def test_a_redo_replaces_its_take_once_it_is_saved_and_both_can_be_kept(shelf, discard):
    earlier = shelf.save(discard=discard)
    shelf.save(replaces=earlier.id, discard=LOST)
    file = shelf.record(replaces=earlier.id)
    assert shelf.numbers() == [0, 1]
    shelf.episodes.add(file)
    assert shelf.numbers() == [1, 2]

    [item] = shelf.trash.list().items
    assert (item.episode_id, item.replaced_by) == (earlier.id, 2)
    shelf.trash.restore(item.id)
    for rebuild in (False, True):
        shelf.reopen(rebuild=rebuild)
        assert shelf.numbers() == [0, 1, 2]


def test_a_redo_that_the_power_cut_replaces_nothing(shelf):
    shelf.record(replaces=shelf.save(trial=1).id, trial=1, closed=False)
    shelf.reopen()
    shelf.episodes.rescue(shelf.episodes.last(shelf.task.id).id)
    assert shelf.numbers() == [0, 1]


def test_a_trial_that_is_put_back_stays_until_the_trial_is_repeated_again(shelf):
    shelf.save(trial=1)
    shelf.save(trial=1)
    shelf.trash.restore(shelf.trash.list().items[0].id)
    shelf.reopen()
    assert shelf.numbers() == [0, 1]
    shelf.save(trial=1)
    assert (shelf.numbers(), shelf.trash.list().total) == ([2], 2)


def test_a_repeated_trial_with_nothing_to_export_replaces_only_its_like(shelf):
    shelf.save(trial=1)
    for _ in range(2):
        shelf.save(trial=1, faults=[drop("left_wrist")])
    assert shelf.numbers() == [0, 2]


def test_a_trial_that_gave_up_at_once_replaces_no_result(shelf):
    shelf.save(trial=1)
    shelf.save(trial=1, seconds=0.4)
    assert shelf.numbers() == [0, 1]
