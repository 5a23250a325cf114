import re

import pytest
from playwright.sync_api import expect
from pytest import approx

from tests.support.console import card
from tests.support.rig import Rig
from tests.support.waiting import wait_for
from umi_daemon.devices.grippers.zeros import ZerosInDoubt

CORNERS = [(60, 70), (580, 80), (560, 420), (80, 400)]


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("rig"), "--fisheye", "reference") as rig:
        yield rig


def press_until(page, name, outcome):
    """Again if need be, as a simulator on a very busy machine falls silent for seconds."""
    button = page.get_by_role("button", name=name, disabled=False)

    def pressed():
        button.evaluate_all("buttons => buttons.forEach((button) => button.click())")
        return outcome.is_visible()

    wait_for(pressed)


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
    press_until(page, "Preview", page.get_by_alt_text("Rectified picture"))
    expect(page.get_by_alt_text("Rectified picture")).to_have_js_property("naturalWidth", 700)
    press_until(page, "Store", page.get_by_text("The recipe is stored."))
    page.get_by_role("button", name="Close").tap()

    expect(finger).to_contain_text("Grid of 2 × 2")
    top, bottom = rig.get("/calibration")["recipes"]["left_tactile_right"]["grid"]
    for (x, y), (tap_x, tap_y) in zip([*top, *reversed(bottom)], CORNERS, strict=True):
        assert max(abs(x - tap_x), abs(y - tap_y)) <= 2

    rig.sim.jaws(left=0.5)
    wait_for(lambda: rig.get("/motion")["hands"]["left"]["opening"] == approx(0.5, abs=1e-4))
    page = open_console(page.url, locale="zh-CN")
    page.get_by_role("region", name="零位与行程").get_by_role("button", name="左夹爪").click()
    press_until(page, "已张开", page.get_by_text("第 2 步"))
    press_until(page, "已闭合", page.get_by_text("测得行程 0.000 rad"))


def test_values_that_cannot_be_trusted_do_not_pass_as_calibrated(shared_rig, open_console):
    rig = shared_rig
    serial = wait_for(lambda: rig.status()["devices"]["grippers"]["right"]["serial"])
    rig.stop_daemon()
    doubts = ZerosInDoubt(rig.folder / "calibration" / "zero_in_doubt")
    doubts.add("right", serial)
    rig.start_daemon()
    page = open_console(f"{rig.url}/#/system/calibration")
    for title, lamps in {
        "Zero and travel": [re.compile("rad"), "Zero in doubt: calibrate again"],
        "Fisheye lens": ["Only the maker's reference values"] * 2,
        "Camera latency": ["Not measured; exports estimate it"] * 4,
    }.items():
        expect(card(page, title).locator(".lamp")).to_have_text(lamps)
    doubts.remove("right", serial)
    rig.restart_daemon()
    expect(card(page, "Zero and travel").locator(".lamp.good")).to_have_count(2)
