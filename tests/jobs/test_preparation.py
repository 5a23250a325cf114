import asyncio
import lzma
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.daemon import save_episode
from tests.support.rig import Rig
from tests.support.shelf import LOST, Shelf
from tests.support.waiting import until, wait_for
from umi_daemon.catalog.records import EpisodeState
from umi_daemon.jobs import preparation
from umi_daemon.jobs.cache import Cache, make_room
from umi_daemon.jobs.playable import Playable
from umi_daemon.jobs.playback import prepare_episode
from umi_daemon.model.episode import Flag

RELEASED = Path(__file__).parents[1] / "released/v1/preparation"


@pytest.fixture
def shelf(tmp_path):
    shelf = Shelf(tmp_path)
    with closing(shelf.catalog):
        yield shelf


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "prepared", 1e9, gate_percent=100, workers=2, encoder="auto")


@asynccontextmanager
async def running(shelf, cache, paused=False):
    queue = preparation.Preparation(shelf.catalog, cache, shelf.root / "unprepared")
    queue.pause(paused)
    task = asyncio.create_task(queue.run())
    await asyncio.sleep(0)
    yield queue
    assert not task.done()
    task.cancel()
    await asyncio.wait([task])


async def test_the_queue_survives_a_restart_and_whatever_became_of_its_episodes(
    shelf, cache, monkeypatch, caplog
):
    monkeypatch.setattr(preparation, "IDLE_NICENESS", 0)  # or a busy machine starves the test
    shelf.save()  # before the queue existed
    async with running(shelf, cache, paused=True) as queue:
        shelf.save(discard=LOST)
        undecodable, deleted, good = shelf.save(), shelf.save(), save_episode(shelf)
        await until(lambda: queue.status().waiting == 3)
        assert queue.status().paused and not cache.folder.exists()
    shelf.episodes.delete(deleted.id)
    async with running(shelf, cache) as queue:
        await until(lambda: queue.status().waiting)
        await until(lambda: not queue.status().waiting)
        assert {video.parent.name for video in cache.folder.glob("*/*.mp4")} == {good.id}
        assert f"Preparing episode {undecodable.id} failed" in caplog.text
        assert not list((shelf.root / "unprepared").iterdir())
        queue.pause(True)
        shelf.save()
        await until(lambda: queue.status().waiting)
        assert queue.status().seconds_left > 0


async def test_an_episode_of_the_first_release_learns_how_much_of_it_is_used(
    shelf, cache, monkeypatch
):
    """Its left tracker is hidden from 1.5 s to 1.9 s of 2.5 s, which that release did not flag."""
    monkeypatch.setattr(preparation, "IDLE_NICENESS", 0)
    _, file = shelf.episodes.next_file(shelf.task.id)
    file.write_bytes(lzma.decompress((RELEASED / "tracker_hidden.mcap.xz").read_bytes()))
    episode = shelf.episodes.add(file)
    assert (episode.used_s, episode.flags) == (None, [])
    shelf.save()
    assert shelf.episodes.unmeasured([episode.state]) == [episode.id]
    assert shelf.episodes.unmeasured([EpisodeState.UPLOADED]) == []
    async with running(shelf, cache):
        await until(lambda: shelf.episodes.get(episode.id).used_s)
    episode = shelf.episodes.get(episode.id)
    assert episode.used_s == pytest.approx(1.5, abs=0.07)
    assert [flag.code for flag in episode.flags] == ["tracking_gap"]
    assert not list(cache.folder.glob("*/*.mp4"))


async def test_nothing_is_prepared_near_the_gate(shelf, cache):
    async with running(shelf, replace(cache, gate_percent=0.5), paused=True) as queue:
        shelf.save()
        await until(lambda: queue.status().waiting)
        queue.pause(False)
        await until(lambda: not queue.status().waiting)
    assert not cache.folder.exists()


async def test_a_finding_becomes_a_flag_once(shelf, cache):
    flag = Flag(code="frame_count_mismatch", detail="29 frames for 30 rows", stream="left_wrist")

    class FaultyEncoder:
        async def call(self, work):
            return Playable(None, {}, [flag], 1.0)

    episode = shelf.save()
    for _ in range(2):
        await prepare_episode(shelf.catalog, cache, FaultyEncoder(), episode.id)
    assert shelf.episodes.get(episode.id).flags == [*episode.flags, flag]


def test_a_take_pauses_the_preparation_of_the_one_before(tmp_path):
    with Rig(tmp_path, config={"export": {"prepare_between_takes": True}}) as rig:
        rig.new_task()
        rig.start_take()
        assert rig.status()["preparation"] == {"waiting": 0, "seconds_left": None, "paused": True}
        episode = rig.stop_take()
        wait_for(lambda: (rig.data_dir / "unprepared" / episode["id"]).exists())
        assert not rig.status()["preparation"]["paused"]


async def test_work_that_can_be_frozen_never_locks_exports_out_of_the_cache(
    shelf, cache, monkeypatch
):
    """An export freezes the queue's helper, and would wait for ever for a lock that it held."""
    asked = []

    async def call(self, work):
        asked.append(work.func.__name__)
        return Playable(None, {}, [], 1.0)

    monkeypatch.setattr(preparation.Helpers, "call", call)
    (cache.folder / "old").mkdir(parents=True)
    (cache.folder / "old/video.mp4").write_bytes(bytes(100))
    async with running(shelf, replace(cache, limit_bytes=1)) as queue:
        shelf.save()
        await until(lambda: asked and not queue.status().waiting)
    assert asked == ["prepare"]
    assert not list(cache.folder.iterdir())


async def test_a_paused_preparation_lets_other_episodes_be_dropped(shelf, cache, monkeypatch):
    monkeypatch.setattr(preparation, "IDLE_NICENESS", 0)
    (cache.folder / "old").mkdir(parents=True)
    (cache.folder / "old/video.mp4").write_bytes(bytes(100))
    async with running(shelf, cache) as queue:
        episode = save_episode(shelf)
        await until(lambda: list(cache.folder.glob(f"{episode.id}/*.mp4*")))
        queue.pause(True)
        await asyncio.to_thread(make_room, replace(cache, limit_bytes=1))
        assert [folder.name for folder in cache.folder.iterdir()] == [episode.id]
