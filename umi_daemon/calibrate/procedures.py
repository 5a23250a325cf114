"""Each calibration on the connected rig: measure, solve, and only then store.

A take always wins. Measuring and solving are refused during one, and dropped when one starts.
They can be cancelled too. Storing is short and is never dropped: a start waits for it.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from typing import TypeVar, TypeVarTuple

from pydantic import TypeAdapter, ValidationError

from umi_daemon.calibrate import jaws, solvers, trackers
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
from umi_daemon.calibrate.sampling import collect, jpegs, next_jpeg, shows
from umi_daemon.devices.grippers.link import GripperLink
from umi_daemon.devices.kept_lenses import KeptLens
from umi_daemon.devices.latencies import cameras_present
from umi_daemon.devices.rig import Rig
from umi_daemon.model.base import Identifier
from umi_daemon.model.calibration import TactileRecipe, open_width_problem
from umi_daemon.model.errors import InvalidInputError, UmiError, invalid_request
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
from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE, TRACKERS, WRIST_SLOTS, Body, Side, at_size
from umi_daemon.processes.pool import ProcessPool

log = logging.getLogger(__name__)

JAWS_S = 0.5
TRACKERS_S = 3.0
TRACKER_READINGS = 60
SHARPNESS_S = 3.0
WAVE_S = 6.0

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Procedures:
    def __init__(
        self,
        rig: Rig,
        pool: ProcessPool,
        between_takes: Callable[[], AbstractAsyncContextManager[None]],
    ) -> None:
        self._rig = rig
        self._pool = pool
        self._between_takes = between_takes
        self._recording = False
        self._measurement: asyncio.Timeout | None = None
        self._dropped: Refusal | None = None  # why the measurement is to end
        self._measured = asyncio.Event()  # set when it has ended
        self._stores = 0
        self._open_rad: dict[str, float] = {}  # by gripper serial, until its jaws are closed

    async def run(self) -> None:
        await self._pool.run()

    def set_recording(self, recording: bool) -> None:
        self._recording = recording
        if recording:
            self._drop(Refusal.TAKE_STARTED)

    @property
    def under_way(self) -> bool:
        return bool(self._measurement or self._stores)

    async def cancel(self) -> None:
        """Answers once another measurement can begin."""
        if self._measurement:
            self._drop(Refusal.CANCELLED)
            await self._measured.wait()

    def _drop(self, why: Refusal) -> None:
        if self._measurement and not self._dropped:
            self._dropped = why
            self._measurement.reschedule(0)

    @asynccontextmanager
    async def _measuring(self) -> AsyncIterator[None]:
        """One at a time, which also bounds the memory that they take."""
        if self._recording:
            raise Refusal.BUSY.error()
        if self._measurement:
            raise Refusal.CALIBRATING.error()
        self._dropped, self._measured = None, asyncio.Event()
        try:
            async with asyncio.timeout(None) as self._measurement:
                yield
        except TimeoutError:
            if not self._dropped:
                raise
        finally:
            self._measurement = None
            self._measured.set()
        if self._dropped:  # even if it ended in that very instant
            raise self._dropped.error()

    @asynccontextmanager
    async def _storing(self) -> AsyncIterator[None]:
        self._stores += 1
        try:
            async with self._between_takes():
                yield
        finally:
            self._stores -= 1

    async def _solve(self, solver: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return await self._pool.call(partial(solvers.in_child, partial(solver, *arguments)))

    # Zero and travel. Open comes first, so that both are known before either is written.

    async def measure_open_jaws(self, side: Side) -> None:
        async with self._measuring():
            angle_rad = await self._steady_angle(side)
        self._open_rad[self._gripper_serial(side)] = angle_rad

    async def store_closed_jaws(self, side: Side) -> None:
        async with self._measuring():
            closed_rad = await self._steady_angle(side)
        serial = self._gripper_serial(side)
        async with self._storing():
            if serial not in self._open_rad:
                raise Refusal.NOT_OPENED.error()
            travel_rad = jaws.travel(closed_rad, self._open_rad[serial])
            # The travel is true under any zero, so a failure after it makes nothing worse.
            await self._link(side).store_travel(travel_rad)
            del self._open_rad[serial]
            await self._zero(side, serial)
        log.info("Zeroed the %s gripper; its travel is %.4f rad", side, travel_rad)

    async def _zero(self, side: Side, serial: str) -> None:
        """The doubt is stored before the write, since the daemon may die just after it."""
        doubts = self._rig.calibration.zeros_in_doubt
        await asyncio.to_thread(doubts.add, side, serial)
        with suppress(UmiError):
            await self._rig.grippers.link(side).zero_encoder()
            if abs(await self._steady_angle(side)) <= jaws.STEADY_RAD:
                await asyncio.to_thread(doubts.remove, side, serial)
                return
        log.error("The zero of the %s gripper is unsure; calibrate it again", side)
        raise Refusal.ZERO_UNSURE.error()

    async def _steady_angle(self, side: Side) -> float:
        samples = await collect(self._rig, JAWS_S, lambda s: isinstance(s, EncoderSample))
        readings = [s for s in samples if isinstance(s, EncoderSample) and s.side is side and s.ok]
        if len(readings) < jaws.MIN_READINGS:
            raise Refusal.GRIPPER_OFFLINE.error(side=side.text)
        return jaws.steady_angle([reading.angle_rad for reading in readings])

    # Open width. It is that of the jaws at their stop, so it outlasts a new zero and travel.

    async def store_open_width(self, side: Side, width_mm: float | None) -> None:
        """None goes back to the maker's."""
        if width_mm is not None and (problem := open_width_problem(width_mm)):
            raise InvalidInputError("implausible_width", problem)
        async with self._storing():
            gripper = self._rig.grippers.status(self._rig.clock.now_ns())[side]
            if not gripper.port:
                raise Refusal.GRIPPER_OFFLINE.error(side=side.text)
            if not gripper.serial:
                raise Refusal.NO_GRIPPER_SERIAL.error()
            store = self._rig.calibration.store_open_width
            await asyncio.to_thread(store, gripper.serial, width_mm)
        width = "the maker's" if width_mm is None else f"{width_mm:g} mm"
        log.info("The open width of the %s gripper, %s, is now %s", side, gripper.serial, width)

    # The wrist camera

    async def view_board(self, side: Side, board: Lattice) -> BoardView:
        async with self._measuring():
            jpeg = await next_jpeg(self._rig, WRIST_SLOTS[side])
            return await self._solve(solvers.find_board, jpeg, board)

    async def store_lens(self, side: Side, seen: BoardViews) -> LensFit:
        async with self._measuring():
            fit = await self._solve(solvers.fit_lens, seen)
        async with self._storing():
            fit = fit.model_copy(update={"on_backpack": await self._store_fisheye(side, fit)})
        log.info("Stored the %s fisheye: %s", side, fit)
        return fit

    async def _store_fisheye(self, side: Side, fit: LensFit) -> bool:
        """In the gripper if its firmware has room. Says whether it went to the backpack instead."""
        link, store = self._link(side), self._rig.calibration
        gripper = self._rig.grippers.status(self._rig.clock.now_ns())[side]
        kept = None
        try:
            await link.store_fisheye(fit.fisheye, fit.size)
        except UmiError as error:
            if error.code != "firmware_too_old" or not gripper.serial:
                raise
            kept = KeptLens(fisheye=fit.fisheye, instead_of=gripper.lens(fit.size).fisheye)
        if kept or store.kept_lens(gripper, fit.size):
            await asyncio.to_thread(store.keep_lens, gripper.serial, fit.size, kept)
        return kept is not None

    async def store_sharpness(self, side: Side) -> None:
        slot, size = WRIST_SLOTS[side], self._rig.wrist_size
        async with self._measuring():
            pictures = await jpegs(self._rig, slot, SHARPNESS_S)
            if size != self._rig.wrist_size:
                raise Refusal.CAMERA_CHANGED.error()
            serial = self._camera_serial(slot)
            baseline = await self._solve(solvers.sharpness_baseline, pictures[::3])
        async with self._storing():
            await asyncio.to_thread(self._rig.calibration.store_sharpness, serial, size, baseline)
        log.info("Stored the sharpness baseline %s of %s", baseline, at_size(serial, size))

    # Tactile sensors

    async def raw_picture(self, slot: str) -> bytes:
        async with self._measuring():
            return await next_jpeg(self._rig, slot)

    async def propose_recipe(self, slot: str, marks: GelCorners | Lattice) -> RecipeProposal:
        async with self._measuring():
            jpeg = await next_jpeg(self._rig, slot)
            return await self._solve(solvers.propose_recipe, jpeg, marks)

    async def store_recipe(self, slot: str, recipe: TactileRecipe) -> None:
        if recipe.source_size != GRIPPER_CAMERA_SIZE:
            message = f"source_size: a tactile sensor's is {list(GRIPPER_CAMERA_SIZE)}"
            raise invalid_request(message)
        serial = self._camera_serial(slot)
        async with self._storing():
            await asyncio.to_thread(self._rig.calibration.store_recipe, serial, recipe)
        log.info("Stored a recipe for %s, %s", slot, serial)

    # Trackers

    async def bind_trackers(self) -> None:
        async with self._measuring():
            samples, tracks = await asyncio.gather(
                collect(self._rig, TRACKERS_S, lambda s: isinstance(s, ImuSample)),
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
        for _ in range(TRACKER_READINGS):
            await asyncio.sleep(TRACKERS_S / TRACKER_READINGS)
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
        async with self._measuring():
            cameras = {slot: self._camera_name(slot) for slot in slots}
            preroll = self._rig.headset.video_preroll()
            samples = [*preroll, *await collect(self._rig, WAVE_S, wanted)]
            if cameras != {slot: self._camera_name(slot) for slot in slots}:
                raise Refusal.CAMERA_CHANGED.error()
            poses = [s for s in samples if isinstance(s, PoseSample)]
            pictures = [s for s in samples if isinstance(s, CameraFrame | VideoPacket)]
            for slot in slots:
                own = [picture for picture in pictures if shows(slot, picture)]
                found[slot] = await self._solve(solvers.find_latency, slot, poses, own)
        measured_ms = {slot: each.latency_ms for slot, each in found.items()}
        async with self._storing():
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
        async with self._storing():
            await asyncio.to_thread(self._rig.calibration.add_to_rig, table, entries)
        log.info("Stored %s: %s", table, {key: str(value) for key, value in entries.items()})

    def _link(self, side: Side) -> GripperLink:
        try:
            return self._rig.grippers.link(side)
        except UmiError:
            raise Refusal.GRIPPER_OFFLINE.error(side=side.text) from None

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
