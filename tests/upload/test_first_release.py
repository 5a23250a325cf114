"""What the first release uploaded: a dataset and the raw files of episodes 0 and 3200."""

import json
import shutil
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.support.backpack import RAW, backpack
from tests.support.daemon import save_episode
from tests.support.destinations import at, folder_site
from umi_daemon.catalog.models import EpisodeChange
from umi_daemon.export.dataset.manifest import read_manifest
from umi_daemon.model.episode import Flag
from umi_daemon.recording.reader import read_summary
from umi_daemon.upload import work

RELEASED = Path(__file__).parents[1] / "released/v1/upload"


@pytest.fixture
def pack(tmp_path, monkeypatch):
    shutil.copytree(RELEASED / "data", tmp_path / "data")
    shutil.copytree(RELEASED / "remote", tmp_path / "remote")
    place = folder_site(tmp_path / "remote").destination().place
    shutil.copytree(RELEASED / "cursors", tmp_path / "data/uploads/cursors" / place)
    with backpack(tmp_path, monkeypatch) as pack:
        header, _ = read_summary(next(pack.root.rglob("*.mcap")))
        pack.task = pack.catalog.tasks.get(header.task_id)
        pack.old = list(pack.episodes.all(pack.task.id))
        pack.add = partial(save_episode, pack, settings=header.settings)
        [pack.dataset], [pack.raw] = pack.remote.glob("*-v3"), pack.remote.glob("*-raw")
        yield pack


