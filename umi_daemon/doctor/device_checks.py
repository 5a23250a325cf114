"""Findings about devices and their calibration, from a status alone."""

from collections.abc import Iterator

from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.devices.latencies import measured_latencies_ms
from umi_daemon.doctor.findings import Finding, ok, problem, warning
from umi_daemon.model.calibration import NOT_OWN_FISHEYE
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import CameraFormat, CaptureSettings, RobotSchema
from umi_daemon.model.slots import TACTILE_SLOTS, WRIST_SLOTS, Side
from umi_daemon.model.status import (
    CameraStatus,
    GripperStatus,
    HeadsetStatus,
    RigStatus,
    StreamStatus,
)

# Two samples for each row of the dataset. The devices ought to send 90 or 100 a second.
MIN_SAMPLE_HZ = 60


def check_rig(rig: RigStatus, settings: CaptureSettings, store: CalibrationStore) -> list[Finding]:
    return [*check_devices(rig, settings), *check_calibration(rig, settings, store)]


def check_devices(rig: RigStatus, settings: CaptureSettings) -> Iterator[Finding]:
    if robot := settings.robot:
        yield from (_stream(stream, rig.streams.get(stream), robot) for stream in robot.streams)
    else:
        for side, gripper in rig.grippers.items():
            yield _gripper(f"{side}_gripper", gripper)
        yield _headset(rig.headset)
        if rig.headset.connected:
            yield from (_tracker(side, rig.headset) for side in Side)
    for slot, camera in rig.feeds(settings).items():
        yield _camera(slot, camera, settings.cameras[slot])


def _stream(stream: RobotStream, heard: StreamStatus | None, robot: RobotSchema) -> Finding:
    if heard is None or heard.silent_s > robot.longest_silence_s:
        if stream.is_command:
            return warning(stream, "silent; that is right only if commands begin with each take")
        return problem(stream, "silent; start the program that publishes it")
    seen, wanted = f"{heard.width} values at {heard.hz:.0f} Hz", len(robot.value_names(stream))
    if heard.width != wanted:
        return problem(stream, f"{seen}; the project needs {wanted} values")
    return ok(stream, seen)


def _gripper(subject: str, gripper: GripperStatus) -> Finding:
    if not (gripper.connected and gripper.streaming):
        return problem(subject, gripper.problem or "sends no data; replug it")
    if gripper.travel_rad is None:
        return problem(subject, "has no stored travel; run `umi calibrate`")
    if gripper.zero_in_doubt:
        return problem(subject, "its zero is in doubt, so no take starts; run `umi calibrate jaws`")
    rates = f"encoder {gripper.encoder_hz:.0f} Hz, IMU {gripper.imu_hz:.0f} Hz"
    seen = f"{gripper.serial}, firmware {gripper.firmware}, {rates}"
    if min(gripper.encoder_hz, gripper.imu_hz) < MIN_SAMPLE_HZ:
        return warning(subject, f"{seen}: too slow; unplug it, as a reset does not cure this")
    if gripper.damaged_frames:
        return warning(subject, f"{seen}, {gripper.damaged_frames} damaged frames; check its cable")
    return ok(subject, seen)


def _headset(headset: HeadsetStatus) -> Finding:
    if not headset.connected:
        advice = "open its app and dial the address that headset.host names"
        return problem("headset", headset.problem or f"not connected; {advice}")
    if headset.problem:
        return problem("headset", headset.problem)
    seen = (
        f"{headset.serial}, app {headset.app_version}, poses {headset.pose_hz:.0f} Hz, "
        f"clock by {headset.clock_method}"
    )
    if headset.pose_hz < MIN_SAMPLE_HZ:
        return warning("headset", f"{seen}: too slow; use a cable, or a quieter Wi-Fi channel")
    return ok("headset", seen)


def _tracker(side: Side, headset: HeadsetStatus) -> Finding:
    subject = f"{side}_tracker"
    tracker = next((tracker for tracker in headset.trackers if tracker.side is side), None)
    if tracker is None:
        return problem(subject, "not listed; switch it on, and choose object tracking on the Pico")
    if not tracker.tracking.usable:
        return warning(subject, f"{tracker.serial} is out of the headset's view")
    return ok(subject, tracker.serial)


def _camera(slot: str, camera: CameraStatus, wanted: CameraFormat) -> Finding:
    if not (camera.online and camera.size):
        return problem(slot, camera.problem or "no picture; check its device")
    size = "x".join(map(str, camera.size))
    seen = f"{camera.serial or camera.source}, {size} at {camera.fps:.0f} of {wanted.fps} fps"
    if camera.size != wanted.size:
        return problem(slot, f"{seen}; set it to {wanted.width}x{wanted.height}")
    if camera.slow:
        return problem(slot, f"{seen}; add light, or give it a USB bus of its own")
    if camera.bad_frames > 1:  # many cameras begin with one
        return warning(slot, f"{seen}, {camera.bad_frames} bad frames; check its cable")
    return ok(slot, seen)


def check_calibration(
    rig: RigStatus, settings: CaptureSettings, store: CalibrationStore
) -> Iterator[Finding]:
    """Of the devices that are present: the others have a finding already."""
    if settings.robot:
        return
    serials = {slot: feed.serial for slot, feed in rig.feeds(settings).items() if feed.online}
    fingers = [slot for slot in serials if slot in TACTILE_SLOTS]
    wrists = [slot for slot in serials if slot in WRIST_SLOTS.values()]
    stored, latencies_ms = store.rig, measured_latencies_ms(rig, store)
    yield from _lenses(rig, settings)
    for subject, done, if_missing, consequence in (
        (
            "tactile recipes",
            {slot: store.recipe(serials[slot]) for slot in fingers},
            problem if settings.rectify_tactile else warning,
            "pictures cannot be rectified",
        ),
        (
            "latency",
            {slot: latencies_ms.get(slot) for slot in serials if slot not in fingers},
            warning,
            "exports estimate it from the takes",
        ),
        (
            "sharpness",
            {slot: stored.sharpness_baselines.get(serials[slot]) for slot in wrists},
            warning,
            "a knocked focus ring goes unnoticed",
        ),
    ):
        if missing := ", ".join(slot for slot, value in done.items() if value is None):
            yield if_missing(subject, f"none for {missing}, so {consequence}; run `umi calibrate`")
        elif done:
            yield ok(subject, "calibrated")


def _lenses(rig: RigStatus, settings: CaptureSettings) -> Iterator[Finding]:
    sources = {WRIST_SLOTS[s]: g.fisheye_source for s, g in rig.grippers.items() if g.connected}
    lacking = [
        f"{slot} ({NOT_OWN_FISHEYE[source]})"
        for slot, source in sources.items()
        if source in NOT_OWN_FISHEYE
    ]
    if lacking:
        level = problem if settings.undistort_wrist else warning
        advice = "so pictures cannot be undistorted; run `umi calibrate fisheye`"
        yield level("fisheye", f"no calibration of its own for {' or '.join(lacking)}, {advice}")
    elif sources:
        yield ok("fisheye", "calibrated")
