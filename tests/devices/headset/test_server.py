from contextlib import asynccontextmanager

import pytest

from firmware_protocol.headset import Frame
from firmware_protocol.headset_messages import StartVideo, StopVideo, TimeProbe
from tests.support.virtual_time import loop_clock
from tests.support.waiting import until
from tests.support.wire import LEFT_TRACKER, RIGHT_TRACKER, ScriptedHeadset, headset_vector, running
from umi_daemon.devices.headset.announce import announcement, reachable_addresses
from umi_daemon.devices.headset.eyes import SLOTS
from umi_daemon.devices.headset.server import MAX_WAITING, HeadsetServer
from umi_daemon.devices.rounds import Rounds
from umi_daemon.model.config import HeadsetConfig
from umi_daemon.model.errors import UmiError
from umi_daemon.model.samples import CameraFrame, Fault, PoseSample, VideoPacket
from umi_daemon.model.slots import Side

pytestmark = pytest.mark.virtual_time
H264 = headset_vector("h264_stream")[0]


class Host:
    def __init__(self):
        self.samples = []
        self.server = HeadsetServer(
            HeadsetConfig(port=0), lambda s: self.samples.append(s), Rounds(loop_clock())
        )

    @property
    def status(self):
        return self.server.status(loop_clock().now_ns())

    def got(self, kind):
        return [sample for sample in self.samples if isinstance(sample, kind)]

    def dial(self, serial="PA1", **options):
        return ScriptedHeadset(self.server.port, serial, **options)

    def dial_video(self):
        return ScriptedHeadset(self.listener.video_port, serial=None)

    @asynccontextmanager
    async def connected(self, **options):
        (self.listener,) = await self.server.listen()
        async with running(self.server), self.dial(**options) as headset:
            await until(lambda: self.status.app_version)
            yield headset


@pytest.fixture
async def host():
    return Host()


@pytest.mark.parametrize("method", ["echo", "arrival"])
async def test_a_headset_is_ready_with_or_without_the_echo(host, method):
    async with host.connected(echoes=method == "echo") as headset, running(headset):
        await until(lambda: headset.told(TimeProbe) and host.status.clock_method == method)
        await until(lambda: host.status.pose_silent_s is not None and not host.status.problem)
        assert (host.status.serial, host.status.app_version) == ("PA1", "1.1.1")
        assert [tracker.side for tracker in host.status.trackers] == ["left", "right"]
        host.server.bind_trackers({LEFT_TRACKER: Side.RIGHT, RIGHT_TRACKER: Side.LEFT})
        assert [tracker.side for tracker in host.status.trackers] == ["right", "left"]


async def test_an_unknown_command_is_logged_once(host, caplog):
    async with host.connected() as headset:
        headset.writer.write(b"".join(Frame(cmd, 0, b"?").encode() for cmd in (0x31, 0x31, 0x32)))
        await until(lambda: "unknown command 0x32" in caplog.text)
    assert caplog.text.count("unknown command 0x31") == 1


@pytest.mark.parametrize("ending", ["it hangs up", "it falls silent"])
async def test_a_headset_that_goes_is_a_fault(host, ending):
    async with host.connected() as headset:
        if ending == "it hangs up":
            headset.writer.transport.abort()
        (fault,) = await until(lambda: host.got(Fault))
        assert (fault.code, fault.stream, host.status.connected) == (
            "disconnected",
            "headset",
            False,
        )


@pytest.mark.parametrize(
    "damage",
    [b"noise", b"\x3f\x6d\x01\0\0\0{" + bytes(8) + b"\xa5", b"\x3f\x6d\0\0\xf0\0"],
    ids=["noise", "broken JSON", "a length of 15 MB"],
)
async def test_damage_is_counted_and_the_poses_behind_it_arrive(host, damage):
    async with host.connected() as headset:
        headset.writer.write(damage)
        async with running(headset):
            await until(lambda: host.got(PoseSample))
        assert (host.status.damaged_messages, host.got(Fault)) == (1, [])


async def test_the_newest_headset_wins(host):
    async with host.connected() as first, host.dial("PA2"):
        await until(lambda: first.hung_up)
        assert host.status.serial == "PA2" and len(host.got(Fault)) == 1


