"""The checks with no daemon, which listen to the devices themselves.

Probing a gripper that is in use would stop its stream, so they hold the data folder's lock.
"""

import asyncio
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from umi_daemon.catalog.sqlite import lock_folder
from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.devices.rig import Rig
from umi_daemon.devices.speaker import Speaker
from umi_daemon.doctor.device_checks import check_rig
from umi_daemon.doctor.findings import Finding, warning
from umi_daemon.doctor.machine_checks import check_machine, try_machine
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.layers import Layers
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import CaptureMode
from umi_daemon.model.status import RigStatus
from umi_daemon.processes.pool import ProcessPool

CONNECT_S = 8
MEASURE_S = 3  # long enough to notice a slow camera


def examine_alone(layers: Layers, clock: Clock, silence: str) -> tuple[RigStatus, list[Finding]]:
    """`silence` says how the daemon failed to answer."""
    config = layers.config
    try:
        lock = lock_folder(config.data_dir)
    except ConflictError:
        message = f"{silence}, but {config.data_dir} is in use; if the daemon is starting, wait"
        raise ConflictError("folder_in_use", message) from None
    try:
        rig = asyncio.run(_listen(config, clock))
        return rig, [
            *check_rig(rig, _settings_for(rig), CalibrationStore(config.calibration_folder)),
            *(warning("daemon", f"{name} is unusable; set it again") for name in layers.unusable),
            *check_machine(config),
            *asyncio.run(_try_machine(config, clock)),
        ]
    finally:
        lock.release()


async def _try_machine(config: Config, clock: Clock) -> list[Finding]:
    with TemporaryDirectory() as cache:
        speaker, pool = Speaker(config.voice, Path(cache)), ProcessPool(niceness=0)
        async with asyncio.TaskGroup() as tasks:
            running = [tasks.create_task(part.run()) for part in (speaker, pool)]
            findings = await try_machine(config, speaker, pool, clock, recording=lambda: False)
            for task in running:
                task.cancel()
        return findings


async def _listen(config: Config, clock: Clock) -> RigStatus:
    rig = Rig(config, clock)
    await rig.headset.listen()
    rig.configure(CaptureSettings(capture_mode=CaptureMode.DUAL_GRIPPER_STEREO))
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(rig.run_devices())
        with suppress(TimeoutError):
            async with asyncio.timeout(CONNECT_S):
                while not _all_present(rig.status(clock.now_ns())):
                    await asyncio.sleep(0.1)
        await asyncio.sleep(MEASURE_S)
        status = rig.status(clock.now_ns())
        running.cancel()
    return status


def _all_present(rig: RigStatus) -> bool:
    return (
        rig.headset.connected
        and all(gripper.streaming for gripper in rig.grippers.values())
        and all(camera.online for camera in rig.cameras.values())
    )


def _settings_for(rig: RigStatus) -> CaptureSettings:
    """With no project to go by, the headset's eyes are checked only if it has shown any."""
    sizes = {eye.size for eye in rig.headset.eyes.values()}
    return CaptureSettings(
        capture_mode=CaptureMode.DUAL_GRIPPER_STEREO if sizes else CaptureMode.DUAL_GRIPPER,
        eye_resolution="1024x768" if (1024, 768) in sizes else "640x480",
    )
