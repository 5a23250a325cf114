import math
import socket
import time

import numpy as np
import pytest

from tests.support.datasets import meta, rows
from tests.support.virtual_time import VirtualClock
from tests.support.waiting import wait_for
from umi_daemon.client import Client, ClientError
from umi_daemon.model.names import RIG_STREAMS
from umi_daemon.recording.reader import EpisodeReader


def refusal(call, *arguments, **options):
    with pytest.raises(ClientError) as raised:
        call(*arguments, **options)
    return raised.value


def started_alone(cell, client, task, joints=3):
    """A take of a robot that has published just enough to pass the gate."""

    def ready():
        client.publish("qpos", [0] * joints)
        return not cell.failing_gates()

    wait_for(ready)
    return client.episode(task)


def test_a_block_that_ends_is_saved_and_one_that_raises_leaves_nothing(cell, client, task):
    with pytest.raises(ZeroDivisionError), client.episode(task):
        cell.let_run(0.25)
        raise ZeroDivisionError
    with client.episode(task) as dropped:
        dropped.discard()
    with client.episode(task) as take:
        cell.let_run(0.25)
        take.mark("reach", succeeded=np.False_)
    assert dropped.episode is None
    assert client.episodes(task) == [take.episode]
    assert (take.episode.number, take.episode.state) == (0, "ready")
    with EpisodeReader.open(cell.episode_file(cell.episodes()[0])) as reader:
        assert [(mark.name, mark.succeeded) for mark in reader.marks()] == [("reach", False)]
    assert client.review(take.id, passed=False).passed is False
    assert client.score(take.id, 0.5).score == 0.5


def test_a_robot_has_gates_of_its_own_and_needs_only_its_state_to_start(cell, client):
    task = cell.new_robot_task()
    cell.wait_for(lambda: list(cell.failing_gates()) == ["streams"])
    status = client.status()
    assert [gate["id"] for gate in status["gates"]] == ["disk", "task", "streams", "cameras"]
    error = refusal(client.episode, task, wait_s=0)
    named = [RIG_STREAMS[stream] in error.message for stream in ("qpos", "action_qpos")]
    assert (error.code, named) == ("streams", [True, False])
    started_alone(cell, client, task).discard()


def test_an_empty_take_saves_nothing(cell, client):
    task = cell.new_robot_task()
    assert refusal(started_alone(cell, client, task).save).code == "empty_take"
    assert cell.episodes() == []
    assert not list(cell.data_dir.glob(f"projects/*/{task}/*.mcap*"))


def test_all_that_was_published_before_the_save_is_in_the_file_in_order(cell, client):
    task = cell.new_robot_task(arms={"main": [f"j{i}" for i in range(128)]})
    with started_alone(cell, client, task, joints=128):
        for number in range(3000):
            client.publish("qpos", np.full(128, number + 1 / 3))
    with EpisodeReader.open(cell.episode_file(cell.episodes()[0])) as reader:
        ((capture_ns, vectors),) = reader.parts("qpos", 128).values()
    assert [vector[-1] for vector in vectors] == [number + 1 / 3 for number in range(3000)]
    assert (np.diff(capture_ns) > 0).all()


def test_a_robots_faults_are_flagged_through_the_wire(cell, client):
    task = cell.new_robot_task(min_episode_frames=1000)
    with started_alone(cell, client, task) as take:
        client.publish("qpos", [0, math.nan, math.inf])
        client.publish("qpos", [0, 0])
        client.publish("qpos", [0, 0, 0], stamp_ns=5)
    assert take.episode.flags.keys() >= {
        "episode_too_short",
        "non_finite_value",
        "invalid_vector_dim",
        "non_monotonic_timestamp",
        "missing_configured_column",
    }


def test_a_script_that_dies_leaves_no_demonstration_and_the_next_one_can_start(cell, client, task):
    cell.wait_until_ready()
    scripts_clock = VirtualClock()
    abandoned = Client(cell.url, clock=scripts_clock).episode(task)
    for _ in range(6):  # longer than the lease
        cell.let_run(1)
        wait_for(scripts_clock.sleepers)
        scripts_clock.advance(1.01)
        wait_for(scripts_clock.sleepers)
    assert cell.status()["state"] == "recording"
    cell.let_run(4)  # and the script renews it no more
    client.episode(task).discard()
    assert [episode["discard"]["reason"] for episode in cell.episodes()] == ["lease_expired"]
    assert cell.get(f"/tasks/{task}")["episodes"] == 0
    abandoned.discard()


@pytest.mark.parametrize(
    ("command", "code", "states"),
    [("stop", "stopped_by_hand", ["discarded"]), ("cancel", "not_recording", [])],
)
def test_a_take_that_somebody_else_ends_is_no_success(cell, client, task, command, code, states):
    take = client.episode(task)
    cell.let_run(0.25)
    cell.post(f"/recording/{command}", {"episode_id": take.id})  # as the console does
    assert refusal(take.save).code == code
    assert [episode.state for episode in client.episodes(task)] == states


def test_a_trial_is_replaced_only_by_a_saved_one_and_exports_with_its_score(
    cell, client, task, tmp_path
):
    def record(trial, score, keep=True):
        with client.episode(task, trial=trial) as take:
            cell.let_run(0.25)
            take.score = score
            if not keep:
                take.discard()

    for arguments in [(1, 0.0), (None, None), (np.int64(1), np.float32(0.75)), (1, 0.1, False)]:
        record(*arguments)
    kept = [(None, None), (1, 0.75)]
    assert [(episode.trial, episode.score) for episode in client.episodes(task)] == kept
    job = client.export(task)
    dataset = job.download(tmp_path / "out")
    facts = meta(dataset, "xumi_collection_devices")["episodes"]
    assert [(episode["trial"], episode["score"]) for episode in facts] == kept
    assert "score" not in rows(dataset)
    assert refusal(job.download, dataset).code == "folder_in_use"
    assert refusal(lambda: client.export(task, trainer="umi")).code == "needs_grippers"


def test_a_take_that_lost_vectors_is_not_saved(cell, client, task, monkeypatch):
    take = client.episode(task)
    cell.let_run(0.25)
    monkeypatch.setattr("umi_daemon.client.publisher.MAX_WAITING_VECTORS", 0)
    client.publish("eef", [1])
    monkeypatch.undo()
    assert refusal(take.save).code == "vectors_lost"
    assert [episode["discard"]["reason"] for episode in cell.episodes()] == ["vectors_lost"]


def test_a_save_that_is_interrupted_leaves_the_take_to_be_rescued(cell, client, task, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    take = client.episode(task)
    cell.let_run(0.25)
    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as patch:
        patch.setattr(client._publisher, "flush", interrupt)
        take.save()
    [episode] = cell.wait_for(cell.episodes)
    assert cell.post(f"/episodes/{episode['id']}/rescue")["state"] == "ready"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("joints", [1]), "action_qpos"),
        (("qpos", [[1], [2]]), "values"),
        (("qpos", range(1025)), "1024"),
        (("qpos", [1], 1.7e9 + 0.5), "stamp_ns"),
    ],
)
def test_a_wrong_vector_is_refused_at_the_call(client, arguments, named):
    assert named in refusal(client.publish, *arguments).message


def test_without_a_daemon_calls_raise_and_publishing_warns_once(caplog):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with Client(f"http://127.0.0.1:{unheard.getsockname()[1]}") as client:
            assert refusal(client.episode, "task").code == "unreachable"
            client.publish("qpos", [1], time.time_ns())
            wait_for(lambda: caplog.records)
            client.publish("qpos", [1])
    assert len(caplog.records) == 1
