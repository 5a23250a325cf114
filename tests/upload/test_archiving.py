"""No way of archiving deletes a file that cannot be restored, unless it is given up by name."""

import json
import shutil
import threading

import pytest

from tests.support.backpack import RAW, save_small
from tests.support.destinations import at, folder_site
from umi_daemon.catalog.models import EpisodeChange, ProjectChange
from umi_daemon.jobs.models import Archiving, Upload
from umi_daemon.model.episode import RemoteCopy
from umi_daemon.model.errors import UmiError

WAYS = {
    "task": lambda pack, episode: pack.archive(),
    "named": lambda pack, episode: pack.archive(episodes=[episode.id]),
    "confirmed_but_unnamed": lambda pack, episode: pack.archive(confirmed=True),
    "episode": lambda pack, episode: pack.archives.archive_one(episode.id, Archiving()),
    "upload": lambda pack, episode: pack.upload(archive=True),
}


def in_a_dataset(pack):
    """An episode whose record has only a dataset, with no need to export one."""
    copy = RemoteCopy(destination="store", format="lerobot-v3", location="cups-lerobot-v3")
    return pack.episodes.add_copy(pack.save().id, copy)


@pytest.mark.parametrize("way", WAYS)
async def test_an_episode_that_only_a_dataset_has_comes_back_after_archiving(pack, way):
    if way in ("task", "upload"):
        episode = save_small(pack)
        await pack.upload()
    else:
        episode = in_a_dataset(pack)
    original = pack.content(episode)
    await WAYS[way](pack, episode)
    assert pack.states() == ["archived"]
    assert await pack.restored(episode) == original


@at("folder", "s3", "modelscope")
async def test_a_copy_that_has_changed_is_sent_again_first(pack, site):
    pack.use(site)
    episode, _ = pack.save(), pack.save()
    original = pack.content(episode)
    [location] = (await pack.upload(**RAW)).locations
    site.overwrite(location, "episode_000000.mcap", original[::-1])
    job = await pack.archive()
    assert (job.error, job.episodes, job.notices[0].code) == (None, 2, "remote_copy_missing")
    assert await pack.restored(episode) == original


@pytest.mark.parametrize("gone", ["*.mcap", "*.sha256", "*.json"])
async def test_what_is_gone_of_a_copy_is_sent_again_first(pack, gone):
    episode = pack.save()
    await pack.upload(**RAW)
    lost = next(pack.remote.rglob(gone))
    content = lost.read_bytes()
    lost.unlink()
    assert (await pack.archives.archive_one(episode.id, Archiving())).state == "archived"
    assert lost.read_bytes() == content


async def test_a_dataset_does_not_stand_in_for_a_raw_copy_that_was_struck(pack):
    episode = in_a_dataset(pack)
    original = pack.content(episode)
    await pack.upload(**RAW)
    copy = next(pack.remote.rglob("*.mcap"))
    copy.write_bytes(b"rot")
    (obstacle := copy.with_suffix(".mcap.part")).mkdir()
    assert (await pack.archive()).error.code == "copy_not_verified"
    assert pack.episodes.get(episode.id).copies == episode.copies
    obstacle.rmdir()
    await pack.archive()
    assert await pack.restored(episode) == original


async def test_the_copy_has_the_review_that_was_made_while_it_was_on_its_way(pack):
    episode = in_a_dataset(pack)
    failed = EpisodeChange(review={"verdict": "fail"})
    pack.meanwhile = lambda stage: stage == "uploading" and pack.episodes.change(episode.id, failed)
    await pack.archive()
    assert json.loads(next(pack.remote.rglob("*.json")).read_text())["review"]["verdict"] == "fail"


async def test_a_ready_episode_is_archived_only_by_name_and_needs_a_destination(pack):
    episode = pack.save()
    original = pack.content(episode)
    with pytest.raises(UmiError, match="no destination to send one to"):
        await pack.archive(episodes=[episode.id])
    pack.catalog.projects.change(pack.project.id, ProjectChange(destination="store"))
    assert (await pack.archive()).episodes == 0
    await pack.archive(episodes=[episode.id])
    assert await pack.restored(episode) == original


