"""A robot's project as a new user meets it: the form, correcting it, copying it, the monitor."""

import json
import os
import re

import pytest
from playwright.sync_api import expect

from tests.support.console import button, card, dialog, end_gesture, press
from tests.support.robot import COLUMNS, RobotCell
from tests.support.waiting import wait_for

pytestmark = pytest.mark.long

BRIDGED = {"source": "bridge", "width": 160, "height": 120, "fps": 30}
JOINTS = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3", "gripper"]
CAMERAS = ["left_wrist", "right_wrist", "head_left", "left_tactile_left", *"abcd"]
ON_ITS_SIDE, UPRIGHT = {"width": 1180, "height": 820}, {"width": 820, "height": 1180}
GRIPPERS_WORDS = re.compile("(?i)fisheye|finger|left eye|鱼眼|左指|左目|左眼")
WITHOUT_A_CLIPBOARD = """() => {
    Object.defineProperty(navigator, "clipboard", { value: undefined });
    document.addEventListener("copy", () => (window.copied = String(getSelection())));
}"""


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    with RobotCell(tmp_path_factory.mktemp("cell")) as cell:
        yield cell


def field(page, label):
    return dialog(page).get_by_label(label, exact=True)


def finish(page, action):
    press(dialog(page), action)
    expect(dialog(page)).to_have_count(0)


def info_of(dataset):
    (path,) = (name for name in dataset.namelist() if name.endswith("meta/info.json"))
    return json.loads(dataset.read(path))


def look(page, name):
    if folder := os.environ.get("UMI_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/robot-{name}.png")


def test_the_forms_defaults_suit_a_robot_that_sends_only_joints(cell, open_console):
    page = open_console(f"{cell.url}/#/projects", viewport=ON_ITS_SIDE)
    press(page, "New project")
    field(page, "Project name").fill("Joints only")
    field(page, "Capture mode").select_option(label="Robot")
    page.get_by_text("--create can fill it all in").click()
    expect(dialog(page)).to_contain_text(f"umi bridge ros2 --url {cell.url} --create NAME")
    field(page, "Robot type").fill("bench_arm")
    field(page, "Joints, in order").fill("- shoulder pan\n- elbow\n- gripper")
    understood = page.get_by_role("list", name="Understood as").first.get_by_role("listitem")
    expect(understood).to_have_text(["shoulder pan", "elbow", "gripper"])
    look(page, "form")
    finish(page, "Create")
    expect(card(page, "Cameras")).to_contain_text("bridge · 640 × 480")
    expect(card(page, "Connect the robot")).to_contain_text(f"umi bridge ros2 --url {cell.url}")
    look(page, "project")

    press(page, "Correct settings")
    typed = {"Device or MJPEG address": cell.camera_url, "Width": "160", "Height": "120"}
    for label, text in typed.items():
        field(page, label).fill(text)
    finish(page, "Save")
    project_id = page.url.rpartition("/")[2]
    for name, streams, notices in (
        ("joints", ["qpos"], []),
        ("commands", ["qpos", "action_qpos"], ["unused_commands"]),
    ):
        task = cell.post(f"/projects/{project_id}/tasks", {"name": name, "instruction": "Wave"})
        cell.call("PUT", "/target", {"task_id": task["id"]})
        with cell.moving(streams):
            cell.wait_until_ready()
            cell.post("/recording/start")
            cell.let_run(1.5)
            assert cell.post("/recording/stop")["flags"] == []
        exports = f"/tasks/{task['id']}/exports"
        job = cell.run_job(exports, format="lerobot-v3")
        info = info_of(cell.download(job))
        assert info["features"]["action"]["names"][0] == "main.shoulder pan"
        assert [notice["code"] for notice in job["notices"]] == notices
    job = cell.run_job(exports, format="lerobot-v3", action_source="command")
    assert (job["state"], job["notices"]) == ("done", [])
    expect(card(page, "Capture settings")).to_contain_text("This project has takes")
    expect(button(page, "Correct settings")).to_have_count(0)


