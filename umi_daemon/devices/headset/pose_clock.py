"""The clock that stamps a headset's poses.

Arrivals give its drift and its steps, but include the link's shortest delay. An app that echoes
our probes reveals that delay too: it stamped the echo after we sent, and before we received.
"""

from collections import deque
from typing import Literal, NamedTuple

from umi_daemon.devices.clock import Envelope
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS

PROBES_KEPT = 40
PROBE_PATIENCE_NS = 5 * SECOND_NS  # echoes carry no id, so only one probe is in flight
MAX_ROUND_TRIP_NS = 30 * MILLISECOND_NS  # beyond this, arrivals alone are the better guess


class _Echo(NamedTuple):
    round_trip_ns: int
    device_ns: int
    host_ns: int


class PoseClock:
    def __init__(self) -> None:
        self.delay_ns = 0
        self._envelope = Envelope()
        self._echoes: deque[_Echo] = deque(maxlen=PROBES_KEPT)
        self._probe_ns: int | None = None

    @property
    def method(self) -> Literal["echo", "arrival"] | None:
        if self._envelope.newest_ns is None:
            return None
        return "echo" if self._echoes else "arrival"

    def observe(self, device_ns: int, arrival_ns: int) -> None:
        restarts = self._envelope.restarts
        self._envelope.observe(device_ns, arrival_ns)
        if self._envelope.restarts != restarts:
            self._echoes.clear()
            self.delay_ns = 0

    def estimate(self, device_ns: int) -> int:
        return self._envelope.estimate(device_ns) - self.delay_ns

    def begin_probe(self, now_ns: int) -> bool:
        """Whether to send a probe now."""
        in_flight = self._probe_ns is not None and now_ns - self._probe_ns < PROBE_PATIENCE_NS
        if in_flight or self.method is None:
            return False
        self._probe_ns = now_ns
        return True

    def receive_echo(self, stamp_ms: int, arrival_ns: int) -> None:
        sent_ns, self._probe_ns = self._probe_ns, None
        if sent_ns is None:
            return
        device_ns = stamp_ms * MILLISECOND_NS + MILLISECOND_NS // 2  # the stamp is rounded down
        # An echo that we read late could have been here as soon as the quickest pose.
        round_trip_ns = min(arrival_ns, self._envelope.estimate(device_ns)) - sent_ns
        if -MILLISECOND_NS < round_trip_ns < MAX_ROUND_TRIP_NS:
            self._echoes.append(_Echo(round_trip_ns, device_ns, sent_ns + round_trip_ns // 2))
        if best := min(self._echoes, default=None):
            self.delay_ns = max(0, self._envelope.estimate(best.device_ns) - best.host_ns)
