"""The fleet's page in Chromium, served by a real `umi fleet`."""

import json
import time
from contextlib import closing
from datetime import date
from pathlib import Path
from urllib.error import HTTPError

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.fleet import event, status, umi_fleet
from tests.support.programs import need
from tests.support.waiting import PATIENCE_S
from umi_daemon.fleet.ledger.ledger import Ledger
from umi_daemon.web.pairing import Pairings

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def fleet(broker, tmp_path):
    """Two backpacks have reported ten episodes each, and one of them has a knocked lens."""
    with closing(Ledger(tmp_path / "ledger")) as ledger:
        for device, operator, flags in (
            ("pack-1", MARKUP, []),
            ("pack-2", "=Bo", ["blurred_camera"]),
        ):
            facts = {"operator": operator, "flags": flags, "day": date.today()}
            events = [event(n + 1, f"{device}-{n}", **facts) for n in range(10)]
            reports = [*events, status(10, disk_percent=41, faults=["cameras"], version="0.1.0")]
            ledger.receive([(device, report) for report in reports], time.time())
    with umi_fleet(tmp_path, broker.settings("ledger"), pairing=True) as fleet:
        yield fleet


@pytest.fixture
async def page():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=need("chromium", "chromium"))
        page = await browser.new_page(locale="en")
        page.set_default_timeout(PATIENCE_S * 1000)
        expect.set_options(timeout=PATIENCE_S * 1000)
        yield page
        await browser.close()


async def test_a_lead_pairs_reads_the_totals_and_starts_a_campaign(fleet, page, broker, tmp_path):
    for path in ("/totals", "/totals.csv", "/backpacks", "/campaigns"):
        with pytest.raises(HTTPError, match="401"):
            fleet.call(path)
    await page.goto(f"{fleet.url}/#pair={Pairings(tmp_path / 'ledger').new_code(time.time())}")

    await expect(page.get_by_role("region", name="By task")).to_contain_text("20 · 0.2 h")
    await expect(page.get_by_role("region", name="By operator")).to_contain_text(MARKUP)
    await expect(page.locator("progress.bad")).to_have_attribute("aria-label", "pack-2")
    await expect(page.get_by_role("row", name="pack-1")).to_contain_text("Cameras41%")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Download CSV").click()
    sheet = Path(await (await download.value).path()).read_text("utf-8-sig")
    assert '"pack-2","\'=Bo","Kitchen / cups",10,10,0.1,10' in sheet

    await page.get_by_role("button", name="New campaign").click()
    typed = {
        "Project name": "Spring",
        "Task name": "Fold!",
        "Instruction": "Fold it",
        "Shared target": "50",
    }
    for label, text in typed.items():
        await page.get_by_label(label).fill(text)
    await page.get_by_label("All backpacks").check()
    await page.get_by_role("button", name="Create").click()
    await expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("lowercase")
    await page.get_by_label("Task name").fill("fold")
    await page.get_by_role("button", name="Create").click()
    await expect(page.get_by_role("region", name="Campaigns")).to_contain_text("0 / 50")

    async with broker.client("pack-2") as backpack:
        await backpack.subscribe("umi/pack-2/assignments")
        async for message in backpack.messages:
            if assigned := json.loads(message.payload)["open"]:
                break
    assert [(brief["task"], brief["target_episodes"]) for brief in assigned] == [("fold", 50)]
