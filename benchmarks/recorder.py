"""What recording the full rig costs in CPU and memory, and whether it loses a frame."""

from collections.abc import Iterator

from benchmarks.bare_recorder import bare_cost
from benchmarks.report import Figure, Setup, main
from benchmarks.takes import FULL_RIG, Take, peak_resident_mb, quiet_rig, record
from benchmarks.viewers import watching
from umi_daemon.recording.reader import read_summary

FRAMES_PER_S = 600
VIEWERS = 3
RATE_FACTOR = 4
MAX_MB = 200


def losses(take: Take, conditions: str, frames_per_s: int) -> Iterator[Figure]:
    yield Figure(f"Frames lost {conditions}", take.lost_frames(), at_most=0)
    # A simulator that fell behind would make the test easier.
    rate = take.sent_frames / take.seconds
    yield Figure(f"Frames sent a second {conditions}", rate, at_least=0.98 * frames_per_s)


def measure(setup: Setup) -> Iterator[Figure]:
    seconds = 10 if setup.quick else 20
    with quiet_rig(setup, "usual") as rig:
        rig.new_task(FULL_RIG)
        alone = record(rig, seconds)
        with watching(rig.url, VIEWERS) as viewers:
            watched = record(rig, seconds)
            fps = min(viewer.slowest_fps for viewer in viewers)
        peak_mb = peak_resident_mb(rig.daemon.pid)
        rig.stop_daemon()
        bare = bare_cost(rig.config_file, setup.scratch / "bare", seconds)
    yield Figure("CPU with no viewer", alone.cpu_share, "{:.1%}", at_most=0.15)
    yield Figure("CPU of a bare read and write of the same streams", bare.cpu_share, "{:.1%}")
    yield Figure(
        "The daemon against the bare program", alone.cpu_share / bare.cpu_share, "{:.1f} times"
    )
    # A bare program that missed a stream would make the floor too low.
    share = bare.bytes_per_s / (alone.file.stat().st_size / read_summary(alone.file)[1].duration_s)
    yield Figure(
        "Bytes of the bare program against the daemon's", share, "{:.2f} times", at_least=0.95
    )
    yield Figure(f"CPU with {VIEWERS} viewers", watched.cpu_share, "{:.1%}", at_most=0.3)
    yield Figure("Pictures a second in their slowest feed", fps, "{:.1f}")
    yield Figure("Peak memory of the daemon", peak_mb, "{:.0f} MB", at_most=MAX_MB)
    yield Figure("Memory of its paused workers", watched.children_mb, "{:.0f} MB")

    with quiet_rig(setup, "fast", "--rate-factor", str(RATE_FACTOR)) as rig:
        rig.new_task(FULL_RIG)
        fast = record(rig, seconds)
    conditions = f"at {RATE_FACTOR} times the rate"
    yield Figure(f"CPU {conditions}", fast.cpu_share, "{:.1%}")
    yield from losses(fast, conditions, RATE_FACTOR * FRAMES_PER_S)


if __name__ == "__main__":
    main(measure)
