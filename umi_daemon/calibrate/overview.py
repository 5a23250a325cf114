"""What is calibrated now, gathered from the grippers and from the backpack's own store."""

from umi_daemon.calibrate.models import Calibration, GripperCalibration
from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.devices.latencies import measured_latencies_ms
from umi_daemon.model.calibration import FisheyeSource, gripper_geometry
from umi_daemon.model.slots import EYE_SLOTS, TACTILE_SLOTS, WRIST_SLOTS
from umi_daemon.model.status import GripperStatus, RigStatus


def overview(rig: RigStatus, store: CalibrationStore) -> Calibration:
    serials = {slot: camera.serial for slot, camera in rig.cameras.items()}
    trackers = {tracker.side: tracker.serial for tracker in rig.headset.trackers}
    stored, latencies_ms = store.rig, measured_latencies_ms(rig, store)
    return Calibration(
        grippers={
            side: GripperCalibration(
                travel_rad=gripper.travel_rad,
                zero_in_doubt=gripper.zero_in_doubt,
                open_width_mm=_open_width_mm(gripper, store),
                open_width_measured=store.open_width_mm(gripper.serial) is not None,
                fisheye=gripper.fisheye if gripper.fisheye_source is FisheyeSource.OWN else None,
                fisheye_source=gripper.fisheye_source,
                sharpness_baseline=stored.sharpness_baselines.get(
                    serials.get(WRIST_SLOTS[side], "")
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
    )


def _open_width_mm(gripper: GripperStatus, store: CalibrationStore) -> float | None:
    if not gripper.port:  # which gripper it will be is not known
        return None
    return store.open_width_mm(gripper.serial) or gripper_geometry().open_width_mm
