import math

import pytest

from firmware_protocol import gripper_messages as wire
from firmware_protocol.gripper_messages import Command
from umi_daemon.devices.grippers.stream import Buttons, GripperStream, SensorClock
from umi_daemon.model.slots import Side

MS, S = 10**6, 10**9


@pytest.mark.parametrize("wrap_ns", [wire.CYCLE_WRAP_NS, wire.MICROSECOND_WRAP_NS])
@pytest.mark.parametrize("batch_ms", [10, 200])
def test_stamps_and_numbers_run_on_across_their_wraps(wrap_ns, batch_ms):
    clock = SensorClock()
    for n in range(4000):
        true_ns, stamp_ns = S + n * 10 * MS, (wrap_ns - 3 * S + n * 10 * MS) % wrap_ns
        arrival_ns = true_ns + -true_ns % (batch_ms * MS)
        capture_ns = clock.place(stamp_ns // 1000, (65_000 + n) % 2**16, arrival_ns)
        assert capture_ns == pytest.approx(true_ns, abs=10_000)
        assert clock.sequence == 65_000 + n


@pytest.mark.parametrize(("stamp_us", "after_ns"), [(1000, 2 * S), (5_820_131, 18 * S)])
def test_a_reboot_or_a_silence_longer_than_a_wrap_starts_the_clock_afresh(stamp_us, after_ns):
    clock = SensorClock()
    clock.place(5_000_000, 0, S)
    assert clock.place(stamp_us, 1, S + after_ns) == S + after_ns


def test_a_repeated_sample_is_dropped():
    clock = SensorClock()
    assert clock.place(5, 0, S) and clock.place(5, 1, 2 * S) is None


@pytest.mark.parametrize(
    ("states_by_ms", "gestures"),
    [
        ({60: 0, 560: 1}, [("click", 0)]),
        ({60: 0, 900: 1}, [("click", 0)]),
        ({60: 0, 260: 0, 360: 2}, [("double", 0)]),
        ({60: 0, 550: 3, 3000: 4}, [("hold", 0)]),
        ({60: 0, 360: 0, 560: 1, 850: 3, 900: 4}, [("click", 0), ("hold", 300)]),
        ({60: 0, 510: 0, 560: 1, 1100: 1}, [("click", 0), ("click", 450)]),
        ({60: 0, 260: 0, 360: 2, 460: 0, 960: 1}, [("double", 0), ("click", 400)]),
        pytest.param({600: 1}, [("click", 0)], id="the press was lost"),
        pytest.param({60: 0, 5060: 0, 5560: 1}, [("click", 5000)], id="a click was lost"),
        pytest.param({60: 0, 700: 4, 800: 9}, [], id="a hold was lost"),
    ],
)
def test_each_gesture_is_dated_to_its_own_press(states_by_ms, gestures):
    buttons = Buttons(Side.LEFT)
    presses = [buttons.receive(state, at_ms * MS) for at_ms, state in states_by_ms.items()]
    assert [(press.gesture, press.pressed_ns / MS) for press in presses if press] == gestures


@pytest.mark.parametrize(("angle_rad", "status"), [(0.5, 1), (math.nan, 0)])
def test_a_bad_encoder_sample_is_passed_on_as_bad_and_gives_no_angle(angle_rad, status):
    stream = GripperStream(Side.LEFT, (samples := []).append, None)
    stream.receive(Command.ENCODER, wire.Encoder(1, angle_rad, 0, status, 0).encode(), S)
    assert [sample.ok for sample in samples] == [False]
    assert stream.angle_rad(S) is None


def test_a_sensor_error_stands_until_the_sensor_recovers():
    stream = GripperStream(Side.LEFT, (samples := []).append, None)
    stream.receive(Command.SENSOR_ERROR, wire.SensorError(2, 4, 1, 0).encode(), S)
    assert [fault.detail for fault in samples] == ["the encoder is offline"]
    assert stream.sensor_faults
    stream.receive(Command.SENSOR_ERROR, wire.SensorError(2, 0, 1, 0).encode(), S)
    assert not stream.sensor_faults
