"""From a ruler to a dataset's rows, through `umi calibrate` and the API, on the simulator."""

import json

import pytest
from pydantic import ValidationError

from tests.support.cli import umi
from tests.support.datasets import export, only, rows
from tests.support.episodes import make_header
from tests.support.virtual_rig import VirtualRig
from umi_daemon.model.rig_record import GripperRecord
from umi_daemon.model.slots import Side
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.repair import repair
from umi_daemon.sim.firmware import SERIALS

LEFT = "/calibration/width/left"
MAKERS = (152.4, False)


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with VirtualRig(tmp_path_factory.mktemp("rig")) as rig:
        rig.new_task()
        yield rig


@pytest.fixture
def rig(shared_rig):
    shared_rig.wait_until_ready()
    yield shared_rig
    shared_rig.request("POST", "/recording/cancel")
    shared_rig.sim.jaws()
    rig_file(shared_rig).unlink(missing_ok=True)
    shared_rig.get("/calibration")


def rig_file(rig):
    return rig.folder / "calibration/rig.json"


def calibrate(rig, *words, typed=None):
    with rig.loop.at_speed(1):
        done = umi("calibrate", "--url", rig.url, *words, typed=typed)
    return done.stdout + done.stderr


def shown(rig, side="left"):
    gripper = rig.get("/calibration")["grippers"][side]
    return gripper["open_width_mm"], gripper["open_width_measured"]


def measure(rig, width_mm):
    return rig.request("PUT", LEFT, {"open_width_mm": width_mm})


def hold_jaws(rig, opening):
    rig.sim.jaws(left=opening, right=opening)
    wanted = pytest.approx([opening] * 2, abs=1e-3)
    rig.wait_for(lambda: [h["opening"] for h in rig.get("/motion")["hands"].values()] == wanted)


def record(rig, seconds):
    rig.wait_until_ready()
    rig.post("/recording/start")
    rig.let_run(seconds)
    return rig.episode_file(rig.post("/recording/stop"))


def test_rows_follow_a_measurement_and_so_do_those_of_an_earlier_take(rig, tmp_path):
    hold_jaws(rig, 1)
    earlier = record(rig, 1.1)
    calibrate(rig, "width", "left", typed="140\n")
    later = record(rig, 1.1)
    measure(rig, 160)

    options = {"trainer": "lerobot", "size": "64x48", **only("left_wrist")}
    export([earlier, later], tmp_path / "out", **options)

    table = rows(tmp_path / "out")
    assert set(table["episode_index"]) == {0, 1}
    for widths_m in (table["observation.state"][:, :2], table["action"][:, 6::7]):
        assert abs(widths_m - (0.140, 0.1524)).max() < 2e-4
    told = umi("inspect", later).stdout
    assert f"left ({SERIALS[Side.LEFT]}), open width measured as 140 mm" in told
    assert f"right ({SERIALS[Side.RIGHT]}), open width not measured" in told

    # A lost header gets the width of the take that lends it, and not the rig's present one.
    (damaged := tmp_path / "damaged.mcap").write_bytes(bytes(2000) + earlier.read_bytes()[2000:])
    repair(damaged, tmp_path / "whole.mcap", like=later)
    assert read_summary(tmp_path / "whole.mcap")[0].rig.grippers[Side.LEFT].open_width_m == 0.14


def test_a_recorded_width_that_no_fingers_can_span_is_refused():
    sound = dict(make_header().rig.grippers[Side.LEFT])
    with pytest.raises(ValidationError, match="open_width_m"):
        GripperRecord(**sound | {"open_width_m": 0.948})


def test_a_width_is_typed_as_people_do_and_can_be_cleared(rig):
    for typed, width_mm in ((["148,5MM"], 148.5), (["147", "mm"], 147)):
        assert f"now {width_mm} mm, measured" in calibrate(rig, "width", "Left", *typed)
    listed = calibrate(rig)
    assert "width left            147 mm, measured (the maker's is 152.4)" in listed
    assert "width right           152.4 mm, the maker's" in listed
    assert "either a width or --clear" in calibrate(rig, "width", "left", "150", "--clear")
    assert shown(rig) == (147, True)

    calibrate(rig, "width", "left", "--clear")

    assert shown(rig) == MAKERS
    assert rig.request("DELETE", LEFT).status == 200


def test_another_unit_is_refused_and_changes_nothing(rig):
    measure(rig, 148)
    for value in (0.148, 14.8, 5.8, 1480, 0, -148):
        answer = measure(rig, value)
        assert (answer.status, answer.json["code"]) == (400, "implausible_width")
        assert f"of {value} mm is not possible" in answer.json["message"]
    assert measure(rig, None).status == 400
    for typed in ("14.8", "14.8 cm", '6"', "nan"):
        assert "for 15 cm, give 150" in calibrate(rig, "width", "left", *typed.split())
    assert shown(rig) == (148, True)


def test_a_width_outlasts_a_new_zero_and_travel(rig):
    measure(rig, 148)
    for opening, step in ((1, "open"), (0, "closed")):
        hold_jaws(rig, opening)
        rig.post(f"/calibration/jaws/left/{step}")
    assert shown(rig) == (148, True)


def test_a_take_has_the_width_of_its_start_whatever_is_done_meanwhile(rig):
    def write_by_hand(width_mm):
        rig_file(rig).write_text(json.dumps({"open_widths_mm": {SERIALS[Side.LEFT]: width_mm}}))

    write_by_hand(145)
    rig.post("/recording/start")
    for answer in (measure(rig, 150), rig.request("DELETE", LEFT)):
        assert (answer.status, answer.json["code"]) == (409, "busy")
    write_by_hand(155)
    assert shown(rig) == (155, True)
    header, _ = read_summary(rig.episode_file(rig.post("/recording/stop")))
    assert header.rig.grippers[Side.LEFT].open_width_m == 0.145


def test_a_width_stays_with_its_gripper(rig, monkeypatch):
    def plug_in(serial):
        rig.sim.fault("unplug", "left_gripper")
        rig.wait_for(lambda: shown(rig) == (None, False))
        assert measure(rig, 150).json["code"] == "gripper_offline"
        monkeypatch.setitem(SERIALS, Side.LEFT, serial)
        rig.sim.fault("unplug", "left_gripper", on=False)
        rig.wait_for(lambda: shown(rig)[0])

    measured = SERIALS[Side.LEFT]
    measure(rig, 148)
    plug_in("TCGU01A28Z0099m")
    assert shown(rig) == MAKERS
    plug_in("")
    assert measure(rig, 150).json["code"] == "no_gripper_serial"
    plug_in(measured.lower())
    assert shown(rig) == (148, True)
