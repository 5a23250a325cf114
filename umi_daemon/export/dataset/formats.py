"""The formats that a dataset can have. A new one is a module, an `ExportFormat` and a row here."""

from collections.abc import Callable
from dataclasses import dataclass

from umi_daemon.export.dataset import lerobot_v3, lerobot_v21, training_mcap
from umi_daemon.export.dataset.contents import Contents
from umi_daemon.export.dataset.staging import Draft
from umi_daemon.export.plan.options import ExportFormat
from umi_daemon.model.progress import Progress


@dataclass(frozen=True)
class Format:
    title: str
    write: Callable[[Contents, Draft, Progress], None]
    rows_name: Callable[[int], str]  # where it keeps an episode's rows, for the next export


FORMATS = {
    ExportFormat.LEROBOT_V3: Format("LeRobot v3.0", lerobot_v3.write, lerobot_v3.rows_name),
    ExportFormat.LEROBOT_V21: Format("LeRobot v2.1", lerobot_v21.write, lerobot_v21.rows_name),
    ExportFormat.MCAP: Format("Training MCAP", training_mcap.write, training_mcap.rows_name),
}
