"""What all the simulated devices share."""

from asyncio import StreamWriter
from dataclasses import dataclass, field

from umi_daemon.model.clock import Clock
from umi_daemon.sim.faults import FaultName, Faults
from umi_daemon.sim.motion import OperatorMotion
from umi_daemon.sim.options import Options
from umi_daemon.sim.truth import Truth

LOOPBACK = "127.0.0.1"
MAX_BACKLOG_BYTES = 32 * 1024 * 1024


@dataclass
class World:
    options: Options
    clock: Clock
    motion: OperatorMotion = field(default_factory=OperatorMotion)
    truth: Truth = field(default_factory=Truth)
    faults: Faults = field(default_factory=set)
    showing_chart: bool = False
    behind: bool = False  # the devices are catching up, as the machine is busy

    def has(self, fault: FaultName, target: str | None = None) -> bool:
        return (fault, target) in self.faults


def send(writer: StreamWriter, message: bytes) -> None:
    """Never waits. A reader that has stopped reading loses whole messages, as on a real link."""
    if not writer.is_closing() and writer.transport.get_write_buffer_size() < MAX_BACKLOG_BYTES:
        writer.write(message)
