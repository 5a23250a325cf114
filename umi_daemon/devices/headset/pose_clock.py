"""The clock that stamps a headset's poses.

Arrivals give its drift and its steps, but include the link's shortest delay. An app that echoes
our probes reveals that delay too: it stamped the echo after we sent, and before we received.

A probe makes the stock app write two log lines and parse JSON, partly on the thread that draws and
takes poses. Only quick echoes are of use, so probing rests after each one. A cable then gets
few probes, and a link that is busy or has changed gets as many as it takes.
"""

from collections import deque
from typing import Literal, NamedTuple

from umi_daemon.devices.clock import Envelope
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS

PROBES_KEPT = 40  # so many are sent without a rest, on connecting and after a step of the clock
QUICK_NS = MILLISECOND_NS  # beyond the shortest round trip that is kept
REST_NS = 5 * SECOND_NS
RECENT_NS = 12 * SECOND_NS  # an older echo would bring in the error of the drift
PROBE_PATIENCE_NS = 5 * SECOND_NS  # echoes carry no id, so only one probe is in flight
TRIES = 3  # an app that ignores so many in a row is seldom asked again
SELDOM_NS = 60 * SECOND_NS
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
        self._probe_ns: int | None = None  # of the last one sent
        self._ignored = 0

    @property
    def method(self) -> Literal["echo", "arrival"] | None:
        if self._envelope.newest_ns is None:
            return None
        return "echo" if self._echoes else "arrival"

    def observe(self, device_ns: int, arrival_ns: int) -> int:
        """Returns the `estimate` for this stamp, now that it is known."""
        restarts = self._envelope.restarts
        soonest_ns = self._envelope.observe(device_ns, arrival_ns)
        if self._envelope.restarts != restarts:
            self._echoes.clear()
            self.delay_ns = 0
        return soonest_ns - self.delay_ns

    def estimate(self, device_ns: int) -> int:
        return self._envelope.estimate(device_ns) - self.delay_ns

    def begin_probe(self, now_ns: int) -> bool:
        """Whether to send a probe now."""
        if self.method is None:
            return False
        if self._probe_ns is not None and now_ns - self._probe_ns < self._interval_ns():
            return False
        self._probe_ns = now_ns
        self._ignored += 1  # until it is answered
        return True

    def _interval_ns(self) -> int:
        if self._ignored:
            return PROBE_PATIENCE_NS if self._ignored < TRIES else SELDOM_NS
        if len(self._echoes) < PROBES_KEPT:
            return 0
        quick = self._echoes[-1].round_trip_ns <= min(self._echoes).round_trip_ns + QUICK_NS
        return REST_NS if quick else 0

    def receive_echo(self, stamp_ms: int, arrival_ns: int) -> None:
        if (sent_ns := self._probe_ns) is None or not self._ignored:
            return
        self._ignored = 0
        device_ns = stamp_ms * MILLISECOND_NS + MILLISECOND_NS // 2  # the stamp is rounded down
        # An echo that we read late could have been here as soon as the quickest pose.
        round_trip_ns = min(arrival_ns, self._envelope.estimate(device_ns)) - sent_ns
        if -MILLISECOND_NS < round_trip_ns < MAX_ROUND_TRIP_NS:
            self._echoes.append(_Echo(round_trip_ns, device_ns, sent_ns + round_trip_ns // 2))
        recent = (echo for echo in self._echoes if device_ns - echo.device_ns < RECENT_NS)
        if best := min(recent, default=None):
            self.delay_ns = max(0, self._envelope.estimate(best.device_ns) - best.host_ns)
