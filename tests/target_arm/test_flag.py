"""The flag `robot_cannot_follow` is right after every change of a take, an arm or a daemon."""

import shutil
from contextlib import closing

import pytest

from tests.support.data_folder import LOST
from tests.support.episodes import drop
from tests.support.joint_space import NO_CAMERA
from tests.support.target_arm import FLAG, FOLLOWS, NARROW, arm_of, caught_up, name_arm, unfollowed
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.export.sources import EpisodeFile, flags_beyond
from umi_daemon.jobs import judging
from umi_daemon.jobs.trouble_flags import flags_of, gravest
from umi_daemon.kinematics.robots import robot_of
from umi_daemon.model.arm import ArmOptions, Hindrance, Trouble
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.flag_words import flag_finding
from umi_daemon.recording.quality.spans import MAX_SPANS

AFTER_THE_WIDEST = {"start_s": 1.35, "end_s": 1.9}


def started(daemon, takes=1, arm=NARROW, **options):
    ids = [daemon.data_folder.save(seconds=2, **options).id for _ in range(takes)]
    daemon.start_daemon()
    name_arm(daemon, arm)
    caught_up(daemon)
    return [f"/episodes/{id}" for id in ids]


def sidecars(daemon):
    return {p.name: p.stat().st_ino for p in daemon.data_dir.glob("projects/*/*/episode_*.json")}


def test_takes_that_were_there_before_the_arm_are_flagged_for_each_hand_with_their_spans(daemon):
    started(daemon, 2)
    left, right = sorted(unfollowed(daemon.episodes()[0]), key=lambda flag: flag["stream"])
    assert left["detail"].startswith("left_tracker: open 23 mm wider than the robot's jaws")
    assert left["spans_s"] == [pytest.approx([0.3, 1.25], abs=0.08)]
    assert right["spans_s"] == [pytest.approx([0, 0.75], abs=0.08)]
    assert daemon.get(f"/episodes?flag={FLAG}")["total"] == 2
    assert daemon.get(f"/tasks/{daemon.task_id}")["counts"]["suspect"] == 2
    arm = arm_of(daemon)
    assert (arm["judged"], arm["cannot_follow"][0]["episodes"]) == (2, 2)
    assert [*daemon.backpack.catalog.outbox.after(0, 100).values()][-1].flags == [FLAG]
    source = EpisodeFile.read(daemon.episode_file(daemon.episodes()[0]))
    assert [flag.stream for flag in flags_beyond(["left_tracker"], source.flags)] == [
        "right_tracker"
    ]


def test_an_export_with_the_projects_placement_cuts_where_the_flag_says(daemon):
    (episode,) = started(daemon)
    daemon.call("PATCH", episode, {"trim": {"start_s": 0.2, "end_s": 1.9}})
    options = caught_up(daemon)["export_options"]
    (checked,) = daemon.post("/exports/precheck", options | {"tasks": [daemon.task_id]})["episodes"]
    troubles = [cut["trouble"] for cut in checked["usage"]["cuts"] if cut["reason"] == FLAG]
    assert len(troubles) == 2
    assert {f"{each['side']}_tracker": [each["span_s"]] for each in troubles} == {
        flag["stream"]: flag["spans_s"] for flag in daemon.get(episode)["flags"]
    }


