"""One identified gripper, from its first sample until it is lost.

Host bytes that overlap a pushed frame destroy it. So we poll a gripper that can be polled, and
say little to one that cannot: LED changes, and a slow heartbeat to notice that it no longer answers
or has rebooted.
"""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from firmware_protocol import gripper_messages as wire
from firmware_protocol.gripper_messages import Command
from umi_daemon.devices.grippers import lenses
from umi_daemon.devices.grippers.identity import GripperIdentity, read_travel
from umi_daemon.devices.grippers.port import LinkError, Port, RequestRefusedError, UnansweredError
from umi_daemon.devices.grippers.stream import GripperStream
from umi_daemon.model.calibration import Fisheye
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.jaws import is_a_travel
from umi_daemon.model.leds import Light
from umi_daemon.model.slots import Size
from umi_daemon.model.status import GripperStatus
from umi_daemon.model.text import Text, joined

HEARTBEAT_S = 2.0
POLL_WAIT_S = 0.05  # the gripper's queue holds 0.2 s, so a lost poll is repeated in time
RESTART_S = 0.2  # the least time between two starts of the stream
UPTIME_WRAP_MS = 2**32
BREATH_LEVELS = (10, 255)
ZERO_TOLERANCE_RAD = 0.01
ZERO_CHECKS = 40  # each after `POLL_WAIT_S`


class Opening(NamedTuple):
    angle_rad: float
    travel_rad: float | None


