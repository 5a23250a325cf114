"""The system's programs that an update needs."""

import subprocess
from pathlib import Path
from typing import IO


def run(*command: str | Path, into: IO[bytes] | int = subprocess.PIPE) -> str:
    """Returns the program's output. If it fails, the error has its first complaint."""
    done = subprocess.run(command, stdout=into, stderr=subprocess.PIPE, text=True, errors="replace")
    if done.returncode:
        complaint = done.stderr.strip().partition("\n")[0]
        raise ChildProcessError(complaint or f"{command[0]} ended with {done.returncode}")
    return done.stdout or ""
