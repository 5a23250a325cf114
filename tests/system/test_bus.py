"""Orders to systemd and its clock, over a real bus of the test's own."""

import asyncio
import subprocess

import pytest
from dbus_fast import BusType, Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from tests.support.network_lab import BUS
from tests.support.programs import need
from umi_daemon.model.errors import ConflictError
from umi_daemon.system import machine
from umi_daemon.system.bus import SYSTEMD, BusError
from umi_daemon.system.disks.orders import Disks


@pytest.fixture
async def serve(tmp_path, monkeypatch):
    """`answer` is given each call, and returns the messages to send."""
    (config := tmp_path / "bus.conf").write_text(BUS.format(socket=tmp_path / "bus"))
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/bus")
    command = [need("dbus-daemon", "dbus-daemon"), f"--config-file={config}", "--print-address"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as daemon:
        await asyncio.to_thread(daemon.stdout.readline)
        bus = await MessageBus(bus_type=BusType.SYSTEM).connect()

        async def serve(service, answer):
            def handle(message):
                is_call = message.message_type is MessageType.METHOD_CALL
                return is_call and bool([bus.send(each) for each in answer(message)])

            bus.add_message_handler(handle)
            await bus.request_name(service.name)

        yield serve
        bus.disconnect()
        daemon.terminate()


def job_ended(number, result):
    body = [number, f"/job/{number}", "a.service", result]
    return Message.new_signal(SYSTEMD.path, SYSTEMD.interface, "JobRemoved", "uoss", body)


async def test_an_order_waits_for_its_own_job_and_tells_why_that_failed(serve, tmp_path):
    results, started = ["done", "failed", "failed"], []

    def systemd(call):
        if call.member != "StartUnit":
            return [Message.new_method_return(call)]
        started.append(call.body[0])
        ours = job_ended(2, results.pop(0))  # which may end before the call is answered
        return [job_ended(1, "failed"), ours, Message.new_method_return(call, "o", ["/job/2"])]

    disks = Disks(tmp_path, tmp_path)
    with pytest.raises(ConflictError, match="was not provided"):
        await disks.mount("a")
    await serve(SYSTEMD, systemd)
    await disks.mount("a")
    with pytest.raises(ConflictError, match=r"umi-disk@eject-a\.service failed"):
        await disks.eject("a")
    (tmp_path / "mount-b").write_text("damaged")
    with pytest.raises(ConflictError, match="This disk is damaged"):
        await disks.mount("b")
    assert started == [f"umi-disk@{each}.service" for each in ("mount-a", "eject-a", "mount-b")]


@pytest.mark.parametrize(
    ("synchronised", "fails", "expected"),
    [
        (True, False, []),
        (False, False, [("SetNTP", False), ("SetTime", -90_000_000), ("SetNTP", True)]),
        (False, True, [("SetNTP", False), ("SetTime", -90_000_000), ("SetNTP", True)]),
    ],
)
async def test_the_clock_is_set_unless_a_server_has_and_goes_on_seeking_one(
    serve, monkeypatch, synchronised, fails, expected
):
    monkeypatch.setattr(machine, "SETTLE_S", 1)
    calls = []

    def timedated(call):
        if call.member == "Get":
            value = {"NTP": True, "NTPSynchronized": synchronised}[call.body[1]]
            return [Message.new_method_return(call, "v", [Variant("b", value)])]
        calls.append((call.member, call.body[0]))
        if fails and call.member == "SetTime":
            return [Message.new_error(call, "a.Refusal", "refused")]
        return [Message.new_method_return(call)]

    await serve(machine.TIMEDATE, timedated)
    (outcome,) = await asyncio.gather(machine.set_date(-90, "Asia/Tokyo"), return_exceptions=True)
    assert isinstance(outcome, BusError) == fails
    assert calls == [("SetTimezone", "Asia/Tokyo"), *expected]


def test_only_cards_that_can_play_are_offered(tmp_path):
    (tmp_path / "cards").write_text(
        " 0 [Camera         ]: USB-Audio - USB Camera\n"
        "                      A camera at usb-1, high speed\n"
        " 1 [rockchipes8388 ]: rockchip-es8388 - rockchip-es8388 - jack\n"
        "                      rockchip-es8388\n"
    )
    for stream in ("card0/pcm0c", "card1/pcm0p"):
        (tmp_path / stream).mkdir(parents=True)
    cards = [(card.id, card.name) for card in machine.sound_cards(tmp_path)]
    assert cards == [("rockchipes8388", "rockchip-es8388 - jack")]
    assert machine.sound_cards(tmp_path / "absent") == []
