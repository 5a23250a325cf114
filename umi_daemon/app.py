"""Runs the backpack, its web server and its fleet agent. If one fails, the daemon stops."""

import asyncio
import ctypes
import gc
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from umi_daemon.backpack.administration import Administration
from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.data_disk import mount_if_connected
from umi_daemon.backpack.health_check import report_health
from umi_daemon.backpack.restart import Restart
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.folder import remove_half_written
from umi_daemon.catalog.sqlite import lock_folder
from umi_daemon.catalog.store import DamagedCatalogError
from umi_daemon.fleet.agent.agent import Agent
from umi_daemon.fleet.agent.condition import condition_of
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.model.layers import Layers, load_layers
from umi_daemon.model.logs import logging_to
from umi_daemon.model.text import LANGUAGES, catalogue
from umi_daemon.processes.pool import ProcessPool
from umi_daemon.system.disks.orders import Disks
from umi_daemon.system.network.record import with_own_name
from umi_daemon.system.systemd import feed_watchdog, notify_ready, notify_restarting
from umi_daemon.system.updates.kept_catalog import keeping_catalog
from umi_daemon.system.updates.places import find_running
from umi_daemon.system.updates.record import read_record
from umi_daemon.web.app import PREVIEWS, daemon_application
from umi_daemon.web.server import serving

log = logging.getLogger(__name__)

THREADS = 32  # enough that slow work never makes a start or a save wait for one
MOUNT_S = 30
M_ARENA_MAX = -8  # of glibc's `mallopt`


@dataclass
class _Wishes:
    stop: bool = False
    restart: bool = False


def serve(file: Path) -> None:
    """Runs until SIGTERM or Ctrl-C. To restart, it becomes a new program in the same process."""
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)  # or each thread keeps the most that it ever used
    clock, wishes = Clock(), _Wishes()
    for language in LANGUAGES:
        catalogue(language)  # now, rather than on the event loop during a take
    layers = load_layers(file)
    with logging_to(layers.config.state_folder):
        try:
            with opened(asyncio.run(with_disk(layers, Disks())), clock) as (layers, catalog):
                asyncio.run(_serve(layers, catalog, clock, wishes))
        except Exception:
            if not wishes.restart:
                raise
            log.exception("The daemon did not stop cleanly")  # as when its disk has gone
    if wishes.restart and not wishes.stop:
        notify_restarting()
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


async def with_disk(layers: Layers, disks: Disks) -> Layers:
    """Mounts the data disk if that is quick. Otherwise the console comes first, and says why."""
    if not (layers.disk and layers.lacks_disk):
        return layers
    with suppress(ConflictError, TimeoutError):
        async with asyncio.timeout(MOUNT_S):
            await mount_if_connected(layers.disk, disks)
    return load_layers(layers.path)


@contextmanager
def opened(layers: Layers, clock: Clock) -> Iterator[tuple[Layers, Catalog]]:
    """A chosen disk that cannot be opened counts as lacking, so the console can choose another."""
    layers = replace(layers, config=with_own_name(layers.config))
    with ExitStack() as stack:
        try:
            catalog = stack.enter_context(_catalog(layers, clock))
        except (UmiError, OSError) as error:
            is_taken = isinstance(error, UmiError) and error.code == "folder_in_use"
            if layers.lacks_disk or not layers.disk or is_taken or _is_on_trial():
                raise
            with suppress(UmiError, OSError):  # by this lock, commands know that the rig is in use
                stack.callback(lock_folder(layers.config.data_dir).release)
            layers = layers.without_disk(str(error))
            catalog = stack.enter_context(_catalog(layers, clock))
        remove_half_written(layers.config.state_folder, ".", "pairing")
        remove_half_written(layers.config.calibration_folder, ".", "*")
        for problem in catalog.problems:
            log.warning("%s", problem)
        for name in layers.unusable:
            log.warning("The stored setting %r cannot be used, and is left out", name)
        yield layers, catalog


@contextmanager
def _catalog(layers: Layers, clock: Clock) -> Iterator[Catalog]:
    with keeping_catalog(layers.config.data_dir), closing(_open_catalog(layers, clock)) as catalog:
        yield catalog


def _open_catalog(layers: Layers, clock: Clock) -> Catalog:
    """Where the console chooses the disk, nobody has a terminal in which to ask for a rebuild."""
    folder = layers.config.data_dir
    try:
        return Catalog.open(folder, clock, rebuild=layers.lacks_disk)
    except DamagedCatalogError:
        if layers.fixes("data_dir") or _is_on_trial():
            raise
    log.warning("The catalog in %s is damaged, so it is made again from the episode files", folder)
    return Catalog.open(folder, clock, rebuild=True)


def _is_on_trial() -> bool:
    """A new version that cannot open the disk must fail, so that the old one returns."""
    program = find_running()
    return bool(program and read_record(program.places).trial_of(program.name))


@asynccontextmanager
async def running(backpack: Backpack, layers: Layers, disks: Disks) -> AsyncIterator[Restart]:
    """Serves for as long as the block runs, and then closes an open take properly."""
    config, administration = backpack.config, Administration(backpack, layers, disks)
    application = daemon_application(backpack, administration=administration)
    loops = [backpack.run, administration.run, application[PREVIEWS].run, feed_watchdog]
    loops.append(partial(report_health, backpack))
    if config.mqtt and not layers.lacks_disk:  # the ledger must not take the stand-in for the disk
        condition = partial(condition_of, backpack)
        agent = Agent(config.mqtt, config.device_id, backpack.catalog, condition, backpack.clock)
        backpack.warning_sources.append(agent.warnings)
        administration.settings.fleet_problem = agent.problem
        loops.append(agent.run)
    await backpack.rig.headset.listen()
    await backpack.selection.refresh()
    async with serving(application, config.http) as url, asyncio.TaskGroup() as group:
        tasks = [group.create_task(loop()) for loop in loops]
        backpack.feedback.warm_voice()
        log.info("Serving on %s", url)
        yield administration.restart
        await backpack.controller.shut_down()
        for task in tasks:
            task.cancel()


async def _serve(layers: Layers, catalog: Catalog, clock: Clock, wishes: _Wishes) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(THREADS))
    ending = asyncio.Event()

    def stop() -> None:
        wishes.stop = True
        ending.set()

    def start_again() -> None:
        wishes.restart = True
        ending.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop)
    backpack = Backpack(layers.config, catalog, clock, ProcessPool)
    async with running(backpack, layers, Disks()) as restart:
        restart.carry_out = start_again
        gc.freeze()  # or else a full collection walks every module, and holds the loop up
        notify_ready()
        await ending.wait()
