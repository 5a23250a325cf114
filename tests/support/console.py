"""Finding things in the console as a person does: by their role and their name."""

import time
from contextlib import contextmanager, suppress

import psutil
from playwright.sync_api import expect

from tests.support.background import in_background
from tests.support.waiting import PATIENCE_S

HOSTILE = "<img src=x onerror=\"document.title='owned'\"><b>厨房</b> & co"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


@contextmanager
def double_tap(control):
    """The block runs between the taps, which bear times 0.3 s apart however long it takes."""
    expect(control).to_be_enabled()
    box = control.bounding_box()
    spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    screen = control.page.context.new_cdp_session(control.page)

    def tap(timestamp):
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "button": "left", "clickCount": 1, "timestamp": timestamp}
            screen.send("Input.dispatchMouseEvent", event | spot)

    first = time.time()
    tap(first)
    yield
    tap(first + 0.3)


def wait_until_it_takes_a_press(page, name):
    """A click waits for this by itself. A key does not."""
    expect(button(page, name)).to_be_enabled()


def end_gesture(page):
    """A press at the same spot, or of the same key, is a new one only after this long."""
    page.wait_for_timeout(500)


def commands_of(page):
    """A list that grows by the name of each recording command that the page sends."""
    sent = []

    def note(request):
        if "/recording/" in request.url:
            sent.append(request.url.rpartition("/")[2])

    page.on("request", note)
    return sent


@contextmanager
def delayed(page, pattern):
    """Holds up matching requests on their way to the daemon, until the block ends."""
    held, holding = [], True
    page.route(pattern, lambda route: held.append(route) if holding else route.continue_())
    yield held
    holding = False
    for route in held:
        route.continue_()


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