def test_a_correction_and_a_copy_keep_what_still_fits(cell, open_console):
    locked = BRIDGED | {"source": cell.camera_url.replace("//", "//ann:sesame@")}
    names = {"action_qpos": ["elbow", "shoulder pan"]}
    cell.new_robot_task(
        arms={"main": ["shoulder pan", "elbow", "gripper"]},
        cameras={"gone": BRIDGED, "top": BRIDGED, "locked": locked},
        names=names,
        topics={
            "transport": "ros1",
            "streams": {"qpos": {"main": "/joints", "main.gripper": "/grip"}},
            "cameras": {"gone": "/gone", "top": "/top"},
        },
    )
    page = open_console(f"{cell.url}/#/projects/{cell.project_id}", viewport=ON_ITS_SIDE)
    expect(card(page, "Connect the robot")).to_contain_text("umi bridge ros1")
    press(page, "Correct settings")
    expect(dialog(page)).to_contain_text("Its password or key is kept.")
    look(page, "correction")
    button(page, "Remove this camera").first.click()
    field(page, "Arm").fill("left")
    field(page, "Camera").first.fill("above")
    field(page, "Camera").last.fill("door")
    expect(field(page, "Camera · above")).to_have_value("/top")
    field(page, "Camera · above").scroll_into_view_if_needed()
    look(page, "correction-end")
    finish(page, "Save")
    robot = cell.status()["target"]["project"]["settings"]["robot"]
    assert robot["names"] == names
    assert robot["topics"] == {
        "transport": "ros1",
        "streams": {"qpos": {"left": "/joints", "left.gripper": "/grip"}},
        "cameras": {"above": "/top"},
    }
    assert list(cell.status()["feeds"]) == ["above", "door"]
    assert cell.backpack.selection.settings.camera_sources["door"] == locked["source"]

    expect(card(page, "Cameras")).to_contain_text("door")
    page.reload()
    press(page, "Show the declaration")
    page.evaluate(WITHOUT_A_CLIPBOARD)
    press(dialog(page), "Copy")
    expect(button(page, "Copied")).to_be_visible()
    look(page, "declaration")
    assert "sesame" not in (copied := page.evaluate("window.copied"))
    assert cell.post("/projects", json.loads(copied))["settings"]["robot"] == robot
    finish(page, "Close")

    press(page, "New project from this one")
    field(page, "Project name").fill("Second")
    press(page, "Create")
    expect(dialog(page).get_by_role("alert")).to_contain_text("Device or MJPEG address")
    field(page, "Device or MJPEG address").last.fill(locked["source"])
    finish(page, "Create")
    expect(page.get_by_role("heading", name="Second")).to_be_visible()
    assert cell.get("/projects")["items"][-1]["settings"]["robot"] == robot


def test_the_plots_are_in_view_under_any_cameras(cell, open_console):
    page = open_console(cell.url, previews=bool(os.environ.get("UMI_SCREENSHOTS")))
    plots = card(page, "Joints").get_by_role("figure")
    camera = cell.schema()["cameras"]["top"]
    for count in (1, 3, 4, 8):
        names = CAMERAS[:count]
        cell.new_robot_task(
            arms={"left": JOINTS, "right": JOINTS}, cameras=dict.fromkeys(names, camera)
        )
        with cell.moving(width=14):
            expect(page.locator(".feed .clipped")).to_have_text(names)
            expect(card(page, "Joints")).to_contain_text("Hz")
            for screen in (ON_ITS_SIDE, UPRIGHT):
                page.set_viewport_size(screen)
                for part in (plots.first, plots.last, page.locator(".feed").last):
                    expect(part).to_be_in_viewport(ratio=0.99)
                look(page, f"monitor-{count}-{screen['width']}")
    expect(page.locator(".finger")).to_have_count(0)


def test_the_monitor_says_how_to_connect_and_what_is_lost(cell, open_console):
    cell.new_robot_task(cameras=dict.fromkeys(CAMERAS[:4], BRIDGED))
    cell.let_run(2)  # until the joints of an earlier test are stale
    page = open_console(cell.url, viewport=ON_ITS_SIDE)
    joints = card(page, "Joints")
    expect(joints).to_contain_text("No bridge is connected")
    joints.get_by_text("ZeroMQ").click()
    expect(joints).to_contain_text(f"bridge zmq --endpoint tcp://127.0.0.1:5555 --url {cell.url}")
    link = joints.get_by_role("link", name="Download umi-bridge.pyz")
    expect(link).to_be_in_viewport()
    assert b"__main__.py" in page.request.get(cell.url + link.get_attribute("href")).body()
    look(page, "idle")

    loss = {"camera": "left_wrist", "count": 7, "from_ns": 0, "to_ns": 1, "problem": "too slow"}
    batch = {"bridge": "a", "transport": "ros2", "sent_ns": 2, "complete_until_ns": 2}

    def send(**more):
        text = json.dumps(batch | more).encode()
        body = len(text).to_bytes(4, "big") + text
        return page.request.post(f"{cell.url}/api/v1/robot/batches", data=body).json()

    answer = send(number=0)
    batch |= {"project_id": answer["project_id"], "revision": answer["revision"]}
    shown = "ROS 2 bridge at 127.0.0.1 · 7 lost"
    wait_for(lambda: send(number=1, losses=[loss]) and shown in joints.inner_text())
    expect(joints).to_contain_text("No data")
    look(page, "bridge")


