"""Cables, against the real NetworkManager."""

import asyncio
import sys
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import replace

import pytest

from tests.support.network_lab import Lab
from tests.support.waiting import until
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.errors import UmiError
from umi_daemon.system.network import keeper, network, plan, profiles, trial
from umi_daemon.system.network.machine import Machine
from umi_daemon.system.network.manager import connected
from umi_daemon.system.network.models import WifiSecurity, WiredChoice
from umi_daemon.system.network.network import Network

pytestmark = pytest.mark.long

ROUTER, LEASE = "10.1.0.1", "10.1.0.50"
STATIC = {"address": "10.1.0.9", "gateway": ROUTER, "dns": ["10.1.0.2"]}
PICO = "2d40"
# The far end of eth1 dials, and the headset's listener judges the connection.
DIAL = """
import socket, subprocess, sys
from umi_daemon.devices.headset.cable import came_by_cable
listener = socket.create_server((sys.argv[1], 63901))
dial = f"exec 3<>/dev/tcp/{sys.argv[1]}/63901"
subprocess.run(["ip", "netns", "exec", "eth1", "bash", "-c", dial], check=True)
print(came_by_cable(listener.accept()[0]))
"""


class SkippingClock(Clock):
    skipped_s = 0

    def now_ns(self):
        return super().now_ns() + self.skipped_s * 10**9


class Daemon:
    def __init__(self, lab, folder, **settings):
        config = Config(data_dir=folder, network={"manage": True}, **settings)
        self.clock, self.recording = SkippingClock(), False
        self.network = Network(
            config, self.clock, lambda: self.recording, Machine(lab.root), lab.bus_address
        )

    def link(self, name):
        return next((link for link in self.network.state().links if link.name == name), None)

    async def has(self, name, *addresses):
        wanted = {f"{address}/24" for address in addresses}
        await until(
            lambda: (
                (link := self.link(name))
                and (link.state, set(link.addresses)) == ("connected", wanted)
            )
        )

    async def attempt(self, link, **choice):
        """Returns the change once it is waiting or undone."""
        self.network.set_wired(link, WiredChoice(**choice))
        await until(lambda: self.change.state != "trying")
        return self.change

    @property
    def change(self):
        return self.network.state().change


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "ANSWER_FIRST_S", 0)
    monkeypatch.setattr(trial, "CHECK_EVERY_S", 0.05)
    monkeypatch.setattr(profiles, "PROBE_S", 1)
    monkeypatch.setattr(network, "RECONNECT_S", 0.1)
    monkeypatch.setattr(network, "LOOK_EVERY_S", 0.2)
    monkeypatch.setattr(profiles, "DUPLICATE_CHECK_MS", 200)
    with closing(Lab(tmp_path / "lab")) as lab:
        lab.boot()
        lab.plug("eth0", ROUTER, dhcp=True)
        yield lab


@pytest.fixture
def running(lab, tmp_path):
    @asynccontextmanager
    async def running(**settings):
        daemon = Daemon(lab, tmp_path / "state", **settings)
        task = asyncio.create_task(daemon.network.run())
        try:
            await until(lambda: daemon.link("eth0"))
            yield daemon
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    return running


async def test_a_static_address_is_stored_only_once_confirmed(lab, running):
    async with running() as daemon:
        await daemon.has("eth0", LEASE)
        change = await daemon.attempt("eth0", static=STATIC)
        assert (change.state, lab.addresses("eth0")) == ("waiting", ["10.1.0.9"])
        assert lab.name_servers() == ["10.1.0.2"]
        assert lab.stored_profiles() == ""
        assert daemon.network.state("10.1.0.9").arrived_by == "eth0"
        with pytest.raises(UmiError, match="Another change"):
            daemon.network.set_wired("eth0", WiredChoice())

        assert (await daemon.network.confirm(change.id)).state == "kept"
        assert daemon.link("eth0").static
    lab.reboot("eth0")
    await until(lambda: lab.addresses("eth0") == ["10.1.0.9"] and lab.gateways() == [ROUTER])

    async with running() as daemon:
        await daemon.network.confirm((await daemon.attempt("eth0")).id)
        assert lab.addresses("eth0") == [LEASE]
        assert "10.1.0.9" not in lab.stored_profiles()


async def test_a_change_that_nobody_confirms_is_undone_but_not_during_a_take(lab, running):
    async with running() as daemon:
        await daemon.has("eth0", LEASE)
        await daemon.attempt("eth0", static={"address": "10.9.9.9"})
        daemon.recording, daemon.clock.skipped_s = True, trial.CABLE_S
        lab.plug("eth1", usb_vendor=PICO)  # which shows that time passes, and must work in a take
        await daemon.has("eth1", "192.168.58.1", "192.168.100.1")
        assert (daemon.change.state, lab.addresses("eth0")) == ("waiting", ["10.9.9.9"])

        daemon.recording = False
        await daemon.has("eth0", LEASE)
        await until(lambda: daemon.change.state == "undone")
        assert daemon.change.reason.code == "not_confirmed"
        with pytest.raises(UmiError, match="not waiting"):
            await daemon.network.confirm(daemon.change.id)
        assert lab.stored_profiles() == ""


