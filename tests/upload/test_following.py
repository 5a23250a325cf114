"""After an upload, the copies say what a fresh export would."""

import json
import shutil
from uuid import uuid4

import pytest

from tests.support.backpack import ONE_CAMERA, RAW, save_small
from tests.support.daemon import save_episode
from tests.support.destinations import at, folder_site
from tests.upload.test_remote_dataset import kill_after
from umi_daemon.catalog.models import EpisodeChange, TaskChange
from umi_daemon.export.dataset.manifest import read_manifest
from umi_daemon.export.dataset.write import write_dataset
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.planning import take as take_planning
from umi_daemon.export.planning.planner import plan_export
from umi_daemon.export.sources import find_episode_files
from umi_daemon.jobs.models import Upload
from umi_daemon.jobs.selection import precheck_id
from umi_daemon.model.episode import Flag, Sidecar
from umi_daemon.model.errors import UmiError
from umi_daemon.model.files import write_json
from umi_daemon.upload import work
from umi_daemon.upload.kinds.folder import Folder
from umi_daemon.upload.order import Take
from umi_daemon.upload.transfer import Transfer


@pytest.fixture
def moved(monkeypatch):
    """The names of the files whose content went to a folder, or was downloaded from it."""
    names, put, fetch = [], Folder.put, Transfer.fetch

    def noting_put(self, files, advance):
        names.extend(file.name.removeprefix("umi_staging/") for file in files)
        put(self, files, advance)

    monkeypatch.setattr(Folder, "put", noting_put)
    monkeypatch.setattr(Transfer, "fetch", lambda s, n, out: names.append(n) or fetch(s, n, out))
    return names


def large(names):
    return [name for name in names if name.endswith((".mp4", ".mcap"))]


def saved(pack, count):
    """Each of another length, so that no two have the same video."""
    return [save_small(pack, seconds=1.1 + 0.1 * n, marks=[0.2]) for n in range(count)]


async def cut_off(pack, steps, **fields):
    with pytest.MonkeyPatch.context() as patch:
        kill_after(steps, patch, UmiError("cut", "The connection is cut"))
        return await pack.upload(**fields)


def change(pack, episode, **fields):
    pack.episodes.change(episode.id, EpisodeChange(**fields))


def recordings(pack):
    return pack.root / "projects" / pack.project.id / pack.task.id


def export_of(pack, source, **options):
    out, options = pack.root.parent / uuid4().hex, ExportOptions(**options)
    plan = plan_export(find_episode_files([source]), options, pack.exporter.latencies(out))
    write_dataset(plan, out, pack.exporter.preparer())
    return folder_site(out).files("")


async def follows(pack, source=None, site=None, **options):
    """Uploads, compares with a fresh export of `source`, and returns added, updated and removed."""
    job = await pack.upload(**options)
    assert job.error is None
    there = dict((site or folder_site(pack.remote)).files(job.locations[-1]))
    del there["umi_upload.json"]
    shaping = {key: options[key] for key in options.keys() & ExportOptions.model_fields.keys()}
    fresh = export_of(pack, source or recordings(pack), **shaping)
    assert sorted(there) == sorted(fresh)
    assert [name for name in fresh if there[name] != fresh[name]] == []
    return job.changes.added, job.changes.updated, job.changes.removed


def numbers_in(pack):
    return [entry.facts.number for entry in read_manifest(next(pack.remote.glob("*-v3"))).entries]


def codes(job):
    return [notice.code for notice in job.notices]


@pytest.mark.parametrize("format", ["lerobot-v3", "lerobot-v2.1", "mcap"])
async def test_a_dataset_follows_reviews_and_deletions_both_ways(pack, moved, format):
    first, second, _ = saved(pack, 3)
    assert await follows(pack, format=format) == (3, 0, 0)
    moved.clear()
    change(pack, first, verdict="fail")
    item = pack.episodes.delete(second.id)
    assert await follows(pack, format=format) == (0, 0, 2)
    assert (large(moved), pack.states()) == ([], ["ready", "uploaded"])
    change(pack, first, verdict="pass")
    pack.trash.restore(item.id)
    assert pack.states() == ["ready", "ready", "uploaded"]
    assert await follows(pack, format=format) == (2, 0, 0)
    assert (len(large(moved)), pack.states()) == (2, ["uploaded"] * 3)


