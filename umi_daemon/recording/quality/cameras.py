"""What can be told of a camera without decoding its pictures."""

from array import array
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.pace import MIN_RATE_SHARE, Pace
from umi_daemon.model.samples import Defect, VideoPacket
from umi_daemon.recording.h264 import decodable, steadied
from umi_daemon.recording.quality.gaps import Coverage, Gap, Interval, Stamps, repeats
from umi_daemon.recording.quality.rest import SHORTEST_REST_NS, Rest, runs
from umi_daemon.recording.quality.spans import Spans, throughout

FROZEN_NS = SECOND_NS
MAX_INCOMPLETE_SHARE = 0.01
MAX_SLOW_SHARE = 0.05


class Packets:
    """The headset's H.264. A packet's time depends on all that follow, so each is noted."""

    def __init__(self) -> None:
        self._stamps_ns, self._sequences = array("q"), array("q")
        self._contents, self._keyframes = array("q"), array("b")

    def add(self, packet: VideoPacket, capture_ns: int) -> None:
        self._stamps_ns.append(capture_ns)
        self._sequences.append(packet.sequence % 2**32)
        self._contents.append(hash(packet.data))
        self._keyframes.append(packet.keyframe)

    def __bool__(self) -> bool:
        return bool(self._stamps_ns)

    def coverage(self, fps: int) -> Coverage:
        sequences = np.array(self._sequences).astype(np.uint32)
        good = decodable(sequences, np.array(self._keyframes, bool))
        stamps_ns = steadied(np.array(self._stamps_ns), fps)[good]
        return Coverage.of(stamps_ns[~repeats(np.array(self._contents)[good])])


class CameraCheck:
    def __init__(self, slot: str, fps: int, rest: Rest, latency_ns: int) -> None:
        self._slot = slot
        self._fps = fps
        self._rest = rest
        self._latency_ns = latency_ns
        self._pace = Pace(fps)
        self._slow = Spans()
        self._counts: Counter[Defect | None] = Counter()
        self._defects = {defect: Spans() for defect in Defect}
        self._coverage = Coverage()  # of the new pictures
        self._packets = Packets()
        self._picture: bytes | None = None  # the last good one
        self._since_ns = 0  # when that was new
        self._stamps_ns, self._repeated = array("q"), array("b")  # of repeats and their originals
        self._newest_ns = self._transit_ns = 0  # of the last frame, good or not

    def add(self, picture: bytes, defect: Defect | None, capture_ns: int, arrival_ns: int) -> None:
        self._counts[defect] += 1
        self._newest_ns, self._transit_ns = capture_ns, arrival_ns - capture_ns
        if capture_ns >= 0 and (slow := self._pace.add(capture_ns)):
            self._slow.add(*slow)
        if defect:
            self._defects[defect].add(capture_ns, capture_ns)
            return
        if picture != self._picture:
            self._coverage.add(capture_ns)
            self._picture, self._since_ns = picture, capture_ns
            return
        if not self._stamps_ns or self._stamps_ns[-1] < self._since_ns:
            self._stamps_ns.append(self._since_ns)
            self._repeated.append(False)
        self._stamps_ns.append(capture_ns)
        self._repeated.append(True)
        self._rest.needed |= capture_ns - self._since_ns >= SHORTEST_REST_NS

    def add_packet(self, packet: VideoPacket, capture_ns: int, arrival_ns: int) -> None:
        self.add(packet.data, None, capture_ns, arrival_ns)
        self._packets.add(packet, capture_ns)

    def gaps(self, duration_ns: int) -> list[Gap]:
        if self._packets:
            coverage = self._packets.coverage(self._fps)
        else:
            stamps_ns, stale = self._repeats()
            coverage = self._coverage.filled(stamps_ns[~stale])
        return coverage.gaps(
            CutReason.CAMERA_GAP,
            self._slot,
            Interval(0, duration_ns),
            period_ns=SECOND_NS / self._fps,
            transit_ns=min(self._transit_ns, duration_ns - self._newest_ns),
        )

    def flags(self, duration_ns: int) -> Iterator[Flag]:
        yield from self._defect_flags()
        if not self._counts[None]:
            problem = "no usable frame" if self._counts else "no frame"
            yield throughout(FlagCode.MISSING_CAMERA, self._slot, problem, duration_ns)
            return
        frozen = self._frozen()
        if slow := self._pace.end_stretch():
            self._slow.add(*slow)
        if gaps := Spans.of(self.gaps(duration_ns), duration_ns, frozen):
            problem = f"no new usable frame for {gaps.longest_ns / SECOND_NS:.2f} s"
            yield gaps.flag(FlagCode.CAMERA_GAP, self._slot, problem)
        if (share := self._slow.total_ns / duration_ns) > MAX_SLOW_SHARE:
            rate = f"under {MIN_RATE_SHARE:.0%} of {self._fps} fps"
            problem = f"{rate} for {min(share, 1):.0%} of the take"
            yield self._slow.flag(FlagCode.LOW_FRAME_RATE, self._slot, problem)
        if frozen:
            problem = f"the same picture for {frozen.longest_ns / SECOND_NS:.1f} s"
            yield frozen.flag(FlagCode.FROZEN_CAMERA, self._slot, problem)

    def _repeats(self) -> tuple[Stamps, NDArray[np.bool_]]:
        """When each came, and whether it is stale."""
        stamps_ns = np.maximum.accumulate(np.array(self._stamps_ns))
        repeated = np.array(self._repeated, bool)
        return stamps_ns, self._rest.stale(stamps_ns - self._latency_ns, repeated)

    def _frozen(self) -> Spans:
        frozen, (stamps_ns, stale) = Spans(), self._repeats()
        for since_ns, last_ns in np.maximum(stamps_ns[runs(stale) - 1], 0).tolist():
            if last_ns - since_ns > FROZEN_NS:
                frozen.add(since_ns, last_ns)
        return frozen

    def _defect_flags(self) -> Iterator[Flag]:
        total = self._counts.total()
        for defect, code, allowed, fault in (
            (Defect.INCOMPLETE, FlagCode.BAD_FRAMES, MAX_INCOMPLETE_SHARE, "were incomplete"),
            (Defect.WRONG_SIZE, FlagCode.INVALID_IMAGE_SHAPE, 0, "had the wrong size"),
        ):
            if (count := self._counts[defect]) > allowed * total:
                problem = f"{count} of {total} frames {fault}"
                yield self._defects[defect].flag(code, self._slot, problem)
