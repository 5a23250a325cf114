"""The kernel's file locks, which end with their holder however it ends."""

import fcntl
from pathlib import Path
from typing import IO


def try_lock(path: Path, *, shared: bool = False) -> IO[bytes] | None:
    """Closing the file lets go. It needs no right to write, which `filelock` does."""
    file = path.open("rb")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file
