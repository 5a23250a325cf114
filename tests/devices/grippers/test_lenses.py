"""Whose lens a gripper's fisheye record describes."""

import struct
from contextlib import asynccontextmanager

import pytest

from firmware_protocol.gripper_messages import Command
from tests.devices.test_latencies import RELEASED
from tests.support.waiting import until
from tests.support.wire import ScriptedGripper, gripper_hub, running
from umi_daemon.model.calibration import Fisheye, default_fisheye
from umi_daemon.model.errors import UmiError
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.slots import Side
from umi_daemon.recording.reader import read_summary

pytestmark = pytest.mark.virtual_time
REFERENCE = (213.0303, 212.7928, 321.4, 239.95, -0.0172, 0.0091, -0.0146, 0.0051)
OWN = (213.5, 212.25, 320.0, 241.0, -0.018, 0.009, -0.014, 0.005)
FULL_HD = (480.0, 479.0, 962.0, 539.0, *OWN[4:])
VGA, HD = (640, 480), (1920, 1080)
READ, READ_SIZED = b"\0", b"\2"
READ_VGA, READ_HD = (struct.pack("<BHH", 4, *size) for size in (VGA, HD))
EMPTY, UNKNOWN = b"\x60", b"\x02"
NONE, OTHER = ("none", None), ("other_size", None)


def record(values, *size, op=0):
    return struct.pack(f"<B8f{len(size)}H", op, *values, *size)


def fisheye(values):
    return Fisheye(**dict(zip(("fx", "fy", "cx", "cy"), values, strict=False)), k=values[4:])


@asynccontextmanager
async def holding(folder, answers):
    """A gripper that calls itself 1.2.2 whatever it can do. It takes any write, and keeps none."""
    gripper = ScriptedGripper(folder / "port", "TCGU01A24Z0001m")
    gripper.replies[Command.FISHEYE] = lambda request: (
        b"\0" if request.payload[0] in (1, 3) else answers.get(request.payload, UNKNOWN)
    )
    async with running(gripper_hub(folder, lambda: [gripper.path])) as hub:
        await until(lambda: hub.status(0)[Side.LEFT].connected)
        yield hub, gripper
    gripper.unplug()


@pytest.mark.parametrize(
    ("answers", "vga", "hd"),
    [
        ({READ: record(OWN)}, ("own", 213.5), OTHER),
        ({READ: record(REFERENCE)}, ("reference", pytest.approx(213.0303)), OTHER),
        ({READ: record(FULL_HD)}, OTHER, ("own", 480)),
        ({READ: record([0] * 8)}, NONE, NONE),
        ({READ: EMPTY}, NONE, NONE),
        ({READ_SIZED: record(OWN, 0, 0)}, ("own", 213.5), OTHER),
        ({READ_SIZED: record(FULL_HD, *HD)}, OTHER, ("own", 480)),
        ({READ_SIZED: record(OWN, *HD), READ: record(OWN)}, NONE, NONE),
        ({READ_VGA: EMPTY, READ_HD: record(FULL_HD, *HD)}, OTHER, ("own", 480)),
        (
            {READ_VGA: record(OWN, *VGA), READ_HD: record(FULL_HD, *HD)},
            ("own", 213.5),
            ("own", 480),
        ),
        ({READ_VGA: record(FULL_HD, 0, 0), READ_HD: EMPTY}, OTHER, ("own", 480)),
        ({READ_VGA: EMPTY, READ_HD: EMPTY}, NONE, NONE),
    ],
)
async def test_the_status_says_whose_values_a_gripper_holds(tmp_path, answers, vga, hd):
    async with holding(tmp_path, answers) as (hub, _):
        lenses = [hub.status(0)[Side.LEFT].lens(size) for size in (VGA, HD)]
    assert [(lens.source, lens.fisheye and lens.fisheye.fx) for lens in lenses] == [vga, hd]


@pytest.mark.parametrize(
    ("answers", "values", "size", "written"),
    [
        ({READ: EMPTY}, OWN, VGA, [record(OWN, op=1)]),
        ({READ: EMPTY}, FULL_HD, HD, []),
        ({READ: record(FULL_HD)}, OWN, VGA, []),
        ({READ_SIZED: record(OWN, *VGA)}, FULL_HD, HD, []),
        ({READ_SIZED: record(REFERENCE, *VGA)}, FULL_HD, HD, [record(FULL_HD, *HD, op=3)]),
        ({READ_VGA: record(OWN, *VGA), READ_HD: EMPTY}, FULL_HD, HD, [record(FULL_HD, *HD, op=3)]),
        (
            {READ_VGA: record(FULL_HD, 0, 0), READ_HD: EMPTY},
            OWN,
            VGA,
            [record(FULL_HD, *HD, op=3), record(OWN, *VGA, op=3)],
        ),
    ],
)
async def test_a_lens_never_replaces_the_other_sizes(tmp_path, answers, values, size, written):
    async with holding(tmp_path, answers) as (hub, gripper):
        with pytest.raises(UmiError, match="did not keep" if written else "Update it to 1.3.1"):
            await hub.link(Side.LEFT).store_fisheye(fisheye(values), size)
    assert [each for each in gripper.asked(Command.FISHEYE) if each[0] in (1, 3)] == written


def test_a_released_files_reference_values_are_not_taken_for_the_units_own():
    cameras = read_summary(RELEASED / "episode_000000.mcap")[0].rig.cameras
    assert cameras["left_wrist"].own_fisheye.fx == pytest.approx(215.3)
    for found in (cameras["right_wrist"], CameraRecord(fisheye=default_fisheye())):
        assert (found.fisheye_source, found.own_fisheye) == ("reference", None)
