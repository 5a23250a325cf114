import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.packaged import PackagedRig
from tests.support.plugged_disks import device, partition
from tests.support.virtual_rig import VirtualRig
from umi_daemon.backpack.data_disk import LINGER_S, LOOK_EVERY_S, RETRY_S
from umi_daemon.cli.data_folders import is_in_use

RELEASED = Path(__file__).parents[1] / "released/v1"
PROJECT = {"name": "Kitchen", "capture_mode": "dual_gripper"}


@pytest.fixture
def rig(tmp_path):
    with PackagedRig(tmp_path) as rig:
        rig.ssd = rig.disks.plug(device("sda", partition("sda1", "ext4"), model="SSD"))
        yield rig


def takes_under(folder):
    return len([*folder.rglob("*.mcap*")])


def follow_restart_after(rig, seconds):
    rig.clock.advance(seconds)
    rig.follow_restart()


@pytest.mark.long
def test_a_blank_disk_is_formatted_only_on_the_typed_word_and_then_holds_the_takes(rig):
    rig.disks.plug(device("sdb", model="New"))
    blank = rig.listed("New")
    assert (blank["use"], blank["size_bytes"]) == ("needs_format", 10**12)
    assert rig.request("PUT", "/data-disk", {"id": blank["id"]}).json["code"] == "disk_needs_format"
    for body in ({}, {"confirm": True}, {"confirm": "yes"}):
        assert rig.request("POST", f"/disks/{blank['id']}/format", body).status == 400
    rig.post(f"/disks/{blank['id']}/format", {"confirm": " Erase"})
    assert rig.request("POST", f"/disks/{blank['id']}/format", {"confirm": "erase"}).status == 404
    rig.call("PATCH", "/preferences", {"operator": "Ana"})
    rig.record_on("New")
    rig.new_task()
    rig.record()
    assert (takes_under(rig.disks.mounts), takes_under(rig.state)) == (1, 0)
    assert (rig.listed("New")["chosen"], rig.listed("New")["takes"]) == (True, 1)
    assert rig.status()["preferences"]["operator"] == "Ana"
    assert rig.request("POST", f"/disks/{rig.listed('New')['id']}/eject").status == 409

    rig.stop_daemon()
    rig.disks.reboot()
    rig.start_daemon()
    assert len(rig.episodes()) == 1


def test_takes_are_left_behind_only_knowingly_and_are_there_on_return(rig):
    rig.new_task()
    rig.start_take()
    choice = {"id": rig.listed("SSD")["id"]}
    assert rig.request("PUT", "/data-disk", choice | {"leave_takes": True}).json["code"] == "busy"
    rig.stop_take()
    assert rig.request("PUT", "/data-disk", choice).json["code"] == "leaves_takes"
    rig.call("PUT", "/data-disk", choice | {"leave_takes": True})
    assert "about to open" in rig.failing_gates()["disk"]
    rig.follow_restart()
    assert (rig.get("/projects")["total"], rig.listed("System disk")["takes"]) == (0, 1)
    rig.record_on("System disk")
    assert len(rig.episodes()) == 1
    rig.post(f"/disks/{rig.listed('SSD')['id']}/eject")
    assert rig.listed("SSD")["free_bytes"] is None


def test_a_pulled_disk_stops_all_recording_until_it_returns(rig):
    rig.record_on("SSD")
    rig.new_task()
    rig.record()
    rig.disks.pull(rig.ssd)
    rig.let_run(LOOK_EVERY_S + 0.1)
    assert "“SSD” is not connected" in rig.failing_gates()["disk"]
    follow_restart_after(rig, LINGER_S)
    for path, body in (("/recording/start", {}), ("/projects", PROJECT)):
        answer = rig.request("POST", path, body).json
        assert answer["code"] == "disk" and "“SSD” is not connected" in answer["message"]
    assert rig.spoken[-1] == "The data disk is missing. Plug it in."

    rig.disks.plug(device("sda", partition("sda1", "ext4"), model="Stranger"))
    rig.let_run(LOOK_EVERY_S + 0.1)
    assert not rig.get("/restart")["pending"]
    rig.disks.plug(rig.ssd)
    rig.follow_restart()
    assert rig.record()["number"] == 1
    assert takes_under(rig.state) == 0


