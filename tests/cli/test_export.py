import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from tests.support.cli import umi
from tests.support.datasets import export, frame_numbers, only, plan, video_of
from tests.support.episodes import LENS, RECIPE, write_episode
from tests.support.formats import read_dataset, write_take
from tests.support.waiting import wait_for
from umi_daemon.cli.export_flags import PARSED_BY_HAND
from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.write import write_dataset
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.prepare.preparer import Preparer
from umi_daemon.model.files import write_json

QUICK = ("--workers", "1", "--without-camera", "right_wrist,right_tactile_left")
# A shell starts a job in the background with Ctrl-C ignored, which its children inherit.
HEARING_CTRL_C = ("env", "--default-signal=INT")


@pytest.fixture
def start(tmp_path):
    def run(*arguments):
        return subprocess.Popen(
            [*HEARING_CTRL_C, sys.executable, "-m", "umi_daemon", "export", *arguments],
            cwd=tmp_path,
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return run


@pytest.fixture
def run(tmp_path, monkeypatch):
    """In this process. Gives the exit status, and all that was printed."""

    def in_process(*arguments):
        done = umi("export", *arguments, env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
        return done.returncode, done.stdout + done.stderr

    monkeypatch.chdir(tmp_path)
    return in_process


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_missing_recipe_is_one_line_and_supplying_it_exports(tmp_path, run):
    cameras = {"left_tactile_left": {"tactile_recipe": None}}
    write_episode(tmp_path / "takes/a.mcap", seconds=0.2, cameras=cameras)
    code, said = run("takes", "--out", "sets/out")
    assert code == 1 and said.count("\n") == 1 and "--raw-tactile" in said
    assert not (tmp_path / "sets").exists()
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)

    write_json(tmp_path / "recipe.json", RECIPE)
    options = ["--recipe", "left_tactile_left=recipe.json", "--format", "LeRobot-V3", "--no-cache"]
    code, said = run("takes", "--out", "sets/out", *options)
    assert code == 0 and "1 episode, 5 rows" in said, said
    assert names(tmp_path / "sets") == ["out"] and not (tmp_path / "cache").exists()


def test_a_missing_lens_is_one_line_and_supplying_it_exports(tmp_path, run):
    lacking = {"settings": {"undistort_wrist": True}, "cameras": {"left_wrist": {"fisheye": None}}}
    write_episode(tmp_path / "a.mcap", seconds=0.2, **lacking)
    code, said = run("a.mcap", "--out", "out", *QUICK)
    assert code == 1 and said.count("\n") == 1 and "--raw-wrist" in said
    write_json(tmp_path / "lens.json", LENS)
    code, said = run("a.mcap", "--out", "out", *QUICK, "--lens", "lens.json")
    assert code == 0 and "supplied at export" in (tmp_path / "out/README.md").read_text(), said


def test_every_option_is_a_flag_with_its_help(run):
    said = " ".join(run("--help")[1].split())
    for name, field in ExportOptions.model_fields.items():
        if name not in PARSED_BY_HAND:
            assert re.search(f"--{name.replace('_', '-')}[ ,]", said)
            assert f"{field.description}." in said
    code, said = run("a.mcap", "--out", "out", "--format", "mcap", "--join-videos")
    assert code == 1 and "only for the format lerobot-v3" in said


@pytest.mark.long
def test_a_stopped_export_leaves_no_dataset_and_no_worker_and_two_can_follow(tmp_path, start):
    write_episode(tmp_path / "a.mcap", seconds=3)
    for end in (signal.SIGKILL, signal.SIGINT):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        stopped = start("a.mcap", "--out", "one", *QUICK)
        wait_for(lambda: list(tmp_path.glob("cache/*/*/*/*.mp4*")))
        family = psutil.Process(stopped.pid).children(recursive=True)
        stopped.send_signal(end)
        said = stopped.communicate()[0]
        wait_for(lambda family=family: all(map(is_gone, family)))
        assert stopped.returncode != 0 and "Traceback" not in said, said
        assert not (tmp_path / "one").exists()

    def follow(name):
        cache = "cache/umi-daemon/prepared"
        with ThreadPoolExecutor(1) as worker:
            preparer = Preparer(Cache(tmp_path / cache), worker)
            write_dataset(
                plan(tmp_path / "a.mcap", **only("left_wrist")), tmp_path / name, preparer
            )
        return frame_numbers(video_of(tmp_path / name, "left_wrist"))

    with ThreadPoolExecutor(2) as rivals:
        assert list(rivals.map(follow, ("one", "two"))) == [list(range(89))] * 2
    assert names(tmp_path) == ["a.mcap", "cache", "one", "two"]


def test_exporting_again_adds_and_other_options_need_replace(tmp_path, run):
    take = write_take(tmp_path / "takes", 0, 1, marks=[(0.5, "Reach", True)])
    export([take], tmp_path / "out", segments="loosen", join_videos=True)
    chosen = ("takes", "--out", "out", "--encoder", "libx264", "--segments", "Loosen")
    write_take(tmp_path / "takes", 1)
    assert "4 episodes (3 there already)" in run(*chosen, "--join-videos")[1]
    code, said = run(*chosen, "--format", "mcap")
    assert code == 1 and said.count("\n") == 1 and "--replace" in said
    assert run(*chosen, "--format", "mcap", "--replace")[0] == 0
    assert read_dataset(tmp_path / "out")[1].instruction == "Reach"
    assert not (tmp_path / "out/videos").exists()
