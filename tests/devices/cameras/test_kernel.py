"""Runs inside the virtual machine of `make test-v4l2`, against two real drivers.

vivid has real stamps and can inject faults, but gives no MJPEG. v4l2loopback gives back the
bytes written to it.
"""

import asyncio
import os
import time
from contextlib import asynccontextmanager, closing, suppress
from fcntl import ioctl
from itertools import count, pairwise
from pathlib import Path

import pytest

from tests.support.cameras import FakeSysfs, capturing, noise_jpeg
from tests.support.waiting import until, wait_for
from umi_daemon.devices.cameras import capture, videodev, watchdog
from umi_daemon.devices.discovery import usb_cameras
from umi_daemon.model.camera_settings import Setting
from umi_daemon.model.config import CameraConfig
from umi_daemon.model.samples import Defect
from umi_daemon.model.settings import CameraFormat, RobotCamera

pytestmark = pytest.mark.v4l2

VIVID, VIVID_METADATA = Path("/dev/video0"), Path("/dev/video1")
SMALL = CameraFormat(width=320, height=180, fps=10)
DROP_PERCENT, DISCONNECT, FLAG_ERROR, FAIL_STREAMON = (0xF0F000 + n for n in (64, 65, 66, 69))
BUF_TYPE_VIDEO_OUTPUT = 2


@pytest.fixture(autouse=True)
def inside_the_guest(monkeypatch):
    assert Path("/sys/module/vivid").exists(), "run these with: make test-v4l2"
    set_vivid(DROP_PERCENT, 0)
    monkeypatch.setattr(watchdog, "STALL_S", 600)  # emulation on a busy host is slow
    monkeypatch.setattr(watchdog, "FIRST_FRAME_S", 600)


@pytest.fixture
def uncompressed(monkeypatch):
    monkeypatch.setattr(capture, "PIXEL_FORMAT", b"YUYV")


def set_vivid(control, value=1):
    with VIVID.open("rb", buffering=0) as node:
        ioctl(node, videodev.S_CTRL, videodev.Control(id=control, value=value))


def capturing_node(node=VIVID, format=SMALL):
    return capturing({"top": RobotCamera(**format.model_dump(), source=str(node))})


def held_video_nodes():
    links = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    maps = Path("/proc/self/maps").read_text().splitlines()
    return [entry for entry in links + maps if "/dev/video" in entry]


@asynccontextmanager
async def looping(number, frames):
    """Plays `frames` over and over into a loopback node."""
    with Path(f"/dev/video{number}").open("r+b", buffering=0) as node:
        format = videodev.Format(type=BUF_TYPE_VIDEO_OUTPUT)
        format.fmt.pix = videodev.PixFormat(64, 48, b"MJPG")
        ioctl(node, videodev.S_FMT, format)

        async def play():
            for n in count():
                node.write(frames[n % len(frames)])
                await asyncio.sleep(0.05)

        player = asyncio.create_task(play())
        try:
            yield
        finally:
            player.cancel()
            with suppress(asyncio.CancelledError):
                await player


async def test_frames_carry_the_kernels_stamps_and_numbers_and_controls_are_noted(uncompressed):
    set_vivid(videodev.CONTROLS["brightness"], 77)
    async with capturing_node() as rig:
        await until(lambda: len(rig.frames) > 20)
    assert all(f.capture_ns == min(f.device_ns, f.arrival_ns) for f in rig.frames)
    assert all(len(frame.jpeg) == 320 * 180 * 2 for frame in rig.frames)
    first, *_, last = rig.frames
    period_ns = (last.device_ns - first.device_ns) / (last.sequence - first.sequence)
    assert period_ns == pytest.approx(1e9 / SMALL.fps, rel=0.2)
    assert rig.status("top").controls["brightness"] == 77
    assert not held_video_nodes()


async def test_settings_are_read_back_and_given_again_after_an_unplug(uncompressed):
    asked = {Setting.BRIGHTNESS: 61, Setting.CONTRAST: 999, Setting.GAIN: 3, Setting.GAMMA: 100}
    async with capturing({"left_wrist": SMALL}, {"left_wrist": CameraConfig(device=VIVID)}) as rig:
        await until(lambda: rig.frames)
        await rig.hub.adjust("left_wrist", asked)
        set_vivid(videodev.CONTROLS["brightness"], 200)
        set_vivid(DISCONNECT)
        (fault,) = await until(lambda: rig.faults)
        await until(lambda: rig.frames[-1].arrival_ns > fault.arrival_ns)
        camera = rig.hub.controls("left_wrist")
        await rig.hub.adjust("left_wrist", {}, dropped=asked)
        assert rig.status("left_wrist").controls["brightness"] == 128
    assert camera.controls[Setting.BRIGHTNESS].value == 61
    assert {each.setting: each.message for each in camera.unmet} == {
        "contrast": "the camera takes only 0 to 255, not 999",
        "gain": "the camera decides this by itself; switch its automatic mode off",
        "gamma": "the camera has no such setting",
    }


async def test_frames_that_the_driver_drops_show_as_gaps(uncompressed):
    async with capturing_node() as rig:
        set_vivid(DROP_PERCENT, 50)
        await until(lambda: any(b.sequence > a.sequence + 1 for a, b in pairwise(rig.frames)))
    assert not rig.faults


