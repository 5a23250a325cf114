"""What the simulated operator does, as a function of true time.

- Everything is in the operator's frame: the resting head's position and level heading.
- The past never changes, so a late sample or a camera with latency still tells the truth.
- Every routine loops in a whole number of tenths of a second. A camera therefore sees the same
  states again, and each picture is drawn once.
"""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.poses import Pose, Vector, multiply
from umi_daemon.model.slots import Side

TABLE_Z = -0.62
BLOCK_M = 0.045
GRASP_OPENING = 0.5  # the jaws meet the block here, and the gel gives a little more
GEL_GIVE = 0.06
HEAD_PITCH_RAD = 0.8

GLIDE_NS = 400 * MILLISECOND_NS  # from one routine to the next
GRID_NS = 100 * MILLISECOND_NS
FLASH_NS = 200 * MILLISECOND_NS
FLASH_LIFT_M = 0.03
TREMOR_M = 0.0004
REMEMBERED_CHANGES = 64


def placed(position: Vector, yaw: float, pitch: float) -> Pose:
    """Turned left by `yaw`, then nose down by `pitch`."""
    turn = (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    return Pose(position, multiply(turn, (0.0, math.sin(pitch / 2), 0.0, math.cos(pitch / 2))))


class HeadState(NamedTuple):
    x: float
    y: float
    z: float
    yaw: float
    pitch: float

    @property
    def pose(self) -> Pose:
        return placed((self.x, self.y, self.z), self.yaw, self.pitch)


class HandState(NamedTuple):
    """A TCP, its jaws, and the block that this hand moves."""

    x: float
    y: float
    z: float
    yaw: float
    pitch: float
    opening: float
    block_x: float
    block_y: float
    block_z: float

    @property
    def pose(self) -> Pose:
        return placed((self.x, self.y, self.z), self.yaw, self.pitch)

    @property
    def block(self) -> Vector:
        return (self.block_x, self.block_y, self.block_z)

    @property
    def squeeze(self) -> float:
        """How hard the jaws press on the block, from 0 to 1."""
        if math.dist(self[:3], self.block) > BLOCK_M / 2:
            return 0.0
        return min(max((GRASP_OPENING - self.opening) / GEL_GIVE, 0.0), 1.0)

    def mirrored(self) -> "HandState":
        return self._replace(y=-self.y, yaw=-self.yaw, block_y=-self.block_y)


Body = TypeVar("Body", HeadState, HandState)

PICK: Vector = (0.44, 0.24, TABLE_Z + BLOCK_M / 2)
PLACE: Vector = (0.46, 0.08, TABLE_Z + BLOCK_M / 2)
REST = HandState(0.32, 0.21, -0.48, -0.15, 0.5, 0.85, *PICK)
LIFTED: Vector = (0.41, 0.17, -0.46)
HELD = GRASP_OPENING - GEL_GIVE

# The left hand's task, by the second; the right hand mirrors it. It stays inside the start range.
TASK_S = 8.0
_TASK = {
    0.0: REST,
    1.2: HandState(*PICK, -0.2, 0.7, 0.95, *PICK),
    1.7: HandState(*PICK, -0.2, 0.7, HELD, *PICK),
    2.5: HandState(*LIFTED, -0.35, 0.55, HELD, *LIFTED),
    3.3: HandState(*PLACE, -0.5, 0.7, HELD, *PLACE),
    3.7: HandState(*PLACE, -0.5, 0.7, 0.9, *PLACE),
    4.3: HandState(0.38, 0.13, -0.52, -0.4, 0.6, 0.9, *PLACE),
    4.9: HandState(*PLACE, -0.5, 0.7, 0.9, *PLACE),
    5.3: HandState(*PLACE, -0.5, 0.7, HELD, *PLACE),
    6.0: HandState(*LIFTED, -0.35, 0.55, HELD, *LIFTED),
    6.7: HandState(*PICK, -0.2, 0.7, HELD, *PICK),
    7.1: HandState(*PICK, -0.2, 0.7, 0.95, *PICK),
    TASK_S: REST,
}
_TASK_TIMES = tuple(_TASK)
_TASK_DELAY_S = {Side.LEFT: 0.0, Side.RIGHT: 0.5}


@dataclass(frozen=True)
class Routine:
    task_since_ns: int | None = None
    waving: bool = False
    pins: Mapping[Side, Vector | None] = field(default_factory=dict)
    jaws: Mapping[Side, float | None] = field(default_factory=dict)
    blocks: Mapping[Side, Vector] = field(default_factory=dict)  # where pinned hands took them
    glide_ns: int = GLIDE_NS  # how long the change to this routine takes

    def pinning(self, pins: Mapping[Side, Vector | None], true_ns: int) -> "Routine":
        """A pinned hand carries the block that it holds. Letting the hand go puts that back."""
        blocks = {side: block for side, block in self.blocks.items() if pins.get(side)}
        for side, pin in pins.items():
            if pin and self.pins.get(side) and self.hand(side, true_ns).squeeze:
                blocks[side] = pin
        return replace(self, pins=pins, blocks=blocks)

    def hand(self, side: Side, true_ns: int) -> HandState:
        seconds = true_ns / SECOND_NS
        if pin := self.pins.get(side):
            hand = _pinned(side, pin, seconds)
            hand = HandState._make((*hand[:-3], *self.blocks.get(side, hand.block)))
        else:
            hand = _on(side, self._left_handed(side, true_ns))
        opening = self.jaws.get(side)
        return hand if opening is None else hand._replace(opening=opening)

    def head(self, true_ns: int) -> HeadState:
        seconds = true_ns / SECOND_NS
        if any(self.pins.values()):  # a real head is never so still that its pose repeats
            return HeadState(0, 0, 2e-5 * _cycle(seconds, 0.5), 0, HEAD_PITCH_RAD)
        if self.waving:
            return HeadState(0, 0, 0, 0.5 * _wave(seconds + 1), HEAD_PITCH_RAD)
        if self.task_since_ns is not None:
            seconds = (true_ns - self.task_since_ns) / SECOND_NS
        sway, nod = _cycle(seconds, 2), _cycle(seconds + 0.5, 2)
        return HeadState(0.003 * nod, 0.004 * sway, 0, 0.012 * sway, HEAD_PITCH_RAD + 0.008 * nod)

    def _left_handed(self, side: Side, true_ns: int) -> HandState:
        delay_s = _TASK_DELAY_S[side]
        if self.waving:
            swing = _wave(true_ns / SECOND_NS - delay_s)
            return REST._replace(y=REST.y + 0.1 * swing, yaw=REST.yaw + swing)
        if self.task_since_ns is None:
            return _waiting(true_ns / SECOND_NS - delay_s)
        return _doing_the_task(
            max((true_ns - self.task_since_ns) / SECOND_NS - delay_s, 0) % TASK_S
        )


class OperatorMotion:
    def __init__(self) -> None:
        self._routines = deque([(0, Routine())], maxlen=REMEMBERED_CHANGES)
        self._flashes_ns: deque[int] = deque(maxlen=REMEMBERED_CHANGES)

    @property
    def routine(self) -> Routine:
        return self._routines[-1][1]

    @property
    def flashes_ns(self) -> list[int]:
        return list(self._flashes_ns)

    def change(self, routine: Routine, now_ns: int) -> None:
        self._routines.append((now_ns, routine))

    def set_task(self, on: bool, now_ns: int) -> None:
        if on != (self.routine.task_since_ns is not None):
            from_ns = now_ns + -now_ns % GRID_NS  # so that the glide's pictures come again too
            since_ns = from_ns if on else None
            self.change(replace(self.routine, task_since_ns=since_ns, glide_ns=GLIDE_NS), from_ns)

    def flash(self, now_ns: int) -> None:
        self._flashes_ns.append(now_ns)

    def flashing(self, true_ns: int) -> bool:
        for start_ns in reversed(self._flashes_ns):
            if start_ns <= true_ns:
                return true_ns < start_ns + FLASH_NS
        return False

    def hand(self, side: Side, true_ns: int) -> HandState:
        hand = _glide(
            reversed(self._routines), true_ns, lambda routine: routine.hand(side, true_ns)
        )
        return hand._replace(z=hand.z + FLASH_LIFT_M) if self.flashing(true_ns) else hand

    def head(self, true_ns: int) -> HeadState:
        return _glide(reversed(self._routines), true_ns, lambda routine: routine.head(true_ns))


def _glide(
    newest_first: Iterable[tuple[int, Routine]], true_ns: int, state_in: Callable[[Routine], Body]
) -> Body:
    """The routine in force at `true_ns`, faded in over those that it has only just replaced."""
    fading = []
    for since_ns, routine in newest_first:
        if since_ns > true_ns:
            continue
        if true_ns - since_ns >= routine.glide_ns:
            break
        fading.append((routine, (true_ns - since_ns) / routine.glide_ns))
    part = state_in(routine)
    for routine, progress in reversed(fading):
        part = _eased(part, state_in(routine), progress)
    return part


def _eased(start: Body, end: Body, progress: float) -> Body:
    """SciPy's spline gives the same in twice the time, and takes 0.4 s to import."""
    share = progress * progress * (3 - 2 * progress)
    return type(start)(*(a + (b - a) * share for a, b in zip(start, end, strict=True)))


def _cycle(seconds: float, period_s: float) -> float:
    return math.sin(math.tau * seconds / period_s)


def _wave(seconds: float) -> float:
    """Uneven, so that only one shift in time lines it up with itself."""
    return 0.3 * _cycle(seconds, 4 / 3) + 0.12 * _cycle(seconds + 0.1, 4 / 5)


def _on(side: Side, left_handed: HandState) -> HandState:
    return left_handed if side is Side.LEFT else left_handed.mirrored()


def _waiting(seconds: float) -> HandState:
    x, y, z, yaw, pitch, opening, *block = REST
    a, b = _cycle(seconds, 2), _cycle(seconds + 0.5, 2)
    swayed = (x + 0.012 * a, y + 0.012 * b, z + 0.006 * a, yaw + 0.04 * b, pitch + 0.02 * a)
    return HandState._make((*swayed, opening + 0.03 * b, *block))


def _doing_the_task(seconds: float) -> HandState:
    step = bisect_right(_TASK_TIMES, seconds)
    start_s, end_s = _TASK_TIMES[step - 1 : step + 1]
    hand = _eased(_TASK[start_s], _TASK[end_s], (seconds - start_s) / (end_s - start_s))
    return hand._replace(x=hand.x + TREMOR_M * _cycle(seconds, 0.5))


def _pinned(side: Side, pin: Vector, seconds: float) -> HandState:
    x, y, z = pin
    a, b = _cycle(seconds, 0.5), _cycle(seconds + 0.125, 0.5)
    rest = _on(side, REST)
    return rest._replace(x=x + TREMOR_M * a, y=y + TREMOR_M * b, z=z, yaw=rest.yaw + 0.002 * a)
