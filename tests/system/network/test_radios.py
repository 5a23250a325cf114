"""Wi-Fi and the hotspot over minutes of virtual time."""

import asyncio
import logging
from contextlib import asynccontextmanager, suppress

import pytest

from tests.support.fake_radios import AccessPoint, FakeRadios
from umi_daemon.model.config import Config
from umi_daemon.model.errors import UmiError
from umi_daemon.system.network import plan, profiles, trial
from umi_daemon.system.network.machine import Machine
from umi_daemon.system.network.models import HotspotChoice, JoinWifi, NamedWifi
from umi_daemon.system.network.network import Network
from umi_daemon.system.network.record import HotspotSettings

pytestmark = pytest.mark.virtual_time

PASSWORD = "the lab's password"
SETTLED_S = 15
CALLER = "heading\n0: 012CA8C0:1F90 322CA8C0:C350 01\n"  # from 192.168.44.50 to the console


class Site:
    def __init__(self, folder, clock):
        self.folder, self.clock, self.recording = folder, clock, False
        self.fit("wlan0")

    def fit(self, *radios):
        self.radios = FakeRadios(*radios)
        self.radios.air[b"lab"] = AccessPoint(PASSWORD)

    @asynccontextmanager
    async def running(self, name="pack-1"):
        config = Config(data_dir=self.folder, device_id=name, network={"manage": True})
        async with self.radios.serving(self.folder / "bus") as address:
            self.network = Network(
                config, self.clock, lambda: self.recording, Machine(self.folder), address
            )
            task = asyncio.create_task(self.network.run())
            await asyncio.sleep(SETTLED_S)
            try:
                yield self.network
            finally:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task

    def tablet_on_the_hotspot(self, is_there):
        (self.folder / "proc/net").mkdir(parents=True, exist_ok=True)
        (self.folder / "proc/net/tcp").write_text(CALLER if is_there else "")
        (self.folder / "proc/net/arp").write_text("heading\n192.168.44.50 0x1" if is_there else "")

    def ssid(self, radio="wlan0"):
        return self.radios.on(radio).get("ssid")

    async def settled(self):
        await asyncio.sleep(SETTLED_S)
        return self.network.state().change

    async def keep(self, change):
        await self.settled()
        assert (await self.network.confirm(change.id)).state == "kept"

    async def join(self, **request):
        await self.keep(
            self.network.join(JoinWifi(**request or {"ssid": "lab", "password": PASSWORD}))
        )


@pytest.fixture
def site(tmp_path, clock, caplog):
    caplog.set_level(logging.INFO)
    yield Site(tmp_path, clock)
    lines = caplog.get_records("call")
    assert not [line for line in lines if line.exc_info or PASSWORD in line.getMessage()]


async def test_a_first_start_brings_up_the_hotspot_and_still_lists_the_networks(site, caplog):
    async with site.running() as network:
        hotspot, way = site.radios.on("wlan0"), network.way_in()
        assert (hotspot["ssid"], hotspot["band"]) == (b"pack-1", "bg")
        assert (hotspot["proto"], hotspot["pairwise"]) == (["rsn"], ["ccmp"])
        assert (way.hotspot.name, way.hotspot.address) == ("pack-1", "192.168.44.1")
        assert way.hotspot.password.get_secret_value() == hotspot["psk"]
        assert hotspot["psk"] not in network.state().model_dump_json() + caplog.text + repr(way)
        assert (site.radios.stored(), site.radios.host_name) == ({}, "pack-1")
        assert [each.ssid for each in network.state().wifi] == ["lab"]

        network.join(JoinWifi(ssid="lab", password="not the password"))
        await site.settled()
        assert [each.ssid for each in network.state().wifi] == ["lab"]

        site.radios.air[b"new"] = AccessPoint(PASSWORD)
        for pause, names in ((False, ["lab"]), (True, ["lab", "new"])):
            network.scan(pause_hotspot=pause)
            assert network.state().scanning
            await site.settled()
            assert [each.ssid for each in network.state().wifi] == names
            assert (site.ssid(), network.state().scanning) == (b"pack-1", False)


