import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.episodes import WALL_NS
from tests.support.shelf import COPY, LOST
from umi_daemon.catalog.records import Counts, EpisodeChange
from umi_daemon.model.episode import Discard, Flag, Review, read_sidecar
from umi_daemon.model.errors import ConflictError, InvalidInputError, NotFoundError

THREE_HOURS_NS = 3 * 3600 * 10**9


def test_a_number_is_used_by_saving_and_never_again(shelf):
    assert [shelf.episodes.next_file(shelf.task.id)[0] for _ in range(2)] == [0, 0]
    shelf.episodes.delete(shelf.save().id)
    assert shelf.save().number == 1


def test_a_take_that_was_never_indexed_is_not_recorded_over(shelf):
    shelf.record(closed=False)
    assert shelf.save().number == 1
    shelf.reopen()
    assert shelf.numbers() == [0, 1]


def test_a_take_that_could_not_be_closed_keeps_the_reason_why(shelf):
    assert shelf.episodes.add(shelf.record(closed=False), LOST).discard == LOST


@pytest.mark.parametrize("name", ["episode_000000.mcap.partial", "episode_000000.mcap"])
def test_a_whole_file_whose_last_sync_failed_is_listed_as_the_operator_was_told(shelf, name):
    file, failure = shelf.record(), Discard(reason="disk_failed")
    file.rename(file.with_name(name))
    assert shelf.episodes.add(file, failure).discard == failure
    shelf.reopen(rebuild=True)
    assert shelf.episodes.last(shelf.task.id).discard == failure


def test_a_whole_file_that_never_got_its_name_is_discarded_after_a_restart(shelf):
    file = shelf.record()
    file.rename(f"{file}.partial")
    shelf.reopen()
    assert shelf.episodes.last(shelf.task.id).state == "discarded"


def test_order_and_the_last_episode_ignore_the_wall_clock(shelf):
    assert shelf.episodes.last(shelf.task.id) is None
    saved = [shelf.save(started_wall_ns=WALL_NS + s * THREE_HOURS_NS) for s in (0, 1, -1)]
    assert shelf.episodes.list(shelf.task.id).items == saved
    assert shelf.episodes.last(shelf.task.id) == saved[2]


def test_an_episode_passes_through_its_states_and_tells_of_each_step(shelf, tmp_path):
    heard = []
    shelf.catalog.on_change(lambda change: heard.append(change.kind))
    episode = shelf.save(discard=LOST)
    backup = shutil.copy(shelf.episodes.path(episode.id), tmp_path / "backup")
    content = shelf.episodes.path(episode.id).read_bytes()
    steps = [
        episode,
        shelf.episodes.rescue(episode.id),
        shelf.episodes.change(episode.id, EpisodeChange(review=Review(verdict="pass"))),
        shelf.episodes.add_copy(episode.id, COPY),
        shelf.episodes.archive(episode.id, confirmed=False),
        shelf.episodes.restore(episode.id, backup),
    ]
    states = ["discarded", "ready", "ready", "uploaded", "archived", "uploaded"]
    assert [step.state for step in steps] == states
    assert [flag.code for flag in steps[-1].flags] == ["rescued"]
    assert shelf.episodes.path(episode.id).read_bytes() == content

    shelf.episodes.delete(episode.id)
    assert shelf.counts == Counts()
    kinds = ["saved", "rescued", "reviewed", "uploaded", "archived", "restored", "deleted"]
    assert [kind for kind in heard if kind != "task"] == kinds
    assert [event.change for event in shelf.catalog.outbox.after(0, 100).values()] == kinds


def test_archiving_the_only_copy_needs_a_confirmation(shelf):
    episode = shelf.save()
    file = shelf.episodes.path(episode.id)
    (prepared := shelf.root / "prepared" / episode.id).mkdir(parents=True)
    with pytest.raises(ConflictError, match="no verified remote copy"):
        shelf.episodes.archive(episode.id, confirmed=False)
    assert file.exists()

    archived = shelf.episodes.archive(episode.id, confirmed=True)
    assert shelf.episodes.archive(episode.id, confirmed=False) == archived
    assert not file.exists() and not prepared.exists()
    assert (shelf.counts.episodes, shelf.counts.local_bytes) == (1, 0)
    with pytest.raises(ConflictError, match="archived"):
        shelf.episodes.path(episode.id)


def test_only_a_discarded_episode_is_rescued_and_it_is_never_archived(shelf):
    with pytest.raises(ConflictError, match="not discarded"):
        shelf.episodes.rescue(shelf.save().id)
    with pytest.raises(ConflictError, match="rescue it or delete it"):
        shelf.episodes.archive(shelf.save(discard=LOST).id, confirmed=True)


def test_another_episodes_file_does_not_restore_an_archived_one(shelf):
    archived, other = shelf.episodes.archive(shelf.save().id, confirmed=True), shelf.save()
    with pytest.raises(InvalidInputError, match="not the file of episode 0"):
        shelf.episodes.restore(archived.id, shelf.episodes.path(other.id))
    assert shelf.episodes.get(archived.id) == archived


