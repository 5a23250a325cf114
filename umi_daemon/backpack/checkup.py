"""The doctor's checks, run by the daemon itself: a shell has other devices, groups and mounts."""

from asyncio import to_thread

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.doctor.device_checks import check_rig
from umi_daemon.doctor.findings import Finding, problem, warning
from umi_daemon.doctor.machine_checks import check_machine, try_machine


async def look_over(backpack: Backpack) -> list[Finding]:
    """The checks that load nothing."""
    rig, notices = backpack.rig, (n for source in backpack.warning_sources for n in source())
    status = rig.status(backpack.clock.now_ns())
    return [
        *check_rig(status, backpack.selection.settings, rig.calibration),
        *(
            problem("fleet", notice.message)
            if notice.code == "fleet_refused"
            else warning("daemon", notice.message)
            for notice in notices
        ),
        *await to_thread(check_machine, backpack.config),
    ]


async def examine(backpack: Backpack) -> list[Finding]:
    def recording() -> bool:
        return not backpack.controller.state.between_takes

    config, pool = backpack.config, backpack.jobs.pool
    return [
        *await look_over(backpack),
        *await try_machine(config, backpack.speaker, pool, backpack.clock, recording),
    ]
