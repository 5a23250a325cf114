"""A copy of the data folder, taken between two steps of a change, is what `kill -9` would leave."""

import os
import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from tests.support.changes import CHANGES, everything, set_the_scene, state_of
from tests.support.data_folder import COPY, contents
from tests.support.episodes import ROBOT
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import EpisodeChange, NewProject
from umi_daemon.model.clock import Clock
from umi_daemon.model.settings import CaptureSettings


def files_in(root, *but):
    paths = (path for path in root.rglob("*") if not path.name.startswith(but))
    return {path.relative_to(root): path.is_file() and path.read_bytes() for path in paths}


@contextmanager
def copies_at_every_step(root, monkeypatch):
    copies, states = [], []

    def copy(*_):
        if (state := files_in(root, "reserve", "catalog.sqlite3-shm")) not in states:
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
def test_a_change_that_is_cut_short_happens_whole_or_not_at_all(
    data_folder, monkeypatch, tmp_path, name
):
    episode, before, change = set_the_scene(data_folder, name, tmp_path / "backup.mcap")
    with copies_at_every_step(data_folder.root, monkeypatch) as copies:
        change()
    after = state_of(data_folder)

    assert copies and before != after
    # A rebuild reads no index, so copies that differ only there are one case.
    distinct = {frozenset(files_in(root, "catalog.").items()): root for root in copies}
    lost_indexes = [shutil.copytree(root, f"{root}-rebuilt") for root in distinct.values()]
    for root in copies:
        with closing(Catalog.open(root, Clock())) as catalog:
            found = everything(catalog, root)
            assert (found, catalog.outbox.after(0, 100)) in (before, after), root
            assert catalog.problems == []
            assert len(list(root.glob(".trash/*/"))) == catalog.trash.list().total
        assert not list(root.glob("projects/*/*/.*.tmp"))
    for root in lost_indexes:
        with closing(Catalog.open(Path(root), Clock(), rebuild=True)) as catalog:
            for item in catalog.trash.list().items:
                catalog.trash.restore(item.id)
            if "move" in name:
                assert everything(catalog, Path(root)) in (before[0], after[0]), root
            elif name != "erase":
                kept = catalog.episodes.get(episode.id)
                assert (kept.number, kept.copies) == (0, [COPY]), root


@pytest.mark.parametrize("moved", [pytest.param(True, marks=pytest.mark.long), False])
def test_a_trial_never_stops_counting_while_the_take_that_it_replaced_is_in_the_trash(
    data_folder, monkeypatch, moved
):
    earlier, repeat = data_folder.save(trial=1), data_folder.save(trial=1)
    change = {"task_id": data_folder.add_task("plates").id} if moved else {"verdict": "fail"}
    with copies_at_every_step(data_folder.root, monkeypatch) as copies:
        data_folder.curation.change(repeat.id, EpisodeChange(**change))
    for root in copies:
        with closing(Catalog.open(root, Clock())) as catalog:
            assert next(catalog.episodes.all(repeat.task_id)) in (earlier, repeat), root


def test_a_take_that_was_replaced_in_a_crash_comes_back_when_its_replacement_fails(
    data_folder, monkeypatch
):
    earlier, file = data_folder.save(trial=1), data_folder.record(trial=1)
    with copies_at_every_step(data_folder.root, monkeypatch) as copies:
        repeat = data_folder.episodes.add(file)
    for root in copies:
        with closing(Catalog.open(root, Clock())) as catalog:
            catalog.curation.change(repeat.id, EpisodeChange(verdict="fail"))
            assert catalog.episodes.get(earlier.id) == earlier, root


def robot_with(**sources):
    size = {"width": 64, "height": 48, "fps": 30}
    cameras = {name: {"source": source, **size} for name, source in sources.items()}
    return {"capture_mode": "robot", "robot": ROBOT | {"cameras": cameras}}


def test_a_camera_keeps_its_password_when_its_correction_is_cut_short(data_folder, monkeypatch):
    projects, address = data_folder.catalog.projects, "http://ada:secret@127.0.0.1/stream"
    project = projects.create(NewProject(name="Bench", **robot_with(top=address)))
    with copies_at_every_step(data_folder.root, monkeypatch) as copies:
        projects.correct(project.id, CaptureSettings(**robot_with(side=address)))
    for root in copies:
        with closing(Catalog.open(root, Clock())) as catalog:
            sources = catalog.projects.get(project.id).settings.camera_sources
            assert sources in ({"top": address}, {"side": address}), root


def test_no_password_outlasts_its_project_when_erasing_is_cut_short(data_folder, monkeypatch):
    new = NewProject(name="Bench", **robot_with(top="http://ada:secret@127.0.0.1/stream"))
    projects = data_folder.catalog.projects
    item = projects.delete(projects.create(new).id, "Bench")
    with copies_at_every_step(data_folder.root, monkeypatch) as copies:
        data_folder.trash.erase(item.id)
    for root in copies:
        with closing(Catalog.open(root, Clock())) as catalog:
            assert catalog.trash.list().total or not [*root.glob("camera_secrets/*")], root


def test_an_interrupted_take_is_repaired_even_if_the_repair_is_interrupted(
    data_folder, monkeypatch
):
    data_folder.record(closed=False)
    with copies_at_every_step(data_folder.root, monkeypatch) as copies:
        data_folder.reopen()
    [episode] = data_folder.episodes.list(data_folder.task.id).items
    assert (episode.state, episode.discard.reason) == ("discarded", "power_lost")
    for root in copies:
        with closing(Catalog.open(root, Clock())) as catalog:
            assert contents(catalog) == contents(data_folder.catalog)
        assert sorted(path.name for path in root.glob("projects/*/*/*")) == [
            "episode_000000.mcap",
            "task.json",
        ]
