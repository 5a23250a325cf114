import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.virtual_rig import VirtualRig


@pytest.mark.virtual_time
async def test_an_hour_passes_at_once(clock):
    began_s = clock.now_s()
    await asyncio.sleep(3600)
    assert clock.now_s() - began_s == pytest.approx(3600)


@pytest.mark.virtual_time
async def test_time_stands_still_while_a_thread_works(clock):
    began_ns = clock.now_ns()
    await asyncio.wait_for(asyncio.to_thread(time.sleep, 0.05), 0.001)
    assert clock.now_ns() == began_ns


@pytest.mark.virtual_time
async def test_time_passes_while_a_thread_hangs_on_the_clock(clock):
    released = threading.Event()
    hanging = asyncio.create_task(asyncio.to_thread(clock.wait, released))
    await asyncio.sleep(60)
    assert not hanging.done()
    released.set()
    assert await asyncio.wait_for(hanging, 0.001)


@pytest.mark.virtual_time
async def test_jobs_that_queue_behind_a_sleeping_thread_take_their_turns(clock):
    def sleep():
        clock.sleep(10)
        return clock.now_s() - began_s

    began_s, loop = clock.now_s(), asyncio.get_running_loop()
    with ThreadPoolExecutor(1) as thread:
        woken_s = await asyncio.gather(*(loop.run_in_executor(thread, sleep) for _ in range(3)))
    assert woken_s == pytest.approx([10, 20, 30], abs=0.001)


def test_a_rig_stands_still_between_calls_and_its_run_repeats(tmp_path):
    def frames_sent(folder):
        with VirtualRig(folder) as rig:
            rig.let_run(0.5)
            now_ns = rig.clock.now_ns()
            time.sleep(0.02)
            assert rig.clock.now_ns() == now_ns
            frames = rig.sim.truth()["frames"]["left_tactile_left"]
            return [(frame["crc32"], round(frame["sent_ns"], -6)) for frame in frames]

    assert frames_sent(tmp_path / "first") == frames_sent(tmp_path / "second") != []


def test_a_rig_with_a_speed_runs_by_itself_but_no_faster(tmp_path):
    with VirtualRig(tmp_path, speed=1) as rig:
        real_s, virtual_s = time.monotonic(), rig.clock.now_s()
        rig.clock.sleep(0.3)
        assert rig.clock.now_s() - virtual_s < time.monotonic() - real_s + 0.05
