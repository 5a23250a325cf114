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
from umi_daemon.sim.faults import SLOTS, FaultName
from umi_daemon.sim.footage import Footage
from umi_daemon.sim.gel import gel_picture
from umi_daemon.sim.options import EyeSize
from umi_daemon.sim.pictures import JpegTemplate
from umi_daemon.sim.timing import Ticker
from umi_daemon.sim.world import World

CORRUPT_EVERY = 5
KEPT_DRAWINGS = 2000  # four cameras' waiting loop and task, with room for the glides between them

# Least recently shown first. Every simulator in the process shares them.
_drawings: OrderedDict[tuple[str, Size, scene.SceneState], JpegTemplate] = OrderedDict()


class Exposure(NamedTuple):
    slot: str
    number: int
    true_ns: int
    stamped_ns: int  # on the true clock: the exposure plus the camera's latency
    size: Size
    jpeg: bytes


class Camera:
    def __init__(self, slot: str, world: World, footage: Footage | None, now_ns: int) -> None:
        self.slot = slot
        self.receivers: set[Callable[[Exposure], None]] = set()
        self.sent = 0
        self._world = world
        self._footage = footage
        self._side = Side.LEFT if slot.startswith(Side.LEFT) else Side.RIGHT  # of its gripper
        self._is_eye = slot in EYE_SLOTS.values()
        self._latency_ns = world.options.latencies_ns.get(slot, 0)
        fps = TACTILE_FPS if slot in TACTILE_SLOTS else HEAD_FPS if self._is_eye else WRIST_FPS
        self._ticker = Ticker(
            fps * world.options.rate_factor,
            now_ns,
            seed=slot,
            # The eyes are exposed together; the other cameras run free.
            phase_ns=0 if self._is_eye else (SLOTS.index(slot) + 1) * 47 * MILLISECOND_NS // 10,
            delay_ns=self._latency_ns,
        )
        self._last_drawings: dict[Size, JpegTemplate] = {}
        self._last_jpeg = b""

    @property
    def size(self) -> Size:
        if self.slot in TACTILE_SLOTS:
            return GRIPPER_CAMERA_SIZE
        if not self._is_eye:
            return self._world.options.wrist_size.pixels
        size = self._world.options.eye_size
        if self._world.has(FaultName.VIDEO_SIZE):
            size = EyeSize.MEDIUM if size is EyeSize.SMALL else EyeSize.SMALL
        return size.pixels

    def advance(self, now_ns: int) -> None:
        for index, true_ns in self._ticker.due(now_ns):
            silent = self._has(FaultName.UNPLUG) or self._has(FaultName.STALL)
            if self.receivers and not (silent or (index % 2 and self._has(FaultName.HALF_RATE))):
                self._expose(index, true_ns)

    def _has(self, fault: FaultName) -> bool:
        return (fault, self.slot) in self._world.faults

    def _expose(self, index: int, true_ns: int) -> None:
        jpeg = self._last_jpeg
        if not (jpeg and self._has(FaultName.FROZEN)):
            picture = self._picture(index, true_ns)
            blurred = self._has(FaultName.BLUR)
            jpeg = pictures.blurred(picture, self.sent) if blurred else picture.numbered(self.sent)
            self._last_jpeg = jpeg
        if self._has(FaultName.CORRUPT) and self.sent % CORRUPT_EVERY == 0:
            jpeg = jpeg[: len(jpeg) // 2]
        facts = (self.sent, zlib.crc32(jpeg), self._world.clock.now_ns())
        self._world.truth.note("frames", self.slot, true_ns, *facts)
        exposure = Exposure(
            self.slot, self.sent, true_ns, true_ns + self._latency_ns, self.size, jpeg
        )
        self.sent += 1
        for receiver in self.receivers:
            receiver(exposure)

    def _picture(self, index: int, true_ns: int) -> JpegTemplate:
        motion, factor = self._world.motion, self._world.options.rate_factor
        if motion.flashing(true_ns):
            return pictures.white(self.size)
        if self._world.showing_chart:
            return pictures.chart(self.size)
        if self.slot in TACTILE_SLOTS:
            hand = motion.hand(self._side, true_ns)
            return gel_picture(self.slot, hand.squeeze, self.sent)
        if self._footage and not (self._is_eye and self._world.has(FaultName.VIDEO_SIZE)):
            return self._footage.picture(self.slot, self.sent // factor)
        return self._drawing(self._ticker.instant_ns(index - index % factor))

    def _drawing(self, true_ns: int) -> JpegTemplate:
        """A busy machine shows a drawing twice rather than fall further behind."""
        world, size = self._world, self.size
        # A wave is there to be timed, so it is always drawn.
        last = None if world.motion.routine.waving else self._last_drawings.get(size)
        if last and not world.options.animated:
            return last
        hands = (world.motion.hand(side, true_ns) for side in Side)
        key = (self.slot, size, scene.SceneState(world.motion.head(true_ns), *hands).rounded())
        if last and world.behind and key not in _drawings:
            return last
        drawing = _drawings.pop(key, None) or JpegTemplate.of(scene.draw(*key))
        _drawings[key] = self._last_drawings[size] = drawing
        if len(_drawings) > KEPT_DRAWINGS:
            _drawings.popitem(last=False)
        return drawing
