"""What the order of the headset's H.264 packets tells, without decoding them."""

import numpy as np
from numpy.typing import NDArray

from umi_daemon.model.base import SECOND_NS

SHORTEST_PERIOD = 0.99  # of the usual one, so that no error in it adds up over a long take


def steadied(arrivals_ns: NDArray[np.int64], fps: int) -> NDArray[np.int64]:
    """Times for pictures that have no stamps, without the jitter and the stalls of their delivery.

    A camera may skip a picture, but never hurries. So each was taken at least a period before the
    next, and any that arrives promptly pulls all the late ones before it back into place.
    """
    arrivals_ns = np.maximum.accumulate(arrivals_ns)
    period_ns = SECOND_NS / fps
    if span := min(fps, len(arrivals_ns) // 2):  # it may run faster than it was asked to
        usual_ns = float(np.median(arrivals_ns[span:] - arrivals_ns[:-span])) / span
        period_ns = min(period_ns, usual_ns)
    steps_ns = np.arange(len(arrivals_ns)) * round(SHORTEST_PERIOD * period_ns)
    return np.minimum.accumulate((arrivals_ns - steps_ns)[::-1])[::-1] + steps_ns


def decodable(sequence: NDArray[np.uint32], keyframe: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Each picture builds on the one before, so a missing packet spoils all up to a keyframe."""
    index = np.arange(len(sequence))
    after_gap = np.diff(sequence, prepend=sequence[:1]) != 1
    last_gap = np.maximum.accumulate(np.where(after_gap, index, 0))
    last_keyframe = np.maximum.accumulate(np.where(keyframe, index, -1))
    return last_keyframe >= last_gap
