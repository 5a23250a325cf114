"""The rows of a take: when they fall, and what each holds apart from its pictures.

The grid never depends on which cameras are exported, so leaving one out changes no other video.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from umi_daemon.export.align.resample import NEAR_PERIODS, nearest
from umi_daemon.export.align.streams import Records, Streams
from umi_daemon.export.align.table import (
    CAPTURE_TIME,
    SUBTASK_INDEX,
    SYNC_ERROR,
    VALID,
    Bools,
    Feature,
    Floats,
    Ints,
)
from umi_daemon.export.plan.plan import Span
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.names import stream_words
from umi_daemon.model.poses import Pose
from umi_daemon.model.text import Text
from umi_daemon.recording.quality.gaps import FOREVER_NS, LONGEST_TRIM_NS, Interval

IDLE_MARGIN_S = 0.5  # of stillness kept beside the motion
PHASE_SAMPLES = 100  # rows, spread over the take


@dataclass(frozen=True)
class Grid:
    """The instants on which a take's rows fall."""

    instants_ns: Ints  # since the start of the take
    lookahead: int  # 1 where a row's action is the state at the next instant, or else 0
    window: Interval  # the time that it stands for: only a gap in there cuts the take
    reach_ns: int = 0  # a robot's reading this near to an instant stands for it
    answer_ns: int = 0  # a robot's command this soon after an instant belongs to it

    def within(self, kept: slice) -> Self:
        """A gap in what is left out does not matter."""
        whole_ns, instants_ns = self.instants_ns, self.instants_ns[kept]
        if not len(instants_ns):
            return replace(self, instants_ns=instants_ns, window=Interval(FOREVER_NS, -FOREVER_NS))
        window = Interval(
            self.window.start_ns if instants_ns[0] == whole_ns[0] else int(instants_ns[0]),
            self.window.end_ns if instants_ns[-1] == whole_ns[-1] else int(instants_ns[-1]),
        )
        return replace(self, instants_ns=instants_ns, window=window)

    @property
    def times_ns(self) -> Ints:
        return self.instants_ns[: len(self.instants_ns) - self.lookahead]


@dataclass(frozen=True)
class Rows:
    """N rows are made of N + 1 instants, as the last row's action is the state one step later."""

    instants_ns: Ints  # since the start of the take
    measured: Bools  # for each instant: no pose, opening or vector is bridged
    features: list[Feature]  # N rows each
    anchor: Pose | None

    @property
    def times_ns(self) -> Ints:
        return self.instants_ns[:-1]


def span_s(times_ns: Ints, fps: int) -> Span:
    first_s = int(times_ns[0]) / SECOND_NS
    return round(first_s, 3), round(first_s + len(times_ns) / fps, 3)


