"""What was deleted, and can still be put back."""

import logging
from asyncio import to_thread

from aiohttp import web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.catalog.models import Page, TrashItem
from umi_daemon.web.access import requester
from umi_daemon.web.api import Paging, Routes

log = logging.getLogger(__name__)
routes = Routes()


@routes.get("/trash")
async def list_trash(backpack: Backpack, query: Paging) -> Page[TrashItem]:
    """The deleted episodes, tasks and projects, newest first."""
    return await to_thread(backpack.catalog.trash.list, query.limit, query.offset)


@routes.post("/trash/{item_id}/restore")
async def restore_from_trash(backpack: Backpack, item_id: str) -> TrashItem:
    """Puts one back as it was."""
    async with backpack.controller.between_takes():
        return await to_thread(backpack.catalog.trash.restore, item_id)


@routes.delete("/trash/{item_id}")
async def erase_from_trash(backpack: Backpack, request: web.Request, item_id: str) -> None:
    """Erases one for good."""
    log.info("%s asks to erase %r from the trash", requester(request), item_id)
    async with backpack.controller.between_takes():
        await to_thread(backpack.catalog.trash.erase, item_id)
