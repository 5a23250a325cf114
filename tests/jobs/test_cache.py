import os
from types import SimpleNamespace

import pytest

from umi_daemon.jobs.cache import Cache, make_room, make_room_for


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
    make_room(Cache(tmp_path, limit_bytes, gate_percent=80, workers=1, encoder="auto"))
    assert "".join(sorted(folder.name for folder in tmp_path.iterdir())) == kept


@pytest.mark.parametrize(("disk_used", "kept"), [(50_000, "abc"), (78_000, "ac"), (95_000, "a")])
def test_other_episodes_make_room_for_an_export(tmp_path, monkeypatch, disk_used, kept):
    cache = Cache(tmp_path / "prepared", 1e9, gate_percent=80, workers=1, encoder="auto")
    for used_s, name in enumerate("abc"):
        (cache.folder / name).mkdir(parents=True)
        (cache.folder / name / "video.mp4").write_bytes(bytes(1000))
        os.utime(cache.folder / name, (used_s, used_s))
    (tmp_path / "a.mcap").write_bytes(bytes(1500))
    disk = SimpleNamespace(used=disk_used, free=100_000 - disk_used)
    monkeypatch.setattr("psutil.disk_usage", lambda path: disk)
    make_room_for(cache, {"a": tmp_path / "a.mcap"})
    assert "".join(sorted(folder.name for folder in cache.folder.iterdir())) == kept
