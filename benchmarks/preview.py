"""What the preview costs between takes: the daemon's CPU, and each viewer's bandwidth and rate."""

import time
from collections.abc import Iterator

import cv2
import numpy as np
import psutil

from benchmarks.report import Bench, Row, main
from benchmarks.takes import FULL_RIG, cpu_s, quiet_rig
from benchmarks.viewers import watching
from tests.support.rig import Rig
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import WRIST_SLOTS
from umi_daemon.web.preview.feeds import FPS, plan_feeds
from umi_daemon.web.preview.renderer import Renderer


def cost(rig: Rig, count: int, seconds: int) -> str:
    daemon = psutil.Process(rig.daemon.pid)
    with watching(rig.url, count) as viewers:
        began_s = cpu_s(daemon)
        time.sleep(seconds)
        share = f"{(cpu_s(daemon) - began_s) / seconds:.0%} of a core"
        if not viewers:
            return share
        slowest = min(viewers, key=lambda viewer: viewer.slowest_fps)
        return f"{share}; {slowest.megabits_per_s:.1f} Mbit/s at {slowest.slowest_fps:.1f} fps"


def large_wrist_frames(seconds: int) -> Row:
    grain = np.random.default_rng(0).normal(128, 17, (480, 640, 3)).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", grain, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()
    feeds, renderer = plan_feeds(CaptureSettings(capture_mode=FULL_RIG).cameras, {}), Renderer()
    began_s = time.process_time()
    for _ in range(seconds * FPS):
        renderer.render(feeds, dict.fromkeys(WRIST_SLOTS.values(), jpeg), [])
    share = (time.process_time() - began_s) / seconds
    return Row(f"Shrinking two wrist feeds of {len(jpeg) // 1000} KB", f"{share:.0%} of a core")


def measure(bench: Bench) -> Iterator[Row]:
    seconds = 3 if bench.quick else 10
    for headset in ("xense", "xrobotoolkit"):
        with quiet_rig(bench, headset, "--headset", headset) as rig:
            rig.new_task(FULL_RIG)
            rig.wait_until_ready()
            for count in (0, 1, 8):
                yield Row(f"{headset} headset, viewers: {count}", cost(rig, count, seconds))
    yield large_wrist_frames(seconds)


if __name__ == "__main__":
    main(measure)