@pytest.mark.parametrize(
    ("point", "request_"),
    [
        (AccessPoint(PASSWORD, "sae"), {"password": PASSWORD}),
        (AccessPoint(None, None), {}),
        (AccessPoint(PASSWORD, hidden=True), {"password": PASSWORD, "hidden": True}),
    ],
)
async def test_each_kind_of_network_is_joined_whatever_its_name(site, point, request_):
    name = b"caf\xe9 <b>"
    site.radios.air[name] = point
    async with site.running() as network:
        await site.join(ssid_hex=name.hex(), **request_)
        assert (site.ssid(), site.radios.stored()) == (name, {name: point.password})
        first = network.state().wifi[0]
        assert (first.ssid, first.saved, first.connected) == ("caf\\xe9 <b>", True, True)
        assert (network.way_in().hotspot, network.way_in().addresses) == (None, ["10.1.0.50"])


@pytest.mark.parametrize(
    ("ssid", "reason"),
    [
        ("lab", "wrong_password"),
        ("nowhere", "no_such_network"),
        ("three", "not_let_in"),
        ("full", "no_address"),
        ("clash", "subnet_taken"),
    ],
)
async def test_a_failed_join_says_why_and_loses_nothing(site, ssid, reason):
    site.radios.air[b"three"] = AccessPoint(PASSWORD, keys="sae")
    site.radios.air[b"full"] = AccessPoint("another one", lease=None)
    site.radios.air[b"clash"] = AccessPoint("another one", lease="192.168.44.7")
    async with site.running() as network:
        await site.join()
        network.join(JoinWifi(ssid=ssid, password="another one"))
        change = await site.settled()
        assert (change.state, change.reason.code) == ("undone", reason)
        assert (site.ssid(), site.radios.stored()) == (b"lab", {b"lab": PASSWORD})
        assert len(site.radios.profiles) == 1


async def test_a_new_password_replaces_the_saved_one(site):
    async with site.running():
        await site.join()
        site.radios.air[b"lab"].password = "a newer one"
        await site.join(ssid="lab", password="a newer one")
        assert (site.radios.stored(), len(site.radios.on_disk)) == ({b"lab": "a newer one"}, 1)


async def test_the_hotspot_returns_when_no_browser_follows_to_the_site(site):
    async with site.running() as network:
        network.join(JoinWifi(ssid="lab", password=PASSWORD))
        await asyncio.sleep(trial.RADIO_S)
        assert (site.ssid(), network.way_in().can_call_hotspot) == (b"lab", False)
        assert (await site.settled()).reason.code == "not_confirmed"
        assert (site.ssid(), site.radios.stored()) == (b"pack-1", {})


async def test_a_take_that_begins_first_stops_a_change(site):
    async with site.running() as network:
        network.join(JoinWifi(ssid="lab", password=PASSWORD))
        site.recording = True
        assert (await site.settled()).reason.code == "take_began"
        assert b"lab" not in site.radios.started


async def test_one_radio_falls_back_and_seeks_the_site_only_while_nobody_needs_it(site):
    async with site.running():
        await site.join()
        site.radios.switch_off(b"lab")
        await asyncio.sleep(plan.LOST_S + SETTLED_S)
        assert site.ssid() == b"pack-1"

        site.radios.air[b"lab"] = AccessPoint(PASSWORD)
        site.tablet_on_the_hotspot(True)
        await asyncio.sleep(plan.SEEK_EVERY_S + SETTLED_S)
        assert site.ssid() == b"pack-1"
        site.tablet_on_the_hotspot(False)
        site.recording = True
        await asyncio.sleep(plan.SEEK_EVERY_S + SETTLED_S)
        assert site.ssid() == b"pack-1"
        site.recording = False
        await site.settled()
        assert site.ssid() == b"lab"