async def test_a_dataset_follows_edits_and_nothing_else_moves(pack, moved):
    first, second = saved(pack, 2)
    await pack.upload()
    for episode, edit, rows in [
        (second, {"instruction": "叠好"}, ["data/chunk-000/file-001.parquet"]),
        (first, {"score": 0.5}, []),
        (first, {"subtask_names": ["reach"]}, []),
    ]:
        moved.clear()
        change(pack, episode, **edit)
        assert await follows(pack) == (0, 1, 0)
        assert [name for name in moved if name.startswith(("data/", "videos/"))] == rows
    moved.clear()
    pack.catalog.tasks.change(pack.task.id, TaskChange(name="mugs", instruction="Stack the mugs"))
    assert (await follows(pack), moved) == ((0, 0, 0), [])  # a take keeps the text that it had


async def test_a_take_of_several_episodes_is_followed_as_one(pack):
    options = {"segments": "loosen", **ONE_CAMERA}
    first, second = (save_episode(pack, seconds=2.2, marks=[1.1]) for _ in range(2))
    await pack.upload(**options)
    change(pack, first, verdict="fail")
    change(pack, second, subtask_names=["reach", "place"])
    assert await follows(pack, **options) == (0, 1, 1)
    assert numbers_in(pack) == [1, 1, 1]


@at("huggingface")
async def test_a_hub_follows(pack, site):
    pack.use(site)
    first, _ = saved(pack, 2)
    raw, _ = (await pack.upload(raw=True)).locations
    pack.episodes.delete(first.id)
    assert await follows(pack, site=site) == (0, 0, 1)
    assert site.files(raw)["deleted.txt"] == f"{first.id}\n".encode()
    assert "episode_000000.mcap" in site.files(raw)


async def test_the_next_upload_follows_what_changed_after_an_interruption(pack):
    first, _ = saved(pack, 2)
    await pack.upload()

    def stop(stage):
        if stage == stops_at:
            raise OSError("stopped")

    for stops_at in ("writing", "uploading", "removing", "renaming"):
        change(pack, first, verdict="fail")
        pack.meanwhile = stop
        assert (await pack.upload()).error.message == "stopped", stops_at
        change(pack, first, verdict="pass")
        pack.meanwhile = lambda stage: None
        await follows(pack)
        assert pack.states() == ["uploaded"] * 2


async def test_a_sidecar_that_is_damaged_here_changes_no_copy(pack):
    saved(pack, 2)
    await pack.upload(raw=True)
    before = folder_site(pack.remote).files("")
    (recordings(pack) / "episode_000000.json").write_text("{")
    assert (await pack.upload()).error is None
    assert folder_site(pack.remote).files("") == before


async def test_a_dataset_is_emptied_with_its_task_and_starts_again(pack):
    with pytest.raises(UmiError, match="no episode"):
        await pack.upload()
    [only] = saved(pack, 1)
    [location] = (await pack.upload()).locations
    pack.trash.erase(pack.episodes.delete(only.id).id)
    assert (await pack.upload(precheck_id=precheck_id([], Upload()))).changes.removed == 1
    assert [path.name for path in (pack.remote / location).iterdir()] == ["umi_upload.json"]
    assert (await pack.upload()).episodes == 0
    saved(pack, 1)
    assert await follows(pack) == (1, 0, 0)


@pytest.mark.parametrize("format", ["lerobot-v3", "mcap"])
async def test_archived_takes_are_followed_and_fetched_only_to_return(pack, moved, format):
    first, second = saved(pack, 2)
    raw = pack.remote / (await pack.upload(archive=True, format=format)).locations[0]
    shutil.rmtree(pack.root / "uploads")
    moved.clear()
    change(pack, first, verdict="fail")
    change(pack, second, instruction="Unstack them")
    assert await follows(pack, raw, format=format) == (0, 1, 1)
    assert not [name for name in large(moved) if name.startswith("episode_")]
    change(pack, first, verdict=None)
    assert await follows(pack, raw, format=format, precheck_id=precheck_id([], Upload())) == (
        1,
        0,
        0,
    )
    assert [name for name in large(moved) if name.startswith("episode_")] == ["episode_000000.mcap"]
    assert pack.states() == ["archived"] * 2 and not list(pack.root.rglob("episode_*.mcap"))


async def test_an_archived_take_that_cannot_be_fetched_or_exported_holds_up_no_other(pack):
    save_small(pack, instruction=" ")
    saved(pack, 2)
    await pack.upload(archive=True, **RAW)
    next(pack.remote.rglob("episode_000001.mcap")).write_bytes(b"rot")
    job = await pack.upload()
    assert {"not_fetched", "empty_instruction"} <= set(codes(job))
    assert (job.error, numbers_in(pack)) == (None, [2])


