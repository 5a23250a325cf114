"""What a version on trial must show that it can do. It reports to systemd, where the updater looks.

It asks nothing of the devices, as a backpack may be updated with none plugged in.
"""

import asyncio
import logging
import re

from aiohttp import ClientSession

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.status import gather_status
from umi_daemon.system.systemd import notify_status
from umi_daemon.system.updates.kept_catalog import takes_missing
from umi_daemon.system.updates.trial import HEALTHY, TAKES_MISSING, UNHEALTHY

ASSET = re.compile(r'"\.?/?(assets/[^"]+)"')

log = logging.getLogger(__name__)


async def report_health(backpack: Backpack) -> None:
    """Once the server listens. It does nothing unless this version is on trial."""
    if not (trial := backpack.software.trial):
        return
    try:
        missing = await asyncio.to_thread(takes_missing, backpack.config.data_dir, trial.id)
        await _check_parts(backpack)
        await _check_console(backpack.config.http.url)
        report = f"{TAKES_MISSING}{missing}" if missing else HEALTHY
    except Exception:
        log.exception("Version %s fails its health check", trial.version)
        report = UNHEALTHY
    log.info("Version %s is on trial, and reports: %s", trial.version, report)
    notify_status(report)


async def _check_parts(backpack: Backpack) -> None:
    gather_status(backpack).model_dump_json()
    (await backpack.software.status()).model_dump_json()  # or there would be no step back
    await asyncio.to_thread(backpack.catalog.projects.list)
    await backpack.jobs.pool.call(repr)  # a child process starts, and answers


async def _check_console(url: str) -> None:
    async with ClientSession(url, raise_for_status=True) as session:
        async with session.get("/") as page:
            assets = ASSET.findall(await page.text())
        if not assets:
            raise ValueError("the console's page loads no script")
        for asset in assets:
            async with session.get(f"/{asset}") as answer:
                await answer.read()
