"""The simulator and the whole daemon in this process, on real wires but in virtual time.

with VirtualRig(tmp_path, firmware="1.2.7", config={"disk": {"limit_percent": 50}}) as rig:
    rig.new_task("dual_gripper_stereo")
    episode = rig.record(seconds=2)
    rig.sim.fault("unplug", "left_wrist")
    assert rig.request("POST", "/recording/start").status == 409

Time passes only within a call of the rig, and only as much as that call needs. For a browser or
another process, give a `speed`: time then also passes between calls, but never starves a device.
"""

import asyncio
import shutil
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from threading import Event, Thread

import aiohttp
import tomli_w
from pydantic import TypeAdapter

from tests.support.pools import ThreadPool
from tests.support.rig_operator import NO_PREPARING, Answer, Operator, merged
from tests.support.virtual_time import VirtualLoop
from tests.support.waiting import PATIENCE_S
from umi_daemon import app
from umi_daemon.backpack.backpack import Backpack
from umi_daemon.model.errors import UmiError
from umi_daemon.model.layers import load_layers
from umi_daemon.model.logs import LOG_FILE, logging_to
from umi_daemon.sim.options import Options
from umi_daemon.sim.process import simulating
from umi_daemon.sim.remote import CONFIG_FILE, Controls
from umi_daemon.sim.simulator import TICK_S, Simulator
from umi_daemon.system.disks.orders import Disks

POLL_S = 0.05
TONE, ALERT = "♪", "♫"


class VirtualDaemon(Operator):
    """The daemon of `config_file`, at `url`, on a virtual loop in a thread of its own.

    `backpack` has the running parts. Change them only through `on_loop`.
    Unless it `speaks` through the real speech engine, what the daemon says is listed in `spoken`.
    """

    def __init__(self, folder, *, speed=0, new_pool=None, speaks=False):
        super().__init__(folder)
        self.log_file = self.data_dir / LOG_FILE
        self.loop = VirtualLoop(speed=speed)
        self.loop.set_default_executor(ThreadPoolExecutor(app.THREADS))
        self.clock = self.loop.clock
        self.backpack = self._daemon = None
        self.disks, self._restart_due = Disks(folder / "media", folder / "answers"), Event()
        self.spoken, self._speaks = [], speaks
        self._new_pool = new_pool or partial(ThreadPool, holds_time=not speed)
        self._thread = Thread(target=self.loop.run_forever, name="virtual loop", daemon=True)
        self._thread.start()
        self._blocks = ExitStack()
        self.beside(self._asking)

    def close(self):
        try:
            self.stop_daemon()
        finally:
            self._blocks.close()
            self.on_loop(self.loop.shutdown_default_executor(), hurry=False)
            self.loop.call_soon_threadsafe(self.loop.stop)
            self._thread.join()
            self.loop.close()

    def beside(self, enter):
        """Runs `await enter(stack)` on the loop. What it puts on the stack lasts until `close`."""
        self._blocks.callback(_Block(self, enter).leave)

    # Time

    def on_loop(self, coroutine, hurry=True):
        """Runs it beside the daemon, lets time pass until it is done, and returns its result."""

        async def hurried():
            self.loop.hurries += hurry
            try:
                return await coroutine
            finally:
                self.loop.hurries -= hurry

        return asyncio.run_coroutine_threadsafe(hurried(), self.loop).result(4 * PATIENCE_S)

    def let_run(self, seconds):
        self.on_loop(asyncio.sleep(seconds))

    def wait_for(self, condition, timeout_s=PATIENCE_S):
        """Lets time pass until `condition()` is true, and returns that value.

        With a `speed` it may depend on another process, so the timeout is then in real time.
        """
        now_s = time.monotonic if self.loop.speed else self.clock.now_s
        deadline_s = now_s() + timeout_s
        while not (value := condition()):
            assert now_s() < deadline_s, f"still {value!r} after {timeout_s} s"
            self.let_run(POLL_S)
        return value

    def wait_for_job(self, job_id):
        async def ended():
            await self.backpack.jobs.runner.wait(job_id)

        self.on_loop(ended(), hurry=not self.loop.speed)
        return self.get(f"/jobs/{job_id}")

    # The daemon

    def start_daemon(self):
        self._daemon = _Block(self, self._serving)

    def follow_restart(self):
        """Waits until the daemon would restart itself, and does that for it."""
        self.wait_for(self._restart_due.is_set)
        self._restart_due.clear()
        self.restart_daemon()

    def stop_daemon(self):
        daemon, self._daemon = self._daemon, None
        if daemon:
            daemon.leave()

    def kill_daemon(self):
        """Leaves the files as a kill at this instant would: what the stop does is undone."""
        copy = self.folder / "data at the kill"

        async def copy_data():
            shutil.copytree(self.data_dir, copy)

        self.let_run(0.001)  # by when no thread is at work
        self.on_loop(copy_data())
        self.stop_daemon()
        shutil.rmtree(self.data_dir)
        copy.rename(self.data_dir)

    def request(self, method, path, body=None, headers=None):
        return self.ask(method, f"{self.url}/api/v1{path}", body, headers)

    def ask(self, method, url, body=None, headers=None):
        async def ask():
            async with self._http.request(method, url, json=body, headers=headers) as response:
                return Answer(response.status, await response.read())

        return self.on_loop(ask())

    async def _asking(self, stack):
        self._http = await stack.enter_async_context(aiohttp.ClientSession())

    async def _serving(self, stack):
        layers = await app.with_disk(load_layers(self.config_file), self.disks)
        stack.enter_context(logging_to(layers.config.state_folder))
        layers, catalog = stack.enter_context(app.opened(layers, self.clock))
        self.backpack = Backpack(layers.config, catalog, self.clock, self._new_pool)
        if not self._speaks:
            speaker = self.backpack.speaker
            speaker.say = lambda text, *_: self.spoken.append(text)
            speaker.tone = lambda _: self.spoken.append(TONE)
            speaker.alert = lambda _: self.spoken.append(ALERT)
            speaker.warm = lambda *_: None
        restart = await stack.enter_async_context(app.running(self.backpack, layers, self.disks))
        restart.carry_out = self._restart_due.set


