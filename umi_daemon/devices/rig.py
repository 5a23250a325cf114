"""All the devices as one: a single stream of samples, a status, and a record for each take."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from umi_daemon.devices.bridges import Bridges
from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.devices.cameras.hub import Cameras
from umi_daemon.devices.cameras.settings import RigCameraSettings
from umi_daemon.devices.discovery import gripper_ports
from umi_daemon.devices.grippers.hub import Grippers
from umi_daemon.devices.grippers.updates import Updates
from umi_daemon.devices.headset.server import HeadsetServer
from umi_daemon.devices.latencies import (
    cameras_present,
    cameras_recorded_with,
    measured_latencies_ms,
)
from umi_daemon.devices.replays import Replays
from umi_daemon.devices.robot import Robot
from umi_daemon.devices.rounds import Rounds
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.errors import UmiError
from umi_daemon.model.rig_record import CameraRecord, GripperRecord, RigRecord
from umi_daemon.model.samples import ButtonPress, Sample, Sink
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE, WRIST_SLOTS, Size
from umi_daemon.model.status import CameraStatus, RigStatus

UPKEEP_S = 0.5

log = logging.getLogger(__name__)


class _Subscription(NamedTuple):
    sink: Sink
    kinds: tuple[type[Sample], ...]
    patient: bool


class Rig:
    def __init__(self, config: Config, clock: Clock) -> None:
        self.clock = clock
        self._ports = config.grippers.ports
        self._projects = config.data_dir / "projects"
        self._saving_fails = False
        self.wrist_size = GRIPPER_CAMERA_SIZE
        self._sinks: tuple[_Subscription, ...] = ()
        self._by_kind: dict[type[Sample], list[Sink]] = {}  # filled as samples come
        self.on_press: Callable[[ButtonPress], None] = lambda press: None
        self.calibration = CalibrationStore(config.calibration_folder)
        self.rounds = rounds = Rounds(clock)
        rounds.rest(True)
        updates = Updates(config.calibration_folder / "firmware", self.calibration.zeros_in_doubt)
        self.grippers = Grippers(
            self._find_ports, self.publish, lambda press: self.on_press(press), rounds, updates
        )
        self.headset = HeadsetServer(config.headset, self.publish, rounds)
        self.cameras = Cameras(config.cameras, self.publish, rounds)
        self.camera_settings = RigCameraSettings(config.calibration_folder, self.cameras)
        self.robot = Robot(self.publish)
        self.bridges = Bridges(self.robot, self.cameras, self.publish, clock)
        self.replays = Replays(clock)

    def _find_ports(self) -> list[Path]:
        return self._ports or gripper_ports()

    async def run(self) -> None:
        if self.calibration.rig.latencies_ms:
            await self._save(self._give_latencies_to_recorded_cameras)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.run_devices())
            while True:
                await asyncio.sleep(UPKEEP_S)
                await self._store_doubted_zeros()
                await self._give_latencies_to_present_cameras()

    async def run_devices(self) -> None:
        """Unlike `run`, it stores nothing."""
        async with asyncio.TaskGroup() as tasks:
            for part in (self.grippers, self.headset, self.cameras):
                tasks.create_task(part.run())

    def _give_latencies_to_recorded_cameras(self) -> None:
        if cameras := cameras_recorded_with(self.calibration.rig.latencies_ms, self._projects):
            self.calibration.store_latencies(cameras, {})

    async def _give_latencies_to_present_cameras(self) -> None:
        """Waits for them all, since only then is it known whether two share a serial."""
        if not (by_slot := self.calibration.rig.latencies_ms):
            return
        status = self.status(self.clock.now_ns())
        cameras = {s: name for s, name in cameras_present(status).items() if s.lower() in by_slot}
        if cameras and all(camera.online for camera in status.cameras.values()):
            await self._save(partial(self.calibration.store_latencies, cameras, {}))

    async def _store_doubted_zeros(self) -> None:
        doubts = self.calibration.zeros_in_doubt
        for side, gripper in self.grippers.status(self.clock.now_ns()).items():
            if gripper.zero_in_doubt and not doubts.has(side, gripper.serial):
                await self._save(partial(doubts.add, side, gripper.serial))

    async def _save(self, write: Callable[[], None]) -> None:
        try:
            await asyncio.to_thread(write)
            self._saving_fails = False
        except (UmiError, OSError) as error:
            if not self._saving_fails:  # it is tried again and again
                log.error("Calibration not saved: %s", error)
            self._saving_fails = True

    def subscribe(self, sink: Sink, *kinds: type[Sample], patient: bool = False) -> None:
        """To the samples of these kinds, or else to all.

        While every sink is `patient`, samples come up to 0.1 s late, which saves much CPU.
        """
        self._use((*self._sinks, _Subscription(sink, kinds or (Sample,), patient)))

    def unsubscribe(self, sink: Sink) -> None:
        self._use(tuple(each for each in self._sinks if each.sink != sink))

    def _use(self, sinks: tuple[_Subscription, ...]) -> None:
        # First, so that a new sink gets nothing that had waited out a rest.
        self.rounds.rest(all(each.patient for each in sinks))
        self._sinks, self._by_kind = sinks, {}

    def read_now(self) -> None:
        """Publishes all that lies in a socket, a serial port or the kernel's buffers."""
        self.rounds.read_now()

    def publish(self, sample: Sample) -> None:
        if (sinks := self._by_kind.get(type(sample))) is None:
            sinks = self._by_kind[type(sample)] = self._sinks_of(type(sample))
        for sink in sinks:
            sink(sample)

    def _sinks_of(self, kind: type[Sample]) -> list[Sink]:
        sinks = [each.sink for each in self._sinks if issubclass(kind, each.kinds)]
        return [partial(self.replays.pass_on, sinks)] if self.replays.dataset else sinks

    def configure(self, settings: CaptureSettings, project_id: str = "", name: str = "") -> None:
        """Captures what `settings` records. Streams that stay the same are not disturbed."""
        self.bridges.declare(project_id, name, settings.robot)
        self.replays.declare(settings.robot)
        self._by_kind = {}
        eyes, self.wrist_size = settings.capture_mode.eye_slots, settings.wrist_size
        self.cameras.use(
            {slot: form for slot, form in settings.cameras.items() if slot not in eyes}
        )
        self.headset.want_video(eyes, settings.eye_size)
        self.headset.bind_trackers(self.calibration.rig.tracker_sides)

    def status(self, now_ns: int) -> RigStatus:
        doubts, grippers = self.calibration.zeros_in_doubt, self.grippers.status(now_ns)
        return RigStatus(
            grippers={
                side: self.calibration.with_kept_lenses(doubts.shown_in(side, each))
                for side, each in grippers.items()
            },
            headset=self.headset.status(now_ns),
            cameras=self.cameras.status(now_ns),
            streams=self.robot.status(now_ns),
            bridges=self.bridges.status(now_ns),
            wrist_size=self.wrist_size,
            of_robot=self.bridges.schema is not None,
        )

    def record(self, status: RigStatus, settings: CaptureSettings) -> RigRecord:
        """The devices and calibration to freeze into a take that has passed the gates."""
        latencies_ms = measured_latencies_ms(status, self.calibration)
        cameras = {
            slot: self._camera_record(camera, latencies_ms.get(slot), settings.wrist_size)
            for slot, camera in status.feeds(settings).items()
        }
        if settings.robot:
            return RigRecord(cameras=cameras, bridge=self.bridges.transport_of_vectors())
        headset = status.headset
        trackers = {tracker.side: tracker.serial for tracker in headset.trackers}
        grippers = {}
        for side, gripper in status.grippers.items():
            assert gripper.travel_rad is not None
            width_mm = self.calibration.open_width_mm(gripper.serial)
            grippers[side] = GripperRecord(
                serial=gripper.serial,
                firmware=gripper.firmware,
                travel_rad=gripper.travel_rad,
                tcp_offset=self.calibration.tcp_offsets[side],
                tracker_serial=trackers[side],
                open_width_m=None if width_mm is None else width_mm / 1000,
            )
            held = gripper.lens(settings.wrist_size)
            lens = {"fisheye": held.fisheye, "fisheye_source": held.source}
            cameras[WRIST_SLOTS[side]] = cameras[WRIST_SLOTS[side]].model_copy(update=lens)
        return RigRecord(
            grippers=grippers,
            cameras=cameras,
            headset=headset.record(with_video=bool(settings.capture_mode.eye_slots)),
        )

    def _camera_record(
        self, camera: CameraStatus, latency_ms: float | None, wrist_size: Size
    ) -> CameraRecord:
        return CameraRecord(
            serial=camera.serial,
            latency_ms=latency_ms,
            latency_measured=latency_ms is not None,
            tactile_recipe=self.calibration.recipe(camera.serial),
            sharpness_baseline=self.calibration.sharpness_baseline(camera.serial, wrist_size),
            controls=camera.controls,
        )
