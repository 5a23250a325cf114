import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.support.datasets import export, frame_numbers, meta, video_of
from tests.support.episodes import LENS, RECIPE, write_episode
from tests.support.formats import read_dataset, write_take
from tests.support.waiting import wait_for
from umi_daemon.model.files import write_json

QUICK = ("--workers", "1", "--without-camera", "right_wrist,right_tactile_left")


@pytest.fixture
def start(tmp_path):
    def run(*arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "umi_daemon", "export", *arguments],
            cwd=tmp_path,
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return run


def finish(process):
    said = process.communicate()[0]
    return process.returncode, said


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_missing_recipe_is_one_line_and_supplying_it_exports(tmp_path, start):
    cameras = {"left_tactile_left": {"tactile_recipe": None}}
    write_episode(tmp_path / "takes/a.mcap", seconds=1, cameras=cameras)
    code, said = finish(start("takes", "--out", "sets/out"))
    assert code == 1 and said.count("\n") == 1 and "--raw-tactile" in said
    assert names(tmp_path) == ["cache", "takes"]
    shutil.rmtree(tmp_path / "cache")

    write_json(tmp_path / "recipe.json", RECIPE)
    options = ["--recipe", "left_tactile_left=recipe.json", "--format", "LeRobot-V3", "--no-cache"]
    code, said = finish(start("takes", "--out", "sets/out", *options))
    assert code == 0 and "1 episode, 29 rows" in said, said
    assert names(tmp_path / "sets") == ["out"] and not (tmp_path / "cache").exists()


def test_a_missing_lens_is_one_line_and_supplying_it_exports(tmp_path, start):
    lacking = {"settings": {"undistort_wrist": True}, "cameras": {"left_wrist": {"fisheye": None}}}
    write_episode(tmp_path / "a.mcap", seconds=0.2, **lacking)
    code, said = finish(start("a.mcap", "--out", "out", *QUICK))
    assert code == 1 and said.count("\n") == 1 and "--raw-wrist" in said
    write_json(tmp_path / "lens.json", LENS)
    code, said = finish(start("a.mcap", "--out", "out", *QUICK, "--lens", "lens.json"))
    assert code == 0 and "supplied at export" in (tmp_path / "out/README.md").read_text(), said


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_export_leaves_no_dataset_and_no_worker_and_two_can_follow(tmp_path, start, end):
    write_episode(tmp_path / "a.mcap", seconds=3)
    stopped = start("a.mcap", "--out", "one", *QUICK)
    wait_for(lambda: list(tmp_path.glob("cache/*/*/*/*.mp4*")))
    family = psutil.Process(stopped.pid).children(recursive=True)
    stopped.send_signal(end)
    code, said = finish(stopped)
    wait_for(lambda: all(map(is_gone, family)))
    assert code != 0 and "Traceback" not in said, said
    assert not (tmp_path / "one").exists()

    rivals = {name: start("a.mcap", "--out", name, *QUICK) for name in ("one", "two")}
    for name, rival in rivals.items():
        code, said = finish(rival)
        assert code == 0, said
        assert meta(tmp_path / name)["total_frames"] == 89
        assert frame_numbers(video_of(tmp_path / name, "left_wrist")) == list(range(89))
    assert names(tmp_path) == ["a.mcap", "cache", "one", "two"]


def test_exporting_again_adds_and_other_options_need_replace(tmp_path, start):
    take = write_take(tmp_path / "takes", 0, 1, marks=[(0.5, "Reach", True)])
    export([take], tmp_path / "out", segments="loosen", join_videos=True)
    chosen = ("takes", "--out", "out", "--encoder", "libx264", "--segments", "Loosen")
    write_take(tmp_path / "takes", 1)
    assert "4 episodes (3 there already)" in finish(start(*chosen, "--join-videos"))[1]
    code, said = finish(start(*chosen, "--format", "mcap"))
    assert code == 1 and said.count("\n") == 1 and "--replace" in said
    assert finish(start(*chosen, "--format", "mcap", "--replace"))[0] == 0
    assert read_dataset(tmp_path / "out")[1].instruction == "Reach"
    assert not (tmp_path / "out/videos").exists()
