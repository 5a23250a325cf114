"""Wires the daemon's parts together and runs them. If one fails, all stop, to be restarted."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from functools import partial

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.calibrate.procedures import Procedures
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.control.controller import Controller
from umi_daemon.control.feedback import Feedback
from umi_daemon.control.preferences import ChoiceFile
from umi_daemon.control.selection import Selection
from umi_daemon.control.starter import Starter
from umi_daemon.devices.rig import Rig
from umi_daemon.devices.speaker import Speaker
from umi_daemon.fleet.agent.agent import Agent
from umi_daemon.fleet.agent.condition import condition_of
from umi_daemon.jobs.jobs import NICENESS, Jobs
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.logs import logging_to
from umi_daemon.model.text import LANGUAGES, catalogue
from umi_daemon.processes.pool import NewPool, ProcessPool
from umi_daemon.system.health import Host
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
    with logging_to(config.data_dir), closing(Catalog.open(config.data_dir, clock)) as catalog:
        for problem in catalog.problems:
            log.warning("%s", problem)
        asyncio.run(_serve(config, catalog, clock))


def wire(config: Config, catalog: Catalog, clock: Clock, new_pool: NewPool) -> Backpack:
    rig = Rig(config, clock)
    host = Host(clock)
    speaker = Speaker(config.voice, config.data_dir / "voice")
    choices = ChoiceFile(config.data_dir / "preferences.json")
    selection = Selection(catalog, rig, choices)
    jobs = Jobs(config, catalog, clock, new_pool)
    starter = Starter(config, rig, jobs.room, catalog, selection, choices, clock)
    feedback = Feedback(rig.grippers, speaker, choices)
    controller = Controller(rig, catalog, selection, starter, feedback, clock)
    controller.on_state(lambda state: jobs.set_recording(not state.between_takes))
    calibration = Procedures(rig, new_pool(NICENESS), controller.between_takes)
    controller.on_state(lambda state: calibration.set_recording(not state.between_takes))
    return Backpack(
        config=config,
        clock=clock,
        catalog=catalog,
        rig=rig,
        host=host,
        speaker=speaker,
        choices=choices,
        selection=selection,
        starter=starter,
        feedback=feedback,
        controller=controller,
        jobs=jobs,
        calibration=calibration,
    )


def _loops(backpack: Backpack) -> list[Callable[[], Coroutine[None, None, None]]]:
    loops = [
        backpack.controller.run,
        backpack.selection.run,
        backpack.rig.run,
        backpack.host.run,
        backpack.speaker.run,
        backpack.jobs.run,
        backpack.calibration.run,
        feed_watchdog,
    ]
    if mqtt := backpack.config.mqtt:
        condition = partial(condition_of, backpack)
        agent = Agent(mqtt, backpack.config.device_id, backpack.catalog, condition, backpack.clock)
        backpack.warning_sources.append(agent.warnings)
        loops.append(agent.run)
    return loops


@asynccontextmanager
async def running(backpack: Backpack) -> AsyncIterator[None]:
    """Serves for as long as the block runs, and then closes an open take properly."""
    application = daemon_application(backpack)
    loops = [*_loops(backpack), application[PREVIEWS].run]
    await backpack.rig.headset.listen()
    await backpack.selection.refresh()
    async with serving(application, backpack.config.http) as url, asyncio.TaskGroup() as group:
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
    async with running(wire(config, catalog, clock, ProcessPool)):
        gc.freeze()  # or else a full collection walks every module, and holds the loop up
        notify_ready()
        await stopping.wait()
