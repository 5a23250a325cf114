"""Here an episode is 1% of the disk, and so is what is cached of one."""

import asyncio
import os
from contextlib import closing

import pytest

from tests.support.data_folder import DataFolder
from tests.support.disks import SmallDisk
from tests.support.pools import ThreadPool
from tests.support.waiting import until
from umi_daemon.devices.disk import Disk
from umi_daemon.export.cache import Cache
from umi_daemon.jobs.jobs import Jobs
from umi_daemon.jobs.room import Room
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config


@pytest.fixture
def data_folder(tmp_path):
    data_folder = DataFolder(tmp_path)
    with closing(data_folder.catalog):
        for _ in range(3):
            data_folder.episodes.delete(data_folder.save().id)
        yield data_folder


@pytest.fixture
def disk(data_folder, monkeypatch):
    return SmallDisk(
        data_folder.root, monkeypatch, 100 * data_folder.trash.list().items[0].size_bytes
    )


@pytest.fixture
def cache(data_folder, disk):
    cache = Cache(data_folder.root / "prepared", 1e9, gate_percent=80)
    for used_s, name in enumerate("abc"):
        (cache.folder / name).mkdir(parents=True)
        (cache.folder / name / "video.mp4").write_bytes(bytes(disk.size_bytes // 100))
        os.utime(cache.folder / name, (used_s, used_s))
    return cache


@pytest.fixture
def room(data_folder, cache):
    room = Room(cache, data_folder.catalog)
    room.make()
    return room


def left(data_folder, cache):
    cached = sorted(folder.name for folder in cache.folder.iterdir())
    return "".join([*cached, *sorted(str(item.number) for item in data_folder.trash.list().items)])


@pytest.mark.parametrize(
    ("used_percent", "kept", "gate_is_open"),
    [
        (79.5, "abc012", True),
        (80.5, "c012", True),
        (82.5, "012", True),
        (83.5, "12", True),
        (85.5, "", True),
        (90, "012", False),  # emptying it would open no gate
        (97.5, "12", False),  # but a take could not close its file
    ],
)
def test_the_cache_gives_way_and_then_the_oldest_trash(
    data_folder, cache, disk, room, used_percent, kept, gate_is_open
):
    disk.fill_to(used_percent)
    room.look()
    assert left(data_folder, cache) == kept
    assert (room.disk.used_percent < 80) == (room.disk.room_bytes(80) > 0) == gate_is_open


def test_the_room_for_takes_counts_all_that_would_give_way(disk, room):
    disk.fill_to(70)
    room.look()
    assert room.disk.room_bytes(80) / disk.size_bytes == pytest.approx(0.16, abs=0.001)


def test_a_paused_preparation_keeps_only_its_own_episode(data_folder, cache, disk, room):
    disk.fill_to(80.5)
    (unfinished := cache.folder / "a/video.mp4.draft").touch()
    os.utime(cache.folder / "a", (0, 0))
    with cache.holding("a"):
        room.look()
    assert left(data_folder, cache) == "a012" and unfinished.exists()


def test_the_trash_does_not_pay_for_a_cache_that_an_export_is_using(data_folder, cache, disk, room):
    disk.fill_to(82)
    with cache.in_use():
        (cache.folder / "c/another.mp4").write_bytes(bytes(2 * disk.size_bytes // 100))
        room.look()
    assert left(data_folder, cache) == "abc012"
    assert room.disk.kept_percent() < 80


async def test_the_daemon_empties_the_trash_after_seven_days(data_folder):
    data_folder.clock.advance(24 * 3600)
    data_folder.episodes.delete(data_folder.save().id)
    data_folder.clock.advance(6 * 24 * 3600)
    config = Config(data_dir=data_folder.root, device_id="pack", disk={"limit_percent": 100})
    running = asyncio.create_task(Jobs(config, data_folder.catalog, Clock(), ThreadPool).run())
    await until(lambda: data_folder.trash.list().total < 4)
    running.cancel()
    await asyncio.wait([running])
    await until(lambda: [item.number for item in data_folder.trash.list().items] == [3])


@pytest.mark.parametrize("size_bytes", [200e6, 1e9, 64e9, 2e12])
def test_even_a_limit_of_100_percent_admits_no_take_that_must_stop_at_once(size_bytes):
    def disk(used_bytes):
        used, free = int(used_bytes), int(size_bytes - used_bytes)
        return Disk(path="", used_percent=0, used_bytes=used, free_bytes=free)

    assert not disk(disk(0).room_bytes(100)).nearly_full
    assert disk(size_bytes - 10e6).nearly_full
