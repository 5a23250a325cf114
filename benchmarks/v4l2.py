"""What a frame costs the daemon from a V4L2 node, against the same frame over HTTP.

Both are timed in the emulated machine of `make test-v4l2`, which UMI_V4L2_GUEST may name. It is
many times slower than a real one, so only the ratio says anything about a backpack.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import v4l2_guest
from benchmarks.report import Figure, Setup, main

ROOT = Path(__file__).parent.parent
GUEST = os.environ.get("UMI_V4L2_GUEST", Path.home() / ".cache/umi-daemon/v4l2")


def measure(setup: Setup) -> Iterator[Figure]:
    """Starting the machine takes longest, so one start gives all the observations."""
    subprocess.run(["bash", ROOT / "tools/build_v4l2_guest.sh", GUEST], check=True)
    command = [sys.executable, "-m", v4l2_guest.__name__, "2" if setup.quick else "5"]
    console = subprocess.run(
        ["bash", ROOT / "tools/run_v4l2_guest.sh", GUEST, *command],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert console.returncode == 0, console.stdout
    for v4l2, http in v4l2_guest.read_turns(console.stdout):
        for name, spell in (("V4L2", v4l2), ("HTTP", http)):
            yield Figure(f"CPU for a frame over {name}, emulated", spell.frame_us, "{:,.0f} µs")
            yield Figure(f"Frames a second over {name}", spell.fps, at_least=0.9 * v4l2_guest.FPS)
        yield Figure("V4L2 against HTTP", v4l2.frame_us / http.frame_us, "{:.2f} times", at_most=1)


if __name__ == "__main__":
    main(measure, runs=1)
