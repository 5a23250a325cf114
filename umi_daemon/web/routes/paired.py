"""Pairing at the rig, and the browsers and scripts that are paired."""

import logging
from asyncio import to_thread
from datetime import datetime
from http import HTTPStatus
from typing import Literal

from aiohttp import web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.rig_pairing import Obstacle
from umi_daemon.catalog.models import Page
from umi_daemon.model.base import Model
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.text import ENGLISH, Language, Text
from umi_daemon.web.access import HOLDER, Access, DeviceName, TypedCode
from umi_daemon.web.api import Paging, Routes, problem
from umi_daemon.web.pairing import BROWSER, Holder

routes = Routes()
log = logging.getLogger(__name__)


class Waiting(Model):
    language: Language = ENGLISH


class RigReadiness(Model):
    obstacle: Obstacle | None


class PairedDevice(Model):
    id: str
    name: str
    kind: Literal["browser", "script"]
    browser: str  # such as "Safari on iPad", where that is known
    paired_at: datetime
    this_one: bool


class PairedDevices(Page[PairedDevice]):
    required: bool  # `http.pairing`


class Renaming(Model):
    name: DeviceName


class TokenRequest(Renaming):
    code: TypedCode


class NewToken(Model):
    token: str


class Ticket(Model):
    ticket: TypedCode


def _described(holder: Holder, request: web.Request) -> PairedDevice:
    return PairedDevice(
        id=holder.id,
        name=holder.name,
        kind="browser" if holder.is_browser else "script",
        browser=holder.kind,
        paired_at=holder.paired_at,
        this_one=HOLDER in request and request[HOLDER].file == holder.file,
    )


@routes.post("/pair/waiting")
async def wait_for_a_code(backpack: Backpack, body: Waiting) -> RigReadiness:
    """For the next 15 s, a right double click speaks a pairing code. It needs no token."""
    return RigReadiness(obstacle=backpack.rig_pairing.note_waiting(body.language))


@routes.get("/paired")
async def list_paired(access: Access, request: web.Request, query: Paging) -> PairedDevices:
    """The browsers and scripts that have access, oldest first."""
    every = await to_thread(lambda: [_described(h, request) for h in access.pairings.holders()])
    every.sort(key=lambda device: (device.paired_at, device.id))
    items = every[query.offset :][: query.limit]
    return PairedDevices(items=items, total=len(every), required=access.is_required)


@routes.patch("/paired/{holder_id}")
async def rename_paired(access: Access, holder_id: str, body: Renaming) -> None:
    """Gives a browser or a script another name."""
    await to_thread(lambda: access.pairings.rename(access.pairings.find(holder_id), body.name))


@routes.delete("/paired/{holder_id}")
async def revoke_paired(access: Access, asker: str, holder_id: str) -> None:
    """Takes its access away, within half a second."""
    log.info("%s asks to revoke %r", asker, holder_id)
    await to_thread(lambda: access.pairings.remove(access.pairings.find(holder_id)))


@routes.post("/tokens")
async def make_token(
    access: Access, request: web.Request, asker: str, body: TokenRequest
) -> NewToken:
    """A token for a script, shown only this once. Like pairing, it needs a code."""
    if body.name.startswith(BROWSER):
        raise ConflictError("name_taken", Text("Choose another name."))
    access.use_code(request, body.code)
    log.info("%s makes a token for %r", asker, body.name)
    return NewToken(token=await to_thread(access.pairings.new_token, body.name))


@routes.post("/tickets")
async def make_ticket(backpack: Backpack, access: Access, request: web.Request) -> Ticket:
    """Carries this browser over to another address of the backpack: once, within 10 minutes."""
    if not (HOLDER in request and request[HOLDER].is_browser):
        raise ConflictError("not_a_browser", Text("Only a paired browser needs a ticket."))
    now_s = backpack.clock.now_s()
    return Ticket(ticket=await to_thread(access.pairings.new_ticket, request[HOLDER], now_s))


@routes.post("/pair/ticket")
async def use_ticket(
    backpack: Backpack, access: Access, request: web.Request, body: Ticket
) -> web.Response:
    """Lets the ticket's browser in at this address, as the same device. It needs no token."""
    # Not in a thread, where two requests could both use it.
    if token := access.pairings.redeem_ticket(body.ticket, backpack.clock.now_s()):
        return access.admitted(token)
    message = Text("That link was used before, or has expired. Pair this browser again.")
    return problem(request, HTTPStatus.FORBIDDEN, "wrong_ticket", message)
