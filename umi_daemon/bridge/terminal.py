"""The bridge's lines for a person."""

import sys
from contextlib import suppress

from umi_daemon.model.terminal import printable


def say(line: str) -> None:
    """A terminal that is gone, or lacks a letter, must not end a take."""
    encoding = sys.stdout.encoding or "ascii"
    with suppress(OSError):
        print(printable(line).encode(encoding, "replace").decode(encoding), flush=True)
