"""Waking up costs more than handling a sample does, so all fast streams are read at one instant.

Only a stream with stamps may wait for that, as any other is dated by its arrival.
"""

import asyncio

from umi_daemon.model.clock import Clock

# Out of step with every device's rate, so that some samples are read fresh: those set the clocks.
READ_INTERVAL_S = 0.0237
# A new connection is read often. Its clock would else begin late, and the correction of that
# would shorten a step between two samples of a take.
FIRST_INTERVAL_S = 0.0013
NEW_FOR_S = 0.3


class ReadTimer:
    """When to read one connection next."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._new_until_s = clock.now_s() + NEW_FOR_S

    def wait_s(self) -> float:
        now_s = self._clock.now_s()
        interval_s = FIRST_INTERVAL_S if now_s < self._new_until_s else READ_INTERVAL_S
        return interval_s - now_s % interval_s

    async def pause(self, transport: asyncio.BaseTransport | None) -> None:
        if isinstance(transport, asyncio.ReadTransport) and not transport.is_closing():
            transport.pause_reading()
            await asyncio.sleep(self.wait_s())
            if not transport.is_closing():
                transport.resume_reading()
