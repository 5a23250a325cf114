"""The Wi-Fi networks in sight. A radio forgets them as the hotspot, and mostly cannot scan then."""

from collections.abc import Iterable, Iterator

from umi_daemon.system.network.record import SeenWifi
from umi_daemon.system.network.view import Device, Sighting

MAX_STORED = 100


class Sightings:
    def __init__(self, own: bytes, stored: Iterable[SeenWifi]) -> None:
        self._own = own  # the hotspot's name, which a second radio sees
        self._seen = tuple(Sighting(**dict(each)) for each in stored)
        self._blind_scan: int | None = None  # the last one before the radio stopped being it

    def __iter__(self) -> Iterator[Sighting]:
        return iter(self._seen)

    def __bool__(self) -> bool:
        return bool(self._seen)

    def to_store(self) -> tuple[SeenWifi, ...]:
        """For the next run of the daemon, which may find the hotspot up."""
        strongest = sorted(self._seen, key=lambda each: -each.signal_percent)[:MAX_STORED]
        return tuple(SeenWifi(**vars(each)) for each in strongest)

    def note(self, radio: Device) -> None:
        """What was seen earlier stays until the radio has had a free look."""
        if radio.is_hotspot:
            self._blind_scan = radio.last_scan
        seen = [each for each in radio.sightings if each.ssid != self._own]
        if radio.last_scan == self._blind_scan:
            names = {each.ssid for each in seen}
            seen += (each for each in self._seen if each.ssid not in names)
        self._seen = tuple(seen)
