"""The files of an export for GR00T, and exporting again once it has trained on them."""

import json
import py_compile
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.support.datasets import export, meta, plan, rows, write
from tests.support.episodes import (
    alter,
    label,
    lose_tracking,
    numbered_jpeg,
    true_pose,
    write_episode,
)
from tests.support.formats import lines, snapshot
from tests.support.groot import groups, modality_config
from umi_daemon.deploy import Deployment
from umi_daemon.export.dataset import tallies
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.slots import GRIPPER_SLOTS

OPTIONS = {"trainer": "groot", "cameras": ["right_wrist"], "size": "64x48"}
GROUPS = ["left_eef", "left_gripper", "right_eef", "right_gripper"]
STATS = {"min", "max", "mean", "std", "q01", "q99"}
NOISE = np.array([0.001] * 3 + [0.002] * 6)
HASHES = "__fingerprints__"


def write_take(path, **options):
    """Only the camera that is exported has real pictures, which is quicker."""

    def picture(number, size, slot):
        real = GRIPPER_SLOTS[slot] == "right_wrist"
        return numbered_jpeg(number % 2, size) if real else label(number, size, slot)

    return write_episode(path, picture=picture, **options)


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    """The left hand lies still. The first take has two subtasks."""
    folder = tmp_path_factory.mktemp("groot")
    still = [alter("left_tracker", lambda each: replace(each, pose=true_pose("left_tracker", 0)))]
    return [
        write_take(folder / "a.mcap", seconds=1.2, marks=[0.5], faults=still, instruction="叠"),
        write_take(folder / "b.mcap", seconds=0.8, number=1, faults=still, instruction="Fold"),
    ]


@pytest.fixture(scope="module")
def dataset(takes):
    return export(takes, takes[0].with_name("dataset"), **OPTIONS).out


@pytest.fixture
def copy(dataset, out):
    """With its cache, so that nothing is encoded again."""
    shutil.copytree(dataset.with_name("cache"), out.with_name("cache"))
    return shutil.copytree(dataset, out)


def relative_chunks(dataset, group, horizon=16):
    """As `[chunks, steps, 9]`. No chunk reaches into the next episode."""
    states, actions = (groups(dataset, modality)[group] for modality in ("state", "action"))
    now, then = (
        Rotation.from_matrix(np.stack([v[:, 3:6], v[:, 6:], np.cross(v[:, 3:6], v[:, 6:])], 1))
        for v in (states, actions)
    )
    episodes, chunks = rows(dataset)["episode_index"], []
    for row in range(len(states) - horizon + 1):
        if episodes[row] == episodes[row + horizon - 1]:
            back, ahead = now[row].inv(), slice(row, row + horizon)
            turns = (back * then[ahead]).as_matrix()[:, :2].reshape(-1, 6)
            chunks.append(np.hstack([back.apply(actions[ahead, :3] - states[row, :3]), turns]))
    return np.array(chunks)


def relative_stats(dataset, group):
    return {name: np.array(each) for name, each in meta(dataset, "relative_stats")[group].items()}


def assert_floored(stats, values, noise):
    """Exact where the values move, and as wide as the noise about their middle where not."""
    assert stats.keys() == STATS
    assert stats["mean"] == pytest.approx(values.mean(axis=0), abs=1e-6)
    assert stats["std"] == pytest.approx(np.maximum(values.std(axis=0), noise), abs=1e-6)
    inner = np.diff(np.quantile(values, [0.1, 0.9], axis=0), axis=0)[0]
    moves, still = inner > 2 * noise, np.ptp(values, axis=0) < 1e-6
    for name, level in {"min": 0, "q01": 0.01, "q99": 0.99, "max": 1}.items():
        stored, exact = np.array(stats[name]), np.quantile(values, level, axis=0)
        assert stored[moves] == pytest.approx(exact[moves], abs=1e-6)
        widened = exact + np.sign(level - 0.5) * noise
        assert stored[still] == pytest.approx(widened[still], abs=2e-6)
    assert (np.subtract(stats["q99"], stats["q01"]) > 1.999 * noise).all()
    return moves.sum(), still.sum()


