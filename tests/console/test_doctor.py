import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.long


def test_the_doctor_puts_what_is_wrong_first_and_names_no_command(rig, open_console):
    rig.sim.fault("unplug", "right_wrist")
    rig.wait_for(lambda: not rig.status()["feeds"]["right_wrist"]["online"])
    page = open_console(f"{rig.url}/#/system/doctor")
    page.get_by_role("button", name="Check now").click()
    first = page.locator(".findings-table tbody tr").first
    expect(first).to_contain_text("Right fisheye")
    expect(first).to_contain_text("Problem")
    expect(page.get_by_role("row", name="Video encoder")).to_contain_text("264")
    expect(page.get_by_role("row", name="Sharpness")).to_contain_text("calibrate")
    expect(page.get_by_role("main")).not_to_contain_text("`umi")
