"""Follows the tutorial as a reader would, with the commands that the page prints."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.datasets import meta
from tests.support.waiting import wait_for
from umi_daemon.client import Client, ClientError

pytestmark = pytest.mark.long

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
BLOCKS = re.findall(r"(?:<!-- keeps running: (\w+) -->\n)?```sh\n(.*?)```", PAGE, re.DOTALL)
SERVERS = {name: command for name, command in BLOCKS if name}
THIRD_TERMINAL = "".join(command for name, command in BLOCKS if not name)


@contextmanager
def running(command):
    with subprocess.Popen(["bash", "-c", f"exec {command}"]) as process:
        try:
            yield
        finally:
            process.terminate()


def daemon_answers():
    with suppress(ClientError):
        return Client(json.loads(Path("rig/sim.json").read_text())["daemon_url"]).status()


@pytest.mark.real_time
def test_the_tutorial_gives_a_dataset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with running(SERVERS["simulator"]):
        wait_for(Path("rig/sim.json").exists)
        with running(SERVERS["daemon"]):
            wait_for(daemon_answers)
            printed = subprocess.check_output(["bash", "-ec", THIRD_TERMINAL], text=True)

    assert "Saved episode 0" in printed
    assert "Put the blocks on the tray" in printed  # by `umi inspect`
    assert "Tutorial/blocks: 1 episode" in printed  # by `umi list`
    assert "Trimmed 1 take" in printed and "Selected 1 of 1 take" in printed
    assert "UR5e can follow 1 of 1 take" in printed and (tmp_path / "robot-fit.html").exists()
    assert re.search(r"2\.\d of 3\.\d s used", printed)
    assert re.search(r"^left_tcp\.x +0\.\d+$", printed, re.MULTILINE)
    assert re.search(r"^left_gripper\.pos +[01]\.\d+$", printed, re.MULTILINE)
    features = meta(tmp_path / "my-dataset")["features"]
    assert sum(feature["dtype"] == "video" for feature in features.values()) == 6
    assert (tmp_path / "my-dataset/report.html").exists()
    assert printed.splitlines()[-1].startswith("lerobot-train ")
