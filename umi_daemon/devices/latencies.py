"""Which camera a stored latency belongs to."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.latency import camera_names, recorded_latencies
from umi_daemon.model.slots import EYE_SLOTS, GRIPPER_SLOTS
from umi_daemon.model.status import RigStatus
from umi_daemon.recording.reader import read_summary

LATEST_TAKES = 500
HANDHELD_SLOTS = (*GRIPPER_SLOTS, *EYE_SLOTS.values())


def cameras_present(rig: RigStatus) -> dict[str, str]:
    """By slot, the name of each camera that delivers."""
    serials = {slot: camera.serial for slot, camera in rig.cameras.items()}
    names = camera_names(serials, None, (0, 0), rig.wrist_size)
    present = {
        slot: names[slot]
        for slot, camera in rig.cameras.items()
        if camera.online and not _is_namesake(slot, rig.of_robot)
    }
    for slot, eye in rig.headset.eyes.items():
        if eye.online and eye.size and slot not in serials:
            present |= camera_names({slot: ""}, rig.headset.record(with_video=True), eye.size)
    return present


def measured_latencies_ms(rig: RigStatus, store: CalibrationStore) -> dict[str, float | None]:
    by_serial = {
        slot: store.latency_ms("", camera.serial)
        for slot, camera in rig.cameras.items()
        if camera.online and camera.serial and _is_namesake(slot, rig.of_robot)
    }
    return by_serial | {s: store.latency_ms(s, name) for s, name in cameras_present(rig).items()}


def _is_namesake(slot: str, of_robot: bool) -> bool:
    """A robot's camera must not get what is kept for the handheld slot whose name it has."""
    return of_robot and slot.lower() in HANDHELD_SLOTS


def cameras_recorded_with(latencies_ms: Mapping[str, float], projects: Path) -> dict[str, str]:
    """By slot, the first camera to record with that slot's latency, and so the one measured."""
    files = sorted(projects.glob("*/*/episode_*.mcap"), key=_written_ns)
    cameras: dict[str, str] = {}
    for file in files[-LATEST_TAKES:]:
        with suppress(InvalidInputError, OSError):
            header, _ = read_summary(file)
            for slot, latency in recorded_latencies(header.rig, header.settings).items():
                record, ms = header.rig.cameras.get(slot), latencies_ms.get(slot.lower())
                is_namesake = _is_namesake(slot, header.settings.robot is not None)
                if record and not is_namesake and ms is not None and record.latency_ms == ms:
                    cameras.setdefault(slot, latency.camera)
    return cameras


def _written_ns(file: Path) -> int:
    with suppress(OSError):
        return file.stat().st_mtime_ns
    return 0
