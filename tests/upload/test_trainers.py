"""A trainer's dataset at a destination is what a fresh export for that trainer would be."""

import asyncio
import gzip
import json
import shutil
import threading
from types import SimpleNamespace

import pytest

from tests.support.daemon import save_episode
from tests.support.destinations import at
from tests.support.episodes import MEASURED, drop
from tests.support.pools import ThreadPool
from tests.upload.test_following import change, cut_off, export_of, recordings, there
from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.manifest import FILE_LIST, MANIFEST, read_manifest
from umi_daemon.jobs.models import Upload
from umi_daemon.model.settings import Trainer
from umi_daemon.upload import work
from umi_daemon.upload.kinds.folder import Folder

TINY = {"cameras": ["right_wrist"], "size": "32x32"}
UMI = {"trainer": "umi", **TINY}
STORE = "dataset.zarr.zip"


def save(pack, seconds=1.1, **options):
    return save_episode(pack, seconds=seconds, marks=[0.5], cameras=MEASURED, **options)


async def follows(pack, trainer, source=None, **fields):
    """Uploads, compares with a fresh export of `source`, and returns added, updated and removed."""
    job = await pack.upload(trainer=trainer, **TINY, **fields)
    assert job.error is None
    found = there(pack, job.locations[-1])[0]
    fresh = dict(export_of(pack, source or recordings(pack), trainer=trainer, **TINY))
    if trainer == "umi":  # each episode's pictures are there too, and so its two lists name them
        pictures = [name for name in found if name.startswith("pictures/")]
        assert len(pictures) == len(read_manifest(pack.remote / job.locations[-1]).entries)
        assert sorted(found[FILE_LIST].decode().split()) == sorted(
            [*fresh[FILE_LIST].decode().split(), *pictures]
        )
        theirs, ours = (json.loads(gzip.decompress(each[MANIFEST])) for each in (found, fresh))
        for name in pictures:
            del theirs["fingerprints"][name]
        assert theirs == ours
        fresh |= {name: found[name] for name in (*pictures, FILE_LIST, MANIFEST)}
    assert sorted(found) == sorted(fresh)
    assert [name for name in fresh if found[name] != fresh[name]] == []
    assert pictures_kept(pack) == []
    return job.changes.added, job.changes.updated, job.changes.removed


def pictures_kept(pack, *suffixes):
    kept = (pack.root / "uploads").rglob("*")
    return [path.name for path in kept if path.suffix in (suffixes or (".zip", ".mp4"))]


@pytest.mark.parametrize("trainer", Trainer)
async def test_it_follows_new_takes_reviews_deletions_and_archiving(pack, trainer):
    first = save(pack)
    assert await follows(pack, trainer) == (1, 0, 0)
    second = save(pack, 1.2)
    assert (await cut_off(pack, 2, trainer=trainer, **TINY)).error
    assert await follows(pack, trainer) == (1, 0, 0)
    change(pack, second, subtask_names=["reach", "放下"], verdict="pass")
    assert await follows(pack, trainer) == (0, 1, 0)
    item = pack.episodes.delete(first.id)
    assert await follows(pack, trainer) == (0, 0, 1)
    pack.trash.restore(item.id)
    raw, location = (await pack.upload(trainer=trainer, archive=True, **TINY)).locations
    assert pack.states() == ["archived"] * 2 and location.endswith(f"-for-{trainer}")
    shutil.rmtree(pack.root / "uploads")
    change(pack, first, verdict="fail")
    assert await follows(pack, trainer, pack.remote / raw) == (0, 0, 1)


@pytest.mark.parametrize("trainer", Trainer)
async def test_a_take_with_no_raw_file_is_set_aside_and_returns(pack, trainer):
    first, _ = save(pack), save(pack, 1.2)
    [location] = (await pack.upload(trainer=trainer, **TINY)).locations
    whole = there(pack, location)
    await pack.archive(episodes=[first.id], confirmed=True)
    change(pack, first, verdict="fail")
    assert await follows(pack, trainer) == (0, 0, 1)
    assert {name.split("/")[1] for name in there(pack, location)[1]} == {first.id}
    change(pack, first, verdict=None)
    assert (await pack.upload(trainer=trainer, **TINY)).changes.added == 1
    assert there(pack, location) == whole


async def test_other_options_are_refused_even_with_no_new_take_but_reviews_still_follow(pack):
    first, _ = save(pack, 0.4), save(pack, 0.4)
    [location] = (await pack.upload(trainer="lerobot", hands="right", **TINY)).locations
    change(pack, first, verdict="fail")
    error = (await pack.upload(trainer="lerobot", **TINY)).error
    assert error.code == "cannot_append" and "hands is right there, but both now" in error.message
    assert location in error.message and "cursors" not in error.message
    assert len(read_manifest(pack.remote / location).entries) == 1