def test_commands_with_no_column_or_other_names_show_as_they_are(cell, open_console):
    changes = {"action_source": "next_state", "columns": COLUMNS | {"action_qpos": None}}
    task = cell.new_robot_task(**changes)
    page = open_console(cell.url, viewport=ON_ITS_SIDE)
    with cell.moving(width=4):
        expect(card(page, "Joints")).to_contain_text("4 values for 3 joints")
        expect(card(page, "Joints")).to_contain_text("no column for it: Joint commands")

    robot = cell.schema() | {"names": {"action_qpos": ["elbow.pos", "gripper.pos"]}}
    path, settings = f"/projects/{cell.project_id}", {"capture_mode": "robot", "robot": robot}
    cell.call("PUT", f"{path}/settings", settings)
    with cell.moving(["qpos"]), cell.moving(["action_qpos"], width=2):
        cell.let_run(0.1)
        cell.wait_until_ready()
        cell.post("/recording/start")
        assert cell.request("PUT", f"{path}/settings", settings).json["code"] == "busy"
        cell.let_run(1.2)
        take = cell.post("/recording/stop")
    page.goto(f"{cell.url}/#{path}/{task}/{take['id']}")
    for name, lines in {
        "Joint positions · main": ["shoulder", "elbow", "gripper"],
        "Joint commands": ["elbow.pos", "gripper.pos"],
    }.items():
        expect(page.get_by_role("figure", name=name).locator(".lamp")).to_have_text(lines)
    look(page, "playback")


@pytest.mark.parametrize("locale", ["en-GB", "zh-CN"])
def test_no_page_takes_a_robots_camera_for_a_grippers(cell, open_console, locale):
    camera = cell.schema()["cameras"]["top"]
    task = cell.new_robot_task(cameras=dict.fromkeys(CAMERAS[:4], camera | {"fps": 60}))
    with cell.moving():
        cell.wait_until_ready()
        cell.post("/recording/start")
        cell.let_run(3)
        take = cell.post("/recording/stop")
    assert "left_wrist" in take["flags"][0]["stream"]  # it ran at half its rate
    page, of_task = open_console(cell.url, locale=locale), f"projects/{cell.project_id}/{task}"
    for place, icon, within in (
        ("monitor", None, ".last"),
        ("system/devices", None, ".camera-table"),
        ("system/doctor", "stethoscope", ".findings-table"),
        (f"{of_task}/{take['id']}", "radio", ".live-feeds"),
        (of_task, "download", "dialog"),
    ):
        page.goto(f"{cell.url}/#/{place}")
        if icon:
            opener = page.locator(f"button:has(.lucide-{icon})").first
            expect(opener).to_be_enabled()
            end_gesture(page)
            opener.press("Enter")  # a click can miss it, as it moves while the page's lists load
        expect(page.locator(within)).to_contain_text("left_wrist")
        if within == "dialog":
            expect(page.locator(".precheck li").first).to_be_visible()
        look(page, f"names-{locale}-{icon or within[1:]}")
        assert not GRIPPERS_WORDS.findall(page.locator("body").text_content()), place
        expect(page.locator(".finger, .tactile")).to_have_count(0)


def test_a_handheld_project_is_corrected_too(cell, open_console):
    cell.new_task("dual_gripper", target_arm="ur5e")
    page = open_console(f"{cell.url}/#/projects/{cell.project_id}")
    press(page, "Correct settings")
    field(page, "Capture mode").select_option("dual_gripper_right_eye")
    finish(page, "Save")
    assert "head_right" in cell.status()["feeds"]
    expect(card(page, "Capture settings")).to_contain_text("right eye")
    assert cell.status()["target"]["project"]["target_arm"] == "UR5e"
