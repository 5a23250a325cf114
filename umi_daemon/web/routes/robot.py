"""Where a robot's program sends its readings and commands."""

import asyncio
from typing import Annotated

from aiohttp import web
from pydantic import Field

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.devices.robot import Vector
from umi_daemon.model.base import Model
from umi_daemon.model.samples import MAX_BATCH_VECTORS
from umi_daemon.web.api import ARRIVAL_NS, Routes

VECTORS_AT_A_TIME = 200

routes = Routes()


class Batch(Model):
    vectors: Annotated[list[Vector], Field(max_length=MAX_BATCH_VECTORS)]


@routes.post("/robot/vectors")
async def publish_vectors(backpack: Backpack, body: Batch, request: web.Request) -> None:
    """Takes a robot's vectors, oldest first. Once it has answered, they are in the open take."""
    for start in range(0, len(body.vectors), VECTORS_AT_A_TIME):
        if start:
            await asyncio.sleep(0)  # for the cameras
        vectors = body.vectors[start : start + VECTORS_AT_A_TIME]
        backpack.rig.robot.receive(vectors, request[ARRIVAL_NS])
