import io
import os
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import av
import numpy as np
import pytest

from umi_daemon.export.cache import Cache, store_video
from umi_daemon.export.dataset.staging import files_in
from umi_daemon.export.video.index_first import BLOCK_BYTES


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


def packets(content):
    with av.open(io.BytesIO(content)) as video:
        return [bytes(packet) for packet in video.demux()]


def test_a_stored_video_of_many_chunks_has_its_index_first_and_the_same_pictures(tmp_path):
    made, noise = io.BytesIO(), np.random.default_rng(0)
    with av.open(made, "w", "mp4") as video:
        stream = video.add_stream("mjpeg", 30, {"qmin": "1", "qmax": "1"}, pix_fmt="yuvj420p")
        for _ in range(12):
            picture = noise.integers(256, size=(480, 640, 3), dtype=np.uint8)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
    content = made.getvalue()
    assert len(content) > 2 * BLOCK_BYTES and content.index(b"mdat") < content.rindex(b"moov")
    report = SimpleNamespace(model_dump_json=lambda: "{}")
    store_video(tmp_path / "a.mp4", lambda file: file.write(content) and report)
    stored = (tmp_path / "a.mp4").read_bytes()
    assert len(stored) == len(content) and stored.index(b"moov") < stored.index(b"mdat")
    assert packets(stored) == packets(content)


def test_a_trim_looks_only_into_the_folders_that_have_changed(tmp_path, monkeypatch):
    monkeypatch.setattr("umi_daemon.export.cache.WORTH_NOTING", 1)
    cache = Cache(tmp_path)
    for name in "ab":
        (cache.episode_folder(name) / "a.mp4").write_bytes(bytes(10))
    while cache.episode_folder("c").stat().st_ctime_ns == (tmp_path / "b").stat().st_ctime_ns:
        pass  # until the clock's next tick
    assert cache.trim() == 20
    (tmp_path / "b/b.mp4").write_bytes(bytes(5))
    monkeypatch.setattr(os, "scandir", listed := Mock(wraps=os.scandir))
    assert cache.trim() == 25
    assert {Path(call.args[0]).name for call in listed.call_args_list} == {tmp_path.name, "b", "c"}
