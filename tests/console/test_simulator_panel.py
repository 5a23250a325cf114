import struct

import serial
from playwright.sync_api import expect

from firmware_protocol.gripper import Frame
from tests.support.virtual_rig import VirtualRig

PURPLE_BLINK = Frame(2, 9, 0, 0x0A, struct.pack("<BBBBBH", 1, 128, 0, 255, 0, 300))


def test_the_panel_presses_buttons_switches_faults_and_shows_the_led(tmp_path, open_console):
    with (
        VirtualRig(tmp_path, serve=False, speed=1) as rig,
        serial.Serial(str(tmp_path / "left_gripper")) as port,
    ):
        page = open_console(rig.sim.url)
        port.write(PURPLE_BLINK.encode())
        expect(page.locator("#left output")).to_have_text("Blinking purple")
        page.locator("#right").get_by_role("button", name="Long press").click()
        (press,) = rig.wait_for(lambda: rig.sim.truth()["presses"].get("right"))
        assert press["gesture"] == "hold"
        for pressed, faults in ((False, [{"name": "blur", "target": "left_wrist"}]), (True, [])):
            page.get_by_role("button", name="blur left wrist", pressed=pressed).click()
            rig.wait_for(lambda faults=faults: rig.sim.state()["faults"] == faults)
        expect(page.locator("button:disabled")).to_have_count(0)  # each has had its answer