@pytest.mark.long
@pytest.mark.parametrize("trainer", Trainer)
async def test_no_interruption_loses_a_take_on_its_way_aside_or_back(pack, trainer):
    first, _ = save(pack), save(pack, 1.2)
    options = {"trainer": trainer, **TINY}
    [location] = (await pack.upload(**options)).locations
    whole = there(pack, location)
    await pack.archive(episodes=[first.id], confirmed=True)
    for steps in range(1, 70, 6):
        for verdict in ("fail", None):
            change(pack, first, verdict=verdict)
            job = await cut_off(pack, steps, **options)
        assert (await pack.upload(**options)).error is None
        assert there(pack, location) == whole, steps
    assert job.error is None


@at("huggingface")
async def test_each_has_a_location_of_its_own_with_the_tag_of_its_format(pack, site):
    pack.use(site)
    save(pack)
    tags = {}
    for trainer in (None, *Trainer):
        [location] = (await pack.upload(trainer=trainer, **TINY)).locations
        tags[location.split("-", 3)[3]] = list(site.repo(location).tags)
    assert tags == {
        "lerobot-v3": ["v3.0"],
        "for-lerobot": ["v3.0"],
        "for-umi": [],
        "for-groot": ["v2.1"],
    }


async def test_an_archived_take_is_fetched_for_a_trainer_that_lacks_its_dead_camera(pack):
    episode = save(pack, faults=[drop("left_tactile_left")])
    pack.episodes.set_used(episode.id, 0)
    await pack.upload(raw=True, dataset=False, archive=True)
    assert (await pack.upload()).changes.added == 0
    assert (await pack.upload(**UMI)).changes.added == 1


async def test_the_single_file_is_sent_once_and_not_for_new_labels(pack, monkeypatch):
    first, _ = save(pack), save(pack)
    sent, put = [], Folder.put
    monkeypatch.setattr(work, "BATCH_EPISODES", 1)
    monkeypatch.setattr(Folder, "put", lambda s, files, a: sent.extend(files) or put(s, files, a))
    await pack.upload(**UMI)
    change(pack, first, score=0.5)
    assert (await pack.upload(**UMI)).changes.updated == 1
    assert [file.name for file in sent if file.name.endswith(".zip")] == [STORE]


async def test_a_failed_upload_leaves_the_single_file_neither_here_nor_staged_there(pack):
    save(pack)
    [location] = (await pack.upload(**UMI)).locations
    before, second = there(pack, location), save(pack)
    assert (await cut_off(pack, 3, **UMI)).error
    assert (pack.remote / location / "umi_staging" / STORE).exists()
    assert pictures_kept(pack, ".zip") == []
    pack.episodes.delete(second.id)
    assert ((await pack.upload(**UMI)).error, there(pack, location)) == (None, before)


async def test_a_cancelled_upload_does_not_keep_it_either(pack, monkeypatch):
    save(pack)
    sending = threading.Event()

    def endless(self, files, advance):
        sending.set()
        while True:
            advance(0)

    monkeypatch.setattr(Folder, "put", endless)
    monkeypatch.setattr(pack, "call", ThreadPool().call)
    job = await pack.uploads.start(pack.task.id, Upload(destination="store", **UMI))
    await asyncio.to_thread(sending.wait, 20)
    assert pictures_kept(pack, ".zip") == [STORE]
    await pack.runner.cancel(job.id)
    assert pictures_kept(pack, ".zip") == []


@pytest.mark.parametrize("full", ["from the start", "meanwhile", "of cached videos"])
async def test_with_no_room_for_the_single_file_the_dataset_stays_as_it_was(
    pack, monkeypatch, full
):
    save(pack)
    [location] = (await pack.upload(**UMI)).locations
    before, stages = there(pack, location), []
    save(pack)
    (old := pack.exporter.cache.folder / "old").mkdir()
    disk = SimpleNamespace(spare={"meanwhile": 1e9}.get(full, -1e6))
    if full == "of cached videos":
        (old / "video.mp4").write_bytes(bytes(2_000_000))

    def meanwhile(stage):
        stages.append(stage)
        if (full, stage) == ("meanwhile", "writing"):
            disk.spare = -1

    pack.meanwhile = meanwhile
    monkeypatch.setattr(Cache, "spare_bytes", lambda *_: disk.spare + 2e6 * (not old.exists()))
    job = await pack.upload(**UMI)
    if full == "of cached videos":
        assert (job.error, pack.states()) == (None, ["uploaded"] * 2)
        return
    assert job.error.code == "no_room" and "upload only the raw files" in job.error.message
    assert (there(pack, location), pack.states()) == (before, ["uploaded", "ready"])
    assert ("transcoding" in stages, pictures_kept(pack)) == (full == "meanwhile", [])
    disk.spare = 1e9
    pack.meanwhile = stages.append
    assert await follows(pack, "umi") == (1, 0, 0)
