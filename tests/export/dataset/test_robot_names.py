"""A robot's own value names and widths, and a robot with no camera, in every format."""

import json
import os
import subprocess

import numpy as np
import pytest
from mcap.reader import make_reader

from tests.support.datasets import export, meta, plan, rows
from tests.support.episodes import ROBOT, true_vector, write_episode
from tests.support.parts import COMMAND, JOINTS_ONLY, QPOS, Sender, ticks, write_parts
from umi_daemon.deploy import Deployment
from umi_daemon.model.settings import RobotSchema

NAMES = {
    "qpos": [*(f"left_joint_{number}.pos" for number in range(1, 8)), "夹爪 <b>|"],
    "eef": ["x", "y", "z", "qw", "qx", "qy", "qz"],
    "action_qpos": [f"step_{number}" for number in range(7)],
}
NAMED = {"names": NAMES, "columns": JOINTS_ONLY["columns"] | {"eef": "observation.eef"}}
KEYS = {"observation.state": "qpos", "observation.eef": "eef", "action": "action_qpos"}
SCHEMA = RobotSchema(**ROBOT | NAMED)
CAMERAS = {"cameras": ROBOT["cameras"], "none": {}}
READ = """
import json, sys
from lerobot.datasets.lerobot_dataset import LeRobotDataset
data = LeRobotDataset("local/set", root=sys.argv[1])
print(json.dumps([[data.features[key]["names"], data[20][key].tolist()] for key in sys.argv[2:]]))
"""


def vector(robot, stream, time_s):
    return true_vector(robot, stream, time_s)[: len(NAMES[stream])]


def named_take(path, cameras="cameras"):
    senders = [Sender(QPOS, places, ticks(30, 0, 1), vector) for places in ((*range(7),), (7,))]
    senders += [Sender(stream, (), ticks(30, 0, 1), vector) for stream in (COMMAND, "eef")]
    result = write_parts(path, senders, NAMED | {"cameras": CAMERAS[cameras]}, seconds=1)
    assert result.flags == []
    return path


def truth(stream):
    return np.float32([vector(SCHEMA, stream, time_s) for time_s in ticks(30, 0, 1)])


@pytest.mark.parametrize("cameras", CAMERAS)
@pytest.mark.parametrize("options", [{}, {"format": "lerobot-v2.1"}, {"join_videos": True}])
def test_names_and_widths_reach_the_dataset_as_given(tmp_path, out, options, cameras):
    first = named_take(tmp_path / "a.mcap", cameras)
    export([first], out, **options)
    export([first, named_take(tmp_path / "b.mcap", cameras)], out, **options)
    features, got, deployment = meta(out)["features"], rows(out), Deployment(out)
    assert deployment.cameras == tuple(CAMERAS[cameras])
    for key, stream in KEYS.items():
        names = NAMES[stream]
        assert (features[key]["names"], features[key]["shape"]) == (names, [len(names)])
        assert [value["name"] for value in deployment.description["values"][key]] == names
        np.testing.assert_array_equal(got[key], np.vstack([truth(stream)] * 2))
    assert "step_6" in (out / "README.md").read_text().replace("\\", "")
    assert "夹爪 &lt;b&gt;|" in (out / "report.html").read_text()


@pytest.mark.parametrize("cameras", CAMERAS)
def test_names_and_widths_reach_a_training_mcap(tmp_path, out, cameras):
    export([named_take(tmp_path / "a.mcap", cameras)], out, format="mcap")
    with next(out.rglob("*.mcap")).open("rb") as file:
        reader = make_reader(file)
        (ours,) = (each.metadata for each in reader.iter_metadata() if each.name == "umi.train")
        actions = [
            json.loads(message.data)["values"]
            for _, channel, message in reader.iter_messages()
            if channel.topic.endswith("action")
        ]
    assert json.loads(ours["names"]) == {key: NAMES[stream] for key, stream in KEYS.items()}
    np.testing.assert_array_equal(actions, truth(COMMAND))


def test_the_next_state_has_the_states_names(tmp_path, out):
    export([named_take(tmp_path / "a.mcap")], out, action_source="next_state")
    assert meta(out)["features"]["action"]["names"] == NAMES["qpos"]


def take_with(path, change):
    return write_episode(path, "robot", 1, settings={"robot": ROBOT | change}, id=path.stem)


def test_takes_with_other_names_make_no_one_dataset(tmp_path):
    renamed = take_with(tmp_path / "b.mcap", {"names": {"action_qpos": list("abcdef")}})
    (blocker,) = plan(take_with(tmp_path / "a.mcap", {}), renamed).blockers
    assert blocker.code == "mixed_robots" and "value names" in blocker.message


def test_topics_change_nothing_in_a_dataset(tmp_path, out):
    topics = {"transport": "ros2", "streams": {"qpos": {"left": "/left"}}, "cameras": {}}
    plain = take_with(tmp_path / "a.mcap", {})
    export([plain], out)
    features = meta(out)["features"]
    export([plain, take_with(tmp_path / "b.mcap", {"topics": topics})], out)
    assert (meta(out)["features"], meta(out)["total_episodes"]) == (features, 2)


@pytest.mark.samples
@pytest.mark.parametrize("cameras", CAMERAS)
@pytest.mark.parametrize(("format", "version"), [("lerobot-v3", "v30"), ("lerobot-v2.1", "v21")])
def test_lerobot_loads_them(tmp_path, out, lerobot_python, cameras, format, version):
    export([named_take(tmp_path / "a.mcap", cameras)], out, format=format)
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    said = subprocess.check_output([lerobot_python(version), "-c", READ, out, *KEYS], env=offline)
    assert json.loads(said.splitlines()[-1]) == [
        [NAMES[stream], truth(stream)[20].tolist()] for stream in KEYS.values()
    ]