def test_the_error_flag_is_seen_on_just_the_frame_that_has_it(uncompressed):
    with closing(capture.Capture(VIVID)) as camera:
        camera.start(SMALL)
        first = wait_for(camera.read)
        assert first.monotonic and not first.damaged
        assert abs(time.monotonic_ns() - first.stamp_ns) < 60e9
        set_vivid(FLAG_ERROR)
        wait_for(lambda: (frame := camera.read()) and frame.damaged)
        assert not wait_for(camera.read).damaged


async def test_only_a_driver_that_keeps_every_frame_is_left_unread(monkeypatch):
    async with looping(10, [noise_jpeg()]):
        await asyncio.sleep(0)
        with closing(capture.Capture(Path("/dev/video10"))) as loopback:
            loopback.start(CameraFormat(width=64, height=48, fps=20))
    monkeypatch.setattr(capture, "PIXEL_FORMAT", b"YUYV")
    with closing(capture.Capture(VIVID)) as vivid:
        vivid.start(SMALL)
    assert (loopback.kept_frames, vivid.kept_frames) == (0, capture.BUFFERS)


async def test_reading_now_takes_the_frames_that_wait_for_a_round(uncompressed, monkeypatch):
    async with capturing_node() as rig:
        monkeypatch.setattr(rig.rounds, "wait_s", lambda: 600)
        (line,) = await until(lambda: [line for line in rig.rounds.lines.values() if line.waiting])
        read, stopped_ns = len(rig.frames), time.monotonic_ns()

        def has_passed_the_stop():
            rig.rounds.read_now()
            return rig.frames[-1].capture_ns > stopped_ns

        await until(has_passed_the_stop)
        assert line.waiting and len(rig.frames) > read
        set_vivid(DISCONNECT)
        (fault,) = await until(lambda: rig.rounds.read_now() or rig.faults)
    assert all(a.sequence < b.sequence for a, b in pairwise(rig.frames[: read + 1]))
    assert "unplugged" in fault.detail


async def test_an_unplugged_camera_is_let_go_and_picked_up_again(uncompressed):
    async with capturing_node() as rig:
        await until(lambda: rig.frames)
        set_vivid(DISCONNECT)  # vivid comes back once every descriptor and mapping is gone
        (fault,) = await until(lambda: rig.faults)
        await until(lambda: rig.frames[-1].arrival_ns > fault.arrival_ns)
    assert "unplugged" in fault.detail
    assert rig.status("top").disconnects == 1


async def test_a_stalled_camera_is_restarted(uncompressed, monkeypatch):
    monkeypatch.setattr(watchdog, "STALL_S", 1)
    async with capturing_node() as rig:
        await until(lambda: rig.frames)
        set_vivid(DROP_PERCENT, 100)
        fault, *_ = await until(lambda: rig.faults)
        set_vivid(DROP_PERCENT, 0)
        await until(lambda: rig.frames[-1].arrival_ns > fault.arrival_ns)
    assert fault.detail == "sent no frame for 1 s"


async def test_a_start_that_fails_is_reported_and_tried_again(uncompressed, caplog):
    set_vivid(FAIL_STREAMON)
    async with capturing_node() as rig:
        await until(lambda: rig.frames)
    assert "/dev/video0: Invalid argument" in caplog.text


async def test_a_camera_in_use_elsewhere_is_taken_once_it_is_free(uncompressed):
    with closing(capture.Capture(VIVID)) as rival:
        rival.start(SMALL)
        async with capturing_node() as rig:
            await until(lambda: "another program" in rig.status("top").problem)
            rival.close()
            await until(lambda: rig.frames)


@pytest.mark.parametrize(
    ("node", "pixel_format", "width", "problem"),
    [
        (VIVID, b"MJPG", 320, "has no MJPG at 320x180; it offers YUYV at 320x180"),
        (VIVID, b"YUYV", 300, "has no YUYV at 300x180; it offers YUYV at 320x180"),
        (VIVID_METADATA, b"MJPG", 320, "gives no video"),
    ],
)
async def test_a_substitute_is_refused(monkeypatch, node, pixel_format, width, problem):
    monkeypatch.setattr(capture, "PIXEL_FORMAT", pixel_format)
    async with capturing_node(node, SMALL.model_copy(update={"width": width})) as rig:
        await until(lambda: problem in rig.status("top").problem)
    assert not rig.frames
    assert not held_video_nodes()


async def test_mjpeg_comes_through_untouched_from_the_node_that_has_the_serial(tmp_path):
    whole = noise_jpeg()
    defects = {whole: None, whole + bytes(99): None, whole[:999]: Defect.INCOMPLETE}
    formats = {"left_wrist": CameraFormat(width=64, height=48, fps=20)}
    async with looping(10, list(defects)), capturing(formats, sysfs=tmp_path) as rig:
        await until(lambda: "not found" in rig.status("left_wrist").problem)
        FakeSysfs(tmp_path).camera(10, "1-6.4", "XCA28Z0023m")
        await until(lambda: {frame.jpeg for frame in rig.frames} >= set(defects))
        await until(lambda: rig.status("left_wrist").online)
    _, *fresh = rig.frames  # the driver forgets the length of a frame from before we opened it
    assert all(frame.defect is defects[frame.jpeg] for frame in fresh)
    status = rig.status("left_wrist")
    assert (status.source, status.serial) == ("/dev/video10", "XCA28Z0023m")


def test_nodes_that_are_not_on_usb_are_not_discovered():
    assert list(Path("/sys/class/video4linux").iterdir())
    assert usb_cameras() == []
