"""What an administrator changes in the console: settings, the data disk, the date and the power."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.data_disk import DataDisk
from umi_daemon.backpack.restart import Restart, RestartState
from umi_daemon.backpack.settings import Settings
from umi_daemon.model.base import Model
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.layers import Layers, load_layers
from umi_daemon.model.text import Text
from umi_daemon.system import machine
from umi_daemon.system.bus import BusError
from umi_daemon.system.disks.orders import Disks

NOT_OURS = Text("The console does not manage this computer, so do that on the computer itself.")
HELD = Text("The backpack is working on a device or a disk. Wait until that is done.")

log = logging.getLogger(__name__)


class MachineState(Model):
    managed: bool  # so its date and power can be changed here
    time_s: float  # since 1970
    zone: str


class Administration:
    def __init__(self, backpack: Backpack, layers: Layers, disks: Disks) -> None:
        self._backpack, self._layers = backpack, layers
        self.restart = Restart(backpack)
        self.settings = Settings(backpack, layers, self.restart)
        self.data_disk = DataDisk(backpack, layers, self.restart, disks)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.restart.run())
            tasks.create_task(self.data_disk.run())

    async def restart_now(self, asker: str) -> RestartState:
        async with self._backpack.controller.between_takes():
            await asyncio.to_thread(load_layers, self._layers.path)  # or it could not start
            self.restart.ask(f"{asker} asks for it", urgent=True)
        return self.restart.state

    async def machine_state(self) -> MachineState:
        return MachineState(
            managed=self._backpack.config.network.manage,
            zone=await asyncio.to_thread(machine.time_zone),
            time_s=self._backpack.clock.wall_s(),
        )

    async def set_date(self, time_s: float, zone: str, asker: str) -> None:
        ahead_s = time_s - self._backpack.clock.wall_s()
        async with self._changing_machine():
            log.info("%s moves the clock by %.0f s, in the zone %s", asker, ahead_s, zone)
            await machine.set_date(ahead_s, zone)

    async def power(self, action: machine.PowerAction, asker: str) -> None:
        async with self._changing_machine():
            log.info("%s asks for the power action %s", asker, action)
            await machine.power(action)
            await self._backpack.controller.shut_down()  # so that no take starts only to be cut

    @asynccontextmanager
    async def _changing_machine(self) -> AsyncIterator[None]:
        """A workstation's desktop user would be allowed to, and does not expect it of a daemon."""
        if not self._backpack.config.network.manage:
            raise ConflictError("not_managed", NOT_OURS)
        if self.restart.is_held:
            raise ConflictError("busy", HELD)
        try:
            async with self._backpack.controller.between_takes():
                yield
        except BusError as error:
            message = Text("The system refused: {reason}", reason=error)
            raise ConflictError("system_refused", message) from None
