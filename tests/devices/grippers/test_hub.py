import asyncio
import select
from contextlib import asynccontextmanager

import pytest

from firmware_protocol import gripper_messages as wire
from firmware_protocol.gripper import Frame
from firmware_protocol.gripper_messages import Command, FrameType, KeyState
from tests.support.virtual_time import loop_clock
from tests.support.waiting import until
from tests.support.wire import ScriptedGripper, gripper_hub, running
from umi_daemon.model.calibration import default_fisheye
from umi_daemon.model.errors import UmiError
from umi_daemon.model.leds import Colour, Light
from umi_daemon.model.samples import EncoderSample, Fault
from umi_daemon.model.slots import Side

pytestmark = pytest.mark.virtual_time
LEFT, RIGHT = "TCGU01A24Z0001m", "TCGU01A24Z0002m"


class GripperPorts:
    def __init__(self, folder):
        self.samples, self.presses, self.grippers, self._folder = [], [], [], folder
        self.hub = gripper_hub(
            folder,
            lambda: list(folder.iterdir()),
            lambda s: self.samples.append(s),
            self.presses.append,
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
        return self.hub.status(loop_clock().now_ns())[side]

    def got(self, kind):
        return [sample for sample in self.samples if isinstance(sample, kind)]


@pytest.fixture
async def ports(tmp_path):
    yield (ports := GripperPorts(tmp_path))
    for gripper in ports.grippers:
        gripper.unplug()


async def test_sides_follow_serials_and_not_ports(ports):
    right, left = ports.plug(RIGHT), ports.plug(LEFT)
    right.angle_rad = 0.25
    async with ports.working():
        await until(lambda: ports.status(Side.RIGHT).streaming)
        status = ports.status()
    assert (status.serial, status.port, status.firmware) == (LEFT, str(left.path), "1.2.2")
    assert (status.travel_rad, status.fisheye, status.polled) == (1.125, None, False)
    assert status.problem == ""
    angles = {(sample.side, sample.angle_rad) for sample in ports.got(EncoderSample)}
    assert angles == {(Side.LEFT, 0.5), (Side.RIGHT, 0.25)}
    await until(lambda: not left.streaming)


async def test_a_gripper_that_refuses_to_tell_its_fisheye_works_with_the_default(ports):
    ports.plug().replies[Command.FISHEYE] = bytes([wire.ErrorCode.BAD_PARAMETER])
    async with ports.working():
        assert (ports.status().fisheye, ports.status().problem) == (None, "")


async def test_a_gripper_without_a_number_is_asked_for_its_side(ports):
    ports.plug("").replies[Command.DEVICE_TYPE] = b"\x01"
    async with ports.working(Side.RIGHT):
        assert not ports.status(Side.LEFT).connected


@pytest.mark.parametrize(
    ("serial", "replies", "words"),
    [
        ("TCGU01A24Z0001s", {}, "follower"),
        ("", {Command.DEVICE_TYPE: b"\xff"}, "has no side"),
        (LEFT, {Command.VERSION: b"\1\2"}, "answers strangely"),
        (LEFT, {Command.START_STREAM: b"\x20"}, "refused start stream: sensor offline"),
        (LEFT, {Command.STOP_STREAM: None}, "does not answer"),
        (LEFT, {Command.TRAVEL: b"\x60"}, "no travel is stored"),
        (LEFT, {Command.TRAVEL: wire.Travel(0, 0.02).encode()}, "no travel is stored"),
    ],
)
async def test_a_gripper_that_cannot_be_used_says_why(ports, serial, replies, words):
    ports.plug(serial).replies |= replies
    async with ports.working(side=None):
        await until(lambda: words in ports.status().problem)
        assert ports.status().travel_rad is None


async def test_a_file_that_is_no_serial_port_is_named(ports, tmp_path):
    (tmp_path / "notes.txt").touch()
    async with ports.working(side=None):
        await until(lambda: f"cannot open {tmp_path}/notes.txt" in ports.status().problem)


async def test_a_second_left_gripper_is_refused_by_name_and_the_first_carries_on(ports):
    ports.plug(LEFT)
    async with ports.working():
        ports.plug("TCGU01A24Z0003m")
        both = f"{LEFT} and TCGU01A24Z0003m are both left"
        await until(lambda: both in ports.status(Side.RIGHT).problem)
        assert ports.status().serial == LEFT and not ports.got(Fault)


async def test_a_replugged_gripper_comes_back_with_its_light(ports):
    gripper = ports.plug()
    ports.hub.show(Light(Colour.GREEN, breathe_ms=1000))
    async with ports.working():
        await until(lambda: gripper.asked(Command.LED_EFFECT))
        gripper.unplug()
        (fault,) = await until(lambda: ports.got(Fault))
        assert (fault.code, fault.stream) == ("disconnected", "left_gripper")
        assert not ports.status().connected
        gripper.requests.clear()
        gripper.plug_in()
        await until(lambda: ports.status().streaming and gripper.asked(Command.LED_EFFECT))
    assert gripper.asked(Command.LED_SET)[0] == wire.LedSet(1, 0, 255, 0).encode()
    assert gripper.asked(Command.LED_EFFECT)[0].hex() == "0b0aff00e803000000000000"


async def test_a_reboot_is_noticed_and_the_gripper_is_set_up_again(ports):
    gripper = ports.plug()
    async with ports.working():
        await until(lambda: gripper.asked(Command.HEARTBEAT))
        gripper.uptime_ms, gripper.streaming = 100, False
        await until(lambda: ports.got(Fault) and gripper.streaming)


async def test_an_uptime_that_wraps_is_no_reboot(ports):
    gripper = ports.plug()
    gripper.uptime_ms = 2**32 - 5
    async with ports.working():
        await until(lambda: gripper.asked(Command.HEARTBEAT))
        gripper.uptime_ms, gripper.requests = 45, []
        await until(lambda: len(gripper.asked(Command.HEARTBEAT)) > 2)
        assert not ports.got(Fault)


async def test_a_deaf_gripper_is_not_ready_but_its_samples_still_count(ports):
    gripper = ports.plug()
    async with ports.working():
        gripper.deaf = True
        await until(lambda: not ports.status().connected)
        assert "sends data but does not answer" in ports.status().problem
        ports.samples.clear()
        await until(lambda: ports.got(EncoderSample))
        gripper.deaf = False
        await until(lambda: ports.status().connected)
        assert not ports.got(Fault)


async def test_a_stream_that_stops_is_started_again(ports):
    gripper = ports.plug()
    async with ports.working():
        gripper.streaming = False
        await until(lambda: gripper.streaming)


async def test_a_lost_request_is_repeated_with_the_same_number(ports):
    gripper, replies = ports.plug(), [None]
    gripper.replies[Command.SERIAL] = lambda _: replies.pop() if replies else LEFT.encode()
    async with ports.working():
        first, second, *_ = (r for r in gripper.requests if r.cmd == Command.SERIAL)
        assert first == second


async def test_two_bytes_missing_from_every_50th_frame_are_counted_and_press_nothing(ports):
    gripper = ports.plug()
    async with ports.working():
        gripper.streaming, gripper.replies[Command.START_STREAM] = False, wire.OK
        for at in range(20):
            payloads = [gripper.next_sample() for _ in range(50)]
            *sound, hurt = (Frame(2, 0, FrameType.PUSH, 0x11, p).encode() for p in payloads)
            gripper.write(b"".join(sound) + hurt[:at] + hurt[at + 2 :])
            await until(lambda at=at: ports.status().damaged_frames == at + 1)
        gripper.push(Command.BUTTON, wire.Button(0, KeyState.HOLD).encode())
        await until(lambda: ports.presses)
        assert [(press.side, press.gesture) for press in ports.presses] == [("left", "hold")]


async def test_polled_mode_is_found_by_trying_it_and_resumed_when_it_lapses(ports):
    gripper, scripted = ports.plug(), []
    gripper.replies[Command.EXCHANGE] = lambda _: (
        scripted.pop(0) if scripted else wire.Exchange(True, [(0x11, gripper.next_sample())])
    ).encode()
    async with ports.working():
        assert ports.status().polled
        click = (Command.BUTTON, wire.Button(0, KeyState.CLICK).encode())
        scripted += [wire.Exchange(False), wire.Exchange(True, [click, (0x11, b"?")], dropped=3)]
        await until(lambda: ports.presses)
        assert ports.status().damaged_frames == 4
    assert gripper.asked(Command.START_STREAM)[:2] == [wire.StartStream(mode=2).encode()] * 2


async def test_calibration_is_stored_and_read_back(ports):
    gripper = ports.plug()
    async with ports.working():
        gripper.angle_rad = 0.001
        await ports.hub.link(Side.LEFT).zero_encoder()
        await ports.hub.link(Side.LEFT).store_travel(1.1582)
        await ports.hub.link(Side.LEFT).store_fisheye(default_fisheye())
        assert gripper.asked(Command.ENCODER_ZERO)
        assert ports.status().travel_rad == pytest.approx(1.1582)
        assert ports.status().fisheye.k == pytest.approx(default_fisheye().k)


async def test_calibration_that_is_wrong_or_refused_or_not_kept_is_an_error(ports):
    gripper, lens = ports.plug(), default_fisheye()
    gripper.replies[Command.TRAVEL] = wire.Travel(0, 1.125).encode()
    gripper.replies[Command.FISHEYE] = lambda r: b"\x30" if r.payload[0] in (1, 3) else b"\x60"
    async with ports.working():
        for words, attempt in {
            "did not keep its zero": ports.hub.link(Side.LEFT).zero_encoder(),
            "did not keep its travel": ports.hub.link(Side.LEFT).store_travel(1.2),
            "impossible": ports.hub.link(Side.LEFT).store_travel(float("nan")),
            "flash failed": ports.hub.link(Side.LEFT).store_fisheye(lens),
            "centre": ports.hub.link(Side.LEFT).store_fisheye(lens.model_copy(update={"cx": 960})),
        }.items():
            with pytest.raises(UmiError, match=words):
                await attempt
        with pytest.raises(UmiError, match="right gripper is not connected"):
            ports.hub.link(Side.RIGHT)
        assert (ports.status().travel_rad, ports.status().fisheye) == (1.125, None)


async def test_a_bug_in_the_sink_ends_the_hub(ports):
    ports.plug()
    with pytest.raises(ExceptionGroup) as raised:
        async with ports.working():
            ports.samples = None
            await until(lambda: False)
    assert raised.group_contains(AttributeError)


async def test_a_port_that_was_read_just_before_its_turn_is_not_taken_for_unplugged(ports):
    gripper = ports.plug()
    async with ports.working():
        for _ in range(10):  # as at a stop: the loop has seen the byte too, and reads second
            gripper.write(b"\0")
            select.select([*ports.hub._rounds.lines], [], [], 5)
            await asyncio.sleep(0)
            ports.hub._rounds.read_now()
            await asyncio.sleep(0.003)
            assert ports.got(Fault) == []
