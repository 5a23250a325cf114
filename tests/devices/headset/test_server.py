import time
from contextlib import asynccontextmanager

import pytest

from firmware_protocol.headset import Frame
from firmware_protocol.headset_messages import StartVideo, StopVideo, TimeProbe
from tests.support.waiting import until
from tests.support.wire import LEFT_TRACKER, RIGHT_TRACKER, ScriptedHeadset, headset_vector, running
from umi_daemon.devices.headset import server as server_module
from umi_daemon.devices.headset import session, video
from umi_daemon.devices.headset.announce import announcement, reachable_addresses
from umi_daemon.devices.headset.eyes import SLOTS
from umi_daemon.devices.headset.server import MAX_WAITING, HeadsetServer
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import HeadsetConfig
from umi_daemon.model.errors import UmiError
from umi_daemon.model.samples import CameraFrame, Fault, PoseSample, VideoPacket
from umi_daemon.model.slots import Side

H264 = headset_vector("h264_stream")[0]


class Bench:
    def __init__(self):
        self.samples = []
        self.server = HeadsetServer(
            HeadsetConfig(port=0), lambda s: self.samples.append(s), Clock()
        )

    @property
    def status(self):
        return self.server.status(time.monotonic_ns())

    def got(self, kind):
        return [sample for sample in self.samples if isinstance(sample, kind)]

    def dial(self, serial="PA1", **options):
        return ScriptedHeadset(self.server.port, serial, **options)

    def dial_video(self):
        return ScriptedHeadset(self.server.video_port, serial=None)

    @asynccontextmanager
    async def connected(self, **options):
        await self.server.listen()
        async with running(self.server), self.dial(**options) as headset:
            await until(lambda: self.status.app_version)
            yield headset


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.setattr(server_module, "TICK_S", 0.02)
    monkeypatch.setattr(video, "PAUSE_NS", 0)
    monkeypatch.setattr(video, "FIRST_PATIENCE_NS", 10**12)
    return Bench()


@pytest.mark.parametrize("method", ["echo", "arrival"])
async def test_a_headset_is_ready_with_or_without_the_echo(bench, method):
    async with bench.connected(echoes=method == "echo") as headset, running(headset):
        await until(lambda: headset.told(TimeProbe) and bench.status.clock_method == method)
        await until(lambda: bench.status.pose_silent_s is not None and not bench.status.problem)
        assert (bench.status.serial, bench.status.app_version) == ("PA1", "1.1.1")
        assert [tracker.side for tracker in bench.status.trackers] == ["left", "right"]
        bench.server.bind_trackers({LEFT_TRACKER: Side.RIGHT, RIGHT_TRACKER: Side.LEFT})
        assert [tracker.side for tracker in bench.status.trackers] == ["right", "left"]


async def test_an_unknown_command_is_logged_once(bench, caplog):
    async with bench.connected() as headset:
        headset.writer.write(b"".join(Frame(cmd, 0, b"?").encode() for cmd in (0x31, 0x31, 0x32)))
        await until(lambda: "unknown command 0x32" in caplog.text)
    assert caplog.text.count("unknown command 0x31") == 1


@pytest.mark.parametrize("ending", ["it hangs up", "it falls silent"])
async def test_a_headset_that_goes_is_a_fault(bench, ending, monkeypatch):
    async with bench.connected() as headset:
        if ending == "it hangs up":
            headset.writer.transport.abort()
        else:
            monkeypatch.setattr(session, "IDLE_NS", 0)
        (fault,) = await until(lambda: bench.got(Fault))
        assert (fault.code, fault.stream, bench.status.connected) == (
            "disconnected",
            "headset",
            False,
        )


@pytest.mark.parametrize(
    "damage",
    [b"noise", b"\x3f\x6d\x01\0\0\0{" + bytes(8) + b"\xa5", b"\x3f\x6d\0\0\xf0\0"],
    ids=["noise", "broken JSON", "a length of 15 MB"],
)
async def test_damage_is_counted_and_the_poses_behind_it_arrive(bench, damage):
    async with bench.connected() as headset:
        headset.writer.write(damage)
        async with running(headset):
            await until(lambda: bench.got(PoseSample))
        assert (bench.status.damaged_messages, bench.got(Fault)) == (1, [])


async def test_the_newest_headset_wins(bench):
    async with bench.connected() as first, bench.dial("PA2"):
        await until(lambda: first.hung_up)
        assert bench.status.serial == "PA2" and len(bench.got(Fault)) == 1


