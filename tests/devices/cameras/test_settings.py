"""Camera settings, through `umi cameras` and the API."""

import json

import pytest

from tests.support.cli import umi
from tests.support.uvc import Range, plug_into
from tests.support.virtual_rig import VirtualRig
from umi_daemon.model.camera_settings import SavedCameraSettings
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json
from umi_daemon.model.slots import GRIPPER_SLOTS, GripperSlot
from umi_daemon.recording.reader import read_summary

GEL, WRIST = "left_tactile_left", "left_wrist"
MANUAL = {"auto_exposure": 1, "exposure_time_absolute": 60}


@pytest.fixture
def rig(tmp_path, monkeypatch):
    with VirtualRig(tmp_path, serve=False) as rig:
        rig.usb = plug_into(rig, monkeypatch)
        rig.start_daemon()
        rig.new_task()
        rig.wait_until_ready()
        yield rig


def cameras(rig, *words):
    with rig.loop.at_speed(1):
        return umi("cameras", *words, "--url", rig.url)


def change(rig, slot, **values):
    return rig.request("PATCH", f"/camera_settings/slots/{slot}", {"values": values})


def replug(rig, slot):
    rig.usb[slot].plugged = False
    rig.wait_for(lambda: not rig.status()["feeds"][slot]["online"])
    rig.usb[slot].plug()
    rig.wait_until_ready()


def warnings(rig):
    return [each["code"] for each in rig.status()["warnings"]]


def test_settings_outlast_a_restart_and_a_plugging_and_go_into_the_take(rig):
    rig.usb[GEL].values["auto_exposure"] = 1  # as another program left it
    assert change(rig, GEL, exposure_time_absolute=60).status == 200
    rig.stop_daemon()
    rig.usb[GEL].plug()
    rig.start_daemon()
    rig.wait_until_ready()
    assert MANUAL.items() <= rig.usb[GEL].values.items()
    replug(rig, GEL)
    assert MANUAL.items() <= rig.usb[GEL].values.items()

    rig.start_take()
    refused = [change(rig, GEL, gain=5), rig.request("DELETE", f"/camera_settings/slots/{GEL}")]
    header, _ = read_summary(rig.episode_file(rig.stop_take()))
    assert [answer.json["code"] for answer in refused] == ["busy", "busy"]
    assert header.rig.cameras[GEL].controls == rig.usb[GEL].values
    assert rig.usb[GEL].values["gain"] == rig.usb[GEL].values["exposure_dynamic_framerate"] == 0


def test_a_change_that_the_camera_does_not_take_is_named_and_undone_whole(rig):
    rig.usb[GEL].stalls_on = {"brightness"}
    rig.usb[GEL].ranges["exposure_time_absolute"] = Range(1, 5000, 50)
    replug(rig, GEL)
    before = dict(rig.usb[GEL].values)
    for values, why in [
        ({"gamma": 100}, "gamma: the camera has no such setting"),
        ({"auto_exposure": 0}, "takes only 1, 3, not 0"),
        ({"exposure_time_absolute": 60}, "switch its automatic mode off"),
        (MANUAL | {"exposure_time_absolute": 84}, "takes only 1 to 83, not 84"),
        ({"white_balance_automatic": 0, "white_balance_temperature": 4005}, "and has 4000"),
        (MANUAL | {"brightness": 9}, "did not take 9, and has 0"),
    ]:
        answer = change(rig, GEL, gain=7, **values)
        assert (answer.status, rig.usb[GEL].values) == (409, before)
        assert why in answer.json["message"]
    assert rig.get("/camera_settings")["cameras"][GEL]["asked"] == {} and not warnings(rig)


def test_an_automatic_mode_releases_its_value_and_a_reset_brings_back_the_defaults(rig):
    defaults = dict(rig.usb[WRIST].values)
    assert (
        cameras(rig, "set", "Wrist", "auto_exposure=1", "EXPOSURE_TIME_ABSOLUTE=300").returncode
        == 0
    )
    assert rig.usb["right_wrist"].values["exposure_time_absolute"] == 300
    assert " * exposure_time_absolute        300  1 to 333" in cameras(rig, "show", WRIST).stdout

    after = change(rig, "right_wrist", auto_exposure=3).json["cameras"]["right_wrist"]
    assert (after["asked"], after["unmet"]) == ({"auto_exposure": 3}, [])
    cameras(rig, "reset", WRIST)
    assert rig.usb[WRIST].values == defaults


def test_manual_exposure_never_begins_longer_than_a_frame(rig):
    change(rig, GEL, auto_exposure=1)
    assert rig.usb[GEL].values["exposure_time_absolute"] == 83


def test_a_saved_file_makes_other_cameras_alike_and_names_what_they_lack(rig, tmp_path):
    file = tmp_path / "saved.json"
    change(rig, GEL, gain=40, **MANUAL)
    cameras(rig, "save", file)
    saved = {slot: dict(camera.values) for slot, camera in rig.usb.items()}
    cameras(rig, "reset", "all")
    rig.usb[GEL].ranges["brightness"] = Range(-64, 64, 20)  # another batch, with another default
    del rig.usb[WRIST].ranges["gain"]
    replug(rig, GEL)
    rig.usb["right_wrist"].plugged = False
    rig.wait_for(lambda: not rig.status()["feeds"]["right_wrist"]["online"])
    assert "No pictures come from the right fisheye" in cameras(rig, "save", file).stderr

    done = cameras(rig, "apply", file)

    assert done.returncode == 1 and rig.usb[GEL].values == saved[GEL]
    assert f"{WRIST}: 4 of 5 set and read back\n ! gain: the camera has no such" in done.stdout
    assert "right_wrist: offline; it gets its settings when it connects" in done.stdout
    assert warnings(rig) == ["camera_settings_unmet"]


def test_a_stream_cannot_be_adjusted_and_says_so(tmp_path):
    with VirtualRig(tmp_path) as rig:
        rig.new_task()
        rig.wait_until_ready()
        assert "at the server that streams it" in change(rig, WRIST, gain=1).json["message"]
        assert rig.request("GET", "/camera_settings/file").status == 409
        rig.call("PUT", "/camera_settings/file", {"cameras": {WRIST: {"gain": 1}}})
        assert warnings(rig) == ["camera_settings_unmet"]


@pytest.mark.parametrize(
    ("cameras", "words"),
    [
        ({"left_hand": {}}, "left_wrist"),
        ({WRIST: {"exposure": 1}}, "exposure_time_absolute"),
        ({WRIST: {"gain": 1.5}}, "whole number"),
        ({WRIST: {"gain": 1, "Gain": 2}}, "gain is there twice"),
        ({WRIST: {"exposure_dynamic_framerate": 1}}, "choose"),
    ],
)
def test_a_wrong_file_is_refused_with_what_to_write(tmp_path, cameras, words):
    (file := tmp_path / "wrong.json").write_text(json.dumps({"cameras": cameras}))
    with pytest.raises(InvalidInputError, match=words):
        read_json(file, SavedCameraSettings)


def test_every_camera_of_the_grippers_can_be_named():
    assert tuple(GripperSlot) == GRIPPER_SLOTS
