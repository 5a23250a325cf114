"""A backpack's life, on real systemd, udev, polkit, NetworkManager and Avahi: `make test-system`.

Each test takes the machine as the one before left it. Root's shell is used to install the package,
to play the surroundings and to look; all that an owner does comes from the tablet or the buttons.
"""

import hashlib
import io
import json
import re

import pytest
from mcap.reader import make_reader
from playwright.sync_api import expect

from tests.guest.backpack import wait_for
from tests.guest.bundles import (
    HANGS,
    SPOILS_THE_CATALOG_AND_CRASHES,
    make_bundle,
    plug_in_usb_disk,
)
from tests.support.console import dialog, press

pytestmark = [pytest.mark.system, pytest.mark.timeout(0)]  # each wait has a limit of its own

SITE_WIFI = "Lab 实验室"
SITE_PASSWORD = "correct horse"
STATIC_ADDRESS = "10.1.0.50"


def go_to_step(page, name):
    page.get_by_role("navigation", name="Setup").get_by_role("button", name=name).click()


def join_site_wifi(page, password):
    press(page.get_by_role("listitem").filter(has_text=SITE_WIFI), "Join")
    dialog(page).get_by_label("Password", exact=True).fill(password)
    press(dialog(page), "Join")


def set_static_address(page, link_name, address):
    press(page, f"Change {link_name}")
    dialog(page).get_by_text("Static address").click()
    dialog(page).get_by_label("IP address").fill(address)
    press(dialog(page), "Apply")


def link(backpack, *, wireless=False, role="site"):
    links = backpack.get("/network")["links"]
    return next(each for each in links if (each["wireless"], each["role"]) == (wireless, role))


def ended_change(backpack, *states):
    return wait_for(lambda: (c := backpack.get("/network")["change"])["state"] in states and c)


def ended_update(backpack, before):
    def ended():
        now = backpack.get("/update")
        return not now["progress"] and now["result"] != before["result"] and now

    return wait_for(ended)


def takes(backpack):
    """As the catalog lists them, and as the data disk holds them."""
    listed = [(each["id"], each["state"], each["review"]) for each in backpack.episodes()]
    return listed, backpack.machine.run("sha256sum /media/umi/*/umi/projects/*/*/*.mcap")


def test_the_package_installs_with_no_network_and_starts_the_daemon(backpack):
    run = backpack.machine.run
    assert backpack.machine.attempt("command -v cc npm pip pip3")[0]
    run("DEBIAN_FRONTEND=noninteractive apt-get install --yes /host/umi-daemon_1.0_amd64.deb")
    assert run("systemctl is-active umi-daemon") == "active"
    assert run("ps -o user= $(systemctl show --value -p MainPID umi-daemon)") == "umi"
    assert run("systemctl --failed --no-legend") == ""


def test_a_tablet_joins_the_hotspot_with_the_spoken_password(backpack):
    backpack.sim.do("switch_on")
    name = wait_for(lambda: re.search(r"umi-\w+", backpack.tablet("scan")))[0]
    wait_for(lambda: "right gripper TCGU" in backpack.machine.run("journalctl -u umi-daemon"))
    backpack.hotspot_password = backpack.ask_for_digits(16)
    assert backpack.hotspot_password not in backpack.machine.run("journalctl")
    backpack.tablet(f"join {name} {backpack.hotspot_password}")
    assert backpack.request("GET", "/status").json["code"] == "not_paired"


def test_it_pairs_with_the_spoken_code(backpack):
    page = backpack.page
    with page.expect_response("**/pair/waiting"):
        page.goto("http://192.168.44.1")
    assert backpack.request("POST", "/pair", {"code": "00000000"}).json["code"] == "wrong_code"
    page.get_by_label("Pairing code").fill(backpack.ask_for_digits(8))
    page.get_by_label("A name for this device").fill("Kitchen tablet")
    press(page, "Pair")
    expect(page.get_by_role("heading", name="Language", level=1)).to_be_visible()
    backpack.token = page.context.cookies()[0]["value"]
    assert [each["name"] for each in backpack.get("/paired")["items"]] == ["Kitchen tablet"]