def test_the_configuration_and_the_modalities_name_what_the_dataset_has(dataset):
    config, modalities = modality_config(dataset), meta(dataset, "modality")
    features = meta(dataset)["features"]
    assert config["video"] == {"delta_indices": [0], "modality_keys": ["right_wrist"]}
    assert features[modalities["video"]["right_wrist"]["original_key"]]["dtype"] == "video"
    (language,) = config["language"]["modality_keys"]
    annotation = modalities["annotation"][language.removeprefix("annotation.")]
    assert annotation == {"original_key": "task_index"}
    for modality, key in (("state", "observation.state"), ("action", "action")):
        assert config[modality]["modality_keys"] == list(modalities[modality]) == GROUPS
        names = [
            features[key]["names"][g["start"] : g["end"]] for g in modalities[modality].values()
        ]
        assert [each[-1] for each in names[::2]] == ["left_tcp.r23", "right_tcp.r23"]
        assert names[1::2] == [["left_gripper.width"], ["right_gripper.width"]]
    pose = {"rep": "relative", "type": "eef", "format": "xyz+rot6d"}
    width = {"rep": "absolute", "type": "non_eef", "format": "default"}
    assert config["action"]["action_configs"] == [pose, width, pose, width]
    assert config["action"]["delta_indices"] == list(range(16))


def test_every_float_feature_has_all_its_statistics_and_a_still_hand_a_floor(dataset):
    stats, table = meta(dataset, "stats"), rows(dataset)
    floats = {key for key, each in meta(dataset)["features"].items() if "float" in each["dtype"]}
    assert stats.pop(HASHES).keys() == stats.keys() == floats
    assert all(each.keys() == STATS for each in stats.values())
    for key in ("observation.state", "action"):
        moving, still = assert_floored(stats[key], table[key], np.tile([*NOISE, 0.001], 2))
        assert moving >= 9 and still == 9


def test_relative_statistics_are_those_of_each_step_in_the_hands_own_frame(dataset):
    chunks = {group: relative_chunks(dataset, group) for group in ("left_eef", "right_eef")}
    left, right = (assert_floored(relative_stats(dataset, g), chunks[g], NOISE) for g in chunks)
    assert left == (0, 16 * 9) and right[0] > 16 * 4


def test_a_large_dataset_has_its_true_extremes_since_groot_clips_to_them(takes, copy, monkeypatch):
    monkeypatch.setattr(tallies, "GROUP_EPISODES", 1)
    export(takes, copy, **OPTIONS)
    stats, chunks = relative_stats(copy, "right_eef"), relative_chunks(copy, "right_eef")
    assert stats["mean"] == pytest.approx(chunks.mean(axis=0), abs=1e-6)
    assert (stats["min"] - 1e-6 <= chunks).all() and (chunks <= stats["max"] + 1e-6).all()


def test_groot_finds_nothing_to_change_in_the_statistics(dataset):
    """The hashes are those that Isaac-GR00T 49d40d2 made for this configuration."""
    stats, relative = meta(dataset, "stats"), meta(dataset, "relative_stats")
    assert stats[HASHES]["action"] == (
        "sha256:5fb44b6be600be36458fd09378567ceb15b4c97f66f4ccd1246a5d02ab7c4019"
    )
    assert stats[HASHES]["capture_time"] == (
        "sha256:55712afcc5f74713e564947cc72a46d5196460ad9d625e62ffdaed9eed18c605"
    )
    assert relative[HASHES]["left_eef"] == (
        "sha256:c14c0324086a132be3dcd4696e21d31d65b182d5525778d9dec789074099ea0f"
    )
    # Its N1.7 release merges every entry as a group.
    assert all(entry.keys() >= STATS for entry in relative.values())
    assert (dataset / "meta/relative_stats.json").read_text() == json.dumps(relative, indent=4)


def test_subtasks_cover_every_row_and_are_only_for_groot(takes, dataset, copy):
    marked, unmarked = lines(dataset, "episodes")
    mark = rows(dataset)["subtask_index"].argmax()
    assert marked["sub_tasks"] == [
        {"start": 0, "end": mark, "text": "叠 (subtask 1)"},
        {"start": mark, "end": marked["length"], "text": "叠 (subtask 2)"},
    ]
    assert unmarked["sub_tasks"] == [{"start": 0, "end": unmarked["length"], "text": "Fold"}]
    full = OPTIONS | {"trainer": None, "format": "lerobot-v2.1"}
    write(plan(takes[1], **full), copy, replace=True)
    assert "sub_tasks" not in lines(copy, "episodes")[0]


def test_one_hand_of_a_cut_take_has_its_own_groups_and_rows(tmp_path, out):
    lost = lose_tracking("right_tracker", 1.1, 1.6)
    take = write_take(tmp_path / "a.mcap", seconds=2.8, marks=[0.5, 2.2], faults=[lost])
    export([take], out, hands="right", **OPTIONS)
    assert modality_config(out)["action"]["modality_keys"] == GROUPS[2:]
    assert meta(out, "modality")["state"]["right_gripper"] == {"start": 9, "end": 10}
    assert list(meta(out, "relative_stats")) == ["right_eef", HASHES]
    assert_floored(relative_stats(out, "right_eef"), relative_chunks(out, "right_eef"), NOISE)
    _, later = lines(out, "episodes")
    second, third = later["sub_tasks"]
    assert (second["start"], second["end"], third["end"]) == (0, third["start"], later["length"])
    assert second["text"].endswith("2)")