async def test_connections_that_say_nothing_win_nothing_and_do_not_pile_up(host):
    async with host.connected():
        silent = [await host.dial(None).__aenter__() for _ in range(MAX_WAITING + 1)]
        await until(lambda: silent[0].hung_up)
        for connection in silent:
            await connection.__aexit__()
        assert host.status.serial == "PA1" and not host.got(Fault)


async def test_during_a_take_another_headset_is_turned_away(host):
    async with host.connected():
        host.server.hold(True)
        async with host.dial("PA2") as second:
            second.send_poses()
            await until(lambda: second.hung_up)
        assert (host.status.serial, host.samples) == ("PA1", [])


async def test_the_same_headset_redialling_during_a_take_waits_for_its_end(host):
    async with host.connected() as first:
        host.server.hold(True)
        async with host.dial() as again:
            again.send_poses(x=9)
            async with running(first):
                await until(lambda: len(host.samples) > 15)
            assert all(sample.pose.position[0] < 1 for sample in host.samples)
            host.server.hold(False)
            again.send_poses(x=9)
            await until(lambda: first.hung_up and host.status.head.position[0] == 9)
            assert host.status.serial == "PA1"


async def test_jpeg_eyes_come_untouched_and_end_the_asking_for_h264(host):
    host.server.want_video(SLOTS, (640, 480))
    wire, _ = headset_vector("jpeg_pair_xense")
    async with host.connected() as headset:
        await until(lambda: headset.told(StartVideo))
        headset.writer.write(wire)
        await until(lambda: headset.told(StopVideo) and len(host.got(CameraFrame)) == 2)
        assert host.status.video_codec == "jpeg"
    frames = [(f.slot, f.sequence, f.defect, f.jpeg in wire) for f in host.got(CameraFrame)]
    assert frames == [(slot, 123, None, True) for slot in SLOTS]


async def test_h264_is_asked_for_and_survives_a_broken_connection(host):
    async with host.connected() as headset:
        host.server.want_video(SLOTS, (128, 96))
        (request,) = await until(lambda: headset.told(StartVideo))
        assert request == StartVideo(host.listener.video_port, 256, 96, 30, 2)
        async with host.dial_video() as first:
            first.writer.write(H264 + b"\xff\xff\xff\xff")
            await until(lambda: first.hung_up)
        assert (host.server.video_preroll(), host.status.damaged_messages) == ([], 1)
        async with host.dial_video() as second:
            second.writer.write(H264[-15:] + H264[39:])  # mid-stream, with no parameter sets
            await until(lambda: len(host.got(VideoPacket)) == 6)
            assert host.server.video_preroll() == host.got(VideoPacket)[3:]
            assert (host.status.video_codec, host.status.eyes[SLOTS[1]].size) == (
                "h264",
                (128, 96),
            )
            host.server.want_video((), (128, 96))
            await until(lambda: second.hung_up and headset.told(StopVideo))
            assert host.status.eyes == {}


async def test_video_that_nobody_asked_for_is_turned_away(host):
    async with host.connected(), host.dial_video() as unasked:
        unasked.writer.write(H264)
        await until(lambda: unasked.hung_up)
        assert not host.samples


@pytest.mark.parametrize("key", ["port", "video_port"])
async def test_a_taken_port_is_named_with_its_key(host, key):
    async with host.connected():
        second = HeadsetServer(
            HeadsetConfig(**{"port": 0, key: host.server.port}), print, Rounds(loop_clock())
        )
        with pytest.raises(UmiError, match=rf"{host.server.port} .*headset.{key}\).* in use$"):
            await second.listen()


async def test_a_bug_in_the_sink_ends_the_server(host):
    with pytest.raises(ExceptionGroup) as raised:
        async with host.connected() as headset:
            host.samples = None
            headset.send_poses()
            await until(lambda: False)
    assert raised.group_contains(AttributeError)


def test_an_announcement_is_the_reference_datagram_and_loopback_is_never_offered():
    datagram, _ = headset_vector("discovery")
    assert announcement("192.168.100.1", 1_780_000_000) == (datagram, ("192.168.100.255", 29888))
    assert reachable_addresses("127.0.0.1") == []
    assert not {"0.0.0.0", "127.0.0.1"} & set(reachable_addresses("0.0.0.0"))
