from contextlib import AsyncExitStack, contextmanager

import aiohttp
import pytest
from playwright.sync_api import expect

from tests.support.console import HOSTILE, REDIAL_MS, SlowRig, dialog, press
from tests.support.listening import overhear
from umi_daemon.web.access import RECHECK_EVERY_S
from umi_daemon.web.lanes import LIVE
from umi_daemon.web.pairing import Pairings


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    config = {"http": {"pairing": True}}
    with SlowRig(tmp_path_factory.mktemp("rig"), config=config) as rig:
        rig.let_run(1)  # for the cameras to come up
        yield rig


def new_code(rig):
    return Pairings(rig.data_dir).new_code(rig.clock.wall_s())


@contextmanager
def every_place_taken(rig):
    headers = {"Authorization": f"Bearer {Pairings(rig.data_dir).new_token('viewers')}"}
    stack = AsyncExitStack()

    async def watch():
        http = await stack.enter_async_context(aiohttp.ClientSession(headers=headers))
        for _ in range(LIVE.at_once):
            await stack.enter_async_context(http.ws_connect(f"{rig.url}/api/v1/live"))

    rig.on_loop(watch())
    try:
        yield
    finally:
        rig.on_loop(stack.aclose())


def expect_previews(page):
    expect(page.locator(".feed[data-state=live]")).to_have_count(6)


def test_a_browser_pairs_once_with_a_typed_code(rig, open_console):
    code = new_code(rig)
    page = open_console(rig.url, previews=True)
    page.get_by_label("Pairing code").fill("1234")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That code is wrong or has expired.")
    page.get_by_label("Pairing code").fill(f"{code[:4]} {code[4:]}")
    press(page, "Pair")
    expect_previews(page)
    page.reload()
    expect_previews(page)


def test_a_revoked_browser_drops_its_pictures_and_status(rig, open_console):
    page = open_console(f"{rig.url}/#pair={new_code(rig)}", previews=True)
    expect_previews(page)
    [cookie] = page.context.cookies()
    pairings = Pairings(rig.data_dir)
    pairings.revoke(pairings.holder_of(cookie["value"]).id)
    rig.let_run(RECHECK_EVERY_S)
    expect(page.get_by_role("heading", name="Pair this browser")).to_be_visible()
    expect(page.locator("canvas, .vitals")).to_have_count(0)


def test_a_viewer_over_the_limit_is_told_and_gets_in_once_there_is_room(rig, open_console):
    with every_place_taken(rig):
        page = open_console(f"{rig.url}/#pair={new_code(rig)}", previews=True)
        expect(page.get_by_text("Too many screens are watching")).to_be_visible()
    page.clock.fast_forward(REDIAL_MS)
    expect_previews(page)


def test_a_scanned_code_pairs_one_browser_by_itself(rig, open_console):
    scanned = f"{rig.url}/#pair={new_code(rig)}"
    page = open_console(scanned, previews=True)
    expect_previews(page)
    assert "pair=" not in page.url
    expect(open_console(scanned).get_by_role("alert")).to_contain_text("wrong or has expired")


@pytest.mark.long
def test_devices_are_renamed_given_tokens_and_revoked(rig, open_console):
    speeches = overhear(rig)
    page = open_console(f"{rig.url}/#pair={new_code(rig)}")
    page.get_by_role("link", name="System").click()
    page.get_by_role("link", name="Paired devices").click()
    this_one = page.get_by_role("row").filter(has_text="This one")
    this_one.get_by_role("button", name="Rename").click()
    dialog(page).get_by_label("Name").fill(HOSTILE[:60])
    press(page, "Save")
    expect(this_one).to_contain_text(HOSTILE[:60])

    with page.expect_response("**/pair/waiting"):
        press(page, "New token for a script")
    rig.sim.press("right", "double")
    dialog(page).get_by_label("Name").fill("robot-pc")
    dialog(page).get_by_label("Pairing code").fill(rig.wait_for(lambda: speeches)[0].digits[0])
    press(page, "Create")
    bearer = {"Authorization": f"Bearer {dialog(page).get_by_role('code').inner_text()}"}
    assert rig.request("GET", "/status", headers=bearer).status == 200
    press(page, "Close")

    for row in (page.get_by_role("row").filter(has_text="robot-pc"), this_one):
        press(row, "Revoke")
        press(dialog(page), "Revoke")
        expect(row).to_have_count(0)
    assert rig.request("GET", "/status", headers=bearer).status == 401
    expect(page.get_by_role("heading", name="Pair this browser")).to_be_visible()


@pytest.mark.long
def test_a_link_with_a_ticket_carries_a_browser_to_another_address_once(rig, open_console):
    page = open_console(f"{rig.url}/#pair={new_code(rig)}")
    expect(page.locator(".vitals")).to_be_visible()
    ticket = page.request.post(f"{rig.url}/api/v1/tickets").json()["ticket"]
    link = f"{rig.url.replace('127.0.0.1', 'localhost')}/#/ticket={ticket}/system/paired"
    page.goto(link)
    expect(page.get_by_text("This one")).to_be_visible()
    assert ticket not in page.url
    expect(open_console(link).get_by_role("alert")).to_contain_text("was used before")