async def test_an_unconfirmed_change_outlives_no_restart(lab, running):
    async with running() as daemon:
        await daemon.attempt("eth0", static=STATIC)
    async with running() as daemon:
        await daemon.has("eth0", LEASE)

        await daemon.attempt("eth0", static=STATIC)
        await asyncio.to_thread(lab.stop_manager)
        await until(lambda: daemon.network.state().unavailable and daemon.change.state == "undone")
        assert daemon.network.state().unavailable.code == "no_network_manager"
        assert daemon.network.way_in() is None
        lab.start_manager()
        await daemon.has("eth0", LEASE)

        await daemon.attempt("eth0", static=STATIC)
    lab.reboot("eth0")
    await until(lambda: lab.addresses("eth0") == [LEASE])


async def test_network_manager_undoes_a_change_when_the_daemon_has_died(lab, running, monkeypatch):
    monkeypatch.setattr(trial, "SPARE_S", -3)
    async with running() as daemon:
        await daemon.has("eth0", LEASE)
        change = await daemon.attempt("eth0", static=STATIC, confirm_within_s=5)
        assert change.state == "waiting"
    await until(lambda: lab.addresses("eth0") == [LEASE])


async def test_a_failed_change_says_why_and_leaves_the_link_as_it_was(lab, running):
    async with running() as daemon:
        await daemon.has("eth0", LEASE)
        taken = await daemon.attempt("eth0", static={"address": ROUTER})
        assert (taken.state, taken.reason.code) == ("undone", "address_taken")
        await daemon.has("eth0", LEASE)

        shared = await daemon.attempt("eth0", role="tablet")
        assert (shared.state, shared.reason.code) == ("undone", "not_a_tablet")
        await daemon.has("eth0", LEASE)

        change = await daemon.attempt("eth0", static=STATIC)
        assert (await daemon.network.undo(change.id)).reason.code == "undone_by_hand"
        await daemon.has("eth0", LEASE)


async def test_the_headset_gets_its_addresses_and_never_the_default_route(lab, running):
    async with running() as daemon:
        await daemon.has("eth0", LEASE)
        lab.plug("eth1", "192.168.58.2", dhcp=True, usb_vendor=PICO)
        await daemon.has("eth1", "192.168.58.1", "192.168.100.1")
        await until(lambda: lab.serves_dhcp("192.168.58.1"))
        lab.run("ip", "-n", "eth1", "address", "add", "192.168.100.2/24", "dev", "far")
        for address in ("192.168.58.1", "192.168.100.1"):
            assert lab.run(sys.executable, "-c", DIAL, address).strip() == "True"
        assert (lab.gateways(), lab.name_servers()) == ([ROUTER], [ROUTER])
        assert daemon.network.way_in().addresses == [LEASE]

        lab.plug("eth2", "192.168.100.1", dhcp=True)
        await daemon.has("eth1", "192.168.58.1")
        assert [each.code for each in daemon.network.state().warnings] == ["headset_subnet_taken"]


async def test_the_headset_is_served_even_if_dhcp_cannot_be(lab, running, monkeypatch):
    monkeypatch.setattr(keeper, "RETRY_S", 0)
    lab.run("sh", "-c", 'mount --bind /bin/false "$(command -v dnsmasq)"')
    async with running():
        lab.plug("eth1", usb_vendor=PICO)
        await until(lambda: lab.addresses("eth1") == ["192.168.100.1", "192.168.58.1"])


async def test_a_tablets_adapter_stops_handing_out_addresses_on_a_network(lab, running):
    lab.plug("eth1")
    async with running() as daemon:
        await daemon.has("eth0", LEASE)
        await until(lambda: (link := daemon.link("eth1")) and link.state == "connecting")
        assert not lab.serves_dhcp("192.168.45.1")
        await daemon.network.confirm((await daemon.attempt("eth1", role="tablet")).id)
        await until(lambda: lab.serves_dhcp("192.168.45.1"))
        assert daemon.network.way_in().addresses == ["192.168.45.1", LEASE]

        def route_from_the_tablet(to):
            source = ("from", "192.168.45.20", "iif", "eth1")
            return lab.run("ip", "route", "get", to, *source, check=False)

        assert route_from_the_tablet("192.168.45.1").startswith("local")
        assert "Permission denied" in route_from_the_tablet(ROUTER)

        lab.move_quickly("eth1", "10.2.0.1")
        await until(lambda: "not_a_tablet" in [w.code for w in daemon.network.state().warnings])
        assert not lab.serves_dhcp("192.168.45.1")


async def test_the_host_name_and_the_local_name_follow_a_name_that_was_set(lab, running):
    lab.start_avahi()
    async with running() as daemon:
        await until(lambda: daemon.network.state().local_name == "debian.local")
    assert lab.run("cat", "/etc/hostname").strip() == "debian"
    async with running(device_id="Pack_7") as daemon:
        await until(lambda: daemon.network.state().local_name == "pack-7.local")
        assert "pack-7.local" in daemon.network.host_names
    assert lab.run("cat", "/etc/hostname").strip() == "pack-7"


async def test_network_manager_accepts_each_kind_of_wifi_profile(lab, running):
    async with running(), connected(lab.bus_address, Machine(lab.root), lambda: None) as manager:
        kinds = (WifiSecurity.OPEN, WifiSecurity.WPA2, WifiSecurity.WPA3)
        for security in kinds:
            draft = profiles.wifi("wlan0", b"caf\xe9", security, "a password", hidden=True)
            await manager.keep(replace(draft, name=security.value), priority=1)
        saved = plan.saved_wifi(await manager.view())
    assert {(p.ssid, p.security, p.hidden) for p in saved} == {(b"caf\xe9", k, True) for k in kinds}
    assert lab.stored_profiles().count("psk=a password") == 2
