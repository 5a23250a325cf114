import random

from umi_daemon.devices.robot import Robot, Vector

MS = 1_000_000
EPOCH_NS = 1_700_000_000_000 * MS


def test_neither_batching_nor_a_slow_network_moves_a_capture_time():
    samples, chance = [], random.Random(1)
    robot = Robot(samples.append)
    for sent_ms in range(25, 5000, 25):
        batch = [
            Vector(
                stream="qpos", values=[1], stamp_ns=EPOCH_NS + ms * MS, age_ns=(sent_ms - ms) * MS
            )
            for ms in range(sent_ms - 25, sent_ms)
        ]
        robot.receive(batch, (sent_ms + 1 + chance.randrange(20)) * MS)
    errors_ns = {sample.capture_ns - ms * MS for ms, sample in enumerate(samples) if ms > 2000}
    assert errors_ns == {MS}  # the network's least delay


def test_stamps_that_fall_behind_real_time_count_as_silence():
    robot = Robot(lambda sample: None)
    for ms in range(0, 4000, 10):
        robot.receive(
            [Vector(stream="qpos", values=[1], stamp_ns=EPOCH_NS + ms * MS // 2)], ms * MS
        )
    status = robot.status(4000 * MS)["qpos"]
    assert (round(status.hz, -1), status.width, status.silent_s > 1) == (100, 1, True)


def test_a_program_that_starts_after_a_silence_gets_a_clock_of_its_own():
    samples = []
    robot = Robot(samples.append)
    for stamp_ms, arrival_ms in [(1, 1000), (11, 1010), (500, 60_000)]:
        robot.receive([Vector(stream="eef", values=[], stamp_ns=stamp_ms * MS)], arrival_ms * MS)
    assert samples[-1].capture_ns == 60_000 * MS
