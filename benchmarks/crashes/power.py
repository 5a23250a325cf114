"""A crash in which the data disk and a folder destination lose power at the same instant."""

from collections.abc import Callable
from pathlib import Path

from tests.support.power import Power


class PowerCut(Power):
    name = "power cuts"
    reason = "power_lost"

    def __init__(self, scratch: Path, seed: int = 0) -> None:
        self.data_dir, self.destination_dir = scratch / "data", scratch / "destination"
        super().__init__(scratch, [self.data_dir, self.destination_dir], seed)

    def strike(self, kill: Callable[[], None]) -> None:
        self.cut(kill)

    def recover(self) -> None:
        self.restore()
