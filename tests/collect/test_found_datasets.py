"""What a replay reads from other people's datasets, and what it says of the rest."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.episodes import ROBOT
from tests.support.found_datasets import (
    ACTION,
    ROWS,
    STATE,
    TOP,
    image,
    images,
    number_of,
    numbers,
    plain,
    write_dataset,
    write_table,
    write_video,
)
from umi_daemon.collect.lerobot.names import arms_of, as_key, as_name, distinct
from umi_daemon.collect.lerobot.source import Choices, read_episode
from umi_daemon.collect.replay_project import declaration
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.settings import RobotSchema

DATA = "data/chunk-000/file-000.parquet"
VIDEO = f"videos/{TOP}/chunk-000/file-000.mp4"
FILMED = {"columns": {TOP: None}, "features": {TOP: {"dtype": "video"}}}
EVERY_ROW = list(range(ROWS))


def read(root, index=None, **choices):
    """Whatever is read must also make a valid project."""
    episode = read_episode(root, index, Choices(**choices))
    declaration(episode)
    return episode


def shown(episode, camera="top"):
    pictures = dict(episode.cameras[camera].pictures)
    return [number_of(pictures[row][..., ::-1]) for row in range(episode.length)]


def said(episode):
    return "\n".join(episode.notes)


def refusal(root, index=None, **choices):
    with pytest.raises(InvalidInputError) as raised:
        for camera in read(root, index, **choices).cameras.values():
            list(camera.pictures)
    return raised.value.message


@pytest.mark.parametrize("version", ["v2.0", "v2.1", "v3.0"])
def test_a_plain_dataset_is_kept_whole_and_needs_no_note(tmp_path, version):
    episode = read(write_dataset(tmp_path, version=version, fps=30.0))
    np.testing.assert_array_equal(episode.streams["qpos"].values, numbers(3))
    np.testing.assert_array_equal(episode.streams["action_qpos"].values, numbers(3, seed=1))
    assert (shown(episode), episode.texts, episode.notes) == (EVERY_ROW, ["Pick"] * ROWS, [])


@pytest.mark.parametrize(
    ("names", "kept", "note"),
    [
        ([["w", "x"], ["y", "z"]], "w x y z", ""),
        ({"motors": ["w", "x", "y", "z"]}, "w x y z", ""),
        ({"arm": ["w", "x", "y"], "hand": ["z"]}, "w x y z", ""),
        ({"l": ["x", "y"], "r": ["x", "y"]}, "l.x l.y r.x r.y", ""),
        ({"z": 3, "x": 1, "w": 0, "y": 2}, "w x y z", ""),
        ({"3": "z", "0": "w", "1": "x", "2": "y"}, "w x y z", ""),
        (["肩", "локоть", "a.b.c", 4], "肩 локоть a.b.c 4", ""),
        (None, "j0 j1 j2 j3", "4 values and no names"),
        (["state"], "j0 j1 j2 j3", "4 values and 1 ('state') names"),
        (list("vwxyz"), "j0 j1 j2 j3", "'v', 'w', 'x', 'y', 'z'"),
        (["g", "g", "g_2", " x"], "g g_3 g_2 x", "'g' to 'g_3', ' x' to 'x'"),
        (["", None, "y", "z"], "unnamed unnamed_2 y z", "'' to 'unnamed'"),
    ],
)
def test_names_in_every_form(tmp_path, names, kept, note):
    episode = read(write_dataset(tmp_path, {STATE: numbers(4)}, names={STATE: names}))
    assert declaration(episode).value_names("qpos") == kept.split()
    assert note in said(episode) if note else not episode.notes


@pytest.mark.parametrize(
    ("names", "arms"),
    [
        ([f"left_joint_{n}.{q}" for n in range(16) for q in ("pos", "vel", "torque")], ["arm"]),
        (["elbow.pos", "elbow.vel", "wrist.pos", "wrist.vel"], ["arm"]),
        (["left.j0", "left.j1", "right.j0", "right.j1"], ["left", "right"]),
        (["left.j0", "right.j0", "left.j1", "right.j1"], ["arm"]),
        (["shoulder pan", "elbow, upper"], ["arm"]),
        ([f"hand.{n}" for n in range(300)], ["arm", "arm_2", "arm_3"]),
    ],
)
def test_names_stay_as_they_are_whatever_arms_they_make(tmp_path, names, arms):
    root = write_dataset(tmp_path, {STATE: numbers(len(names))}, names={STATE: names})
    robot = declaration(read(root))
    assert (robot.value_names("qpos"), list(robot.arms)) == (names, arms)


@settings(max_examples=25)
@given(
    st.lists(st.text("a. _²é手\ud800") | st.text().map(lambda t: t * 80), min_size=1, max_size=8)
)
def test_any_text_makes_names_that_a_project_takes_unchanged(texts):
    names, keys = distinct(texts, as_name), distinct(texts, as_key)
    cameras = dict.fromkeys(keys, ROBOT["cameras"]["cam_high"])
    ours = {"arms": arms_of(names), "names": {"qpos": names}, "cameras": cameras}
    robot = RobotSchema(**ROBOT | ours)
    assert (robot.value_names("qpos"), list(robot.cameras)) == (names, keys)


@pytest.mark.parametrize(
    ("values", "note"),
    [
        (numbers(), "1 values and 3"),
        (numbers(2, 4), "2 x 4 values become one flat vector"),
        (numbers(3) > 0, "not 'bool'"),
        (np.arange(3 * ROWS).reshape(-1, 3), "not 'int64'"),
        (numbers(3).astype(float) / 3, "rounds its values to float32"),
    ],
)
def test_numbers_of_every_kind_become_a_vector(tmp_path, values, note):
    episode = read(write_dataset(tmp_path, {STATE: values}))
    np.testing.assert_array_equal(episode.streams["qpos"].values, values.reshape(ROWS, -1))
    assert note in said(episode)


def test_a_matrix_is_named_by_its_axes(tmp_path):
    names = {STATE: [["left", "right"], ["x", "y"]]}
    episode = read(write_dataset(tmp_path, {STATE: numbers(2, 2)}, names=names))
    assert episode.streams["qpos"].names == ["left.x", "left.y", "right.x", "right.y"]


@pytest.mark.parametrize(
    ("state", "action", "others"),
    [
        (["state"], ["actions"], ["next.reward"]),
        ([STATE], [ACTION], ["observation.state.joint_position", "action.original"]),
        (["observation.qpos"], [ACTION], ["observation.qvel", "base_action"]),
        (
            ["observation.states.joint.position", "observation.states.effector.position"],
            ["actions.joint.position", "actions.effector.position"],
            ["master_actions.joint.position"],
        ),
        (["joint_position", "gripper_position"], ["joint_action"], ["reward"]),
        (["observation.environment_state"], ["action.eef", "action.base"], ["action_is_pad"]),
    ],
)
def test_state_and_action_are_found_and_all_else_is_listed(tmp_path, state, action, others):
    columns = {key: numbers(2, seed=n) for n, key in enumerate([*others, *state, *action])}
    episode = read(write_dataset(tmp_path, {STATE: None, ACTION: None} | columns))
    for stream, keys in (("qpos", state), ("action_qpos", action)):
        joined = np.hstack([columns[key] for key in keys])
        np.testing.assert_array_equal(episode.streams[stream].values, joined)
    listed = [note for note in episode.notes if note.startswith("left out")]
    assert [note.split(": ")[1] for note in listed] == [str(others)[1:-1]] * bool(others)
    for keys, exported in ((state, STATE), (action, ACTION)):
        note = f"{str(keys)[1:-1]} {'are joined as' if keys[1:] else 'is renamed to'} {exported!r}"
        assert (note in episode.notes) == (keys != [exported])


def test_joined_columns_keep_their_names_apart(tmp_path):
    columns = {
        STATE: None,
        "state.left": numbers(2),
        "state.right": numbers(2),
        "state.z": numbers(),
    }
    names = {"state.left": ["x", "y"], "state.right": ["x", "y"]}
    episode = read(write_dataset(tmp_path, columns, names=names))
    assert episode.streams["qpos"].names == ["left.x", "left.y", "right.x", "right.y", "z.0"]


def test_no_exported_column_has_the_name_of_another_in_the_source(tmp_path):
    columns = {"observation.qpos": numbers(3, seed=5), "action.qpos": numbers(3, seed=1)}
    episode = read(write_dataset(tmp_path, columns))
    assert episode.columns == {"qpos": STATE, "action_qpos": "action.qpos"}
    assert episode.notes == ["left out, as a project has no place for them: 'observation.qpos'"]
    chosen = read(tmp_path, columns={"qpos": [ACTION]})
    assert "no place for them: 'observation.state', 'observation.qpos'" in said(chosen)


def test_the_user_may_choose_the_columns(tmp_path):
    root = write_dataset(tmp_path, {STATE: None, "angles": numbers(2), "words": ["a"] * ROWS})
    assert "--state-column, among 'action', 'angles'" in refusal(root)
    assert "no column of numbers called 'words'" in refusal(root, columns={"qpos": ["words"]})
    assert "no 'angle' to leave out" in refusal(root, left_out=["angle"])
    episode = read(root, columns={"qpos": ["angles"]}, left_out=[ACTION])
    assert list(episode.streams) == ["qpos"]
    assert "there is no action" in said(episode)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (numbers(1025), "its 1025 values do not fit"),
        (numbers(3) * np.nan, "no row has a finite number"),
        ([[1.0]] * 5 + [[1.0, 2.0]], "row 5 has 2 values"),
        (["left"] * ROWS, "'action' holds no numbers"),
    ],
)
def test_an_action_that_cannot_be_kept_is_never_replaced(tmp_path, action, cause):
    assert cause in refusal(write_dataset(tmp_path, {ACTION: action}))


def test_what_only_looks_like_an_action_is_none(tmp_path):
    columns = {ACTION: None, "annotation.human.action.task_description": np.zeros(ROWS, int)}
    assert not read(write_dataset(tmp_path, columns)).has_actions


def test_an_empty_end_effector_and_unknown_metadata_are_listed(tmp_path):
    empty = {"observation.eef": numbers(8) * np.nan}
    root = write_dataset(tmp_path, empty, entry={"sub_tasks": ["Reach"]})
    (root / "meta/modality.json").write_text("{}")
    assert read(root).notes == [
        "left out, as a project has no place for them: 'observation.eef'",
        "left out of the metadata: 'meta/modality.json', 'sub_tasks'",
    ]


def test_values_that_are_not_finite_are_listed(tmp_path):
    state = numbers(3)
    state[:, 1], state[0, 0], state[4, 2] = np.nan, np.nan, np.inf
    episode = read(write_dataset(tmp_path, {STATE: state}))
    assert episode.streams["qpos"].names == ["a", "c"]
    assert "for them: 'b'" in said(episode)
    assert "in 2 of the rows (0, 4)" in said(episode)


@pytest.mark.parametrize(("given", "fps"), [(29.97, 30), (0.2, 1), (500, 240)])
def test_a_rate_that_no_project_has(tmp_path, given, fps):
    episode = read(write_dataset(tmp_path, fps=given))
    assert (episode.fps, episode.length) == (fps, ROWS)
    assert f"at {fps} rows a second, and not {given}" in said(episode)


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_the_text_is_each_rows_own(tmp_path, version):
    tasks, indices = ("valid", "拿起 the cup", "Put"), [1, 1, 1, 2, 2, 1]
    episode = read(write_dataset(tmp_path, {"task_index": indices}, version=version, tasks=tasks))
    assert episode.texts == [tasks[index] for index in indices]
    assert "its 3 subtasks" in said(episode)
    assert "the task of no row: 'valid'" in said(episode)


@pytest.mark.parametrize(
    ("text", "kept", "note"),
    [("", "Replay", "empty"), ("é" * 5000, "é" * 4000, "from 5000"), ("Go\n", "Go", "'Go\\n'")],
    ids=["empty", "long", "spaced"],
)
def test_text_that_no_task_can_have(tmp_path, text, kept, note):
    episode = read(write_dataset(tmp_path, tasks=[text]))
    assert episode.texts[0] == kept
    assert note in said(episode)


def test_tasks_in_an_unnamed_index_are_taken_by_their_place_as_lerobot_does(tmp_path):
    tasks = pa.table({"task_index": [1, 0], "__index_level_0__": ["First", "Second"]})
    pandas = {"pandas": json.dumps({"index_columns": ["__index_level_0__"]})}
    root = write_dataset(tmp_path)
    pq.write_table(tasks.replace_schema_metadata(pandas), root / "meta/tasks.parquet")
    episode = read(root)
    assert episode.texts[0] == "First"
    assert "and not 'Second'" in said(episode)


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_episodes_need_not_begin_at_zero(tmp_path, version):
    root = write_dataset(tmp_path, version=version, entry={"episode_index": 7})
    assert read(root).index == read(root, 7).index == 7
    assert "no episode 0; its 1 episodes have numbers from 7 to 7" in refusal(root, 0)


def test_rows_are_found_in_any_file_and_any_order(tmp_path):
    root = write_dataset(tmp_path)
    ours = pq.read_table(root / DATA)
    others = ours.set_column(2, "episode_index", pa.array([9] * ROWS))
    write_table(root / DATA, others)
    mixed = pa.concat_tables([others[:3], ours.take([4, 0]), others[3:], ours.take([2])])
    write_table(root / "data/chunk-000/file-001.parquet", mixed)
    write_table(root / "data/chunk-001/file-000.parquet", ours.take([5, 1, 3]))
    episode = read(root)
    np.testing.assert_array_equal(episode.streams["qpos"].values, numbers(3))
    assert (shown(episode), episode.notes) == (EVERY_ROW, [])


@pytest.mark.parametrize("name", ["meta/info.json", "meta/tasks.parquet", DATA, VIDEO])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"cut sho", "cannot be read"),
        (None, "is missing"),
    ],
)
def test_a_file_that_is_not_all_there_is_named(tmp_path, name, content, cause):
    root = write_dataset(tmp_path, **FILMED)
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).unlink(missing_ok=True)
    if content:
        (root / name).write_bytes(content)
    else:  # as in the Hub's cache, when a download was stopped
        (root / name).symlink_to("nowhere")
    assert refusal(root).startswith(f"{root / name}: ")
    assert cause in refusal(root)


def test_a_line_that_is_not_json_is_named(tmp_path):
    root = write_dataset(tmp_path, version="v2.1")
    (root / "meta/tasks.jsonl").write_text('{"task_index": 0, "task": "Pick"}\n\n{"task_index"')
    assert "tasks.jsonl: line 3 is not JSON" in refusal(root)


@pytest.mark.parametrize(
    "video",
    [
        {},
        {"codec": "libsvtav1"},
        {"dst_colorspace": "ITU709"},
        {"dst_color_range": "JPEG", "pixels": "yuv444p"},
    ],
    ids=str,
)
def test_each_row_gets_the_frame_at_its_time_in_true_colours(tmp_path, video):
    frames = np.array([0, 1, 2, 5, 6, 7])
    columns = {TOP: None, "timestamp": (frames / 29.97).astype(np.float32)}
    entry = {f"videos/{TOP}/from_timestamp": 9 / 29.97}
    root = write_dataset(tmp_path, **FILMED | {"columns": columns}, entry=entry, fps=29.97)
    write_video(root / VIDEO, range(20), 29.97, **video)
    episode = read(root)
    assert shown(episode) == list(9 + frames)
    assert "played evenly" in said(episode)


def test_a_video_that_ends_early_is_refused(tmp_path):
    root = write_dataset(tmp_path, **FILMED)
    write_video(root / VIDEO, range(ROWS - 1))
    assert "no frame at 0.167 s, for row 5" in refusal(root)


def test_images_of_every_kind(tmp_path):
    files = [f"images/side/episode-000000/frame-{row}.png" for row in EVERY_ROW]
    for name, cell in zip(files, images(), strict=True):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(cell["bytes"])
    alpha = np.zeros((24, 32, 1), np.uint8)
    cameras = {
        "jpeg": images(suffix=".jpg"),
        "alpha": [image(np.dstack([plain(row)[..., ::-1], alpha])) for row in EVERY_ROW],
        "beside": [{"path": name} for name in files],
        "moved": [{"path": f"/home/somebody/set/{name}"} for name in files],
        "odd": images((33, 25)),
        "tiny": images((8, 4)),
    }
    others = {
        "grey": [image(np.full((24, 32), 77, np.uint8))] * ROWS,
        "depth": [image(np.full((24, 32), 900, np.uint16))] * ROWS,
    }
    flagged = {"far": {"dtype": "video", "info": {"video.is_depth_map": True}}}
    episode = read(write_dataset(tmp_path, cameras | others, features=flagged))
    assert list(episode.cameras) == ["top", *cameras, "grey"]
    for camera in cameras:
        assert shown(episode, camera) == EVERY_ROW
    assert next(episode.cameras["grey"].pictures)[1][0, 0].tolist() == [77] * 3
    notes = ("lose their alpha", "cut to 32 x 24", "scaled to 32 x 16", "three equal colour")
    for note in (*notes, "no depth: 'depth'", "no depth: 'far'"):
        assert note in said(episode)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (None, "no readable picture in row 5"),
        ({"bytes": b"junk"}, "no readable picture in row 5"),
        (images((40, 40))[0], "change their size in row 5"),
    ],
    ids=["null", "junk", "size"],
)
def test_a_bad_picture_is_refused_with_a_way_out(tmp_path, cell, cause):
    root = write_dataset(tmp_path, {TOP: [*images()[:-1], cell], "side": images()})
    assert cause in refusal(root)
    assert f"--leave-out {TOP!r}" in refusal(root)
    assert list(read(root, left_out=[TOP]).cameras) == ["side"]


def test_images_are_read_a_few_at_a_time(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    cells = [image(noise + np.uint8(row), ".bmp") for row in range(200)]
    root = write_dataset(tmp_path, {STATE: numbers(3, rows=200), ACTION: None, TOP: cells})
    one_group = {"use_dictionary": False, "write_batch_size": 4}
    pq.write_table(pq.read_table(root / DATA), root / DATA, **one_group)
    before = pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() - before for _ in read(root).cameras["top"].pictures]
    assert len(held) == 200
    assert max(held) < (root / DATA).stat().st_size / 3


def test_cameras_get_names_of_their_own_and_those_too_many_are_listed(tmp_path):
    odd = ["top", "observation.images.a-b", "observation.images.a.b", "observation.images.手腕"]
    long = [f"observation.images.{'x' * 70}{n}" for n in range(2)]
    more = [f"observation.images.c{n}" for n in range(11)]
    keys = [*odd, *long, *more]
    cameras = {key: [images(rows=20)[n + 1]] * ROWS for n, key in enumerate(keys[:6])}
    episode = read(write_dataset(tmp_path, cameras | dict.fromkeys(more, images())))
    names = ["top", "top_2", "a_b", "a_b_2", "cam_手腕", "x" * 64, "x" * 62 + "_2"]
    assert [shown(episode, name)[0] for name in names] == list(range(7))
    for key, name in zip(keys, names[1:], strict=False):
        assert f"{key!r} is renamed to 'observation.images.{name}'" in episode.notes
    assert f"at most 16 cameras: {more[-2]!r}, {more[-1]!r}" in said(episode)


def test_a_dataset_is_told_from_its_copy_and_from_what_replaces_it(tmp_path):
    root = write_dataset(tmp_path / "a/set")
    seen = [read(root).fingerprint, read(write_dataset(tmp_path / "b/set")).fingerprint]
    assert read(root / "../set").fingerprint == seen[0]
    seen.append(read(root, columns={"qpos": [ACTION]}).fingerprint)
    shutil.rmtree(root)
    seen.append(read(write_dataset(root, tasks=["Place"])).fingerprint)
    assert len(set(seen)) == 4
