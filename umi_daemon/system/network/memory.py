"""What outlasts a restart of NetworkManager: the stored record, and a call for the hotspot."""

import asyncio
import logging
import math
from contextlib import suppress

from umi_daemon.model.config import Config
from umi_daemon.system.network.machine import Machine
from umi_daemon.system.network.plan import CALLED_S
from umi_daemon.system.network.reasons import NetworkError
from umi_daemon.system.network.record import claimed, open_record, write_record

log = logging.getLogger(__name__)


class Memory:
    def __init__(self, config: Config, machine: Machine) -> None:
        self.device_id = config.device_id
        self.names_the_host = "device_id" in config.model_fields_set  # and not the other way round
        self.record = open_record(config, machine.marks())
        self.called_s = -math.inf
        self.woken = asyncio.Event()
        self._folder, self._machine = config.state_folder, machine
        self._writing = asyncio.Lock()

    def wake(self) -> None:
        """Has the links looked at now."""
        self.woken.set()

    def is_called(self, now_s: float) -> bool:
        return now_s - self.called_s < CALLED_S

    async def change(self, **values: object) -> None:
        async with self._writing:
            changed = self.record.model_copy(update=values)
            try:
                await asyncio.to_thread(write_record, self._folder, changed)
            except OSError as error:
                log.warning("The network's settings cannot be stored: %s", error.strerror)
                raise NetworkError("not_stored") from None
            self.record = changed

    async def note(self, **values: object) -> None:
        """Like `change`, but if the disk is full they hold until the daemon stops."""
        self.record = self.record.model_copy(update=values)
        with suppress(NetworkError):
            await self.change(**values)

    async def claim(self) -> None:
        """A link may appear after the start, and only then show that the disk is a copy."""
        marks = await asyncio.to_thread(self._machine.marks)
        if (ours := claimed(self.record, marks)) != self.record:
            await self.note(**dict(ours))
