"""The fleet page's API."""

import asyncio
from datetime import date

from aiohttp import hdrs, web

from umi_daemon.catalog.models import Page
from umi_daemon.fleet.broker import Broker
from umi_daemon.fleet.ledger.campaigns import Campaign, CampaignChange, Campaigns, NewCampaign
from umi_daemon.fleet.ledger.ledger import KnownBackpack, Ledger, Totals
from umi_daemon.fleet.ledger.spreadsheet import as_csv
from umi_daemon.model.base import Model
from umi_daemon.model.clock import Clock
from umi_daemon.web.api import Paging, Routes

routes = Routes()


class Period(Model):
    since: date | None = None


class BrokerStatus(Model):
    problem: str | None


@routes.get("/broker")
async def broker_status(broker: Broker) -> BrokerStatus:
    """Why the ledger does not hear the fleet, if it does not."""
    return BrokerStatus(problem=broker.problem)


@routes.get("/backpacks")
async def list_backpacks(ledger: Ledger, clock: Clock, query: Paging) -> Page[KnownBackpack]:
    """Every backpack ever heard of, by id."""
    return await asyncio.to_thread(ledger.backpacks, clock.wall_s(), query.limit, query.offset)


@routes.get("/totals")
async def totals(ledger: Ledger, query: Period) -> Totals:
    """Episodes and hours by task, operator, backpack and day."""
    return await asyncio.to_thread(ledger.totals, query.since)


@routes.get("/totals.csv")
async def totals_csv(ledger: Ledger, query: Period) -> web.Response:
    """One row for each day, backpack, operator and task."""
    return web.Response(
        body=await asyncio.to_thread(as_csv, ledger, query.since),
        content_type="text/csv",
        charset="utf-8",
        headers={hdrs.CONTENT_DISPOSITION: 'attachment; filename="fleet.csv"'},
    )


@routes.get("/campaigns")
async def list_campaigns(campaigns: Campaigns, query: Paging) -> Page[Campaign]:
    """Oldest first, with their progress."""
    return Page[Campaign].of(await asyncio.to_thread(campaigns.every), query.limit, query.offset)


@routes.post("/campaigns")
async def create_campaign(campaigns: Campaigns, body: NewCampaign) -> Campaign:
    """Gives a project and task to backpacks, with one target between them."""
    return await asyncio.to_thread(campaigns.create, body)


@routes.patch("/campaigns/{campaign_id}")
async def change_campaign(campaigns: Campaigns, campaign_id: str, body: CampaignChange) -> Campaign:
    """Changes the target or the backpacks."""
    return await asyncio.to_thread(campaigns.change, campaign_id, body)
