"""Runs the system's programs, for the units that are root. It imports only the standard library."""

import subprocess
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO


def run(*command: str | Path, given: str = "", into: IO[bytes] | int = PIPE) -> str:
    """Returns the program's output. If it fails, the error has its first complaint."""
    done = subprocess.run(command, input=given, stdout=into, stderr=PIPE, errors="replace")
    if done.returncode:
        complaint = done.stderr.strip().partition("\n")[0]
        raise ChildProcessError(complaint or f"{command[0]} ended with {done.returncode}")
    return done.stdout or ""


def exit_code(*command: str | Path) -> int:
    """Its complaints go to the unit's journal."""
    return subprocess.run(command, stdout=DEVNULL).returncode
