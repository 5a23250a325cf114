"""System, Network. The Wi-Fi gives the backpack the very address that the browser dials."""

import pytest
from playwright.sync_api import expect

from tests.support.console import button, press
from tests.support.fake_radios import AccessPoint, FakeRadios
from tests.support.outputs import every_answer, files_in, unpacked
from tests.support.virtual_rig import VirtualRig

pytestmark = pytest.mark.long

NAME = "<b>厨房</b> & co"
PASSWORD = "PLANTED password"


@pytest.fixture
def radios():
    radios = FakeRadios("wlan0")
    radios.air[NAME.encode()] = AccessPoint(PASSWORD, lease="127.0.0.1")
    radios.air[b"office"] = AccessPoint(keys="wpa-eap")
    return radios


@pytest.fixture
def backpack(tmp_path, radios, monkeypatch):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/bus")
    config = {"device_id": "pack-1", "network": {"manage": True}}
    with VirtualRig(tmp_path, config=config, speed=0.25, serve=False) as rig:
        rig.beside(lambda stack: stack.enter_async_context(radios.serving(tmp_path / "bus")))
        rig.start_daemon()
        rig.wait_for(lambda: radios.on("wlan0"))
        yield rig


def state_of(backpack):
    return (backpack.get("/network")["change"] or {}).get("state")


def test_a_network_is_joined_after_a_wrong_password(backpack, radios, open_console):
    page = open_console(f"{backpack.url}/#/system/network")
    expect(page.get_by_text("pack-1.local")).to_be_visible()
    expect(button(page, "Join")).to_have_count(1)

    def join(password):
        press(page.get_by_role("listitem").filter(has_text=NAME), "Join")
        page.get_by_label("Password", exact=True).fill(password)
        press(page.get_by_role("dialog"), "Join")
        expect(page.get_by_role("dialog")).to_have_count(0)
        backpack.wait_for(lambda: state_of(backpack) != "trying")

    join("not the password")
    expect(page.get_by_text("The network refused the password.")).to_be_visible()
    join(PASSWORD)
    expect(page.get_by_text("The network change is kept.")).to_be_visible()
    assert radios.stored() == {NAME.encode(): PASSWORD}
    expect(page.get_by_text("The network refused the password.")).to_have_count(0)

    press(page, "Change the hotspot")
    page.get_by_label("New password").fill("short")
    press(page, "Apply")
    expect(page.get_by_text("Check “New password”: use 12 to 63")).to_be_visible()


def test_a_browser_that_arrives_by_the_changed_link_confirms_it(backpack, radios, open_console):
    backpack.post("/network/wifi/join", {"ssid": NAME, "password": PASSWORD})
    backpack.wait_for(lambda: state_of(backpack) == "waiting")
    page = open_console(backpack.url)
    expect(page.get_by_text("The network change is kept.")).to_be_visible()
    assert state_of(backpack) == "kept"


def test_no_password_is_in_an_answer_or_a_file_but_its_own(backpack, radios):
    secrets = [radios.on("wlan0")["psk"].encode(), PASSWORD.encode()]
    change = backpack.post("/network/wifi/join", {"ssid": NAME, "password": PASSWORD})
    backpack.wait_for(lambda: state_of(backpack) == "waiting")
    backpack.post(f"/network/changes/{change['id']}/confirm")
    answers = every_answer(backpack)
    assert NAME in answers["/network"].decode()
    outputs = {name: unpacked(each) for name, each in (answers | files_in(backpack.folder)).items()}
    holders = [name for name, content in outputs.items() if any(s in content for s in secrets)]
    assert holders == [backpack.backpack.config.state_folder / "network.json"]


def test_nothing_is_changed_during_a_take(backpack):
    backpack.new_task("dual_gripper")
    backpack.wait_until_ready()
    backpack.post("/recording/start")
    answer = backpack.request("POST", "/network/wifi/join", {"ssid": NAME, "password": PASSWORD})
    assert (answer.status, state_of(backpack)) == (409, None)


def test_the_page_says_so_where_the_network_is_not_ours(rig, open_console):
    page = open_console(f"{rig.url}/#/system/network")
    expect(page.get_by_text("This computer's network is not set from here.")).to_be_visible()
    assert rig.request("POST", "/network/scan").json["code"] == "network_not_managed"
