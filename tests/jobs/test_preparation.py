import asyncio
import lzma
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.daemon import save_episode
from tests.support.data_folder import LOST, DataFolder
from tests.support.datasets import transcoding_on_a_thread
from tests.support.pools import ThreadPool
from tests.support.virtual_rig import VirtualRig
from tests.support.waiting import until
from umi_daemon.catalog.models import EpisodeState
from umi_daemon.export.cache import Cache
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.prepare import preparer
from umi_daemon.jobs import preparation
from umi_daemon.model.clock import Clock
from umi_daemon.model.episode import Flag
from umi_daemon.playback.playback import prepare_episode
from umi_daemon.playback.timeline import PlayableTake

RELEASED = Path(__file__).parents[1] / "released/v1/preparation"


@pytest.fixture
def data_folder(tmp_path):
    data_folder = DataFolder(tmp_path)
    with closing(data_folder.catalog):
        yield data_folder


@pytest.fixture
def cache(tmp_path):
    with transcoding_on_a_thread():
        yield Cache(tmp_path / "prepared", 1e9, gate_percent=100)


@asynccontextmanager
async def running(data_folder, cache, paused=False):
    queue = preparation.Preparation(
        data_folder.catalog, Exporter(cache), data_folder.root / "unprepared", Clock(), ThreadPool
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


async def test_a_finding_becomes_a_flag_once(data_folder, cache):
    flag = Flag(code="frame_count_mismatch", detail="29 frames for 30 rows", stream="left_wrist")

    class FaultyEncoder:
        async def call(self, work):
            return PlayableTake(None, {}, [flag], 1.0)

    episode = data_folder.save()
    for _ in range(2):
        await prepare_episode(data_folder.catalog, Exporter(cache), FaultyEncoder(), episode.id)
    assert data_folder.episodes.get(episode.id).flags == [*episode.flags, flag]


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
        return PlayableTake(None, {}, [], 1.0)

    monkeypatch.setattr(ThreadPool, "call", call)
    (cache.folder / "old").mkdir(parents=True)
    (cache.folder / "old/video.mp4").write_bytes(bytes(100))
    async with running(data_folder, replace(cache, limit_bytes=1)) as queue:
        data_folder.save()
        await until(lambda: asked and not queue.status().waiting)
    assert asked == ["_prepare"]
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
