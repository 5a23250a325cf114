"""Findings about devices and their calibration, from a status alone."""

from collections.abc import Iterator

from umi_daemon.devices.bridges import NO_BRIDGE, bridge_transport
from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.devices.latencies import measured_latencies_ms
from umi_daemon.doctor.findings import Finding, advised, ok, problem, warning
from umi_daemon.model.addresses import BRIDGE
from umi_daemon.model.calibration import NOT_OWN_FISHEYE
from umi_daemon.model.jaws import travel_notice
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
from umi_daemon.model.text import Text, joined, listed

# Two samples for each row of the dataset. The devices ought to send 90 or 100 a second.
MIN_SAMPLE_HZ = 60

CALIBRATE = Text("calibrate (`umi calibrate`)")
CHECK_CABLE = Text("check its cable")


def check_rig(rig: RigStatus, settings: CaptureSettings, store: CalibrationStore) -> list[Finding]:
    return [*check_devices(rig, settings), *check_calibration(rig, settings, store)]


def check_devices(rig: RigStatus, settings: CaptureSettings) -> Iterator[Finding]:
    if robot := settings.robot:
        yield from _bridges(rig, settings)
        yield from (_stream(stream, rig.streams.get(stream), robot) for stream in robot.streams)
    else:
        for side, gripper in rig.grippers.items():
            yield _gripper(f"{side}_gripper", gripper)
        yield _headset(rig.headset)
        if rig.headset.connected:
            yield from (_tracker(side, rig.headset) for side in Side)
    for slot, camera in rig.feeds(settings).items():
        yield _camera(slot, camera, settings.cameras[slot])


def _bridges(rig: RigStatus, settings: CaptureSettings) -> Iterator[Finding]:
    for bridge in rig.bridges:
        seen = Text("{transport} at {address}, {lost} messages lost", **dict(bridge))
        yield warning(BRIDGE, advised(seen, bridge.problem)) if bridge.problem else ok(BRIDGE, seen)
    if not rig.bridges and BRIDGE in settings.camera_sources.values():
        yield problem(BRIDGE, NO_BRIDGE.format(transport=bridge_transport(settings.robot)))


def _stream(stream: RobotStream, heard: StreamStatus | None, robot: RobotSchema) -> Finding:
    if heard is None or not heard.is_heard(robot):
        if heard and heard.problem:
            return problem(stream, heard.problem)
        if stream.is_command:
            message = Text("silent; that is right only if commands begin with each take")
            return warning(stream, message)
        return problem(stream, Text("silent; start the program that publishes it"))
    seen = Text("{count} values at {hz:.0f} Hz", count=heard.width, hz=heard.hz)
    wanted = len(heard.part or robot.value_names(stream))
    if heard.width != wanted:
        return problem(stream, advised(seen, Text("the project needs {count}", count=wanted)))
    if heard.not_finite:
        return problem(stream, Text("NaN or infinity for {names}", names=listed(heard.not_finite)))
    if heard.missing:
        lacking = Text("no values for {names}", names=listed(heard.missing))
        return warning(stream, lacking) if stream.is_command else problem(stream, lacking)
    return warning(stream, advised(seen, heard.problem)) if heard.problem else ok(stream, seen)


def _gripper(subject: str, gripper: GripperStatus) -> Finding:
    if not (gripper.connected and gripper.streaming):
        return problem(subject, gripper.problem or Text("sends no data; replug it"))
    if gripper.travel_rad is None:
        return problem(subject, advised(Text("has no stored travel"), CALIBRATE))
    if gripper.zero_in_doubt:
        message = Text("its zero is in doubt, so no take starts; calibrate (`umi calibrate jaws`)")
        return problem(subject, message)
    seen = Text(
        "{serial}, firmware {firmware}, encoder {encoder_hz:.0f} Hz, IMU {imu_hz:.0f} Hz",
        **gripper.model_dump(include={"serial", "firmware", "encoder_hz", "imu_hz"}),
    )
    if min(gripper.encoder_hz, gripper.imu_hz) < MIN_SAMPLE_HZ:
        message = Text("{seen}: too slow; unplug it, as a reset does not cure this", seen=seen)
        return warning(subject, message)
    if notice := travel_notice(gripper.travel_rad):
        return warning(subject, notice)
    if gripper.damaged_frames:
        seen = Text("{seen}, {count} damaged frames", seen=seen, count=gripper.damaged_frames)
        return warning(subject, advised(seen, CHECK_CABLE))
    return ok(subject, seen)


