"""`umi fit`, as a user runs it."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.arms import BUILT_IN_URDFS
from tests.support.cli import umi
from tests.support.datasets import meta, rows
from tests.support.episodes import MEASURED, alter, drop, lose_tracking, numbered_jpeg
from tests.support.fits import PLACED, UR5E, fit_json, lift, take
from umi_daemon.fit import fitting
from umi_daemon.fit.report import FitReport
from umi_daemon.fit.table import table_lines
from umi_daemon.model.arm_words import NOT_CHECKED
from umi_daemon.model.episode import Discard, note_deleted

OUT_OF_REACH = lift("left_tracker", 1.2, 1.6, 3.4)


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    folder = tmp_path_factory.mktemp("day")
    take(folder, 0, sidecar={"tags": ["good"]})
    take(folder, 1, 3.6, {"trim": {"start_s": 0.5, "end_s": 3.5}}, faults=[OUT_OF_REACH])
    take(folder, 2, 2.0, faults=[lose_tracking("right_tracker", 1.2, 1.7)])
    no_recipe = MEASURED | {"left_tactile_left": {"tactile_recipe": None}}
    take(folder, 3, faults=[drop("left_wrist")], cameras=no_recipe)
    take(folder, 4, sidecar={"review": {"verdict": "fail"}})
    take(folder, 5, discard=Discard(reason="headset_lost"))
    take(folder, 6)
    note_deleted(folder, "take6")
    take(folder, 7, mode="robot", cameras={})
    (folder / "8.mcap").write_bytes(b"not a recording")
    take(folder, 9, sidecar={"trim": {"start_s": 5, "end_s": 6}})
    return folder


def test_each_take_gets_its_verdict_and_the_other_files_are_named(day):
    report = fit_json(day, *UR5E)

    clean, far, lost, blind = report["takes"]
    assert (clean["label"], clean["verdict"], clean["troubles"]) == ("Cups/0", "follows", [])
    assert clean["followed_s"] == clean["judged_s"] and clean["kept_s"] == 1.2

    # In playback's seconds, which count from before the trim.
    assert (far["verdict"], far["judged_s"]) == ("cannot_follow", pytest.approx(3, abs=0.04))
    [reach] = [each for each in far["troubles"] if each["reason"] == "reach"]
    assert 1.6 < reach["span_s"][0] < 2.3 and 2.7 < reach["span_s"][1] <= 3.45
    assert reach["message"].startswith("the left hand is out of the arm's reach")
    first_trouble_s = far["troubles"][0]["span_s"][0]
    assert far["stretches_s"] == [[0.5, pytest.approx(first_trouble_s - 1 / 30, abs=0.002)]]

    assert (lost["verdict"], lost["troubles"]) == ("follows_where_tracked", [])
    assert lost["untracked_s"] == pytest.approx(0.5, abs=0.07)
    assert lost["followed_s"] + lost["untracked_s"] == pytest.approx(lost["judged_s"], abs=0.002)
    assert lost["other_cuts"][0]["reason"] == "tracking_gap"

    assert blind["verdict"] == "follows" and "--without-camera left_wrist" in blind["notices"][0]
    assert {Path(e["file"]).stem: (e["code"], e["by_choice"]) for e in report["unchecked"]} == {
        "4": ("failed", True),
        "5": ("discarded", True),
        "6": ("deleted", True),
        "7": ("needs_grippers", False),
        "8": ("invalid_file", False),
        "9": ("nothing_left", False),
    }
    assert (report["totals"]["takes"], report["totals"]["cannot_follow"]) == (4, 1)
    assert "reach" in {each["reason"] for each in report["advice"]}
    assert report["not_checked"] == NOT_CHECKED


def test_the_table_fits_a_terminal_and_its_flags_give_the_same_placement(day):
    done = umi("fit", day, *UR5E, "--strict")

    assert done.returncode == 3
    lines, text = done.stdout.splitlines(), " ".join(done.stdout.split())
    assert max(map(len, lines)) <= 80
    assert lines[1].split() == ["Cups/0", "1.2", "s", "100%", "1.2", "s", "follows"]
    for said in (
        NOT_CHECKED,
        "(not the arm's fault)",
        "on tool0",
        "stands upright",
        "3 of 4 takes",
    ):
        assert said in text
    flags = " ".join(line for line in lines if line.startswith(("    --base ", "    --posture ")))
    assert tuple(shlex.split(flags.replace("\\", ""))) == PLACED
    assert f"note: left out {day / '8.mcap'}: not an MCAP file" in done.stderr


def test_a_selection_prints_only_json_which_can_be_handed_on(day):
    done = umi("fit", day, *UR5E, "--tag", "good", "--hands", "left", "--json")

    report = json.loads(done.stdout)
    assert [each["id"] for each in report["takes"]] == ["take0"] and [*report["arms"]] == ["left"]
    assert "Selected 1 of" in done.stderr and Path("robot-fit.html").exists()
    Path("fit.json").write_text(done.stdout)
    again = fit_json(
        day / "0.mcap", "--robot=ur5e", "--placement=fit.json", "--hands=left", "--strict"
    )
    assert (again["arms"], again["takes"]) == (report["arms"], report["takes"])


def test_the_slow_down_for_a_whole_take_does(day):
    [fast] = fit_json(day / "0.mcap", *UR5E, "--joint-speeds", 0.3)["takes"]
    assert {each["reason"] for each in fast["troubles"]} == {"joint_speed"}
    assert fast["slow_down"] == max(each["slow_down"] for each in fast["troubles"])

    # Joints that are so much faster are the same as a take that is so much slower.
    [slow] = fit_json(day / "0.mcap", *UR5E, "--joint-speeds", 0.3 * fast["slow_down"])["takes"]
    assert (slow["verdict"], slow["slow_down"]) == ("follows", None)


def test_a_take_that_an_export_would_leave_nothing_of_still_has_a_verdict(tmp_path):
    [fit] = fit_json(take(tmp_path, 0, faults=[drop("left_wrist", 0.3, 0.9)]), *UR5E)["takes"]
    assert (fit["verdict"], fit["kept_s"]) == ("follows", 0)
    assert "camera_gap" in {cut["reason"] for cut in fit["other_cuts"]}


def test_takes_of_one_name_are_told_apart(tmp_path):
    for number, project in enumerate(("Kitchen", "Attic")):
        moved = {"project_name": project, "task_id": project, "task_name": "Cups", "number": 0}
        take(
            tmp_path,
            number,
            sidecar={"moved": {"project_id": project, "instruction": "Stack", **moved}},
        )
    labels = [each["label"] for each in fit_json(tmp_path, *UR5E)["takes"]]
    assert labels == ["Kitchen/Cups/0", "Attic/Cups/0"]


@pytest.mark.parametrize(
    ("file", "words", "said"),
    [
        ("0", [], "name the target arm with --robot"),
        ("0", [*UR5E, "--out", "fit.json"], "give --json > FILE"),
        ("0", [*UR5E, "--out", "a.html", "--no-page"], "cannot go with --no-page"),
        ("4", UR5E, "no take can be checked. {}/4.mcap: it failed its review"),
        ("7", UR5E, "no take can be checked. {}/7.mcap: it is a robot's"),
        (
            "2",
            [*UR5E, "--skip-suspect"],
            "no take can be checked. {}/2.mcap: it has a quality flag",
        ),
    ],
)
def test_a_fit_that_cannot_be_made_says_why(day, file, words, said):
    done = umi("fit", day / f"{file}.mcap", *words)
    assert (done.returncode, done.stdout) == (1, "")
    assert said.format(day) in done.stderr and not Path("robot-fit.html").exists()


@pytest.mark.long
def test_a_fit_on_workers_and_an_export_find_the_same_placement_and_cuts(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "WORTH_WORKERS_S", 0)
    takes, seen = tmp_path / "takes", {"picture": numbered_jpeg}
    trim = {"trim": {"start_s": 0.3, "end_s": 3.6}}
    wide = alter("left_encoder", lambda sample: replace(sample, angle_rad=1), 1.8, 2.1)
    take(takes, 0, 3.6, trim, faults=[wide], **seen)
    take(takes, 1, 3.0, faults=[drop("left_wrist", 1.3, 1.7)], **seen)
    take(takes, 2, sidecar={"review": {"verdict": "fail"}}, faults=[lift("left_tracker", 1, 0, 2)])
    Path("later.toml").write_text(
        "latencies_ms = {left_wrist = 20}\ntcp_offsets = {left = [[0.1, 0, 0], [0, 0, 0, 1]]}"
    )
    flags = [takes, "--robot=ur5e", "--smooth-ms=200", "--trim-idle", "--cameras=left_wrist"]
    flags += ["--calibration=later.toml", "--open-width-mm=100", "--max-opening-mm=95"]

    report = fit_json(*flags)
    done = umi("export", *flags, "--size=32x32", "--workers=1", "--out=dataset")

    assert done.returncode == 0, done.stderr
    dataset = tmp_path / "dataset"
    for side, arm in meta(dataset, "robot")["arms"].items():
        assert report["arms"][side] == {key: arm[key] for key in report["arms"][side]}
    exported = meta(dataset, "xumi_collection_devices")["takes"]
    assert [each["verdict"] for each in report["takes"]] == ["cannot_follow", "follows"]
    for fit, used in zip(report["takes"], exported, strict=True):
        assert fit["kept_s"] == used["used_s"] and len(fit["stretches_s"]) == 2
        # The dataset counts from the start of the take, which is a little before the first row.
        zero_s = used["stretches_s"][0][0] - fit["stretches_s"][0][0]
        for ours, theirs in zip(fit["stretches_s"], used["stretches_s"], strict=True):
            assert [time_s + zero_s for time_s in ours] == pytest.approx(theirs, abs=0.002)


def test_a_placement_is_not_used_with_a_flag_of_its_arm_forgotten(day):
    own = ("--tool=0,0,0.2", "--tool-turn-deg=10", "--joint-speeds=2.5", "--max-opening-mm=150")
    report = fit_json(day / "0.mcap", *UR5E, *own, "--tool-radius-mm=45")
    Path("fit.json").write_text(json.dumps(report))
    again = (day / "0.mcap", "--placement=fit.json")

    done = umi("export", *again, "--robot=ur5e", "--out=dataset")

    assert done.returncode == 1 and not Path("dataset").exists()
    asked = re.search(r"was made with (.*)\. Repeat that", done.stderr)[1].split()
    repeated = fit_json(*again, "--robot=ur5e", *asked)
    assert repeated["arms"]["left"]["tool"] == pytest.approx(report["arms"]["left"]["tool"])
    assert repeated["arms"]["left"]["speeds"] == [2.5] * 6
    assert (repeated["max_opening_m"], repeated["tool_radius_m"]) == (0.15, 0.045)

    changed = fit_json(*again, "--robot=ur5e", "--tool=0,0,0.21", *asked[2:])
    assert changed["arms"]["left"]["tool"][2] == 0.21
    assert "for other joints, those of UR5e" in umi("fit", *again, "--robot=piper").stderr


def test_a_whole_take_is_followed_for_as_long_as_it_is_kept(tmp_path):
    [fit] = fit_json(take(tmp_path, 0, faults=[drop("left_wrist", 0, 0.1)]), *UR5E)["takes"]
    assert [fit[f"{part}_s"] for part in ("duration", "judged", "followed", "kept")] == [1.2] * 4


@pytest.mark.parametrize(("taller_m", "depth_m"), [(0.03, None), (0.15, 0.15)])
def test_a_taller_operators_take_is_said_to_go_below_the_table(tmp_path, taller_m, depth_m):
    def raised(sample):
        x, y, z = sample.pose.position
        return replace(sample, pose=sample.pose._replace(position=(x, y, z + taller_m)))

    for number in range(10):
        take(tmp_path, number)
    tall = take(tmp_path, 10, faults=[alter("head", raised)])
    flags = ("--hands=left", "--without-camera=wrist,tactile", *UR5E)

    report = FitReport.model_validate(fit_json(tmp_path, *flags))

    assert {each.id: each.below_table_m for each in report.takes if each.below_table_m} == (
        {"take10": depth_m} if depth_m else {}
    )
    table = " ".join(" ".join(table_lines(report)).split())
    assert ("go 15 cm below" in table and "Below the table: 1 take." in table) == bool(depth_m)
    for source in (tmp_path / "0.mcap", tall):
        done = umi("export", source, *flags, "--out=dataset", "--workers=1")
    assert ("10.mcap: its fingertips go 15 cm below" in done.stderr) == bool(depth_m)


def test_a_take_in_another_posture_is_named_by_a_fit_and_an_export(tmp_path):
    """The wrist may bend only a little to the posture's side, and the take needs more."""
    limits = re.compile(r'(name="wrist_2_joint".*?)lower="[^"]*" upper="[^"]*"')
    Path("arm.urdf").write_text(limits.sub(r'\1lower="-3" upper="1"', BUILT_IN_URDFS["ur5e"]))
    flags = [take(tmp_path, 0), "--robot=arm.urdf", "--tip=tool0", "--hands=left", *PLACED[:2]]
    flags += ["--posture=left=-0.135,-1,1.931,1.865,0.9,-1.635", "--without-camera=wrist,tactile"]

    [fit] = fit_json(*flags)["takes"]
    assert (fit["verdict"], fit["other_posture"]) == ("follows", ["left"])
    assert "In another posture: 1 take." in " ".join(umi("fit", *flags).stdout.split())

    done = umi("export", *flags, "--out=dataset", "--workers=1")
    assert "the left arm follows it only with its elbow, wrist or shoulder" in done.stderr
    assert (rows(tmp_path / "dataset")["observation.state"][:, 4] < 0).all()
