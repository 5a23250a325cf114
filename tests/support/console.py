"""Finding things in the console as a person does: by their role and their name."""

from contextlib import contextmanager, suppress

import psutil

from tests.support.background import in_background
from tests.support.waiting import PATIENCE_S

HOSTILE = "<img src=x onerror=\"document.title='owned'\"><b>厨房</b> & co"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def dialog(page):
    return page.get_by_role("dialog")


def episode_row(page, number):
    return page.get_by_role("listitem", name=f"Episode {number}", exact=True)


def show_details(page, number):
    press(episode_row(page, number), "Details and actions")
    return dialog(page)


def wait_until_played(page):
    """Preparing is a job at low priority, and gets a job's patience."""
    page.get_by_role("slider").wait_for(timeout=4 * PATIENCE_S * 1000)


@contextmanager
def helpers_frozen(rig):
    """Holds a job, so that it is surely under way. The daemon may start or wake a helper for it."""
    daemon, frozen = psutil.Process(rig.daemon.pid), set()

    def keep_freezing(done):
        while not done.wait(0.01):
            for helper in daemon.children(recursive=True):
                frozen.add(helper)
                with suppress(psutil.NoSuchProcess):
                    helper.suspend()

    try:
        with in_background(keep_freezing):
            yield
    finally:
        for helper in frozen:
            with suppress(psutil.NoSuchProcess):
                helper.resume()
