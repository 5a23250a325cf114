"""The network's rules, as tables."""

from dataclasses import replace
from ipaddress import IPv4Interface

import pytest
from pydantic import ValidationError

from umi_daemon.model.errors import UmiError, describe_invalid
from umi_daemon.system.network import names, plan, ssids
from umi_daemon.system.network.machine import Usb
from umi_daemon.system.network.models import (
    HotspotChoice,
    JoinWifi,
    LinkState,
    WifiSecurity,
    WiredChoice,
)
from umi_daemon.system.network.plan import Situation, Step
from umi_daemon.system.network.proposals import security_for
from umi_daemon.system.network.view import Device, Profile, Sighting, View

IDLE, CONNECTING, CONNECTED = LinkState.IDLE, LinkState.CONNECTING, LinkState.CONNECTED
ON_SITE = {"profile": Profile("/1", "1", "lab", ssid=b"lab"), "state": CONNECTED}
ANOTHERS = {"profile": Profile("/3", "3", "guests", is_hotspot=True), "state": CONNECTED}
AS_HOTSPOT = {
    "profile": Profile("/2", "2", "umi-auto-hotspot", is_hotspot=True),
    "state": CONNECTED,
}


@pytest.mark.parametrize(
    ("situation", "step"),
    [
        (Situation(IDLE, may_be_client=False), Step.HOTSPOT),
        (Situation(IDLE, may_be_client=False, recording=True), Step.HOTSPOT),
        (Situation(IDLE, without_site_s=29), Step.STAY),
        (Situation(IDLE, without_site_s=30), Step.HOTSPOT),
        (Situation(IDLE, without_site_s=30, recording=True), Step.STAY),
        (Situation(CONNECTING, without_site_s=179), Step.STAY),
        (Situation(CONNECTING, without_site_s=180), Step.HOTSPOT),
        (Situation(CONNECTED), Step.STAY),
        (Situation(CONNECTED, called=True), Step.HOTSPOT),
        (Situation(CONNECTED, called=True, may_be_hotspot=False), Step.STAY),
        (Situation(CONNECTED, is_hotspot=True, unused_s=179), Step.HOTSPOT),
        (Situation(CONNECTED, is_hotspot=True, unused_s=180), Step.SEEK),
        (Situation(CONNECTED, is_hotspot=True, unused_s=180, called=True), Step.HOTSPOT),
        (Situation(CONNECTED, is_hotspot=True, unused_s=180, may_be_client=False), Step.HOTSPOT),
        (Situation(CONNECTED, is_hotspot=True, may_be_hotspot=False), Step.SEEK),
        (Situation(IDLE, may_be_hotspot=False, without_site_s=30, since_seeking_s=179), Step.STAY),
        (Situation(IDLE, may_be_hotspot=False, without_site_s=30, since_seeking_s=180), Step.SEEK),
    ],
)
def test_what_a_radio_does_next(situation, step):
    assert plan.next_step(situation) is step
    if situation.state is not IDLE:
        assert plan.next_step(replace(situation, recording=True)) is Step.STAY


@pytest.mark.parametrize(
    ("radios", "hotspot", "client"),
    [
        ({}, None, None),
        ({"wlan0": {}}, "wlan0", "wlan0"),
        ({"wlan0": {"can_hotspot": False}}, None, "wlan0"),
        ({"wlan0": {}, "wlan1": {}}, "wlan1", "wlan0"),
        ({"wlan0": {}, "wlan1": ON_SITE}, "wlan0", "wlan1"),
        ({"wlan0": AS_HOTSPOT, "wlan1": {}}, "wlan0", "wlan1"),
        ({"wlan0": {}, "wlan1": {"state": LinkState.UNMANAGED}}, "wlan0", "wlan0"),
        ({"wlan0": ON_SITE, "wlan1": {"can_hotspot": False}}, "wlan0", "wlan1"),
        ({"wlan0": ANOTHERS, "wlan1": {}}, "wlan1", "wlan1"),
        ({"ap0": ON_SITE, "wlan0": AS_HOTSPOT}, "ap0", "wlan0"),
    ],
)
def test_which_radio_is_the_hotspot(radios, hotspot, client):
    radio = Device("/", "", IDLE, wireless=True, can_hotspot=True)
    chosen = plan.radios_of(View(tuple(replace(radio, name=n, **own) for n, own in radios.items())))
    assert [each and each.name for each in (chosen.hotspot, chosen.client)] == [hotspot, client]


