"""The target arm in playback, and finding the takes that it cannot follow."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.console import card, episode_row, press, slider
from tests.support.daemon import Daemon
from tests.support.pools import ThreadPool
from tests.support.reaching import reach_out, save_take
from tests.support.target_arm import FLAG, FOLLOWS, NARROW, name_arm
from tests.support.waiting import wait_for


def pixels(page):
    """How many of the 3D view's are red, and how many are the grey of an arm's links."""
    view = Image.open(io.BytesIO(page.locator(".poses canvas").screenshot())).convert("RGB")
    red, green, blue = np.asarray(view, int)[70:].T  # below the caption
    is_red = (red > 120) & (red > 2 * green) & (blue > green)
    return is_red.sum(), ((red > 110) & (red < blue) & (blue < red + 30)).sum()


@pytest.mark.long
def test_a_take_is_found_by_its_flag_and_shows_where_the_arm_fails(tmp_path, open_console):
    with Daemon(tmp_path, new_pool=ThreadPool) as daemon:
        take = save_take(daemon.data_folder, reach_out(1.4, 2.7))
        save_take(daemon.data_folder, seconds=1.1)
        daemon.start_daemon()
        task = f"{daemon.url}/#/projects/{daemon.project_id}/{daemon.task_id}"
        page = open_console(task, view_3d=True)
        expect(episode_row(page, 0)).to_be_visible()
        name_arm(daemon, FOLLOWS)
        expect(episode_row(page, 0)).to_contain_text("Robot cannot follow")
        press(page, "More filters")
        page.get_by_label("Without the flags").select_option(FLAG)
        expect(episode_row(page, 0)).to_be_hidden()
        expect(episode_row(page, 1)).to_be_visible()
        press(page, "Clear the filters")
        page.get_by_label("Flags", exact=True).select_option(FLAG)
        expect(episode_row(page, 1)).to_be_hidden()
        episode_row(page, 0).get_by_role("link").click()

        findings, caption = card(page, "Target arm"), page.locator(".arm-caption")
        track = slider(page, "Timeline")
        expect(findings).to_contain_text("the left hand is out of the arm's reach")
        page.keyboard.press("Home")
        expect(caption).to_have_text("The arm follows")
        wait_for(lambda: (seen := pixels(page))[0] == 0 and seen[1] > 500)

        troubles = daemon.get(f"/episodes/{take.id}/arm")["troubles"]
        expect(track.locator(".unfollowed")).to_have_count(len(troubles))
        findings.locator(".arm-troubles", has_text="Out of reach").get_by_role("button").click()
        start_s = next(each["span_s"][0] for each in troubles if each["reason"] == "reach")
        expect(track).to_have_attribute("aria-valuenow", str(round(start_s * 30)))
        expect(caption).to_contain_text("Out of reach · Left")
        expect(page.locator(".poses")).to_be_in_viewport(ratio=1)
        wait_for(lambda: pixels(page)[0] > 300)

        daemon.call("PATCH", f"/episodes/{take.id}", {"trim": {"start_s": 0, "end_s": 1.4}})
        expect(findings).to_contain_text("The arm can follow this take.")
        expect(caption).to_have_text("Not checked here")
        wait_for(lambda: pixels(page)[0] == 0)
        name_arm(daemon, NARROW)
        expect(findings).to_contain_text("Jaws too wide · Right")
        daemon.call("DELETE", f"/projects/{daemon.project_id}/arm")
        expect(findings).to_be_hidden()
        expect(track.locator(".unfollowed")).to_have_count(0)