def there(pack, location):
    """What a reader loads, and the names of what is set aside."""
    files = dict(folder_site(pack.remote).files(location))
    del files["umi_upload.json"]
    aside = [name for name in files if name.startswith("umi_set_aside/")]
    return {name: files[name] for name in files if name not in aside}, aside


async def given_up(pack, count, **options):
    """Takes of which the dataset is the only copy, its location, and a folder of their files."""
    episodes = saved(pack, count)
    [location] = (await pack.upload(**options)).locations
    originals = shutil.copytree(recordings(pack), pack.root.parent / "originals")
    await pack.archive(episodes=[episode.id for episode in episodes], confirmed=True)
    return episodes, location, originals


@pytest.mark.parametrize("format", ["lerobot-v3", "lerobot-v2.1", "mcap"])
async def test_a_take_with_no_raw_file_is_set_aside_and_returns(pack, moved, format):
    (first, _, last), location, originals = await given_up(pack, 3, format=format)
    whole, _ = there(pack, location)
    moved.clear()
    change(pack, first, verdict="fail")
    item = pack.episodes.delete(last.id)
    job = await pack.upload(format=format)
    assert (job.changes.removed, "set_aside" in codes(job)) == (2, True)
    loaded, aside = there(pack, location)
    assert loaded == export_of(pack, originals / "episode_000001.mcap", format=format)
    assert {name.rpartition(".")[2] for name in aside} == {"aside"}
    assert (await pack.upload(format=format)).episodes == 0
    shutil.rmtree(pack.root / "uploads")
    for undo in (lambda: pack.trash.restore(item.id), lambda: change(pack, first, verdict=None)):
        undo()
        assert (await pack.upload(format=format)).changes.added == 1
    assert (there(pack, location), large(moved)) == ((whole, []), [])
    assert all(episode.copies for episode in pack.episodes.all(pack.task.id))


@pytest.mark.parametrize("format", ["lerobot-v3", "mcap"])
async def test_an_emptied_dataset_gets_its_takes_back_with_their_corrections(pack, format):
    episodes, location, originals = await given_up(pack, 2, format=format)
    for episode in episodes:
        change(pack, episode, verdict="fail")
    await pack.upload(format=format)
    assert there(pack, location)[0] == {}
    for episode in episodes:
        change(pack, episode, verdict=None, instruction="Unstack them")
        sidecar = Sidecar(episode_id=episode.id, instruction="Unstack them")
        write_json(originals / f"episode_{episode.number:06}.json", sidecar)
    assert (await pack.upload(format=format, codec="av1")).error is None  # only for new takes
    assert there(pack, location) == (export_of(pack, originals, format=format), [])


@at("huggingface", "modelscope")
async def test_a_hub_sets_aside_and_gives_back(pack, site):
    pack.use(site)
    [only], location, _ = await given_up(pack, 1)
    whole = dict(site.files(location))
    for verdict in ("fail", None):
        change(pack, only, verdict=verdict)
        assert (await pack.upload()).episodes == 1
    assert dict(site.files(location)) | {"umi_upload.json": b""} == whole | {"umi_upload.json": b""}


async def test_no_interruption_loses_a_take_on_its_way_aside_or_back(pack):
    (first, _), location, _ = await given_up(pack, 2)
    whole = there(pack, location)
    for steps in range(3, 50, 9):
        for verdict in ("fail", None):
            change(pack, first, verdict=verdict)
            job = await cut_off(pack, steps)
        assert (await pack.upload()).error is None
        assert there(pack, location) == whole
        assert pack.episodes.get(first.id).copies
    assert job.error is None


@pytest.mark.parametrize("since", ["damaged", "other options"])
async def test_a_take_that_cannot_return_stays_aside_and_holds_up_no_other(pack, since):
    [only], location, _ = await given_up(pack, 1)
    change(pack, only, verdict="fail")
    await pack.upload()
    options = {"trim_idle": since == "other options"}
    save_small(pack)
    await pack.upload(**options)
    if since == "damaged":
        next(pack.remote.rglob("*.mp4.aside")).write_bytes(b"rot")
    before = there(pack, location)
    change(pack, only, verdict=None)
    job = await pack.upload(**options)
    assert (job.error, codes(job), there(pack, location)) == (None, ["cannot_return"], before)


