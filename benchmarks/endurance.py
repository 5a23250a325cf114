"""Whether a take of ten minutes loses a frame or grows in memory, with all else going on."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from benchmarks.recorder import FRAMES_PER_S, MAX_MB, VIEWERS, losses
from benchmarks.report import Figure, Setup, main
from benchmarks.takes import FULL_RIG, peak_resident_mb, quiet_rig, record
from benchmarks.viewers import watching
from tests.support.background import in_background

MAX_GROWTH = 1.05  # "the same" memory, give or take the allocator's moods


@contextmanager
def exporting(episode: Path, out: Path) -> Iterator[None]:
    """The daemon pauses its own preparation during a take, so this keeps one going beside it."""
    export = [sys.executable, "-m", "umi_daemon", "export", episode, "--out", out]
    command = ["nice", "-n19", *export, "--no-cache", "--replace"]

    def keep_exporting(done: Event) -> None:
        while not done.is_set():
            subprocess.run(command, check=True, capture_output=True)

    with in_background(keep_exporting):
        yield


def measure(setup: Setup) -> Iterator[Figure]:
    seconds = 20 if setup.quick else 600
    with quiet_rig(setup, "rig") as rig:
        rig.new_task(FULL_RIG)
        first = record(rig, 10)
        with watching(rig.url, VIEWERS), exporting(first.file, setup.scratch / "dataset"):
            take = record(rig, seconds)
        highest_mb = peak_resident_mb(rig.daemon.pid)
    yield Figure("Frames sent", take.sent_frames)
    yield from losses(take, f"in {seconds} s", FRAMES_PER_S)
    yield Figure("Peak memory of the daemon", highest_mb, "{:.0f} MB", at_most=MAX_MB)
    early_mb, peak_mb = max(take.resident_mb[: seconds // 10]), max(take.resident_mb)
    yield Figure(
        "Peak memory against the first tenth's", peak_mb / early_mb, "{:.2f}", at_most=MAX_GROWTH
    )


if __name__ == "__main__":
    main(measure, runs=1)
