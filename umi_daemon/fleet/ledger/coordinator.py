"""The ledger's side of the broker: it hears every backpack, and tells each what to work on."""

import asyncio
import logging
import re

import aiomqtt

from umi_daemon.fleet.broker import Broker, Session, run_together
from umi_daemon.fleet.ledger.campaigns import Campaigns
from umi_daemon.fleet.ledger.ledger import Ledger
from umi_daemon.fleet.protocol import (
    MAX_REPORT_BYTES,
    Assignments,
    EpisodeReport,
    Resend,
    StatusReport,
    Topic,
    parse,
)
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import MqttConfig

MAX_QUEUED = 20_000  # beyond this messages are dropped, and events are asked for again
BATCH = 2000
ASSIGNING_S = 0.5
REPORT_TOPIC = re.compile(r"umi/([A-Za-z0-9][A-Za-z0-9_.-]{0,63})/(status|episodes)")
NO_BACKPACK = "-"  # which no device id can be
NOTHING_OPEN = Assignments(open=[])

log = logging.getLogger(__name__)


class Coordinator:
    def __init__(self, config: MqttConfig, ledger: Ledger, clock: Clock) -> None:
        self._clock = clock
        self.broker = Broker(config, MAX_QUEUED)
        self._ledger = ledger

    async def run(self) -> None:
        await self.broker.stay_connected(self._on_connected)

    async def _on_connected(self, session: Session) -> None:
        # A broker lets anyone subscribe, and then withholds what that user may not read.
        await session.send(Topic.RESEND.of(NO_BACKPACK), Resend(stream="none", after=0))
        self.broker.note_accepted()
        await session.listen_to(Topic.EPISODES.of("+"), Topic.STATUS.of("+"))
        await run_together(self._receive(session), self._assign(session))

    async def _receive(self, session: Session) -> None:
        async for first in session.messages:
            waiting = min(len(session.messages), BATCH)
            batch = [first, *[await anext(session.messages) for _ in range(waiting)]]
            reports = filter(None, map(_report, batch))  # lazily, so parsed off the loop
            requests = await asyncio.to_thread(self._ledger.receive, reports, self._clock.wall_s())
            for device, request in requests.items():
                await session.send(Topic.RESEND.of(device), request)

    async def _assign(self, session: Session) -> None:
        """Assignments are retained, so a backpack that was away gets the latest on its return."""
        published: dict[str, Assignments] = {}
        while True:
            for device, assigned in (await asyncio.to_thread(self._changed, published)).items():
                await session.send(Topic.ASSIGNMENTS.of(device), assigned, retain=True)
                published[device] = assigned
            await asyncio.sleep(ASSIGNING_S)

    def _changed(self, published: dict[str, Assignments]) -> dict[str, Assignments]:
        wanted = dict.fromkeys(published, NOTHING_OPEN) | Campaigns(self._ledger).assignments()
        return {device: now for device, now in wanted.items() if now != published.get(device)}


def _report(message: aiomqtt.Message) -> tuple[str, EpisodeReport | StatusReport] | None:
    topic = message.topic.value
    if not (match := REPORT_TOPIC.fullmatch(topic)):
        log.warning("Dropped a message on %.100r: not a device id", topic)
        return None
    model = StatusReport if match[2] == Topic.STATUS else EpisodeReport
    report = parse(topic, message.payload, model, MAX_REPORT_BYTES)
    return (match[1], report) if isinstance(report, EpisodeReport | StatusReport) else None
