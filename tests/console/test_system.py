import zipfile

from playwright.sync_api import expect

from tests.support.console import press
from tests.support.programs import need
from tests.support.waiting import wait_for


def test_devices_show_their_serials_and_the_log_is_at_hand(rig, open_console):
    page = open_console(f"{rig.url}/#/system")
    status = rig.status()
    devices = status["devices"]
    parts = [*devices["grippers"].values(), devices["headset"], *devices["cameras"].values()]
    for part in parts + devices["headset"]["trackers"]:
        expect(page.get_by_role("main")).to_contain_text(part["serial"])
    page.get_by_role("button", name="Disk").click()
    expect(page.get_by_role("dialog")).to_contain_text(status["host"]["disk"]["path"])
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Logs").click()
    expect(page.get_by_role("main")).to_contain_text(f"Serving on {rig.url}")
    with page.expect_download() as bundle:
        page.get_by_role("link", name="Download diagnostics").click()
    assert zipfile.ZipFile(bundle.value.path()).namelist()


def test_the_operators_name_reaches_the_daemon_and_other_tablets(rig, open_console):
    page, other = (open_console(f"{rig.url}/#/system/capture") for _ in range(2))
    page.get_by_label("Operator's name").fill(" 李明 ")
    page.keyboard.press("Enter")
    rig.wait_for(lambda: other.get_by_label("Operator's name").input_value() == "李明")


def test_the_voices_language_is_the_backpacks_and_changes_only_on_purpose(rig, open_console):
    def expect_voice(**wanted):
        wait_for(lambda: wanted.items() <= rig.status()["preferences"].items())

    need("espeak-ng", "espeak-ng")
    page = open_console(f"{rig.url}/#/system/voice")
    page.get_by_role("radio", name="中文").click()
    page.get_by_role("slider").fill("35")
    expect_voice(language="zh", volume=35)
    page.get_by_role("button", name="Play “开始录制。”").click()
    expect(page.get_by_text("Played through")).to_be_visible()

    page.reload()
    other = open_console(f"{rig.url}/#/system/voice", locale="zh-CN")
    press(other, "EN")
    for console in (page, other):
        expect(console.get_by_role("radio", name="中文")).to_be_checked()
    other.get_by_label("Voice announcements").click()
    expect_voice(language="zh", voice=False)
    rig.restart_daemon()
    expect_voice(language="zh", volume=35, voice=False)


def test_every_led_pattern_is_explained_and_animated(rig, open_console):
    page = open_console(f"{rig.url}/#/system/guide")
    patterns = len(rig.get("/guide")["lights"])
    expect(page.locator(".light small:not(:empty)")).to_have_count(patterns)
    wait_for(lambda: page.evaluate("document.getAnimations().length") == patterns)


def test_no_section_is_wider_than_a_phone_in_either_language(rig, open_console):
    page = open_console(f"{rig.url}/#/system", viewport={"width": 360, "height": 740})
    menu = page.locator(".menu select")
    for other_language in ("中文", "EN"):
        expect(menu).to_be_visible()
        for key in [each.get_attribute("value") for each in menu.locator("option").all()]:
            menu.select_option(key)
            expect(page.locator(f".menu a[href$={key}]")).to_have_attribute("aria-current", "true")
            expect(page.locator(".system :is(.card, .notice)").first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 360, page.url
        press(page, other_language)


def test_a_tablet_shows_the_whole_menu_whichever_way_it_is_held(rig, open_console):
    page = open_console(f"{rig.url}/#/system")
    expect(page.locator(".menu").get_by_role("link", name="Doctor")).to_be_visible()
    for width, height in ((1024, 700), (768, 1024)):
        page.set_viewport_size({"width": width, "height": height})
        for link in page.locator(".menu a").all():
            expect(link).to_be_in_viewport(ratio=1)
