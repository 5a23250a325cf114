"""Other people's datasets, replayed into a daemon and exported again."""

import socket
from urllib.parse import urlsplit

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support.datasets import meta, pictures, rows, video_of
from tests.support.found_datasets import (
    ACTION,
    STATE,
    TOP,
    images,
    number_of,
    numbers,
    write_dataset,
)
from umi_daemon.client import Client
from umi_daemon.client.publisher import Publisher
from umi_daemon.collect.cameras import ReplayCamera


def replay(cell, source, *options):
    done = cell.collect("replay", "--dataset", source, *options)
    assert done.returncode == 0, done.stderr
    return done.stderr


def selected_project(cell):
    return cell.get(f"/projects/{cell.status()['target']['project']['id']}")


def released_task(cell, name, **changes):
    """As the first release's replay made it."""
    camera = {"source": "http://127.0.0.1:0/top", "width": 32, "height": 24, "fps": 30}
    robot = cell.schema() | {"arms": {"arm": ["a", "b", "c"]}, "cameras": {"top": camera}}
    with Client(cell.url) as client:
        project = client.create_project(name, "robot", robot=robot | changes)
        return client.create_task(project, "episode-0", "Old")


def test_values_names_text_and_pictures_come_back(cell, client, tmp_path):
    eef = "observation.eef"
    names = {
        STATE: [f"left_joint_{n}.{part}" for n in range(16) for part in ("pos", "vel", "torque")],
        ACTION: ["dx", "dy", "dz", "arm.qw", "arm.qx", "arm.qy", "arm.qz"],
        eef: ["x", "y", "yaw"],
    }
    values = {key: numbers(len(each), seed=len(each), rows=20) for key, each in names.items()}
    others = {TOP: images(rows=20), "observation.images.手 0123456789abcdef": images(rows=20)[::-1]}
    others |= {"task_index": [1] * 9 + [0] * 11, "next.done": np.zeros(20, bool)}
    source = write_dataset(tmp_path / "set", values | others, names=names, tasks=["放下", "Pick"])
    said = replay(cell, source, "--export", out := tmp_path / "out")
    assert said.index("'next.done'") < said.index("attempt 0")
    for key in names:
        np.testing.assert_array_equal(rows(out)[key], values[key])
        assert meta(out)["features"][key]["names"] == names[key]
    for camera, order in (("top", 1), ("cam_手_0123456789abcdef", -1)):
        assert [*map(number_of, pictures(video_of(out, camera)))] == [*range(20)][::order]

    task = cell.status()["target"]["task"]["id"]
    parts = client.export(task, segments="strict").download(tmp_path / "parts")
    episodes = pq.read_table(parts / "meta/episodes/chunk-000/file-000.parquet").to_pydict()
    assert episodes["tasks"] == [["Pick"], ["Pick"], ["放下"]]
    assert episodes["length"] == [20, 9, 11]


@pytest.mark.long
@pytest.mark.parametrize(
    ("columns", "fps"),
    [({ACTION: numbers(3)}, 30), ({TOP: None}, 30), ({}, 3), ({}, 240)],
    ids=["actions that equal the state", "no camera", "slow", "fast"],
)
def test_every_row_comes_back(cell, tmp_path, columns, fps):
    source = write_dataset(tmp_path / "set", columns, fps=fps)
    replay(cell, source, "--export", out := tmp_path / "out")
    given = pq.read_table(source / "data/chunk-000/file-000.parquet").to_pydict()
    for key in (STATE, ACTION):
        np.testing.assert_array_equal(rows(out)[key], given[key])


@pytest.mark.long
def test_a_busy_machine_shifts_no_row_and_drops_none(cell, tmp_path, monkeypatch):
    send, part, late = Publisher._send, ReplayCamera.part, {"action_qpos": 0.15, 18: 0.6}

    def send_late(self, batch):
        cell.clock.sleep(sum(late.pop(vector["stream"], 0) for vector in batch))
        send(self, batch)

    def part_late(self, row, stamp_ns):
        cell.clock.sleep(late.pop(row, 0))
        return part(self, row, stamp_ns)

    monkeypatch.setattr(Publisher, "_send", send_late)
    monkeypatch.setattr(ReplayCamera, "part", part_late)
    values = {STATE: numbers(3, rows=20), ACTION: numbers(3, seed=1, rows=20)}
    source = write_dataset(tmp_path / "set", values | {TOP: images(rows=20)})
    replay(cell, source, "--export", out := tmp_path / "out")
    assert not late
    for key in values:
        np.testing.assert_array_equal(rows(out)[key], values[key])
    assert [*map(number_of, pictures(video_of(out, "top")))] == [*range(20)]


