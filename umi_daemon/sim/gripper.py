"""A simulated gripper at the far end of a pseudo-terminal."""

import asyncio
import os
import tty
from collections import deque
from contextlib import suppress
from pathlib import Path

from firmware_protocol.gripper import Frame, FrameParser
from firmware_protocol.gripper_messages import KeyState
from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.model.samples import Gesture
from umi_daemon.model.slots import Side
from umi_daemon.sim.faults import FaultName
from umi_daemon.sim.firmware import SAMPLE_HZ, Firmware, FlashMemory
from umi_daemon.sim.led import DARK, Led
from umi_daemon.sim.timing import Ticker
from umi_daemon.sim.world import World

NOISE_EVERY = 50

# What the firmware reports, by milliseconds since the finger came down. A tap lasts 100 ms.
KEY_SEQUENCES = {
    Gesture.CLICK: {60: KeyState.PRESSED, 560: KeyState.CLICK},
    Gesture.DOUBLE: {60: KeyState.PRESSED, 260: KeyState.PRESSED, 360: KeyState.DOUBLE_CLICK},
    Gesture.HOLD: {60: KeyState.PRESSED, 550: KeyState.HOLD, 700: KeyState.HOLD_RELEASED},
}


class Gripper:
    """`port` is a link that follows the terminal across replugs, like one in /dev/serial/by-id."""

    def __init__(self, side: Side, port: Path, world: World, now_ns: int) -> None:
        self.port = port
        self._side = side
        self._world = world
        self._flash = FlashMemory.from_the_factory(side, world.options.fisheye)
        self._firmware: Firmware | None = None  # None while unplugged
        self._terminal = (-1, -1)
        self._ticker = Ticker(SAMPLE_HZ, now_ns, seed=side)
        self._keys: deque[tuple[int, KeyState]] = deque()  # still to be reported, and when
        self._frames_sent = 0

    @property
    def led(self) -> Led:
        return self._firmware.led if self._firmware else DARK

    @property
    def pressed(self) -> bool:
        return bool(self._keys)

    def plug_in(self) -> None:
        if self._firmware:
            return
        self._firmware = Firmware(
            self._side, self._world.options.firmware, self._flash, self._world.clock.now_ns()
        )
        # The host's end stays open here too, or ours would fail whenever no daemon has it open.
        ours, hosts = self._terminal = os.openpty()
        tty.setraw(hosts)
        os.set_blocking(ours, False)
        self.port.unlink(missing_ok=True)
        self.port.symlink_to(os.ttyname(hosts))
        asyncio.get_running_loop().add_reader(ours, self._listen, self._firmware, FrameParser())

    def unplug(self) -> None:
        if self._firmware:
            self._firmware = None
            self.port.unlink(missing_ok=True)
            asyncio.get_running_loop().remove_reader(self._terminal[0])
            for descriptor in self._terminal:
                os.close(descriptor)

    def advance(self, now_ns: int) -> None:
        for _, true_ns in self._ticker.due(now_ns):
            hand = self._world.motion.hand(self._side, true_ns)
            self._world.truth.note("openings", self._side, true_ns, hand.opening)
            if self._firmware:
                self._send(self._firmware.sample(hand, true_ns))

    def report_keys(self, until_ns: int) -> None:
        while self._keys and self._keys[0][0] <= until_ns:
            true_ns, state = self._keys.popleft()
            if self._firmware:
                self._send(self._firmware.key(state, true_ns))

    def press(self, gesture: Gesture, now_ns: int) -> None:
        """Begins after any gesture that is under way."""
        pressed_ns = max(now_ns, self._keys[-1][0]) if self._keys else now_ns
        self._world.truth.note("presses", self._side, pressed_ns, gesture)
        for after_ms, state in KEY_SEQUENCES[gesture].items():
            self._keys.append((pressed_ns + after_ms * MILLISECOND_NS, state))

    def _listen(self, firmware: Firmware, parser: FrameParser) -> None:
        now_ns = self._world.clock.now_ns()
        self.advance(now_ns)  # a real gripper went on sampling while the rig drew pictures
        with suppress(BlockingIOError):  # the host may flush what made the terminal readable
            for request in parser.feed(os.read(self._terminal[0], 4096)):
                before = firmware.led
                self._send(firmware.answer(request, now_ns))
                if firmware.led != before:
                    self._world.truth.note("leds", self._side, now_ns, firmware.led.describe())

    def _send(self, frames: list[Frame]) -> None:
        """What the terminal has no room for is lost, as on a serial port that nobody reads."""
        if frames:
            with suppress(BlockingIOError):
                os.write(self._terminal[0], b"".join(map(self._on_the_wire, frames)))

    def _on_the_wire(self, frame: Frame) -> bytes:
        wire = frame.encode()
        self._frames_sent += 1
        if self._frames_sent % NOISE_EVERY or not self._world.has(
            FaultName.SERIAL_NOISE, self._side
        ):
            return wire
        cut = self._frames_sent // NOISE_EVERY % (len(wire) - 1)
        return wire[:cut] + wire[cut + 2 :]
