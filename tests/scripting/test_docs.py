"""Runs the manual's examples as they are printed, but for the daemon's and the camera's address."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.datasets import meta
from tests.support.robot import SIZE

PAGES = "".join(
    (Path(__file__).parents[2] / f"docs/datasets/{page}.md").read_text()
    for page in ("scripting", "robots")
)
EXAMPLES = dict(re.findall(r"<!-- example: (\S+) -->\n```python\n(.*?)```", PAGES, re.DOTALL))

STAND_INS = {
    "my_robot.py": """
import time
def pick(speed=1): time.sleep(0.3 / speed)
place = pick
def put_block_at(x): pass
def holds_block(): return True
block_is_on_tray = holds_block
""",
}


@pytest.fixture
def folder(cell, tmp_path):
    camera = f'"{cell.camera_url}", "width": {SIZE[0]}, "height": {SIZE[1]}'
    for name, code in (EXAMPLES | STAND_INS).items():
        code = code.replace("http://127.0.0.1:8080", cell.url)
        (tmp_path / name).write_text(
            code.replace('"/dev/video0", "width": 640, "height": 480', camera)
        )
    return tmp_path


def run(folder, name):
    return subprocess.check_output([sys.executable, name], cwd=folder, text=True).strip()


def test_no_example_is_left_untested():
    assert len(EXAMPLES) == PAGES.count("```python")
    assert all(f'"{name}"' in Path(__file__).read_text() for name in EXAMPLES)


def test_the_client_examples(client, task, folder):
    assert meta(folder / run(folder, "one_take.py"))["total_episodes"] == 1
    run(folder, "evaluate.py")
    facts = [(episode.passed, episode.trial, episode.score) for episode in client.episodes(task)]
    assert facts == [(True, None, None), (None, 0, 1), (None, 1, 1)]
    assert run(folder, "curate.py").endswith("passed; refused: {}")
    assert client.episodes(task)[-1].trim[0] == 0.1


def test_the_collection_script(cell, task, folder):
    done = cell.collect("blocks.py", "--task", task, "--speed", 0.8, 1.5, cwd=folder)
    assert done.returncode == 0, done.stderr
    assert len(cell.episodes()) == 1


def test_the_robots_project(cell, folder):
    task = cell.get("/tasks/" + run(folder, "create_project.py"))
    robot = cell.get(f"/projects/{task['project_id']}")["settings"]["robot"]
    assert (task["name"], robot["arms"]) == ("blocks", {"main": ["shoulder", "elbow", "gripper"]})