def test_edits_go_to_the_sidecar_and_leave_the_file_alone(shelf):
    episode = shelf.save()
    file = shelf.episodes.path(episode.id)
    content = file.read_bytes()
    shelf.episodes.change(episode.id, EpisodeChange(instruction='叠 "杯子"\n/', score=0))
    edited = shelf.episodes.change(episode.id, EpisodeChange(subtask_names=["reach"]))
    assert (edited.instruction, edited.score) == ('叠 "杯子"\n/', 0)
    assert read_sidecar(file, episode.id).subtask_names == ["reach"]
    assert file.read_bytes() == content
    reset = shelf.episodes.change(episode.id, EpisodeChange(instruction=None))
    assert reset.instruction == episode.instruction


def test_a_copy_or_flag_reported_twice_is_kept_once(shelf):
    episode, flag = shelf.save(), Flag(code="frame_count_mismatch", detail="29 of 30")
    for _ in range(2):
        shelf.episodes.add_copy(episode.id, COPY)
        episode = shelf.episodes.add_flags(episode.id, [flag])
    assert (episode.copies, episode.flags, shelf.counts.suspect) == ([COPY], [flag], 1)
    assert len(shelf.catalog.outbox.after(0, 100)) == 3


def test_a_saved_trial_replaces_only_the_same_trial_of_the_same_instruction(shelf):
    for options in ({"trial": 1}, {"trial": 2}, {}, {}, {"trial": 1, "instruction": "Other"}):
        shelf.save(**options)
    shelf.save(trial=1, discard=LOST)
    assert shelf.numbers() == [0, 1, 2, 3, 4, 5]
    shelf.save(trial=1)
    assert shelf.numbers() == [1, 2, 3, 4, 5, 6]


def test_a_take_that_left_an_empty_file_is_no_episode(shelf):
    _, path = shelf.episodes.next_file(shelf.task.id)
    path.with_suffix(".mcap.partial").touch()
    with pytest.raises(NotFoundError, match="left no file"):
        shelf.episodes.add(path)
    assert shelf.save().number == 0


def test_archiving_that_cannot_write_its_record_removes_nothing(shelf, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    episode = shelf.save()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        shelf.episodes.archive(episode.id, confirmed=True)
    assert shelf.episodes.get(episode.id) == episode
    assert shelf.episodes.path(episode.id).exists()


def test_deleting_works_on_a_disk_that_has_no_room_but_the_reserve(shelf, monkeypatch):
    def fsync(descriptor):
        if (shelf.root / "reserve").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    episode = shelf.save()
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        shelf.add_task("fold")
    shelf.episodes.delete(episode.id)
    assert shelf.numbers() == [] and (shelf.root / "reserve").stat().st_blocks


def test_a_failing_listener_does_not_fail_the_save(shelf, caplog):
    shelf.catalog.on_change(lambda change: 1 / 0)
    assert shelf.save().state == "ready"
    assert "ZeroDivisionError" in caplog.text


def test_changes_from_many_threads_are_all_kept(shelf):
    episode = shelf.save()
    copies = [COPY.model_copy(update={"destination": f"nas-{n}"}) for n in range(12)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda copy: shelf.episodes.add_copy(episode.id, copy), copies))
    assert set(shelf.episodes.get(episode.id).copies) == set(copies)


def test_a_verdict_and_a_note_never_overwrite_each_other(shelf):
    episode = shelf.save()
    steps = [
        ({"note": "Slipped"}, None, "Slipped"),
        ({"verdict": "fail"}, "fail", "Slipped"),
        ({"note": "Caught"}, "fail", "Caught"),
        ({"review": {"verdict": "pass"}}, "pass", "Caught"),
        ({"score": 1}, "pass", "Caught"),
        ({"review": None}, None, "Caught"),
        ({"review": {"verdict": "fail", "note": ""}}, "fail", ""),
        ({"verdict": None, "note": "Again"}, None, "Again"),
    ]
    for change, verdict, note in steps:
        episode = shelf.episodes.change(episode.id, EpisodeChange(**change))
        assert episode.note == note
        assert episode.review == (verdict and Review(verdict=verdict, note=note))
    shelf.reopen(rebuild=True)
    assert shelf.episodes.get(episode.id) == episode


def test_subtasks_that_are_named_at_once_all_keep_their_names(shelf):
    episode = shelf.save()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: shelf.episodes.name_subtask(episode.id, n, f"s{n}"), (3, 0, 1)))
    assert shelf.episodes.get(episode.id).subtask_names == ["s0", "s1", "", "s3"]


def test_the_used_time_that_preparation_found_is_kept_and_is_no_news_to_the_fleet(shelf):
    episode, heard = shelf.save(), []
    shelf.catalog.on_change(heard.append)
    for _ in range(2):
        shelf.episodes.set_used(episode.id, 0.0)
    assert (len(heard), len(shelf.catalog.outbox.after(0, 100))) == (1, 1)
    shelf.reopen(rebuild=True)
    assert shelf.episodes.get(episode.id).used_s == 0
