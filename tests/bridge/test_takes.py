"""What the ROS services do, against a real daemon."""

# ruff: noqa: F811

import pytest

from tests.support.robot import cell, task  # noqa: F401
from umi_daemon.bridge.daemon import Daemon
from umi_daemon.bridge.takes import LEASE_S, Takes
from umi_daemon.model.clock import Clock
from umi_daemon.model.episode import Limit
from umi_daemon.sim.process import reserved_port


@pytest.fixture
def flushes():
    """What the next flushes say. After these they succeed."""
    return []


@pytest.fixture
def takes(cell, task, flushes):
    takes = Takes(Daemon(cell.url), lambda: flushes.pop() if flushes else True, cell.clock)
    cell.wait_until_ready()
    yield takes
    takes.close()


def states(cell):
    return [episode["state"] for episode in cell.episodes()]


def test_a_take_outlasts_its_lease_and_is_on_the_disk_when_save_answers(cell, takes):
    assert takes.start() == (True, "Recording episode 0.")
    for _ in range(LEASE_S + 2):
        renewed_ns = cell.backpack.controller.take._renewed_ns
        cell.let_run(1)
        cell.wait_for(lambda: cell.backpack.controller.take._renewed_ns > renewed_ns)  # noqa: B023
    assert takes.save() == (True, "Episode 0 is saved.")
    assert states(cell) == ["ready"]
    assert takes.save() == (False, "No take is open. Start one first.")
    assert takes.discard() == (True, "No take was open.")
    assert states(cell) == ["ready"]


def test_a_saved_take_tells_what_is_wrong_with_it(cell, takes):
    takes.start()
    cell.let_run(0.1)
    saved = takes.save()
    (episode,) = cell.episodes()
    assert saved.success and all(flag["detail"] in saved.message for flag in episode["flags"])
    assert episode["flags"]


def test_a_discarded_take_leaves_nothing(cell, takes):
    takes.start()
    assert takes.discard() == (True, "The take is discarded.")
    assert (states(cell), cell.status()["state"]) == ([], "standby")


def test_a_refused_start_answers_with_the_gates_message(cell, takes):
    cell.call("PUT", "/target", {"task_id": None})
    assert takes.start() == (False, cell.failing_gates()["task"])


def test_a_second_start_leaves_the_open_take_alone(cell, takes):
    takes.start()
    cell.let_run(0.2)
    assert takes.start() == (False, "A take is open already. Save or discard it first.")
    assert takes.save().success


def test_somebody_elses_take_is_not_touched(cell, takes):
    theirs = cell.post("/recording/start")
    assert not takes.start().success and not takes.save().success and takes.discard().success
    takes.close()
    assert cell.post("/recording/cancel")["episode_id"] == theirs["episode_id"]


def test_a_take_that_was_stopped_by_hand_is_not_saved(cell, takes):
    takes.start()
    cell.let_run(0.2)
    cell.post("/recording/stop")
    assert not takes.save().success
    assert states(cell) == ["discarded"]
    assert takes.start().success


def test_a_take_whose_end_did_not_arrive_is_no_demonstration(cell, takes, flushes):
    takes.start()
    cell.let_run(0.2)
    flushes.append(False)
    assert not takes.save().success
    assert states(cell) == ["discarded"]


def test_a_bridge_that_ends_leaves_its_take_discarded_and_starts_no_other(cell, takes):
    takes.start()
    cell.let_run(0.2)
    takes.close()
    assert states(cell) == ["discarded"]
    assert not takes.start().success


@pytest.mark.parametrize("refused_start_between", [False, True])
def test_only_its_own_save_approves_a_take_that_a_limit_ended(cell, takes, refused_start_between):
    takes.start()
    cell.let_run(0.2)
    cell.loop.call_soon_threadsafe(cell.backpack.controller.interrupt, None, Limit.TAKE_LIMIT)
    cell.wait_for(cell.episodes)
    if refused_start_between:
        cell.call("PUT", "/target", {"task_id": None})
        assert not takes.start().success
    saved = takes.save()
    verdict = (cell.episodes()[0]["review"] or {}).get("verdict")
    if refused_start_between:
        assert (saved.success, verdict) == (False, "fail")
    else:
        assert (saved.success, verdict) == (True, None) and "ended early" in saved.message


def test_with_no_daemon_only_discard_succeeds():
    with reserved_port() as port:
        takes = Takes(Daemon(f"http://127.0.0.1:{port}"), lambda: False, Clock())
        assert "No answer from" in takes.start().message
        assert takes.discard().success
