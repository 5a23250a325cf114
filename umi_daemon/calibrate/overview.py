"""What is calibrated now, gathered from the grippers and from the backpack's own store."""

from umi_daemon.calibrate.models import Calibration, GripperCalibration, Presence
from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.devices.latencies import measured_latencies_ms
from umi_daemon.model.calibration import gripper_geometry
from umi_daemon.model.jaws import travel_notice
from umi_daemon.model.slots import EYE_SLOTS, GRIPPER_SLOTS, TACTILE_SLOTS, WRIST_SLOTS, Size
from umi_daemon.model.status import GripperStatus, RigStatus


def overview(rig: RigStatus, store: CalibrationStore, under_way: bool = False) -> Calibration:
    serials = {slot: camera.serial for slot, camera in rig.cameras.items()}
    trackers = {tracker.side: tracker.serial for tracker in rig.headset.trackers}
    stored, latencies_ms = store.rig, measured_latencies_ms(rig, store)
    size = rig.wrist_size
    return Calibration(
        wrist_size=size,
        grippers={
            side: GripperCalibration(
                presence=_gripper_presence(gripper),
                travel_rad=gripper.travel_rad,
                advice=travel_notice(gripper.travel_rad),
                zero_in_doubt=gripper.zero_in_doubt,
                open_width_mm=_open_width_mm(gripper, store),
                open_width_measured=store.open_width_mm(gripper.serial) is not None,
                fisheye=gripper.lens(size).own,
                fisheye_source=gripper.lens(size).source,
                fisheye_on_backpack=_lens_is_kept(gripper, size, store),
                sharpness_baseline=store.sharpness_baseline(
                    serials.get(WRIST_SLOTS[side], ""), size
                ),
                tracker=trackers.get(side),
                tracker_bound=trackers.get(side) in stored.tracker_sides,
            )
            for side, gripper in rig.grippers.items()
        },
        recipes={slot: store.recipe(serials.get(slot, "")) for slot in TACTILE_SLOTS},
        latencies_ms={
            slot: latencies_ms.get(slot) for slot in (*WRIST_SLOTS.values(), *EYE_SLOTS.values())
        },
        cameras={
            slot: _camera_presence(rig, slot) for slot in (*GRIPPER_SLOTS, *EYE_SLOTS.values())
        },
        under_way=under_way,
    )


def _gripper_presence(gripper: GripperStatus) -> Presence:
    if gripper.connected:
        return Presence.PRESENT
    return Presence.SILENT if gripper.port else Presence.UNPLUGGED


def _camera_presence(rig: RigStatus, slot: str) -> Presence:
    camera = rig.cameras.get(slot) or rig.headset.eyes.get(slot)
    if camera is None:
        return Presence.UNUSED
    return Presence.PRESENT if camera.online else Presence.SILENT


def _lens_is_kept(gripper: GripperStatus, size: Size, store: CalibrationStore) -> bool:
    kept = store.kept_lens(gripper, size)
    return kept is not None and kept.fisheye == gripper.lens(size).fisheye


def _open_width_mm(gripper: GripperStatus, store: CalibrationStore) -> float | None:
    if not gripper.port:  # which gripper it will be is not known
        return None
    return store.open_width_mm(gripper.serial) or gripper_geometry().open_width_mm
