"""A simulated gripper at the far end of a pseudo-terminal."""

import asyncio
import os
import tty
from collections import deque
from contextlib import suppress
from pathlib import Path
from random import Random

from firmware_protocol.gripper import Frame, FrameParser
from firmware_protocol.gripper_messages import KeyState, UpdateState
from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.model.samples import Gesture
from umi_daemon.model.slots import Side
from umi_daemon.sim.faults import FaultName
from umi_daemon.sim.firmware import SAMPLE_HZ, Firmware, FlashMemory
from umi_daemon.sim.flashing import SpareBank
from umi_daemon.sim.led import DARK, Led
from umi_daemon.sim.timing import Ticker
from umi_daemon.sim.world import World

NOISE_EVERY = 50
LOST_REPLIES = 0.1
LOST_EVERY = 320  # after an update: the 37 frames a minute that the maker measured
REBOOT_NS = 1500 * MILLISECOND_NS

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
        self.flash = FlashMemory.from_the_factory(
            side, world.options.fisheye, world.options.firmware
        )
        self._firmware: Firmware | None = None  # None while it does not run
        self._boots_at_ns: int | None = None
        self._loses_frames = False
        self._terminal: tuple[int, ...] = ()  # empty while unplugged
        self._dice = Random(side)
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
        if self._terminal:
            return
        self._boot(self._world.clock.now_ns())
        self._loses_frames = False
        # The host's end stays open here too, or ours would fail whenever no daemon has it open.
        ours, hosts = self._terminal = os.openpty()
        tty.setraw(hosts)
        os.set_blocking(ours, False)
        self.port.unlink(missing_ok=True)
        self.port.symlink_to(os.ttyname(hosts))
        asyncio.get_running_loop().add_reader(ours, self._listen, FrameParser())

    def unplug(self) -> None:
        if self._terminal:
            self.port.unlink(missing_ok=True)
            asyncio.get_running_loop().remove_reader(self._terminal[0])
            for descriptor in self._terminal:
                os.close(descriptor)
        self._terminal, self._firmware, self._boots_at_ns = (), None, None

    def advance(self, now_ns: int) -> None:
        if self._boots_at_ns is not None and self._boots_at_ns <= now_ns:
            self._boot(now_ns)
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

    def _has(self, fault: FaultName) -> bool:
        return self._world.has(fault, self._side)

    def _boot(self, now_ns: int) -> None:
        self._boots_at_ns = None
        if not self.flash.ruined:
            version = self.flash.version or self._world.options.firmware
            self._firmware = Firmware(self._side, version, self.flash, now_ns, self._has)

    def _listen(self, parser: FrameParser) -> None:
        now_ns = self._world.clock.now_ns()
        self.advance(now_ns)  # a real gripper went on sampling while the rig drew pictures
        with suppress(BlockingIOError):  # the host may flush what made the terminal readable
            for request in parser.feed(os.read(self._terminal[0], 4096)):
                if self._firmware:
                    self._answer(self._firmware, request, now_ns)

    def _answer(self, firmware: Firmware, request: Frame, now_ns: int) -> None:
        before = firmware.led
        reply = firmware.answer(request, now_ns)
        applying = firmware.spare_bank.state is UpdateState.APPLYING
        lost = self._has(FaultName.LOSE_REPLIES) and self._dice.random() < LOST_REPLIES
        if not (lost or (applying and self._has(FaultName.LOSE_APPLY_REPLY))):
            self._send(reply)
        if firmware.led != before:
            self._world.truth.note("leds", self._side, now_ns, firmware.led.describe())
        if applying:
            self._switch_banks(firmware.spare_bank, now_ns)

    def _switch_banks(self, bank: SpareBank, now_ns: int) -> None:
        """The reboot leaves the port open, and the gripper loses frames until it is unplugged."""
        self.flash.version, self.flash.ruined = bank.version or self.flash.version, not bank.boots
        self._firmware, self._boots_at_ns, self._loses_frames = None, now_ns + REBOOT_NS, True

    def _send(self, frames: list[Frame]) -> None:
        """What the terminal has no room for is lost, as on a serial port that nobody reads."""
        if frames:
            with suppress(BlockingIOError):
                os.write(self._terminal[0], b"".join(map(self._on_the_wire, frames)))

    def _on_the_wire(self, frame: Frame) -> bytes:
        wire = frame.encode()
        self._frames_sent += 1
        if self._loses_frames and self._frames_sent % LOST_EVERY == 0:
            return b""
        if self._frames_sent % NOISE_EVERY or not self._has(FaultName.SERIAL_NOISE):
            return wire
        cut = self._frames_sent // NOISE_EVERY % (len(wire) - 1)
        return wire[:cut] + wire[cut + 2 :]
