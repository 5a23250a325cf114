"""The host's own checks, on made-up /sys and /dev."""

import logging
import os
import subprocess
from pathlib import Path

import av
import pytest

from tests.support.pools import ThreadPool
from tests.support.virtual_time import VirtualClock
from umi_daemon.doctor.encoder_checks import check_encoder, find_hardware, log_encoder
from umi_daemon.doctor.machine_checks import (
    check_camera_driver,
    check_disk_space,
    check_disk_speed,
)
from umi_daemon.doctor.permissions import explain_refusal
from umi_daemon.export.video.encoders import choose_encoder
from umi_daemon.model.layers import DISK_FILE, load_config

NODROP = "module/uvcvideo/parameters/nodrop"
LOADED = {"module/uvcvideo/initstate": "live\n"}


def make(root, files):
    """A `Path` is a link's target."""
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(root / content) if isinstance(content, Path) else path.write_text(content)
    return root


@pytest.mark.parametrize(
    ("files", "level", "words"),
    [
        ({NODROP: "1\n"}, "ok", "counted"),
        (LOADED, "ok", "counted"),  # a kernel without the parameter
        ({NODROP: "0\n"} | LOADED, "warning", "/etc/modprobe.d"),
        ({NODROP: "0\n"}, "warning", "uvcvideo.nodrop=1"),
    ],
)
def test_the_camera_drivers_live_parameter_is_judged(tmp_path, files, level, words):
    [found] = check_camera_driver(make(tmp_path, files))
    assert found.level == level
    assert words in found.text


@pytest.mark.parametrize(("before", "reconnected"), [("0\n", True), ("1\n", False)])
def test_nodrop_is_set_at_boot_and_cameras_that_missed_it_are_reconnected(
    tmp_path, before, reconnected
):
    files = {NODROP: before, "devices/1-2/authorized": "untouched"}
    for interface in ("1-2:1.0", "1-2:1.1"):
        files[f"devices/1-2/{interface}/uevent"] = ""
        files[f"bus/usb/drivers/uvcvideo/{interface}"] = Path("devices/1-2", interface)
    script = Path(__file__).parents[2] / "debian/umi-nodrop"
    said = subprocess.check_output([script, make(tmp_path, files)], text=True)
    assert [found.level for found in check_camera_driver(tmp_path)] == ["ok"]
    assert said.count("Reconnecting the camera at USB port 1-2.") == reconnected
    assert ((tmp_path / "devices/1-2/authorized").read_text() == "1\n") == reconnected


def test_encoders_are_told_from_cameras_and_from_gpus_that_only_draw(tmp_path):
    files = {f"dev/{name}": "" for name in ("mpp_service", "nvidia0", "nvidiactl")}
    for node, driver in {"renderD128": "panfrost", "renderD129": "i915"}.items():
        files[f"dev/dri/{node}"] = ""
        files[f"sys/class/drm/{node}/device/driver"] = Path("drivers", driver)
    for node, bus, name in [
        ("video0", "usb", "Tencent Camera"),
        ("video10", "platform", "bcm2835-codec-decode"),
        ("video11", "platform", "bcm2835-codec-encode"),
    ]:
        files[f"dev/{node}"] = ""
        files[f"sys/class/video4linux/{node}/name"] = name
        files[f"sys/class/video4linux/{node}/device/subsystem"] = Path("bus", bus)
    assert {name: node.name for name, node in find_hardware(make(tmp_path, files))} == {
        "h264_rkmpp": "mpp_service",
        "h264_nvenc": "nvidia0",
        "h264_vaapi": "renderD129",
        "h264_v4l2m2m": "video11",
    }


def test_hardware_that_goes_unused_is_named_with_the_reason(tmp_path):
    if not choose_encoder().software or "h264_rkmpp" in av.codecs_available:
        pytest.skip("needs PyAV's own wheel, on a machine with no hardware encoder")
    assert check_encoder("auto", tmp_path).text.endswith("as no hardware encoder was found")
    found = check_encoder("auto", make(tmp_path, {"dev/mpp_service": ""}))
    assert found.level == "warning"
    assert found.text.startswith("libx264, in software")
    assert f"h264_rkmpp cannot use {tmp_path}/dev/mpp_service (PyAV's FFmpeg was" in found.text
    assert check_encoder("libx264", tmp_path).level == "ok"
    assert check_encoder("h264_rkmpp", tmp_path).level == "problem"


async def test_the_log_warns_of_an_encoder_that_cannot_work(caplog):
    await log_encoder(ThreadPool(0), "x265")
    [(_, level, message)] = caplog.record_tuples
    assert level == logging.WARNING
    assert message.startswith("Video encoder: the encoder x265 is unknown")


@pytest.mark.parametrize(
    ("mode", "group", "advice"),
    [
        (0o666, 0, "DeviceAllow=/dev/rga"),
        (0o660, 44, "DeviceAllow=/dev/rga"),
        (0o660, 54321, "to the group 54321"),
        (0o660, 0, "udev rule"),
        (0o600, 44, "udev rule"),
    ],
)
def test_a_closed_device_is_blamed_on_the_unit_the_group_or_the_rule(mode, group, advice):
    file = os.stat_result((mode, 0, 0, 1, 0, group, 0, 0, 0, 0))
    assert advice in explain_refusal(Path("/dev/rga"), file, groups={44, 999})


def test_the_disks_trial_ends_as_soon_as_a_take_begins(tmp_path):
    recording = iter([False, True]).__next__
    assert check_disk_speed(tmp_path, VirtualClock(), recording).subject == "take"


def test_a_missing_data_disk_is_not_taken_for_the_system_disk(tmp_path):
    disk = f'{{"uuid": "1", "name": "SSD", "folder": "{tmp_path}/absent"}}'
    make(tmp_path, {"umi.toml": 'state_dir = "."', DISK_FILE: disk})
    found = check_disk_space(load_config(tmp_path / "umi.toml"))
    assert (found.level, found.text) == ("problem", "the data disk is missing; plug it in")
