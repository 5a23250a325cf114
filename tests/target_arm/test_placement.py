"""Naming a project's arm, and which takes its placement follows."""

import pytest

from tests.support.arms import ONE_ARM
from tests.support.episodes import ROBOT, write_episode
from tests.support.target_arm import FOLLOWS, arm_of, caught_up, name_arm, unfollowed
from umi_daemon.catalog.arms import SoundTake
from umi_daemon.catalog.project_arm import project_arm
from umi_daemon.client import Client, ClientError
from umi_daemon.export.exporter import Exporter
from umi_daemon.jobs import arm_work
from umi_daemon.jobs.proposals import MAX_TAKES, next_proposal
from umi_daemon.kinematics import place as placing
from umi_daemon.model.arm import MAX_URDF_BYTES, ArmOptions
from umi_daemon.model.config import Config
from umi_daemon.model.edits import Trim

BASE_ONLY = {"robot": "ur5e", "base": FOLLOWS["base"]}


def takes(names, archived="", trimmed="", duration_s=10):
    trim = Trim(start_s=1, end_s=2)
    return [
        SoundTake(n, duration_s, n not in archived, trim if n in trimmed else None) for n in names
    ]


@pytest.mark.parametrize(
    ("placed_from", "sound", "searched", "fixed"),
    [
        ("", takes(""), None, None),
        ("", takes("a"), "a", False),
        ("a", takes("a"), None, None),
        ("abcd", takes("abcde"), "abcde", False),
        ("abcde", takes("abcdf"), "abcdf", False),  # the fifth was redone
        ("abcde", takes("abcdef"), "", True),
        ("abc", takes("abcdef"), "abcdef", True),  # they came faster than the search
        ("ab", takes("b"), "b", False),
        ("a", takes(""), "", False),
        ("ab", takes("ab", trimmed="a"), "ab", False),
        ("ab", takes("ab", archived="ab"), None, None),
        ("ab", takes("abc", archived="a"), "bc", False),
        ("", takes("abcdef", archived="abcdef"), None, None),
        ("", takes("abcdef", archived="abcde"), "f", True),
    ],
)
def test_the_placement_follows_the_first_five_sound_takes(placed_from, sound, searched, fixed):
    arm = project_arm(ArmOptions(robot="ur5e"))
    proposal = next_proposal(
        arm.model_copy(update={"placed_from": dict.fromkeys(placed_from)}), sound
    )
    if searched is None:
        assert proposal is None
    else:
        assert ("".join(proposal.takes), proposal.arm.fixed) == (searched, fixed)
        assert next_proposal(proposal.arm, sound) is None


@pytest.mark.parametrize(("archived", "searched"), [("", ["a"]), ("a", None)])
def test_a_rough_placement_is_searched_for_again_if_its_takes_are_here(archived, searched):
    arm = project_arm(ArmOptions(robot="ur5e"))
    arm = arm.model_copy(update={"placed_from": {"a": None}, "rough": True})
    proposal = next_proposal(arm, takes("a", archived))
    assert (proposal and proposal.takes) == searched
    assert not (proposal and next_proposal(proposal.arm, takes("a")))


def test_of_many_takes_a_bounded_few_are_chosen_from_all_over():
    arm, names = project_arm(ArmOptions(robot="ur5e")), [f"t{n}" for n in range(10_000)]
    chosen = next_proposal(arm, takes(names)).takes
    assert (len(chosen), chosen[0], chosen[-1]) == (MAX_TAKES, "t0", "t9750")
    assert len(next_proposal(arm, takes(names, duration_s=1800)).takes) == 5


@pytest.mark.parametrize(
    ("present", "found", "table_m", "chosen"),
    [
        ("near", "far", 0, "near"),
        ("far", "near", 0, "near"),
        ("near", "beside", 0, "beside"),
        ("near", "far", 0.1, "far"),
    ],
)
def test_a_search_does_not_replace_stands_that_follow_more_takes(
    tmp_path, monkeypatch, present, found, table_m, chosen
):
    def standing(where):
        shift_m = {"near": 0, "beside": 0.01, "far": 3}[where]
        base = {side: [x + shift_m, *rest] for side, (x, *rest) in FOLLOWS["base"].items()}
        return project_arm(ArmOptions(**FOLLOWS | {"base": base}))

    searched = standing(found).placement.model_copy(update={"takes": 1, "lowest_m": table_m})
    monkeypatch.setattr(placing, "place", lambda *_, quick: searched)
    write_episode(file := tmp_path / "take.mcap", seconds=1.1)
    exporter = Exporter.of(Config(data_dir=tmp_path))
    placement = arm_work.propose(exporter, standing(present), [arm_work.TakeFile(file, None)], None)
    assert (placement.stands, placement.takes) == (standing(chosen).placement.stands, 1)


@pytest.mark.long
def test_a_searched_placement_stays_where_it_is_until_a_person_asks(daemon, children):
    first, second, *_ = [daemon.data_folder.save().id for _ in range(6)]
    daemon.start_daemon()
    assert name_arm(daemon, {"robot": "ur5e"})["placing"]
    arm = caught_up(daemon)
    assert (arm["fixed"], arm["judged"], arm["cannot_follow"]) == (True, 6, [])
    assert "The left arm's base stands upright." in arm["placement_words"][1]["message"]
    assert arm["export_options"]["base"]["left"] == arm["placement"]["stands"]["left"]["base"]

    daemon.call("DELETE", f"/episodes/{first}")
    daemon.call("PATCH", f"/episodes/{second}", {"verdict": "fail"})
    name_arm(daemon, {"robot": " UR5e ", "max_opening_mm": 60})
    now = caught_up(daemon)
    assert now["placement"] == arm["placement"] and all(map(unfollowed, daemon.episodes()))
    assert now["notices"][0]["message"].startswith("2 takes that the placement was proposed from")
    assert [work for work in children.done if work[0] == "propose"] == [("propose", 6)]