def test_the_wizard_names_it_and_formats_a_data_disk(backpack):
    page = backpack.open("setup")
    go_to_step(page, "Name")
    page.get_by_label("Backpack's name").fill("kitchen")
    with backpack.restarting():
        press(page, "Rename")
    wait_for(lambda: backpack.machine.run("hostname") == "kitchen")

    go_to_step(page, "Data disk")
    press(page, "Erase and format")
    dialog(page).get_by_label("to confirm").fill("erase")
    press(dialog(page), "Erase and format")
    expect(dialog(page)).to_be_hidden()
    press(page, "Record on this disk")
    with backpack.restarting():
        press(dialog(page), "Record on this disk")
    assert backpack.get("/disks")["folder"].startswith("/media/umi/")


def test_the_headset_is_served_whenever_its_cable_comes(backpack):
    def connected():
        return backpack.status()["devices"]["headset"]["connected"]

    routes = backpack.machine.run("ip route show default")
    assert not connected()
    for _ in range(2):
        backpack.sim.do("unplug headset")
        wait_for(lambda: not connected())
        backpack.sim.do("plug_headset")
        wait_for(connected)
        assert backpack.machine.run("ip route show default") == routes


def test_nobody_on_the_hotspot_is_taken_for_the_headset(backpack):
    assert backpack.tablet("dial 192.168.44.1:8080") == "answered"
    assert backpack.tablet("dial 192.168.58.1:63901") == "not answered"


def test_the_wizard_ends_with_a_task_and_a_clean_test_take(backpack):
    cameras = backpack.sim.cameras
    with backpack.restarting():
        backpack.call("PATCH", "/settings", {"cameras": cameras})
    page = backpack.open("setup")
    go_to_step(page, "First task")
    press(page, "Create a project and a task")
    dialog(page).get_by_label("Project name").fill("Kitchen")
    dialog(page).get_by_label("Capture mode").select_option("dual_gripper")
    press(page, "Create")
    dialog(page).get_by_label("Task name").fill("cups")
    dialog(page).get_by_label("Instruction").fill("Stack the cups")
    press(page, "Create")
    backpack.task_id = wait_for(lambda: backpack.status()["target"])["task"]["id"]

    backpack.wait_until_ready()
    for slot in (slot for slot in cameras if "tactile" in slot):
        recipe = backpack.sim.read(f"calibration/tactile/{cameras[slot]['serial']}.json")
        backpack.call("PUT", f"/calibration/tactile/{slot}", json.loads(recipe))
    go_to_step(page, "Test take")
    expect(page.get_by_text("so exports leave it out")).to_be_visible()
    backpack.start_take()
    backpack.let_run(1)
    backpack.sim.press("left", "hold")
    expect(page.get_by_text("The take of")).to_be_visible()
    assert "passed every check" in page.get_by_text("The take of").inner_text()
    press(page, "Next")
    press(page, "Finish")
    wait_for(lambda: backpack.status()["target"]["task"]["id"] == backpack.task_id)


def test_it_records_from_the_simulator(backpack):
    cameras = backpack.sim.cameras
    backpack.page.goto("about:blank")
    backpack.start_take()
    bundle = make_bundle(backpack.machine, "1.1", HANGS).read_bytes()
    assert backpack.request("PUT", "/update/bundle", bundle).json["code"] == "during_take"
    backpack.let_run(2)
    episode = backpack.stop_take()
    assert (episode["state"], episode["flags"]) == ("ready", [])
    backpack.sim.do("switch_off")

    file = backpack.request("GET", f"/episodes/{episode['id']}/file").content
    assert hashlib.sha256(file).hexdigest() in takes(backpack)[1]
    topics = {channel.topic for _, channel, _ in make_reader(io.BytesIO(file)).iter_messages()}
    assert {f"/camera/{slot}/jpeg" for slot in cameras} <= topics
    assert {"/gripper/left/encoder", "/gripper/right/encoder", "/pose/head"} <= topics


