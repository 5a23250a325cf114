"""`umi demo`, as the README has a newcomer run it."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.support.cli import umi
from tests.support.datasets import export, meta
from tests.support.formats import write_take


def demo(*options):
    command = [sys.executable, "-m", "umi_daemon", "demo", *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.samples
def test_real_footage_goes_from_button_presses_to_lerobot(samples, judge, tmp_path):
    options = ("--episodes", "2", "--seconds", "10", "--export", tmp_path / "dataset")
    ran = demo("--footage", samples / "robot_episode", *options)
    assert ran.returncode == 0, ran.stderr
    assert re.findall(r"(\d+) cameras, .* (\d+) lost", ran.stdout) == [("8", "0")] * 2
    assert re.search("2 episodes, .* 8 video keys", judge(tmp_path / "dataset"))


@pytest.mark.real_time
def test_the_demo_records_and_exports_by_itself(tmp_path):
    ran = demo("--episodes", "1", "--seconds", "1", "--export", tmp_path / "dataset")
    assert ran.returncode == 0, ran.stderr
    assert re.match(r"Console: +http.*\nSimulator: http.*\nEpisode 0: .* 8 cameras", ran.stdout)
    assert meta(tmp_path / "dataset", "info")["total_episodes"] == 1
    assert f"kept in {tmp_path / 'dataset-recordings'}." in ran.stdout
    assert "1 episode" in umi("list", tmp_path / "dataset-recordings").stdout


@pytest.mark.long
def test_what_the_demo_suggests_works_and_a_second_run_keeps_the_first_ones_takes(tmp_path):
    options = ("--episodes", "1", "--seconds", "2", "--export", tmp_path / "my set")
    suggested = re.findall(r"^  \S*umi (.*)", demo(*options).stdout, re.MULTILINE)
    assert len(suggested) == 3
    for line in suggested:
        ran = umi(*shlex.split(line), env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
        assert ran.returncode == 0, ran.stderr
    rows = [meta(tmp_path / name, "info")["total_frames"] for name in ("my set", "my set-curated")]
    assert rows[1] == rows[0] - 9
    ran = demo(*options)
    assert f"kept in {tmp_path / 'my set-recordings-2'}." in ran.stdout, ran.stderr
    assert "0.30-" in umi("list", tmp_path / "my set-recordings").stdout


@pytest.mark.long
def test_the_demo_gives_the_verdict_of_a_target_arm():
    assert "one of ur5e, fr3, piper" in umi("demo", "--robot", "ur5").stderr
    ran = demo("--robot", "UR5e", "--episodes", "1", "--seconds", "2")
    assert "The target arm can follow episode 0." in ran.stdout, ran.stderr


def test_the_demo_replaces_no_dataset_but_its_own(tmp_path):
    export([write_take(tmp_path / "takes", 0)], tmp_path / "mine")
    ran = umi("demo", "--episodes", "1", "--export", tmp_path / "mine")
    assert ran.returncode == 1 and "the demo did not make" in ran.stderr


@pytest.mark.long
def test_the_demo_exports_for_a_trainer(tmp_path):
    ran = demo(
        "--episodes", "1", "--seconds", "2", "--export", tmp_path / "out", "--trainer", "UMI"
    )
    assert ran.returncode == 0, ran.stderr
    assert (tmp_path / "out/dataset.zarr.zip").exists() and "train.py" in ran.stdout


@pytest.mark.parametrize("option", ["--export", "--footage"])
def test_a_wrong_folder_is_named_before_anything_is_recorded(tmp_path, option, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # this process's handlers are pytest's
    (tmp_path / "notes.txt").write_text("mine")
    ran = umi("demo", "--episodes", "1", option, tmp_path)
    assert (ran.returncode, ran.stdout) == (1, "")
    [line] = ran.stderr.splitlines()
    assert str(tmp_path) in line
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
