"""When something was wrong."""

from collections.abc import Iterable
from typing import Self

from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.recording.quality.gaps import Gap

MAX_SPANS = 16
JOIN_NS = 100 * MILLISECOND_NS  # spans this close are shown as one


class Spans:
    """Stretches of a take, added in order. Past `MAX_SPANS`, the last one covers the rest."""

    def __init__(self) -> None:
        self.count = 0  # of separate stretches
        self.total_ns = 0
        self.longest_ns = 0
        self._spans: list[tuple[int, int]] = []

    @classmethod
    def of(cls, gaps: Iterable[Gap], duration_ns: int, *explained: Self) -> Self:
        """Those of one stream's gaps that cut the take, unless another flag explains them."""
        spans = cls()
        for gap in gaps:
            if gap.cuts and not any(other.overlaps(gap) for other in explained):
                spans.add(*gap.within(0, duration_ns))
        return spans

    def overlaps(self, gap: Gap) -> bool:
        return any(start < gap.end_ns and end > gap.start_ns for start, end in self._spans)

    def __bool__(self) -> bool:
        return self.count > 0

    def add(self, start_ns: int, end_ns: int) -> None:
        """Times count from the start of the take, and the pre-roll counts as its first instant."""
        start_ns = max(start_ns, 0)
        end_ns = max(end_ns, start_ns)
        self.total_ns += end_ns - start_ns
        self.longest_ns = max(self.longest_ns, end_ns - start_ns)
        is_separate = not self._spans or start_ns > self._spans[-1][1] + JOIN_NS
        self.count += is_separate
        if is_separate and len(self._spans) < MAX_SPANS:
            self._spans.append((start_ns, end_ns))
        else:
            first_ns, last_ns = self._spans[-1]
            self._spans[-1] = (min(first_ns, start_ns), max(last_ns, end_ns))

    def flag(self, code: FlagCode, stream: str, problem: str) -> Flag:
        spans_s = [(_seconds(start), _seconds(end)) for start, end in self._spans]
        detail = f"{stream}: {problem}, first at {spans_s[0][0]:.1f} s"
        return Flag(code=code, stream=stream, detail=detail, spans_s=spans_s)


def throughout(code: FlagCode, stream: str, problem: str, duration_ns: int) -> Flag:
    """A flag for what was wrong all through the take."""
    detail = f"{stream}: {problem}" if stream else problem
    return Flag(code=code, stream=stream, detail=detail, spans_s=[(0, _seconds(duration_ns))])


def _seconds(time_ns: int) -> float:
    return round(time_ns / SECOND_NS, 3)