def test_the_hotspot_returns_after_a_wrong_password(backpack):
    page = backpack.open("system/network")
    press(page, "Scan")  # which takes the one radio from the hotspot for a moment
    press(dialog(page), "Scan")
    wait_for(lambda: not backpack.get("/network")["scanning"])
    join_site_wifi(page, "wrong horse")
    expect(page.get_by_text("Nothing was changed")).to_contain_text("password")
    assert backpack.get("/network")["change"]["reason"]["code"] == "wrong_password"


def test_it_joins_the_sites_wifi_and_the_tablet_follows_by_its_name(backpack):
    page = backpack.open("system/network")
    join_site_wifi(page, SITE_PASSWORD)
    onward = page.get_by_role("link", name="Continue at kitchen.local").get_attribute("href")
    backpack.tablet(f"join '{SITE_WIFI}' '{SITE_PASSWORD}'")
    backpack.address = wait_for(lambda: backpack.tablet("look_up kitchen.local"))
    assert backpack.address.startswith("10.2.0.")
    page.goto(onward)  # where it has no cookie yet
    expect(page.get_by_text("The network change is kept")).to_be_visible()
    assert link(backpack, wireless=True)["ssid"] == SITE_WIFI


def test_a_bad_address_is_rolled_back_and_a_good_one_kept(backpack):
    cable = link(backpack)
    backpack.tablet("plug")
    backpack.address = cable["addresses"][0].partition("/")[0]
    path = f"/network/wired/{cable['name']}"

    backpack.call("PUT", path, {"static": {"address": "10.9.9.9"}, "confirm_within_s": 10})
    wait_for(lambda: "10.9.9.9" in backpack.machine.run(f"ip address show {cable['name']}"))
    assert backpack.tablet(f"dial {backpack.address}:8080") == "not answered"
    ended_change(backpack, "undone")

    page = backpack.open("system/network")
    set_static_address(page, cable["name"], STATIC_ADDRESS)
    onward = page.get_by_role("link", name=f"Continue at {STATIC_ADDRESS}").get_attribute("href")
    backpack.address = STATIC_ADDRESS
    wait_for(lambda: page.goto(onward))
    expect(page.get_by_text("The network change is kept")).to_be_visible()
    assert link(backpack)["static"]


def test_the_hotspot_returns_when_the_sites_wifi_is_lost(backpack):
    backpack.machine.run("systemctl stop site-hostapd")
    wait_for(lambda: backpack.get("/network")["hotspot"]["up"])
    assert "kitchen" in backpack.tablet("scan")


def test_the_daemon_writes_to_a_folder_destination_and_its_doctor_speaks_for_it(backpack):
    run = backpack.machine.run
    run("mkdir /srv/share; mount -t tmpfs -o uid=umi share /srv/share")
    share = {"name": "share", "kind": "folder", "mount_point": "/srv/share"}
    backpack.call("PUT", "/destinations/share", share)
    raw_only = {"destination": "share", "raw": True, "dataset": False}
    job = f"/jobs/{backpack.post(f'/tasks/{backpack.task_id}/uploads', raw_only)['id']}"
    wait_for(lambda: backpack.get(job)["state"] not in ("queued", "running"))
    assert backpack.get(job)["state"] == "done"
    assert run("find /srv/share -name '*.mcap' -exec sha256sum {} +")[:64] in takes(backpack)[1]
    _, report = backpack.machine.attempt("umi doctor")
    assert report.startswith("This is what the daemon")
    assert re.search(r"^ok +camera driver", report, re.MULTILINE)


def test_a_pulled_data_disk_closes_the_gate_until_it_returns(backpack):
    recorded = takes(backpack)
    with backpack.restarting():
        backpack.machine.run("echo 1 >/sys/block/vdb/device/../remove")
    assert backpack.request("POST", "/recording/start").json["code"] == "disk"
    with backpack.restarting():
        backpack.machine.run("echo 1 >/sys/bus/pci/rescan")
    assert "disk" not in backpack.failing_gates()
    assert takes(backpack) == recorded


