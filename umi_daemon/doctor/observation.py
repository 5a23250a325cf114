"""Gets the rig's status: from the daemon if it runs, and otherwise from the devices themselves.

Probing a gripper that is in use would stop its stream, so the data folder's lock decides which.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from umi_daemon.catalog.sqlite import lock_folder
from umi_daemon.devices.rig import Rig
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import CaptureMode
from umi_daemon.model.status import RigStatus

CONNECT_S = 8
MEASURE_S = 3  # long enough to notice a slow camera


@dataclass(frozen=True)
class Observation:
    rig: RigStatus
    settings: CaptureSettings
    recording: bool = False
    fleet_fault: str | None = None


def observe(config: Config, get_status: Callable[[], dict[str, Any]], clock: Clock) -> Observation:
    try:
        lock = lock_folder(config.data_dir)
    except ConflictError:
        return _from_status(get_status())
    try:
        return asyncio.run(_listen(config, clock))
    finally:
        lock.release()


def _from_status(status: dict[str, Any]) -> Observation:
    rig = RigStatus.model_validate(status["devices"])
    target = status["target"]
    settings = CaptureSettings(**target["project"]["settings"]) if target else _settings_for(rig)
    warnings = {warning["code"]: warning["message"] for warning in status["warnings"]}
    recording = status["recording"] is not None
    return Observation(rig, settings, recording, warnings.get("fleet_refused"))


async def _listen(config: Config, clock: Clock) -> Observation:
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
    return Observation(status, _settings_for(status))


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