def test_exporting_again_after_training_gives_what_a_first_export_does(takes, dataset, copy):
    write(plan(takes[0], **OPTIONS), copy, replace=True)
    config = copy / "modality_config.py"
    py_compile.compile(config, copy / "__pycache__/modality_config.cpython-310.pyc")
    (copy / "meta/.stats.json.k2_x9a.tmp").write_text("{")
    (copy / "meta/stats.json").write_text("{}")
    (copy / "meta/relative_stats.json").unlink()
    summary = export(takes, copy, **OPTIONS)
    assert snapshot(copy) == snapshot(dataset) and summary.kept_episodes == 1
    (said,) = (each.message for each in summary.notices if each.code == "statistics_replaced")
    assert said.endswith("meta/relative_stats.json; meta/stats.json")
    assert "statistics_replaced" not in {n.code for n in export(takes, copy, **OPTIONS).notices}


@pytest.mark.parametrize(
    "name", ["__pycache__/notes.txt", "__pycache__/mine.cpython-310.pyc", "meta/modality.json"]
)
def test_any_other_file_of_the_users_stops_the_export(takes, copy, name):
    (copy / name).parent.mkdir(exist_ok=True)
    (copy / name).write_text("mine")
    with pytest.raises(ConflictError, match=name):
        export(takes, copy, **OPTIONS)
    assert (copy / name).read_text() == "mine"


def test_edited_statistics_stop_an_export_that_is_not_for_groot(takes, copy):
    options = OPTIONS | {"trainer": "lerobot"}
    write(plan(takes[1], **options), copy, replace=True)
    (copy / "meta/stats.json").write_text("{}")
    with pytest.raises(ConflictError, match=r"stats\.json was changed"):
        export(takes, copy, **options)


@pytest.mark.parametrize(("typed", "horizon"), [("=30  # 一秒", 30), (" = 40", 16)])
def test_an_edited_configuration_stays_and_gets_the_statistics_of_its_horizon(
    takes, dataset, copy, typed, horizon
):
    """Only the first take has 30 rows, and none has 40."""
    config = copy / "modality_config.py"
    mine = config.read_text().replace("HORIZON = 16", f"HORIZON{typed}").replace("\n", "\r\n")
    config.write_bytes(mine.encode())
    for _ in range(2):
        export(takes, copy, **OPTIONS)
        assert config.read_bytes() == mine.encode()
    chunks = relative_chunks(copy, "right_eef", horizon)
    assert_floored(relative_stats(copy, "right_eef"), chunks, NOISE)
    hashes = [meta(each, "relative_stats")[HASHES]["right_eef"] for each in (copy, dataset)]
    assert (hashes[0] == hashes[1]) == (horizon == 16)
    write(plan(*takes, **OPTIONS), copy, replace=True)
    assert snapshot(copy) == snapshot(dataset)


def test_a_deployment_speaks_as_groots_policy_does(dataset):
    deployment, config = Deployment(dataset), modality_config(dataset)
    deployment.add_frame("right_wrist", np.zeros((480, 640, 3), np.uint8), 5.0)
    for hand in deployment.hands:
        deployment.add_pose(hand, np.eye(4), 5.0)
        deployment.add_width(hand, 0.05, 5.0)
    observation = deployment.observe("Fold")
    video, state, language = (observation.inputs[key] for key in ("video", "state", "language"))
    assert (video["right_wrist"].shape, video["right_wrist"].dtype) == ((1, 1, 48, 64, 3), np.uint8)
    assert [(state[group].shape, state[group].dtype) for group in GROUPS] == [
        ((1, 1, width), np.float32) for width in (9, 1, 9, 1)
    ]
    assert language[config["language"]["modality_keys"][0]] == language["sub_task"] == [["Fold"]]

    actions = {group: values.repeat(16, axis=1) for group, values in reversed(state.items())}
    for answer in (actions, (actions, {})):
        targets = deployment.targets(answer, observation)
        assert [t.time_s for t in targets] == pytest.approx(5 + np.arange(1, 17) / 30)
        assert targets[-1].poses["right"] == pytest.approx(np.eye(4))
        assert targets[-1].widths_m == pytest.approx({"left": 0.05, "right": 0.05})
    with pytest.raises(ValueError, match="must have the groups"):
        deployment.targets({"single_arm": actions["left_eef"]}, observation)
    with pytest.raises(ValueError, match="same number of steps"):
        deployment.targets(actions | {"left_gripper": state["left_gripper"]}, observation)
