"""The backpack's side of the fleet: it reports, and follows assignments if it is allowed to.

Recording never waits for this. Events go out in order, and the status says how far they have gone,
so that the ledger notices what it missed and asks for it again.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version

import aiomqtt

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Stream
from umi_daemon.control.notices import Notice
from umi_daemon.fleet.agent import assignments
from umi_daemon.fleet.broker import Broker, Session, run_together
from umi_daemon.fleet.protocol import (
    HEARTBEAT_S,
    MAX_REQUEST_BYTES,
    Assignments,
    Condition,
    EpisodeReport,
    Resend,
    StatusReport,
    Topic,
    parse,
)
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import MqttConfig
from umi_daemon.model.text import Text

TICK_S = 0.5
EVENTS_PER_TICK = 100  # so that a backlog spares the recorder, the Wi-Fi and the ledger
MAX_QUEUED_REQUESTS = 16
OFFLINE_REPORT_S = 1
REFUSED_CODE = "fleet_refused"
REFUSED = Text(
    "The fleet gets nothing from this backpack: the broker refuses the user “{user}” for the "
    "device “{device}”. Set mqtt.username and device_id to the same name, and check mqtt.password."
)


class Agent:
    def __init__(
        self,
        config: MqttConfig,
        device_id: str,
        catalog: Catalog,
        condition: Callable[[], Condition],
        clock: Clock,
    ) -> None:
        self._clock = clock
        self._device_id = device_id
        self._username = config.username
        self._catalog = catalog
        self._condition = condition
        self._offline = StatusReport(
            online=False,
            state="offline",
            version=version("umi-daemon"),
            accepts_assignments=config.accept_assignments,
        )
        will = aiomqtt.Will(self._topic(Topic.STATUS), self._offline.model_dump_json(), 1, True)
        self._broker = Broker(config, MAX_QUEUED_REQUESTS, will)
        self._stream: Stream = catalog.outbox.stream()
        self._position = self._stream.sent  # the next event follows this one
        self._rewind_to: int | None = None
        self._may_have_events = True
        catalog.on_change(lambda _: self._expect_events())

    async def run(self) -> None:
        await self._broker.stay_connected(self._on_connected)

    def problem(self) -> str | None:
        return self._broker.problem

    def warnings(self) -> list[Notice]:
        """A broker that is out of reach is no fault: a backpack often works away from the Wi-Fi."""
        text = REFUSED.format(user=self._username or "", device=self._device_id)
        return [Notice(code=REFUSED_CODE, message=text)] if self._broker.refuses else []

    def _expect_events(self) -> None:
        self._may_have_events = True

    def _topic(self, topic: Topic) -> str:
        return topic.of(self._device_id)

    async def _on_connected(self, session: Session) -> None:
        self._expect_events()
        await session.listen_to(self._topic(Topic.RESEND))
        if self._offline.accepts_assignments:
            await session.listen_to(self._topic(Topic.ASSIGNMENTS))
        try:
            await run_together(self._report(session), self._listen(session))
        finally:
            # A clean disconnection makes the broker forget the will.
            with suppress(aiomqtt.MqttError, TimeoutError):
                async with asyncio.timeout(OFFLINE_REPORT_S):
                    await session.send(self._topic(Topic.STATUS), self._offline, retain=True)

    async def _report(self, session: Session) -> None:
        published, published_s = None, 0.0
        while True:
            await self._send_events(session)
            fresh = {**dict(self._condition()), "online": True, "stream": self._stream}
            status = self._offline.model_copy(update=fresh)
            if status != published or self._clock.now_s() - published_s >= HEARTBEAT_S:
                await session.send(self._topic(Topic.STATUS), status, retain=True)
                self._broker.note_accepted()
                published, published_s = status, self._clock.now_s()
            await asyncio.sleep(TICK_S)

    async def _send_events(self, session: Session) -> None:
        if self._rewind_to is not None:
            self._position, self._rewind_to = min(self._position, self._rewind_to), None
        elif not self._may_have_events:
            return
        self._may_have_events = False
        outbox, stream = self._catalog.outbox, self._stream
        waiting = await asyncio.to_thread(outbox.after, self._position, EVENTS_PER_TICK)
        for sequence, facts in waiting.items():
            place = {"folder": stream.folder, "stream": stream.id, "sequence": sequence}
            event = EpisodeReport(**dict(facts) | place)
            await session.send(self._topic(Topic.EPISODES), event)
            self._position = sequence
            self._expect_events()
        if self._position > stream.sent:
            await asyncio.to_thread(outbox.mark_sent, self._position)
            self._stream = stream.model_copy(update={"sent": self._position})

    async def _listen(self, session: Session) -> None:
        async for message in session.messages:
            topic, payload = message.topic.value, message.payload
            if topic == self._topic(Topic.RESEND):
                resend = parse(topic, payload, Resend, MAX_REQUEST_BYTES)
                if resend and resend.stream == self._stream.id:
                    self._rewind_to = resend.after
            elif self._offline.accepts_assignments and (
                assigned := parse(topic, payload, Assignments, MAX_REQUEST_BYTES)
            ):
                await asyncio.to_thread(assignments.follow, self._catalog, assigned)
