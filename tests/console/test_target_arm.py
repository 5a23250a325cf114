"""A target arm, from its URDF on the tablet to a dataset in its joints."""

import json
import os
import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.arms import ONE_ARM
from tests.support.console import (
    HOSTILE,
    button,
    card,
    dialog,
    end_gesture,
    episode_row,
    press,
    show_details,
    wait_for_last_job,
)
from tests.support.episodes import ROBOT
from tests.support.target_arm import AT_THE_BENCH, FOLLOWS, arm_of, caught_up, name_arm

pytestmark = pytest.mark.long

NAME = "<b>Arm</b> & co"
# As Notepad saves it, and more than a browser sends in a request that outlives its page.
URDF = (
    ONE_ARM.replace('"one_arm"', '"&lt;b>Arm&lt;/b> &amp; co"') + f"<!--{'厨房' * 20_000}-->"
).encode("utf-16")


def looks(page, step):
    if folder := os.environ.get("UMI_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/arm-{step}.png")


def choose_file(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    dialog(page).locator("input[type=file]").set_input_files(file)


def choose(page, name):
    end_gesture(page)
    page.get_by_role("radio", name=name, exact=True).check()


def test_an_arm_is_named_by_its_urdf_placed_by_a_take_and_exported(shared_rig, open_console):
    rig = shared_rig
    rig.new_task()
    page = open_console(f"{rig.url}/#/projects/{rig.project_id}")
    target, alert = card(page, "Target arm"), dialog(page).get_by_role("alert")
    press(target, "Name the arm")
    dialog(page).get_by_label("Arm", exact=True).select_option(label="From a URDF file")
    choose_file(page, "meshes.zip", bytes(3_000_000))
    expect(alert).to_contain_text("meshes.zip has 3.0 MB, and a URDF may have 2.0 MB")
    expect(button(page, "Save")).to_be_disabled()
    choose_file(page, HOSTILE, b'<robot xmlns:xacro="x"><xacro:arm/></robot>')
    expect(dialog(page)).to_contain_text(HOSTILE)
    press(page, "Save")
    expect(alert).to_contain_text("This is a xacro file")

    choose_file(page, "arm.urdf", URDF)
    expect(dialog(page)).to_contain_text("arm.urdf")
    page.get_by_label("Tip link", exact=True).fill(" flange ")
    dialog(page).get_by_text("More about the arm").click()
    opening = page.get_by_label("Widest opening")
    opening.fill("16 cm")
    press(page, "Save")
    expect(alert).to_have_text("Check “Widest opening (mm)”: give a number.")
    expect(opening).to_be_focused()
    opening.fill(" 160,5 ")
    press(page, "Save")
    expect(target.get_by_role("heading", name=NAME)).to_be_visible()
    expect(target).to_contain_text("No placement yet: record a take.")

    rig.record(1)
    arm = caught_up(rig)
    rig.wait_for(target.get_by_text("The arm can follow every take").is_visible)
    expect(target).to_contain_text(arm["placement_words"][1]["message"])
    expect(target).to_contain_text("from 1 take. It may still move")
    expect(target.get_by_role("img", name="The placement from above")).to_be_visible()
    expect(target).to_contain_text(arm["not_checked"]["message"])
    looks(page, "placed")

    press(target, "Change the target arm")
    dialog(page).get_by_text("More about the arm").click()
    expect(opening).to_have_value("160.5")
    opening.fill("160,50")
    press(page, "Save")
    expect(dialog(page)).to_have_count(0)
    assert arm_of(rig) == arm

    press(page, "Export")
    choose(page, "lerobot")
    page.get_by_label("Picture size").select_option("128x128")
    choose(page, "An arm's joints")
    expect(card(page, "Pre-check")).to_contain_text(f"Placement of {NAME}")
    looks(page, "export")
    press(page, "Start export")
    expect(dialog(page)).to_contain_text(f"In the joints of {NAME}")
    wait_for_last_job(page, rig)
    with page.expect_download() as download:
        dialog(page).get_by_role("link", name="Download").click()
    assert download.value.suggested_filename.endswith("-joints.zip")
    with zipfile.ZipFile(download.value.path()) as dataset:
        robot = json.loads(dataset.read("meta/robot.json"))
    assert (robot["robot"], robot["max_opening_m"]) == (NAME, 0.1605)
    for side, stand in arm["placement"]["stands"].items():
        assert robot["arms"][side]["base"] == pytest.approx(stand["base"])
        assert robot["arms"][side]["tip"] == "flange"

    press(page, "Close")
    press(target, "Propose again")
    expect(dialog(page)).to_contain_text("bolted")
    press(page, "Cancel")
    press(target, "Remove the target arm")
    press(page, "Remove")
    expect(button(target, "Name the arm")).to_be_visible()


def test_a_take_out_of_reach_is_linked_to_and_cut_from_an_upload(
    shared_rig, open_console, tmp_path
):
    rig = shared_rig
    rig.new_task()
    name_arm(rig, AT_THE_BENCH)
    usb = {"name": "usb", "kind": "folder", "mount_point": "/", "folder": str(tmp_path)}
    rig.call("PUT", "/destinations/usb", usb)
    rig.start_take()
    rig.let_run(1.2)
    rig.sim.hands(left=[1.6, 0.3, -0.3], seconds=1)
    rig.stop_take()
    rig.sim.hands()
    caught_up(rig)

    page = open_console(f"{rig.url}/#/projects/{rig.project_id}")
    expect(card(page, "Target arm")).to_contain_text("The arm cannot follow 1 take")
    page.get_by_role("link", name="blocks · 1 episode").click()
    expect(page).to_have_url(re.compile("flag=robot_cannot_follow"))
    expect(episode_row(page, 0)).to_be_visible()

    press(page, "Upload")
    precheck, arms = card(page, "Pre-check"), dialog(page).get_by_label("Arm", exact=True)
    choose(page, "An arm's joints")
    choose(page, "Stanford UMI")
    expect(page.get_by_role("radio", name="An arm's joints")).to_be_disabled()
    expect(page.get_by_role("radio", name="The hands' poses")).to_be_checked()
    choose(page, "lerobot")
    page.get_by_label("Picture size").select_option("128x128")
    dialog(page).get_by_label("Destination").select_option("usb")
    arms.select_option(label="From a URDF file")
    expect(button(page, "Start upload")).to_be_disabled()
    choose_file(page, "notes.txt", b"<html/>")
    expect(dialog(page).get_by_role("alert").first).to_contain_text("This is not a URDF")
    arms.select_option(label="UR5e, as in the project")
    episode_row(precheck, 0).locator("summary").click()
    expect(episode_row(precheck, 0)).to_contain_text("Out of reach · Left arm")
    looks(page, "cuts")
    press(page, "Start upload")
    expect(dialog(page)).to_contain_text("In the joints of UR5e")
    assert wait_for_last_job(page, rig)["state"] == "done"
    press(page, "Close")
    expect(show_details(page, 0)).to_contain_text(
        "usb (Dataset for lerobot · In the joints of ur5e)"
    )

    name_arm(rig, FOLLOWS)  # which stands elsewhere
    press(page, "Close")
    press(page, "Upload")
    choose(page, "lerobot")
    choose(page, "An arm's joints")
    dialog(page).get_by_label("Destination").select_option("usb")
    expect(precheck).to_contain_text("cannot be added to")
    press(precheck, "Keep the dataset's placement")
    expect(precheck).to_contain_text("14 cm behind, 20 cm to the left")
    expect(button(page, "Start upload")).to_be_enabled()


def test_only_a_handheld_project_is_created_with_an_arm(shared_rig, open_console):
    page = open_console(f"{shared_rig.url}/#/projects")
    press(page, "New project")
    page.get_by_label("Project name").fill("Towels")
    page.get_by_label("Target arm").select_option(label="FR3")
    page.get_by_label("Capture mode").select_option(label="Robot")
    expect(page.get_by_label("Target arm")).to_have_count(0)
    page.get_by_label("Capture mode").select_option("dual_gripper")
    press(page, "Create")
    expect(card(page, "Target arm").get_by_role("heading", name="FR3")).to_be_visible()

    robots = shared_rig.post("/projects", {"name": "Rig", "capture_mode": "robot", "robot": ROBOT})
    page.goto(f"{shared_rig.url}/#/projects/{robots['id']}")
    expect(page.get_by_role("heading", name="Rig")).to_be_visible()
    expect(card(page, "Target arm")).to_have_count(0)
