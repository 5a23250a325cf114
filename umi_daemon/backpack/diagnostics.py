"""The diagnostics bundle of a running daemon."""

from asyncio import to_thread

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.status import gather_status
from umi_daemon.doctor.bundle import make_bundle
from umi_daemon.doctor.device_checks import check_rig


async def gather_diagnostics(backpack: Backpack) -> bytes:
    status = gather_status(backpack)
    findings = check_rig(status.devices, backpack.selection.settings, backpack.rig.calibration)
    return await to_thread(make_bundle, backpack.config, status, findings)