@pytest.mark.parametrize(
    ("options", "outdated"),
    [({}, False), ({"skip_suspect": True}, True), ({"skip_suspect": True, **FOLLOWS}, False)],
)
def test_a_verdict_outdates_a_precheck_only_if_it_leaves_its_take_out(daemon, options, outdated):
    started(daemon, arm=FOLLOWS)
    request = {"tasks": [daemon.task_id], **NO_CAMERA, **options}
    shown = daemon.post("/exports/precheck", request)["id"]
    name_arm(daemon, NARROW)
    assert caught_up(daemon)["cannot_follow"]
    assert (daemon.post("/exports/precheck", request)["id"] != shown) == outdated


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_the_flags_are_gone_when_a_change_of_arm_is_answered_even_from_an_archived_take(
    daemon, children, method
):
    _, archived = started(daemon, 2)
    daemon.backpack.catalog.episodes.archive(archived.split("/")[-1], confirmed=True)
    children.held = True
    daemon.call(method, f"/projects/{daemon.project_id}/arm", FOLLOWS if method == "PUT" else None)
    assert [episode["flags"] for episode in daemon.episodes()] == [[], []]
    assert not [p for p in daemon.data_dir.glob("projects/*/*/*.json") if FLAG in p.read_text()]


def test_a_trim_drops_the_flag_at_once_and_undoing_it_brings_the_flag_back(daemon, children):
    (episode,) = started(daemon)
    before = daemon.get(episode)
    assert not before["can_undo"]
    assert daemon.call("PATCH", episode, {"trim": AFTER_THE_WIDEST})["flags"] == []
    caught_up(daemon)
    assert daemon.get(episode)["flags"] == []
    daemon.post(f"{episode}/undo")
    caught_up(daemon)
    assert daemon.get(episode)["flags"] == before["flags"]

    children.held = True  # so that the trim is undone before any verdict on it
    daemon.call("PATCH", episode, {"trim": AFTER_THE_WIDEST})
    daemon.post(f"{episode}/undo")
    children.held = False
    caught_up(daemon)
    assert daemon.get(episode)["flags"] == before["flags"]


@pytest.mark.parametrize("change", ["trim", "arm", "delete"])
def test_a_verdict_that_a_change_overtakes_is_not_kept(daemon, children, change):
    episode = f"/episodes/{daemon.data_folder.save(seconds=2).id}"
    daemon.start_daemon()
    name_arm(daemon, FOLLOWS)
    caught_up(daemon)
    children.done.clear()
    children.held = True
    name_arm(daemon, NARROW)
    daemon.wait_for(lambda: children.done)
    if change == "trim":
        daemon.call("PATCH", episode, {"trim": AFTER_THE_WIDEST})
    elif change == "arm":
        name_arm(daemon, FOLLOWS | {"max_opening_mm": 140})
    else:
        daemon.call("DELETE", episode)
    children.held = False
    daemon.let_run(0.1)
    caught_up(daemon)
    assert not any(event.flags for event in daemon.backpack.catalog.outbox.after(0, 100).values())


@pytest.mark.long
def test_a_take_is_judged_by_the_project_that_it_is_in(daemon):
    (episode,) = started(daemon)
    flags, home = daemon.get(episode)["flags"], (daemon.project_id, daemon.task_id)
    beside = daemon.post(f"/projects/{home[0]}/tasks", {"name": "b", "instruction": "B"})["id"]
    assert daemon.call("PATCH", episode, {"task_id": beside})["flags"] == flags
    assert daemon.call("PATCH", episode, {"task_id": daemon.new_task()})["flags"] == []
    daemon.post(f"{episode}/undo")
    caught_up(daemon, home[0])
    assert daemon.get(episode)["flags"] == flags


@pytest.mark.long
def test_a_take_from_the_trash_loses_an_earlier_arms_flag_and_a_rescued_one_is_judged(daemon):
    discarded = f"/episodes/{daemon.data_folder.save(seconds=2, discard=LOST).id}"
    (episode,) = started(daemon)
    assert not unfollowed(daemon.get(discarded))
    daemon.post(f"{discarded}/rescue")
    caught_up(daemon)
    assert unfollowed(daemon.get(discarded))
    item = daemon.call("DELETE", episode)
    daemon.call("DELETE", f"/projects/{daemon.project_id}/arm")
    daemon.post(f"/trash/{item['id']}/restore")
    daemon.wait_for(lambda: not daemon.get(episode)["flags"], 0.2)


