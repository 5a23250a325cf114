"""Each calibration on the live rig: measure, solve, and only then store."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from umi_daemon.calibrate import chores, jaws, trackers
from umi_daemon.calibrate.live_rig import LiveRig, shows
from umi_daemon.calibrate.models import (
    BoardView,
    BoardViews,
    GelCorners,
    Latencies,
    Lattice,
    LensFit,
    RecipeProposal,
    Waved,
)
from umi_daemon.calibrate.refusals import Refusal
from umi_daemon.devices.latencies import cameras_present
from umi_daemon.imaging.jpeg import normalised
from umi_daemon.model.base import Identifier
from umi_daemon.model.calibration import TactileRecipe
from umi_daemon.model.errors import InvalidInputError, UmiError
from umi_daemon.model.latency import BY_SLOT
from umi_daemon.model.poses import Pose, Vector
from umi_daemon.model.samples import (
    CameraFrame,
    EncoderSample,
    ImuSample,
    PoseSample,
    Sample,
    VideoPacket,
)
from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE, TRACKERS, WRIST_SLOTS, Body, Side

log = logging.getLogger(__name__)

JAWS_S = 0.5
TRACKERS_S = 3.0
TRACKER_LOOKS = 60
SHARPNESS_S = 3.0
WAVE_S = 6.0


class Procedures:
    def __init__(self, live_rig: LiveRig) -> None:
        self._live_rig, self._rig = live_rig, live_rig.rig
        self._open_rad: dict[str, float] = {}  # by gripper serial, until its jaws are closed

    # Zero and travel. Open comes first, so that both are known before either is written.

    async def measure_open_jaws(self, side: Side) -> None:
        async with self._live_rig.measuring():
            angle_rad = await self._steady_angle(side)
        self._open_rad[self._gripper_serial(side)] = angle_rad

    async def store_closed_jaws(self, side: Side) -> None:
        async with self._live_rig.measuring():
            closed_rad = await self._steady_angle(side)
        serial = self._gripper_serial(side)
        async with self._live_rig.storing():
            if serial not in self._open_rad:
                raise Refusal.NOT_OPENED.error()
            travel_rad = jaws.travel(closed_rad, self._open_rad[serial])
            # The travel is true under any zero, so a failure after it makes nothing worse.
            await self._rig.grippers.store_travel(side, travel_rad)
            del self._open_rad[serial]
            await self._zero(side, serial)
        log.info("Zeroed the %s gripper; its travel is %.4f rad", side, travel_rad)

    async def _zero(self, side: Side, serial: str) -> None:
        """The doubt is stored before the write, since the daemon may die just after it."""
        doubts = self._rig.calibration.zeros_in_doubt
        await asyncio.to_thread(doubts.add, side, serial)
        with suppress(UmiError):
            await self._rig.grippers.zero_encoder(side)
            if abs(await self._steady_angle(side)) <= jaws.STEADY_RAD:
                await asyncio.to_thread(doubts.remove, side, serial)
                return
        log.error("The zero of the %s gripper is unsure; calibrate it again", side)
        raise Refusal.ZERO_UNSURE.error()

    async def _steady_angle(self, side: Side) -> float:
        samples = await self._live_rig.collect(JAWS_S, lambda s: isinstance(s, EncoderSample))
        readings = [s for s in samples if isinstance(s, EncoderSample) and s.side is side and s.ok]
        return jaws.steady_angle([reading.angle_rad for reading in readings])

    # The wrist camera

    async def view_board(self, side: Side, board: Lattice) -> BoardView:
        async with self._live_rig.measuring():
            jpeg = await self._live_rig.next_jpeg(WRIST_SLOTS[side])
            return await self._live_rig.solve(chores.find_board, normalised(jpeg), board)

    async def store_lens(self, side: Side, seen: BoardViews) -> LensFit:
        async with self._live_rig.measuring():
            fit = await self._live_rig.solve(chores.fit_lens, seen)
        async with self._live_rig.storing():
            await self._rig.grippers.store_fisheye(side, fit.fisheye)
        log.info("Stored the %s fisheye: %s", side, fit)
        return fit

    async def store_sharpness(self, side: Side) -> None:
        async with self._live_rig.measuring():
            jpegs = await self._live_rig.jpegs(WRIST_SLOTS[side], SHARPNESS_S)
            serial = self._camera_serial(WRIST_SLOTS[side])
            baseline = await self._live_rig.solve(chores.sharpness_baseline, jpegs[::3])
        await self._store("sharpness_baselines", {serial: baseline})

    # Tactile sensors

    async def raw_picture(self, slot: str) -> bytes:
        async with self._live_rig.measuring():
            return normalised(await self._live_rig.next_jpeg(slot))

    async def propose_recipe(self, slot: str, marks: GelCorners | Lattice) -> RecipeProposal:
        picture = await self.raw_picture(slot)
        async with self._live_rig.measuring():
            return await self._live_rig.solve(chores.propose_recipe, picture, marks)

    async def store_recipe(self, slot: str, recipe: TactileRecipe) -> None:
        if recipe.source_size != GRIPPER_CAMERA_SIZE:
            message = f"source_size: a tactile sensor's is {list(GRIPPER_CAMERA_SIZE)}"
            raise InvalidInputError("invalid_request", message)
        serial = self._camera_serial(slot)
        async with self._live_rig.storing():
            await asyncio.to_thread(self._rig.calibration.store_recipe, serial, recipe)
        log.info("Stored a recipe for %s, %s", slot, serial)

    # Trackers

    async def bind_trackers(self) -> None:
        async with self._live_rig.measuring():
            samples, tracks = await asyncio.gather(
                self._live_rig.collect(TRACKERS_S, lambda s: isinstance(s, ImuSample)),
                self._watch_trackers(),
            )
        gyroscopes: dict[Side, list[Vector]] = defaultdict(list)
        for sample in samples:
            if isinstance(sample, ImuSample) and sample.angular_velocity_rad_s:
                gyroscopes[sample.side].append(sample.angular_velocity_rad_s)
        await self._store("tracker_sides", trackers.bind(gyroscopes, tracks, TRACKERS_S))

    async def _watch_trackers(self) -> dict[str, list[Pose]]:
        """From the status, as a tracker without a side gives no samples."""
        tracks = defaultdict(list)
        for _ in range(TRACKER_LOOKS):
            await asyncio.sleep(TRACKERS_S / TRACKER_LOOKS)
            for tracker in self._rig.headset.status(self._rig.clock.now_ns()).trackers:
                if tracker.pose and tracker.tracking.usable:
                    tracks[tracker.serial].append(tracker.pose)
        return tracks

    # Latency

    async def store_latencies(self, waved: Waved, eye_slots: tuple[str, ...]) -> Latencies:
        """`eye_slots` are those that the selected project records."""
        body, slots = Body.HEAD, eye_slots
        if waved is not Waved.HEAD:
            body, slots = TRACKERS[Side(waved)], (WRIST_SLOTS[Side(waved)],)
        if not slots:
            raise Refusal.NO_HEADSET_VIDEO.error()

        def wanted(sample: Sample) -> bool:
            if isinstance(sample, PoseSample):
                return sample.body is body
            return any(shows(slot, sample) for slot in slots)

        found = {}
        async with self._live_rig.measuring():
            cameras = {slot: self._camera_name(slot) for slot in slots}
            preroll = self._rig.headset.video_preroll()
            samples = [*preroll, *await self._live_rig.collect(WAVE_S, wanted)]
            poses = [s for s in samples if isinstance(s, PoseSample)]
            pictures = [s for s in samples if isinstance(s, CameraFrame | VideoPacket)]
            for slot in slots:
                own = [picture for picture in pictures if shows(slot, picture)]
                found[slot] = await self._live_rig.solve(chores.find_latency, slot, poses, own)
        measured_ms = {slot: each.latency_ms for slot, each in found.items()}
        async with self._live_rig.storing():
            await asyncio.to_thread(self._rig.calibration.store_latencies, cameras, measured_ms)
        log.info("Stored the latencies %s of %s", measured_ms, cameras)
        return Latencies(cameras=found)

    def _camera_name(self, slot: str) -> str:
        """Without a serial of its own, the next camera in its slot would inherit its latency."""
        name = cameras_present(self._rig.status(self._rig.clock.now_ns())).get(slot)
        if name is None:
            raise Refusal.CAMERA_OFFLINE.error(slot=slot)
        if name.startswith(BY_SLOT) and slot in WRIST_SLOTS.values():
            raise Refusal.NO_SERIAL.error(slot=slot)
        return name

    async def _store(self, table: str, entries: Mapping[str, object]) -> None:
        async with self._live_rig.storing():
            await asyncio.to_thread(self._rig.calibration.add_to_rig, table, entries)
        log.info("Stored %s: %s", table, {key: str(value) for key, value in entries.items()})

    def _gripper_serial(self, side: Side) -> str:
        return self._rig.grippers.status(self._rig.clock.now_ns())[side].serial

    def _camera_serial(self, slot: str) -> str:
        camera = self._rig.cameras.status(self._rig.clock.now_ns()).get(slot)
        if camera is None or not camera.online:
            raise Refusal.CAMERA_OFFLINE.error(slot=slot)
        try:
            return TypeAdapter(Identifier).validate_python(camera.serial)
        except ValidationError:
            raise Refusal.NO_SERIAL.error(slot=slot) from None
