import asyncio
import lzma
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.daemon import Daemon, save_episode
from tests.support.data_folder import LOST, DataFolder
from tests.support.datasets import plan, transcoding_on_a_thread
from tests.support.episodes import MEASURED, lose_tracking
from tests.support.pools import ThreadPool
from tests.support.virtual_rig import VirtualRig
from tests.support.waiting import until
from umi_daemon.catalog.models import EpisodeChange, EpisodeState, ProjectChange
from umi_daemon.export.cache import Cache
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.prepare import preparer
from umi_daemon.jobs import preparation
from umi_daemon.model.clock import Clock
from umi_daemon.model.episode import Flag
from umi_daemon.model.slots import TACTILE_SLOTS
from umi_daemon.overview.motion import KeptMotions
from umi_daemon.playback.playback import on_take, prepare_episode

RELEASED = Path(__file__).parents[1] / "released/v1/preparation"


@pytest.fixture
def data_folder(tmp_path):
    data_folder = DataFolder(tmp_path)
    with closing(data_folder.catalog):
        yield data_folder


@pytest.fixture
def encodes():
    with transcoding_on_a_thread() as jobs:
        yield jobs


@pytest.fixture
def cache(tmp_path, encodes):
    return Cache(tmp_path / "prepared", 1e9, gate_percent=100)


@asynccontextmanager
async def running(data_folder, cache, paused=False):
    motions = KeptMotions(data_folder.root / "motion")
    queue = preparation.Preparation(
        data_folder.catalog,
        Exporter(cache),
        motions,
        data_folder.root / "unprepared",
        Clock(),
        ThreadPool,
    )
    queue.pause(paused)
    task = asyncio.create_task(queue.run())
    await asyncio.sleep(0)
    yield queue
    assert not task.done()
    task.cancel()
    await asyncio.wait([task])


async def test_the_queue_survives_a_restart_and_whatever_became_of_its_episodes(
    data_folder, cache, caplog
):
    data_folder.save()  # before the queue existed
    async with running(data_folder, cache, paused=True) as queue:
        data_folder.save(discard=LOST)
        undecodable, deleted, good = (
            data_folder.save(),
            data_folder.save(),
            save_episode(data_folder, mode="robot"),
        )
        await until(lambda: queue.status().waiting == 3)
        assert queue.status().paused and not cache.folder.exists()
    data_folder.episodes.delete(deleted.id)
    async with running(data_folder, cache) as queue:
        await until(lambda: queue.status().waiting)
        await until(lambda: not queue.status().waiting)
        assert {video.parent.name for video in cache.folder.glob("*/*.mp4")} == {good.id}
        assert f"Preparing episode {undecodable.id} failed" in caplog.text
        assert not list((data_folder.root / "unprepared").iterdir())
        queue.pause(True)
        data_folder.save()
        await until(lambda: queue.status().waiting)
        assert queue.status().seconds_left > 0


async def test_a_start_drops_what_a_late_worker_stored_for_a_deleted_take(data_folder, cache):
    kept, discarded, deleted = (data_folder.save(discard=each) for each in (None, LOST, None))
    data_folder.episodes.delete(deleted.id)
    names = {kept.id, discarded.id, "memo-1"}
    for name in (*names, deleted.id):
        (cache.episode_folder(name) / "late.mp4").touch()
    async with running(data_folder, cache, paused=True):
        await until(lambda: not (cache.folder / deleted.id).exists())
    assert {video.parent.name for video in cache.folder.glob("*/late.mp4")} == names


async def test_an_episode_of_the_first_release_learns_how_much_of_it_is_used(data_folder, cache):
    """Its left tracker is hidden from 1.5 s to 1.9 s of 2.5 s, which that release did not flag."""
    _, file = data_folder.episodes.next_file(data_folder.task.id)
    file.write_bytes(lzma.decompress((RELEASED / "tracker_hidden.mcap.xz").read_bytes()))
    episode = data_folder.episodes.add(file)
    assert (episode.used_s, episode.flags) == (None, [])
    data_folder.save()
    assert data_folder.episodes.unmeasured([episode.state]) == [episode.id]
    assert data_folder.episodes.unmeasured([EpisodeState.UPLOADED]) == []
    async with running(data_folder, cache):
        await until(lambda: data_folder.episodes.get(episode.id).used_s)
    episode = data_folder.episodes.get(episode.id)
    assert episode.used_s == pytest.approx(1.5, abs=0.07)
    assert [flag.code for flag in episode.flags] == ["tracking_gap"]
    assert not list(cache.folder.glob("*/*.mp4"))


async def test_nothing_is_prepared_near_the_gate(data_folder, cache):
    async with running(data_folder, replace(cache, gate_percent=0.5), paused=True) as queue:
        data_folder.save()
        await until(lambda: queue.status().waiting)
        queue.pause(False)
        await until(lambda: not queue.status().waiting)
    assert not cache.folder.exists()


