"""Watches the rig: ends a take that cannot or must not go on, and keeps the LEDs true."""

import asyncio
from dataclasses import dataclass

from umi_daemon.control.controller import Controller
from umi_daemon.control.feedback import Feedback
from umi_daemon.control.interruptions import lost_device, lost_to_fault
from umi_daemon.control.lights import resting_light
from umi_daemon.control.selection import Selection
from umi_daemon.devices.rig import Rig
from umi_daemon.jobs.room import Room
from umi_daemon.model.episode import Discard, Limit
from umi_daemon.model.samples import Fault, Sample
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import Side

CHECK_EVERY_S = 0.1
STALL_S = 0.5


@dataclass
class Monitor:
    controller: Controller
    rig: Rig
    selection: Selection
    room: Room
    feedback: Feedback

    async def run(self) -> None:
        self.rig.subscribe(self._on_sample, Fault, patient=True)
        self.controller.on_state(lambda _: self._show_state())
        clock = self.rig.clock
        while True:
            slept_s = clock.now_s()
            await asyncio.sleep(CHECK_EVERY_S)
            # After a stall of our own, what the devices sent is still waiting to be read.
            if clock.now_s() - slept_s < STALL_S:
                self._check_devices(clock.now_ns())
                self._show_state()
            self._check_limits(clock.now_ns())

    def _on_sample(self, sample: Sample) -> None:
        if not (isinstance(sample, Fault) and (take := self.controller.take)):
            return
        if discard := lost_to_fault(sample, take.header.settings):
            # Soon, not now: the take must record this fault before it ends.
            asyncio.get_running_loop().call_soon(self.controller.interrupt, discard)

    def _check_devices(self, now_ns: int) -> None:
        take, incident = self.controller.recording, self.controller.incidents.current
        if take:
            if discard := self._lost_device(now_ns, take.header.settings) or take.trouble(now_ns):
                self.controller.interrupt(discard)
        elif incident and incident.awaits_devices:
            recovered = self._lost_device(now_ns, self.selection.settings) is None
            self.controller.incidents.amend(recovered=recovered)

    def _check_limits(self, now_ns: int) -> None:
        take = self.controller.recording
        if take and take.elapsed_s(now_ns) >= take.longest_s:
            self.controller.interrupt(limit=Limit.TAKE_LIMIT)
        elif take and self.room.disk.nearly_full:
            self.controller.interrupt(limit=Limit.DISK_NEARLY_FULL)

    def _lost_device(self, now_ns: int, settings: CaptureSettings) -> Discard | None:
        rig = self.rig
        return lost_device(rig.grippers.streaming(now_ns), rig.headset.status(now_ns), settings)

    def _show_state(self) -> None:
        streaming = self.rig.grippers.streaming(self.rig.clock.now_ns())
        handheld, incident = not self.selection.settings.robot, self.controller.incidents.current
        gripper_gone = handheld and len(streaming) < len(Side)
        take_failed = incident is not None and not incident.recovered
        self.feedback.rest(resting_light(self.controller.state, gripper_gone, take_failed))