async def test_connections_that_say_nothing_win_nothing_and_do_not_pile_up(bench):
    async with bench.connected():
        silent = [await bench.dial(None).__aenter__() for _ in range(MAX_WAITING + 1)]
        await until(lambda: silent[0].hung_up)
        for connection in silent:
            await connection.__aexit__()
        assert bench.status.serial == "PA1" and not bench.got(Fault)


async def test_during_a_take_another_headset_is_turned_away(bench):
    async with bench.connected():
        bench.server.hold(True)
        async with bench.dial("PA2") as second:
            second.send_poses()
            await until(lambda: second.hung_up)
        assert (bench.status.serial, bench.samples) == ("PA1", [])


async def test_the_same_headset_redialling_during_a_take_waits_for_its_end(bench):
    async with bench.connected() as first:
        bench.server.hold(True)
        async with bench.dial() as again:
            again.send_poses(x=9)
            async with running(first):
                await until(lambda: len(bench.samples) > 15)
            assert all(sample.pose.position[0] < 1 for sample in bench.samples)
            bench.server.hold(False)
            again.send_poses(x=9)
            await until(lambda: first.hung_up and bench.status.head.position[0] == 9)
            assert bench.status.serial == "PA1"


async def test_jpeg_eyes_come_untouched_and_end_the_asking_for_h264(bench):
    bench.server.want_video(SLOTS, (640, 480))
    wire, _ = headset_vector("jpeg_pair_xense")
    async with bench.connected() as headset:
        await until(lambda: headset.told(StartVideo))
        headset.writer.write(wire)
        await until(lambda: headset.told(StopVideo) and len(bench.got(CameraFrame)) == 2)
        assert bench.status.video_codec == "jpeg"
    frames = [(f.slot, f.sequence, f.defect, f.jpeg in wire) for f in bench.got(CameraFrame)]
    assert frames == [(slot, 123, None, True) for slot in SLOTS]


async def test_h264_is_asked_for_and_survives_a_broken_connection(bench):
    async with bench.connected() as headset:
        bench.server.want_video(SLOTS, (128, 96))
        (request,) = await until(lambda: headset.told(StartVideo))
        assert request == StartVideo(bench.server.video_port, 256, 96, 30, 2)
        async with bench.dial_video() as first:
            first.writer.write(H264 + b"\xff\xff\xff\xff")
            await until(lambda: first.hung_up)
        assert (bench.server.video_preroll(), bench.status.damaged_messages) == ([], 1)
        async with bench.dial_video() as second:
            second.writer.write(H264[-15:] + H264[39:])  # mid-stream, with no parameter sets
            await until(lambda: len(bench.got(VideoPacket)) == 6)
            assert bench.server.video_preroll() == bench.got(VideoPacket)[3:]
            assert (bench.status.video_codec, bench.status.eyes[SLOTS[1]].size) == (
                "h264",
                (128, 96),
            )
            bench.server.want_video((), (128, 96))
            await until(lambda: second.hung_up and headset.told(StopVideo))
            assert bench.status.eyes == {}


async def test_video_that_nobody_asked_for_is_turned_away(bench):
    async with bench.connected(), bench.dial_video() as unasked:
        unasked.writer.write(H264)
        await until(lambda: unasked.hung_up)
        assert not bench.samples


@pytest.mark.parametrize("key", ["port", "video_port"])
async def test_a_taken_port_is_named_with_its_key(bench, key):
    async with bench.connected():
        second = HeadsetServer(HeadsetConfig(**{"port": 0, key: bench.server.port}), print, Clock())
        with pytest.raises(UmiError, match=rf"{bench.server.port} .*headset.{key}\).* in use$"):
            await second.listen()


async def test_a_bug_in_the_sink_ends_the_server(bench):
    with pytest.raises(ExceptionGroup) as raised:
        async with bench.connected() as headset:
            bench.samples = None
            headset.send_poses()
            await until(lambda: False)
    assert raised.group_contains(AttributeError)


def test_an_announcement_is_the_reference_datagram_and_loopback_is_never_offered():
    datagram, _ = headset_vector("discovery")
    assert announcement("192.168.100.1", 1_780_000_000) == (datagram, ("192.168.100.255", 29888))
    assert reachable_addresses("192.168.100.1") == ["192.168.100.1"]
    assert reachable_addresses("127.0.0.1") == []
    assert not {"0.0.0.0", "127.0.0.1"} & set(reachable_addresses("0.0.0.0"))
