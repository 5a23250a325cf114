"""Asks the machine's own services, over the system's D-Bus. Polkit decides what is allowed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from dbus_fast import BusType, DBusError, Message, MessageFlag, MessageType, unpack_variants
from dbus_fast.aio import MessageBus

ANSWER_S = 25  # D-Bus's custom
BROKEN = (OSError, EOFError, ValueError, DBusError)  # what a connection raises


class BusError(Exception):
    """The service is absent, refuses, or does not answer."""

    def __init__(self, reason: str, name: str = "") -> None:
        super().__init__(reason)
        self.name = name  # of the error that was the answer, if there was one


@dataclass(frozen=True)
class Service:
    name: str
    path: str
    interface: str


BUS = Service("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
SYSTEMD = Service(
    "org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"
)


@asynccontextmanager
async def system_bus(timeout_s: float = ANSWER_S) -> AsyncIterator[MessageBus]:
    """Whatever goes wrong within the block is a `BusError`."""
    try:
        async with asyncio.timeout(timeout_s):
            bus = await MessageBus(bus_type=BusType.SYSTEM).connect()
            try:
                yield bus
            finally:
                bus.disconnect()
    except BROKEN as error:
        raise BusError(str(error) or "no answer") from error


async def call(
    bus: MessageBus,
    service: Service,
    method: str,
    signature: str = "",
    *arguments: object,
    starts_it: bool = True,
) -> list[Any]:
    address = (service.name, service.path, service.interface, method)
    flags = MessageFlag.NONE if starts_it else MessageFlag.NO_AUTOSTART
    reply = await bus.call(Message(*address, flags=flags, signature=signature, body=[*arguments]))
    if reply.message_type is MessageType.ERROR:
        name = str(reply.error_name)
        raise BusError(reply.body[0] if reply.body else name, name)
    return list(unpack_variants(reply.body))


async def read(bus: MessageBus, service: Service, name: str) -> Any:
    properties = Service(service.name, service.path, "org.freedesktop.DBus.Properties")
    (value,) = await call(bus, properties, "Get", "ss", service.interface, name)
    return value


async def start_unit(name: str, timeout_s: float = ANSWER_S) -> bool:
    """Waits until it has started, or a oneshot has ended, and says whether that went well."""
    ended: asyncio.Queue[list[Any]] = asyncio.Queue()

    def hear(message: Message) -> None:
        if (message.interface, message.member) == (SYSTEMD.interface, "JobRemoved"):
            ended.put_nowait(message.body)

    async with system_bus(timeout_s) as bus:
        bus.add_message_handler(hear)
        rule = f"type='signal',sender='{SYSTEMD.name}',member='JobRemoved'"
        await call(bus, BUS, "AddMatch", "s", rule)
        await call(bus, SYSTEMD, "Subscribe")
        (started,) = await call(bus, SYSTEMD, "StartUnit", "ss", name, "replace")
        while True:
            _, job, _, result = await ended.get()
            if job == started:
                return bool(result == "done")