def test_an_update_by_a_stranger_is_refused(backpack):
    bundle = make_bundle(backpack.machine, "6.6", HANGS, signer="stranger")
    assert backpack.request("PUT", "/update/bundle", bundle.read_bytes()).json["code"] == "unsigned"

    # The updater does not take the daemon's word for it.
    before, inbox = backpack.get("/update"), "/var/lib/umi-update/inbox"
    backpack.machine.run(
        f"runuser -u umi -- sh -c 'cp /host/6.6/new.umi {inbox}/x; mv {inbox}/x {inbox}/bundle'"
    )
    after = ended_update(backpack, before)
    assert (after["result"]["code"], after["version"]) == ("unsigned", "1.0")
    assert backpack.machine.attempt("runuser -u umi -- touch /usr/share/umi/keys/mine.pub")[0]


def test_a_good_update_is_uploaded_and_kept(backpack):
    page, recorded = backpack.open("system/updates"), takes(backpack)
    page.locator("input[type=file]").set_input_files(
        backpack.machine.shared / "umi-daemon_2.0_amd64.umi"
    )
    press(dialog(page), "Install")
    expect(page.get_by_text("Version 2.0 is installed.")).to_be_visible()
    assert backpack.get("/openapi.json")["info"]["version"] == "2.0"
    assert takes(backpack) == recorded


def test_a_broken_update_on_a_usb_disk_is_rolled_back_with_the_catalog(backpack):
    before, recorded = backpack.get("/update"), takes(backpack)
    bundle = make_bundle(backpack.machine, "3.0", SPOILS_THE_CATALOG_AND_CRASHES)
    plug_in_usb_disk(backpack.machine, bundle.parent)
    after = ended_update(backpack, before)
    assert (after["result"]["code"], after["version"]) == ("crashes", "2.0")
    assert takes(backpack) == recorded


def test_a_power_cut_during_an_update_leaves_the_old_version_working(backpack):
    machine, before, recorded = backpack.machine, backpack.get("/update"), takes(backpack)
    backpack.call("PUT", "/update/bundle", make_bundle(machine, "4.0", HANGS).read_bytes())
    wait_for(lambda: machine.attempt("test -e /var/lib/umi/hanging")[0] == 0)
    machine.cut_power()
    machine.switch_on()
    backpack.tablet("plug")
    after = ended_update(backpack, before)
    assert (after["result"]["code"], after["version"]) == ("interrupted", "2.0")
    assert takes(backpack) == recorded


def test_it_steps_back_by_hand(backpack):
    before, recorded = backpack.get("/update"), takes(backpack)
    backpack.post("/update/back")
    after = ended_update(backpack, before)
    assert (after["result"]["code"], after["version"]) == ("stepped_back", "1.0")
    assert takes(backpack) == recorded


def test_it_reboots_with_its_takes_its_network_and_its_tablet(backpack):
    recorded = takes(backpack)
    backpack.post("/machine/power", {"action": "reboot"})
    backpack.machine.wait_until_off()
    backpack.machine.switch_on()
    backpack.tablet("plug")
    assert wait_for(lambda: takes(backpack)) == recorded
    wait_for(lambda: link(backpack, wireless=True)["ssid"] == SITE_WIFI)
    assert backpack.machine.run("systemctl --failed --no-legend") == ""


def test_purging_the_package_deletes_no_recording(backpack):
    run = backpack.machine.run
    (_, files), calibration = takes(backpack), run("find /var/lib/umi/calibration -type f")
    run("DEBIAN_FRONTEND=noninteractive apt-get purge --yes umi-daemon")
    assert backpack.machine.attempt("pgrep --uid umi || ls /opt/umi")[0]
    run("mountpoint /media/umi/* || mount LABEL=umi-data /media/umi/*")
    assert run("sha256sum /media/umi/*/umi/projects/*/*/*.mcap") == files
    assert run("find /var/lib/umi/calibration -type f") == calibration != ""
