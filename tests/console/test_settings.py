import pytest
from playwright.sync_api import expect

from tests.support.console import HOSTILE, REDIAL_MS, button, card, dialog, press
from tests.support.packaged import PackagedRig
from tests.support.plugged_disks import device, partition

pytestmark = pytest.mark.long


@pytest.fixture
def rig(tmp_path):
    with PackagedRig(tmp_path, "cameras", speed=0.25) as rig:
        yield rig


def wait_out_restart(page, rig):
    expect(page.get_by_text("The backpack is restarting")).to_be_visible()
    rig.follow_restart()
    page.clock.fast_forward(REDIAL_MS)
    expect(page.get_by_text("The backpack is restarting")).to_be_hidden()


def test_settings_are_changed_and_what_the_file_sets_is_not(open_console, rig):
    page = open_console(f"{rig.url}/#/system/settings")
    page.get_by_label("Backpack's name").fill("my pack")
    press(page, "Rename")
    expect(page.get_by_role("alert")).to_contain_text("Check “Backpack's name”: use up to 28")
    page.get_by_label("Backpack's name").fill("pack-2")
    press(page, "Rename")
    wait_out_restart(page, rig)
    assert rig.status()["device_id"] == "pack-2"

    expect(card(page, "Disk space")).to_contain_text("98 Fixed")
    press(page, "Change: Disk space")
    expect(dialog(page).get_by_label("Disk limit")).to_be_disabled()
    dialog(page).get_by_label("Cache").fill("12.5")
    press(page, "Save")
    wait_out_restart(page, rig)
    expect(card(page, "Disk space")).to_contain_text("12.5")

    press(page, "Change: Fleet")
    for label, typed in {"Host": "127.0.0.1", "Port": "1", "Password": "secret"}.items():
        dialog(page).get_by_label(label, exact=True).fill(typed)
    press(page, "Save")
    wait_out_restart(page, rig)
    expect(card(page, "Fleet")).to_contain_text("Not connected")
    assert rig.backpack.config.mqtt.username == "pack-2"
    press(page, "Change: Gripper cameras")
    dialog(page).get_by_role("combobox").first.fill("XC123")
    dialog(page).get_by_role("combobox").last.fill("http://127.0.0.1:1/stream")
    dialog(page).get_by_label("Serial of the stream's camera").fill("GS7")
    press(page, "Save")
    wait_out_restart(page, rig)
    assert rig.backpack.config.cameras["left_wrist"].serial == "XC123"
    stream = rig.backpack.config.cameras["right_tactile_right"]
    assert (stream.url, stream.serial) == ("http://127.0.0.1:1/stream", "GS7")


def test_a_new_disk_is_formatted_and_chosen_and_then_missed(open_console, rig):
    rig.new_task()
    ssd = rig.disks.plug(device("sda", partition("sda1", "exfat"), model=HOSTILE))
    rig.disks.plug(device("sdb", partition("sdb1", "apfs"), model="Mac"))
    page = open_console(f"{rig.url}/#/system/disk")
    expect(card(page, "Mac")).to_contain_text("cannot tell what this disk holds")
    press(card(page, HOSTILE), "Erase and format")
    expect(button(dialog(page), "Erase and format")).to_be_disabled()
    page.get_by_label("to confirm").fill("Erase")
    press(dialog(page), "Erase and format")
    press(card(page, HOSTILE), "Record on this disk")
    expect(dialog(page)).to_contain_text("are not listed")
    press(dialog(page), "Record on this disk")
    expect(button(card(page, HOSTILE), "Record on this disk")).to_be_disabled()
    expect(button(page, "Try again")).to_have_count(0)
    wait_out_restart(page, rig)
    expect(card(page, HOSTILE)).to_contain_text("Data disk")

    rig.disks.pull(ssd)
    rig.restart_daemon()
    page.clock.fast_forward(REDIAL_MS)
    expect(page.get_by_role("alert").filter(has_text="is not connected")).to_contain_text(HOSTILE)
