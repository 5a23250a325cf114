"""What ends a take by itself. A camera does not: the take carries on, and is flagged."""

from collections.abc import Container

from umi_daemon.model.episode import Discard, DiscardReason
from umi_daemon.model.samples import Fault
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import Side
from umi_daemon.model.status import EyeStatus, HeadsetStatus

MAX_SILENCE_S = 3.0

# These can be over before the next look at the rig, so they are taken from the stream of samples.
FATAL_FAULTS = {
    ("headset", "disconnected"): DiscardReason.HEADSET_LOST,
    ("headset", "recentred"): DiscardReason.RECENTRED,
    **{(f"{side}_gripper", "disconnected"): DiscardReason.GRIPPER_LOST for side in Side},
}


def lost_to_fault(fault: Fault, settings: CaptureSettings) -> Discard | None:
    reason = FATAL_FAULTS.get((fault.stream, fault.code))
    return Discard(reason=reason, detail=fault.stream) if reason and not settings.robot else None


def lost_device(
    streaming_grippers: Container[Side], headset: HeadsetStatus, settings: CaptureSettings
) -> Discard | None:
    if settings.robot:
        return None
    for side in Side:
        if side not in streaming_grippers:
            return Discard(reason=DiscardReason.GRIPPER_LOST, detail=f"{side}_gripper")
    if not headset.connected:
        return Discard(reason=DiscardReason.HEADSET_LOST)
    if _gone(headset.pose_silent_s):
        return Discard(reason=DiscardReason.POSES_SILENT)
    silences = {tracker.side: tracker.silent_s for tracker in headset.trackers}
    for side in Side:
        if _gone(silences.get(side)):
            return Discard(reason=DiscardReason.TRACKER_LOST, detail=f"{side}_tracker")
    for slot in settings.capture_mode.eye_slots:
        if _gone(headset.eyes.get(slot, EyeStatus()).silent_s):
            return Discard(reason=DiscardReason.HEADSET_VIDEO_SILENT, detail=slot)
    return None


def _gone(silent_s: float | None) -> bool:
    return silent_s is None or silent_s >= MAX_SILENCE_S
