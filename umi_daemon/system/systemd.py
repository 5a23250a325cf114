"""Tells systemd that the daemon is ready, and still alive. Does nothing outside a unit."""

import asyncio
import logging
import os
import socket

FEEDS_PER_TIMEOUT = 3
START_US = 15 * 60 * 1_000_000  # as in the unit

log = logging.getLogger(__name__)


def notify_ready() -> None:
    _notify(b"READY=1")
    _set_watchdog(_watchdog_us())


def notify_status(status: str) -> None:
    _notify(f"STATUS={status}".encode())


def notify_restarting() -> None:
    """To systemd it stays the same process, whose start may take longer than the watchdog waits."""
    _set_watchdog(_watchdog_us() and START_US)


def _set_watchdog(timeout_us: int) -> None:
    if timeout_us:
        _notify(b"WATCHDOG_USEC=%d" % timeout_us)


def _watchdog_us() -> int:
    return int(os.environ.get("WATCHDOG_USEC", 0))


async def feed_watchdog() -> None:
    """It shares the event loop, so a stuck loop has the daemon restarted."""
    timeout_us = _watchdog_us()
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
