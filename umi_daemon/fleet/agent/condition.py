"""What a backpack tells the fleet of itself."""

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.status import gather_status
from umi_daemon.fleet.agent.agent import REFUSED_CODE
from umi_daemon.fleet.protocol import Condition

# The other gates fail whenever the operator puts the grippers down.
FAULT_GATES = ("disk", "grippers", "headset", "video_params", "video_clock", "cameras")


def condition_of(backpack: Backpack) -> Condition:
    """Faults are codes without figures, so that the status changes only when they do."""
    status = gather_status(backpack)
    faults = {gate.id for gate in status.gates if gate.id in FAULT_GATES and not gate.ok}
    # A refusal is over by the time that the fleet hears of it.
    faults |= {warning.code for warning in status.warnings} - {REFUSED_CODE}
    if status.incident and not status.incident.recovered:
        faults.add(status.incident.code)
    return Condition(
        state=status.state,
        operator=backpack.choices.current.operator,
        task=status.target.task.name if status.target else "",
        disk_percent=round(status.host.disk.used_percent),
        faults=sorted(faults),
    )