def test_a_given_base_is_kept_and_a_take_that_fails_or_goes_leaves_no_trace(daemon):
    first, second = (f"/episodes/{daemon.data_folder.save().id}" for _ in range(2))
    daemon.data_folder.save(seconds=0.5)  # too short to be sound
    daemon.start_daemon()
    name_arm(daemon, BASE_ONLY)
    arm = caught_up(daemon)
    assert (arm["placement"]["takes"], arm["fixed"]) == (2, False)
    assert arm["export_options"]["base"] == FOLLOWS["base"]
    daemon.call("PATCH", first, {"verdict": "fail"})
    assert caught_up(daemon)["placement"]["takes"] == 1
    daemon.call("DELETE", second)
    assert caught_up(daemon)["placement"] is None
    refusal = daemon.request("POST", f"/projects/{daemon.project_id}/arm/placement")
    assert (refusal.status, refusal.json["code"]) == (409, "no_sound_take")


@pytest.mark.long
def test_a_script_names_an_arm_by_its_file_and_asks_for_a_new_placement(daemon, tmp_path):
    first, *_ = [daemon.data_folder.save().id for _ in range(7)]
    daemon.start_daemon()
    daemon.loop.speed = 10  # a script does not let time pass as `daemon` does
    client, project = Client(daemon.url, clock=daemon.clock), daemon.project_id
    with pytest.raises(ClientError, match="Name the project's target arm first"):
        client.propose_placement(project)
    client.set_target_arm(project, **BASE_ONLY)
    assert caught_up(daemon)["placement"]["takes"] == 7
    client.delete(first)
    assert client.propose_placement(project)["placement"]["takes"] == 6

    other = client.create_project("Lab", "dual_gripper", robot="Piper")
    assert client.target_arm(other)["robot"]["name"] == "Piper"
    (file := tmp_path / "my arm.URDF").write_text(ONE_ARM, "utf-16")
    assert client.set_target_arm(other, str(file))["robot"]["name"] == "one_arm"
    with pytest.raises(ClientError, match=r"absent\.urdf: No such file"):
        client.set_target_arm(other, tmp_path / "absent.urdf")
    assert client.set_target_arm(other, None) is client.target_arm(other) is None


def test_a_urdf_is_kept_whole_through_the_trash_and_rides_in_no_list(daemon):
    daemon.start_daemon()
    padding = "<!-- " + "x" * (MAX_URDF_BYTES - 10_000) + " -->\r\n"
    text, project = ONE_ARM.replace("</robot>", f"{padding}</robot>"), daemon.project_id
    name_arm(daemon, {"robot": ONE_ARM})
    name_arm(daemon, {"robot": text})
    daemon.call("PUT", "/target", {"task_id": daemon.task_id})
    assert daemon.status()["target"]["project"]["target_arm"] == "one_arm"
    assert all(b"<joint" not in daemon.request("GET", p).content for p in ("/status", "/projects"))
    item = daemon.call("DELETE", f"/projects/{project}?name=Kitchen")
    daemon.post(f"/trash/{item['id']}/restore")
    assert arm_of(daemon)["options"]["robot"] == text
    (file,) = daemon.data_dir.glob("projects/*/*.urdf")
    file.unlink()
    assert [notice["code"] for notice in arm_of(daemon)["notices"]] == ["urdf_missing"]


def test_what_makes_no_target_arm_is_refused_and_changes_nothing(daemon):
    daemon.start_daemon()
    name_arm(daemon, FOLLOWS)
    robot = {"name": "Cell", "capture_mode": "robot", "robot": ROBOT}
    cell = daemon.post("/projects", robot)["id"]
    own, handheld = (
        f"/projects/{daemon.project_id}/arm",
        {"name": "A", "capture_mode": "dual_gripper"},
    )
    for method, path, body, words in [
        ("PUT", own, {}, "ur5e"),
        ("PUT", own, {"robot": "/etc/arm.urdf"}, "ur5e"),
        ("PUT", own, {"robot": "<robot"}, "XML"),
        ("PUT", own, FOLLOWS | {"robot": "fr3"}, "posture needs 7 values"),
        ("PUT", "/projects/none/arm", FOLLOWS, "There is no project"),
        ("PUT", f"/projects/{cell}/arm", FOLLOWS, "has no target arm"),
        ("POST", "/projects", robot | {"target_arm": "ur5e"}, "has no target arm"),
        ("POST", "/projects", handheld | {"robot": "ur9"}, "ur5e, fr3, piper"),
    ]:
        answer = daemon.request(method, path, body)
        assert 400 <= answer.status < 500 and words in answer.json["message"], body
    assert [each["target_arm"] for each in daemon.get("/projects")["items"]] == ["UR5e", None]
    assert [arm["id"] for arm in daemon.get("/arms")["items"]] == ["ur5e", "fr3", "piper"]
