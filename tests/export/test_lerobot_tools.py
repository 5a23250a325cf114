"""The real lerobot loads, streams and edits what we write."""

import json
import os
import subprocess

import pytest

from tests.support.datasets import export, only
from tests.support.episodes import drop, lose_tracking, write_episode
from tests.support.formats import takes_in, write_take

pytestmark = pytest.mark.samples

AWKWARD = '叠"毛巾"\n左/右'

READ = """
import json, sys
from lerobot.datasets.lerobot_dataset import LeRobotDataset
print(json.dumps(LeRobotDataset("local/set", root=sys.argv[1])[0]["task"]))
"""
STREAM = """
import json, sys
from lerobot.datasets.streaming_dataset import StreamingLeRobotDataset
seen = {}
for item in StreamingLeRobotDataset("local/set", root=sys.argv[1], buffer_size=1):
    bars = item["observation.images.cam_high"][0, 30, 5::10].tolist()
    number = sum((bar > max(0.5, max(bars) > 1 and 128)) << bit for bit, bar in enumerate(bars))
    seen[int(item["index"])] = number
print(json.dumps([seen[index] for index in sorted(seen)]))
"""
EDIT = """
import sys
from pathlib import Path
from lerobot.datasets.dataset_tools import delete_episodes, merge_datasets, split_dataset
from lerobot.datasets.lerobot_dataset import LeRobotDataset
folder = Path(sys.argv[1])
one, two = (LeRobotDataset(f"local/{name}", root=folder / name) for name in ("one", "two"))
merge_datasets([one, two], "local/merged", folder / "merged")
delete_episodes(one, [1], folder / "deleted")
split_dataset(one, {"train": [0, 1], "val": [2]}, folder)
print("null")
"""


@pytest.fixture
def run(tmp_path, lerobot_python):
    def run(script, argument, version="v30"):
        offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
        said = subprocess.check_output(
            [lerobot_python(version), "-c", script, argument], env=offline
        )
        return json.loads(said.splitlines()[-1])

    return run


def test_lerobot_accepts_v21_with_a_cut_take_and_segments(tmp_path, out, judge, run):
    lost = lose_tracking("left_tracker", 1.2, 1.7)
    takes = [
        write_episode(tmp_path / "a.mcap", seconds=3, instruction=AWKWARD, faults=[lost]),
        write_episode(tmp_path / "b.mcap", seconds=1, number=1, marks=[0.5]),
    ]
    export(takes, out, format="lerobot-v2.1", segments="strict", **only("left_wrist"))
    assert "v2.1, 5 episodes, 131 frames, 1 video keys, lerobot 0.3.3" in judge(out, "v21")
    assert run(READ, out, "v21") == AWKWARD


def test_joined_videos_stream_with_every_row_on_its_own_frame(tmp_path, out, judge, run):
    takes = [write_take(tmp_path, number) for number in range(3)]
    export(takes[:2], out, join_videos=True)
    export(takes, out, join_videos=True)
    assert "3 episodes, 45 frames" in judge(out)
    assert run(STREAM, out) == [100 * take + row for take in range(3) for row in range(15)]


def test_lerobot_streams_a_cut_take_without_its_gap(tmp_path, out, judge, run):
    cut = write_take(tmp_path, 0, 3, faults=[drop("cam_high", 1.21, 1.69)])
    export([cut, write_take(tmp_path, 1)], out, join_videos=True)
    assert "3 episodes, 91 frames" in judge(out)
    assert run(STREAM, out) == [*range(37), *range(51, 90), *range(100, 115)]


@pytest.mark.parametrize("join", [False, True])
def test_lerobots_merge_split_and_delete_work_on_our_output(tmp_path, judge, run, join):
    takes = [write_take(tmp_path, number, 0.4 + number / 10) for number in range(4)]
    export(takes[:3], tmp_path / "one", join_videos=join)
    export(takes[3:], tmp_path / "two")
    run(EDIT, tmp_path)
    expected = {"merged": [0, 1, 2, 3], "deleted": [0, 2], "train": [0, 1], "val": [2]}
    assert {name: takes_in(tmp_path / name) for name in expected} == expected
    judge(tmp_path / "merged")
