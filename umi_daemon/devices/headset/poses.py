"""From one connection's tracking reports to pose samples. No I/O.

A body whose pose is invalid or missing still gets a sample, with its last pose marked as not
usable, so that the loss is counted and nothing is interpolated across it.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from firmware_protocol.headset_messages import MAX_TRACKERS, TrackingReport
from umi_daemon.devices.clock import CaptureTimes
from umi_daemon.devices.headset.motion import RecentreWatch, TrackerMotion
from umi_daemon.devices.headset.pose_clock import PoseClock
from umi_daemon.devices.rates import RateMeter
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import Fault, PoseSample, Sink, Tracking
from umi_daemon.model.slots import TRACKERS, Body, Side, side_of_number
from umi_daemon.model.status import TrackerStatus
from umi_daemon.model.text import Text, joined

STALE_NS = SECOND_NS  # a report this much older than its frame waited out a broken link
FROZEN_NS = 250 * MILLISECOND_NS  # no real head, or pair of hands, stays the same to the last digit
REMEMBERED_NS = 5 * SECOND_NS  # a tracker that is no longer listed


def side_of_serial(serial: str) -> Side | None:
    digit = serial[-2:-1]
    return side_of_number(int(digit)) if digit.isdecimal() else None


def assign_sides(serials: Collection[str], bindings: Mapping[str, Side]) -> dict[str, Side]:
    """A binding beats a serial's own digit. Equal claims to one side get nothing."""
    sides = {}
    for side in Side:
        bound = [serial for serial in serials if bindings.get(serial) is side]
        claims = bound or [s for s in serials if s not in bindings and side_of_serial(s) is side]
        if len(claims) == 1:
            sides[claims[0]] = side
    return sides


