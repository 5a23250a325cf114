"""No episode is called uploaded, or archived, on the strength of a copy that is not there."""

import json
import shutil
from contextlib import closing

import pytest

from tests.support.backpack import ONE_CAMERA, RAW, backpack, save_small
from tests.support.daemon import save_episode
from tests.support.episodes import lose_tracking
from umi_daemon.catalog.models import EpisodeChange
from umi_daemon.export.dataset.manifest import read_manifest
from umi_daemon.export.latency.consensus import Consensus
from umi_daemon.jobs.models import Upload
from umi_daemon.jobs.selection import precheck_id
from umi_daemon.model.errors import UmiError


@pytest.fixture
def pack(tmp_path, monkeypatch):
    with backpack(tmp_path, monkeypatch) as pack:
        yield pack


@pytest.mark.parametrize("form", [RAW, {}], ids=["raw", "dataset"])
async def test_an_upload_finds_out_that_the_destination_was_emptied(pack, form):
    save_small(pack)
    second = save_small(pack)
    await pack.upload(**form)
    shutil.rmtree(pack.remote)
    job = await pack.upload(episodes=[second.id], **form)
    assert pack.states() == ["ready", "uploaded"]
    assert (job.episodes, job.notices[0].code) == (1, "remote_copy_missing")
    assert len([*pack.remote.rglob("*.mcap"), *pack.remote.rglob("*.mp4")]) == 1


async def test_nothing_is_archived_for_a_dataset_whose_video_is_damaged(pack):
    save_small(pack)
    await pack.upload()
    [video] = pack.remote.rglob("*.mp4")
    sound = video.read_bytes()
    video.write_bytes(sound[::-1])
    for archive in (True, False):
        assert video.name in (await pack.upload(archive=archive)).error.message
        assert pack.states() == ["ready"]
    video.write_bytes(sound)
    await pack.upload(archive=True)
    assert pack.states() == ["archived"]


async def test_a_dataset_that_lost_its_manifest_is_not_written_over(pack):
    save_small(pack)
    await pack.upload(archive=True)
    next(pack.remote.rglob("umi_upload.json")).unlink()
    before = {path: path.read_bytes() for path in pack.remote.rglob("*") if path.is_file()}
    save_small(pack)
    assert (await pack.upload()).error.code == "remote_dataset_changed"
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("form", [RAW, {}], ids=["raw", "dataset"])
async def test_deleting_an_episode_on_its_way_costs_no_other(pack, form):
    redone = save_small(pack)
    save_small(pack)

    def delete(stage):
        if stage not in ("connecting", "downloading") and len(pack.states()) == 2:
            pack.episodes.delete(redone.id)

    pack.meanwhile = delete
    assert (await pack.upload(**form)).error is None
    assert pack.states() == ["uploaded"]


async def test_a_take_may_give_the_dataset_several_episodes_or_none(pack):
    save_episode(pack, seconds=3.2, faults=[lose_tracking("left_tracker", 1.3, 1.8)])
    save_episode(pack, seconds=1.5, faults=[lose_tracking("left_tracker", 0.5, 1.0)])
    for archive in (False, True):
        job = await pack.upload(archive=archive, **ONE_CAMERA)
        assert (job.error, job.episodes) == (None, 1)  # its place in the dataset, then its raw file
    assert pack.states() == ["archived", "ready"]
    save_episode(pack)
    await pack.upload(**ONE_CAMERA)
    assert json.loads(next(pack.remote.rglob("info.json")).read_text())["total_episodes"] == 3
    assert pack.states() == ["archived", "ready", "uploaded"]


async def test_a_dataset_is_rebuilt_when_a_latency_estimate_has_moved_far(pack, monkeypatch):
    def latencies_ms():
        manifest = read_manifest(next(pack.remote.iterdir()))
        return [manifest.setups[e.setup].cameras["left_wrist"].latency.ms for e in manifest.entries]

    monkeypatch.setattr(Consensus, "for_take", lambda agreed, _: agreed.ms)
    for ms, rebuilt, expected_ms in [(40, 0, [40]), (43, 0, [40, 40]), (80, 1, [80, 80, 80])]:
        monkeypatch.setattr(Consensus, "of", lambda _, ms=ms: Consensus(ms, settled=True))
        save_episode(pack)
        codes = [notice.code for notice in (await pack.upload(**ONE_CAMERA)).notices]
        assert (codes.count("remote_rebuilt"), latencies_ms()) == (rebuilt, expected_ms)


async def test_an_upload_holds_what_its_precheck_promised(pack):
    episode = save_small(pack)
    request = Upload(destination="store", precheck_id=precheck_id([episode], Upload()))
    async with pack.uploads.locations.turns[pack.task.id]:
        job = await pack.uploads.start(pack.task.id, request)
        save_small(pack)
    assert (await pack.ended(job)).error is None
    assert pack.states() == ["uploaded", "ready"]
    with pytest.raises(UmiError, match="changed since the pre-check"):
        await pack.uploads.start(pack.task.id, request)
    async with pack.uploads.locations.turns[pack.task.id]:
        named = request.model_copy(update={"episodes": [episode.id]})
        job = await pack.uploads.start(pack.task.id, named)
        pack.episodes.change(episode.id, EpisodeChange(instruction="Unstack them"))
    assert (await pack.ended(job)).error.code == "precheck_outdated"


async def test_a_cloned_backpack_does_not_write_over_the_raw_files_of_its_twin(pack, tmp_path):
    shutil.copytree(pack.root / "projects", tmp_path / "backup")
    pack.save()
    await pack.upload(archive=True, **RAW)
    [only_copy] = pack.remote.rglob("*.mcap")
    content = only_copy.read_bytes()
    shutil.rmtree(pack.root / "projects")
    shutil.copytree(tmp_path / "backup", pack.root / "projects")
    pack.reopen(rebuild=True)
    pack.uploads._catalog = pack.catalog
    with closing(pack.catalog):
        assert pack.save().number == 0
        assert (await pack.upload(**RAW)).error.code == "remote_name_taken"
        assert pack.states() == ["ready"]
    assert only_copy.read_bytes() == content


async def test_nothing_is_archived_for_a_dataset_that_lost_its_metadata(pack):
    save_small(pack)
    await pack.upload()
    next(pack.remote.rglob("info.json")).unlink()
    assert "meta/info.json" in (await pack.upload(archive=True)).error.message
    assert pack.states() == ["uploaded"]


async def test_a_file_that_rots_here_does_not_replace_its_sound_copy(pack):
    episode = pack.save()
    file = pack.episodes.path(episode.id)
    sound = file.read_bytes()
    await pack.upload(**RAW)
    middle = len(sound) // 2
    file.write_bytes(sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :])
    assert "file here is damaged" in (await pack.upload(archive=True, **RAW)).error.message
    assert "file here is damaged" in (await pack.archive()).error.message
    await pack.archive(episodes=[episode.id], confirmed=True)
    await pack.ended(await pack.archives.restore(episode.id))
    assert file.read_bytes() == sound
