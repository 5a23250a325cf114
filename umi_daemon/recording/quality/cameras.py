"""What can be told of a camera without decoding its pictures."""

from collections import Counter
from collections.abc import Iterator

from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.rig import MIN_RATE_SHARE
from umi_daemon.model.samples import Defect
from umi_daemon.recording.quality.spans import Spans, throughout

GAP_NS = 250 * MILLISECOND_NS
GAP_PERIODS = 2.5  # the limit instead, for a camera so slow that this is longer
MAX_TRANSIT_NS = 250 * MILLISECOND_NS
FROZEN_NS = SECOND_NS
MAX_INCOMPLETE_SHARE = 0.01
MAX_SLOW_SHARE = 0.05
SLOW_RUN_NS = SECOND_NS
RECOVERY_NS = 100 * MILLISECOND_NS  # what about a second at the full rate pays back


class Pace:
    """Finds the stretches in which frames came at under 90% of their rate.

    Counting frames in fixed windows mistakes one late burst for slowness. Instead, a debt grows by
    however much longer than allowed each frame took, and shrinks when one comes early, so a burst
    pays for its own delay. A stretch is slow if its debt kept growing for a second, or got deep.
    """

    def __init__(self, fps: int, deep_ns: int) -> None:
        self.slow = Spans()
        self._allowed_ns = round(SECOND_NS / fps / MIN_RATE_SHARE)
        self._deep_ns = deep_ns
        self._last_ns: int | None = None
        self._since_ns = self._peak_at_ns = self._debt_ns = self._peak_ns = 0

    def tick(self, time_ns: int) -> None:
        if self._last_ns is not None:
            self._debt_ns += time_ns - self._last_ns - self._allowed_ns
        self._last_ns = time_ns
        if self._debt_ns > self._peak_ns:
            self._peak_ns, self._peak_at_ns = self._debt_ns, time_ns
        elif self._debt_ns <= max(0, self._peak_ns - RECOVERY_NS):
            self.settle()

    def settle(self) -> None:
        if self._peak_ns > self._deep_ns or self._peak_at_ns - self._since_ns >= SLOW_RUN_NS:
            self.slow.add(self._since_ns, self._peak_at_ns)
        self._since_ns = self._peak_at_ns = self._last_ns or 0
        self._debt_ns = self._peak_ns = 0


class CameraCheck:
    def __init__(self, slot: str, fps: int) -> None:
        self._slot = slot
        self._fps = fps
        self._gap_ns = max(GAP_NS, round(GAP_PERIODS * SECOND_NS / fps))
        self._pace = Pace(fps, deep_ns=self._gap_ns)
        self._counts: Counter[Defect | None] = Counter()
        self._defects = {defect: Spans() for defect in Defect}
        self._gaps = Spans()
        self._frozen = Spans()
        self._picture = b""  # the last good one, and its times
        self._capture_ns = self._arrival_ns = self._unchanged_since_ns = 0

    def add(self, picture: bytes, defect: Defect | None, capture_ns: int, arrival_ns: int) -> None:
        self._counts[defect] += 1
        if capture_ns >= 0:
            self._pace.tick(capture_ns)
        if defect:
            self._defects[defect].add(capture_ns, capture_ns)
            return
        capture_ns = max(capture_ns, 0)
        if capture_ns - self._capture_ns > self._gap_ns:
            self._gaps.add(self._capture_ns, capture_ns)
        if picture != self._picture:
            self._end_repeats()
            self._unchanged_since_ns = capture_ns
        self._picture, self._capture_ns, self._arrival_ns = picture, capture_ns, arrival_ns

    def flags(self, duration_ns: int) -> Iterator[Flag]:
        yield from self._defect_flags()
        if not self._counts[None]:
            problem = "no usable frame" if self._counts else "no frame"
            yield throughout(FlagCode.MISSING_CAMERA, self._slot, problem, duration_ns)
            return
        self._end_repeats()
        self._pace.settle()
        # The newest frames were still on their way at the stop. That excuses only so much.
        transit_ns = min(max(self._arrival_ns - self._capture_ns, 0), MAX_TRANSIT_NS)
        if duration_ns - self._capture_ns - transit_ns > self._gap_ns:
            self._gaps.add(self._capture_ns, duration_ns)
        if self._gaps:
            problem = f"no usable frame for {self._gaps.longest_ns / SECOND_NS:.2f} s"
            yield self._gaps.flag(FlagCode.CAMERA_GAP, self._slot, problem)
        if (share := self._pace.slow.total_ns / duration_ns) > MAX_SLOW_SHARE:
            rate = f"under {MIN_RATE_SHARE:.0%} of {self._fps} fps"
            problem = f"{rate} for {min(share, 1):.0%} of the take"
            yield self._pace.slow.flag(FlagCode.LOW_FRAME_RATE, self._slot, problem)
        if self._frozen:
            problem = f"the same picture for {self._frozen.longest_ns / SECOND_NS:.1f} s"
            yield self._frozen.flag(FlagCode.FROZEN_CAMERA, self._slot, problem)

    def _end_repeats(self) -> None:
        if self._capture_ns - self._unchanged_since_ns > FROZEN_NS:
            self._frozen.add(self._unchanged_since_ns, self._capture_ns)

    def _defect_flags(self) -> Iterator[Flag]:
        total = self._counts.total()
        for defect, code, allowed, fault in (
            (Defect.INCOMPLETE, FlagCode.BAD_FRAMES, MAX_INCOMPLETE_SHARE, "were incomplete"),
            (Defect.WRONG_SIZE, FlagCode.INVALID_IMAGE_SHAPE, 0, "had the wrong size"),
        ):
            if (count := self._counts[defect]) > allowed * total:
                problem = f"{count} of {total} frames {fault}"
                yield self._defects[defect].flag(code, self._slot, problem)
