"""All the devices as one: a single stream of samples, a status, and a record for each take."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.devices.cameras.hub import Cameras
from umi_daemon.devices.discovery import gripper_ports
from umi_daemon.devices.grippers.hub import Grippers
from umi_daemon.devices.headset.server import HeadsetServer
from umi_daemon.devices.robot import Robot
from umi_daemon.model.calibration import default_fisheye
from umi_daemon.model.config import Config
from umi_daemon.model.rig import WRIST_SLOTS
from umi_daemon.model.rig_record import CameraRecord, GripperRecord, HeadsetRecord, RigRecord
from umi_daemon.model.samples import ButtonPress, Sample, Sink
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.status import CameraStatus, RigStatus


class Rig:
    def __init__(self, config: Config) -> None:
        self._ports = config.grippers.ports
        self._sinks: tuple[Sink, ...] = ()
        self.on_press: Callable[[ButtonPress], None] = lambda press: None
        self.calibration = CalibrationStore(config.calibration_folder)
        self.grippers = Grippers(self._find_ports, self.publish, lambda press: self.on_press(press))
        self.headset = HeadsetServer(config.headset, self.publish)
        self.cameras = Cameras(config.cameras, self.publish)
        self.robot = Robot(self.publish)

    def _find_ports(self) -> list[Path]:
        return self._ports or gripper_ports()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for part in (self.grippers, self.headset, self.cameras):
                tasks.create_task(part.run())

    def subscribe(self, sink: Sink) -> None:
        self._sinks += (sink,)

    def unsubscribe(self, sink: Sink) -> None:
        self._sinks = tuple(other for other in self._sinks if other != sink)

    def publish(self, sample: Sample) -> None:
        for sink in self._sinks:
            sink(sample)

    def configure(self, settings: CaptureSettings) -> None:
        """Captures what `settings` records. Streams that stay the same are not disturbed."""
        eyes = settings.capture_mode.eye_slots
        self.cameras.use(
            {slot: form for slot, form in settings.cameras.items() if slot not in eyes}
        )
        self.headset.want_video(eyes, settings.eye_size)
        self.headset.bind_trackers(self.calibration.rig.tracker_sides)

    def status(self, now_ns: int) -> RigStatus:
        return RigStatus(
            grippers=self.grippers.status(now_ns),
            headset=self.headset.status(now_ns),
            cameras=self.cameras.status(now_ns),
            streams=self.robot.status(now_ns),
        )

    def record(self, status: RigStatus, settings: CaptureSettings) -> RigRecord:
        """The devices and calibration to freeze into a take that has passed the gates."""
        cameras = {
            slot: self._camera_record(slot, camera)
            for slot, camera in status.feeds(settings).items()
        }
        if settings.robot:
            return RigRecord(cameras=cameras)
        headset = status.headset
        trackers = {tracker.side: tracker.serial for tracker in headset.trackers}
        grippers = {}
        for side, gripper in status.grippers.items():
            assert gripper.travel_rad is not None
            grippers[side] = GripperRecord(
                serial=gripper.serial,
                firmware=gripper.firmware,
                travel_rad=gripper.travel_rad,
                tcp_offset=self.calibration.tcp_offsets[side],
                tracker_serial=trackers[side],
            )
            lens = {"fisheye": gripper.fisheye or default_fisheye()}
            cameras[WRIST_SLOTS[side]] = cameras[WRIST_SLOTS[side]].model_copy(update=lens)
        return RigRecord(
            grippers=grippers,
            cameras=cameras,
            headset=HeadsetRecord(
                serial=headset.serial,
                app_version=headset.app_version,
                clock_method=headset.clock_method or "",
                video_codec=headset.video_codec if settings.capture_mode.eye_slots else None,
            ),
        )

    def _camera_record(self, slot: str, camera: CameraStatus) -> CameraRecord:
        calibrated = self.calibration.rig
        return CameraRecord(
            serial=camera.serial,
            latency_ms=calibrated.latencies_ms.get(slot.lower(), 0),
            tactile_recipe=self.calibration.recipe(camera.serial),
            sharpness_baseline=calibrated.sharpness_baselines.get(camera.serial),
            controls=camera.controls,
        )