class PoseStream:
    def __init__(self, clock: PoseClock, bindings: Mapping[str, Side], sink: Sink) -> None:
        self.head: Pose | None = None
        self.rate = RateMeter()
        self._clock, self._bindings, self._sink = clock, bindings, sink
        self._report: TrackingReport | None = None
        self._count = 0
        self._arrival_ns = self._taken_ns = 0  # of the last report
        self._head_changed_ns: int | None = None  # on arrival
        self._head_stamp_ns = 0  # of the same report
        self._hands_stamp_ns = 0  # of the last report in which any tracker had changed
        self._head_times = CaptureTimes()
        self._trackers: dict[str, TrackerMotion] = {}
        self._sides: dict[str, Side] = {}
        self._sides_of: object = None  # the trackers and bindings from which they follow
        self._recentre = RecentreWatch()

    def receive(self, report: TrackingReport, sent_ms: int, arrival_ns: int) -> None:
        repeated = self._report is not None and report.stamp_ns == self._report.stamp_ns
        if repeated or sent_ms * MILLISECOND_NS - report.stamp_ns > STALE_NS:
            return
        self._report, self._arrival_ns = report, arrival_ns
        self._count += 1
        self._taken_ns = self._clock.observe(report.stamp_ns, arrival_ns)
        self.rate.tick(arrival_ns)
        repeating = self._follow_trackers(report)
        if report.head and (head := Pose(*report.head)) != self.head:
            self._follow_head(head, report.stamp_ns)
        frozen = report.stamp_ns - self._head_stamp_ns > FROZEN_NS
        if self.head:
            tracking = Tracking.INFERRED_LOST if frozen else Tracking.TRACKED
            tracking = tracking if report.head else Tracking.UNRELIABLE
            self._emit(Body.HEAD, self.head, tracking, report.stamp_ns, self._head_times)
        self._emit_trackers(report, repeating if frozen else self._stuck_hands(report, repeating))

    def silent_s(self, now_ns: int) -> float | None:
        """Since the head last moved at all. None if it never has."""
        changed_ns = self._head_changed_ns
        return None if changed_ns is None else (now_ns - changed_ns) / SECOND_NS

    def trackers(self, now_ns: int) -> list[TrackerStatus]:
        sides = self._assigned()
        return [
            TrackerStatus(
                serial=serial,
                side=sides.get(serial),
                pose=tracker.pose if tracker.valid else None,
                tracking=tracker.tracking,
                still_s=tracker.still_s(),
                silent_s=(now_ns - tracker.listed_ns) / SECOND_NS,
            )
            for serial, tracker in self._trackers.items()
        ]

    def problem(self, now_ns: int) -> str:
        if self._report is None or now_ns - self._arrival_ns > STALE_NS:
            return Text(
                "no poses are coming; tick Send in the headset's app, and keep the headset awake"
            )
        if self._report.ambiguous_commas:
            return Text(
                "poses with decimal commas cannot be read; set the headset's language to English"
            )
        if self._report.head is None:
            return Text(
                "the head has no valid pose; tick Head in the app, and let the headset see the room"
            )
        if self._report.stamp_ns - self._head_stamp_ns > FROZEN_NS:
            return Text(
                "the head's pose is frozen; wake the headset and bring its app to the front"
            )
        sides = self._assigned()
        if len(sides) < len(Side) and (spare := sorted(self._trackers.keys() - sides.keys())):
            message = Text("cannot tell the side of {trackers}; calibrate sides (`umi calibrate`)")
            return message.format(trackers=joined(spare, Text(" and ")))
        return ""

    def _assigned(self) -> dict[str, Side]:
        if self._sides_of != (self._trackers, self._bindings):
            self._sides_of = (dict(self._trackers), dict(self._bindings))
            self._sides = assign_sides(self._trackers, self._bindings)
        return self._sides

    def _follow_trackers(self, report: TrackingReport) -> set[str]:
        """Returns the serials of those whose pose has not changed."""
        repeating = set()
        for entry in report.trackers:
            if entry.serial not in self._trackers and len(self._trackers) < MAX_TRACKERS:
                self._trackers[entry.serial] = TrackerMotion()
            if tracker := self._trackers.get(entry.serial):
                if entry.pose == tracker.pose:
                    repeating.add(entry.serial)
                pose = Pose(*entry.pose) if entry.pose else None
                tracker.follow(pose, entry.confidence, self._arrival_ns, self._taken_ns)
        for serial in self._trackers.keys() - {entry.serial for entry in report.trackers}:
            self._trackers[serial].miss()
            if self._arrival_ns - self._trackers[serial].listed_ns > REMEMBERED_NS:
                del self._trackers[serial]
        return repeating

    def _stuck_hands(self, report: TrackingReport, repeating: set[str]) -> set[str]:
        """When the headset leaves object tracking, its app repeats the last trackers for ever."""
        if len(repeating) < len(report.trackers):
            self._hands_stamp_ns = report.stamp_ns
        if report.stamp_ns - self._hands_stamp_ns <= FROZEN_NS:
            return set()
        return {s for s in repeating if self._trackers[s].tracking is not Tracking.STILL}

    def _follow_head(self, head: Pose, stamp_ns: int) -> None:
        if self.head:
            self._head_changed_ns = self._arrival_ns
        self.head, self._head_stamp_ns = head, stamp_ns
        in_view = {s: t.pose for s, t in self._trackers.items() if t.pose and t.tracking.usable}
        if self._recentre.jumped(head, in_view, stamp_ns):
            fault = Fault.at(self._arrival_ns, "recentred", "headset")
            self._sink(replace(fault, capture_ns=min(self._taken_ns, self._arrival_ns)))

    def _emit_trackers(self, report: TrackingReport, frozen: Collection[str]) -> None:
        own_stamps = {entry.serial: entry.stamp_ns for entry in report.trackers}
        for serial, side in self._assigned().items():
            tracker, stamp_ns = self._trackers[serial], own_stamps.get(serial)
            if stamp_ns is None or abs(stamp_ns - report.stamp_ns) > STALE_NS:
                stamp_ns = report.stamp_ns
            tracking = Tracking.INFERRED_LOST if serial in frozen else tracker.tracking
            if tracker.pose and tracker.last_sent != (stamp_ns, tracking):
                tracker.last_sent = (stamp_ns, tracking)
                self._emit(TRACKERS[side], tracker.pose, tracking, stamp_ns, tracker.times)

    def _emit(
        self, body: Body, pose: Pose, tracking: Tracking, stamp_ns: int, times: CaptureTimes
    ) -> None:
        sample = PoseSample(
            capture_ns=times.place(stamp_ns, self._clock.estimate(stamp_ns), self._arrival_ns),
            arrival_ns=self._arrival_ns,
            sequence=self._count,
            device_ns=stamp_ns,
            body=body,
            pose=pose,
            tracking=tracking,
        )
        self._sink(sample)
