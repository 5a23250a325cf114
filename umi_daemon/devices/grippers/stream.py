"""From the records that a gripper sends to timed samples and button presses. No I/O."""

import math
from collections import deque
from collections.abc import Callable

from firmware_protocol import gripper_messages as wire
from firmware_protocol.gripper_messages import Command, KeyState
from umi_daemon.devices.clock import DeviceClock
from umi_daemon.devices.rates import RateMeter
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.samples import ButtonPress, EncoderSample, Fault, Gesture, ImuSample, Sink
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text
from umi_daemon.recording.quality.jaws import StopCheck

SILENCE_NS = 1500 * MILLISECOND_NS
WRAP_SLACK_NS = SECOND_NS  # how far a step across a wrap may exceed the host's elapsed time
SEQUENCE_WRAP = 2**16

DEBOUNCE_NS = 60 * MILLISECOND_NS  # every edge is reported this late
GESTURE_NS = 1300 * MILLISECOND_NS  # none takes longer from its first press
# Each gesture, which of the waiting presses began it, and how long ago if that one was lost.
GESTURES: dict[int, tuple[Gesture, int, int]] = {
    KeyState.CLICK: (Gesture.CLICK, 0, 600 * MILLISECOND_NS),
    KeyState.DOUBLE_CLICK: (Gesture.DOUBLE, -2, 450 * MILLISECOND_NS),
    KeyState.HOLD: (Gesture.HOLD, -1, 550 * MILLISECOND_NS),
}

SENSORS = {0: Text("IMU"), 1: Text("magnetometer"), 2: Text("encoder")}
SENSOR_FAULTS = {
    1: Text("failed to start"),
    2: Text("timed out"),
    3: Text("gave bad data"),
    4: Text("is offline"),
}


class SensorClock:
    """Unwraps one sensor's stamps and numbers. Where stamps wrap depends on the firmware."""

    def __init__(self) -> None:
        self.rate = RateMeter()
        self._clock = DeviceClock()
        self.sequence = self.device_ns = 0  # of the last sample
        self._stamp_ns: int | None = None
        self._arrival_ns = 0

    def place(self, timestamp_us: int, seq: int, arrival_ns: int) -> int | None:
        """The capture time, or None for a repeat: the gripper may send faster than it samples."""
        stamp_ns = device_ns = timestamp_us * 1000
        if self._stamp_ns is not None:
            if stamp_ns == self._stamp_ns:
                return None
            seq = self.sequence + (seq - self.sequence) % SEQUENCE_WRAP
            if step_ns := _unwrapped(stamp_ns - self._stamp_ns, arrival_ns - self._arrival_ns):
                device_ns = self.device_ns + step_ns
            else:
                self._clock = DeviceClock()
        self.rate.tick(arrival_ns)
        self.sequence, self.device_ns = seq, device_ns
        self._stamp_ns, self._arrival_ns = stamp_ns, arrival_ns
        return self._clock.to_host(device_ns, arrival_ns)


def _unwrapped(step_ns: int, elapsed_ns: int) -> int | None:
    """None after a reboot, or a silence in which a whole wrap could hide."""
    if elapsed_ns > wire.CYCLE_WRAP_NS // 2:
        return None
    if step_ns > 0:
        return step_ns
    steps = (step_ns + wrap_ns for wrap_ns in (wire.CYCLE_WRAP_NS, wire.MICROSECOND_WRAP_NS))
    return next((step for step in steps if 0 < step <= elapsed_ns + WRAP_SLACK_NS), None)


class Buttons:
    """Dates each gesture to its press. Events are never resent, so any may be missing."""

    def __init__(self, side: Side) -> None:
        self._side = side
        self._presses: deque[int] = deque(maxlen=4)

    def receive(self, state: int, arrival_ns: int) -> ButtonPress | None:
        presses = self._presses
        while presses and presses[0] < arrival_ns - GESTURE_NS:
            presses.popleft()
        if state == KeyState.PRESSED:
            presses.append(arrival_ns - DEBOUNCE_NS)
        if state not in GESTURES:
            return None
        gesture, index, usual_ns = GESTURES[state]
        known = -len(presses) <= index < len(presses)
        pressed_ns = presses[index] if known else arrival_ns - usual_ns
        if gesture is not Gesture.CLICK:
            presses.clear()
        elif known:
            presses.popleft()  # the next press may have come before this click was reported
        return ButtonPress(self._side, gesture, pressed_ns)


