"""What a dataset can be made for, so that a form offers only what the daemon accepts."""

from pydantic import Field

from umi_daemon.catalog.models import Page
from umi_daemon.export.plan.formats import Codec, ExportFormat
from umi_daemon.export.plan.trainers import TRAINERS, TrainerChoices
from umi_daemon.model.base import Model
from umi_daemon.model.settings import Trainer
from umi_daemon.model.slots import CAMERA_GROUPS, Size
from umi_daemon.web.api import Paging, Routes

routes = Routes()


class TrainerOffer(Model):
    trainer: Trainer | None = Field(description="Null for the full dataset")
    formats: list[ExportFormat] = Field(description="That it takes. The first is its default")
    codecs: list[Codec] = Field(description="Likewise")
    cameras: list[str] | None = Field(
        description="The slots that it keeps by default, or null for all. Of a robot it keeps all"
    )
    size: Size | None = Field(description="Of its pictures by default, or null for their own")
    centred: bool = Field(description="A view is cropped to the shape of a size, not stretched")
    takes_robots: bool


@routes.get("/trainers")
async def list_trainers(query: Paging) -> Page[TrainerOffer]:
    """The formats, codecs and defaults of the full dataset and of each trainer's."""
    offers = [_offer(trainer, choices) for trainer, choices in TRAINERS.items()]
    return Page[TrainerOffer].of(offers, query.limit, query.offset)


def _offer(trainer: Trainer | None, choices: TrainerChoices) -> TrainerOffer:
    return TrainerOffer(
        trainer=trainer,
        formats=list(choices.formats),
        codecs=list(choices.codecs),
        cameras=[slot for group in choices.cameras for slot in CAMERA_GROUPS[group]] or None,
        size=choices.size,
        centred=choices.centred,
        takes_robots=choices.takes_robots,
    )