async def test_an_episode_whose_destination_was_removed_needs_another(pack, tmp_path):
    pack.save()
    await pack.upload(**RAW)
    pack.uploads.destinations.remove("store")
    pack.use(folder_site(tmp_path / "usb"), name="usb")
    assert "was removed" in (await pack.archive()).error.message
    assert (await pack.archive(destination="usb")).episodes == 1
    assert list((tmp_path / "usb").rglob("*.mcap"))


async def test_a_file_that_can_no_longer_be_read_stays(pack):
    damaged, _ = in_a_dataset(pack), in_a_dataset(pack)
    pack.episodes.path(damaged.id).write_bytes(b"rot")
    job = await pack.archive()
    assert (job.error.code, job.episodes) == ("copy_not_verified", 1)
    assert pack.states() == ["uploaded", "archived"]


@at("huggingface", "modelscope")
async def test_archiving_publishes_no_raw_file(pack, site):
    pack.use(site, private=False)
    save_small(pack)
    raw, dataset = (await pack.upload(archive=True)).locations
    assert (site.repo(raw).private, site.repo(dataset).private) == (True, False)
    site.repo(raw).private = False
    in_a_dataset(pack)
    assert f"{raw} is public" in (await pack.archive()).error.message
    assert "episode_000001.mcap" not in site.files(raw)
    await pack.upload(**RAW)
    assert (await pack.archive()).episodes == 1


@at("huggingface")
@pytest.mark.parametrize("form", [RAW, {}], ids=["raw", "dataset"])
async def test_a_destination_set_to_private_adds_nothing_to_a_public_repository(pack, site, form):
    pack.use(site, private=False)
    save_small(pack)
    [location] = (await pack.upload(**form)).locations
    published = dict(site.files(location))
    pack.use(site, private=True)
    save_small(pack)
    assert f"{location} is public" in (await pack.upload(**form)).error.message
    assert site.files(location) == published


async def test_giving_up_a_raw_file_sends_nothing_and_is_logged(pack, caplog):
    first, second, _ = (in_a_dataset(pack) for _ in range(3))
    await pack.archive(episodes=[first.id], confirmed=True)
    await pack.archives.archive_one(second.id, Archiving(confirmed=True))
    assert pack.states() == ["archived", "archived", "uploaded"]
    assert not pack.remote.exists()
    for episode in (first, second):
        assert f"Gave up the raw file of episode {episode.number} ({episode.id})" in caplog.text


@at("ftp")
async def test_a_destination_that_cannot_be_asked_proves_nothing_either_way(pack, site, tmp_path):
    pack.uploads.destinations.save(site.destination())
    pack.uploads.destinations.save(folder_site(tmp_path / "usb").destination(name="usb"))
    once, twice = pack.save(), pack.save()
    await pack.upload(**RAW)
    await pack.upload(destination="usb", episodes=[twice.id], **RAW)
    pack.uploads.destinations.save(site.destination(password="outdated"))
    assert "refused the login" in (await pack.archive(confirmed=True)).error.message
    assert pack.states() == ["uploaded", "archived"]
    assert (await pack.archive(episodes=[once.id], confirmed=True)).episodes == 1


async def test_confirming_the_loss_of_a_ready_episode_gives_up_no_uploaded_one(pack):
    uploaded = pack.save()
    original = pack.content(uploaded)
    await pack.upload(**RAW)
    ready = pack.save()
    shutil.rmtree(pack.remote)
    await pack.archive(episodes=[uploaded.id, ready.id], confirmed=True)
    assert pack.states() == ["archived", "archived"]
    assert await pack.restored(uploaded) == original


async def test_no_file_is_taken_from_under_an_upload(pack):
    save_small(pack)
    await pack.upload()
    go_on = threading.Event()
    pack.meanwhile = lambda stage: stage == "connecting" and go_on.wait()
    job = await pack.uploads.start(pack.task.id, Upload(destination="store", **RAW))
    try:
        with pytest.raises(UmiError, match="being uploaded"):
            await pack.archive()
    finally:
        go_on.set()
    assert (await pack.ended(job)).episodes == 1
