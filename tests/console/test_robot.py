from playwright.sync_api import expect

from tests.support.console import button, press
from tests.support.robot import RobotCell
from tests.support.waiting import wait_for
from umi_daemon.client import Client

COLOURED_PIXELS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 === 0 && Math.abs(red - data[at + 2]) > 100).length;
}"""


def shows_lines(plot):
    return wait_for(lambda: plot.locator("canvas").first.evaluate(COLOURED_PIXELS) > 20)


def test_a_robot_is_declared_watched_and_played_back(open_console, tmp_path):
    with RobotCell(tmp_path) as cell, Client(cell.url) as client:
        page = open_console(cell.url)
        page.get_by_label("Project", exact=True).select_option(label="New project…")
        page.get_by_label("Project name").fill("Bench")
        page.get_by_label("Capture mode").select_option(label="Robot")
        page.get_by_role("radio", name="The recorded commands").check()
        press(page, "Add an arm")
        for label, typed in {
            "Robot type": "bench_arm",
            "Arm": "main",
            "Joints, in order": " shoulder,elbow ,  gripper ",
            "Device or MJPEG address": cell.camera_url,
            "Width": "160",
            "Height": "120",
            "Column of the end-effector commands": " ",
        }.items():
            for field in page.get_by_label(label, exact=True).all():
                field.fill(typed)
        press(page, "Create")
        expect(page.get_by_text("main is named twice.")).to_be_visible()
        button(page, "Remove this arm").last.click()
        press(page, "Create")
        expect(page.get_by_role("dialog")).to_have_count(0)

        [project] = (found for found in cell.get("/projects")["items"] if found["name"] == "Bench")
        assert project["settings"]["robot"]["arms"] == {"main": ["shoulder", "elbow", "gripper"]}
        task = client.create_task(project["id"], "wave", "Wave")
        with cell.moving(), client.episode(task) as take:
            joints = page.get_by_role("region", name="Joints")
            expect(joints.get_by_role("figure", name="main")).to_contain_text("elbow")
            expect(joints).to_contain_text("Hz")
            shows_lines(joints)
            expect(page.locator('.feed[data-slot="top"]')).to_be_visible()
            cell.wait_for(lambda: cell.status()["recording"]["frames"] > 30)

        page.goto(f"{cell.url}/#/projects/{project['id']}/{task}/{take.id}")
        for column in ("Joint positions", "Joint commands"):
            shows_lines(page.get_by_role("figure", name=column))
