import os
from types import SimpleNamespace

import pytest

from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.staging import files_in


@pytest.mark.parametrize(
    ("limit_bytes", "disk_used", "kept"),
    [
        (1e9, 50_000, "abc"),
        (2500, 50_000, "bc"),
        (1e9, 79_000, "abc"),
        (1e9, 80_500, "c"),  # the gate, and 1% for the next take
        (1e9, 95_000, ""),
    ],
)
def test_the_oldest_go_for_the_limit_or_the_gate(
    tmp_path, monkeypatch, limit_bytes, disk_used, kept
):
    for used_s, name in enumerate("abc"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "video.mp4").write_bytes(bytes(1000))
        os.utime(tmp_path / name, (used_s, used_s))
    disk = SimpleNamespace(used=disk_used, free=100_000 - disk_used)
    monkeypatch.setattr("psutil.disk_usage", lambda path: disk)
    Cache(tmp_path, limit_bytes, gate_percent=80).trim()
    assert "".join(sorted(folder.name for folder in tmp_path.iterdir())) == kept


@pytest.mark.parametrize(("disk_used", "kept"), [(50_000, "abc"), (78_000, "ac"), (95_000, "a")])
def test_other_episodes_make_room_for_an_export(tmp_path, monkeypatch, disk_used, kept):
    cache = Cache(tmp_path / "prepared", 1e9, gate_percent=80)
    for used_s, name in enumerate("abc"):
        (cache.folder / name).mkdir(parents=True)
        (cache.folder / name / "video.mp4").write_bytes(bytes(1000))
        os.utime(cache.folder / name, (used_s, used_s))
    (tmp_path / "a.mcap").write_bytes(bytes(1500))
    disk = SimpleNamespace(used=disk_used, free=100_000 - disk_used)
    monkeypatch.setattr("psutil.disk_usage", lambda path: disk)
    cache.make_room_for({"a": tmp_path / "a.mcap"})
    assert "".join(sorted(folder.name for folder in cache.folder.iterdir())) == kept


def test_trimming_drops_the_episodes_used_longest_ago_unless_the_cache_is_in_use(tmp_path):
    for age, name in enumerate(["new/a.mp4", "middle/a.mp4", "old/a.mp4"]):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(bytes(100))
        (tmp_path / f"{name}.1234.draft").touch()
        os.utime((tmp_path / name).parent, (1000 - age, 1000 - age))
    with Cache(tmp_path).in_use():
        Cache(tmp_path, 0).trim()
    assert len(files_in(tmp_path)) == 6
    Cache(tmp_path, 250).trim()
    assert files_in(tmp_path) == ["middle/a.mp4", "new/a.mp4"]