async def test_a_call_from_the_rig_takes_the_radio_from_the_site_for_a_while(site):
    async with site.running() as network:
        await site.join()
        await site.keep(network.set_hotspot(HotspotChoice(enabled=False)))
        way = network.call_hotspot()
        assert (way.hotspot.name, way.addresses) == ("pack-1", [])
        await asyncio.sleep(plan.CALLED_S - 1)
        assert site.ssid() == b"pack-1"
        await site.settled()
        assert site.ssid() == b"lab"


async def test_forgetting_the_joined_network_leads_back_to_the_hotspot(site):
    async with site.running() as network:
        await site.join()
        change = network.forget(NamedWifi(ssid="lab"))
        await site.settled()
        assert (site.ssid(), list(site.radios.stored())) == (b"pack-1", [b"lab"])
        await site.keep(change)
        assert site.radios.stored() == {}
        with pytest.raises(UmiError, match="No network of that name is saved"):
            network.forget(NamedWifi(ssid="lab"))


async def test_a_second_radio_keeps_the_hotspot_up(site):
    site.fit("ap0", "wlan0")
    async with site.running():
        await site.join()
        site.radios.switch_off(b"lab")
        site.radios.air[b"lab"] = AccessPoint(PASSWORD)
        await asyncio.sleep(plan.SEEK_EVERY_S + SETTLED_S)
        assert (site.ssid("ap0"), site.ssid("wlan0")) == (b"pack-1", b"lab")
        assert site.radios.started.count(b"pack-1") == 1


async def test_a_hotspot_password_holds_only_once_it_is_confirmed(site):
    async with site.running() as network:
        first = site.radios.on("wlan0")["psk"]
        network.set_hotspot(HotspotChoice(password=PASSWORD))
        await site.settled()
        assert site.radios.on("wlan0")["psk"] == PASSWORD
        assert network.way_in().hotspot.password.get_secret_value() == PASSWORD
    async with site.running() as network:
        assert site.radios.on("wlan0")["psk"] == first
        await site.keep(network.set_hotspot(HotspotChoice(password=PASSWORD)))
    site.fit("wlan0")  # a reboot
    async with site.running():
        assert site.radios.on("wlan0")["psk"] == PASSWORD


async def test_a_band_that_the_radio_refuses_never_closes_the_way_in(site):
    async with site.running() as network:
        site.radios.allows_5_ghz = False
        network.set_hotspot(HotspotChoice(band="5"))
        assert (await site.settled()).reason.code == "hotspot_failed"
        site.radios.allows_5_ghz = True
        await site.keep(network.set_hotspot(HotspotChoice(band="5")))
        assert site.radios.on("wlan0")["band"] == "a"
    site.fit("wlan0")  # a reboot in another country
    site.radios.allows_5_ghz = False
    async with site.running() as network:
        await site.settled()
        assert site.radios.on("wlan0")["band"] == "bg"
        assert [each.code for each in network.state().warnings] == ["band_refused"]


async def test_a_restart_or_an_update_leaves_the_hotspot_up_and_the_networks_listed(site):
    site.radios.air[b"caf\xe9"] = AccessPoint(None, None)
    for _ in range(2):
        async with site.running() as network:
            seen = [(each.ssid, each.security) for each in network.state().wifi]
            assert seen == [("lab", "wpa2"), ("caf\\xe9", "open")]
            assert site.radios.started == [b"pack-1"]
    settings = HotspotSettings(edition="1")
    assert (
        profiles.hotspot("wlan0", b"pack-1", settings, settings.band).uuid
        == "39670f8c-72dc-5dbf-8692-6a63a174972c"
    )


@pytest.mark.parametrize(("in_use", "ssid"), [(True, b"pack-1"), (False, b"kitchen")])
async def test_a_new_name_cuts_no_tablet_off(site, in_use, ssid):
    async with site.running():
        site.tablet_on_the_hotspot(in_use)
    async with site.running("kitchen") as network:
        assert (site.ssid(), network.way_in().hotspot.name) == (ssid, ssid.decode())
        assert network.state().hotspot.next_ssid == ("kitchen" if in_use else None)
