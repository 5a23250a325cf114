"""What really happened, for comparing with what was recorded. Times are on `CLOCK_MONOTONIC`."""

from collections import defaultdict, deque

from umi_daemon.model.base import SECOND_NS

# Short enough that no badge number comes twice, even at the highest rate factor.
REMEMBERED_NS = 120 * SECOND_NS

# Each kind of entry has a stream per slot, body or side. An entry is `true_ns` and these fields.
FIELDS = {
    "frames": ("number", "crc32", "sent_ns"),
    "poses": ("position", "orientation"),
    "openings": ("opening",),
    "presses": ("gesture",),
    "leds": ("led",),
}


class Truth:
    def __init__(self) -> None:
        self._streams: dict[tuple[str, str], deque[tuple[int, tuple[object, ...]]]]
        self._streams = defaultdict(deque)

    def note(self, kind: str, stream: str, true_ns: int, *values: object) -> None:
        entries = self._streams[kind, stream]
        entries.append((true_ns, values))
        while entries[0][0] < true_ns - REMEMBERED_NS:
            entries.popleft()

    def since(self, since_ns: int) -> dict[str, dict[str, list[dict[str, object]]]]:
        report: dict[str, dict[str, list[dict[str, object]]]] = {kind: {} for kind in FIELDS}
        for (kind, stream), entries in self._streams.items():
            report[kind][stream] = [
                dict(zip(FIELDS[kind], values, strict=True), true_ns=true_ns)
                for true_ns, values in entries
                if true_ns >= since_ns
            ]
        return report
