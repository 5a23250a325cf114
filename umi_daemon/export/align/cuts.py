"""Where a recording's streams have no true value, by the gap rule. No I/O."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from umi_daemon.export.align.resample import turns_rad
from umi_daemon.export.align.robot import robot_streams
from umi_daemon.export.align.streams import Records, Streams
from umi_daemon.export.align.table import Bools, Ints
from umi_daemon.export.plan.plan import FeaturePlan, RowChoices
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.episode import DiscardReason, Flag, FlagCode
from umi_daemon.model.jaws import LOWEST_ANGLE_RAD, highest_angle_rad
from umi_daemon.model.settings import RobotSchema
from umi_daemon.model.slots import TRACKERS, Body, Side
from umi_daemon.recording.quality.gaps import (
    LONGEST_TRANSIT_NS,
    Cadence,
    Coverage,
    Gap,
    Interval,
    longest_bridge_ns,
    robot_gaps,
)
from umi_daemon.recording.quality.jaws import Overruns, recorded_travel, zero_gaps
from umi_daemon.recording.quality.jumps import is_jump, jump_gaps, may_be_recentre, recentre_gaps
from umi_daemon.recording.quality.rest import runs
from umi_daemon.recording.quality.spans import MAX_SPANS
from umi_daemon.recording.topics import encoder_topic, stream_name

Undecodable = Mapping[str, Collection[int]]  # by slot, indices into its frames


def find_gaps(
    streams: Streams, features: FeaturePlan, flags: list[Flag], undecodable: Undecodable
) -> list[Gap]:
    """Of the streams that are exported. A camera or a hand that is left out has none."""
    robot = streams.header.settings.robot
    gaps = list(
        _robot_gaps(streams, robot, features) if robot else hand_gaps(streams, features.rows)
    )
    for slot in features.cameras:
        broken = _known_undecodable(streams, slot, flags)
        broken[list(undecodable.get(slot, ()))] = True
        gaps += _camera_gaps(streams, slot, broken)
    return gaps


def _known_undecodable(streams: Streams, slot: str, flags: list[Flag]) -> Bools:
    """The frames within gaps that an earlier preparation flagged, so that a pre-check knows too."""
    recorded_ns = streams.cameras[slot]["capture_ns"] + streams.latencies[slot].shift_ns
    broken = np.zeros(len(recorded_ns), bool)
    for flag in streams.since_the_stop(flags):
        if flag.code is FlagCode.CAMERA_GAP and flag.stream == slot:
            for span_s in flag.spans_s[: MAX_SPANS - 1]:  # the last would cover sound frames too
                inner_ns = np.array(span_s) * SECOND_NS + (MILLISECOND_NS, -MILLISECOND_NS)
                broken[slice(*np.searchsorted(recorded_ns, inner_ns))] = True
    return broken


def _camera_gaps(streams: Streams, slot: str, broken: Bools) -> Iterator[Gap]:
    """Judged by the recorded times, as at the stop: a latency moves a gap, and never makes one."""
    stamps_ns, latency_ns = streams.cameras[slot]["capture_ns"], streams.latencies[slot].shift_ns
    period_ns = SECOND_NS / streams.header.settings.cameras[slot].fps
    gaps = Coverage.of(stamps_ns[~broken] + latency_ns).gaps(
        CutReason.CAMERA_GAP,
        slot,
        Interval(0, streams.duration_ns),
        period_ns=period_ns,
        transit_ns=_transit_ns(streams, slot),
        reach_ns=longest_bridge_ns(period_ns) // 2,
    )
    causes = {
        CutReason.UNDECODABLE: stamps_ns[broken],
        CutReason.FROZEN_CAMERA: streams.repeats_ns[slot],
    }
    for gap in (gap.shifted(-latency_ns) for gap in gaps):
        found = (reason for reason, times_ns in causes.items() if _any_in(times_ns, gap))
        yield replace(gap, reason=next(found, gap.reason))


def _any_in(stamps_ns: Ints, gap: Gap) -> bool:
    first, last = np.searchsorted(stamps_ns, [gap.start_ns, gap.end_ns])
    return bool(first < last)


def hand_gaps(streams: Streams, rows: RowChoices) -> Iterator[Gap]:
    take = Interval(0, streams.duration_ns)
    true = {body: poses[poses["usable"]] for body, poses in streams.poses.items()}
    jumps = {body: _jumps(poses) for body, poses in true.items()}
    for body in [TRACKERS[side] for side in rows.hands] + [Body.HEAD] * rows.head:
        coverage, transit_ns = Coverage.of(true[body]["capture_ns"]), _transit_ns(streams, body)
        yield from coverage.gaps(CutReason.TRACKING_GAP, body, take, transit_ns=transit_ns)
        yield from jump_gaps(body, jumps[body])
    for side in rows.hands:
        angles = streams.angles[side]
        transit_ns = _transit_ns(streams, stream_name(encoder_topic(side)))
        yield from Coverage.of(angles["capture_ns"][angles["good"]]).gaps(
            CutReason.OPENING_GAP, f"{side}_gripper", take, transit_ns=transit_ns
        )
        yield from zero_gaps(side, overruns(streams, side))
    discard = streams.result.discard
    recentred = discard is not None and discard.reason is DiscardReason.RECENTRED
    suspects = _abrupt_steps(true[Body.HEAD]) if recentred else []
    yield from recentre_gaps(jumps, suspects, streams.duration_ns)


def overruns(streams: Streams, side: Side) -> Overruns:
    angles_rad = streams.angles[side]["angle_rad"][streams.angles[side]["good"]]
    highest_rad = highest_angle_rad(recorded_travel(streams.header.rig, side))
    beyond = (angles_rad < LOWEST_ANGLE_RAD, angles_rad > highest_rad)
    return Overruns(*(int(np.diff(runs(each)).max(initial=0)) for each in beyond))


def _jumps(poses: Records) -> list[Interval]:
    shift_m = np.linalg.norm(np.diff(poses["position"], axis=0), axis=1)
    step_s = np.diff(poses["capture_ns"]) / SECOND_NS
    return _steps(poses, is_jump(shift_m, turns_rad(poses["orientation"]), step_s))


def _abrupt_steps(poses: Records) -> list[Interval]:
    shift_m = np.linalg.norm(np.diff(poses["position"], axis=0), axis=1)
    return _steps(poses, may_be_recentre(shift_m, turns_rad(poses["orientation"])))


def _steps(poses: Records, chosen: Bools | bool) -> list[Interval]:
    stamps_ns, before = poses["capture_ns"], np.flatnonzero(chosen)
    return list(map(Interval, stamps_ns[before].tolist(), stamps_ns[before + 1].tolist()))


def _robot_gaps(streams: Streams, robot: RobotSchema, features: FeaturePlan) -> Iterator[Gap]:
    heard = {
        stream: {
            places: (Coverage.of(part["capture_ns"][part["good"]]), Cadence.of(part["capture_ns"]))
            for places, part in parts.items()
        }
        for stream, parts in streams.vectors.items()
    }
    gaps = robot_gaps(robot, heard, streams.duration_ns, streams.from_one_loop)
    exported = robot_streams(robot, features)
    return (gap for gap in gaps if gap.stream in exported)


def _transit_ns(streams: Streams, stream: str) -> int:
    """Only the stop saw what was still on its way. Unless it flagged the end, allow the most."""
    near_end_s = streams.result.duration_s - 2 * LONGEST_TRANSIT_NS / SECOND_NS
    flagged = any(
        end_s > near_end_s
        for flag in streams.result.flags
        if stream in flag.stream.split(",")
        for _, end_s in flag.spans_s
    )
    return 0 if flagged else LONGEST_TRANSIT_NS
