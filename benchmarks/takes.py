"""One take on the simulated rig, with what it cost the daemon and what it lost."""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.report import Setup
from tests.support.process_rig import ProcessRig
from umi_daemon.recording.reader import EpisodeReader

FULL_RIG = "dual_gripper_stereo"


class Take(NamedTuple):
    file: Path
    seconds: float
    cpu_share: float  # of one core
    resident_mb: list[float]  # second by second
    children_mb: float
    sent: dict[str, range]  # the numbers of the frames that the simulator sent meanwhile

    @property
    def sent_frames(self) -> int:
        return sum(map(len, self.sent.values()))

    def lost_frames(self) -> int:
        """Those that were sent, and are not in the file or are damaged there."""
        with EpisodeReader.open(self.file) as reader:
            recorded = {slot: reader.frames(slot) for slot in self.sent}
        return sum(
            len(np.setdiff1d(self.sent[slot], frames.sequence[frames.good]))
            for slot, frames in recorded.items()
        )


@contextmanager
def quiet_rig(
    setup: Setup, name: str, *sim_options: str, serve: bool = True
) -> Iterator[ProcessRig]:
    """Its logs are shown only if something goes wrong."""
    rig = ProcessRig(setup.scratch / name, *setup.sim_options, *sim_options, serve=serve)
    try:
        yield rig
    except BaseException:
        rig.close()
        raise
    with redirect_stderr(io.StringIO()):
        rig.close()


def cpu_s(process: psutil.Process) -> float:
    """With all its descendants, living or dead."""
    total_s = 0.0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            used = member.cpu_times()
            total_s += used.user + used.system + used.children_user + used.children_system
    return total_s


def cpu_share(rig: ProcessRig, seconds: float) -> float:
    """The daemon's share of one core over the coming seconds."""
    daemon = psutil.Process(rig.daemon.pid)
    began_s, began_cpu_s = time.monotonic(), cpu_s(daemon)
    time.sleep(seconds)
    return (cpu_s(daemon) - began_cpu_s) / (time.monotonic() - began_s)


def peak_resident_mb(pid: int) -> float:
    """The most that the process has ever held, however briefly."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def children_mb(process: psutil.Process) -> float:
    """Proportional, since forked workers share most of their pages."""
    total = 0
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += child.memory_full_info().pss
    return total / 1e6


def record(rig: ProcessRig, seconds: int) -> Take:
    daemon = psutil.Process(rig.daemon.pid)
    rig.start_take()
    first, began_s, began_cpu_s = rig.sim.state()["sent"], time.monotonic(), cpu_s(daemon)
    resident_mb = []
    for _ in range(seconds):
        time.sleep(1)
        resident_mb.append(daemon.memory_info().rss / 1e6)
    last, elapsed_s = rig.sim.state()["sent"], time.monotonic() - began_s
    cpu_share, others_mb = (cpu_s(daemon) - began_cpu_s) / elapsed_s, children_mb(daemon)
    episode = rig.stop_take()
    assert episode["state"] == "ready", episode["discard"]
    sent = {slot: range(first[slot], last[slot]) for slot in first}
    return Take(rig.episode_file(episode), elapsed_s, cpu_share, resident_mb, others_mb, sent)
