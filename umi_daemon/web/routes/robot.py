"""Where a robot's program, or a bridge, sends its readings, commands and pictures."""

from asyncio import to_thread
from itertools import accumulate, pairwise
from typing import Annotated

from aiohttp import hdrs, web
from pydantic import Field

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.bridge import one_file
from umi_daemon.devices.bridge_batches import Batch, BatchAnswer
from umi_daemon.devices.robot import Vector
from umi_daemon.model.base import Model
from umi_daemon.model.errors import invalid_request
from umi_daemon.model.samples import MAX_BATCH_VECTORS
from umi_daemon.web.api import ARRIVAL_NS, Routes
from umi_daemon.web.bodies import FRAMED

routes = Routes()


class Vectors(Model):
    vectors: Annotated[list[Vector], Field(max_length=MAX_BATCH_VECTORS)]


@routes.post("/robot/vectors")
async def publish_vectors(backpack: Backpack, body: Vectors, request: web.Request) -> None:
    """Takes a robot's vectors, oldest first. Once it has answered, they are in the open take."""
    await backpack.receive_vectors(body.vectors, request[ARRIVAL_NS])


@routes.post("/robot/batches")
async def publish_batch(backpack: Backpack, framed: Batch, request: web.Request) -> BatchAnswer:
    """Takes a bridge's vectors, pictures and losses, and says which project it should feed."""
    _, pictures = request[FRAMED]
    ends = [0, *accumulate(picture.bytes for picture in framed.pictures)]
    if ends[-1] != len(pictures):
        raise invalid_request(
            f"pictures: {ends[-1]:,} bytes are listed, and {len(pictures):,} came"
        )
    jpegs = [bytes(pictures[start:end]) for start, end in pairwise(ends)]
    address, began_ns = str(request.remote), request[ARRIVAL_NS]
    return await backpack.rig.bridges.receive(framed, jpegs, address, began_ns)


@routes.get("/robot/bridge.pyz")
async def bridge_file() -> web.Response:
    """The bridge as one file, for a robot's computer that has Python 3.8 or newer."""
    return web.Response(
        body=await to_thread(one_file.build),
        content_type="application/octet-stream",
        headers={hdrs.CONTENT_DISPOSITION: f'attachment; filename="{one_file.NAME}"'},
    )
