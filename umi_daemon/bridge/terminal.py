"""The bridge's lines for a person."""

import sys
from contextlib import suppress

from umi_daemon.model.terminal import printable


def say(line: str) -> None:
    """A terminal that is gone, or lacks a letter, must not end a take."""
    encoding = sys.stdout.encoding or "ascii"
    text = printable(line).encode(encoding, "replace").decode(encoding)
    with suppress(OSError):
        print(f"{text}\n", end="", flush=True)  # in one write, as several threads speak
