"""A dataset of which only the manifest is here, and whose takes may have no recording left."""

import shutil
import tarfile

import pytest

from tests.export.dataset.test_outdated import RELEASED
from tests.support.datasets import CountingExecutor, export, write
from tests.support.episodes import drop
from tests.support.formats import edit, read_dataset, snapshot, takes_in, write_take
from umi_daemon.export.dataset.delta import RemoteFiles
from umi_daemon.export.dataset.formats import files_by_take
from umi_daemon.export.dataset.manifest import FILE_LIST, MANIFEST, read_manifest
from umi_daemon.export.dataset.staging import files_in
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.planning.planner import plan_batch
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.episode import Archived, sidecar_path
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.files import write_json

FAILED = {"verdict": "fail"}


class Destination:
    """A folder that learns of each change from the delta alone."""

    def __init__(self, folder, **options):
        self.root, self.mirror, self.rows = folder / "remote", folder / "mirror", folder / "rows"
        self.options, self.fetched = options, []

    def fetch(self, name, path):
        self.fetched.append(name)
        shutil.copy(self.root / name, path)

    def update(self, files=(), **how):
        for name in {*files_in(self.mirror)} - {MANIFEST, FILE_LIST}:
            (self.mirror / name).unlink()
        plan, executor = plan_batch(files, ExportOptions(**self.options), **how), CountingExecutor()
        _, delta = write(
            plan, self.mirror, executor, "empty", remote=RemoteFiles(self.fetch, self.rows)
        )
        assert files or not executor.jobs
        before = {str(name): content for name, content in snapshot(self.root).items()}
        assert before.keys().isdisjoint(delta.added) and before.keys() >= {*delta.changed}
        contents = {new: before[old] for new, old in delta.moved.items()}
        contents |= {n: (self.mirror / n).read_bytes() for n in (*delta.added, *delta.changed)}
        for name, content in contents.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content)
        for name in delta.removed:
            (self.root / name).unlink()
        return delta

    def fresh_export(self, takes):
        shutil.rmtree(out := self.root.with_name("fresh"), ignore_errors=True)
        export(takes, out, **self.options)
        return snapshot(out)


def archive(take):
    source = EpisodeFile.read(take)
    archived = Archived(header=source.header, result=source.result, size_bytes=1)
    write_json(sidecar_path(take), source.sidecar.model_copy(update={"archived": archived}))
    take.unlink()


def pictures(names):
    return [name for name in names if name.endswith((".mp4", ".mcap"))]


@pytest.fixture
def takes(tmp_path):
    return [write_take(tmp_path, number, marks=[0.4]) for number in range(3)]


@pytest.mark.parametrize("dataset_format", ["lerobot-v3", "lerobot-v2.1", "mcap"])
def test_it_follows_the_reviews_of_archived_takes_and_equals_a_fresh_export(
    tmp_path, takes, dataset_format
):
    there = Destination(tmp_path, format=dataset_format, segments="loosen")
    there.update(takes[1:])
    there.update(takes[:1])  # it goes in its place, before the others
    assert snapshot(there.root) == there.fresh_export(takes)
    assert not there.update(held=takes)

    edit(takes[0], review=FAILED)
    edit(takes[1], instruction="Corrected", subtask_names=["Reach"], score=0.5)
    expected = there.fresh_export(takes)
    for take in takes:
        archive(take)
    delta = there.update(held=takes)
    assert snapshot(there.root) == expected
    assert delta.takes_changed == ["e1"]
    rewritten = ["e1.1.train.mcap", "e1.train.mcap"] * (dataset_format == "mcap")
    assert sorted(there.fetched) == pictures([*delta.added, *delta.changed]) == rewritten
    assert not there.update(held=takes[1:])


def test_a_correction_that_is_withdrawn_gives_back_the_recorded_words(tmp_path):
    take, there = write_take(tmp_path, 0, marks=[(0.3, "Reach", True)]), Destination(tmp_path)
    expected = there.fresh_export([take])
    edit(take, instruction="Corrected", subtask_names=["Grasp"])
    there.update([take])
    edit(take)
    archive(take)
    delta = there.update(held=[take])
    assert not [name for name in delta.changed if name.startswith(("data/", "videos/"))]
    assert snapshot(there.root) == expected


def test_taking_out_the_last_take_touches_no_other_and_the_very_last_leaves_nothing(
    tmp_path, takes
):
    there = Destination(tmp_path)
    there.update(takes)
    last = files_by_take(read_manifest(there.mirror))["e2"]
    delta = there.update(deleted=["e2"])
    assert (delta.removed, delta.moved, delta.added) == (sorted(last), {}, [])
    assert not [name for name in delta.changed if name.startswith(("data/", "videos/"))]
    there.update(deleted=["e0", "e1"])
    assert snapshot(there.root) == snapshot(there.mirror) == snapshot(there.rows) == {}


def test_lost_copies_of_the_rows_are_fetched_once_and_checked(tmp_path, takes):
    there = Destination(tmp_path)
    there.update(takes[:1])
    shutil.rmtree(there.rows)
    there.update(takes[1:2])
    there.update(takes[2:])
    (name,) = there.fetched
    assert snapshot(there.root) == there.fresh_export(takes)
    shutil.rmtree(there.rows)
    shutil.copy(there.root / name.replace("file-000", "file-001"), there.root / name)
    with pytest.raises(ConflictError, match=f"{name} was changed"):
        there.update(deleted=["e2"])


def test_a_flag_takes_out_no_take(tmp_path):
    takes = [write_take(tmp_path, n, 2, faults=[drop("cam_high", 1.21, 1.69)]) for n in range(2)]
    there = Destination(tmp_path)
    there.update(takes)
    archive(takes[1])
    there.options = {"skip_suspect": True, "codec": "av1"}  # which only new takes must agree with
    there.update(held=takes)
    assert takes_in(there.root) == [0, 1]


@pytest.mark.parametrize(("name", "dataset_format"), [("v3", "lerobot-v3"), ("mcap", "mcap")])
def test_one_of_the_first_release_follows_reviews_but_takes_nothing_in(
    tmp_path, name, dataset_format
):
    with tarfile.open(RELEASED) as released:
        released.extractall(tmp_path, filter="data")
    takes, there = (
        sorted(tmp_path.glob("takes/*.mcap")),
        Destination(tmp_path, format=dataset_format),
    )
    shutil.copytree((tmp_path / name).rename(there.root), there.mirror)
    with pytest.raises(ConflictError, match="another version"):
        there.update([write_take(tmp_path, 4)], held=takes)
    edit(takes[0], review=FAILED)
    edit(takes[2], instruction="Corrected")
    for take in takes:
        archive(take)
    there.update(held=takes)
    assert {entry.exporter for entry in read_manifest(there.root).entries} == {2}
    found = [(e.instruction, len(e.states), e.frames[0]) for e in read_dataset(there.root)]
    assert found == [("Take 1", 90, 100), ("Corrected", 45, 200), ("Take 3", 15, 300)]
