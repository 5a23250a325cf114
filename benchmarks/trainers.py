"""A cold export for each trainer, against the full one of the same take."""

import compileall
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

import umi_daemon
from benchmarks.export import ENCODER, SECONDS, TIMES, record
from benchmarks.report import Figure, Setup, main
from umi_daemon.model.settings import Trainer

TAKE_S, QUICK_TAKE_S = 30, 3
WATCH_EVERY_S = 0.05


class Run(NamedTuple):
    seconds: float
    memory_mb: float
    size_mb: float


def export(take: Path, out: Path, *options: str) -> Run:
    """Memory is the sum of each process's own peak."""
    umi = Path(sys.executable).with_name("umi")
    command = [umi, "export", take, "--out", out, "--encoder", ENCODER, "--no-cache", *options]
    peaks_kb: dict[int, int] = {}
    began_s = time.monotonic()
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess, OSError, IndexError):  # one has just ended
                for each in (process, *process.children(recursive=True)):
                    status = Path(f"/proc/{each.pid}/status").read_text()
                    peaks_kb[each.pid] = int(status.split("VmHWM:")[1].split()[0])
            time.sleep(WATCH_EVERY_S)
    seconds = time.monotonic() - began_s
    assert process.returncode == 0
    size_mb = sum(path.stat().st_size for path in out.rglob("*")) / 1e6
    shutil.rmtree(out)
    os.sync()
    return Run(seconds, sum(peaks_kb.values()) / 1e3, size_mb)


def measure(setup: Setup) -> Iterator[Figure]:
    compileall.compile_dir(umi_daemon.__path__[0], quiet=1)
    # With no head cameras, which only the full export would have to encode.
    (take,) = record(setup, [QUICK_TAKE_S if setup.quick else TAKE_S], "dual_gripper")
    out = setup.scratch / "dataset"
    export(take, out)  # the first after recording is slower, whichever it is
    full = export(take, out)
    yield Figure("Full export", full.seconds, SECONDS)
    yield Figure("Its memory", full.memory_mb, "{:.0f} MB")
    yield Figure("Its size", full.size_mb, "{:.1f} MB")
    for trainer in Trainer:
        run = export(take, out, "--trainer", trainer)
        yield Figure(f"`{trainer}`: time", run.seconds / full.seconds, TIMES, at_most=1)
        yield Figure(f"`{trainer}`: memory", run.memory_mb / full.memory_mb, TIMES, at_most=1)
        yield Figure(f"`{trainer}`: size", run.size_mb / full.size_mb, TIMES)


if __name__ == "__main__":
    main(measure)
