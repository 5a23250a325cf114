"""A gripper at the wire, with a zero that slips while it is set or was left wrong."""

from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace

import pytest

from firmware_protocol.gripper_messages import OK, Command
from tests.support.rig_states import RigState
from tests.support.virtual_time import loop_clock
from tests.support.waiting import until
from tests.support.wire import ScriptedGripper, running
from umi_daemon.calibrate import procedures
from umi_daemon.calibrate.overview import overview
from umi_daemon.control.gates import first_refusal
from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.devices.rig import Rig
from umi_daemon.doctor.device_checks import check_devices
from umi_daemon.model.config import Config
from umi_daemon.model.errors import UmiError
from umi_daemon.model.slots import Side

SERIAL = "TCGU01A24Z0001m"

pytestmark = pytest.mark.virtual_time


def status(rig):
    return rig.status(rig.clock.now_ns())


@asynccontextmanager
async def started(folder, serial=SERIAL):
    gripper = ScriptedGripper(folder / "port", serial)
    config = Config(data_dir=folder, grippers={"ports": [gripper.path]}, headset={"port": 0})
    try:
        async with running(Rig(config, loop_clock()), gripper) as rig:
            await until(lambda: status(rig).grippers[Side.LEFT].streaming)
            yield rig, gripper
    finally:
        gripper.unplug()


async def hold(rig, gripper, angle_rad):
    gripper.angle_rad, enough = angle_rad, gripper.samples + 15
    await until(lambda: gripper.samples > enough)
    await until(lambda: status(rig).grippers[Side.LEFT].angle_rad == pytest.approx(angle_rad))


async def calibrate(rig, gripper, closed_rad, on_zero):
    steps = procedures.Procedures(rig, None, nullcontext)
    gripper.replies[Command.ENCODER_ZERO] = lambda _: on_zero() or OK
    await hold(rig, gripper, closed_rad + 1.15)
    await steps.measure_open_jaws(Side.LEFT)
    await hold(rig, gripper, closed_rad)
    await steps.store_closed_jaws(Side.LEFT)


def verdicts(rig):
    """Of the gate, the doctor and the overview, with all else well."""
    well, now = RigState().snapshot(), status(rig)
    grippers = well.rig.grippers | {Side.LEFT: now.grippers[Side.LEFT]}
    refusal = first_refusal(replace(well, rig=well.rig.model_copy(update={"grippers": grippers})))
    return (
        refusal is not None and refusal[0].id == "grippers" and "zero" in refusal[1].message,
        "zero is in doubt" in next(check_devices(now, well.settings)).text,
        overview(now, rig.calibration).grippers[Side.LEFT].zero_in_doubt,
    )


async def test_an_unconfirmed_zero_bars_that_gripper_until_it_is_calibrated_again(tmp_path):
    stored_at_the_write = []

    def slip():
        doubts = CalibrationStore(tmp_path / "calibration").zeros_in_doubt
        stored_at_the_write.append(doubts.has(Side.LEFT, SERIAL))
        gripper.angle_rad = -0.03

    async with started(tmp_path) as (rig, gripper):
        assert not any(verdicts(rig))
        with pytest.raises(UmiError, match="could not be confirmed"):
            await calibrate(rig, gripper, 0.0, slip)
        assert all(verdicts(rig))
    assert stored_at_the_write[0]  # so a daemon killed just then has left the doubt behind

    async with started(tmp_path, "TCGU01A24Z0003m") as (rig, gripper):
        assert not any(verdicts(rig))
    async with started(tmp_path) as (rig, gripper):
        assert all(verdicts(rig))
        await calibrate(rig, gripper, -0.03, lambda: setattr(gripper, "angle_rad", 0.0))
        assert not any(verdicts(rig))
    assert not CalibrationStore(tmp_path / "calibration").zeros_in_doubt.has(Side.LEFT, SERIAL)


@pytest.mark.parametrize(("slop_rad", "wrong_rad"), [(-0.105, -0.13), (1.125 + 0.105, 1.3)])
async def test_jaws_that_once_read_beyond_their_slop_are_barred_across_a_restart(
    tmp_path, slop_rad, wrong_rad
):
    async with started(tmp_path) as (rig, gripper):
        await hold(rig, gripper, slop_rad)
        assert not any(verdicts(rig))
        await hold(rig, gripper, wrong_rad)
        await until(lambda: rig.calibration.zeros_in_doubt.has(Side.LEFT, SERIAL))
    async with started(tmp_path) as (rig, gripper):
        assert all(verdicts(rig))
        await calibrate(rig, gripper, 0.2, lambda: setattr(gripper, "angle_rad", 0.0))
        await hold(rig, gripper, 1.29)  # which the new travel allows
        assert not any(verdicts(rig))
