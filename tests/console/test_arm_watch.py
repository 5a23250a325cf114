import pytest
from playwright.sync_api import expect

from tests.support.console import card
from tests.support.live_arm import FAR, name_arm

pytestmark = pytest.mark.long

BOXES = """() => [...document.querySelectorAll(".card")].map(
    (card) => JSON.stringify(card.getBoundingClientRect()))"""


def test_monitor_marks_the_hand_that_is_out_of_reach_and_then_gives_the_verdict(rig, open_console):
    page = open_console(rig.url)
    controls, marks = card(page, "Recording controls"), page.locator(".hand-marks p")
    name_arm(rig, base={}, posture={})
    expect(controls).to_contain_text("UR5e · The target arm has no placement yet")
    name_arm(rig, joint_speeds=[100])
    rig.post("/recording/start")
    expect(page.locator(".monitor")).to_have_attribute("data-state", "recording")
    expect(controls).not_to_contain_text("no placement yet")
    layout = page.evaluate(BOXES)

    rig.sim.hands(right=FAR["right"], seconds=1)
    expect(marks).to_have_text(["Right hand Out of reach"])
    assert page.evaluate(BOXES) == layout
    for width, height in [(360, 640), (844, 390), (768, 1024), (1280, 800)]:
        page.set_viewport_size({"width": width, "height": height})
        expect(marks).to_be_in_viewport(ratio=1)
        mark = marks.bounding_box()
        assert mark["y"] + mark["height"] <= controls.bounding_box()["y"]

    rig.sim.hands(seconds=0.5)
    rig.let_run(0.8)
    expect(marks).to_have_count(0)
    episode = rig.post("/recording/stop")
    expect(controls).to_contain_text("cannot follow episode 0: the right hand")
    expect(card(page, "Current task episodes")).to_contain_text("Robot cannot follow · Right arm")
    link = f"#/projects/{rig.project_id}/{rig.task_id}/{episode['id']}"
    expect(controls.get_by_role("link", name="Play it")).to_have_attribute("href", link)
