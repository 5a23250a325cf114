"""The fleet page's API."""

import asyncio
from dataclasses import dataclass
from datetime import date

from aiohttp import hdrs, web

from umi_daemon.catalog.models import Page
from umi_daemon.fleet.broker import Broker
from umi_daemon.fleet.ledger.campaigns import Campaign, CampaignChange, Campaigns, NewCampaign
from umi_daemon.fleet.ledger.ledger import Backpack, Ledger, Totals
from umi_daemon.fleet.ledger.spreadsheet import as_csv
from umi_daemon.model.base import Model
from umi_daemon.model.clock import Clock
from umi_daemon.web.api import Paging, Routes

routes = Routes()


@dataclass(frozen=True)
class Fleet:
    ledger: Ledger
    campaigns: Campaigns
    broker: Broker
    clock: Clock


class Period(Model):
    since: date | None = None


class BrokerStatus(Model):
    problem: str | None


@routes.get("/broker")
async def broker_status(services: Fleet) -> BrokerStatus:
    """Why the ledger does not hear the fleet, if it does not."""
    return BrokerStatus(problem=services.broker.problem)


@routes.get("/backpacks")
async def list_backpacks(services: Fleet, query: Paging) -> Page[Backpack]:
    """Every backpack ever heard of, by id."""
    return await asyncio.to_thread(
        services.ledger.backpacks, services.clock.wall_s(), query.limit, query.offset
    )


@routes.get("/totals")
async def totals(services: Fleet, query: Period) -> Totals:
    """Episodes and hours by task, operator, backpack and day."""
    return await asyncio.to_thread(services.ledger.totals, query.since)


@routes.get("/totals.csv")
async def totals_csv(services: Fleet, query: Period) -> web.Response:
    """One row for each day, backpack, operator and task."""
    return web.Response(
        body=await asyncio.to_thread(as_csv, services.ledger, query.since),
        content_type="text/csv",
        charset="utf-8",
        headers={hdrs.CONTENT_DISPOSITION: 'attachment; filename="fleet.csv"'},
    )


@routes.get("/campaigns")
async def list_campaigns(services: Fleet, query: Paging) -> Page[Campaign]:
    """Oldest first, with their progress."""
    every = await asyncio.to_thread(services.campaigns.every)
    return Page[Campaign](items=every[query.offset :][: query.limit], total=len(every))


@routes.post("/campaigns")
async def create_campaign(services: Fleet, body: NewCampaign) -> Campaign:
    """Gives a project and task to backpacks, with one target between them."""
    return await asyncio.to_thread(services.campaigns.create, body)


@routes.patch("/campaigns/{campaign_id}")
async def change_campaign(services: Fleet, campaign_id: str, body: CampaignChange) -> Campaign:
    """Changes the target or the backpacks."""
    return await asyncio.to_thread(services.campaigns.change, campaign_id, body)
