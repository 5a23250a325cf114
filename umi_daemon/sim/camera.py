"""One simulated camera: what it shows and when, whatever wire carries the frames."""

import zlib
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.model.slots import (
    EYE_SLOTS,
    GRIPPER_CAMERA_SIZE,
    HEAD_FPS,
    TACTILE_FPS,
    TACTILE_SLOTS,
    WRIST_FPS,
    Side,
    Size,
)
from umi_daemon.sim import pictures, scene
from umi_daemon.sim.faults import SLOTS, Fault
from umi_daemon.sim.footage import Footage
from umi_daemon.sim.gel import gel_picture
from umi_daemon.sim.options import EyeSize
from umi_daemon.sim.pictures import Picture
from umi_daemon.sim.timing import Ticker
from umi_daemon.sim.world import World

CORRUPT_EVERY = 5
KEPT_DRAWINGS = 400  # the waiting loop and the task, with room for the glides between them


class Shot(NamedTuple):
    slot: str
    number: int
    true_ns: int
    stamped_ns: int  # on the true clock: the exposure plus the camera's latency
    size: Size
    jpeg: bytes


class Camera:
    def __init__(self, slot: str, world: World, footage: Footage | None, now_ns: int) -> None:
        self.slot = slot
        self.viewers: set[Callable[[Shot], None]] = set()
        self.sent = 0
        self._world = world
        self._footage = footage
        self._is_eye = slot in EYE_SLOTS.values()
        self._latency_ns = world.options.latencies_ns.get(slot, 0)
        fps = TACTILE_FPS if slot in TACTILE_SLOTS else HEAD_FPS if self._is_eye else WRIST_FPS
        self._ticker = Ticker(
            fps * world.options.rate_factor,
            now_ns,
            # The eyes are exposed together; the other cameras run free.
            phase_ns=0 if self._is_eye else (SLOTS.index(slot) + 1) * 47 * MILLISECOND_NS // 10,
            delay_ns=self._latency_ns,
        )
        self._drawings: OrderedDict[tuple[Size, scene.Stance], Picture] = OrderedDict()
        self._last_jpeg = b""

    @property
    def size(self) -> Size:
        if not self._is_eye:
            return GRIPPER_CAMERA_SIZE
        size = self._world.options.eye_size
        if self._world.has(Fault.VIDEO_SIZE):
            size = EyeSize.MEDIUM if size is EyeSize.SMALL else EyeSize.SMALL
        return size.pixels

    def advance(self, now_ns: int) -> None:
        for index, true_ns in self._ticker.due(now_ns):
            silent = self._has(Fault.UNPLUG) or self._has(Fault.STALL)
            if self.viewers and not (silent or (index % 2 and self._has(Fault.HALF_RATE))):
                self._shoot(index, true_ns)

    def _has(self, fault: Fault) -> bool:
        return self._world.has(fault, self.slot)

    def _shoot(self, index: int, true_ns: int) -> None:
        jpeg = self._last_jpeg
        if not (jpeg and self._has(Fault.FROZEN)):
            picture = self._picture(index, true_ns)
            blurred = self._has(Fault.BLUR)
            jpeg = pictures.blurred(picture, self.sent) if blurred else picture.numbered(self.sent)
            self._last_jpeg = jpeg
        if self._has(Fault.CORRUPT) and self.sent % CORRUPT_EVERY == 0:
            jpeg = jpeg[: len(jpeg) // 2]
        facts = (self.sent, zlib.crc32(jpeg), self._world.clock.now_ns())
        self._world.truth.note("frames", self.slot, true_ns, *facts)
        shot = Shot(self.slot, self.sent, true_ns, true_ns + self._latency_ns, self.size, jpeg)
        self.sent += 1
        for viewer in self.viewers:
            viewer(shot)

    def _picture(self, index: int, true_ns: int) -> Picture:
        motion, factor = self._world.motion, self._world.options.rate_factor
        if motion.flashing(true_ns):
            return pictures.white(self.size)
        if self._world.showing_chart:
            return pictures.chart(self.size)
        if self.slot in TACTILE_SLOTS:
            hand = motion.hand(Side(self.slot.partition("_")[0]), true_ns)
            return gel_picture(self.slot, hand.squeeze, self.sent)
        if self._footage and not (self._is_eye and self._world.has(Fault.VIDEO_SIZE)):
            return self._footage.picture(self.slot, self.sent // factor)
        return self._drawing(self._ticker.instant_ns(index - index % factor))

    def _drawing(self, true_ns: int) -> Picture:
        motion, drawings, size = self._world.motion, self._drawings, self.size
        hands = (motion.hand(side, true_ns) for side in Side)
        stance = scene.Stance(motion.head(true_ns), *hands).rounded()
        key = (size, stance)
        if key not in drawings:
            newest = next(reversed(drawings), None)
            # A busy machine shows a drawing twice rather than fall further behind. A wave is
            # there to be timed, so it is always drawn.
            if (
                newest
                and newest[0] == size
                and self._world.hurried
                and not motion.directions.waving
            ):
                return drawings[newest]
            drawings[key] = Picture.of(scene.draw(self.slot, size, stance))
            if len(drawings) > KEPT_DRAWINGS:
                drawings.popitem(last=False)
        drawings.move_to_end(key)
        return drawings[key]