def even_instants(
    cameras_ns: Collection[Ints], motion_ns: Collection[Ints], duration_ns: int, fps: int
) -> Ints:
    """Trimmed a little, so that every stream is running and the rows fall near the pictures."""
    stamps_ns = [*cameras_ns, *motion_ns]
    begun_ns = max((int(stamps[0]) for stamps in stamps_ns if len(stamps)), default=0)
    ended_ns = min((int(stamps[-1]) for stamps in stamps_ns if len(stamps)), default=duration_ns)
    first_ns = min(max(begun_ns, 0), LONGEST_TRIM_NS)
    last_ns = max(min(ended_ns, duration_ns), duration_ns - LONGEST_TRIM_NS)
    count = (last_ns - first_ns) * fps // SECOND_NS + 1
    if count < 2:
        raise InvalidInputError("no_overlap", Text("its streams do not overlap for even one row"))
    instants_ns = first_ns + np.arange(count) * SECOND_NS // fps
    spare_ns = min(LONGEST_TRIM_NS - first_ns, last_ns - int(instants_ns[1]), SECOND_NS // fps - 1)
    instants_ns += best_delay_ns(cameras_ns, instants_ns, max(spare_ns, 0), fps)
    return instants_ns[: max(int(np.searchsorted(instants_ns, last_ns, side="right")), 2)]


def best_delay_ns(cameras_ns: Collection[Ints], instants_ns: Ints, most_ns: int, fps: int) -> int:
    """A camera at the rows' own rate keeps its distance from them all through a take.

    That can be half a period, which a policy would learn as a latency.
    """
    delays_ns = np.arange(0, most_ns + 1, MILLISECOND_NS)
    tried_ns = instants_ns[:: len(instants_ns) // PHASE_SAMPLES + 1] + delays_ns[:, None]
    cost = np.zeros(len(delays_ns))
    for stamps_ns in filter(len, cameras_ns):
        apart_ns = np.median(np.abs(stamps_ns[nearest(stamps_ns, tried_ns)] - tried_ns), axis=1)
        # The furthest camera counts most, but one that is mostly absent counts alike everywhere.
        cost += np.minimum(apart_ns * fps / SECOND_NS, 0.5) ** 8
    return int(delays_ns[cost.argmin()])


def require_overlap(stamps_ns: dict[str, Ints]) -> None:
    for name, stamps in stamps_ns.items():
        if not len(stamps):
            message = Text("{name} has no usable sample", name=stream_words(name))
            raise InvalidInputError("no_overlap", message)
    late = max(stamps_ns, key=lambda name: int(stamps_ns[name][0]))
    early = min(stamps_ns, key=lambda name: int(stamps_ns[name][-1]))
    if stamps_ns[late][0] > stamps_ns[early][-1]:
        message = Text(
            "{early} ends before {late} begins", early=stream_words(early), late=stream_words(late)
        )
        raise InvalidInputError("no_overlap", message)


def in_motion(values: Floats, tolerances: Floats, fps: int) -> slice:
    """The instants from leaving the first state until reaching the last. All, if nothing moves."""
    left_start = np.flatnonzero((np.abs(values - values[0]) > tolerances).any(axis=1))
    before_end = np.flatnonzero((np.abs(values - values[-1]) > tolerances).any(axis=1))
    if not (len(left_start) and len(before_end)):
        return slice(None)
    first, last = sorted((int(left_start[0]), int(before_end[-1])))
    margin = max(round(IDLE_MARGIN_S * fps), 1)
    return slice(max(first - margin, 0), last + margin + 1)


def subtask_indices(times_ns: Ints, streams: Streams) -> Ints:
    marks_ns = np.array([mark.capture_ns for mark in streams.marks], np.int64)
    return np.searchsorted(marks_ns, times_ns, side="right")


def measured_fps(stamps_ns: Ints, rows: Rows) -> float:
    """Over the span of the rows, so that a silence at either end counts too."""
    ends_ns = rows.instants_ns[[0, -1]]
    first, last = np.interp(ends_ns, stamps_ns, np.arange(len(stamps_ns)))
    return round(float((last - first) * SECOND_NS / max(ends_ns[1] - ends_ns[0], 1)), 2)


def own_features(rows: Rows, streams: Streams, cameras: dict[str, Records]) -> list[Feature]:
    """The columns that we add to the vendor's. `cameras` has the frames that do decode."""
    header, settings = streams.header, streams.header.settings
    worst_ns = np.zeros_like(rows.instants_ns)
    sound = rows.measured.copy()
    for slot, frames in cameras.items():
        shown = nearest(frames["capture_ns"], rows.instants_ns)
        distance_ns = np.abs(frames["capture_ns"][shown] - rows.instants_ns)
        period_ns = SECOND_NS / min(settings.fps, settings.cameras[slot].fps)
        worst_ns = np.maximum(worst_ns, distance_ns)
        sound &= distance_ns <= NEAR_PERIODS * period_ns  # one dropped frame spoils no row
    return [
        Feature(CAPTURE_TIME, (header.started_wall_ns + rows.times_ns) / SECOND_NS),
        Feature(SYNC_ERROR, (worst_ns[:-1] / MILLISECOND_NS).astype(np.float32)),
        Feature(VALID, sound[:-1] & sound[1:]),
        Feature(SUBTASK_INDEX, subtask_indices(rows.times_ns, streams)),
    ]
