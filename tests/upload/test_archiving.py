"""Archiving looks at the destination, and keeps each episode that it cannot find there."""

import shutil
import threading

import pytest

from tests.support.backpack import RAW, backpack
from tests.support.daemon import save_episode
from tests.support.destinations import folder_site
from umi_daemon.jobs.records import Upload
from umi_daemon.model.errors import UmiError


@pytest.fixture
def pack(tmp_path, monkeypatch):
    with backpack(tmp_path, monkeypatch) as pack:
        yield pack


@pytest.mark.parametrize(("form", "suffix"), [(RAW, ".mcap"), ({}, ".mp4")], ids=["raw", "dataset"])
async def test_an_episode_whose_copy_has_changed_stays_and_the_others_go(pack, site, form, suffix):
    pack.uploads.destinations.save(site.destination())
    for _ in range(2):
        save_episode(pack)
        [location] = (await pack.upload(**form)).locations
    name = min(name for name in site.files(location) if name.endswith(suffix))
    site.overwrite(location, name, site.files(location)[name][::-1])
    job = await pack.archive()
    assert (job.error.code, job.episodes) == ("copy_not_verified", 1)
    assert f"episode 0. store: {location}/{name} is missing or damaged" in job.error.message
    assert pack.states() == ["ready", "archived"]


@pytest.mark.parametrize(
    ("form", "gone"),
    [(RAW, "*.mcap"), (RAW, "*.sha256"), ({}, "*.mp4"), ({}, "umi_upload.json")],
)
async def test_an_episode_whose_copy_is_gone_stays(pack, form, gone):
    episode = save_episode(pack)
    await pack.upload(**form)
    next(pack.remote.rglob(gone)).unlink()
    with pytest.raises(UmiError, match="missing or damaged"):
        await pack.archives.archive_one(episode.id, confirmed=False)
    assert pack.states() == ["ready"]


async def test_a_dataset_does_not_stand_in_for_a_lost_raw_copy_which_is_sent_again(pack):
    episode = save_episode(pack)
    await pack.upload(raw=True)
    next(pack.remote.rglob("*.mcap")).unlink()
    assert (await pack.archive()).error.code == "copy_not_verified"
    await pack.upload(raw=True)
    assert (await pack.archives.archive_one(episode.id, confirmed=False)).state == "archived"
    assert (await pack.ended(await pack.archives.restore(episode.id))).error is None


@pytest.mark.parametrize("site", ["ftp"], indirect=True)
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
    await pack.upload(**RAW)
    ready = pack.save()
    shutil.rmtree(pack.remote)
    await pack.archive(episodes=[uploaded.id, ready.id], confirmed=True)
    assert pack.states() == ["ready", "archived"]


async def test_no_file_is_taken_from_under_an_upload(pack):
    save_episode(pack)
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