@pytest.mark.parametrize(
    ("usb", "driver", "mac", "role"),
    [
        (None, "r8169", "00:e0:4c:00:00:01", "site"),
        (Usb("0bda", "Realtek", "1"), "r8152", "00:e0:4c:00:00:01", "site"),
        (Usb("0b95", "ASIX", "1"), "cdc_ncm", "00:0e:c6:00:00:01", "site"),
        (Usb("04e8", "SAMSUNG", "1"), "rndis_host", "", "tether"),
        (Usb("18d1", "Google", "1"), "cdc_ncm", "", "tether"),
        (Usb("2d40", "", "1"), "rndis_host", "", "headset"),
        (Usb("05c6", "PICO", "1"), "cdc_ncm", "", "headset"),
    ],
)
def test_what_a_cable_is_taken_for(usb, driver, mac, role):
    cable = Device("/", "usb0", IDLE, usb=usb, driver=driver, mac=mac)
    assert plan.role_of(cable, {}) == role
    other = plan.roles_for(cable)[1]
    assert plan.role_of(replace(cable, name="usb1" if usb else "usb0"), {cable.key: other}) is other


@pytest.mark.parametrize(
    ("site", "left"),
    [("10.0.0.5/8", [58, 100]), ("192.168.100.7/24", [58]), ("192.168.58.7/24", [100])],
)
def test_the_headsets_addresses_give_way_to_the_sites(site, left):
    assert [each.packed[2] for each in plan.headset_addresses([IPv4Interface(site)])] == left


@pytest.mark.parametrize(
    ("seen", "asked", "outcome"),
    [
        ([], {}, "open"),
        ([], {"password": "12345678"}, "wpa2"),
        (["wpa3"], {"password": "short"}, "wpa3"),
        (["open"], {"password": "12345678"}, "wpa2"),
        (["open", "wpa3"], {"password": "12345678"}, "wpa3"),
        (["wpa2"], {"password": "ab" * 32}, "wpa2"),
        (["wpa2"], {"password": "xy" * 32}, "wrong_password"),
        (["wpa2"], {"password": "short"}, "wrong_password"),
        (["wpa2"], {}, "password_needed"),
        (["unsupported"], {"password": "12345678"}, "unsupported_security"),
    ],
)
def test_how_a_network_is_joined(seen, asked, outcome):
    sightings = [Sighting(b"lab", WifiSecurity(each), 50) for each in seen]
    try:
        found = security_for(JoinWifi(ssid="lab", **asked), sightings)
    except UmiError as error:
        found = error.code
    assert found == outcome


@pytest.mark.parametrize(
    ("model", "given", "advice"),
    [
        (JoinWifi, {}, "ssid: fill it in"),
        (JoinWifi, {"ssid": "网" * 11}, "ssid: a network's name has at most 32 bytes"),
        (JoinWifi, {"ssid_hex": "xyz"}, "ssid_hex: give pairs"),
        (JoinWifi, {"ssid": "a", "ssid_hex": "61"}, "not both"),
        (JoinWifi, {"ssid": "a", "password": "1234\x005678"}, "password: leave out"),
        (JoinWifi, {"ssid": "a", "password": "12345678", "security": "open"}, "leave it empty"),
        (HotspotChoice, {"password": "12345678"}, "password: use 12 to 63"),
        (HotspotChoice, {"password": "密码" * 8}, "password: use 12 to 63"),
        (WiredChoice, {"static": {"address": "10.0.0"}}, "static.address: give four numbers"),
        (WiredChoice, {"static": {"address": 167772165}}, "static.address: give four numbers"),
        (WiredChoice, {"static": {"address": "127.0.0.2"}}, "a computer on a network can have"),
        (WiredChoice, {"static": {"address": "10.0.0.255"}}, "first or last address"),
        (WiredChoice, {"static": {"address": "192.168.44.9"}}, "uses 192.168.44.0/24"),
        (WiredChoice, {"static": {"address": "192.168.100.9"}}, "uses 192.168.100.0/24"),
        (WiredChoice, {"static": {"address": "192.168.1.9", "prefix": 16}}, "its own links"),
        (WiredChoice, {"static": {"address": "10.0.0.9", "gateway": "10.0.1.1"}}, "10.0.0.0/24"),
        (WiredChoice, {"static": {"address": "10.0.0.9", "gateway": "10.0.0.9"}}, "gateway: give"),
        (WiredChoice, {"role": "tablet", "static": {"address": "10.0.0.9"}}, "only for the site"),
    ],
)
def test_a_request_that_cannot_work_says_what_to_type(model, given, advice):
    with pytest.raises(ValidationError) as refusal:
        model.model_validate(given)
    assert advice in describe_invalid(refusal.value)


@pytest.mark.parametrize(
    ("ssid", "text"),
    [
        ("实验室 5G".encode(), "实验室 5G"),
        ("实验".encode("gbk"), "\u02b5\\xd1\\xe9"),
        (b"a\nb\x00", "a\\nb\\x00"),
        ("a\u202eb".encode(), "a\\u202eb"),
    ],
)
def test_any_network_name_becomes_one_plain_line(ssid, text):
    assert ssids.as_text(ssid) == text


def test_any_device_id_gives_a_host_name_and_a_hotspot_name():
    assert names.host_name("Lab_3.pack.") == "lab-3-pack"
    assert len(names.host_name("a" * 64)) == 63
    assert names.hotspot_name("p1") == b"p1"
    assert names.hotspot_name("a" * 60 + "-017") == b"a" * 28 + b"-017"
