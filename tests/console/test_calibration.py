import re

import pytest
from playwright.sync_api import expect
from pytest import approx

from tests.support.console import REDIAL_MS, SlowRig, card, press
from umi_daemon.calibrate.procedures import JAWS_S
from umi_daemon.devices.grippers.zeros import ZerosInDoubt

CORNERS = [(60, 70), (580, 80), (560, 420), (80, 400)]


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with SlowRig(tmp_path_factory.mktemp("rig"), fisheye="reference") as rig:
        yield rig


def wait_for_grippers(rig):
    rig.wait_for(lambda: all(g["streaming"] for g in rig.status()["devices"]["grippers"].values()))


def test_the_wizards_store_a_tapped_recipe_and_explain_a_refusal(rig, open_console):
    page = open_console(f"{rig.url}/#/system/calibration", has_touch=True)
    finger = page.get_by_role("button", name="Left · right finger")
    expect(finger).to_contain_text("Grid of 15 × 9")

    finger.tap()
    raw = page.get_by_alt_text("Raw picture")
    expect(raw).to_have_js_property("naturalWidth", 640)
    scale = raw.bounding_box()["width"] / 640
    for x, y in [(100, 100), *CORNERS[1:], CORNERS[0]]:  # the last tap moves the first corner
        raw.tap(position={"x": x * scale, "y": y * scale})
    press(page, "Preview")
    expect(page.get_by_alt_text("Rectified picture")).to_have_js_property("naturalWidth", 700)
    press(page, "Store")
    expect(page.get_by_text("The recipe is stored.")).to_be_visible()
    press(page, "Close")

    expect(finger).to_contain_text("Grid of 2 × 2")
    top, bottom = rig.get("/calibration")["recipes"]["left_tactile_right"]["grid"]
    for (x, y), (tap_x, tap_y) in zip([*top, *reversed(bottom)], CORNERS, strict=True):
        assert max(abs(x - tap_x), abs(y - tap_y)) <= 2

    rig.sim.jaws(left=0.5)
    rig.wait_for(lambda: rig.get("/motion")["hands"]["left"]["opening"] == approx(0.5, abs=1e-4))
    press(page, "中文")
    page.get_by_role("region", name="零位与行程").get_by_role("button", name="左夹爪").click()
    for step, outcome in {"已张开": "第 2 步", "已闭合": "测得行程 0.000 rad"}.items():
        press(page, step)
        rig.let_run(JAWS_S)
        expect(page.get_by_text(outcome)).to_be_visible()


def test_an_open_width_is_refused_stored_and_cleared(shared_rig, open_console):
    wait_for_grippers(shared_rig)
    page = open_console(f"{shared_rig.url}/#/system/calibration")
    lamps = card(page, "Open width").locator(".lamp")
    lamps.last.click()
    for typed, outcome in {"14.8": "Give millimetres", "148.5": "width of 148.5 mm."}.items():
        page.get_by_label("Open width in millimetres").fill(typed)
        press(page, "Store")
        expect(page.get_by_text(outcome)).to_be_visible()
    press(page, "Close")
    expect(lamps).to_have_text(["The maker's: 152.4 mm", "Measured: 148.5 mm"])
    lamps.last.click()
    press(page, "Use the maker's value")
    expect(page.get_by_text("width of 152.4 mm.")).to_be_visible()


def test_values_that_cannot_be_trusted_do_not_pass_as_calibrated(shared_rig, open_console):
    rig = shared_rig
    wait_for_grippers(rig)
    serial = rig.status()["devices"]["grippers"]["right"]["serial"]
    rig.stop_daemon()
    doubts = ZerosInDoubt(rig.folder / "calibration" / "zero_in_doubt")
    doubts.add("right", serial)
    rig.start_daemon()
    wait_for_grippers(rig)
    page = open_console(f"{rig.url}/#/system/calibration")
    for title, lamps in {
        "Zero and travel": [re.compile("rad"), "Zero in doubt: calibrate again"],
        "Fisheye lens": ["Only the maker's reference values"] * 2,
        "Camera latency": ["Not measured; exports estimate it"] * 4,
    }.items():
        expect(card(page, title).locator(".lamp")).to_have_text(lamps)
    doubts.remove("right", serial)
    rig.restart_daemon()
    wait_for_grippers(rig)
    page.clock.fast_forward(REDIAL_MS)
    expect(card(page, "Zero and travel").locator(".lamp.good")).to_have_count(2)
