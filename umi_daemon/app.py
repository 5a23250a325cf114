"""Wires the daemon's parts together and runs them. If one fails, all stop, to be restarted."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from umi_daemon.calibrate.bench import Bench
from umi_daemon.calibrate.procedures import Procedures
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.control.controller import Controller
from umi_daemon.control.feedback import Feedback
from umi_daemon.control.preferences import ChoiceFile
from umi_daemon.control.selection import Selection
from umi_daemon.control.starter import Starter
from umi_daemon.devices.host import Host
from umi_daemon.devices.rig import Rig
from umi_daemon.devices.speaker import Speaker
from umi_daemon.devices.systemd import feed_watchdog, notify_ready
from umi_daemon.fleet.condition import condition_of
from umi_daemon.fleet.reporter import Reporter
from umi_daemon.jobs.helpers import Helpers
from umi_daemon.jobs.jobs import NICENESS, Jobs
from umi_daemon.model.config import Config
from umi_daemon.model.logs import logging_to
from umi_daemon.web.app import daemon_application
from umi_daemon.web.preview.feeds import current_feeds
from umi_daemon.web.preview.hub import Previews
from umi_daemon.web.server import serving
from umi_daemon.web.services import Services

log = logging.getLogger(__name__)

THREADS = 32  # enough that slow work never makes a start or a save wait for one


def serve(config: Config) -> None:
    """Runs until SIGTERM or Ctrl-C."""
    with logging_to(config.data_dir), closing(Catalog.open(config.data_dir)) as catalog:
        for problem in catalog.problems:
            log.warning("%s", problem)
        asyncio.run(_serve(config, catalog))


def _wire(config: Config, catalog: Catalog) -> Services:
    rig = Rig(config)
    host = Host()
    speaker = Speaker(config.voice, config.data_dir / "voice")
    choices = ChoiceFile(config.data_dir / "preferences.json")
    selection = Selection(catalog, rig, choices)
    jobs = Jobs(config, catalog)
    starter = Starter(config, rig, jobs.room, catalog, selection, choices)
    feedback = Feedback(rig.grippers, speaker, choices)
    controller = Controller(rig, catalog, selection, starter, feedback)
    controller.on_state(lambda state: jobs.set_recording(not state.between_takes))
    previews = Previews(lambda: current_feeds(rig, selection.settings), rig.headset.video_preroll)
    rig.subscribe(previews.add)
    bench = Bench(rig, Helpers(NICENESS), controller.between_takes)
    controller.on_state(lambda state: bench.set_recording(not state.between_takes))
    reporter = None
    if config.mqtt:
        reporter = Reporter(config.mqtt, config.device_id, catalog, lambda: condition_of(services))
    services: Services = Services(
        config=config,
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
        bench=bench,
        calibration=Procedures(bench),
        reporter=reporter,
    )
    return services


def _parts(services: Services) -> list[Callable[[], Coroutine[None, None, None]]]:
    return [
        services.controller.run,
        services.selection.run,
        services.rig.run,
        services.host.run,
        services.speaker.run,
        services.jobs.run,
        services.previews.run,
        services.bench.run,
        feed_watchdog,
        *([services.reporter.run] if services.reporter else []),
    ]


async def _serve(config: Config, catalog: Catalog) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(THREADS))
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stopping.set)

    services = _wire(config, catalog)
    parts = _parts(services)
    await services.rig.headset.listen()
    await services.selection.refresh()
    async with (
        serving(daemon_application(services), config.http) as url,
        asyncio.TaskGroup() as tasks,
    ):
        running = [tasks.create_task(part()) for part in parts]
        services.feedback.warm_voice()
        log.info("Serving on %s", url)
        gc.freeze()  # or else a full collection walks every module, and holds the loop up
        notify_ready()
        await stopping.wait()
        await services.controller.shut_down()
        for task in running:
            task.cancel()
