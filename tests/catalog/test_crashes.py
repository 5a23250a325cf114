"""A copy of the data folder, taken between two steps of a change, is what `kill -9` would leave."""

import os
import shutil
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import Engine, event

from tests.support.shelf import COPY, contents
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.records import EpisodeChange, NewProject
from umi_daemon.model.episode import Review

CHANGES = {
    "save": lambda shelf, episode, file: shelf.episodes.add(file),
    "replace a trial": lambda shelf, episode, file: shelf.episodes.add(file),
    "review": lambda shelf, episode, file: shelf.episodes.change(
        episode.id, EpisodeChange(review=Review(verdict="fail"))
    ),
    "archive": lambda shelf, episode, file: shelf.episodes.archive(episode.id, confirmed=False),
    "restore": lambda shelf, episode, file: shelf.episodes.restore(episode.id, file),
    "delete": lambda shelf, episode, file: shelf.episodes.delete(episode.id),
    "create a project": lambda shelf, episode, file: shelf.catalog.projects.create(
        NewProject(name="Lab", capture_mode="dual_gripper")
    ),
    "delete a task": lambda shelf, *_: shelf.catalog.tasks.delete(shelf.task.id, "cups"),
    "delete a project": lambda shelf, *_: shelf.catalog.projects.delete(
        shelf.project.id, "Kitchen"
    ),
}


@contextmanager
def copies_at_every_step(root, monkeypatch):
    copies = []

    def copy(*_):
        crashed = root.with_name(f"crash-{len(copies)}")
        copies.append(shutil.copytree(root, crashed, ignore=shutil.ignore_patterns("reserve")))

    def after_a_copy(step):
        return lambda *args, **options: (copy(), step(*args, **options))[1]

    with monkeypatch.context() as patch:
        for name in ("fsync", "replace", "rename", "unlink"):
            patch.setattr(os, name, after_a_copy(getattr(os, name)))
        event.listen(Engine, "commit", copy)
        try:
            yield copies
        finally:
            event.remove(Engine, "commit", copy)


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_that_is_cut_short_happens_whole_or_not_at_all(shelf, monkeypatch, tmp_path, name):
    episode = shelf.episodes.add_copy(shelf.save(trial=1).id, COPY)
    file = shutil.copy(shelf.episodes.path(episode.id), tmp_path / "backup.mcap")
    if name == "restore":
        shelf.episodes.archive(episode.id, confirmed=False)
    before, events_before = contents(shelf.catalog), shelf.catalog.outbox.after(0, 100)
    if name in ("save", "replace a trial"):
        file = shelf.record(trial=1 if name != "save" else None)
    with copies_at_every_step(shelf.root, monkeypatch) as copies:
        CHANGES[name](shelf, episode, file)
    after, events_after = contents(shelf.catalog), shelf.catalog.outbox.after(0, 100)

    assert copies and before != after
    for root in copies:
        with closing(Catalog.open(root)) as catalog:
            found, events = contents(catalog), catalog.outbox.after(0, 100)
            assert (found, events) in ((before, events_before), (after, events_after)), root
            assert catalog.problems == []
        assert not list(root.glob("trash/*")) and not list(root.glob("projects/*/*/.*.tmp"))
        with closing(Catalog.open(root, rebuild=True)) as catalog:
            assert contents(catalog) == found, root


def test_an_interrupted_take_is_repaired_even_if_the_repair_is_interrupted(shelf, monkeypatch):
    shelf.record(closed=False)
    with copies_at_every_step(shelf.root, monkeypatch) as copies:
        shelf.reopen()
    [episode] = shelf.episodes.list(shelf.task.id).items
    assert (episode.state, episode.discard.reason) == ("discarded", "power_lost")
    for root in copies:
        with closing(Catalog.open(root)) as catalog:
            assert contents(catalog) == contents(shelf.catalog)
        assert sorted(path.name for path in root.glob("projects/*/*/*")) == [
            "episode_000000.mcap",
            "task.json",
        ]
