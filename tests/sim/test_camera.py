from collections import OrderedDict
from itertools import pairwise

import numpy as np
import pytest

from umi_daemon.imaging.jpeg import find_defect
from umi_daemon.model.base import MILLISECOND_NS as MS
from umi_daemon.model.base import SECOND_NS as S
from umi_daemon.model.clock import Clock
from umi_daemon.sim.camera import Camera
from umi_daemon.sim.faults import FaultName
from umi_daemon.sim.h264 import EyePairs
from umi_daemon.sim.options import Options
from umi_daemon.sim.pictures import decoded
from umi_daemon.sim.readback import read_frame_number
from umi_daemon.sim.truth import REMEMBERED_NS, Truth
from umi_daemon.sim.world import World

TACTILE = "left_tactile_right"


def film(world, slot, seconds=1.0):
    camera, exposures = Camera(slot, world, None, 100 * S), []
    camera.receivers.add(exposures.append)
    camera.advance(int((100 + seconds) * S))
    return exposures


def broken(fault):
    return film(World(Options(), Clock(), faults={(fault, TACTILE)}), TACTILE)


@pytest.mark.parametrize(("slot", "factor", "fps"), [(TACTILE, 1, 120), ("head_left", 4, 120)])
def test_frames_are_evenly_stamped_and_unique(slot, factor, fps):
    exposures = film(World(Options(rate_factor=factor), Clock()), slot)
    assert len({exposure.jpeg for exposure in exposures}) == len(exposures) >= fps - 4
    assert np.diff([exposure.stamped_ns for exposure in exposures]) == pytest.approx(S / fps, abs=1)


def test_a_camera_with_latency_stamps_late_what_it_saw_on_time():
    world = World(Options(latencies_ns={"left_wrist": 40 * MS}), Clock())
    world.motion.flash(100 * S + 150 * MS)
    exposures = film(world, "left_wrist", 0.5)
    true_ns = [frame["true_ns"] for frame in world.truth.since(0)["frames"]["left_wrist"]]
    assert [exposure.stamped_ns - 40 * MS for exposure in exposures] == true_ns
    white = [decoded(exposure.jpeg).mean() > 240 for exposure in exposures]
    assert white == [150 * MS <= t - 100 * S < 350 * MS for t in true_ns]


def test_a_camera_that_is_behind_repeats_its_drawing_but_numbers_every_frame(monkeypatch):
    monkeypatch.setattr("umi_daemon.sim.camera._drawings", OrderedDict())
    exposures = film(World(Options(), Clock(), behind=True), "left_wrist", 0.3)
    images = [decoded(exposure.jpeg) for exposure in exposures]
    assert [read_frame_number(image, "left_wrist") for image in images] == list(
        range(len(exposures))
    )
    assert all((a[100:] == b[100:]).all() for a, b in pairwise(images))


def test_each_camera_fault_does_what_it_says():
    assert broken(FaultName.STALL) == broken(FaultName.UNPLUG) == []
    slow = broken(FaultName.HALF_RATE)
    assert [exposure.number for exposure in slow] == list(range(len(slow)))
    assert np.diff([exposure.stamped_ns for exposure in slow]) == pytest.approx(S / 60, abs=1)
    assert len({exposure.jpeg for exposure in broken(FaultName.FROZEN)}) == 1
    cut = [
        find_defect(exposure.jpeg, (640, 480)) is not None for exposure in broken(FaultName.CORRUPT)
    ]
    assert cut[:10] == [True, False, False, False, False] * 2
    assert read_frame_number(decoded(broken(FaultName.BLUR)[0].jpeg), TACTILE) is None


def test_the_truth_forgets_what_is_old():
    truth = Truth()
    for second in range(3600):
        truth.note("openings", "left", second * S, 0.5)
    assert len(truth.since(0)["openings"]["left"]) == REMEMBERED_NS // S + 1


def test_the_eyes_in_one_picture_are_of_one_instant_although_one_began_late():
    world = World(Options(), Clock())
    left, right = (film(world, slot, seconds=0.25) for slot in ("head_left", "head_right"))
    pairs = EyePairs(["head_left", "head_right"])
    delivered = [*left[1:4], right[0], right[1], right[3], right[4], left[4]]
    joined = [pair for exposure in delivered if (pair := pairs.completed_by(exposure))]
    assert joined == [[left[n], right[n]] for n in (1, 3, 4)]
