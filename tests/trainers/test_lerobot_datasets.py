"""The real lerobot finds our subtasks, normalises our rows, and keeps our description."""

import json
from dataclasses import replace

import numpy as np
import pytest

from tests.support.datasets import export, meta, rows
from tests.support.episodes import LENS, RECIPE, alter, drop, true_pose, write_episode
from tests.support.formats import edit, read_dataset, takes_in, write_take
from tests.support.lerobot import LerobotError
from umi_daemon.deploy import Deployment
from umi_daemon.model.calibration import TactileRecipe

pytestmark = pytest.mark.samples

STATE = "observation.state"
QUICK = {"trainer": "lerobot", "size": "64x48"}
WRIST, TACTILE = "left_wrist", "left_tactile_left"
CAMERAS = [WRIST, TACTILE, "right_wrist"]
OTHER_RECIPE = TactileRecipe(
    output_size=RECIPE.output_size, grid=[[(30, 20), (600, 10)], [(20, 450), (620, 470)]]
)
OTHER_LENS = LENS.model_copy(update={"fx": 230.0})
OTHER_BACKPACK = {
    WRIST: {"serial": "OTHER-1", "fisheye": OTHER_LENS, "latency_ms": 20},
    TACTILE: {"serial": "OTHER-2", "tactile_recipe": OTHER_RECIPE, "latency_ms": 10},
}
TRAINER_AND_FULL = pytest.mark.parametrize("trainer", ["lerobot", None])


def take(folder, number, seconds=0.5, **options):
    options = {"number": number, "id": f"e{number}", "instruction": "Stack"} | options
    return write_episode(folder / f"{number}.mcap", seconds=seconds, **options)


@pytest.fixture
def marked(tmp_path):
    """Takes with no mark, with unnamed ones, and with named ones around a cut."""
    named = [(0.49, '拿起 "cup"', True), (1.49, "Carry", True), (2.49, "Put down", True)]
    return [
        take(tmp_path, 0),
        take(tmp_path, 1, 1, marks=[0.32, 0.69]),
        take(tmp_path, 2, 3, marks=named, faults=[drop(WRIST, 1.21, 1.69)]),
    ]


def expected_subtasks(dataset, renamed=None):
    """By each row's own time in its take, and the times of the marks."""
    second = renamed or "Stack (subtask 2)"
    texts = {
        "e0": ([], [None]),
        "e1": ([0.32, 0.69], ["Stack (subtask 1)", second, "Stack (subtask 3)"]),
        "e2": ([0.49, 1.49, 2.49], ['拿起 "cup"', "Carry", "Put down", "Stack (subtask 4)"]),
    }
    expected = []
    for episode in read_dataset(dataset):
        episode_id, start_s, _ = episode.source
        marks_s, names = texts[episode_id]
        times_s = start_s + np.arange(len(episode.states)) / 30
        expected += [names[index] for index in np.searchsorted(marks_s, times_s)]
    return expected


def test_lerobot_finds_each_rows_subtask_also_after_a_cut_and_a_new_name(lerobot, marked, tmp_path):
    out, options = tmp_path / "out", QUICK | {"cameras": [WRIST]}
    export(marked, out, **options)
    assert "4 episodes" in lerobot("reading.verdict", out)
    assert len(set(expected_subtasks(out))) == 8
    assert lerobot("reading.subtasks", out) == expected_subtasks(out)

    edit(marked[1], subtask_names=["", "Pour"])
    export(marked, out, **options)
    assert lerobot("reading.subtasks", out) == expected_subtasks(out, "Pour")


def test_subtasks_survive_streaming_a_split_and_a_merge(lerobot, marked, tmp_path):
    plain, rest, options = tmp_path / "plain", tmp_path / "rest", QUICK | {"cameras": [WRIST]}
    export(marked[:1], plain, **options)
    export(marked[1:], rest, join_videos=True, **options)
    none, some = expected_subtasks(plain), expected_subtasks(rest)
    assert lerobot("reading.streamed_subtasks", rest) == some
    merged = lerobot("editing.merge", [plain, rest], tmp_path / "merged")
    assert lerobot("reading.subtasks", merged) == none + some
    part = lerobot("editing.split", merged, [0, 1], tmp_path / "part")
    found = lerobot("reading.subtasks", part)
    assert found == (none + some)[: len(found)] and len(set(found)) == 4
    assert "4 episodes" in lerobot("reading.verdict", merged)


