"""Tells systemd that the daemon is ready, and still alive. Does nothing outside a unit."""

import asyncio
import logging
import os
import socket

FEEDS_PER_TIMEOUT = 3

log = logging.getLogger(__name__)


def notify_ready() -> None:
    _notify(b"READY=1")


async def feed_watchdog() -> None:
    """It shares the event loop, so a stuck loop has the daemon restarted."""
    timeout_us = int(os.environ.get("WATCHDOG_USEC", 0))
    while timeout_us:
        _notify(b"WATCHDOG=1")
        await asyncio.sleep(timeout_us / 1e6 / FEEDS_PER_TIMEOUT)


def _notify(message: bytes) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):  # the abstract namespace
        address = "\0" + address[1:]
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(message, socket.MSG_DONTWAIT, address)
    except OSError as error:
        log.warning("cannot notify systemd: %s", error)
