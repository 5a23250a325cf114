"""Runs the backpack, its web server and its fleet agent. If one fails, the daemon stops."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from functools import partial

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.fleet.agent.agent import Agent
from umi_daemon.fleet.agent.condition import condition_of
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.logs import logging_to
from umi_daemon.model.text import LANGUAGES, catalogue
from umi_daemon.processes.pool import ProcessPool
from umi_daemon.system.systemd import feed_watchdog, notify_ready
from umi_daemon.web.app import PREVIEWS, daemon_application
from umi_daemon.web.server import serving

log = logging.getLogger(__name__)

THREADS = 32  # enough that slow work never makes a start or a save wait for one


def serve(config: Config) -> None:
    """Runs until SIGTERM or Ctrl-C."""
    clock = Clock()
    for language in LANGUAGES:
        catalogue(language)  # now, rather than on the event loop during a take
    with logging_to(config.state_folder), closing(Catalog.open(config.data_dir, clock)) as catalog:
        for problem in catalog.problems:
            log.warning("%s", problem)
        asyncio.run(_serve(config, catalog, clock))


@asynccontextmanager
async def running(backpack: Backpack) -> AsyncIterator[None]:
    """Serves for as long as the block runs, and then closes an open take properly."""
    config, application = backpack.config, daemon_application(backpack)
    loops = [backpack.run, application[PREVIEWS].run, feed_watchdog]
    if config.mqtt:
        condition = partial(condition_of, backpack)
        agent = Agent(config.mqtt, config.device_id, backpack.catalog, condition, backpack.clock)
        backpack.warning_sources.append(agent.warnings)
        loops.append(agent.run)
    await backpack.rig.headset.listen()
    await backpack.selection.refresh()
    async with serving(application, config.http) as url, asyncio.TaskGroup() as group:
        tasks = [group.create_task(loop()) for loop in loops]
        backpack.feedback.warm_voice()
        log.info("Serving on %s", url)
        yield
        await backpack.controller.shut_down()
        for task in tasks:
            task.cancel()


async def _serve(config: Config, catalog: Catalog, clock: Clock) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(THREADS))
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stopping.set)
    async with running(Backpack(config, catalog, clock, ProcessPool)):
        gc.freeze()  # or else a full collection walks every module, and holds the loop up
        notify_ready()
        await stopping.wait()
