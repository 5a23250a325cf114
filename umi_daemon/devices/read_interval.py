"""Waking up costs more than handling a sample does, so all fast streams are read at one instant.

Only a stream with stamps may wait for that, as any other is dated by its arrival.
"""

import asyncio

from umi_daemon.model.clock import Clock

# Out of step with every device's rate, so that some samples are read fresh: those set the clocks.
READ_INTERVAL_S = 0.0237


def until_next_read_s(clock: Clock) -> float:
    return READ_INTERVAL_S - clock.now_s() % READ_INTERVAL_S


async def pause_until_next_read(transport: asyncio.BaseTransport | None, clock: Clock) -> None:
    if isinstance(transport, asyncio.ReadTransport) and not transport.is_closing():
        transport.pause_reading()
        await asyncio.sleep(until_next_read_s(clock))
        if not transport.is_closing():
            transport.resume_reading()
