"""How late a camera dates its pictures, against the poses, and which camera that is true of."""

from collections.abc import Mapping
from enum import StrEnum
from statistics import mean
from typing import Annotated

from pydantic import Field

from umi_daemon.model.base import MILLISECOND_NS, Model
from umi_daemon.model.rig_record import CameraRecord, HeadsetRecord, RigRecord
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import EYE_SLOTS, GRIPPER_CAMERA_SIZE, WRIST_SLOTS, Size, at_size

LATENCY_RANGE_S = (-0.15, 0.5)  # that is searched; below zero, as poses are predictions
BY_SLOT = "slot:"  # begins the name of a camera that no serial tells from another

LatencyMs = Annotated[float, Field(ge=-1000, le=1000)]


class LatencySource(StrEnum):
    MEASURED = "measured"
    ESTIMATED = "estimated"
    CORRECTED = "corrected"  # given at the export
    UNKNOWN = "unknown"


class Latency(Model):
    ms: float | None = None
    source: LatencySource = LatencySource.UNKNOWN
    camera: str = ""  # one of `camera_names`

    @property
    def shift_ns(self) -> int:
        """What alignment takes off the camera's times."""
        return round((self.ms or 0) * MILLISECOND_NS)


class Reading(Model):
    """A latency as some of a take's motion shows it."""

    ms: float
    error_ms: float  # one standard deviation


class Evidence(Model):
    """What one take shows of one camera's latency."""

    readings: list[Reading] = []
    decoded: int = 0  # the frames that it took; none where nothing moved


def camera_names(
    serials: Mapping[str, str],
    headset: HeadsetRecord | None,
    eye_size: Size,
    wrist_size: Size = GRIPPER_CAMERA_SIZE,
) -> dict[str, str]:
    """By slot, the name under which a camera's latency is kept: its serial, if that is its own.

    An eye's latency is that of the whole path, so its name has the app, the codec and the size.
    A wrist camera has one for each mode.
    """
    folded = [serial.casefold() for serial in serials.values()]
    names = {}
    for slot, serial in serials.items():
        if headset and slot in EYE_SLOTS.values():
            path = f"{headset.app_version}/{headset.video_codec}/{eye_size[0]}x{eye_size[1]}"
            names[slot] = f"{headset.serial or BY_SLOT}/{path}/{slot}"
        elif serial and folded.count(serial.casefold()) == 1:
            names[slot] = serial
        else:
            names[slot] = f"{BY_SLOT}{slot}/{serial}"
        if slot in WRIST_SLOTS.values():
            names[slot] = at_size(names[slot], wrist_size)
    return names


def recorded_latencies(rig: RigRecord, settings: CaptureSettings) -> dict[str, Latency]:
    """By slot, what a take's own file says: measured, or unknown."""
    records = {slot: rig.cameras.get(slot, CameraRecord()) for slot in settings.cameras}
    serials = {slot: record.serial for slot, record in records.items()}
    measured = {slot: r.latency_ms for slot, r in records.items() if r.latency_ms is not None}
    eyes = eyes_in_one_picture(rig, settings)
    if shared := [measured[slot] for slot in eyes if slot in measured]:
        measured |= dict.fromkeys(eyes, mean(shared))
    names = camera_names(serials, rig.headset, settings.eye_size, settings.wrist_size)
    return {
        slot: Latency(ms=measured[slot], source=LatencySource.MEASURED, camera=name)
        if slot in measured
        else Latency(camera=name)
        for slot, name in names.items()
    }


def eyes_in_one_picture(rig: RigRecord, settings: CaptureSettings) -> tuple[str, ...]:
    """These have one latency, or a row could pair two moments."""
    h264 = rig.headset is not None and rig.headset.video_codec == "h264"
    return settings.capture_mode.eye_slots if h264 else ()
