"""The recording gates, in order. Each is a pure check that returns its refusal, or None."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from umi_daemon.control.messages import NOT_NEEDED, PASSED, Refusal
from umi_daemon.control.start_pose import check_start_pose
from umi_daemon.model.names import RIG_STREAMS, stream_words
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import PoseSample
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import EYE_SLOTS, Body, Side
from umi_daemon.model.status import EyeStatus, RigStatus, TrackerStatus
from umi_daemon.model.text import Advice, Translated, joined

FRESH_S = 1.0
MAX_STILL_S = 5.0
MAX_CLOCK_AHEAD_S = 1.0
MAX_HEAD_ELEVATION_RAD = math.radians(80)
MIN_TRACKER_SPACING_M = 0.05


@dataclass(frozen=True)
class Quota:
    """The selected task's progress."""

    name: str
    count: int
    target: int | None


@dataclass(frozen=True)
class Snapshot:
    disk_used_percent: float
    disk_limit_percent: float
    quota: Quota | None
    settings: CaptureSettings
    rig: RigStatus
    recent_poses: Mapping[Body, Sequence[PoseSample]]
    tcp_offsets: Mapping[Side, Pose]
    disk_trouble: Advice | None = None

    @property
    def eyes(self) -> dict[Side, EyeStatus]:
        """The eyes that the mode records. Another eye that the headset sends does no harm."""
        return {
            side: self.rig.headset.eyes.get(slot, EyeStatus())
            for side, slot in EYE_SLOTS.items()
            if slot in self.settings.capture_mode.eye_slots
        }

    @property
    def trackers(self) -> list[TrackerStatus]:
        """Those present, less a spare one where both hands have theirs."""
        present = [tracker for tracker in self.rig.headset.trackers if _fresh(tracker.silent_s)]
        on_hands = [tracker for tracker in present if tracker.side]
        return on_hands if len(on_hands) == len(Side) else present


def _fresh(silent_s: float | None) -> bool:
    return silent_s is not None and silent_s <= FRESH_S


def _disk(now: Snapshot) -> Advice | None:
    if now.disk_trouble:
        return now.disk_trouble
    used, limit = now.disk_used_percent, now.disk_limit_percent
    return Refusal.DISK_FULL.value.format(used=used, limit=limit) if used >= limit else None


def _task(now: Snapshot) -> Advice | None:
    if now.quota is None:
        return Refusal.NO_TASK.value
    if now.quota.target is not None and now.quota.count >= now.quota.target:
        return Refusal.TARGET_REACHED.value.format(**vars(now.quota))
    return None


def _grippers(now: Snapshot) -> Advice | None:
    for side, gripper in now.rig.grippers.items():
        for sound, refusal in (
            (not (gripper.update and gripper.update.stage.under_way), Refusal.GRIPPER_UPDATING),
            (gripper.connected, Refusal.GRIPPER_OFFLINE),
            (gripper.streaming, Refusal.GRIPPER_SILENT),
            (gripper.travel_rad is not None, Refusal.NO_TRAVEL),
            (not gripper.zero_in_doubt, Refusal.ZERO_IN_DOUBT),
        ):
            if not sound:
                return refusal.value.format(side=side.text)
    return None


def _headset_offline(now: Snapshot) -> Advice:
    unplugged = now.rig.headset.cable_present is False
    return Refusal.NO_HEADSET_CABLE.value if unplugged else Refusal.HEADSET_OFFLINE.value


def _headset(now: Snapshot) -> Advice | None:
    headset = now.rig.headset
    if not headset.connected:
        return _headset_offline(now)
    if headset.head is None or not _fresh(headset.pose_silent_s):
        return Refusal.POSES_STALE.value
    if headset.clock_method is None:
        return Refusal.NO_CLOCK.value
    for side, eye in now.eyes.items():
        if not _fresh(eye.silent_s):
            return Refusal.EYE_SILENT.value.format(side=side.text)
    return None


def _trackers(now: Snapshot) -> Advice | None:
    if not now.rig.headset.connected:
        return _headset_offline(now)  # the trackers themselves may be sound
    if len(now.trackers) < len(Side):
        missing = set(Side) - {tracker.side for tracker in now.trackers}
        if len(missing) == 1:
            return Refusal.TRACKER_MISSING.value.format(side=missing.pop().text)
        return Refusal.TRACKERS_MISSING.value.format(count=len(now.trackers))
    named = [(each.side.text if each.side else each.serial, each) for each in now.trackers]
    # Out of view comes first, as only that harms a take, during which the console shows it too.
    for name, tracker in named:
        if tracker.pose is None or not tracker.tracking.usable:
            return Refusal.TRACKER_OUT_OF_VIEW.value.format(name=name)
    for name, tracker in named:
        if tracker.still_s > MAX_STILL_S:
            return Refusal.TRACKER_STILL.value.format(name=name)
    return None


