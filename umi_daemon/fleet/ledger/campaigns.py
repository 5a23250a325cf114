"""Campaigns: one project and task, given to several backpacks with one target between them."""

from typing import Annotated, ClassVar
from uuid import uuid4

from pydantic import AfterValidator, Field
from sqlalchemy import Connection, select

from umi_daemon.catalog.models import Patch, TargetEpisodes
from umi_daemon.catalog.sqlite import upsert
from umi_daemon.fleet.ledger import schema, tallies
from umi_daemon.fleet.ledger.ledger import Ledger
from umi_daemon.fleet.protocol import MAX_ASSIGNMENTS, Assignment, Assignments, CampaignTerms
from umi_daemon.model.base import Identifier
from umi_daemon.model.errors import ConflictError, NotFoundError
from umi_daemon.model.text import Text

MAX_BACKPACKS = 5000

Devices = Annotated[
    list[Identifier], Field(max_length=MAX_BACKPACKS), AfterValidator(lambda ids: sorted(set(ids)))
]


class NewCampaign(CampaignTerms):
    devices: Devices


class CampaignChange(Patch):
    target_episodes: TargetEpisodes | None = None
    devices: Devices | None = None

    never_null: ClassVar = {"target_episodes", "devices"}


class Campaign(NewCampaign):
    id: Identifier
    accepted: int = 0
    met: bool = False


class Campaigns:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def every(self) -> list[Campaign]:
        """Oldest first, with their progress."""
        with self._ledger.reading() as connection:
            return _every(connection)

    def create(self, new: NewCampaign) -> Campaign:
        with self._ledger.writing() as connection:
            existing = _every(connection)
            if (new.project.name, new.task) in {(c.project.name, c.task) for c in existing}:
                message = Text("task: {name} already has a campaign for {task}")
                raise ConflictError(
                    "name_taken", message.format(name=new.project.name, task=new.task)
                )
            return _write(connection, len(existing), Campaign(**dict(new), id=uuid4().hex[:12]))

    def change(self, campaign_id: str, change: CampaignChange) -> Campaign:
        with self._ledger.writing() as connection:
            for position, campaign in enumerate(_every(connection)):
                if campaign.id == campaign_id:
                    return _write(connection, position, campaign.model_copy(update=change.updates))
        message = Text("There is no campaign {campaign_id!r}", campaign_id=campaign_id)
        raise NotFoundError("campaign_not_found", message)

    def assignments(self) -> dict[str, Assignments]:
        """What each backpack that was ever heard of, or that a campaign names, is to work on."""
        with self._ledger.reading() as connection:
            known = connection.scalars(select(schema.backpacks.c.id))
            open_to: dict[str, list[Assignment]] = {device: [] for device in known}
            campaigns = _every(connection)
        for campaign in campaigns:
            terms = Assignment(**{key: getattr(campaign, key) for key in Assignment.model_fields})
            for device in campaign.devices:
                open_to.setdefault(device, []).extend([] if campaign.met else [terms])
        return {device: Assignments(open=own[:MAX_ASSIGNMENTS]) for device, own in open_to.items()}


def _every(connection: Connection) -> list[Campaign]:
    accepted = {t.key: t.accepted for t in tallies.by(connection, tallies.Dimension.CAMPAIGN)}
    column = schema.campaigns.c
    documents = connection.scalars(select(column.document).order_by(column.position))
    stored = map(Campaign.model_validate_json, documents)
    return [_with_progress(campaign, accepted.get(campaign.id, 0)) for campaign in stored]


def _with_progress(campaign: Campaign, accepted: int) -> Campaign:
    progress = {"accepted": accepted, "met": accepted >= campaign.target_episodes}
    return campaign.model_copy(update=progress)


def _write(connection: Connection, position: int, campaign: Campaign) -> Campaign:
    document = campaign.model_dump_json(exclude={"accepted", "met"})
    upsert(connection, schema.campaigns, [{"position": position, "document": document}])
    return _with_progress(campaign, campaign.accepted)
