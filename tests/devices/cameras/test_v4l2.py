"""What needs no kernel. The rest is in test_kernel.py."""

import errno
import os
import subprocess
from ctypes import sizeof
from pathlib import Path

import pytest

from tests.support.cameras import capturing
from tests.support.programs import need
from tests.support.uvc import UvcCamera
from tests.support.waiting import until
from umi_daemon.devices.cameras import capture, videodev
from umi_daemon.devices.cameras.capture import KernelFrame
from umi_daemon.devices.cameras.v4l2 import capture_time_ns, explain
from umi_daemon.devices.clock import DeviceClock
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.config import CameraConfig
from umi_daemon.model.settings import gripper_cameras

NOW_NS = 500 * SECOND_NS
WALL_NS = 1_700_000_000 * SECOND_NS


def test_the_binding_agrees_with_the_kernels_header():
    requests = "QUERYCAP S_FMT REQBUFS QUERYBUF QBUF DQBUF STREAMON S_PARM G_CTRL S_CTRL"
    requests += " QUERYCTRL QUERYMENU"
    facts = {f"VIDIOC_{name}": getattr(videodev, name) for name in requests.split()}
    facts |= {
        f"V4L2_{name}": value
        for name, value in vars(videodev).items()
        if name.startswith(("CAP_", "BUF_", "CID_", "CTRL_", "MEMORY_"))
    }
    facts |= {
        "sizeof(struct v4l2_buffer)": sizeof(videodev.Buffer),
        "offsetof(struct v4l2_buffer, timestamp)": videodev.Buffer.tv_sec.offset,
        "offsetof(struct v4l2_buffer, length)": videodev.Buffer.length.offset,
        "offsetof(struct v4l2_queryctrl, flags)": videodev.QueryControl.flags.offset,
        "offsetof(struct v4l2_format, fmt)": videodev.Format.fmt.offset,
        "V4L2_CID_EXPOSURE_ABSOLUTE": videodev.CONTROLS["exposure_time_absolute"],
        "V4L2_CID_WHITE_BALANCE_TEMPERATURE": videodev.CONTROLS["white_balance_temperature"],
    }
    lines = ["#include <stddef.h>", "#include <linux/videodev2.h>"]
    lines += [f'_Static_assert({name} == {value}, "{name}");' for name, value in facts.items()]
    compiler = [need("gcc", "gcc libc6-dev"), "-fsyntax-only", "-xc", "-"]
    subprocess.run(compiler, input="\n".join(lines), text=True, check=True)


def test_a_full_usb_bus_is_never_called_a_full_disk():
    error = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    message = explain(Path("/dev/video4"), error).message
    assert message.startswith("/dev/video4: not enough USB bandwidth")
    assert "space" not in message


@pytest.mark.parametrize(
    ("stamp_ns", "monotonic", "captures_ns"),
    [
        (NOW_NS - 70, True, [NOW_NS - 70, NOW_NS - 60]),
        (NOW_NS - 70, False, [NOW_NS, NOW_NS + 10]),
        (WALL_NS, True, [NOW_NS, NOW_NS + 10]),
    ],
    ids=["our clock", "an unnamed clock", "the wall clock called monotonic"],
)
def test_only_stamps_on_our_own_clock_are_taken_as_they_are(stamp_ns, monotonic, captures_ns):
    clock = DeviceClock()
    first, late = (KernelFrame(b"", 0, stamp_ns + ns, monotonic, False) for ns in (0, 10))
    times = [capture_time_ns(first, NOW_NS, clock), capture_time_ns(late, NOW_NS + 999, clock)]
    assert times == captures_ns


@pytest.mark.virtual_time
async def test_a_file_that_is_no_camera_is_explained(tmp_path):
    (tmp_path / "notes").touch()
    overrides = {"left_wrist": CameraConfig(device=tmp_path / "notes")}
    async with capturing(gripper_cameras(), overrides, sysfs=tmp_path) as rig:
        await until(lambda: "notes: not a V4L2 camera" in rig.status("left_wrist").problem)


@pytest.mark.virtual_time
async def test_a_camera_that_lacks_the_size_shows_the_one_that_it_offers(tmp_path, monkeypatch):
    camera = UvcCamera(tmp_path / "video0", fps=30)

    def ioctl(descriptor, request, argument):
        if request == videodev.S_FMT:
            argument.fmt.pix.width, argument.fmt.pix.height = 1280, 720
        camera.ioctl(descriptor, request, argument)

    monkeypatch.setattr(capture, "ioctl", ioctl)
    overrides = {"left_wrist": CameraConfig(device=camera.node)}
    async with capturing(gripper_cameras((1920, 1080)), overrides, sysfs=tmp_path) as rig:
        await until(lambda: rig.status("left_wrist").size == (1280, 720))
        assert not rig.status("left_wrist").online
