import time
from contextlib import asynccontextmanager

import pytest

from firmware_protocol import gripper_messages as wire
from firmware_protocol.gripper import Frame
from firmware_protocol.gripper_messages import Command, FrameType, KeyState
from tests.support.waiting import until
from tests.support.wire import ScriptedGripper, running
from umi_daemon.devices.grippers import hub, link, port
from umi_daemon.model.calibration import default_fisheye
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import UmiError
from umi_daemon.model.leds import Colour, Light
from umi_daemon.model.samples import EncoderSample, Fault
from umi_daemon.model.slots import Side

LEFT, RIGHT = "TCGU01A24Z0001m", "TCGU01A24Z0002m"


class Bench:
    def __init__(self, folder):
        self.samples, self.presses, self.grippers, self._folder = [], [], [], folder
        self.hub = hub.Grippers(
            lambda: list(folder.iterdir()),
            lambda s: self.samples.append(s),
            self.presses.append,
            Clock(),
        )

    def plug(self, serial=LEFT):
        self.grippers.append(ScriptedGripper(self._folder / f"port{len(self.grippers)}", serial))
        return self.grippers[-1]

    @asynccontextmanager
    async def working(self, side=Side.LEFT):
        async with running(self.hub, *self.grippers):
            if side:
                await until(lambda: self.status(side).connected and self.status(side).streaming)
            yield

    def status(self, side=Side.LEFT):
        return self.hub.status(time.monotonic_ns())[side]

    def got(self, kind):
        return [sample for sample in self.samples if isinstance(sample, kind)]


@pytest.fixture
async def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "SCAN_S", 0.02)
    monkeypatch.setattr(link, "HEARTBEAT_S", 0.05)
    monkeypatch.setattr(port, "PATIENCE_S", 1.0)
    yield (bench := Bench(tmp_path))
    for gripper in bench.grippers:
        gripper.unplug()


async def test_sides_follow_serials_and_not_ports(bench):
    right, left = bench.plug(RIGHT), bench.plug(LEFT)
    right.angle_rad = 0.25
    async with bench.working():
        await until(lambda: bench.status(Side.RIGHT).streaming)
        status = bench.status()
    assert (status.serial, status.port, status.firmware) == (LEFT, str(left.path), "1.2.2")
    assert (status.travel_rad, status.fisheye, status.polled) == (1.125, None, False)
    assert status.problem == ""
    angles = {(sample.side, sample.angle_rad) for sample in bench.got(EncoderSample)}
    assert angles == {(Side.LEFT, 0.5), (Side.RIGHT, 0.25)}
    await until(lambda: not left.streaming)


async def test_a_gripper_that_refuses_to_tell_its_fisheye_works_with_the_default(bench):
    bench.plug().replies[Command.FISHEYE] = bytes([wire.ErrorCode.BAD_PARAMETER])
    async with bench.working():
        assert (bench.status().fisheye, bench.status().problem) == (None, "")


async def test_a_gripper_without_a_number_is_asked_for_its_side(bench):
    bench.plug("").replies[Command.DEVICE_TYPE] = b"\x01"
    async with bench.working(Side.RIGHT):
        assert not bench.status(Side.LEFT).connected


@pytest.mark.parametrize(
    ("serial", "replies", "words"),
    [
        ("TCGU01A24Z0001s", {}, "follower"),
        ("", {Command.DEVICE_TYPE: b"\xff"}, "has no side"),
        (LEFT, {Command.VERSION: b"\1\2"}, "answers strangely"),
        (LEFT, {Command.START_STREAM: b"\x20"}, "refused start stream: sensor offline"),
        (LEFT, {Command.STOP_STREAM: None}, "does not answer"),
        (LEFT, {Command.TRAVEL: b"\x60"}, "no travel is stored"),
    ],
)
async def test_a_gripper_that_cannot_be_used_says_why(bench, serial, replies, words):
    bench.plug(serial).replies |= replies
    async with bench.working(side=None):
        await until(lambda: words in bench.status().problem)
        assert bench.status().travel_rad is None


async def test_a_file_that_is_no_serial_port_is_named(bench, tmp_path):
    (tmp_path / "notes.txt").touch()
    async with bench.working(side=None):
        await until(lambda: f"cannot open {tmp_path}/notes.txt" in bench.status().problem)


async def test_a_second_left_gripper_is_refused_by_name_and_the_first_carries_on(bench):
    bench.plug(LEFT)
    async with bench.working():
        bench.plug("TCGU01A24Z0003m")
        both = f"{LEFT} and TCGU01A24Z0003m are both left"
        await until(lambda: both in bench.status(Side.RIGHT).problem)
        assert bench.status().serial == LEFT and not bench.got(Fault)


async def test_a_replugged_gripper_comes_back_with_its_light(bench):
    gripper = bench.plug()
    bench.hub.show(Light(Colour.GREEN, breathe_ms=1000))
    async with bench.working():
        await until(lambda: gripper.asked(Command.LED_EFFECT))
        gripper.unplug()
        (fault,) = await until(lambda: bench.got(Fault))
        assert (fault.code, fault.stream) == ("disconnected", "left_gripper")
        assert not bench.status().connected
        gripper.requests.clear()
        gripper.plug_in()
        await until(lambda: bench.status().streaming and gripper.asked(Command.LED_EFFECT))
    assert gripper.asked(Command.LED_SET)[0] == wire.LedSet(1, 0, 255, 0).encode()
    assert gripper.asked(Command.LED_EFFECT)[0].hex() == "0b0aff00e803000000000000"


