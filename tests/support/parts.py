"""Takes of a robot whose vectors come in parts, each at its own times.

write_parts(path, [Sender(QPOS, LEFT, ticks(30)), Sender(QPOS, RIGHT, ticks(30, 0.016))])
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tests.support.episodes import (
    ROBOT,
    START_NS,
    make_header,
    make_samples,
    true_vector,
    write_samples,
)
from umi_daemon.model.samples import RobotStream, VectorSample

QPOS, EEF, COMMAND, EEF_COMMAND = RobotStream
WHOLE, LEFT, RIGHT = (), (0, 1, 2), (3, 4, 5)
SECONDS = 4
JOINTS_ONLY = ROBOT | {
    "columns": {"qpos": "observation.state", "action_qpos": "action"}
    | {"eef": None, "action_eef": None}
}


def ticks(hz, start_s=0, end_s=SECONDS, without=(0, 0)):
    times_s = start_s + np.arange(np.ceil((end_s - start_s) * hz)) / hz
    return times_s[(times_s < without[0]) | (times_s >= without[1])]


@dataclass
class Sender:
    stream: RobotStream
    places: tuple[int, ...]
    times_s: Sequence[float]
    vector: Callable = true_vector  # the whole one, of which it sends its places

    def samples(self, robot):
        for time_s in self.times_s:
            whole, at_ns = self.vector(robot, self.stream, time_s), START_NS + round(time_s * 1e9)
            yield VectorSample(
                stream=self.stream,
                places=self.places,
                values=tuple(whole[place] for place in self.places) or tuple(whole),
                capture_ns=at_ns,
                arrival_ns=at_ns,
                device_ns=at_ns,
            )


def write_parts(path, senders, robot=None, *, seconds=SECONDS, faults=(), bridge="", **options):
    """Returns the result. `robot` overrides the declaration, and `faults` see every sample."""
    header = make_header("robot", settings={"robot": JOINTS_ONLY | (robot or {})})
    header = header.model_copy(update={"rig": header.rig.model_copy(update={"bridge": bridge})})
    samples = [s for s in make_samples(header, seconds) if not isinstance(s, VectorSample)]
    samples += (sample for each in senders for sample in each.samples(header.settings.robot))
    samples.sort(key=lambda sample: sample.arrival_ns)
    for fault in faults:
        changed = (fault(sample, (sample.capture_ns - START_NS) / 1e9) for sample in samples)
        samples = [sample for sample in changed if sample]
    return write_samples(path, header, samples, seconds, **options)


def spoil(part, start_s, end_s, **changes):
    """A fault that changes the readings of one part of the joints for a while."""

    def fault(sample, time_s):
        hit = isinstance(sample, VectorSample) and (sample.stream, sample.places) == (QPOS, part)
        return replace(sample, **changes) if hit and start_s <= time_s < end_s else sample

    return fault