def files(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def takes(dataset):
    return [entry.facts.number for entry in read_manifest(dataset).entries]


@pytest.mark.parametrize("cursor_is_lost", [False, True])
async def test_its_raw_files_verify_and_come_back_and_others_join_them(pack, cursor_is_lost):
    if cursor_is_lost:
        shutil.rmtree(pack.root / "uploads")
    episodes = [*pack.old, pack.add()]
    originals = [pack.content(episode) for episode in episodes]
    assert (await pack.upload(**RAW)).error is None
    job = await pack.archive()
    assert (job.episodes, job.notices) == (3, [])
    assert sorted(name for name in files(pack.raw) if name.endswith(".mcap")) == [
        "chunk-003/episode_003201.mcap",
        "episode_000000.mcap",
        "episode_003200.mcap",
    ]
    assert [await pack.restored(episode) for episode in episodes] == originals


async def test_its_dataset_is_rebuilt_whole_before_it_grows(pack, monkeypatch):
    monkeypatch.setattr(work, "BATCH_EPISODES", 1)
    raw_files, old = files(pack.raw), files(pack.dataset)
    job = await pack.upload(episodes=[pack.add().id])
    assert (job.error, job.episodes, job.notices[0].code) == (None, 3, "remote_rebuilt")
    assert takes(pack.dataset) == [0, 3200, 3201]
    assert files(pack.dataset)["meta/umi_export.json.gz"] != old["meta/umi_export.json.gz"]
    frames = json.loads((pack.dataset / "meta/info.json").read_text())["total_frames"]
    assert pq.read_table(pack.dataset / "data")["index"].to_pylist() == list(range(frames))
    assert pack.states() == ["uploaded"] * 3
    assert files(pack.raw) == raw_files
    assert (await pack.upload()).notices == []


async def test_a_rebuild_leaves_no_file_of_a_take_that_has_failed_since(pack):
    pack.episodes.change(pack.old[0].id, EpisodeChange(review={"verdict": "fail"}))
    await pack.upload()
    assert takes(pack.dataset) == [3200]
    assert not list(pack.dataset.rglob("file-001.*"))
    assert [copy.format for copy in pack.episodes.get(pack.old[0].id).copies] == ["raw"]


async def test_a_rebuild_fetches_what_is_archived_and_leaves_out_what_is_deleted(pack):
    await pack.archive()
    pack.episodes.delete(pack.old[0].id)
    pack.add()
    job = await pack.upload()
    assert (job.error, dict(job.changes)) == (None, {"added": 1, "updated": 1, "removed": 1})
    assert takes(pack.dataset) == [3200, 3201]
    assert pack.states() == ["archived", "uploaded"]
    assert (pack.raw / "deleted.txt").read_text().split() == [pack.old[0].id]


@pytest.mark.parametrize("loss", ["copy lost", "damaged"])
async def test_its_dataset_is_not_rebuilt_where_a_recording_is_gone(pack, loss):
    before, gone = files(pack.dataset), pack.old[1]
    if loss == "damaged":
        pack.episodes.path(gone.id).write_bytes(b"rot")
    else:
        await pack.archive(episodes=[gone.id])
        (pack.raw / "episode_003200.mcap").unlink()
    job = await pack.upload(skip_blocked=True)
    assert job.error is None and "cannot_rebuild" in [notice.code for notice in job.notices]
    pack.add()
    error = (await pack.upload(skip_blocked=True)).error
    assert error.code == "cannot_rebuild" and "3200" in error.message
    assert files(pack.dataset) == before


async def test_its_dataset_follows_reviews_even_where_it_is_the_only_copy(pack):
    failed, only_there = pack.old
    video = "videos/observation.images.cam/chunk-000/file-00{}.mp4".format
    kept = files(pack.dataset)[video(1)]
    pack.episodes.withdraw_copy(only_there.id, *(c for c in only_there.copies if c.format == "raw"))
    await pack.archive(episodes=[only_there.id], confirmed=True)
    pack.episodes.change(failed.id, EpisodeChange(verdict="fail"))
    pack.episodes.change(only_there.id, EpisodeChange(instruction="Unstack them"))
    assert (await pack.upload()).error is None
    assert takes(pack.dataset) == [3200]
    assert {n: c for n, c in files(pack.dataset).items() if n.endswith(".mp4")} == {video(0): kept}
    assert pq.read_table(pack.dataset / "meta/tasks.parquet")["task"].to_pylist() == [
        "Unstack them"
    ]
    assert json.loads((pack.raw / "episode_000000.json").read_text())["review"]["verdict"] == "fail"


@pytest.mark.parametrize("other", ["given up", "here"])
async def test_a_take_that_is_set_aside_returns_unless_the_dataset_was_rebuilt(pack, other):
    def videos():
        return {n: c for n, c in files(pack.dataset).items() if ".mp4" in n}

    before = videos()
    for episode in pack.old[: 2 if other == "given up" else 1]:
        pack.episodes.withdraw_copy(episode.id, *(c for c in episode.copies if c.format == "raw"))
        await pack.archive(episodes=[episode.id], confirmed=True)
    for verdict in ("fail", None):
        pack.episodes.change(pack.old[0].id, EpisodeChange(verdict=verdict))
        job = await pack.upload()
        assert job.error is None
    if other == "given up":
        assert (takes(pack.dataset), videos()) == ([0, 3200], before)
    else:
        assert (takes(pack.dataset), job.notices[0].code) == ([3200], "cannot_return")
        assert before[min(before)] in videos().values()


async def test_a_rebuild_keeps_a_flagged_take_that_it_had(pack):
    for episode in [pack.old[0], pack.add()]:
        pack.episodes.add_flags(episode.id, [Flag(code="pose_jump", detail="Found later")])
    assert (await pack.upload(skip_suspect=True)).error is None
    assert takes(pack.dataset) == [0, 3200]


async def test_an_upload_that_it_left_unfinished_is_finished(pack):
    whole, cursors = files(pack.dataset), next((pack.root / "uploads/cursors").iterdir())
    after = json.loads(whole.pop("umi_upload.json"))
    (pack.dataset / "umi_upload.json").unlink()
    cursor = cursors / pack.dataset.name
    shutil.copytree(pack.dataset, cursor / "dataset")
    (pack.dataset / "meta/info.json").unlink()
    (cursor / "parcel.json").write_text(json.dumps({"before": [], "after": after, "files": {}}))
    assert (await pack.upload(trim_idle=True)).error.code == "cannot_append"  # so, no rebuild
    now = files(pack.dataset)
    assert (json.loads(now.pop("umi_upload.json")), now) == (after, whole)


async def test_no_record_names_a_dataset_that_is_about_to_be_rebuilt(pack):
    formats = set()

    def look(stage):
        if stage == "transcoding":
            formats.update(copy.format for copy in pack.episodes.get(pack.old[1].id).copies)

    pack.meanwhile = look
    await pack.upload()
    assert formats == {"raw"}


async def test_a_rebuild_does_not_change_the_options(pack):
    before = files(pack.dataset)
    assert (await pack.upload(trim_idle=True)).error.code == "cannot_append"
    assert files(pack.dataset) == before


@at("huggingface")
async def test_a_file_with_a_camera_password_goes_only_if_asked_and_never_in_public(pack, site):
    [file] = (RELEASED / "with_password").iterdir()
    folder = pack.episodes.path(pack.old[0].id).parent
    named = {"episodes": [pack.episodes.add(Path(shutil.copy(file, folder))).id]}
    pack.use(site)
    assert (
        "may hold a camera's password"
        in (await pack.archive(**named, destination="store")).error.message
    )
    pack.use(site, private=False)
    assert (await pack.upload(**named, **RAW)).error.code == "raw_holds_secret"
    assert not site.hub.blobs
    pack.use(site)
    job = await pack.upload(**named, **RAW)
    assert (job.error, job.notices[0].code) == (None, "raw_holds_secret")
    assert (await pack.archive(**named)).episodes == 1
