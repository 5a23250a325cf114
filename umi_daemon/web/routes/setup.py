"""The setup wizard."""

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.setup import SetupProgress, SetupStep
from umi_daemon.model.base import Model
from umi_daemon.web.api import Routes

routes = Routes()


class StepChoice(Model):
    step: SetupStep | None


@routes.get("/setup")
async def setup_progress(backpack: Backpack) -> SetupProgress:
    """The step at which the setup wizard stands, or null if it is closed."""
    return await backpack.setup.current()


@routes.put("/setup")
async def go_to_step(backpack: Backpack, body: StepChoice) -> SetupProgress:
    """Opens the wizard at a step. Null closes it. `test_take` selects a task for one test."""
    return await backpack.setup.go_to(body.step)
