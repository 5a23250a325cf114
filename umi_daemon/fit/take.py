"""One take: what it asks of a robot, and how the robot does. Workers run these."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from umi_daemon.export.align.alignment import Alignment
from umi_daemon.export.align.hand_paths import hand_paths
from umi_daemon.export.align.handheld import require_calibration
from umi_daemon.export.align.streams import read_streams
from umi_daemon.export.plan.findings import Finding
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import Span, TakeSpans
from umi_daemon.export.planning.aligning import align_take
from umi_daemon.export.planning.below_table import depth_below_table_m
from umi_daemon.export.planning.exclusions import SUSPECT
from umi_daemon.export.planning.stretches import cut_take
from umi_daemon.export.planning.suitability import require_hands
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.fit.plots import TakePlots, take_plots
from umi_daemon.fit.report import TakeFit, ToldTrouble, Verdict
from umi_daemon.kinematics.follow import Following, follow
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.model.arm import Placement, Robot
from umi_daemon.model.arm_words import trouble_words
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.errors import InvalidInputError

OF_THE_HANDS = (
    *(CutReason.TRACKING_GAP, CutReason.POSE_JUMP),
    *(CutReason.RECENTRED, CutReason.OPENING_GAP),
)


@dataclass(frozen=True)
class _Take:
    alignment: Alignment
    hands: HandPaths
    spans: TakeSpans  # before the arm cuts it
    notices: list[str]


@dataclass(frozen=True)
class Fitter:
    """Its methods answer with a `Finding` for a take that can have no verdict."""

    robot: Robot
    options: ExportOptions
    widths_m: Mapping[str, float]

    def paths(self, source: EpisodeFile) -> tuple[HandPaths, bool] | Finding:
        """And whether an export would have anything of them."""
        take = self._read(source)
        return take if isinstance(take, Finding) else (take.hands, bool(take.spans.episodes))

    def judge(
        self, placement: Placement, source: EpisodeFile
    ) -> tuple[TakeFit, TakePlots] | Finding:
        if isinstance(take := self._read(source), Finding):
            return take
        alignment, hands = take.alignment, take.hands
        hands = replace(hands, start_s=alignment.window[0] / hands.fps)
        following = follow(self.robot, placement, hands)
        spans = cut_take(alignment, source.labels, self.options.segments, following=following)
        kept = np.zeros_like(hands.known)
        for episode in spans.episodes:
            kept[episode.start : episode.stop + 1] = True  # with the last row's action
        plots = take_plots(self.robot, hands, following, kept)
        return _fit_of(source, take, placement, following, spans), plots

    def _read(self, source: EpisodeFile) -> _Take | Finding:
        try:
            alignment, notices = self._aligned(source)
            hands = hand_paths(alignment)
        except InvalidInputError as error:
            return Finding.of(error)
        spans = cut_take(alignment, source.labels, self.options.segments)
        flags = spans.usage.flags_within_trim(source.flags_for(self.options))
        if self.options.skip_suspect and (flags or spans.flags):
            return SUSPECT
        if not hands.known.any():
            why = spans.notices[0].message if spans.notices else "its hands were never tracked"
            return Finding(code="nothing_left", message=why.removesuffix("; left out"))
        return _Take(alignment, hands, spans, notices)

    def _aligned(self, source: EpisodeFile) -> tuple[Alignment, list[str]]:
        """A camera that would stop an export does not stop a fit."""
        require_hands(source.header.settings)
        streams = read_streams(source.path, source.latencies)

        def without(cameras: list[str]) -> Alignment:
            left_out = {"without_cameras": [*self.options.without_cameras, *cameras]}
            options = self.options.model_copy(update=left_out)
            alignment = align_take(source, streams, options, widths_m=self.widths_m)[0]
            require_calibration(streams, alignment.features.rows)
            return alignment

        try:
            return without([]), []
        except InvalidInputError as error:
            silent = [slot for slot, frames in streams.cameras.items() if not len(frames)]
            notice = f"An export would refuse it as it is: {error.message}"
            return without(silent or [*streams.cameras]), [notice]


def _fit_of(
    source: EpisodeFile, take: _Take, placement: Placement, following: Following, spans: TakeSpans
) -> TakeFit:
    known, fps, usage = take.hands.known, take.hands.fps, spans.usage
    zero_s = int(take.alignment.whole.instants_ns[0]) / SECOND_NS

    def in_playback(span_s: Span) -> Span:
        start_s, end_s = (round(max(time_s - zero_s, 0), 3) for time_s in span_s)
        return start_s, end_s

    cuts = [cut for cut in usage.cuts if not cut.trouble]
    # A stream that begins a moment after the others only trims the take, and is no gap.
    has_gaps = any(cut.reason in OF_THE_HANDS for cut in cuts)
    untracked = int((~known).sum()) * has_gaps
    verdict = Verdict.FOLLOWS_WHERE_TRACKED if untracked else Verdict.FOLLOWS
    duration_s = round(usage.duration_s, 3)
    # As in an export, a take with no cut counts whole, though its rows begin a moment late.
    whole_s = duration_s if usage.used_s == usage.duration_s else 0
    return TakeFit(
        id=source.header.id,
        label=f"{source.place.task_name}/{source.place.number}",
        file=str(source.path).encode(errors="replace").decode(),
        verdict=Verdict.CANNOT_FOLLOW if following.troubles else verdict,
        duration_s=duration_s,
        judged_s=whole_s or round((int(known.sum()) + untracked) / fps, 3),
        followed_s=whole_s or round(int(following.followed.sum()) / fps, 3),
        untracked_s=round(untracked / fps, 3),
        kept_s=round(usage.used_s, 3),
        stretches_s=list(map(in_playback, usage.stretches_s)),
        slow_down=max(filter(None, (each.slow_down for each in following.troubles)), default=None),
        other_posture=[side for side, arm in following.arms.items() if arm.other_posture],
        below_table_m=depth_below_table_m(placement, take.hands),
        troubles=[
            ToldTrouble(**dict(each), message=trouble_words(each)) for each in following.troubles
        ],
        other_cuts=[cut.model_copy(update={"span_s": in_playback(cut.span_s)}) for cut in cuts],
        notices=take.notices,
    )
