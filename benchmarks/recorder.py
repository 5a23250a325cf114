"""What recording the full rig costs in CPU and memory, and whether it loses a frame."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from benchmarks.report import Bench, Row, at_least, at_most, main
from benchmarks.takes import FULL_RIG, Take, quiet_rig, record
from benchmarks.viewers import watching
from tests.support.background import in_background

FRAMES_PER_S = 600
VIEWERS = 3
RATE_FACTOR = 4
MAX_GROWTH = 1.05  # "the same" memory, give or take the allocator's moods


@contextmanager
def preparing(episode: Path, out: Path) -> Iterator[None]:
    """The daemon pauses its own preparation during a take, so this keeps one going beside it."""
    export = [sys.executable, "-m", "umi_daemon", "export", episode, "--out", out]
    command = ["nice", "-n19", *export, "--no-cache", "--replace"]

    def keep_preparing(done: Event) -> None:
        while not done.is_set():
            subprocess.run(command, check=True, capture_output=True)

    with in_background(keep_preparing):
        yield


def losses(take: Take, conditions: str, frames_per_s: int) -> Iterator[Row]:
    yield at_most(f"Frames lost in {take.seconds:.0f} s {conditions}", take.lost_frames(), 0)
    # A simulator that fell behind would make the test easier.
    rate, least = take.sent_frames / take.seconds, 0.98 * frames_per_s
    yield at_least(f"... of {take.sent_frames:,} sent, at", rate, least, "{:,.0f} a second")


def memory(take: Take) -> Iterator[Row]:
    tenth_s = len(take.resident_mb) // 10
    early_mb, peak_mb = max(take.resident_mb[:tenth_s]), max(take.resident_mb)
    yield at_most("Daemon memory, at its peak in that take", peak_mb, 300, "{:.0f} MB")
    growth = f"... against its peak in the first {tenth_s} s"
    yield at_most(growth, peak_mb / early_mb, MAX_GROWTH, "{:.2f} times")
    yield Row("Memory of its paused preparation workers", f"{take.children_mb:.0f} MB")


def measure(bench: Bench) -> Iterator[Row]:
    cpu_s, long_s, fast_s = (10, 20, 10) if bench.quick else (30, 600, 60)
    with quiet_rig(bench, "usual") as rig:
        rig.new_task(FULL_RIG)
        alone = record(rig, cpu_s)
        yield at_most("Daemon CPU while recording, no viewer", alone.cpu_share, 0.2, "{:.1%}")
        with watching(rig.url, VIEWERS) as viewers:
            watched = record(rig, cpu_s)
            yield at_most(f"The same with {VIEWERS} viewers", watched.cpu_share, 0.45, "{:.1%}")
            fps = min(viewer.slowest_fps for viewer in viewers)
            yield Row("... whose slowest feed shows", f"{fps:.1f} pictures a second")
            with preparing(alone.file, bench.scratch / "dataset"):
                long = record(rig, long_s)
    yield from losses(long, f"with {VIEWERS} viewers and preparation running", FRAMES_PER_S)
    yield from memory(long)
    long.file.unlink()

    with quiet_rig(bench, "fast", "--rate-factor", str(RATE_FACTOR)) as rig:
        rig.new_task(FULL_RIG)
        fast = record(rig, fast_s)
    yield from losses(fast, f"at {RATE_FACTOR} times the frame rate", RATE_FACTOR * FRAMES_PER_S)
    yield Row("... with the daemon's CPU at", f"{fast.cpu_share:.1%}")


if __name__ == "__main__":
    main(measure)
