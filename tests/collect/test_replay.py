import threading
from contextlib import ExitStack
from types import SimpleNamespace

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support.background import in_background
from tests.support.datasets import export, frame_numbers, meta, rows
from tests.support.episodes import write_episode
from tests.support.virtual_time import VirtualClock
from tests.support.waiting import wait_for
from umi_daemon.collect.replay import Replay

COLUMNS = ("observation.state", "observation.eef", "action", "action.eef")


def replayed(cell, source, out, *options):
    done = cell.collect("replay", "--dataset", source, "--export", out, *options)
    assert done.returncode == 0, done.stderr
    return out


@pytest.mark.parametrize(
    ("options", "step"),
    [({"format": "lerobot-v2.1"}, 1), ({"format": "lerobot-v3", "join_videos": True}, 2)],
)
def test_a_replay_gives_back_the_rows_and_pictures_of_its_source(cell, tmp_path, options, step):
    files = [
        write_episode(tmp_path / f"{n}.mcap", "robot", 0.5 + n, number=n, instruction=f"Task {n}")
        for n in range(2)
    ]
    source = tmp_path / options["format"]
    export(files, source, **options)
    out = replayed(cell, source, tmp_path / "out", "--source-episode", 1, "--step", step)
    given, got = rows(source), rows(out)
    for key in COLUMNS:
        np.testing.assert_array_equal(got[key], given[key][given["episode_index"] == 1][::step])
        assert meta(out)["features"][key] == meta(source)["features"][key]
    for video in out.glob("videos/*/*/*.mp4"):
        assert frame_numbers(video) == list(range(0, 45, step))
    assert cell.status()["target"]["task"]["instruction"] == "Task 1"


def test_a_replay_that_lags_dates_no_row_before_its_run(tmp_path):
    """Such a row would fall before the take, and be missing from the dataset."""
    export([write_episode(tmp_path / "0.mcap", "robot", 0.5)], tmp_path / "source")
    clock, commands_ns = VirtualClock(), []
    stuck, released = threading.Event(), threading.Event()

    def publish(stream, values, stamp_ns):
        stuck.set()
        released.wait()
        if stream == "action_qpos":
            commands_ns.append(stamp_ns)

    def catch_up(done):
        wait_for(clock.sleepers)  # the run, which waits for its end
        released.set()
        clock.advance(1)

    client = SimpleNamespace(publish=publish, clock=clock)
    with ExitStack() as cleanup:
        replay = Replay(tmp_path / "source", 0, 1, client, cleanup)
        wait_for(stuck.is_set)
        clock.advance(0.2)  # the ticks that fall due meanwhile are the lag
        began_ns = clock.now_ns()
        with in_background(catch_up):
            replay.run(SimpleNamespace(speed=1))
    assert len(commands_ns) == 15
    assert commands_ns[0] >= began_ns


def small_pictures(video):
    with av.open(str(video)) as container:
        frames = container.decode(video=0)
        return np.array([frame.to_ndarray(format="rgb24")[::4, ::4] for frame in frames], float)


@pytest.mark.samples
def test_the_real_episode_comes_back_row_for_row_in_both_versions(
    cell, client, samples, judge, tmp_path
):
    """Vectors are exact. Each picture is within 2.5 of 255 levels of its source, on average."""
    source = samples / "robot_episode"
    v30 = replayed(cell, source, tmp_path / "v30")
    task = client.status()["target"]["task"]["id"]
    v21 = client.export(task, "lerobot-v2.1").download(tmp_path / "v21")
    assert client.episodes(task)[0].flags == {}
    given = pq.read_table(source / "data/chunk-000/episode_000000.parquet").to_pydict()
    origins = ("observation.qpos", "observation.eef", "action", "action_eef")
    for version, dataset in {"v30": v30, "v21": v21}.items():
        judge(dataset, version)
        got = rows(dataset)
        assert got["valid"].tolist() == [True] * 398
        for key, origin in zip(COLUMNS, origins, strict=True):
            np.testing.assert_array_equal(got[key], given[origin])
        videos = list(source.glob("videos/*/*/*.mp4"))
        assert len(videos) == 3
        for video in videos:
            [copy] = dataset.glob(f"videos/**/{video.parent.name}/**/*.mp4")
            original, pictures = small_pictures(video), small_pictures(copy)
            errors = [np.abs(np.roll(pictures, lag, 0) - original) for lag in (0, -1, 1)]
            assert errors[0].mean(axis=(1, 2, 3)).max() < 2.5
            assert errors[0].mean() < min(errors[1].mean(), errors[2].mean())
