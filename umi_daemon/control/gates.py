"""The recording gates, in order. Each is a pure check that returns its refusal, or None."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from umi_daemon.control.messages import NOT_NEEDED, PASSED, SIZE_OFF, Refusal
from umi_daemon.control.start_pose import check_start_pose
from umi_daemon.devices.bridges import bridge_transport
from umi_daemon.model.addresses import BRIDGE
from umi_daemon.model.names import RIG_STREAMS, stream_words
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import PoseSample, RobotStream
from umi_daemon.model.settings import CaptureSettings, RobotSchema
from umi_daemon.model.slots import EYE_SLOTS, Body, Side
from umi_daemon.model.status import (
    CameraStatus,
    EyeStatus,
    RigStatus,
    StreamStatus,
    TrackerStatus,
)
from umi_daemon.model.text import Advice, Text, Translated, joined, listed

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
    bridged_take: bool = False  # one is open, so a new bridge would be kept out

    @property
    def bridge_is_gone(self) -> bool:
        return self.bridged_take and not self.rig.bridges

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
    silent = []
    for stream in robot.streams:
        status = now.rig.streams.get(stream)
        if status and (refusal := _unusable(stream, status, robot)):
            return refusal
        if not (stream.is_command or (status and status.is_heard(robot))):
            silent.append(stream)
    if not silent:
        return None
    if now.bridge_is_gone:
        cause = Refusal.BRIDGE_GONE
    elif RobotStream.QPOS not in silent:
        cause = Refusal.TOOL_POSES_SILENT
    elif now.rig.bridges:
        cause = Refusal.STREAMS_NOT_BRIDGED
    else:
        cause = Refusal.STREAMS_NEED_BRIDGE if robot.topics else Refusal.STREAMS_SILENT
    streams = joined(RIG_STREAMS[stream] for stream in silent)
    return cause.value.format(streams=streams, transport=bridge_transport(robot))


def _unusable(stream: RobotStream, status: StreamStatus, robot: RobotSchema) -> Advice | None:
    heard, wanted = status.is_heard(robot), status.part or robot.value_names(stream)
    missing = [] if stream.is_command else status.missing
    for wrong, refusal, names in (
        (heard and status.width != len(wanted), Refusal.WRONG_LENGTH, wanted),
        (heard and status.not_finite, Refusal.NOT_FINITE, status.not_finite),
        (heard and missing, Refusal.VALUES_MISSING, missing),
        (status.problem and (status.missing or not heard), Refusal.STREAM_LOST, []),
    ):
        if wrong:
            return refusal.value.format(
                streams=RIG_STREAMS[stream],
                names=listed(names),
                count=status.width,
                wanted=len(wanted),
                problem=status.problem,
            )
    return None


def _cameras(now: Snapshot) -> Advice | None:
    settings, robot = now.settings, now.settings.robot
    offline = {
        slot: camera
        for slot, camera in now.rig.feeds(settings).items()
        if not (camera.online or slot in settings.capture_mode.eye_slots)  # eyes have own gates
    }
    if not offline:
        return None
    if wrong_sizes := _picture_sizes(offline, settings):
        return wrong_sizes
    if bridged := [slot for slot in offline if settings.camera_sources.get(slot) == BRIDGE]:
        if now.bridge_is_gone:
            return Refusal.BRIDGE_GONE.value
        refusal = Refusal.CAMERA_NOT_BRIDGED if now.rig.bridges else Refusal.CAMERAS_NEED_BRIDGE
        return refusal.value.format(
            cameras=joined(bridged),
            transport=bridge_transport(robot),
            camera=bridged[0],
            problem=offline[bridged[0]].problem,
        )
    refusal = Refusal.CAMERA_OFFLINE if len(offline) == 1 else Refusal.CAMERAS_OFFLINE
    return refusal.value.format(cameras=stream_words(",".join(offline), robot), count=len(offline))


def _picture_sizes(cameras: Mapping[str, CameraStatus], settings: CaptureSettings) -> Advice | None:
    offences = {
        slot: SIZE_OFF.format(
            camera=stream_words(slot, settings.robot),
            actual="{}x{}".format(*camera.size),
            wanted="{}x{}".format(*wanted),
        )
        for slot, camera in cameras.items()
        if camera.size and camera.size != (wanted := settings.cameras[slot].size)
    }
    if not offences:
        return None
    return Refusal.PICTURE_SIZE.value.format(
        offences=joined(offences.values(), Text.in_context("list of sentences", "; ")),
        cameras=stream_words(",".join(offences), settings.robot),
    )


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
