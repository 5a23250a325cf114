"""Verdicts, and the text that a reviewer types."""

import itertools
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.console import (
    button,
    card,
    delayed,
    dialog,
    double_tap,
    end_gesture,
    press,
    wait_until_it_takes_a_press,
    wait_until_played,
)
from tests.support.daemon import Daemon, save_episode
from tests.support.waiting import wait_for

pytestmark = pytest.mark.long

TESTS = 5
TYPING_PAUSE_MS = 700


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("daemon"))
    tasks = [daemon.data_folder.add_task(f"task-{number}") for number in range(TESTS)]
    for task, _ in itertools.product(tasks, range(3)):
        save_episode(daemon.data_folder, task, mode="robot", marks=[0.5])
    daemon.start_daemon()
    yield daemon, tasks
    daemon.close()


@pytest.fixture
def task(stocked):
    """Three episodes that no other test touches."""
    daemon, tasks = stocked
    task_id = tasks.pop().id

    def stored(field):
        return [episode[field] for episode in daemon.get(f"/tasks/{task_id}/episodes")["items"]]

    ids = stored("id")
    urls = [f"{daemon.url}/#/projects/{daemon.project_id}/{task_id}/{each}" for each in ids]
    return SimpleNamespace(daemon=daemon, stored=stored, ids=ids, urls=urls)


def expect_episode(page, number):
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Episode {number}")


def expect_stored(page, task, field, values):
    def arrived():
        page.title()  # which lets Playwright pass on the requests that it routes
        return task.stored(field) == values

    wait_for(arrived)


def test_a_double_tap_or_a_held_key_judges_one_episode(task, open_console):
    page = open_console(task.urls[0], real_clock=True)
    page.get_by_label("Move on after a verdict").check()
    expect(button(page, "Next episode")).to_be_enabled()
    with double_tap(button(page, "Fail")):
        expect_episode(page, 1)
        wait_until_it_takes_a_press(page, "Fail")
    expect(button(page, "Next episode")).to_be_enabled()
    page.keyboard.down("p")
    expect_episode(page, 2)
    wait_until_it_takes_a_press(page, "Pass")
    page.keyboard.down("p")
    page.keyboard.up("p")
    page.get_by_label("Note").fill("sent after any verdict")
    expect_stored(page, task, "note", ["", "", "sent after any verdict"])
    verdicts = [review and review["verdict"] for review in task.stored("review")]
    assert verdicts == ["fail", "pass", None]


def test_a_note_goes_to_its_own_episode_however_it_is_left(task, open_console):
    page = open_console(task.urls[0])
    note = page.get_by_label("Note")
    expect(note).to_be_visible()
    with delayed(page, f"**/episodes/{task.ids[0]}"):
        note.fill("dropped the cup")
        press(page, "Next episode")
        expect_episode(page, 1)
        expect(note).to_have_value("")
        note.fill("slow")
    press(page, "Fail")
    expect(page.locator(".heading")).to_contain_text("Failed review")
    press(page, "Clear the verdict")
    press(page, "Next episode")
    expect_episode(page, 2)
    note.fill("left by the Back button")
    page.go_back()
    page.goto(task.urls[0])
    expect_stored(page, task, "note", ["dropped the cup", "slow", "left by the Back button"])
    expect(note).to_have_value("dropped the cup")


def test_typed_text_outlasts_a_refresh_that_fails_and_a_reload(task, open_console):
    page = open_console(task.urls[0])
    note = page.get_by_label("Note")
    expect(note).to_be_visible()
    page.evaluate(
        "() => { window.fetch = () => Promise.reject(new TypeError()) }"
    )  # until a reload
    note.fill("no Wi-Fi here")
    end_gesture(page)
    # By key, since the notice of a failed refresh may move the button in the middle of a click.
    button(page, "Correct the instruction").press("Enter")
    dialog(page).get_by_label("Instruction").fill("Stack the red")
    task.daemon.call("PATCH", f"/episodes/{task.ids[1]}", {"score": 1})
    expect(page.locator("[role=alert]").first).to_contain_text("does not answer")
    expect(dialog(page).get_by_label("Instruction")).to_have_value("Stack the red")

    assert task.stored("note")[0] == ""
    page.reload()
    expect_stored(page, task, "note", ["no Wi-Fi here", "", ""])
    assert task.stored("instruction")[0] == "Stack the cups"
    expect(dialog(page).get_by_label("Instruction")).to_have_value("Stack the red")
    press(dialog(page), "Save")
    expect(card(page, "Review")).to_contain_text("Stack the red")


def test_two_tablets_name_a_subtask_each_and_a_verdict_keeps_the_others_note(task, open_console):
    one, other = (open_console(task.urls[0]) for _ in range(2))
    for page in (one, other):
        wait_until_played(page)
    # This tablet hears of no change.
    other.route("**/episodes/*", lambda r: r.request.method == "GET" or r.continue_())
    one.get_by_label("Subtask 1", exact=True).fill("reach")
    one.get_by_label("Note").fill("wobbly")
    one.clock.fast_forward(TYPING_PAUSE_MS)
    expect_stored(one, task, "note", ["wobbly", "", ""])
    other.get_by_label("Subtask 2", exact=True).fill("lift")
    press(other, "Pass")
    expect_stored(other, task, "review", [{"verdict": "pass", "note": "wobbly"}, None, None])
    assert task.stored("subtask_names")[0] == ["reach", "lift"]
    expect(one.get_by_label("Subtask 2", exact=True)).to_have_value("lift")


def test_a_second_tap_does_not_reach_what_a_dialog_uncovers(task, open_console):
    tall = {"width": 1280, "height": 1000}  # so that the list lies under the dialog
    page = open_console(task.urls[0].rpartition("/")[0], real_clock=True, viewport=tall)
    listed = page.url
    page.get_by_role("button", name="Details and actions").first.click()
    button(dialog(page), "Delete").click()
    delete = button(dialog(page), "Delete")
    box = delete.bounding_box()
    with double_tap(delete):
        expect(dialog(page)).to_have_count(0)
        expect(card(page, "Episodes").get_by_role("listitem")).to_have_count(2)
        spot = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
        assert page.evaluate("([x, y]) => !!document.elementFromPoint(x, y).closest('a')", spot)
    assert page.evaluate("location.href") == listed
