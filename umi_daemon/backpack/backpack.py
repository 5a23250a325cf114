"""The running parts of the daemon, as handlers reach them."""

from dataclasses import dataclass

from umi_daemon.calibrate.procedures import Procedures
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.control.controller import Controller
from umi_daemon.control.feedback import Feedback
from umi_daemon.control.preferences import ChoiceFile
from umi_daemon.control.selection import Selection
from umi_daemon.control.starter import Starter
from umi_daemon.devices.rig import Rig
from umi_daemon.devices.speaker import Speaker
from umi_daemon.fleet.agent.reporter import Reporter
from umi_daemon.jobs.jobs import Jobs
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.system.health import Host
from umi_daemon.web.preview.hub import Previews


@dataclass(frozen=True)
class Backpack:
    config: Config
    clock: Clock
    catalog: Catalog
    rig: Rig
    host: Host
    speaker: Speaker
    choices: ChoiceFile
    selection: Selection
    starter: Starter
    feedback: Feedback
    controller: Controller
    jobs: Jobs
    previews: Previews
    calibration: Procedures
    reporter: Reporter | None  # if the backpack belongs to a fleet
