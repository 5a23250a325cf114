"""The fleet's page in Chromium, served by a real `umi fleet`."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date
from urllib.error import HTTPError

import pytest
from playwright.sync_api import expect

from tests.support.console import press
from tests.support.fleet import event, status, umi_fleet
from tests.support.mosquitto import Mosquitto
from tests.support.waiting import PATIENCE_S
from umi_daemon.fleet.ledger.ledger import Ledger
from umi_daemon.web.pairing import Pairings

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def broker(tmp_path):
    with closing(Mosquitto(tmp_path / "broker")) as broker:
        broker.start()
        yield broker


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


def first_assignments(broker, device):
    """Those that the broker hands to a backpack, once there are any."""

    async def listen():
        async with broker.client(device) as backpack:
            await backpack.subscribe(f"umi/{device}/assignments")
            async for message in backpack.messages:
                if assigned := json.loads(message.payload)["open"]:
                    return assigned
        return None

    with ThreadPoolExecutor(1) as thread:  # this one runs Playwright's loop
        return thread.submit(asyncio.run, asyncio.wait_for(listen(), PATIENCE_S)).result()


def test_a_lead_pairs_reads_the_totals_and_starts_a_campaign(fleet, open_console, broker, tmp_path):
    for path in ("/totals", "/totals.csv", "/backpacks", "/campaigns"):
        with pytest.raises(HTTPError, match="401"):
            fleet.call(path)
    page = open_console(f"{fleet.url}/#pair={Pairings(tmp_path / 'ledger').new_code(time.time())}")

    expect(page.get_by_role("region", name="By task")).to_contain_text("20 · 0.2 h")
    expect(page.get_by_role("region", name="By operator")).to_contain_text(MARKUP)
    expect(page.locator("progress.bad")).to_have_attribute("aria-label", "pack-2")
    expect(page.get_by_role("row", name="pack-1")).to_contain_text("Cameras41%")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    sheet = download.value.path().read_text("utf-8-sig")
    assert '"pack-2","\'=Bo","Kitchen / cups",10,10,0.1,10' in sheet

    press(page, "New campaign")
    typed = {
        "Project name": "Spring",
        "Task name": "Fold!",
        "Instruction": "Fold it",
        "Shared target": "50",
    }
    for label, text in typed.items():
        page.get_by_label(label).fill(text)
    page.get_by_label("All backpacks").check()
    press(page, "Create")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("lowercase")
    page.get_by_label("Task name").fill("fold")
    press(page, "Create")
    expect(page.get_by_role("region", name="Campaigns")).to_contain_text("0 / 50")

    assigned = first_assignments(broker, "pack-2")
    assert [(brief["task"], brief["target_episodes"]) for brief in assigned] == [("fold", 50)]
