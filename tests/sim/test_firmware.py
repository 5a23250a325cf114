"""Requests are spelt out as bytes here, so that the simulator does not vouch for itself."""

import itertools
import struct

import pytest

from firmware_protocol.gripper import Frame
from umi_daemon.model.base import MILLISECOND_NS as MS
from umi_daemon.model.slots import Side
from umi_daemon.sim.firmware import Firmware, FlashMemory
from umi_daemon.sim.motion import OperatorMotion

OK = b"\x00"
PUSH = bytes.fromhex("03 00 00 64 00 64 00 00 00 00 00 01")
POLL = bytes.fromhex("03 00 02 64 00 64 00 00 00 00 00 01")
EXCHANGE = bytes.fromhex("01 00 00 00")
GREEN = bytes.fromhex("01 00 ff 00 00 00 00")
BREATHE_GREEN = bytes.fromhex("0b 0a ff 00 e8 03 00 ff 00 00 00 00")


class PoweredFirmware:
    def __init__(self, version):
        flash = FlashMemory.from_the_factory(Side.LEFT)
        self.firmware = Firmware(Side.LEFT, version, flash, 1000 * 10**9)
        self.now_ns = 1000 * 10**9
        self._seqs = itertools.cycle(range(256))

    def ask(self, cmd, payload=b""):
        request = Frame(2, next(self._seqs), 0, cmd, payload)
        (reply,) = self.firmware.answer(request, self.now_ns)
        assert (reply.seq, reply.type) == (request.seq, 2)
        return reply.payload

    def run(self, samples, opening=0.5):
        hand, pushed = OperatorMotion().hand(Side.LEFT, 0)._replace(opening=opening), []
        for _ in range(samples):
            self.now_ns += 10 * MS
            pushed += self.firmware.sample(hand, self.now_ns)
        return pushed


@pytest.mark.parametrize(("version", "wrap_us"), [("1.2.2", 17_179_869), ("1.2.7", 2**32)])
def test_stamps_soon_wrap_as_that_firmware_does(version, wrap_us):
    device = PoweredFirmware(version)
    assert device.run(1) == []
    assert device.ask(0x20, PUSH) == OK
    stamps = [struct.unpack("<IffHH", f.payload)[0] for f in device.run(1000) if f.cmd == 0x11]
    steps = sorted(b - a for a, b in itertools.pairwise(stamps))
    assert [steps[0] + wrap_us, steps[1], steps[-1]] == pytest.approx([10_000] * 3, abs=2)


def test_old_firmware_cannot_be_polled():
    device = PoweredFirmware("1.2.2")
    assert (device.ask(0x5E, EXCHANGE), device.ask(0x20, POLL)) == (b"\x01", b"\x02")


def test_polled_mode_holds_a_bounded_queue_and_gives_up_after_a_second():
    device = PoweredFirmware("1.2.7")
    assert device.ask(0x20, POLL) == OK
    assert device.run(50) == []
    reply = device.ask(0x5E, EXCHANGE)
    _, polled, count, _, dropped, pending = struct.unpack_from("<BBBBHH", reply)
    assert polled and dropped and pending and len(reply) <= 512
    assert count + dropped + pending == 100

    assert device.run(100) == []
    assert len(device.run(1)) > 40
    assert device.ask(0x5E, EXCHANGE)[1] == 0


def test_a_repeated_poll_gets_the_same_records_again():
    device = PoweredFirmware("1.2.7")
    device.ask(0x20, POLL)
    device.run(3)
    request = Frame(2, 99, 0, 0x5E, EXCHANGE)
    first, again = (device.firmware.answer(request, device.now_ns) for _ in range(2))
    assert first == again and first[0].payload[2] == 6


def test_zero_and_travel_are_stored_and_bad_values_refused():
    device = PoweredFirmware("1.2.2")
    device.run(1, opening=0.25)
    assert device.ask(0x24) == OK
    device.run(1, opening=0.75)
    assert struct.unpack("<IffHH", device.ask(0x11))[1] == pytest.approx(0.5 * 1.1582)
    assert device.ask(0x2C, struct.pack("<Bf", 1, 1.25)) == OK
    assert device.ask(0x2C, struct.pack("<Bf", 1, float("nan"))) == b"\x02"
    assert device.ask(0x2C, b"\x01") == b"\x03"
    assert device.ask(0x2C, b"\x00") == struct.pack("<Bf", 0, 1.25)


def test_firmware_1_3_1_keeps_a_lens_for_each_size_and_older_firmware_refuses_to():
    def lens(op, cx):
        return struct.pack("<B8fHH", op, 480, 479, cx, 540, 0, 0, 0, 0, 1920, 1080)

    query = struct.pack("<BHH", 4, 1920, 1080)
    old, new = PoweredFirmware("1.2.7"), PoweredFirmware("1.3.1")
    assert {old.ask(0x2B, request) for request in (b"\x02", lens(3, 960), query)} == {b"\x02"}
    first = new.ask(0x2B, b"\x00")
    assert new.ask(0x2B, b"\x02") == b"\x02" + first[1:] + bytes(4)
    assert new.ask(0x2B, query) == b"\x60"
    assert new.ask(0x2B, lens(3, 0.66 * 1920)) == b"\x02"
    assert new.ask(0x2B, lens(3, 0.64 * 1920)) == OK
    assert (new.ask(0x2B, query), new.ask(0x2B, b"\x00")) == (lens(4, 0.64 * 1920), first)


def test_an_update_takes_blocks_only_in_order_and_needs_an_abort_after_a_failure():
    device = PoweredFirmware("1.2.2")
    start = bytes.fromhex("090000002639f4cb01020700")  # of 123456789
    first, second = b"\0\0\0\0\4\0" + b"1234", b"\4\0\0\0\5\0" + b"56789"
    for command, payload, reply in [
        (0x71, first, b"\x51"),
        (0x70, struct.pack("<II4x", 466_945, 0), b"\x55"),
        (0x70, start, OK),
        (0x70, start, b"\x50"),
        (0x71, first[:-1], b"\x03"),
        (0x71, first, OK),
        (0x71, first, b"\x52"),  # again, but under a new seq
        (0x75, b"", struct.pack("<BBIH", 5, 0x52, 4, 444)),
        (0x70, start, b"\x50"),
        (0x74, b"", OK),
        (0x70, start, OK),
        (0x71, first, OK),
        (0x73, b"", b"\x51"),
        (0x72, b"", b"\x54"),
        (0x74, b"", OK),
        (0x70, start, OK),
        (0x71, first, OK),
        (0x71, second, OK),
        (0x72, b"", OK),
        (0x73, b"", OK),
    ]:
        assert device.ask(command, payload) == reply


def test_an_effect_adds_to_the_base_colour_as_on_the_real_led():
    device = PoweredFirmware("1.2.2")
    device.ask(0x0B, BREATHE_GREEN)
    assert device.firmware.led.describe()["colour"] == "white"
    assert not device.firmware.led.shows_recording
    device.ask(0x0A, GREEN)
    device.ask(0x0B, BREATHE_GREEN)
    assert device.firmware.led.shows_recording
