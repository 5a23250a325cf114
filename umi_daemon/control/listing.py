"""Lists a finished take in the catalog, however long the disk takes to allow that."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode
from umi_daemon.control.take import Take
from umi_daemon.model.episode import Discard
from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.model.text import Text

log = logging.getLogger(__name__)

PATIENCE_S = 10  # Stop must answer even when the disk does not
FIRST_RETRY_S = 1
LAST_RETRY_S = 60  # a repair on a full disk writes all that fits before it fails


class Listing:
    def __init__(self, catalog: Catalog, take: Take, discard: Discard | None) -> None:
        self._catalog = catalog
        self._path = take.path
        self._recorder = take.recorder
        self._discard = discard
        self._tried = asyncio.Event()
        self._outcome: Episode | UmiError = self._unlisted("the disk hangs")

    async def run(self, disk_is_free: Callable[[], bool]) -> None:
        await self._recorder.released()
        pause_s = FIRST_RETRY_S
        while not (disk_is_free() and await self._attempt()):
            await asyncio.sleep(pause_s)
            pause_s = min(2 * pause_s, LAST_RETRY_S)

    async def first_outcome(self) -> Episode | UmiError:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._tried.wait(), PATIENCE_S)
        if isinstance(self._outcome, UmiError):
            log.error("%s", self._outcome)
        return self._outcome

    async def _attempt(self) -> bool:
        """Says whether that settles it. A failing disk may recover, but a lost file will not."""
        add = self._catalog.episodes.add
        try:
            self._outcome = await asyncio.to_thread(add, self._path, self._discard)
        except (UmiError, OSError) as error:
            self._outcome = self._unlisted(error)
            return not isinstance(error, OSError | ConflictError)
        finally:
            self._tried.set()
        return True

    def _unlisted(self, cause: object) -> ConflictError:
        if self._discard:
            message = Text("{path} was discarded, and is not in the catalog: {cause}")
            return ConflictError("disk_failed", message.format(path=self._path, cause=cause))
        message = Text("{path} is saved, and will be listed once the disk allows: {cause}")
        return ConflictError("not_listed_yet", message.format(path=self._path, cause=cause))
