"""Archived takes that were fetched and gave the dataset no row, as when an arm cannot follow them.

Each has a file in the cursor folder, with a digest of all that decided so. Losing it costs a fetch.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.upload.batch_planner import BatchPlanner
from umi_daemon.upload.order import Take


class Fruitless:
    def __init__(self, cursor: Path, planner: BatchPlanner) -> None:
        self._folder = cursor / "fruitless"
        self._planner = planner

    def note(self, take: Take) -> None:
        if digest := self._digest(take):
            with suppress(OSError):
                self._folder.mkdir(exist_ok=True)
                (self._folder / take.id).write_bytes(digest)

    def __contains__(self, take: Take) -> bool:
        with suppress(OSError):
            return (self._folder / take.id).read_bytes() == self._digest(take)
        return False

    def _digest(self, take: Take) -> bytes | None:
        with suppress(InvalidInputError):
            source = EpisodeFile.read_even_if_archived(take.file)
            if basis := self._planner.basis:
                facts = basis + source.edits.model_dump_json() + source.labels.model_dump_json()
                return hashlib.sha256(facts.encode()).hexdigest().encode()
        return None
