"""Chromium, for tests that use the console as an operator does.

Wait with `expect`. The console's content security policy forbids `page.wait_for_function`.
"""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import need
from tests.support.rig import Rig
from tests.support.waiting import PATIENCE_S

TABLET = {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def browser():
    """One for each module: while Playwright runs, no asyncio test can."""
    chromium = need("chromium", "chromium")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--enable-unsafe-swiftshader"]
        )


@pytest.fixture
def open_console(browser):
    """Opens an address on a tablet of its own. A script error in any page fails the test."""
    tablets, errors = [], []

    def open_console(url, **options):
        tablet = browser.new_context(**{"viewport": TABLET, "locale": "en-GB", **options})
        tablets.append(tablet)
        tablet.set_default_timeout(PATIENCE_S * 1000)
        page = tablet.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        return page

    yield open_console
    for tablet in tablets:
        tablet.close()
    assert not errors


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("rig")) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    """The module's rig, with a new task, and put back in order after the test."""
    shared_rig.new_task("dual_gripper_stereo")
    shared_rig.wait_until_ready()
    yield shared_rig
    shared_rig.sim.hands()
    shared_rig.request("POST", "/recording/cancel")
    if shared_rig.status()["incident"]:
        shared_rig.restart_daemon()