@pytest.mark.long
def test_a_rebuilt_catalog_keeps_the_arm_and_rewrites_no_sidecar(daemon, children):
    _, trimmed = started(daemon, 2)
    daemon.call("PATCH", trimmed, {"trim": AFTER_THE_WIDEST})
    daemon.let_run(1)
    before = caught_up(daemon), daemon.episodes(), sidecars(daemon)
    children.done.clear()
    daemon.restart_daemon()
    daemon.let_run(1)
    assert children.done == []
    daemon.stop_daemon()
    with closing(Catalog.open(daemon.data_dir, daemon.clock, rebuild=True)):
        pass
    daemon.start_daemon()
    assert (caught_up(daemon), daemon.episodes(), sidecars(daemon)) == before


@pytest.mark.long
def test_a_daemon_that_died_just_after_its_arm_was_removed_drops_the_flags_at_its_start(daemon):
    (episode,) = started(daemon)
    daemon.stop_daemon()
    with closing(Catalog.open(daemon.data_dir, daemon.clock)) as catalog:
        catalog.arms.put(daemon.project_id, None)
    daemon.start_daemon()
    daemon.wait_for(lambda: not daemon.get(episode)["flags"], 0.2)


@pytest.mark.long
def test_takes_that_cannot_be_read_hold_up_no_other(daemon):
    data_folder = daemon.data_folder
    data_folder.save(faults=[drop("head")])
    damaged, gone = (data_folder.episodes.path(data_folder.save().id) for _ in range(2))
    last = data_folder.save(seconds=2)
    daemon.start_daemon()
    damaged.write_bytes(b"no recording")
    shutil.move(gone, daemon.folder)
    name_arm(daemon, NARROW)
    arm = caught_up(daemon)
    assert [each["id"] for each in daemon.episodes() if unfollowed(each)] == [last.id]
    assert (arm["judged"], arm["not_judged"]) == (1, 3)


@pytest.mark.long
def test_after_a_failure_the_work_rests_and_is_then_tried_again(daemon, children, monkeypatch):
    monkeypatch.setattr(judging, "RETRY_S", 2)
    daemon.data_folder.save(seconds=2)
    daemon.start_daemon()
    children.error = ConflictError("worker_killed", "Out of memory")
    name_arm(daemon, NARROW)
    daemon.let_run(1)
    arm = arm_of(daemon)
    assert (arm["waiting"], arm["placing"]) == (1, False)
    assert arm["notices"][0]["message"] == "No placement could be proposed. Out of memory"
    assert daemon.log_file.read_text().count("Out of memory") == 2  # placing, and judging
    children.error = None
    daemon.let_run(2)
    assert caught_up(daemon)["notices"] == [] and unfollowed(daemon.episodes()[0])


@pytest.mark.parametrize("reason", Hindrance)
def test_every_reason_has_a_detail_that_can_be_translated_and_a_bounded_flag(reason):
    robot = robot_of(ArmOptions(robot="ur5e"))
    side = None if reason is Hindrance.TOOLS_COLLIDE else "right"
    facts = {"reason": reason, "side": side, "joint": robot.arms["right"].joints[4].name}
    troubles = [Trouble(span_s=(n, n + 0.5), slow_down=1.21, **facts) for n in range(1, 101)]
    brief = Trouble(reason="reach", side="left", span_s=(0, 3))
    first, flag = flags_of(robot, [brief, *troubles])
    assert (first.stream, gravest([brief, *troubles])) == ("left_tracker", troubles[0])
    assert (len(flag.spans_s), flag.spans_s[-1][1]) == (MAX_SPANS, 100.5)
    assert "It first happened at 1.0 s." in flag_finding(flag)
    if reason is Hindrance.JOINT_SPEED:
        assert "joint 5; 1.3 times slower" in flag.detail
    assert flags_beyond(["left_tracker"], [flag]) == ([flag] if side else [])