def test_a_segment_is_one_subtask(lerobot, marked, tmp_path):
    out = tmp_path / "out"
    export([marked[1]], out, segments="strict", cameras=[WRIST], **QUICK)
    assert meta(out)["total_episodes"] > 2
    assert lerobot("reading.subtasks", out) == expected_subtasks(out)


def test_a_millimetre_on_a_still_hand_is_normalised_to_about_one(lerobot, tmp_path):
    still = [
        alter("left_tracker", lambda s: replace(s, pose=trembling(s))),
        alter("left_encoder", lambda s: replace(s, angle_rad=0.5)),
    ]
    out = tmp_path / "out"
    export([take(tmp_path, n, faults=still) for n in range(3)], out, cameras=[WRIST], **QUICK)
    assert "3 episodes" in lerobot("reading.verdict", out)
    part = lerobot("editing.split", out, [0, 2], tmp_path / "part")
    table = rows(out)
    # The left hand's width, and its step and width.
    state, action = table[STATE][0], table["action"][0]
    assert np.ptp(table[STATE][:, 0]) == 0 and np.ptp(table["action"][:, :7], axis=0).max() < 1e-4
    for dataset in (out, part):
        for mode in ("MEAN_STD", "MIN_MAX", "QUANTILES", "QUANTILE10"):
            moved = ([state, state + 0.001], [action, action + 0.001])
            states, actions = lerobot("reading.normalised", dataset, mode, *moved)
            at_rest, one_mm_on = np.column_stack([states[:, :1], actions[:, [0, 1, 2, 6]]])
            np.testing.assert_allclose(at_rest, 0, atol=0.1, err_msg=mode)
            np.testing.assert_allclose(one_mm_on, 1, atol=0.1, err_msg=mode)
            np.testing.assert_allclose(actions[1, 3:6], 0.5, atol=0.1, err_msg=mode)  # of 1 mrad


def trembling(sample):
    """By a few micrometres, as a tracker that lies on a table."""
    pose = true_pose(sample.body, 0)
    x, y, z = pose.position
    return pose._replace(position=(x + 1e-5 * np.sin(sample.sequence), y, z))


def test_the_check_accepts_a_floor_and_refuses_what_none_explains(lerobot, judge, marked, tmp_path):
    out = tmp_path / "out"
    export(marked[:2], out, cameras=[WRIST], **QUICK)
    assert "warn:" not in judge(out)
    stats = meta(out, "stats")
    stats["action"]["max"][0] += 0.01
    (out / "meta/stats.json").write_text(json.dumps(stats))
    with pytest.raises(LerobotError, match="action: stored max differs"):
        lerobot("reading.verdict", out)


def backpacks_export(folder, name, numbers, trainer, rig=None, **options):
    settings = {"undistort_wrist": True}
    takes = [take(folder, n, settings=settings, cameras=rig) for n in numbers]
    export(takes, folder / name, trainer=trainer, size="64x48", cameras=CAMERAS, **options)
    return folder / name


def seen_by(deployment):
    """Its inputs for one instant of noise."""
    rgb = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    for slot in deployment.cameras:
        deployment.add_frame(slot, rgb, 0)
    bodies = deployment.hands if deployment.description["trainer"] else (*deployment.hands, "head")
    for number, body in enumerate(bodies):
        deployment.add_pose(body, np.eye(4) + np.eye(4, k=3) * number / 10, 0)
    for hand in deployment.hands:
        deployment.add_width(hand, 0.05, 0)
    return deployment.observe().inputs