class VirtualRig(VirtualDaemon):
    """`options` are the `simulator`'s. `config` is laid over the configuration that it writes.

    Drawing costs twice as much as all the rest, so pictures follow the hands only during a wave,
    or if it is `animated`.
    """

    def __init__(
        self, folder, *, config=None, serve=True, speed=0, new_pool=None, speaks=False, **options
    ):
        super().__init__(folder, speed=speed, new_pool=new_pool, speaks=speaks)
        options = {"animated": False} | options
        try:
            self.beside(partial(self._simulating, TypeAdapter(Options).validate_python(options)))
            self.configure(config or {})
            if serve:
                self.start_daemon()
        except BaseException:
            self.close()
            raise

    def configure(self, overrides):
        """Takes effect at the daemon's next start."""
        config = tomllib.loads((self.folder / CONFIG_FILE).read_text())
        self.config_file.write_text(tomli_w.dumps(merged(merged(config, NO_PREPARING), overrides)))

    def pause_daemon(self, seconds):
        """Holds up the daemon's loop, while the devices go on sending."""

        async def without_yielding():
            for _ in range(round(seconds / TICK_S)):
                self.clock.advance(TICK_S)
                self.simulator.advance()

        self.on_loop(without_yielding())

    async def _simulating(self, options, stack):
        self.simulator = Simulator(self.folder, options, self.clock)
        addresses = await stack.enter_async_context(simulating(self.folder, self.simulator))
        self.url, self.sim = addresses.daemon_url, _Controls(addresses.control_url, self)


class _Block:
    """An `async with` on the rig's loop, which the test's thread enters and leaves."""

    def __init__(self, rig, enter):
        self._rig, self._left = rig, asyncio.Event()
        rig.on_loop(self._enter(enter))

    def leave(self):
        """Raises what ended the block, if it failed."""
        self._rig.on_loop(self._leave())

    async def _enter(self, enter):
        entered = asyncio.get_running_loop().create_future()

        async def block():
            async with AsyncExitStack() as stack:
                await enter(stack)
                entered.set_result(None)
                await self._left.wait()

        self._task = asyncio.create_task(block())
        await asyncio.wait([entered, self._task], return_when=asyncio.FIRST_COMPLETED)
        if self._task.done():
            self._task.result()

    async def _leave(self):
        self._left.set()
        await self._task


class _Controls(Controls):
    def __init__(self, url, rig):
        super().__init__(url)
        self._rig = rig

    def call(self, method, path, body=None):
        answer = self._rig.ask(method, self.url + path, body)
        if answer.status >= 300:
            raise UmiError(**answer.json)
        return answer.json
