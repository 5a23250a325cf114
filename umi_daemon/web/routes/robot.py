"""Where a robot's program sends its readings and commands."""

import time
from typing import Annotated

from pydantic import Field

from umi_daemon.devices.robot import Vector
from umi_daemon.model.base import Model
from umi_daemon.model.samples import MAX_BATCH_VECTORS
from umi_daemon.web.api import Routes
from umi_daemon.web.services import Services

routes = Routes()


class Batch(Model):
    vectors: Annotated[list[Vector], Field(max_length=MAX_BATCH_VECTORS)]


@routes.post("/robot/vectors")
async def publish_vectors(services: Services, body: Batch) -> None:
    """Takes a robot's vectors, oldest first. Once it has answered, they are in the open take."""
    services.rig.robot.receive(body.vectors, time.monotonic_ns())
