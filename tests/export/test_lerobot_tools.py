"""The real lerobot loads, streams and edits what we write."""

import json
import os
import subprocess

import numpy as np
import pytest

from tests.support.datasets import export, only
from tests.support.episodes import drop, frame_number, lose_tracking, write_episode
from tests.support.formats import takes_in, write_take
from umi_daemon.model.settings import Quality

pytestmark = pytest.mark.samples

AWKWARD = '叠"毛巾"\n左/右'

READ = """
import json, sys
from lerobot.datasets.lerobot_dataset import LeRobotDataset
print(json.dumps(LeRobotDataset("local/set", root=sys.argv[1])[0]["task"]))
"""
READ_BACKWARDS = """
import sys, numpy
from lerobot.datasets.lerobot_dataset import LeRobotDataset
rows = LeRobotDataset("local/set", root=sys.argv[1])
reds = [255 * rows[n]["observation.images.cam_high"][0] for n in reversed(range(len(rows)))]
numpy.save(sys.argv[2], reds[::-1])
"""


def test_lerobot_accepts_v21_with_a_cut_take_and_segments(tmp_path, out, judge, lerobot_python):
    lost = lose_tracking("left_tracker", 1.2, 1.7)
    takes = [
        write_episode(tmp_path / "a.mcap", seconds=3, instruction=AWKWARD, faults=[lost]),
        write_episode(tmp_path / "b.mcap", seconds=1, number=1, marks=[0.5]),
    ]
    export(takes, out, format="lerobot-v2.1", segments="strict", **only("left_wrist"))
    assert "v2.1, 5 episodes, 131 frames, 1 video keys, lerobot 0.3.3" in judge(out, "v21")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    said = subprocess.check_output([lerobot_python("v21"), "-c", READ, out], env=offline)
    assert json.loads(said.splitlines()[-1]) == AWKWARD


def takes_of(folder, qualities):
    """Of 36 rows each, which reaches past a second keyframe."""
    return [write_take(folder, n, 1.2, settings={"quality": q}) for n, q in enumerate(qualities)]


def test_lerobot_finds_each_frame_of_every_quality_in_v21(tmp_path, out, lerobot_python):
    export(takes_of(tmp_path, Quality), out, format="lerobot-v2.1")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    reds = tmp_path / "reds.npy"
    subprocess.check_call([lerobot_python("v21"), "-c", READ_BACKWARDS, out, reds], env=offline)
    assert list(map(frame_number, np.load(reds))) == [
        *range(36),
        *range(100, 136),
        *range(200, 236),
    ]


def streamed_frames(lerobot, dataset):
    return list(map(frame_number, lerobot("reading.streamed_pictures", dataset, "cam_high")))


def test_joined_videos_stream_with_every_row_on_its_own_frame(tmp_path, out, lerobot):
    takes = [write_take(tmp_path, number) for number in range(3)]
    export(takes[:2], out, join_videos=True)
    export(takes, out, join_videos=True)
    assert "3 episodes, 45 frames" in lerobot("reading.verdict", out)
    assert streamed_frames(lerobot, out) == [
        100 * take + row for take in range(3) for row in range(15)
    ]


def test_lerobot_streams_a_cut_take_without_its_gap(tmp_path, out, lerobot):
    cut = write_take(tmp_path, 0, 3, faults=[drop("cam_high", 1.21, 1.69)])
    export([cut, write_take(tmp_path, 1)], out, join_videos=True)
    assert "3 episodes, 91 frames" in lerobot("reading.verdict", out)
    assert streamed_frames(lerobot, out) == [*range(37), *range(51, 90), *range(100, 115)]


@pytest.mark.parametrize("join", [False, True])
def test_lerobots_merge_split_and_delete_work_on_our_output(tmp_path, lerobot, join):
    takes = [write_take(tmp_path, number, 0.4 + number / 10) for number in range(4)]
    export(takes[:3], tmp_path / "one", join_videos=join)
    export(takes[3:], tmp_path / "two")
    one = tmp_path / "one"
    lerobot("editing.merge", [one, tmp_path / "two"], tmp_path / "merged")
    lerobot("editing.delete", one, [1], tmp_path / "deleted")
    lerobot("editing.split", one, [0, 1], tmp_path / "train")
    lerobot("editing.split", one, [2], tmp_path / "val")
    expected = {"merged": [0, 1, 2, 3], "deleted": [0, 2], "train": [0, 1], "val": [2]}
    assert {name: takes_in(tmp_path / name) for name in expected} == expected
    assert "4 episodes" in lerobot("reading.verdict", tmp_path / "merged")


@pytest.mark.parametrize("step", [1, -1])
def test_lerobot_finds_each_frame_of_every_quality_and_merges_them_unharmed(
    tmp_path, out, lerobot, step
):
    """Its merge puts them into one file, whose header has only the first one's parameter sets."""
    export(takes_of(tmp_path, list(Quality)[::step]), out)
    merged = lerobot("editing.merge", [out], tmp_path / "merged")
    assert len(list(merged.glob("videos/*cam_high/*/*.mp4"))) == 1
    rows = np.random.default_rng(0).permutation(3 * 36).tolist()
    for backend in ("torchcodec", "pyav"):
        apart = lerobot("reading.pictures", out, "cam_high", rows, backend)
        assert [frame_number(each) for each in apart] == [100 * (r // 36) + r % 36 for r in rows]
        assert np.array_equal(lerobot("reading.pictures", merged, "cam_high", rows, backend), apart)