class GripperLink:
    def __init__(self, port: Port, identity: GripperIdentity, stream: GripperStream) -> None:
        self.identity, self.path = identity, port.path
        self._port, self._stream, self._stops = port, stream, stream.stops
        self._lenses = lenses.Lenses(lenses.Records.ONE_WITHOUT_SIZE, {})
        self._started = self._polled = False
        self._unanswered = ""
        self._light: Light | None = None
        self._light_changed = asyncio.Event()

    async def run(self) -> None:
        """Ends only by raising, with a LinkError in a group when the gripper is lost."""
        self._stops.travel_rad = await read_travel(self._port)
        self._lenses = await lenses.read_lenses(self._port)
        with suppress(RequestRefusedError):  # builds share version numbers, so only trying tells
            await self._port.request(Command.EXCHANGE, wire.EXCHANGE_REQUEST)
            self._polled = True
        self._port.on_record = self._stream.receive
        await self._start_stream()
        self._started = True
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._port.watch())
            tasks.create_task(self._keep_lit())
            tasks.create_task(self._keep_checking())
            if self._polled:
                tasks.create_task(self._keep_polling())

    def opening(self, now_ns: int) -> Opening | None:
        angle_rad = self._stream.angle_rad(now_ns)
        return None if angle_rad is None else Opening(angle_rad, self._stops.travel_rad)

    def status(self, now_ns: int) -> GripperStatus:
        angle_rad = self._stream.angle_rad(now_ns)
        lens = self._lenses.of(lenses.VGA)
        return GripperStatus(
            connected=self._started and not self._unanswered,
            streaming=angle_rad is not None,
            port=str(self._port.path),
            serial=self.identity.serial,
            firmware=self.identity.firmware,
            polled=self._polled,
            travel_rad=self._stops.travel_rad,
            zero_in_doubt=self._stops.overruns.is_wrong,
            fisheye=lens.fisheye,
            fisheye_source=lens.source,
            full_hd_lens=self._lenses.of(lenses.FULL_HD),
            angle_rad=angle_rad,
            encoder_hz=self._stream.encoder.rate.hz(now_ns),
            imu_hz=self._stream.imu.rate.hz(now_ns),
            damaged_frames=self._port.damaged_frames,
            problem=self._problem(streaming=angle_rad is not None),
        )

    def show(self, light: Light) -> None:
        if light != self._light:
            self._light = light
            self._light_changed.set()

    async def zero_encoder(self) -> None:
        await self._port.request(Command.ENCODER_ZERO)
        for _ in range(ZERO_CHECKS):
            await asyncio.sleep(POLL_WAIT_S)
            angle_rad = self._stream.angle_rad(self._port.clock.now_ns())
            if angle_rad is not None and abs(angle_rad) <= ZERO_TOLERANCE_RAD:
                self._stops.reset()
                return
        raise self._not_stored("zero; hold its jaws closed and still")

    async def store_travel(self, travel_rad: float) -> None:
        if not is_a_travel(travel_rad):
            message = Text("a travel of {travel_rad} rad is impossible; about 1.15 is usual")
            raise InvalidInputError("invalid_travel", message.format(travel_rad=travel_rad))
        payload = wire.Travel(wire.WRITE_OP, travel_rad).encode()
        await self._port.request(Command.TRAVEL, payload)
        self._stops.travel_rad = await read_travel(self._port)
        if self._stops.travel_rad != wire.Travel.decode(payload).max_rad:
            raise self._not_stored("travel")

    async def store_fisheye(self, lens: Fisheye, size: Size = lenses.VGA) -> None:
        held = await lenses.read_lenses(self._port)
        expected = await lenses.write_lens(self._port, held, lens, size)
        self._lenses = await lenses.read_lenses(self._port)
        if self._lenses.of(size).fisheye != expected:
            raise self._not_stored("fisheye calibration")

    def _not_stored(self, what: str) -> LinkError:
        message = Text("the {side} gripper did not keep its {what}")
        return LinkError("not_stored", message.format(side=self.identity.side.text, what=what))

    def _problem(self, streaming: bool) -> str:
        if not self._started:
            return Text("connecting")
        if problem := self._unanswered or joined(self._stream.sensor_faults.values(), "; "):
            return problem
        if not streaming:
            return Text(
                "no good encoder samples are coming; unplug the gripper and plug it in again"
            )
        if self._stops.travel_rad:
            return ""
        return Text("no travel is stored; calibrate its jaws (`umi calibrate`)")

    async def _start_stream(self) -> None:
        mode = wire.StartStream.POLLED if self._polled else wire.StartStream.PUSHED
        await self._port.request(Command.START_STREAM, wire.StartStream(mode=mode).encode())

    async def _keep_polling(self) -> None:
        while True:
            reply = await self._port.request(Command.EXCHANGE, wire.EXCHANGE_REQUEST, POLL_WAIT_S)
            exchange = wire.Exchange.decode(reply)
            if not exchange.polled:  # left alone for a second, it has gone back to pushing
                await asyncio.sleep(RESTART_S)
                await self._start_stream()
            elif not (exchange.pending and exchange.records):
                await asyncio.sleep(self._port.next_poll_s())

    async def _keep_lit(self) -> None:
        while await self._light_changed.wait():
            self._light_changed.clear()
            try:
                for command, payload in _led_requests(self._light) if self._light else []:
                    await self._port.request(command, payload)
            except (RequestRefusedError, UnansweredError):  # a dark LED is no reason to end a take
                await asyncio.sleep(RESTART_S)
                self._light_changed.set()

    async def _keep_checking(self) -> None:
        uptime_ms = await self._uptime_ms()
        while True:
            await asyncio.sleep(HEARTBEAT_S)
            before_ms, uptime_ms = uptime_ms, await self._uptime_ms() or uptime_ms
            if before_ms and (uptime_ms - before_ms) % UPTIME_WRAP_MS > UPTIME_WRAP_MS // 2:
                message = Text("the gripper on {path} rebooted", path=self._port.path)
                raise LinkError("gripper_offline", message)
            if self._is_silent():
                await self._start_stream()

    async def _uptime_ms(self) -> int:
        """0 from a gripper that does not answer. We keep it for as long as its samples come."""
        try:
            reply = await self._port.request(Command.HEARTBEAT)
        except RequestRefusedError:  # an answer all the same
            reply = wire.Heartbeat(0, 0, 0, 0).encode()
        except UnansweredError as error:
            if self._is_silent():
                raise
            self._unanswered = error.message
            return 0
        self._unanswered = ""
        return wire.Heartbeat.decode(reply).uptime_ms

    def _is_silent(self) -> bool:
        return self._stream.angle_rad(self._port.clock.now_ns()) is None


def _led_requests(light: Light) -> list[tuple[Command, bytes]]:
    """An effect adds its own colour to the base, so the base carries ours and the effect none."""
    red, green, blue = light.colour.value
    base = wire.LedSet(wire.LedSet.BASE, red, green, blue, blink_ms=light.blink_ms)
    requests = [(Command.LED_SET, base.encode())]
    if light.breathe_ms:
        breath = wire.LedEffect(wire.LedEffect.BREATHE, *BREATH_LEVELS, period_ms=light.breathe_ms)
        requests.append((Command.LED_EFFECT, breath.encode()))
    return requests
