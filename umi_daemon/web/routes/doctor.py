"""The doctor."""

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.checkup import examine
from umi_daemon.doctor.findings import Level
from umi_daemon.model.base import Model
from umi_daemon.model.text import Translated
from umi_daemon.web.api import Routes

routes = Routes()


class DoctorFinding(Translated):
    level: Level
    subject: str
    message: str


class DoctorReport(Model):
    findings: list[DoctorFinding]


@routes.post("/doctor")
async def run_doctor(backpack: Backpack) -> DoctorReport:
    """Checks the devices, calibration and machine as the daemon sees them, in a few seconds."""
    found = await examine(backpack)
    return DoctorReport(
        findings=[DoctorFinding(level=f.level, subject=f.subject, message=f.text) for f in found]
    )
