"""The commands of the gripper buttons, for the console and for scripts."""

import time
from typing import Annotated

from pydantic import Field

from umi_daemon.catalog.records import Episode
from umi_daemon.control.selection import Target
from umi_daemon.control.take import StartOptions
from umi_daemon.model.base import Model, Prose
from umi_daemon.web.api import Routes
from umi_daemon.web.services import Services
from umi_daemon.web.status import Recording, describe_take

routes = Routes()


class TargetChoice(Model):
    task_id: str | None


class WhichTake(Model):
    episode_id: Annotated[
        str | None, Field(description="Refuse the command unless this episode is being recorded")
    ] = None

    def check(self, services: Services) -> None:
        if self.episode_id:
            services.controller.current_take(self.episode_id)


class Stop(WhichTake):
    score: float | None = None
    holds_lease: Annotated[
        bool, Field(description="A leased take is discarded unless its own script stops it")
    ] = False


class SubtaskEnd(WhichTake):
    name: Prose = ""
    succeeded: bool = True


@routes.put("/target")
async def choose_target(services: Services, body: TargetChoice) -> Target | None:
    """Chooses the task that takes are recorded for. Null chooses none."""
    async with services.controller.between_takes():
        await services.selection.choose(body.task_id)
    return services.selection.target


@routes.post("/recording/start")
async def start(services: Services, body: StartOptions) -> Recording:
    """Starts a take. A refusal is 409, and its code is the gate's id."""
    return describe_take(await services.controller.start(body), time.monotonic_ns())


@routes.post("/recording/redo")
async def redo(services: Services, body: StartOptions) -> Recording:
    """Starts a take and then deletes the task's last episode. A refusal deletes nothing."""
    return describe_take(await services.controller.start(body, redo=True), time.monotonic_ns())


@routes.post("/recording/stop")
async def stop(services: Services, body: Stop) -> Episode:
    """Stops the take, and answers once it is on the disk."""
    body.check(services)
    return await services.controller.stop(body.score, body.holds_lease)


@routes.post("/recording/cancel")
async def cancel(services: Services, body: WhichTake) -> None:
    """Drops the take, leaving no file."""
    body.check(services)
    await services.controller.cancel()


@routes.post("/recording/mark")
async def mark(services: Services, body: SubtaskEnd) -> None:
    """Ends one subtask and begins the next."""
    body.check(services)
    services.controller.mark(body.name, body.succeeded)


@routes.post("/recording/renew")
async def renew(services: Services, body: WhichTake) -> None:
    """Renews the lease of a take that was started with one."""
    services.controller.current_take(body.episode_id).renew(time.monotonic_ns())