def prepared_with(*flags):
    return SimpleNamespace(new_flags=flags, use=SimpleNamespace(usage=SimpleNamespace(used_s=1.0)))


async def test_a_finding_becomes_a_flag_once(data_folder, cache):
    flag = Flag(code="frame_count_mismatch", detail="29 frames for 30 rows", stream="left_wrist")

    class FaultyEncoder:
        async def call(self, work):
            return prepared_with(flag)

    episode = data_folder.save()
    for _ in range(2):
        await prepare_episode(data_folder.catalog, Exporter(cache), FaultyEncoder(), episode.id)
    assert data_folder.episodes.get(episode.id).flags == [*episode.flags, flag]


@pytest.mark.parametrize("moved", [True, False])
async def test_what_is_prepared_outlasts_a_move_meanwhile_but_not_a_delete(
    data_folder, cache, moved
):
    episode, other = data_folder.save(), data_folder.add_task("saucers")

    async def work(_):
        if moved:
            data_folder.episodes.change(episode.id, EpisodeChange(task_id=other.id))
        else:
            data_folder.episodes.delete(episode.id)
        return cache.episode_folder(episode.id)

    folder = await on_take(data_folder.catalog, Exporter(cache), episode.id, work)
    assert folder.exists() == moved


async def test_old_takes_that_move_or_come_back_hold_up_no_new_one(data_folder, cache, monkeypatch):
    prepared = []

    async def prepare(*arguments):
        prepared.append(arguments[-1])

    monkeypatch.setattr(preparation, "prepare_episode", prepare)
    moved, restored = data_folder.save(), data_folder.save()
    async with running(data_folder, cache, paused=True) as queue:
        elsewhere = EpisodeChange(task_id=data_folder.add_task("plates").id)
        data_folder.episodes.change(moved.id, elsewhere)
        data_folder.trash.restore(data_folder.episodes.delete(restored.id).id)
        new = data_folder.save()
        await until((data_folder.root / "unprepared" / new.id).exists)
    async with running(data_folder, cache, paused=True) as queue:  # after a restart
        await drained(queue)
    assert prepared == [new.id, restored.id]


async def test_a_take_that_moves_while_it_is_prepared_is_prepared_in_its_new_place(
    data_folder, cache, encodes, monkeypatch, caplog
):
    async def moving_first(self, work):
        data_folder.episodes.change(episode.id, elsewhere)
        return await call(self, work)

    call, elsewhere = ThreadPool.call, EpisodeChange(task_id=data_folder.add_task("plates").id)
    monkeypatch.setattr(ThreadPool, "call", moving_first)
    async with running(data_folder, cache, paused=True) as queue:
        episode = save_episode(data_folder, mode="robot")
        await drained(queue)
    assert len(encodes) == 2 and "failed" not in caplog.text


def test_a_take_pauses_the_preparation_of_the_one_before(tmp_path, monkeypatch):
    monkeypatch.setattr(preparation, "prepare_episode", lambda *_: asyncio.Event().wait())
    with VirtualRig(tmp_path, config={"export": {"prepare_between_takes": True}}) as rig:
        rig.new_task()
        rig.start_take()
        assert rig.status()["preparation"] == {"waiting": 0, "seconds_left": None, "paused": True}
        episode = rig.stop_take()
        rig.wait_for(lambda: (rig.data_dir / "unprepared" / episode["id"]).exists())
        assert not rig.status()["preparation"]["paused"]


async def test_work_that_can_be_frozen_never_locks_exports_out_of_the_cache(
    data_folder, cache, monkeypatch
):
    """An export freezes the queue's child, and would wait for ever for a lock that it held."""
    asked = []

    async def call(self, work):
        asked.append(work.func.__name__)
        return prepared_with()

    monkeypatch.setattr(ThreadPool, "call", call)
    (cache.folder / "old").mkdir(parents=True)
    (cache.folder / "old/video.mp4").write_bytes(bytes(100))
    async with running(data_folder, replace(cache, limit_bytes=1)) as queue:
        data_folder.save()
        await until(lambda: asked and not queue.status().waiting)
    assert asked == ["_prepare", "read_ahead"]
    assert not list(cache.folder.iterdir())


async def test_a_preparation_under_way_lets_other_episodes_be_dropped(
    data_folder, cache, monkeypatch
):
    def trimming_first(*arguments):
        replace(cache, limit_bytes=1).trim()
        left.append([folder.name for folder in cache.folder.iterdir()])
        return transcode(*arguments)

    left, transcode = [], preparer._transcode_file
    monkeypatch.setattr(preparer, "_transcode_file", trimming_first)
    (cache.folder / "old").mkdir(parents=True)
    (cache.folder / "old/video.mp4").write_bytes(bytes(100))
    episode = save_episode(data_folder, mode="robot")
    await prepare_episode(data_folder.catalog, Exporter(cache), ThreadPool(), episode.id)
    assert left == [[episode.id]] * 2


