"""Wires the daemon's parts together and runs them. If one fails, all stop, to be restarted."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing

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
from umi_daemon.fleet.agent.condition import condition_of
from umi_daemon.fleet.agent.reporter import Reporter
from umi_daemon.jobs.jobs import NICENESS, Jobs
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.logs import logging_to
from umi_daemon.processes.pool import NewPool, ProcessPool
from umi_daemon.system.health import Host
from umi_daemon.system.systemd import feed_watchdog, notify_ready
from umi_daemon.web.app import daemon_application
from umi_daemon.web.preview.feeds import current_feeds
from umi_daemon.web.preview.hub import Previews
from umi_daemon.web.server import serving

log = logging.getLogger(__name__)

THREADS = 32  # enough that slow work never makes a start or a save wait for one


def serve(config: Config) -> None:
    """Runs until SIGTERM or Ctrl-C."""
    clock = Clock()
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
    previews = Previews(
        lambda: current_feeds(rig, selection.settings), rig.headset.video_preroll, clock
    )
    rig.subscribe(previews.add)
    calibration = Procedures(rig, new_pool(NICENESS), controller.between_takes)
    controller.on_state(lambda state: calibration.set_recording(not state.between_takes))
    reporter = None
    if config.mqtt:
        reporter = Reporter(
            config.mqtt, config.device_id, catalog, lambda: condition_of(backpack), clock
        )
    backpack: Backpack = Backpack(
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
        previews=previews,
        calibration=calibration,
        reporter=reporter,
    )
    return backpack


def _parts(backpack: Backpack) -> list[Callable[[], Coroutine[None, None, None]]]:
    return [
        backpack.controller.run,
        backpack.selection.run,
        backpack.rig.run,
        backpack.host.run,
        backpack.speaker.run,
        backpack.jobs.run,
        backpack.previews.run,
        backpack.calibration.run,
        feed_watchdog,
        *([backpack.reporter.run] if backpack.reporter else []),
    ]


@asynccontextmanager
async def running(backpack: Backpack) -> AsyncIterator[None]:
    """Serves for as long as the block runs, and then closes an open take properly."""
    await backpack.rig.headset.listen()
    await backpack.selection.refresh()
    async with (
        serving(daemon_application(backpack), backpack.config.http) as url,
        asyncio.TaskGroup() as tasks,
    ):
        parts = [tasks.create_task(part()) for part in _parts(backpack)]
        backpack.feedback.warm_voice()
        log.info("Serving on %s", url)
        yield
        await backpack.controller.shut_down()
        for part in parts:
            part.cancel()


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
