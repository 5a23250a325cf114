"""A disk of any size, on which the files under a folder really take room."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class _Usage(NamedTuple):
    total: int
    used: int
    free: int
    percent: float


class SmallDisk:
    def __init__(self, root, monkeypatch, size_bytes):
        self.root, self.size_bytes, self._other_bytes = root, size_bytes, 0
        monkeypatch.setattr("psutil.disk_usage", lambda path: self.usage())

    def fill_to(self, percent, more_bytes=0):
        """With files that are none of the daemon's."""
        self._other_bytes += round(self.size_bytes * percent / 100) + more_bytes - self.usage().used

    def usage(self):
        used = self._other_bytes
        for folder, _, names in os.walk(self.root):
            for name in names:
                with suppress(FileNotFoundError):
                    if not name.startswith(("catalog.", "reserve")):  # whose sizes come and go
                        used += Path(folder, name).stat().st_size
        return _Usage(self.size_bytes, used, self.size_bytes - used, 100 * used / self.size_bytes)
