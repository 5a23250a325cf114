import json

import pytest
from playwright.sync_api import expect

from tests.support.console import SlowRig, dialog, press
from tests.support.uvc import plug_into

pytestmark = pytest.mark.long

GEL = "left_tactile_left"


def test_a_camera_is_adjusted_and_its_settings_are_saved_and_applied(
    tmp_path, monkeypatch, open_console
):
    with SlowRig(tmp_path, serve=False) as rig:
        usb = plug_into(rig, monkeypatch)
        rig.start_daemon()
        rig.new_task()
        rig.wait_until_ready()
        page = open_console(f"{rig.url}/#/system/cameras")
        page.get_by_role("button", name="Left · left finger").click()
        exposure = dialog(page).get_by_label("Exposure time")
        expect(exposure).to_be_disabled()
        dialog(page).get_by_label("Exposure mode").select_option(label="Manual")
        exposure.fill("55")
        rig.wait_for(lambda: usb[GEL].values["exposure_time_absolute"] == 55)
        usb[GEL].stalls_on = {"gain"}
        dialog(page).get_by_label("Gain").fill("9")
        expect(dialog(page)).to_contain_text("did not take 9, and has 0")
        expect(dialog(page).get_by_label("Gain")).to_have_value("0")
        press(page, "Close")

        with page.expect_download() as download:
            press(page, "Save to a file")
        saved = json.loads(download.value.path().read_text())
        assert saved["cameras"][GEL]["exposure_time_absolute"] == 55
        saved["cameras"]["right_wrist"] |= {"brightness": 12, "gamma": 100}
        (file := tmp_path / "other.json").write_text(json.dumps(saved))
        page.locator("input[type=file]").set_input_files(file)
        press(page, "Replace the settings")

        expect(page.get_by_text("Right fisheye · Gamma · the camera has no such")).to_be_visible()
        assert usb["right_wrist"].values["brightness"] == 12


def test_a_project_of_1920x1080_is_calibrated_apart(tmp_path, open_console):
    with SlowRig(tmp_path, wrist_size="1920x1080") as rig:
        rig.new_task(wrist_resolution="1920x1080", undistort_wrist=True)
        rig.wait_until_ready()
        page = open_console(f"{rig.url}/#/system/calibration", previews=True)
        lenses = page.get_by_role("region", name="Fisheye lens · 1920 × 1080")
        expect(lenses).to_contain_text("Only for another picture size")
        lenses.get_by_role("button", name="Left gripper").click()
        expect(dialog(page).locator("svg[viewBox='0 0 1920 1080']")).to_be_attached()
        expect(dialog(page).locator("canvas")).to_have_attribute("width", "960")
