"""Whether a lens was smeared or out of focus. The one check that decodes, so it has a thread."""

import logging
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

from umi_daemon.imaging.sharpness import sharpest, sharpness
from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.recording.quality.spans import throughout

# On real wrist footage, the dullest two seconds reached 0.31, and a blur of 2 pixels 0.15.
MIN_BASELINE_SHARE = 0.2
MIN_PICTURES = 3
MAX_PICTURES = 64
FIRST_INTERVAL_NS = 250 * MILLISECOND_NS
LONGEST_WAIT_S = 1  # a picture takes a millisecond, but the first one also loads the decoder

log = logging.getLogger(__name__)
_decoder = ThreadPoolExecutor(max_workers=1, thread_name_prefix="sharpness")


class FocusCheck:
    """Measures pictures spread evenly over the take, ever further apart as it goes on."""

    def __init__(self, slot: str, baseline: float) -> None:
        self._slot = slot
        self._baseline = baseline
        self._measurements: list[Future[float | None]] = []
        self._interval_ns = FIRST_INTERVAL_NS
        self._due_ns = 0

    def add(self, jpeg: bytes, capture_ns: int) -> None:
        if capture_ns < self._due_ns:
            return
        if len(self._measurements) == MAX_PICTURES:
            del self._measurements[1::2]
            self._interval_ns *= 2
        self._measurements.append(_decoder.submit(sharpness, jpeg))
        self._due_ns = capture_ns + self._interval_ns

    def flags(self, duration_ns: int) -> Iterator[Flag]:
        values = []
        for measurement in wait(self._measurements, LONGEST_WAIT_S).done:
            if error := measurement.exception():
                log.error("cannot measure the sharpness of %s: %r", self._slot, error)
            elif (value := measurement.result()) is not None:
                values.append(value)
        if len(values) < MIN_PICTURES:
            return
        if (share := sharpest(values) / self._baseline) < MIN_BASELINE_SHARE:
            problem = f"its sharpest frames reach {share:.0%} of its baseline; check the lens"
            yield throughout(FlagCode.BLURRED_CAMERA, self._slot, problem, duration_ns)
