"""Keeps the disk gate open for as long as something less precious than a recording can give way.

The cache goes first, as it can be made again, and then the trash, oldest first.
"""

import math
import threading

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.devices.disk import Disk
from umi_daemon.export.cache import Cache
from umi_daemon.jobs.runner import explain
from umi_daemon.model.errors import UmiError

TRASH_RESERVES = 0.1  # the trash stays until the disk is much nearer to the gate than the cache


class Room:
    """`look` and `make` block, and any thread may call them."""

    def __init__(self, cache: Cache, catalog: Catalog) -> None:
        self._cache = cache
        self._trash = catalog.trash
        self._making = threading.Lock()
        self._cache_bytes = 0  # as last counted
        self._failure = ""
        self._measure()

    def look(self) -> None:
        """Brings `disk` up to date, after making room if the gate is about to close."""
        try:
            if self._cache.spare_bytes(TRASH_RESERVES) < 0:
                self.make()
        except (UmiError, OSError) as error:
            if str(error) != self._failure:
                explain(error, "Freeing disk space")
            self._failure = str(error)
        self._measure()

    def make(self) -> None:
        """Trims the cache to its limits, and then takes from the trash what is still lacking."""
        with self._making:
            kept_bytes = self._cache.trim()  # None while an export or an upload is filling it
            self._cache_bytes = self._cache.used_bytes() if kept_bytes is None else kept_bytes
            if (lacking_bytes := self._lacking_bytes()) > 0:
                self._trash.free(math.ceil(lacking_bytes))
            self._measure()

    def _lacking_bytes(self) -> float:
        """What the trash must give. It is not emptied for a gate that would stay shut anyway."""
        spare_bytes = self._cache.spare_bytes
        for_closing = -spare_bytes(TRASH_RESERVES, gate_percent=100)
        # What is left of the cache is in use. The gate can wait for it, but a full disk cannot.
        if spare_bytes(0) + self._cache_bytes + self._trash.size_bytes() <= 0:
            return for_closing
        return max(for_closing, -spare_bytes(TRASH_RESERVES) - self._cache_bytes)

    def _measure(self) -> None:
        reclaimable_bytes = self._cache_bytes + self._trash.size_bytes()
        self.disk = Disk.measure(self._cache.folder.parent, reclaimable_bytes)