@pytest.mark.parametrize("how", ["failed", "deleted"])
async def test_an_archived_take_is_set_aside_only_if_its_raw_copy_is_gone(pack, how):
    episodes = saved(pack, 2)
    raw, location = (await pack.upload(archive=True)).locations
    (pack.remote / raw / "episode_000001.mcap").unlink()
    for each in episodes:
        pack.episodes.delete(each.id) if how == "deleted" else change(pack, each, verdict="fail")
    await pack.upload()
    assert {name.split("/")[1] for name in there(pack, location)[1]} == {episodes[1].id}


async def test_a_take_whose_file_is_damaged_here_is_set_aside_if_it_failed(pack):
    first, second, _ = saved(pack, 3)
    [location] = (await pack.upload()).locations
    change(pack, first, verdict="fail")
    for episode in (first, second):
        pack.episodes.path(episode.id).write_bytes(b"rot")
    assert (await pack.upload(skip_blocked=True)).error is None
    assert (numbers_in(pack), len(there(pack, location)[1])) == ([1, 2], 3)


async def test_a_take_with_no_raw_file_that_is_deleted_during_an_upload_is_not_erased(pack):
    [only], location, _ = await given_up(pack, 1)
    save_small(pack)
    items = []
    pack.meanwhile = lambda stage: items or items.append(pack.episodes.delete(only.id))
    await pack.upload()
    await pack.upload()
    assert numbers_in(pack) == [1]
    pack.trash.restore(items[0].id)
    await pack.upload()
    assert (numbers_in(pack), there(pack, location)[1]) == ([0, 1], [])


async def test_an_update_from_an_old_backup_erases_nothing_that_was_set_aside(pack, tmp_path):
    saved(pack, 1)
    await cut_off(pack, 0)
    shutil.copytree(pack.root / "uploads", tmp_path / "backup")
    [later], location, _ = await given_up(pack, 1)
    change(pack, later, verdict="fail")
    await pack.upload()
    before = there(pack, location)
    shutil.rmtree(pack.root / "uploads")
    shutil.copytree(tmp_path / "backup", pack.root / "uploads")
    assert ((await pack.upload()).error, there(pack, location)) == (None, before)


async def test_a_take_that_is_about_to_leave_no_longer_counts_as_uploaded(pack):
    first, _ = saved(pack, 2)
    await pack.upload()
    change(pack, first, verdict="fail")
    await cut_off(pack, 0)
    assert pack.states() == ["ready", "uploaded"]


async def test_skip_suspect_keeps_out_only_new_takes(pack):
    episodes = saved(pack, 1)
    await pack.upload()
    for episode in [*episodes, save_small(pack)]:
        pack.episodes.add_flags(episode.id, [Flag(code="pose_jump", detail="Found later")])
    assert ((await pack.upload(skip_suspect=True)).error, numbers_in(pack)) == (None, [0])


async def test_a_take_that_the_data_folder_has_forgotten_stays(pack):
    saved(pack, 2)
    await pack.upload()
    for file in recordings(pack).glob("episode_000000.*"):
        file.unlink()
    pack.reopen(rebuild=True)
    pack.uploads._catalog = pack.catalog
    assert ((await pack.upload()).episodes, numbers_in(pack)) == (0, [0, 1])
    pack.catalog.close()


async def test_a_failed_take_leaves_even_if_a_new_one_is_blocked(pack):
    first, _ = saved(pack, 2)
    await pack.upload()
    change(pack, first, verdict="fail")
    save_small(pack, instruction=" ")
    assert ((await pack.upload()).error.code, numbers_in(pack)) == ("empty_instruction", [1])


async def test_batches_read_no_row_file_and_plan_each_take_once(pack, monkeypatch):
    saved(pack, 3)
    planned, read = [], take_planning.read_streams
    monkeypatch.setattr(work, "BATCH_EPISODES", 1)
    with monkeypatch.context() as patch:
        patch.setattr(take_planning, "read_streams", lambda p, *r: planned.append(p) or read(p, *r))
        patch.delattr("pyarrow.parquet.ParquetFile")
        patch.delattr("pyarrow.parquet.read_table")
        assert (await pack.upload()).episodes == 3
    assert len(planned) == 3
    assert await follows(pack) == (0, 0, 0)