def _video_params(now: Snapshot) -> Advice | None:
    for side, eye in now.eyes.items():
        if eye.size is None:
            return Refusal.EYE_SILENT.value.format(side=side.text)
        if eye.size != now.settings.eye_size:
            actual = "x".join(map(str, eye.size))
            return Refusal.VIDEO_SIZE.value.format(
                actual=actual, wanted=now.settings.eye_resolution
            )
    return None


def _video_clock(now: Snapshot) -> Advice | None:
    for side, eye in now.eyes.items():
        if eye.clock_ahead_s is not None and eye.clock_ahead_s > MAX_CLOCK_AHEAD_S:
            return Refusal.VIDEO_CLOCK.value.format(side=side.text, ahead=eye.clock_ahead_s)
    return None


def _anchor(now: Snapshot) -> Advice | None:
    head = now.rig.headset.head
    if head is None:
        return Refusal.NO_POSE.value
    return (
        Refusal.HEAD_VERTICAL.value if abs(head.elevation_rad) >= MAX_HEAD_ELEVATION_RAD else None
    )


def _tracker_sides(now: Snapshot) -> Advice | None:
    head = now.rig.headset.head
    poses = {tracker.side: tracker.pose for tracker in now.trackers}
    if head is None or len(now.trackers) < len(Side):
        return Refusal.NO_POSE.value
    left, right = poses.get(Side.LEFT), poses.get(Side.RIGHT)
    if left is None or right is None:
        return Refusal.SIDES_UNKNOWN.value
    to_anchor = head.levelled().inverse()
    spacing = to_anchor.compose(left).position[1] - to_anchor.compose(right).position[1]
    return Refusal.SIDES_SWAPPED.value if spacing < MIN_TRACKER_SPACING_M else None


def _start_pose(now: Snapshot) -> Advice | None:
    head = now.rig.headset.head
    if head is None:
        return Refusal.NO_POSE.value
    return check_start_pose(head, now.recent_poses, now.tcp_offsets, now.settings.mount)


def _streams(now: Snapshot) -> Advice | None:
    """Commands may begin with the take, so only the states must be alive."""
    robot = now.settings.robot
    assert robot
    alive = [s for s, heard in now.rig.streams.items() if heard.silent_s <= robot.longest_silence_s]
    silent = [stream for stream in robot.streams if not (stream.is_command or stream in alive)]
    names = joined(RIG_STREAMS[stream] for stream in silent)
    return Refusal.STREAMS_SILENT.value.format(streams=names) if silent else None


def _cameras(now: Snapshot) -> Advice | None:
    online = {slot for slot, camera in now.rig.cameras.items() if camera.online}
    online.update(now.settings.capture_mode.eye_slots)  # they have gates of their own
    offline = [slot for slot in now.settings.cameras if slot not in online]
    if not offline:
        return None
    refusal = Refusal.CAMERA_OFFLINE if len(offline) == 1 else Refusal.CAMERAS_OFFLINE
    cameras = stream_words(",".join(offline), now.settings.robot)
    return refusal.value.format(cameras=cameras, count=len(offline))


@dataclass(frozen=True)
class Gate:
    id: str
    check: Callable[[Snapshot], Advice | None]
    only_with_headset_video: bool = False
    patience_s: float = 0  # how long a start waits for it to pass


GATES = (
    Gate("disk", _disk),
    Gate("task", _task),
    Gate("grippers", _grippers),
    Gate("headset", _headset),
    Gate("trackers", _trackers),
    Gate("video_params", _video_params, only_with_headset_video=True),
    Gate("video_clock", _video_clock, only_with_headset_video=True),
    Gate("anchor", _anchor),
    Gate("tracker_sides", _tracker_sides),
    Gate("start_pose", _start_pose, only_with_headset_video=True, patience_s=1.5),
    Gate("cameras", _cameras),
)
ROBOT_GATES = (
    Gate("disk", _disk),
    Gate("task", _task),
    Gate("streams", _streams),
    Gate("cameras", _cameras),
)


class GateStatus(Translated):
    id: str
    ok: bool
    needed: bool  # in this capture mode; a gate that is not is always ok
    message: str


def _needed(now: Snapshot) -> Iterator[tuple[Gate, bool]]:
    for gate in ROBOT_GATES if now.settings.robot else GATES:
        yield gate, bool(now.eyes) or not gate.only_with_headset_video


def checklist(now: Snapshot) -> list[GateStatus]:
    statuses = []
    for gate, needed in _needed(now):
        refusal = gate.check(now) if needed else None
        message = refusal.message if refusal else PASSED if needed else NOT_NEEDED
        statuses.append(GateStatus(id=gate.id, ok=not refusal, needed=needed, message=message))
    return statuses


def first_refusal(now: Snapshot) -> tuple[Gate, Advice] | None:
    for gate, needed in _needed(now):
        if needed and (refusal := gate.check(now)):
            return gate, refusal
    return None
