"""A connection to the MQTT broker that is made again whenever it breaks."""

import asyncio
import logging
import ssl
from collections.abc import Awaitable, Callable, Coroutine
from uuid import uuid4

import aiomqtt
from aiomqtt.exceptions import MqttConnectError
from paho.mqtt.client import Client
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import BaseModel

from umi_daemon.model.config import MqttConfig, is_loopback
from umi_daemon.model.errors import InvalidInputError, UmiError

KEEPALIVE_S = 15  # the broker publishes a last will after one and a half of these
FIRST_RETRY_S = 1
LONGEST_RETRY_S = 10
WRONG_PASSWORD, NOT_AUTHORISED = 0x86, 0x87  # MQTT 5's reason codes
REFUSAL_REMEDY = "a backpack's mqtt.username must be its device_id, and the ledger's must be ledger"

log = logging.getLogger(__name__)


class RefusedError(aiomqtt.MqttError):
    """The broker's access rules keep this user from a topic."""


class Session(aiomqtt.Client):
    """One connection. aiomqtt takes any acknowledgement for success, even "not authorised", and
    has no public way to see which it was.
    """

    _refused = False

    async def send(self, topic: str, message: BaseModel, *, retain: bool = False) -> None:
        """Returns once the broker has the message."""
        await self.publish(topic, message.model_dump_json(), qos=1, retain=retain)
        _stop_if_cancelled()
        if self._refused:
            raise RefusedError(f"this user may not publish on {topic}; {REFUSAL_REMEDY}")

    async def listen_to(self, *topics: str) -> None:
        await self.subscribe([(topic, 1) for topic in topics])
        _stop_if_cancelled()

    def _on_publish(
        self, client: Client, userdata: object, mid: int, code: ReasonCode, properties: Properties
    ) -> None:
        self._refused |= code == NOT_AUTHORISED
        super()._on_publish(client, userdata, mid, code, properties)


class Broker:
    def __init__(
        self, config: MqttConfig, max_queued: int, will: aiomqtt.Will | None = None
    ) -> None:
        self._config = config
        self._tls = _tls_context(config)
        self._max_queued = max_queued
        self._will = will
        # Kept across reconnections, so that the broker closes the old connection, and publishes
        # its will, before the new status. Random, so that no other client can take it over.
        self._identifier = f"umi-{uuid4().hex[:19]}"
        self._retry_s = FIRST_RETRY_S
        self.problem: str | None = "Not connected yet"
        self.refuses = False  # the account, or its topics: trying again will not mend that

    async def stay_connected(self, on_connected: Callable[[Session], Awaitable[None]]) -> None:
        while True:
            try:
                async with self._connect() as session:
                    await on_connected(session)
            except (aiomqtt.MqttError, UmiError, OSError) as error:
                self._note(error)
            _stop_if_cancelled()
            await asyncio.sleep(self._retry_s)
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)

    def note_accepted(self) -> None:
        """Only a message that the broker has accepted shows that the connection is of any use."""
        if self.problem:
            log.info("Connected to the MQTT broker at %s", self._config.host)
        self.problem, self.refuses, self._retry_s = None, False, FIRST_RETRY_S

    def _note(self, error: Exception) -> None:
        problem = f"MQTT broker {self._config.host}:{self._config.port}: {error}"
        if problem != self.problem:
            log.warning("%s; trying again", problem)
        self.problem = problem
        self.refuses = isinstance(error, RefusedError) or (
            isinstance(error, MqttConnectError) and error.rc in (WRONG_PASSWORD, NOT_AUTHORISED)
        )

    def _connect(self) -> Session:
        config = self._config
        return Session(
            config.host,
            config.port,
            username=config.username,
            password=config.password.get_secret_value() if config.password else None,
            identifier=self._identifier,
            protocol=aiomqtt.ProtocolVersion.V5,  # earlier ones cannot report a refused message
            tls_context=self._tls,
            will=self._will,
            keepalive=KEEPALIVE_S,
            max_queued_incoming_messages=self._max_queued,
        )


async def run_together(*loops: Coroutine[None, None, None]) -> None:
    """Runs them until one fails.

    Not a TaskGroup: in Python 3.11 a failure there leaves its parent marked as cancelled.
    """
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


def _stop_if_cancelled() -> None:
    """aiomqtt loses a cancellation that meets an acknowledgement, or an error while closing."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


def _tls_context(config: MqttConfig) -> ssl.SSLContext | None:
    if config.password and config.username is None:
        raise InvalidInputError("invalid_config", "mqtt.password: needs mqtt.username")
    if config.key_file and not config.cert_file:
        raise InvalidInputError("invalid_config", "mqtt.key_file: needs mqtt.cert_file")
    if not config.tls:
        if config.ca_file or config.ca_certificate or config.cert_file:
            raise InvalidInputError("invalid_config", "mqtt.tls: must be true to use certificates")
        chosen = "tls" in config.model_fields_set
        if config.password and not (chosen or is_loopback(config.host)):
            remedy = "set it to true, or to false to send mqtt.password unencrypted"
            raise InvalidInputError("invalid_config", f"mqtt.tls: {remedy}")
        return None
    reading = f"mqtt.ca_file: {config.ca_file}" if config.ca_file else "mqtt.ca_certificate"
    try:
        context = ssl.create_default_context(cafile=config.ca_file, cadata=config.ca_certificate)
        if config.cert_file:
            reading = f"mqtt.cert_file and key_file: {config.cert_file}"
            context.load_cert_chain(config.cert_file, config.key_file, password="")
    except OSError as error:
        raise InvalidInputError("invalid_config", f"{reading}: {error.strerror}") from None
    return context