def test_without_actions_the_rows_begin_with_the_first_and_lead_to_the_next(cell, tmp_path):
    source = write_dataset(tmp_path / "set", {ACTION: None})
    said = replay(cell, source, "--export", out := tmp_path / "out")
    assert "there is no action" in said
    np.testing.assert_array_equal(rows(out)[STATE], numbers(3)[:-1])
    np.testing.assert_array_equal(rows(out)[ACTION], numbers(3)[1:])
    assert meta(out)["action_source"] == "next_state"


@pytest.mark.long
def test_a_first_row_that_is_not_finite_does_not_stop_the_start(cell, tmp_path):
    state = numbers(3)
    state[0, 0] = np.nan
    replay(cell, write_dataset(tmp_path / "set", {STATE: state}), "--export", tmp_path / "out")
    got = rows(tmp_path / "out")
    np.testing.assert_array_equal(got[STATE][got["valid"]], state[1:])


@pytest.mark.long
def test_each_dataset_has_a_project_of_its_own_and_finds_it_again(cell, tmp_path):
    released_task(cell, "Replay of twin")
    one, other = (write_dataset(tmp_path / place / "twin") for place in "ab")
    assert "into Replay of twin (2)/episode-0" in replay(cell, one)
    first = selected_project(cell)
    assert "into Replay of twin (3)/episode-0" in replay(cell, other)

    cell.call("PATCH", f"/projects/{first['id']}", {"name": "Renamed"})
    port = urlsplit(first["settings"]["robot"]["cameras"]["top"]["source"]).port
    with socket.create_server(("127.0.0.1", port)):
        assert "into Renamed/episode-0" in replay(cell, one)
    assert selected_project(cell)["counts"]["episodes"] == 2


def test_a_task_of_the_first_release_still_takes_its_dataset(cell, tmp_path):
    task = released_task(cell, "Replay of old")
    said = replay(cell, write_dataset(tmp_path / "old"), "--task", task)
    assert "the instruction is the task's own: 'Old'" in said
    assert "get the project's names: ['arm.a', 'arm.b', 'arm.c']" in said
    assert cell.get(f"/tasks/{task}")["episodes"] == 1


def test_a_task_goes_on_with_the_columns_and_cameras_that_it_has(cell, tmp_path):
    task = released_task(cell, "Replay of more", arms={"arm": ["j0", "j1", "j2"]})
    qpos = numbers(3, seed=2)
    more = {"observation.qpos": qpos, "observation.eef": numbers(6), "side": images()}
    source = write_dataset(tmp_path / "more", more, names={"observation.qpos": [["x", "y", "z"]]})
    said = replay(cell, source, "--task", task, "--export", out := tmp_path / "out")
    assert "no such camera: 'side'" in said
    assert "no eef: 'observation.eef'" in said
    np.testing.assert_array_equal(rows(out)[STATE], qpos)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"action_source": "next_state"}, "actions from the next state"),
        ({"arms": {"arm": ["a", "b"]}}, "other numbers of values"),
        ({"arms": {"arm": ["c", "b", "a"]}}, "other joints"),
        ({"names": {"action_qpos": ["x", "y", "z"]}}, "other names in action_qpos"),
        ({"fps": 15}, "has 15 rows a second"),
    ],
)
def test_a_task_that_does_not_fit_is_refused_with_a_way_out(cell, tmp_path, changes, cause):
    task = released_task(cell, "Other", **changes)
    done = cell.collect("replay", "--dataset", write_dataset(tmp_path), "--task", task)
    assert cause in done.stderr
    assert "leave out --task" in done.stderr
    assert cell.get(f"/tasks/{task}")["episodes"] == 0


def test_no_replay_begins_during_a_take(cell, client, task, tmp_path):
    take = client.episode(task)
    done = cell.collect("replay", "--dataset", write_dataset(tmp_path), "--dry-run")
    take.discard()
    assert "a take is running" in done.stderr
