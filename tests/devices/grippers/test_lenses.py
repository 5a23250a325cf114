"""Whose lens a gripper's fisheye record describes."""

import struct

import pytest

from firmware_protocol.gripper_messages import Command
from tests.devices.test_latencies import RELEASED
from tests.support.virtual_time import loop_clock
from tests.support.waiting import until
from tests.support.wire import ScriptedGripper, running
from umi_daemon.devices.grippers.hub import Grippers
from umi_daemon.model.calibration import default_fisheye
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.slots import Side
from umi_daemon.recording.reader import read_summary

pytestmark = pytest.mark.virtual_time
REFERENCE = (213.0303, 212.7928, 321.4, 239.95, -0.0172, 0.0091, -0.0146, 0.0051)
OWN = (213.5, 212.25, 320.0, 241.0, -0.018, 0.009, -0.014, 0.005)
OFF_CENTRE = (213.5, 212.25, 400.0, 241.0, *OWN[4:])
FULL_HD = (480.0, 479.0, 962.0, 539.0, *OWN[4:])
READ, READ_SIZED, READ_FULL_HD = b"\0", b"\2", struct.pack("<BHH", 4, 1920, 1080)


def record(values, *size):
    return struct.pack(f"<B8f{len(size)}H", 0, *values, *size)


@pytest.mark.parametrize(
    ("minor", "answers", "source", "fx"),
    [
        (2, {READ: record(OWN)}, "own", 213.5),
        (2, {READ: record(REFERENCE)}, "reference", pytest.approx(213.0303)),
        (2, {READ: record(FULL_HD)}, "other_size", None),
        (2, {READ: record([0] * 8)}, "none", None),
        (2, {}, "none", None),
        (3, {READ_SIZED: record(OFF_CENTRE, 640, 480)}, "own", 213.5),
        (3, {READ_SIZED: record(OWN, 0, 0)}, "own", 213.5),
        (3, {READ_SIZED: record(OWN, 1920, 1080), READ: record(OWN)}, "other_size", None),
        (3, {READ_FULL_HD: record(FULL_HD, 1920, 1080)}, "other_size", None),
        (3, {}, "none", None),
    ],
)
async def test_the_status_says_whose_values_a_gripper_holds(tmp_path, minor, answers, source, fx):
    gripper = ScriptedGripper(tmp_path / "port", "TCGU01A24Z0001m")
    gripper.replies[Command.VERSION] = bytes([1, minor, 1, 0])
    gripper.replies[Command.FISHEYE] = lambda request: answers.get(request.payload, b"\x60")
    async with running(Grippers(lambda: [gripper.path], [].append, [].append, loop_clock())) as hub:
        await until(lambda: hub.status(0)[Side.LEFT].connected)
        status = hub.status(0)[Side.LEFT]
    gripper.unplug()
    assert (status.fisheye_source, status.fisheye and status.fisheye.fx) == (source, fx)


def test_a_released_files_reference_values_are_not_taken_for_the_units_own():
    cameras = read_summary(RELEASED / "episode_000000.mcap")[0].rig.cameras
    assert cameras["left_wrist"].own_fisheye.fx == pytest.approx(215.3)
    for found in (cameras["right_wrist"], CameraRecord(fisheye=default_fisheye())):
        assert (found.fisheye_source, found.own_fisheye) == ("reference", None)
