"""Datasets that the real lerobot wrote, read by it and by the replay."""

import shutil

import numpy as np
import pytest

from tests.support.datasets import meta
from tests.support.found_datasets import ACTION, STATE, TOP, numbers, plain
from tests.support.lerobot import running_lerobot
from umi_daemon.collect.lerobot.source import Choices, read_episode

pytestmark = pytest.mark.samples

WRIST, EEF = "observation.images.wrist", "observation.eef"
NAMES = {
    STATE: [f"left_joint_{n}.{part}" for n in range(16) for part in ("pos", "vel", "torque")],
    ACTION: ["x", "y", "z", "roll", "pitch", "yaw", "gripper"],
}
PICTURES = {"shape": (64, 64, 3), "names": ["height", "width", "channels"]}
FEATURES = {
    STATE: {"dtype": "float32", "shape": (48,), "names": NAMES[STATE]},
    ACTION: {"dtype": "float32", "shape": (7,), "names": {"motors": NAMES[ACTION]}},
    EEF: {"dtype": "float32", "shape": (6,), "names": None},
    "next.done": {"dtype": "bool", "shape": (1,), "names": None},
    TOP: {"dtype": "video", **PICTURES},
    WRIST: {"dtype": "image", **PICTURES},
}
TASKS = [["Pick"] * 5, ["把杯子放下"] * 3 + ["Pick"] * 3, ["Wipe the table"] * 7]
KEYS = [STATE, ACTION, EEF, TOP, WRIST, "task", "episode_index"]


def record(lerobot, root, features):
    numbered = iter(range(20))
    episodes = [[frame(features, next(numbered), task) for task in tasks] for tasks in TASKS]
    lerobot("recording.record", root, features, episodes)


def frame(features, number, task):
    arrays = {key: numbers(*features[key]["shape"], seed=number)[0] for key in (*NAMES, EEF)}
    arrays |= {TOP: plain(number, (64, 64)), WRIST: plain(19 - number, (64, 64))}
    arrays |= {"next.done": np.array([False])}
    return {key: (each.tolist(), each.dtype.name) for key, each in arrays.items()} | {"task": task}


def rgb(tensor):
    return 255 * np.transpose(tensor, (1, 2, 0))


@pytest.fixture(scope="module")
def found(lerobot, lerobot_python, tmp_path_factory):
    """Each dataset, with lerobot's reading of it."""
    folder = tmp_path_factory.mktemp("found")
    old, new, converted = folder / "v2.1", folder / "v3.0", folder / "converted"
    with running_lerobot(lerobot_python("v21"), folder) as old_lerobot:
        record(old_lerobot, old, FEATURES)
        read = {old: old_lerobot("recording.items", old, KEYS)}
    # Only here, since lerobot cannot convert a matrix beside images.
    record(lerobot, new, FEATURES | {EEF: FEATURES[EEF] | {"shape": (2, 3)}})
    lerobot("recording.convert", shutil.copytree(old, converted), 0.001)
    assert len(list(converted.glob("data/*/*.parquet"))) == len(TASKS)
    read |= {root: lerobot("recording.items", root, KEYS) for root in (new, converted)}
    return {root.name: (root, items) for root, items in read.items()}


def test_the_replay_reads_what_lerobot_reads(found):
    streams = {"qpos": STATE, "action_qpos": ACTION, "eef": EEF}
    for root, every in found.values():
        for index, tasks in enumerate(TASKS):
            items = [item for item in every if item["episode_index"] == index]
            episode = read_episode(root, index, Choices())
            assert episode.texts == [item["task"] for item in items] == tasks
            for stream, key in streams.items():
                theirs = [np.ravel(item[key]) for item in items]
                np.testing.assert_array_equal(episode.streams[stream].values, theirs)
            for camera, key in (("top", TOP), ("wrist", WRIST)):
                ours = dict(episode.cameras[camera].pictures)
                for row, item in enumerate(items):
                    assert np.abs(ours[row][..., ::-1] - rgb(item[key])).max() < 3


def test_lerobot_reads_the_same_from_a_replays_export(found, lerobot, cell, tmp_path):
    root, every = found["converted"]
    done = cell.collect("replay", "--dataset", root, "--source-episode", 2, "--export", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "'next.done'" in done.stderr
    assert {key: meta(tmp_path)["features"][key]["names"] for key in NAMES} == NAMES
    given = [item for item in every if item["episode_index"] == 2]
    for theirs, ours in zip(given, lerobot("recording.items", tmp_path, KEYS), strict=True):
        for key in (STATE, ACTION, "task"):
            assert ours[key] == theirs[key]
        for key in (TOP, WRIST):
            assert np.abs(rgb(ours[key]) - rgb(theirs[key])).mean() < 3
