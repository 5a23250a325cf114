"""What the preview costs between takes: the daemon's CPU, and each viewer's bandwidth and rate."""

import time
from collections.abc import Iterator

import cv2
import numpy as np
import psutil

from benchmarks.report import Figure, Setup, main
from benchmarks.takes import FULL_RIG, cpu_s, quiet_rig
from benchmarks.viewers import watching
from tests.support.process_rig import ProcessRig
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import WRIST_SLOTS
from umi_daemon.web.preview.feeds import FPS, plan_feeds
from umi_daemon.web.preview.renderer import Renderer


def cost(rig: ProcessRig, eyes: str, count: int, seconds: int) -> Iterator[Figure]:
    daemon = psutil.Process(rig.daemon.pid)
    with watching(rig.url, count) as viewers:
        began_s = cpu_s(daemon)
        time.sleep(seconds)
        share = (cpu_s(daemon) - began_s) / seconds
        yield Figure(f"CPU with {eyes} eyes, viewers: {count}", share, "{:.0%}")
        for viewer in viewers:
            yield Figure("Each viewer's bandwidth", viewer.megabits_per_s, "{:.1f} Mbit/s")
            yield Figure("Pictures a second in its slowest feed", viewer.slowest_fps, "{:.1f}")


def large_wrist_frames(seconds: int) -> Figure:
    grain = np.random.default_rng(0).normal(128, 17, (480, 640, 3)).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", grain, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()
    feeds, renderer = plan_feeds(CaptureSettings(capture_mode=FULL_RIG).cameras, {}), Renderer()
    began_s = time.process_time()
    for _ in range(seconds * FPS):
        renderer.render(feeds, dict.fromkeys(WRIST_SLOTS.values(), jpeg), [])
    share = (time.process_time() - began_s) / seconds
    return Figure(f"CPU to shrink two wrist feeds of {len(jpeg) // 1000} KB", share, "{:.0%}")


def measure(setup: Setup) -> Iterator[Figure]:
    seconds = 3 if setup.quick else 5
    for headset, eyes in (("xense", "JPEG"), ("xrobotoolkit", "H.264")):
        with quiet_rig(setup, headset, "--headset", headset) as rig:
            rig.new_task(FULL_RIG)
            rig.wait_until_ready()
            for count in (0, 1, 8):
                yield from cost(rig, eyes, count, seconds)
    yield large_wrist_frames(seconds)


if __name__ == "__main__":
    main(measure)
