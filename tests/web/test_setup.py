"""When the wizard opens, and what becomes of its test takes."""

import pytest

from tests.support.virtual_rig import VirtualRig


@pytest.fixture
def rig(tmp_path):
    with VirtualRig(tmp_path, config={"state_dir": str(tmp_path / "state")}) as rig:
        yield rig


def step(rig):
    return rig.get("/setup")["step"]


def go_to(rig, step):
    return rig.call("PUT", "/setup", {"step": step})


def test_it_opens_on_a_new_package_only_and_keeps_its_step(rig):
    assert step(rig) == "language"
    go_to(rig, "task")
    rig.new_task()
    rig.restart_daemon()
    assert step(rig) == "task"

    (rig.folder / "state/setup.json").write_text("{damaged")
    rig.restart_daemon()
    assert step(rig) is None

    rig.configure({"data_dir": str(rig.folder / "empty")})  # as on a workstation
    rig.restart_daemon()
    assert step(rig) is None


@pytest.mark.parametrize("is_restarted", [False, True])
def test_a_backpack_that_has_had_projects_is_not_new_on_another_disk(rig, is_restarted):
    rig.new_task()
    if is_restarted:
        rig.restart_daemon()
    assert step(rig) is None
    rig.configure({"state_dir": str(rig.folder / "state"), "data_dir": str(rig.folder / "empty")})
    rig.restart_daemon()
    assert (step(rig), rig.get("/projects")["total"]) == (None, 0)


def test_a_test_take_is_one_at_a_time_and_in_no_dataset(rig):
    go_to(rig, "test_take")  # with no task to try out
    real = rig.new_task("dual_gripper_stereo")
    rig.task_id = go_to(rig, "test_take")["test_task_id"]
    assert rig.status()["target"]["project"]["capture_mode"] == "dual_gripper_stereo"
    rig.record()
    assert rig.request("POST", "/recording/start").json["code"] == "task"

    assert go_to(rig, "test_take")["test_task_id"] == rig.task_id
    rig.start_take()
    assert rig.request("PUT", "/setup", {"step": None}).json["code"] == "busy"
    rig.let_run(1)
    rig.stop_take()
    rig.restart_daemon()
    go_to(rig, None)
    assert [each["review"]["verdict"] for each in rig.episodes()] == ["fail", "fail"]
    task = rig.status()["target"]["task"]
    assert (task["id"], task["episodes"]) == (real, 0)