class GripperStream:
    def __init__(self, side: Side, sink: Sink, on_press: Callable[[ButtonPress], None]) -> None:
        self.encoder, self.imu = SensorClock(), SensorClock()
        self.sensor_faults: dict[int, str] = {}  # by sensor, until it recovers
        self.stops = StopCheck()  # since the gripper was found, or last zeroed
        self._side, self._sink, self._on_press = side, sink, on_press
        self._buttons = Buttons(side)
        self._last_good: EncoderSample | None = None

    def angle_rad(self, now_ns: int) -> float | None:
        """None unless good encoder samples are coming."""
        last = self._last_good
        return last.angle_rad if last and now_ns - last.arrival_ns < SILENCE_NS else None

    def receive(self, cmd: int, payload: bytes, arrival_ns: int) -> None:
        match cmd:
            case Command.ENCODER:
                self._receive_encoder(wire.Encoder.decode(payload), arrival_ns)
            case Command.IMU:
                self._receive_imu(wire.Imu.decode(payload), arrival_ns)
            case Command.BUTTON:
                key = wire.Button.decode(payload)
                if key.key_id == 0 and (press := self._buttons.receive(key.key_state, arrival_ns)):
                    self._on_press(press)
            case Command.SENSOR_ERROR:
                self._receive_error(wire.SensorError.decode(payload), arrival_ns)

    def _receive_encoder(self, record: wire.Encoder, arrival_ns: int) -> None:
        if (capture_ns := self.encoder.place(record.timestamp_us, record.seq, arrival_ns)) is None:
            return
        sample = EncoderSample(
            capture_ns=capture_ns,
            arrival_ns=arrival_ns,
            sequence=self.encoder.sequence,
            device_ns=self.encoder.device_ns,
            side=self._side,
            angle_rad=record.position_rad,
            velocity_rad_s=record.velocity_rad_s,
            ok=record.status == 0 and math.isfinite(record.position_rad),
        )
        if sample.ok:
            self._last_good = sample
            self.stops.add(sample.angle_rad)
        self._sink(sample)

    def _receive_imu(self, record: wire.Imu, arrival_ns: int) -> None:
        if (capture_ns := self.imu.place(record.timestamp_us, record.seq, arrival_ns)) is None:
            return
        acceleration, angular_velocity, magnetic_field, temperature_c = record.in_si_units()
        sample = ImuSample(
            capture_ns=capture_ns,
            arrival_ns=arrival_ns,
            sequence=self.imu.sequence,
            device_ns=self.imu.device_ns,
            side=self._side,
            acceleration_m_s2=acceleration,
            angular_velocity_rad_s=angular_velocity,
            magnetic_field_t=magnetic_field,
            temperature_c=temperature_c,
        )
        self._sink(sample)

    def _receive_error(self, record: wire.SensorError, arrival_ns: int) -> None:
        if record.error_code == 0:
            self.sensor_faults.pop(record.sensor_id, None)
            return
        sensor = SENSORS.get(record.sensor_id, Text("sensor {id}", id=record.sensor_id))
        fault = SENSOR_FAULTS.get(
            record.error_code, Text("reports error {code}", code=record.error_code)
        )
        detail = Text(
            "the {sensor} {fault}",
            sensor=sensor,
            fault=fault,
        )
        self.sensor_faults[record.sensor_id] = Text(
            "{fault}; unplug the gripper and plug it in again", fault=detail
        )
        self._sink(Fault.at(arrival_ns, "sensor_error", f"{self._side}_gripper", detail))
