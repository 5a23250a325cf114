"""The whole simulated rig, and the one loop that moves it through time.

- The rig never skips. On a busy machine it works through what it owes in order, each sample
  with the stamp of its true instant.
- Only cameras fall behind: poses and serial data never wait for more than one stride of pictures.
- A button waits for the cameras to catch up, so that a take does not end before its frames.
"""

import asyncio
from pathlib import Path

from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.clock import Clock
from umi_daemon.model.slots import EYE_SLOTS, GRIPPER_SLOTS, TACTILE_SLOTS, Side
from umi_daemon.sim.camera import Camera
from umi_daemon.sim.faults import GRIPPERS, HEADSET, SLOTS, FaultName, FaultSwitch
from umi_daemon.sim.footage import Footage
from umi_daemon.sim.gripper import Gripper
from umi_daemon.sim.headset import Headset
from umi_daemon.sim.mjpeg import MjpegServer
from umi_daemon.sim.options import Options
from umi_daemon.sim.timing import MAX_CATCH_UP_NS, OwnClock
from umi_daemon.sim.world import World

TICK_S = 0.004  # USB hands over frames in batches of this length too
STRIDE_NS = 50 * MILLISECOND_NS  # of catching up, before the wires get a turn
BUTTON_PATIENCE_NS = 3 * SECOND_NS


class Simulator:
    def __init__(self, folder: Path, options: Options, clock: Clock) -> None:
        sizes = (options.eye_size.pixels, options.wrist_size.pixels)
        footage = Footage(options.footage, *sizes) if options.footage else None
        self.world = world = World(options, clock)
        self._reached_ns = now_ns = self.world.clock.now_ns()
        self.cameras = {slot: Camera(slot, world, footage, now_ns) for slot in SLOTS}
        # Those that may have a picture to draw come last, so as not to hold up the others.
        self._quickest_first = sorted(
            self.cameras.values(), key=lambda camera: camera.slot not in TACTILE_SLOTS
        )
        self.streams = {
            slot: MjpegServer(
                self.cameras[slot], world, OwnClock(n * 4321 * SECOND_NS, 17 * n - 60, now_ns)
            )
            for n, slot in enumerate(GRIPPER_SLOTS, start=1)
        }
        self.grippers = {
            side: Gripper(side, folder / GRIPPERS[side], world, now_ns) for side in Side
        }
        self.headset = Headset([self.cameras[slot] for slot in EYE_SLOTS.values()], world, now_ns)

    async def run(self) -> None:
        while True:
            self.advance()
            await asyncio.sleep(0 if self.world.behind else TICK_S)

    def advance(self) -> None:
        """Sends all that has fallen due, or one stride of it."""
        world, now_ns = self.world, self.world.clock.now_ns()
        recording = any(gripper.led.shows_recording for gripper in self.grippers.values())
        world.motion.set_task(recording, now_ns)
        world.behind = STRIDE_NS < now_ns - self._reached_ns < MAX_CATCH_UP_NS
        self._reached_ns = self._reached_ns + STRIDE_NS if world.behind else now_ns
        self.headset.advance(now_ns)
        for gripper in self.grippers.values():
            gripper.advance(now_ns)
        for camera in self._quickest_first:
            camera.advance(self._reached_ns)
        for gripper in self.grippers.values():
            gripper.report_keys(now_ns - BUTTON_PATIENCE_NS if world.behind else now_ns)

    async def play(self, duration_ns: int) -> None:
        """Returns once all that happens in the next `duration_ns` has been sent."""
        until_ns = self.world.clock.now_ns() + duration_ns
        while self._reached_ns < until_ns:
            await asyncio.sleep(max((until_ns - self.world.clock.now_ns()) / SECOND_NS, TICK_S))

    def switch(self, switch: FaultSwitch) -> None:
        fault = (switch.name, switch.target)
        if switch.name is FaultName.RECENTRE:  # an event, with nothing to undo
            if switch.on:
                self.headset.tracking.recentre()
        elif switch.on:
            self.world.faults.add(fault)
        else:
            self.world.faults.discard(fault)
        self.follow_plugs()

    def follow_plugs(self) -> None:
        for side, gripper in self.grippers.items():
            if self.world.has(FaultName.UNPLUG, GRIPPERS[side]):
                gripper.unplug()
            else:
                gripper.plug_in()
        links: dict[str, MjpegServer | Headset] = {**self.streams, HEADSET: self.headset}
        for target, link in links.items():
            if self.world.has(FaultName.UNPLUG, target):
                link.hang_up()

    def close(self) -> None:
        for gripper in self.grippers.values():
            gripper.unplug()
        for stream in self.streams.values():
            stream.hang_up()