@pytest.mark.parametrize(
    "trainer", ["umi", *(pytest.param(t, marks=pytest.mark.long) for t in ("lerobot", "groot"))]
)
def test_naming_a_trainer_prepares_old_takes_so_that_its_export_encodes_nothing(
    tmp_path, encodes, trainer
):
    with Daemon(tmp_path, export={"prepare_between_takes": True}, new_pool=ThreadPool) as daemon:
        cut = [lose_tracking("left_tracker", 0.1, 0.5)]
        episode = save_episode(daemon.data_folder, seconds=1.8, faults=cut, cameras=MEASURED)
        daemon.start_daemon()
        daemon.call("PATCH", f"/projects/{daemon.project_id}", {"trainer": trainer})
        daemon.wait_for(lambda: encodes and not daemon.status()["preparation"]["waiting"])
        assert all(job.spec.resized for job in encodes)  # and nothing for playback
        encodes.clear()
        job = daemon.run_job(f"/tasks/{daemon.task_id}/exports", trainer=trainer)
        assert (job["summary"]["episode_ids"], encodes) == ([episode.id], [])
        assert job["summary"]["takes"][0]["used_s"] < 1.4


def name_trainer(data_folder, trainer):
    data_folder.catalog.projects.change(data_folder.project.id, ProjectChange(trainer=trainer))


async def drained(queue):
    await until(lambda: queue.status().waiting)
    queue.pause(False)
    await until(lambda: not queue.status().waiting)


@pytest.mark.parametrize(("trainer", "videos"), [("lerobot", 2), ("umi", 0)])
async def test_a_new_take_is_prepared_to_play_and_then_for_a_trainer_that_can_use_it(
    data_folder, cache, encodes, caplog, trainer, videos
):
    name_trainer(data_folder, trainer)
    async with running(data_folder, cache, paused=True) as queue:
        episode = save_episode(data_folder, mode="robot")
        await until(lambda: queue.status().waiting == 1)
    async with running(data_folder, cache, paused=True) as queue:  # after a restart
        await drained(queue)
    file = data_folder.episodes.path(episode.id)
    exporter = Exporter(cache)
    exporter.preparer().prepare(plan(file, trainer=trainer).takes)  # which adds no encode
    assert [job.spec.resized for job in encodes] == [None] * 2 + [(320, 240)] * videos
    prepared = data_folder.episodes.get(episode.id)
    assert (prepared.flags, prepared.used_s) == ([], episode.duration_s)
    assert "failed" not in caplog.text and not list((data_folder.root / "unprepared").iterdir())


@pytest.mark.long
@pytest.mark.parametrize("flaw", ["too short", "no recipe"])
async def test_a_take_that_a_trainer_cannot_use_still_plays_and_gets_no_flag(
    data_folder, cache, encodes, caplog, flaw
):
    trainer, seconds, videos = ("umi", 1.02, 0) if flaw == "too short" else ("groot", 1.1, 6)
    lacking = {slot: MEASURED[slot] | {"tactile_recipe": None} for slot in TACTILE_SLOTS}
    name_trainer(data_folder, trainer)
    async with running(data_folder, cache, paused=True) as queue:
        episode = save_episode(data_folder, seconds=seconds, cameras=MEASURED | lacking)
        await drained(queue)
    assert [bool(job.spec.resized) for job in encodes] == [False] * 6 + [True] * videos
    prepared = data_folder.episodes.get(episode.id)
    assert (prepared.flags, prepared.used_s) == (episode.flags, episode.duration_s)
    assert "failed" not in caplog.text


async def test_a_trainer_that_changes_during_a_preparation_has_it_done_again(
    data_folder, cache, monkeypatch
):
    asked, changed = [], asyncio.Event()

    async def call(self, work):
        asked.append(work.args[-1])
        await changed.wait()

    monkeypatch.setattr(ThreadPool, "call", call)
    first, second = data_folder.save(), data_folder.save()
    for episode in (first, second):
        data_folder.episodes.set_used(episode.id, 1)
    data_folder.save(discard=LOST)
    name_trainer(data_folder, "umi")
    async with running(data_folder, cache) as queue:
        queue.queue_project(data_folder.project.id)
        await until(lambda: asked)
        (marker := data_folder.root / f"unprepared/{first.id}.trainer").unlink()
        name_trainer(data_folder, "groot")
        queue.queue_project(data_folder.project.id)
        await until(marker.exists)
        changed.set()
        await until(lambda: not queue.status().waiting)
    assert asked == ["umi", "groot", "groot"]
