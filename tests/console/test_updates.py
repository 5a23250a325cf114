import pytest
from playwright.sync_api import expect

from tests.support.console import SlowRig, button, card, dialog, press
from tests.support.updates import RigMachine, new_key, spare_flushing

pytestmark = pytest.mark.long


def test_an_update_is_followed_across_the_restart_and_stepped_back_from(
    tmp_path, monkeypatch, open_console
):
    def choose(bundle):
        page.locator("input[type=file]").set_input_files(bundle)

    def on_trial():
        expect(software).to_contain_text("is on trial")

    def carry_out():
        rig.wait_for(lambda: any(path.exists() for path in requests))
        expect(software).to_contain_text("Keep the backpack switched on")
        machine.run("inbox")

    spare_flushing(tmp_path, monkeypatch)
    with SlowRig(tmp_path / "rig", serve=False) as rig:
        machine = RigMachine(tmp_path, rig, monkeypatch)
        machine.on_trial = on_trial
        requests = (machine.places.install_request, machine.places.back_request)
        page = open_console(f"{rig.url}/#/system/updates", viewport={"width": 1180, "height": 820})
        software = card(page, "Software")

        choose(machine.bundle("2", key=new_key(tmp_path, "stranger")))
        expect(software).to_contain_text("not signed with a key that this backpack trusts")
        bundle = machine.bundle("2", filler_bytes=3_000_000)
        (tmp_path / "cut").write_bytes(bundle.read_bytes()[:-1])
        choose(tmp_path / "cut")
        expect(software).to_contain_text("incomplete or damaged")

        choose(bundle)
        press(dialog(page), "Install")
        carry_out()
        expect(software).to_contain_text("Version 2 is installed.")

        press(page, "Step back to 1.0")
        press(dialog(page), "Step back")
        carry_out()
        expect(software).to_contain_text("The backpack is back on version 1.0.")
        expect(button(page, "Step back to 1.0")).to_have_count(0)