@pytest.mark.long
def test_a_disk_that_cannot_be_mounted_says_why_and_is_tried_again(rig):
    rig.record_on("SSD")
    rig.stop_daemon()
    rig.disks.reboot()
    rig.disks.obstacles.append("damaged")
    rig.start_daemon()
    rig.wait_for(lambda: "This disk is damaged" in rig.failing_gates()["disk"])
    rig.disks.obstacles.clear()
    follow_restart_after(rig, RETRY_S)
    assert "disk" not in rig.failing_gates()


@pytest.mark.long
@pytest.mark.parametrize("disk", ["System disk", "SSD"])
def test_a_damaged_catalog_is_made_again_with_no_terminal(rig, disk):
    if disk == "SSD":
        rig.record_on(disk)
    folder = rig.backpack.config.data_dir
    rig.stop_daemon()
    shutil.copytree(RELEASED / "catalog/data", folder, dirs_exist_ok=True)
    (folder / "catalog.sqlite3").write_bytes(b"junk" * 999)
    rig.start_daemon()
    rig.task_id = "35845bb7b38a"
    assert sorted(each["number"] for each in rig.episodes()) == [0, 1, 2]
    assert "disk" not in rig.failing_gates()


def test_a_disk_of_a_newer_version_leaves_the_console_up(rig):
    rig.record_on("SSD")
    rig.stop_daemon()
    (catalog,) = rig.disks.mounts.glob("*/umi/catalog.sqlite3")
    with closing(sqlite3.connect(catalog)) as newer, newer:
        newer.execute("UPDATE alembic_version SET version_num = 'later'")
    rig.start_daemon()
    assert "newer version" in rig.get("/disks")["problem"]
    assert is_in_use(catalog.parent)
    rig.let_run(LOOK_EVERY_S + 0.1)
    assert not rig.get("/restart")["pending"]
    rig.record_on("System disk")
    assert "disk" not in rig.failing_gates()


def test_destinations_stay_with_the_backpack_and_never_lie_in_the_new_data_folder(rig):
    folder = rig.disks.folder_on(rig.ssd["children"][0]["uuid"])
    usb = {"name": "usb", "kind": "folder", "mount_point": str(folder.parent), "folder": "umi/raw"}
    rig.call("PUT", "/destinations/usb", usb)
    rig.record_on("SSD")
    assert (
        rig.request("POST", "/destinations/usb/verify").json["code"] == "destination_in_data_folder"
    )


@pytest.mark.long
def test_a_lost_note_of_the_disk_asks_for_the_choice_again(rig):
    (rig.state / "data_disk.json").write_text("")
    rig.restart_daemon()
    assert "Choose it again" in rig.failing_gates()["disk"]
    assert not any(disk["chosen"] for disk in rig.get("/disks")["items"])
    rig.record_on("SSD")
    assert "disk" not in rig.failing_gates()


def test_a_data_folder_in_the_file_is_shown_as_fixed(tmp_path):
    with VirtualRig(tmp_path) as rig:
        shown = rig.get("/disks")
        assert shown["fixed_by"] == str(rig.config_file)
        assert [disk["name"] for disk in shown["items"]] == [str(rig.data_dir)]
        assert rig.request("PUT", "/data-disk", {"id": "system"}).json["code"] == "setting_fixed"


def test_a_calibration_left_in_a_released_data_folder_is_not_dropped_in_silence(rig):
    def warnings():
        return [each["code"] for each in rig.status()["warnings"]]

    rig.record_on("SSD")
    left, own = rig.backpack.config.data_dir / "calibration", rig.backpack.config.calibration_folder
    shutil.rmtree(own)
    shutil.copytree(RELEASED / "calibration", left)
    rig.restart_daemon()
    assert "calibration_left" in warnings()
    shutil.copytree(left, own, dirs_exist_ok=True)
    rig.restart_daemon()
    assert "calibration_left" not in warnings()
