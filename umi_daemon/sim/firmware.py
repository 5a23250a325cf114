"""A leader gripper's firmware, with no I/O: frames in, frames out, and time as an argument."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from firmware_protocol import gripper_messages as messages
from firmware_protocol.errors import MalformedError
from firmware_protocol.gripper import Frame
from firmware_protocol.gripper_messages import (
    Command,
    ErrorCode,
    FisheyeQuery,
    FrameType,
    KeyState,
    SizedFisheyeRecord,
    StartStream,
)
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.calibration import FisheyeSource
from umi_daemon.model.poses import rotate
from umi_daemon.model.slots import Side, Size
from umi_daemon.sim.faults import FaultName
from umi_daemon.sim.flashing import BadRequestError, SpareBank, require
from umi_daemon.sim.led import Led
from umi_daemon.sim.lenses import stored_record
from umi_daemon.sim.motion import HandState
from umi_daemon.sim.timing import OwnClock

SAMPLE_HZ = 100  # whatever rate is asked for
SERIALS = {Side.LEFT: "TCGU01A28Z0023m", Side.RIGHT: "TCGU01A28Z0024m"}
TRAVEL_RAD = {Side.LEFT: 1.1582, Side.RIGHT: 1.1514}

_POLLED_SINCE = [1, 2, 7]  # which also changed where stamps wrap, and the form of an error
_SIZED_LENSES_SINCE = [1, 3, 1]
_LENS_CENTRE_TOLERANCE = 0.15
_VGA, _FULL_HD = messages.FISHEYE_SIZES
_FIRST_WRAP_S = {Side.LEFT: 8, Side.RIGHT: 13}  # soon, so that even a short run meets one
_DRIFT_PPM = {Side.LEFT: 35, Side.RIGHT: -28}
_POLL_PATIENCE_NS = SECOND_NS
_HELD_BYTES = 1024
_EXCHANGE_RECORD_BYTES = 512 - 8
_ALL_VALID = sum(messages.ImuValid)
_EARTH_FIELD_COUNTS = (2100, 0, -4300)

Record = tuple[int, bytes]


@dataclass
class FlashMemory:
    """What survives a power cycle."""

    travel: messages.Travel | None  # until the jaws are first calibrated
    lenses: dict[Size, SizedFisheyeRecord]  # older firmware knows only the one for 640x480
    zero_rad: float = 0
    version: str | None = None  # that an update has installed
    ruined: bool = False  # by an update

    @classmethod
    def from_the_factory(
        cls, side: Side, fisheye: FisheyeSource = FisheyeSource.OWN, version: str = ""
    ) -> "FlashMemory":
        lenses = {_VGA: _sized(stored_record(side, fisheye, _VGA))}
        has_two = [int(part) for part in version.split(".") if part] >= _SIZED_LENSES_SINCE
        if has_two and fisheye in (FisheyeSource.OWN, FisheyeSource.REFERENCE):
            lenses[_FULL_HD] = _sized(stored_record(side, fisheye, _FULL_HD), _FULL_HD)
        return cls(messages.Travel(0, TRAVEL_RAD[side]), lenses)


class Firmware:
    def __init__(
        self,
        side: Side,
        version: str,
        flash: FlashMemory,
        now_ns: int,
        has_fault: Callable[[FaultName], bool] = lambda _: False,
    ) -> None:
        self.led = Led()
        self.spare_bank = SpareBank(has_fault)
        self._side = side
        self._flash = flash
        self._version = [int(part) for part in version.split(".")]
        polls = self._version >= _POLLED_SINCE
        self._wrap_ns = messages.MICROSECOND_WRAP_NS if polls else messages.CYCLE_WRAP_NS
        self._clock = OwnClock(
            self._wrap_ns - _FIRST_WRAP_S[side] * SECOND_NS, _DRIFT_PPM[side], now_ns
        )
        self._now_ns = self._booted_ns = now_ns
        self._hand: HandState | None = None
        self._latest: dict[int, bytes] = {}
        self._samples = self._pushes = 0
        self._source_mask = 0
        self._polled_ns: int | None = None  # the last poll, while in polled mode
        self._held: deque[Record] = deque()
        self._dropped = 0
        self._last_exchange: tuple[Frame, Frame] | None = None
        self._handlers: dict[int, Callable[[bytes], bytes]] = {
            Command.HEARTBEAT: self._heartbeat,
            Command.VERSION: lambda _: messages.Version(*self._version).encode(),
            Command.SERIAL: lambda _: messages.encode_serial(SERIALS[side]),
            Command.DEVICE_TYPE: lambda _: bytes([side is Side.RIGHT]),
            Command.LED_SET: self._led_set,
            Command.LED_EFFECT: self._led_effect,
            Command.IMU: lambda _: self._read(Command.IMU),
            Command.ENCODER: lambda _: self._read(Command.ENCODER),
            Command.START_STREAM: self._start_stream,
            Command.STOP_STREAM: self._stop_stream,
            Command.ENCODER_ZERO: self._zero,
            Command.FISHEYE: self._fisheye,
            Command.TRAVEL: self._travel,
            **self.spare_bank.handlers,
        }
        if polls:
            self._handlers[Command.EXCHANGE] = self._exchange

    def answer(self, request: Frame, now_ns: int) -> list[Frame]:
        """An identical repeat of the last request gets the stored reply, and is not run again."""
        self._now_ns = now_ns
        if self._last_exchange is None or self._last_exchange[0] != request:
            self._last_exchange = (request, self._run(request))
        return [self._last_exchange[1]] if request.type == FrameType.REQUEST else []

    def sample(self, hand: HandState, true_ns: int) -> list[Frame]:
        before, self._hand = self._hand or hand, hand
        self._samples = (self._samples + 1) % 2**16
        stamp_us = self._clock.at(true_ns) % self._wrap_ns // 1000
        travel_rad = TRAVEL_RAD[self._side]
        angle_rad = hand.opening * travel_rad - self._flash.zero_rad
        velocity = (hand.opening - before.opening) * travel_rad * SAMPLE_HZ
        encoder = messages.Encoder(stamp_us, angle_rad, velocity, 0, self._samples).encode()
        imu = messages.Imu(
            *[stamp_us, _ALL_VALID, *_imu_counts(before, hand), self._samples]
        ).encode()
        self._latest = {Command.IMU: imu, Command.ENCODER: encoder}
        sources = {Command.IMU: StartStream.IMU, Command.ENCODER: StartStream.ENCODER}
        wanted = [(cmd, self._latest[cmd]) for cmd in sources if self._source_mask & sources[cmd]]
        return self._deliver(wanted, true_ns)

    def key(self, state: KeyState, now_ns: int) -> list[Frame]:
        return self._deliver([(Command.BUTTON, messages.Button(0, state).encode())], now_ns)

    def _deliver(self, records: Iterable[Record], now_ns: int) -> list[Frame]:
        self._held.extend(records)
        if self._polled_ns is None or now_ns - self._polled_ns > _POLL_PATIENCE_NS:
            self._polled_ns = None
            return list(self._push_held())
        while sum(map(_record_bytes, self._held)) > _HELD_BYTES:
            self._held.popleft()
            self._dropped += 1
        return []

    def _push_held(self) -> Iterator[Frame]:
        while self._held:
            self._pushes = (self._pushes + 1) % 256
            yield Frame(messages.ADDRESS, self._pushes, FrameType.PUSH, *self._held.popleft())

    def _run(self, request: Frame) -> Frame:
        code = ErrorCode.UNKNOWN_COMMAND
        reply = Frame(messages.ADDRESS, request.seq, FrameType.REPLY, request.cmd)
        try:
            if handler := self._handlers.get(request.cmd):
                return reply._replace(payload=handler(request.payload))
        except MalformedError:
            code = ErrorCode.WRONG_LENGTH
        except BadRequestError as refusal:
            code = refusal.code
        # Newer firmware reports an error under command 0.
        cmd = 0 if Command.EXCHANGE in self._handlers else request.cmd
        return reply._replace(cmd=cmd, payload=bytes([code]))

    def _heartbeat(self, _: bytes) -> bytes:
        uptime_ns = self._clock.at(self._now_ns) - self._clock.at(self._booted_ns)
        uptime_ms = uptime_ns // MILLISECOND_NS % 2**32
        return messages.Heartbeat(uptime_ms, *self._version).encode()

    def _read(self, sensor: Command) -> bytes:
        require(sensor in self._latest, ErrorCode.SENSOR_OFFLINE)
        return self._latest[sensor]

    def _led_set(self, payload: bytes) -> bytes:
        return self._light(self.led.after_set(messages.LedSet.decode(payload)))

    def _led_effect(self, payload: bytes) -> bytes:
        return self._light(self.led.after_effect(messages.LedEffect.decode(payload)))

    def _light(self, led: Led | None) -> bytes:
        if led is None:
            raise BadRequestError(ErrorCode.BAD_PARAMETER)
        self.led = led
        return messages.OK

    def _start_stream(self, payload: bytes) -> bytes:
        request = StartStream.decode(payload)
        polled = request.mode == StartStream.POLLED and Command.EXCHANGE in self._handlers
        require(request.source_mask != 0 and (polled or request.mode == StartStream.PUSHED))
        self._source_mask = request.source_mask
        self._polled_ns = self._now_ns if polled else None
        return messages.OK

    def _stop_stream(self, _: bytes) -> bytes:
        self._source_mask, self._polled_ns = 0, None
        self._held.clear()
        return messages.OK

    def _exchange(self, payload: bytes) -> bytes:
        require(payload == messages.EXCHANGE_REQUEST)
        if polled := self._polled_ns is not None:
            self._polled_ns = self._now_ns
        records, room = [], _EXCHANGE_RECORD_BYTES
        while self._held and (room := room - _record_bytes(self._held[0])) >= 0:
            records.append(self._held.popleft())
        dropped, self._dropped = min(self._dropped, 0xFFFF), 0
        return messages.Exchange(polled, records, dropped, len(self._held)).encode()

    def _zero(self, _: bytes) -> bytes:
        self._flash.zero_rad += messages.Encoder.decode(self._read(Command.ENCODER)).position_rad
        return messages.OK

    def _travel(self, payload: bytes) -> bytes:
        if payload == messages.READ:
            if not self._flash.travel:
                raise BadRequestError(ErrorCode.NEVER_CALIBRATED)
            return self._flash.travel.encode()
        travel = messages.Travel.decode(payload)
        require(travel.op == messages.WRITE_OP and 0 < travel.max_rad < math.inf)
        self._flash.travel = replace(travel, op=0)
        return messages.OK

    def _fisheye(self, payload: bytes) -> bytes:
        if payload == messages.READ:
            return messages.FisheyeRecord.decode(self._lens(_VGA, op=0)).encode()
        if payload[:1] == bytes([messages.WRITE_OP]):
            return self._store_lens(_VGA, _sized(messages.FisheyeRecord.decode(payload)))
        require(self._version >= _SIZED_LENSES_SINCE)
        if payload == SizedFisheyeRecord.READ_SIZED:
            return self._lens(_VGA, op=payload[0])
        if payload[:1] == bytes([FisheyeQuery.OP]):
            query = FisheyeQuery.decode(payload)
            return self._lens((query.width, query.height), query.op)
        require(payload[:1] == bytes([SizedFisheyeRecord.WRITE_OP]))
        lens = SizedFisheyeRecord.decode(payload)
        require((size := (lens.width, lens.height)) in messages.FISHEYE_SIZES)
        off_centre = max(abs(lens.cx / lens.width - 0.5), abs(lens.cy / lens.height - 0.5))
        require(off_centre <= _LENS_CENTRE_TOLERANCE)
        return self._store_lens(size, lens)

    def _lens(self, size: Size, op: int) -> bytes:
        require(size in messages.FISHEYE_SIZES)
        require(size in self._flash.lenses, ErrorCode.NEVER_CALIBRATED)
        return replace(self._flash.lenses[size], op=op).encode()

    def _store_lens(self, size: Size, lens: SizedFisheyeRecord) -> bytes:
        require(all(map(math.isfinite, vars(lens).values())))
        self._flash.lenses[size] = lens
        return messages.OK


def _sized(record: messages.FisheyeRecord, size: Size = (0, 0)) -> SizedFisheyeRecord:
    return SizedFisheyeRecord(**vars(record), width=size[0], height=size[1])


def _record_bytes(record: Record) -> int:
    return 2 + len(record[1])


def _imu_counts(before: HandState, hand: HandState) -> list[int]:
    """Gravity, turning and the Earth's field in the TCP's axes, and then the temperature."""
    x, y, z, w = hand.pose.orientation
    inward = (-x, -y, -z, w)
    yawing, pitching = (
        100 * math.degrees(change) * SAMPLE_HZ
        for change in (hand.yaw - before.yaw, hand.pitch - before.pitch)
    )
    turning = (-yawing * math.sin(hand.pitch), pitching, yawing * math.cos(hand.pitch))
    counts = (*rotate(inward, (0, 0, 1000)), *turning, *rotate(inward, _EARTH_FIELD_COUNTS), 3150)
    return [min(max(round(count), -32767), 32767) for count in counts]
