"""`umi fleet`: the ledger, its link to the broker, and its page."""

import asyncio
import logging
import signal
from contextlib import closing

from pydantic import Field

from umi_daemon.fleet.ledger.campaigns import Campaigns
from umi_daemon.fleet.ledger.coordinator import Coordinator
from umi_daemon.fleet.ledger.ledger import Ledger
from umi_daemon.model.base import Model
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import FilePath, HttpConfig, MqttConfig
from umi_daemon.model.logs import logging_to
from umi_daemon.web.console import add_console
from umi_daemon.web.fleet.routes import routes
from umi_daemon.web.server import build_application, serving

log = logging.getLogger(__name__)


class FleetConfig(Model):
    data_dir: FilePath = Field(description="The folder of the ledger's database and log")
    http: HttpConfig = Field(default=HttpConfig(), description="Where the fleet's page listens")
    mqtt: MqttConfig = Field(description="The broker, and the ledger's account there")


def serve(config: FleetConfig) -> None:
    """Runs until SIGTERM or Ctrl-C."""
    with closing(Ledger(config.data_dir)) as ledger, logging_to(config.data_dir):
        asyncio.run(_serve(config, ledger))


async def _serve(config: FleetConfig, ledger: Ledger) -> None:
    clock = Clock()
    coordinator = Coordinator(config.mqtt, ledger, clock)
    campaigns, broker = Campaigns(ledger), coordinator.broker
    parts = {"ledger": ledger, "campaigns": campaigns, "broker": broker, "clock": clock}
    application = build_application(routes, parts, config.http, config.data_dir, clock)
    add_console(application, page="fleet.html")
    async with serving(application, config.http) as url, asyncio.TaskGroup() as tasks:
        coordinating = tasks.create_task(coordinator.run())
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, coordinating.cancel)
        log.info("Serving on %s", url)
