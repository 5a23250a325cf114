"""From a bridge's monotonic clock to ours, by one offset for all that it sends.

The quickest batch tells the offset. Unlike a device's, this clock is never set, so batches that
come late, however steadily, lift the offset no faster than two clocks can drift.
"""

from collections.abc import Hashable

from umi_daemon.devices.clock import following

MAX_DRIFT = 200e-6  # two crystals, each within 100 ppm
MAX_SOURCES = 512  # more parts and cameras than a take can have


class BridgeClock:
    def __init__(self, sent_ns: int, arrival_ns: int) -> None:
        self._offset_ns = arrival_ns - sent_ns
        self._sent_ns, self._arrival_ns = sent_ns, arrival_ns
        self._dated: dict[Hashable, tuple[int, int]] = {}  # each source's last, on both clocks

    def observe(self, sent_ns: int, arrival_ns: int) -> None:
        seen_ns = arrival_ns - sent_ns
        drifted_ns = self._offset_ns + round(MAX_DRIFT * (sent_ns - self._sent_ns))
        # A batch is sent after the last one has arrived. If it seems not to be, its computer slept.
        slept = sent_ns + drifted_ns < self._arrival_ns
        self._offset_ns = seen_ns if slept else min(drifted_ns, seen_ns)
        self._sent_ns, self._arrival_ns = sent_ns, arrival_ns

    def to_ours(self, time_ns: int) -> int:
        """Nothing in a batch happened after it was sent."""
        return min(time_ns, self._sent_ns) + self._offset_ns

    def date(self, source: Hashable, time_ns: int) -> int:
        """Capture times of one camera or part. They rise, and do not bunch up at a correction."""
        capture_ns = self.to_ours(time_ns)
        if last := self._dated.get(source):
            capture_ns = following(last[1], time_ns - last[0], capture_ns, self._arrival_ns)
        elif len(self._dated) >= MAX_SOURCES:
            del self._dated[next(iter(self._dated))]
        self._dated[source] = (time_ns, capture_ns)
        return capture_ns