def _headset(headset: HeadsetStatus) -> Finding:
    if not headset.connected:
        message = Text("not connected; open its app and dial the address that headset.host names")
        return problem("headset", headset.problem or message)
    if headset.problem:
        return problem("headset", headset.problem)
    seen = Text(
        "{serial}, app {app_version}, poses {pose_hz:.0f} Hz, clock by {clock_method}",
        **headset.model_dump(include={"serial", "app_version", "pose_hz", "clock_method"}),
    )
    if headset.pose_hz < MIN_SAMPLE_HZ:
        message = Text("{seen}: too slow; use a cable, or a quieter Wi-Fi channel", seen=seen)
        return warning("headset", message)
    return ok("headset", seen)


def _tracker(side: Side, headset: HeadsetStatus) -> Finding:
    subject = f"{side}_tracker"
    tracker = next((tracker for tracker in headset.trackers if tracker.side is side), None)
    if tracker is None:
        message = Text("not listed; switch it on, and choose object tracking on the Pico")
        return problem(subject, message)
    if not tracker.tracking.usable:
        message = Text("{serial} is out of the headset's view", serial=tracker.serial)
        return warning(subject, message)
    return ok(subject, tracker.serial)


def _camera(slot: str, camera: CameraStatus, wanted: CameraFormat) -> Finding:
    if not (camera.online and camera.size):
        return problem(slot, camera.problem or Text("no picture; check its device"))
    seen = Text(
        "{camera}, {size} at {fps:.0f} of {wanted} fps",
        camera=camera.serial or camera.source,
        size="x".join(map(str, camera.size)),
        fps=camera.fps,
        wanted=wanted.fps,
    )
    if camera.size != wanted.size:
        size = f"{wanted.width}x{wanted.height}"
        return problem(slot, advised(seen, Text("set it to {size}", size=size)))
    if camera.source == BRIDGE and (camera.slow or camera.bad_frames > 1):
        finding = problem if camera.slow else warning
        return finding(slot, advised(seen, Text("check its driver, and what the bridge reports")))
    if camera.slow:
        return problem(slot, advised(seen, Text("add light, or give it a USB bus of its own")))
    if camera.bad_frames > 1:  # many cameras begin with one
        seen = Text("{seen}, {count} bad frames", seen=seen, count=camera.bad_frames)
        return warning(slot, advised(seen, CHECK_CABLE))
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
    latencies_ms = measured_latencies_ms(rig, store)
    yield from _lenses(rig, settings)
    for subject, done, if_missing, consequence in (
        (
            "tactile recipes",
            {slot: store.recipe(serials[slot]) for slot in fingers},
            problem if settings.rectify_tactile else warning,
            Text("none for {slots}, so pictures cannot be rectified"),
        ),
        (
            "latency",
            {slot: latencies_ms.get(slot) for slot in serials if slot not in fingers},
            warning,
            Text("none for {slots}, so exports estimate it from the takes"),
        ),
        (
            "sharpness",
            {slot: store.sharpness_baseline(serials[slot], rig.wrist_size) for slot in wrists},
            warning,
            Text("none for {slots}, so a knocked focus ring goes unnoticed"),
        ),
    ):
        if missing := ", ".join(slot for slot, value in done.items() if value is None):
            yield if_missing(subject, advised(consequence.format(slots=missing), CALIBRATE))
        elif done:
            yield ok(subject, Text("calibrated"))


def _lenses(rig: RigStatus, settings: CaptureSettings) -> Iterator[Finding]:
    sources = {
        WRIST_SLOTS[s]: g.lens(rig.wrist_size).source
        for s, g in rig.grippers.items()
        if g.connected
    }
    lacking = [
        Text("{slot} ({why})", slot=slot, why=NOT_OWN_FISHEYE[source])
        for slot, source in sources.items()
        if source in NOT_OWN_FISHEYE
    ]
    if lacking:
        level = problem if settings.undistort_wrist else warning
        advice = Text("calibrate the lens (`umi calibrate fisheye`)")
        seen = Text("no calibration of its own for {slots}, so pictures cannot be undistorted")
        yield level("fisheye", advised(seen.format(slots=joined(lacking)), advice))
    elif sources:
        yield ok("fisheye", Text("calibrated"))
