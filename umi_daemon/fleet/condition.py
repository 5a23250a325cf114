"""What a backpack tells the fleet of itself."""

from functools import partial

from umi_daemon.fleet.messages import Condition
from umi_daemon.fleet.reporter import Reporter
from umi_daemon.model.config import MqttConfig
from umi_daemon.web.services import Services
from umi_daemon.web.status import gather_status

# The other gates fail whenever the operator puts the grippers down.
FAULT_GATES = ("disk", "grippers", "headset", "video_params", "video_clock", "cameras")


def reporter_for(services: Services, mqtt: MqttConfig) -> Reporter:
    condition = partial(_condition, services)
    return Reporter(mqtt, services.config.device_id, services.catalog, condition)


def _condition(services: Services) -> Condition:
    """Faults are codes without figures, so that the status changes only when they do."""
    status = gather_status(services)
    faults = {gate.id for gate in status.gates if gate.id in FAULT_GATES and not gate.ok}
    faults |= {warning.code for warning in status.warnings}
    if status.incident and not status.incident.recovered:
        faults.add(status.incident.code)
    return Condition(
        state=status.state,
        operator=services.choices.current.operator,
        task=status.target.task.name if status.target else "",
        disk_percent=round(status.host.disk.used_percent),
        faults=sorted(faults),
    )
