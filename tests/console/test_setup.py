"""A new backpack's first start, from the pairing screen to a test take.

With `UMI_SCREENSHOTS=FOLDER`, each step leaves a picture there to look at.
"""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.support.console import SlowRig, card, dialog, press
from tests.support.listening import overhear

pytestmark = pytest.mark.long

TABLET = {"width": 1180, "height": 820}


def test_a_new_backpack_is_set_up_from_a_tablet_alone(tmp_path, open_console):
    def at(step):
        expect(page.get_by_role("heading", name=step, level=1)).to_be_visible()
        if folder := os.environ.get("UMI_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/setup-{next(pictures):02}.png")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def squeeze(side):
        rig.sim.jaws(left=1, right=1)
        rig.let_run(1)
        expect(page.get_by_text("Not found")).to_have_count(0)
        press(page, "Check the sides")
        rig.sim.jaws(**{"left": 1, "right": 1, side: 0})
        rig.let_run(1)

    def hold(side, then):
        rig.sim.press(side, "hold")
        rig.wait_for(lambda: rig.backpack.controller.state == then)

    def calibrate_jaws(side):
        card(page, "Zero and travel").get_by_role("button", name=f"{side} gripper").click()
        for opening, label, then in [
            (1, "They are open", "Step 2 of 2"),
            (0, "They are closed", "Zeroed."),
        ]:
            rig.sim.jaws(**{side: opening})
            rig.let_run(1)
            press(page, label)
            rig.wait_for(dialog(page).get_by_text(then).is_visible)
        press(dialog(page), "Close")

    pictures = iter(range(100))
    config = {"state_dir": str(tmp_path / "state"), "http": {"pairing": True}}
    with SlowRig(tmp_path, config=config, serve=False) as rig:
        as_packaged = re.sub("(device_id|data_dir) = .*", "", rig.config_file.read_text())
        rig.config_file.write_text(as_packaged)
        for side, zero_rad in {"left": -2.0, "right": 0.7}.items():  # never calibrated
            flash = rig.simulator.grippers[side].flash
            flash.travel, flash.lenses, flash.zero_rad = None, {}, zero_rad
        rig.start_daemon()
        speeches = overhear(rig)
        rig.let_run(1)
        page = open_console("about:blank", viewport=TABLET, previews=True)
        with page.expect_response("**/pair/waiting"):
            page.goto(rig.url)
        at("Pair this browser")
        rig.sim.press("right", "double")
        page.get_by_label("Pairing code").fill(rig.wait_for(lambda: speeches)[0].digits[0])
        page.get_by_label("A name for this device").fill("Kitchen tablet")
        press(page, "Pair")

        at("Language")
        expect(card(page, "Speaker")).to_contain_text("Sound output")
        page.get_by_role("group", name="Language of this browser").get_by_text("中文").click()
        rig.wait_for(lambda: rig.backpack.choices.current.language == "zh")
        at("语言")
        page.locator("fieldset").first.get_by_text("English").click()
        press(page, "Next")
        page.get_by_label("Backpack's name").fill("kitchen-1")
        press(page, "Next")
        expect(page.get_by_role("status")).to_contain_text("not saved yet")
        at("Name")
        with page.expect_response("**/settings"):
            press(page, "Rename")
        rig.follow_restart()
        assert rig.backpack.config.device_id == "kitchen-1"
        page.goto(rig.url)
        at("Name")

        press(page, "Next")
        expect(page.get_by_text("A disk that you plug in")).to_be_visible()
        at("Data disk")

        rig.sim.fault("unplug", "headset")
        press(page, "Next")
        expect(page.get_by_text("turn on USB Debug")).to_be_visible()
        at("Devices")
        rig.sim.fault("unplug", "headset", on=False)
        rig.wait_for(lambda: rig.backpack.rig.status(rig.clock.now_ns()).headset.connected)
        squeeze("right")
        expect(page.get_by_text("That was the right gripper")).to_be_visible()
        squeeze("left")
        expect(page.get_by_text("The sides are correct")).to_be_visible()
        rig.sim.jaws()
        at("Devices")

        press(page, "Next")
        expect(page.get_by_text("Needed before the first take")).to_contain_text("Right gripper")
        at("Calibration")
        calibrate_jaws("left")
        calibrate_jaws("right")
        rig.sim.jaws()
        expect(page.get_by_text("Nothing more is needed")).to_be_visible()

        press(page, "Next")
        press(page, "Create a project and a task")
        dialog(page).get_by_label("Project name").fill("Kitchen")
        press(page, "Create")
        dialog(page).get_by_label("Task name").fill("cups")
        dialog(page).get_by_label("Instruction").fill("Stack the cups")
        press(page, "Create")
        expect(page.get_by_role("definition").last).to_have_text("Stack the cups")
        at("First task")

        press(page, "Next")
        expect(page.get_by_text("so exports leave it out")).to_be_visible()
        rig.let_run(2)
        expect(page.locator(".gates li.warn")).to_have_count(0)
        at("Test take")
        hold("right", then="recording")
        rig.let_run(1)
        hold("left", then="standby")
        expect(page.get_by_text("passed every check")).to_be_visible()
        at("Test take")

        press(page, "Next")
        at("Network")
        press(page, "Finish")
        expect(card(page, "Recording controls")).to_contain_text("Stack the cups")
        assert rig.backpack.selection.target.task.episodes == 0
        with page.expect_response("**/setup"):
            page.goto(rig.url)
        expect(card(page, "Recording controls")).to_be_visible()
        expect(page.get_by_text("is not finished")).to_have_count(0)

        page.goto(f"{rig.url}/#/system/setup")
        press(page, "Run the setup")
        at("Language")
