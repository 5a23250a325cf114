"""Where a robot's program sends its readings and commands."""

from typing import Annotated

from aiohttp import web
from pydantic import Field

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.devices.robot import Vector
from umi_daemon.model.base import Model
from umi_daemon.model.samples import MAX_BATCH_VECTORS
from umi_daemon.web.api import ARRIVAL_NS, Routes

routes = Routes()


class Vectors(Model):
    vectors: Annotated[list[Vector], Field(max_length=MAX_BATCH_VECTORS)]


@routes.post("/robot/vectors")
async def publish_vectors(backpack: Backpack, body: Vectors, request: web.Request) -> None:
    """Takes a robot's vectors, oldest first. Once it has answered, they are in the open take."""
    await backpack.receive_vectors(body.vectors, request[ARRIVAL_NS])