@TRAINER_AND_FULL
def test_the_description_survives_a_split_a_delete_and_a_merge(lerobot, tmp_path, trainer):
    one = backpacks_export(tmp_path, "one", [0, 1], trainer, open_width_mm=140)
    two = backpacks_export(tmp_path, "two", [2], trainer, open_width_mm=140)
    original = Deployment(one)
    expected = seen_by(original)
    for edited in (
        lerobot("editing.split", one, [1], tmp_path / "split"),
        lerobot("editing.delete", one, [1], tmp_path / "deleted"),
        lerobot("editing.merge", [one, two], tmp_path / "merged"),
    ):
        assert not (edited / "meta/umi_description.json").exists()
        np.testing.assert_equal(seen_by(Deployment(edited)), expected)
        assert Deployment(edited).description["values"] == original.description["values"]

    key = f"observation.images.{TACTILE}"
    fewer = lerobot("editing.remove_feature", one, key, tmp_path / "fewer")
    del expected[key]
    np.testing.assert_equal(seen_by(Deployment(fewer, {WRIST: LENS.model_dump()})), expected)


@TRAINER_AND_FULL
def test_two_backpacks_merge_and_deploy_then_asks_for_the_calibrations(lerobot, tmp_path, trainer):
    ours = backpacks_export(tmp_path, "ours", [0], trainer)
    theirs = backpacks_export(tmp_path, "theirs", [1], trainer, OTHER_BACKPACK)
    merged = lerobot("editing.merge", [ours, theirs], tmp_path / "merged")
    with pytest.raises(ValueError, match=f"{WRIST}: .* which lens fits your camera"):
        Deployment(merged)
    given = {WRIST: OTHER_LENS.model_dump()}
    with pytest.raises(ValueError, match=f"{TACTILE}: .* which recipe fits your camera"):
        Deployment(merged, given)
    given[TACTILE] = OTHER_RECIPE.model_dump()
    np.testing.assert_equal(seen_by(Deployment(merged, given)), seen_by(Deployment(theirs)))


def test_a_trainers_dataset_merges_with_one_that_is_worded_otherwise(
    lerobot, tmp_path, monkeypatch
):
    one = backpacks_export(tmp_path, "one", [0], "lerobot")
    monkeypatch.setattr("umi_daemon.export.dataset.description.TIMING", "A later version's words.")
    two = backpacks_export(tmp_path, "two", [1], "lerobot", smooth_ms=200)
    merged = lerobot("editing.merge", [one, two], tmp_path / "merged")
    np.testing.assert_equal(seen_by(Deployment(merged)), seen_by(Deployment(one)))


def test_the_full_export_merges_with_a_dataset_that_has_no_description(lerobot, tmp_path):
    ours, other = (backpacks_export(tmp_path, f"set{n}", [n], None) for n in range(2))
    info = meta(other)
    for slot in CAMERAS:
        del info["features"][f"observation.images.{slot}"]["info"]["video.extra_options"]
    assert "umi_" not in json.dumps(info["features"])
    (other / "meta/info.json").write_text(json.dumps(info))
    merged = lerobot("editing.merge", [ours, other], tmp_path / "merged")
    assert "2 episodes" in lerobot("reading.verdict", merged)
    with pytest.raises(ValueError, match="has no description"):
        Deployment(merged)


@pytest.mark.parametrize("codec", ["h264", "av1"])
def test_the_description_changes_no_video_that_lerobot_encodes_anew(lerobot, tmp_path, codec):
    out = tmp_path / "out"
    takes = [write_take(tmp_path, number) for number in range(3)]
    export(takes, out, trainer="lerobot", codec=codec, size="160x120", join_videos=True)
    described = lerobot("editing.split", out, [0, 2], tmp_path / "described")
    assert takes_in(described) == [0, 2]
    assert Deployment(described).cameras == Deployment(out).cameras

    info = meta(out)
    for key, feature in info["features"].items():
        if "images" in key:
            assert feature["info"].pop("video.extra_options")
    (out / "meta/info.json").write_text(json.dumps(info))
    bare = lerobot("editing.split", out, [0, 2], tmp_path / "bare")
    videos = [[v.read_bytes() for v in sorted(each.rglob("*.mp4"))] for each in (described, bare)]
    assert len(videos[0]) == 2 and videos[0] == videos[1]
