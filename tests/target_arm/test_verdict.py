"""What the operator hears and sees after the stop."""

import pytest

from tests.support.cli import umi
from tests.support.target_arm import AT_THE_BENCH, FLAG, caught_up, name_arm, unfollowed
from tests.support.virtual_rig import ALERT, VirtualRig
from umi_daemon.client import Client, ClientError
from umi_daemon.client.curation import episode_of
from umi_daemon.kinematics import place as placing
from umi_daemon.model.errors import ConflictError

GO_ON = "Reset the scene for the next one."
SCRIPT = "reset = succeeded = bool\ndef run(attempt):\n    attempt.sleep(1.1)\n"
TOO_NARROW = AT_THE_BENCH | {"max_opening_mm": 5}


@pytest.fixture
def rig(tmp_path, children):
    with VirtualRig(tmp_path, new_pool=children.new_pool) as rig:
        rig.new_task()
        yield rig


def record(rig, seconds=1.1):
    """Returns the answer to the stop. `spoken` then has what followed it."""
    rig.wait_until_ready()
    rig.post("/recording/start")
    rig.let_run(seconds)
    rig.spoken.clear()
    return rig.post("/recording/stop")


def verdict(rig):
    return rig.wait_for(lambda: (now := rig.status()["arm_verdict"])["state"] != "pending" and now)


def said(rig):
    return [each for each in rig.spoken if each != ALERT]


def test_a_hand_out_of_reach_is_told_at_once_and_the_status_follows_later_changes(rig):
    name_arm(rig, AT_THE_BENCH)
    good = record(rig)
    assert (verdict(rig)["state"], said(rig)) == ("follows", ["Saved.", GO_ON])
    assert not rig.status()["preparation"]["paused"]
    assert not rig.episode_file(good).with_suffix(".json").exists()

    rig.post("/recording/start")
    rig.let_run(0.5)
    rig.sim.hands(left=[1.2, 0.2, -0.4], seconds=1.5)
    rig.spoken.clear()
    episode, since_ns = rig.post("/recording/stop"), rig.clock.now_ns()
    shown = verdict(rig)
    assert said(rig) == ["Saved.", "The robot cannot follow: left hand out of reach."]
    assert (shown["episode_id"], shown["provisional"]) == (episode["id"], False)
    assert shown["message"].startswith("The target arm cannot follow episode 1: the left hand is")
    reach = next(flag for flag in unfollowed(rig.episodes()[1]) if "reach" in flag["detail"])
    assert reach["spans_s"] == [
        each["span_s"] for each in shown["troubles"] if each["reason"] == "reach"
    ]
    assert 0.8 < reach["spans_s"][0][0] < 1.8
    rig.let_run(0.6)
    assert "yellow" in [each["led"]["colour"] for each in rig.sim.truth(since_ns)["leds"]["left"]]

    rig.spoken.clear()
    rig.call("PATCH", f"/episodes/{episode['id']}", {"trim": {"start_s": 0, "end_s": 0.4}})
    rig.wait_for(lambda: verdict(rig)["state"] == "follows", 0.2)
    rig.call("DELETE", f"/episodes/{episode['id']}")
    rig.wait_for(lambda: rig.status()["arm_verdict"] is None, 0.2)
    assert said(rig) == []


def test_the_next_take_does_not_wait_and_the_verdict_then_says_which_take_it_is_of(rig, children):
    name_arm(rig, TOO_NARROW)
    children.held = True
    record(rig)
    assert (rig.status()["state"], rig.status()["preparation"]["paused"]) == ("standby", True)
    rig.post("/recording/start")
    assert rig.status()["arm_verdict"]["state"] == "pending"
    children.held = False
    assert (verdict(rig)["number"], rig.status()["state"]) == (0, "recording")
    assert said(rig)[-1].startswith("The robot cannot follow the last take: ")
    rig.let_run(1.1)
    assert rig.sim.state()["leds"]["left"]["pattern"] == "breathe"
    assert unfollowed(rig.episodes()[0]) and rig.post("/recording/stop")["flags"] == []


@pytest.mark.long
def test_the_first_sound_take_or_its_redo_gives_the_placement_that_judges_it(rig, children):
    name_arm(rig, {"robot": "ur5e", "base": AT_THE_BENCH["base"]})
    record(rig, 0.5)
    assert (verdict(rig)["state"], said(rig)) == (
        "no_placement",
        ["Saved, but suspect: too short."],
    )
    record(rig)
    shown = verdict(rig)
    assert (shown["state"], shown["provisional"], said(rig)) == ("follows", True, ["Saved.", GO_ON])
    assert caught_up(rig)["judged"] == 2
    children.done.clear()
    rig.post("/recording/redo")
    rig.let_run(1.1)
    rig.post("/recording/stop")
    assert verdict(rig)["number"] == 2 and children.done[:2] == [("propose", 1), ("judge", 1)]


@pytest.mark.long
def test_the_first_verdict_waits_only_for_a_quick_search_and_the_full_one_follows(rig, monkeypatch):
    searches, place = [], placing.place

    def noting(*arguments, quick):
        searches.append((quick, rig.backpack.arm_verdict.state))
        return place(*arguments, quick=quick)

    monkeypatch.setattr(placing, "place", noting)
    name_arm(rig, {"robot": "ur5e"})
    record(rig)
    assert caught_up(rig)["placement"]["takes"] == 1
    assert searches == [(True, "pending"), (False, "follows")]
    assert (verdict(rig)["state"], said(rig)) == ("follows", ["Saved.", GO_ON])


@pytest.mark.long
def test_a_verdict_that_fails_says_so_and_a_restart_makes_up_for_it(rig, children):
    name_arm(rig, TOO_NARROW)
    children.error = ConflictError("worker_killed", "Out of memory")
    record(rig)
    assert verdict(rig)["message"] == "Episode 0 could not be checked: Out of memory"
    assert said(rig) == ["Saved.", "This take could not be checked against the robot."]
    rig.kill_daemon()
    children.error = None
    rig.start_daemon()
    caught_up(rig)
    assert unfollowed(rig.episodes()[0])


def test_a_take_with_no_placement_to_judge_it_by_is_not_passed_off_as_followed(rig, children):
    name_arm(rig, {"robot": "ur5e"})
    children.error = ConflictError("worker_killed", "Out of memory")
    episode = episode_of(record(rig))
    assert verdict(rig)["state"] == "no_placement"
    assert said(rig) == ["Saved.", "This take could not be checked against the robot."]
    rig.loop.speed = 4
    with Client(rig.url, clock=rig.clock) as client, pytest.raises(ClientError) as refusal:
        client.wait_for_verdict(episode)
    assert refusal.value.code == "no_placement"


@pytest.mark.long
def test_a_script_can_wait_for_the_verdict_and_a_batch_reports_it(rig, tmp_path):
    name_arm(rig, TOO_NARROW)
    rig.loop.speed = 4  # a script does not let time pass as the rig does
    with Client(rig.url, clock=rig.clock) as client:
        with client.episode(rig.task_id) as take:
            client.clock.sleep(1.1)
        assert "wider than the robot's jaws" in client.wait_for_verdict(take.episode).flags[FLAG]
    (script := tmp_path / "script.py").write_text(SCRIPT)
    result = umi(
        "collect", "--url", rig.url, "--task", rig.task_id, script, "--episodes", 1, clock=rig.clock
    )
    assert "episode 1: the target arm cannot follow: " in result.stderr
    assert "1 suspect" in result.stdout
