import pytest
from playwright.sync_api import expect

from tests.support.console import SlowRig, button, card, dialog, press
from tests.support.firmware import FOLLOWER, image, manifest


def choose(page, label, name, content):
    with page.expect_file_chooser() as chooser:
        press(page, label)
    chooser.value.set_files({"name": name, "mimeType": "", "buffer": content})


@pytest.mark.long
def test_an_update_leads_from_the_file_to_calibrated_jaws(tmp_path, open_console):
    with SlowRig(tmp_path) as rig:
        rig.let_run(2)
        page = open_console(f"{rig.url}/#/system/firmware")
        left, send = card(page, "Left gripper"), button(page, "Send to the gripper")
        left.get_by_role("button", name="Update the firmware").click()
        choose(page, "Choose the firmware file", "tc-gu-01-master.bin", image(FOLLOWER))
        expect(dialog(page)).to_contain_text("would ruin a hand-held gripper")
        choose(page, "Choose the firmware file", "tc-gu-01-master.bin", image())
        expect(dialog(page)).to_contain_text("Add the manifest.json")
        expect(send).to_be_disabled()
        choose(page, "Choose manifest.json", "manifest.json", manifest(image()).encode())
        expect(dialog(page)).to_contain_text("1.2.2 → 1.3.1")

        press(page, "Send to the gripper")
        rig.wait_for(lambda: "Unplug the gripper" in left.inner_text())
        for on in (True, False):
            rig.sim.fault("unplug", "left_gripper", on=on)
        rig.let_run(2)
        expect(left).to_contain_text("the gripper reports firmware 1.3.1")

        press(page, "Calibrate the jaws")
        for opening, step, then in [
            (0.7, "They are open", "Step 2"),
            (0, "They are closed", "Zero"),
        ]:
            rig.sim.jaws(left=opening)
            press(page, step)
            rig.wait_for(
                lambda then=then: then in dialog(page).locator(".dialog-body").inner_text()
            )
        expect(dialog(page)).to_contain_text("A travel of 0.81 rad is unusual")
        rig.let_run(1)
        expect(button(page, "Calibrate the jaws")).to_have_count(0)
