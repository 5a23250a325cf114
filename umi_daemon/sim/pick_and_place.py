"""The built-in script for the simulated rig: the left hand carries its block to the tray.

Its aim is a little off each time, so now and then the jaws close on nothing and the attempt fails.
"""

import math

from umi_daemon.collect.script import Attempt
from umi_daemon.model.poses import Vector
from umi_daemon.sim.motion import BLOCK_M, HELD, LIFTED, PICK, PLACE, REST
from umi_daemon.sim.remote import Controls

LEFT_REST, RIGHT_REST = REST[:3], REST.mirrored()[:3]
OPEN = 0.9
AIM_SCATTER_M = 0.01
MOVE_S, GRIP_S = 0.7, 0.3


class PickAndPlace:
    def __init__(self, sim: Controls) -> None:
        self._sim = sim

    def reset(self, attempt: Attempt) -> None:
        self.release()
        self._sim.hands(LEFT_REST, RIGHT_REST)

    def run(self, attempt: Attempt) -> None:
        x, y, z = PICK
        aim = (attempt.random.gauss(x, AIM_SCATTER_M), attempt.random.gauss(y, AIM_SCATTER_M), z)
        self._move(attempt, aim)
        self._sim.jaws(HELD, seconds=GRIP_S / attempt.speed)
        self._move(attempt, LIFTED)
        attempt.mark("Pick up the block", self._block_is_at(LIFTED))
        self._move(attempt, PLACE)
        self._sim.jaws(OPEN, seconds=GRIP_S / attempt.speed)
        self._move(attempt, LEFT_REST)
        attempt.mark("Put the block on the tray", self._block_is_at(PLACE))

    def succeeded(self, attempt: Attempt) -> bool:
        return self._block_is_at(PLACE)

    def release(self) -> None:
        """Gives the hands back to the simulator, which puts the blocks back."""
        self._sim.jaws(seconds=GRIP_S)
        self._sim.hands()

    def _move(self, attempt: Attempt, to: Vector) -> None:
        self._sim.hands(to, RIGHT_REST, seconds=MOVE_S / attempt.speed)

    def _block_is_at(self, place: Vector) -> bool:
        return math.dist(self._sim.state()["blocks"]["left"], place) < BLOCK_M / 2