async def test_a_reboot_is_noticed_and_the_gripper_is_set_up_again(bench):
    gripper = bench.plug()
    async with bench.working():
        await until(lambda: gripper.asked(Command.HEARTBEAT))
        gripper.uptime_ms, gripper.streaming = 100, False
        await until(lambda: bench.got(Fault) and gripper.streaming)


async def test_an_uptime_that_wraps_is_no_reboot(bench):
    gripper = bench.plug()
    gripper.uptime_ms = 2**32 - 5
    async with bench.working():
        await until(lambda: gripper.asked(Command.HEARTBEAT))
        gripper.uptime_ms, gripper.requests = 45, []
        await until(lambda: len(gripper.asked(Command.HEARTBEAT)) > 2)
        assert not bench.got(Fault)


async def test_a_deaf_gripper_is_not_ready_but_its_samples_still_count(bench):
    gripper = bench.plug()
    async with bench.working():
        gripper.deaf = True
        await until(lambda: not bench.status().connected)
        assert "sends data but does not answer" in bench.status().problem
        bench.samples.clear()
        await until(lambda: bench.got(EncoderSample))
        gripper.deaf = False
        await until(lambda: bench.status().connected)
        assert not bench.got(Fault)


async def test_a_stream_that_stops_is_started_again(bench):
    gripper = bench.plug()
    async with bench.working():
        gripper.streaming = False
        await until(lambda: gripper.streaming)


async def test_a_lost_request_is_repeated_with_the_same_number(bench):
    gripper, replies = bench.plug(), [None]
    gripper.replies[Command.SERIAL] = lambda _: replies.pop() if replies else LEFT.encode()
    async with bench.working():
        first, second, *_ = (r for r in gripper.requests if r.cmd == Command.SERIAL)
        assert first == second


async def test_two_bytes_missing_from_every_50th_frame_are_counted_and_press_nothing(bench):
    gripper = bench.plug()
    async with bench.working():
        gripper.streaming, gripper.replies[Command.START_STREAM] = False, wire.OK
        for at in range(20):
            payloads = [gripper.next_sample() for _ in range(50)]
            *sound, hurt = (Frame(2, 0, FrameType.PUSH, 0x11, p).encode() for p in payloads)
            gripper.write(b"".join(sound) + hurt[:at] + hurt[at + 2 :])
            await until(lambda at=at: bench.status().damaged_frames == at + 1)
        gripper.push(Command.BUTTON, wire.Button(0, KeyState.HOLD).encode())
        await until(lambda: bench.presses)
        assert [(press.side, press.gesture) for press in bench.presses] == [("left", "hold")]


async def test_polled_mode_is_found_by_trying_it_and_resumed_when_it_lapses(bench):
    gripper, scripted = bench.plug(), []
    gripper.replies[Command.EXCHANGE] = lambda _: (
        scripted.pop(0) if scripted else wire.Exchange(True, [(0x11, gripper.next_sample())])
    ).encode()
    async with bench.working():
        assert bench.status().polled
        click = (Command.BUTTON, wire.Button(0, KeyState.CLICK).encode())
        scripted += [wire.Exchange(False), wire.Exchange(True, [click, (0x11, b"?")], dropped=3)]
        await until(lambda: bench.presses)
        assert bench.status().damaged_frames == 4
    assert gripper.asked(Command.START_STREAM)[:2] == [wire.StartStream(mode=2).encode()] * 2


async def test_calibration_is_stored_and_read_back(bench):
    gripper = bench.plug()
    async with bench.working():
        gripper.angle_rad = 0.001
        await bench.hub.zero_encoder(Side.LEFT)
        await bench.hub.store_travel(Side.LEFT, 1.1582)
        await bench.hub.store_fisheye(Side.LEFT, default_fisheye())
        assert gripper.asked(Command.ENCODER_ZERO)
        assert bench.status().travel_rad == pytest.approx(1.1582)
        assert bench.status().fisheye.k == pytest.approx(default_fisheye().k)


async def test_calibration_that_is_wrong_or_refused_or_not_kept_is_an_error(bench, monkeypatch):
    monkeypatch.setattr(link, "ZERO_CHECKS", 2)
    gripper, lens = bench.plug(), default_fisheye()
    gripper.replies[Command.TRAVEL] = wire.Travel(0, 1.125).encode()
    gripper.replies[Command.FISHEYE] = lambda r: bytes(33) if r.payload == wire.READ else b"\x30"
    async with bench.working():
        for words, attempt in {
            "right gripper is not connected": bench.hub.zero_encoder(Side.RIGHT),
            "did not keep its zero": bench.hub.zero_encoder(Side.LEFT),
            "did not keep its travel": bench.hub.store_travel(Side.LEFT, 1.2),
            "impossible": bench.hub.store_travel(Side.LEFT, float("nan")),
            "flash failed": bench.hub.store_fisheye(Side.LEFT, lens),
            "centre": bench.hub.store_fisheye(Side.LEFT, lens.model_copy(update={"cx": 960})),
        }.items():
            with pytest.raises(UmiError, match=words):
                await attempt
        assert (bench.status().travel_rad, bench.status().fisheye) == (1.125, None)


async def test_a_bug_in_the_sink_ends_the_hub(bench):
    bench.plug()
    with pytest.raises(ExceptionGroup) as raised:
        async with bench.working():
            bench.samples = None
            await until(lambda: False)
    assert raised.group_contains(AttributeError)