@pytest.mark.parametrize(("room_bytes", "largest"), [(1e6, 877), (300, 100), (-1, 25)])
def test_batches_grow_with_the_dataset_as_far_as_the_disk_allows(room_bytes, largest):
    takes = [Take(str(number), number, None, size_bytes=1) for number in range(5000)]
    batches = list(work.growing_batches(takes, lambda: room_bytes))
    assert [take for batch in batches for take in batch] == takes
    assert (len(batches[0]), max(map(len, batches))) == (25, largest)


def exportable(raw):
    plan = plan_export(find_episode_files([raw]), ExportOptions(**ONE_CAMERA))
    return sorted(check.number for check in plan.checks if check.included)


@pytest.mark.parametrize("cursor_is_lost", [False, True])
async def test_raw_copies_follow_in_every_folder_and_none_is_removed(
    pack, moved, monkeypatch, cursor_is_lost
):
    monkeypatch.setattr("umi_daemon.upload.raw_copies.EPISODES_AT_THE_TOP", 2)
    episodes = [pack.save() for _ in range(4)]
    raw = pack.remote / (await pack.upload(**RAW)).locations[0]
    change(pack, episodes[0], verdict="fail")
    items = [pack.episodes.delete(episode.id) for episode in episodes[1:3]]
    for expected, changes in [([3], (0, 1, 2)), ([1, 2, 3], (2, 0, 0))]:
        moved.clear()
        if cursor_is_lost:
            shutil.rmtree(pack.root / "uploads")
        job = await pack.upload(episodes=[episodes[3].id], **RAW)
        assert (exportable(raw), large(moved)) == (expected, [])
        assert cursor_is_lost or tuple(dict(job.changes).values()) == changes
        while items:
            pack.trash.restore(items.pop().id)
    assert len(list(raw.rglob("*.mcap"))) == 4 and (raw / "chunk-000/deleted.txt").exists()


@pytest.mark.parametrize("how", ["failed", "deleted"])
async def test_raw_copies_follow_what_is_undone_after_an_interruption(pack, monkeypatch, how):
    first, _ = pack.save(), pack.save()
    raw = pack.remote / (await pack.upload(**RAW)).locations[0]
    await pack.upload(**RAW)
    item = (
        pack.episodes.delete(first.id) if how == "deleted" else change(pack, first, verdict="fail")
    )
    send = Transfer.send

    def send_and_stop(self, files):
        send(self, files)
        if files:
            raise UmiError("cut", "The power is cut")

    with monkeypatch.context() as patch:
        patch.setattr(Transfer, "send", send_and_stop)
        await pack.upload(**RAW)
    assert exportable(raw) == [1]
    pack.trash.restore(item.id) if item else change(pack, first, verdict=None)
    await pack.upload(**RAW)
    assert exportable(raw) == [0, 1]


async def test_raw_copies_elsewhere_follow_once_they_can_be_reached(pack, tmp_path, moved):
    usb = folder_site(tmp_path / "usb")
    pack.use(usb, name="usb")
    first, _ = pack.save(), pack.save()
    [location] = (await pack.upload(destination="usb", **RAW)).locations
    change(pack, first, verdict="fail")
    (obstacle := usb.root / location / "episode_000000.json.part").mkdir()
    job = await pack.upload(**RAW)
    assert (job.error, codes(job)) == (None, ["raw_not_updated"])
    obstacle.rmdir()
    await pack.upload(**RAW)
    assert json.loads(usb.files(location)["episode_000000.json"])["review"]["verdict"] == "fail"
    moved.clear()
    assert ((await pack.upload(**RAW)).episodes, moved) == (0, [])


async def test_a_list_of_deleted_episodes_keeps_what_this_data_folder_never_knew(pack):
    first, _ = pack.save(), pack.save()
    raw = pack.remote / (await pack.upload(**RAW)).locations[0]
    (raw / "deleted.txt").write_text("from-before-the-backup\n")
    pack.episodes.delete(first.id)
    await pack.upload(**RAW)
    assert (raw / "deleted.txt").read_text().split() == ["from-before-the-backup", first.id]


async def test_deleting_a_task_touches_nothing_even_with_an_upload_waiting(pack):
    saved(pack, 1)
    await pack.upload(raw=True)
    before = folder_site(pack.remote).files("")
    async with pack.uploads.locations.turns[pack.task.id]:
        job = await pack.uploads.start(pack.task.id, Upload(destination="store"))
        pack.catalog.tasks.delete(pack.task.id, "cups")
    assert (await pack.ended(job)).error.code == "task_not_found"
    assert folder_site(pack.remote).files("") == before
