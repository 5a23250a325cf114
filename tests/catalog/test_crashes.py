"""A copy of the data folder, taken between two steps of a change, is what `kill -9` would leave."""

import os
import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from tests.support.shelf import COPY, contents
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.records import EpisodeChange, NewProject
from umi_daemon.model.episode import Review, deleted_from

CHANGES = {
    "save": lambda shelf, episode, file: shelf.episodes.add(file),
    "replace a trial": lambda shelf, episode, file: shelf.episodes.add(file),
    "redo": lambda shelf, episode, file: shelf.episodes.add(file),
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
    "put back an episode": lambda shelf, *_: shelf.trash.restore(shelf.trash.list().items[0].id),
    "put back a project": lambda shelf, *_: shelf.trash.restore(shelf.trash.list().items[0].id),
    "erase": lambda shelf, *_: shelf.trash.free(1),
}
EARLIER_CHANGES = {
    "restore": "archive",
    "put back an episode": "delete",
    "put back a project": "delete a project",
    "erase": "delete a task",
}


def everything(catalog, root):
    trash = [(item.kind, item.episode_id, item.size_bytes) for item in catalog.trash.list().items]
    lists = root.glob("projects/**/deleted.txt")
    return contents(catalog), trash, {id for path in lists for id in deleted_from(path.parent)}


@contextmanager
def copies_at_every_step(root, monkeypatch):
    copies, states = [], []

    def copy(*_):
        files = (path for path in root.rglob("*") if path.name != "reserve")
        state = {path: path.is_file() and path.read_bytes() for path in files}
        if state not in states:
            states.append(state)
            crashed = root.with_name(f"crash-{len(copies)}")
            copies.append(shutil.copytree(root, crashed, ignore=shutil.ignore_patterns("reserve")))

    def after_a_copy(step):
        return lambda *args, **options: (copy(), step(*args, **options))[1]

    with monkeypatch.context() as patch:
        for name in ("fsync", "replace", "rename", "unlink", "rmdir"):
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
    if name in EARLIER_CHANGES:
        CHANGES[EARLIER_CHANGES[name]](shelf, episode, file)
    before = everything(shelf.catalog, shelf.root), shelf.catalog.outbox.after(0, 100)
    takes = {"save": {}, "replace a trial": {"trial": 1}, "redo": {"replaces": episode.id}}
    if name in takes:
        file = shelf.record(**takes[name])
    with copies_at_every_step(shelf.root, monkeypatch) as copies:
        CHANGES[name](shelf, episode, file)
    after = everything(shelf.catalog, shelf.root), shelf.catalog.outbox.after(0, 100)

    assert copies and before != after
    for root in copies:
        lost_index = shutil.copytree(root, f"{root}-rebuilt")
        with closing(Catalog.open(root)) as catalog:
            found = everything(catalog, root)
            assert (found, catalog.outbox.after(0, 100)) in (before, after), root
            assert catalog.problems == []
            assert len(list(root.glob(".trash/*/"))) == catalog.trash.list().total
        assert not list(root.glob("projects/*/*/.*.tmp"))
        with closing(Catalog.open(Path(lost_index), rebuild=True)) as catalog:
            for item in catalog.trash.list().items:
                catalog.trash.restore(item.id)
            if name != "erase":
                kept = catalog.episodes.get(episode.id)
                assert (kept.number, kept.copies) == (0, [COPY]), root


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
