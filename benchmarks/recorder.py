"""What recording the full rig costs in CPU and memory, and whether it loses a frame."""

from collections.abc import Iterator

from benchmarks.report import Figure, Setup, main
from benchmarks.takes import FULL_RIG, Take, quiet_rig, record
from benchmarks.viewers import watching

FRAMES_PER_S = 600
VIEWERS = 3
RATE_FACTOR = 4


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
    yield Figure("CPU with no viewer", alone.cpu_share, "{:.1%}", at_most=0.2)
    yield Figure(f"CPU with {VIEWERS} viewers", watched.cpu_share, "{:.1%}", at_most=0.45)
    yield Figure("Pictures a second in their slowest feed", fps, "{:.1f}")
    yield Figure("Peak memory of the daemon", max(watched.resident_mb), "{:.0f} MB", at_most=300)
    yield Figure("Memory of its paused workers", watched.children_mb, "{:.0f} MB")

    with quiet_rig(setup, "fast", "--rate-factor", str(RATE_FACTOR)) as rig:
        rig.new_task(FULL_RIG)
        fast = record(rig, seconds)
    conditions = f"at {RATE_FACTOR} times the rate"
    yield Figure(f"CPU {conditions}", fast.cpu_share, "{:.1%}")
    yield from losses(fast, conditions, RATE_FACTOR * FRAMES_PER_S)


if __name__ == "__main__":
    main(measure)
