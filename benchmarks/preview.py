"""What the daemon costs between takes with viewers, and the most memory it needs."""

import time
from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks.report import Figure, Setup, main
from benchmarks.takes import FULL_RIG, cpu_share, peak_resident_mb, quiet_rig
from benchmarks.viewers import watching
from tests.support.process_rig import ProcessRig
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import WRIST_SLOTS
from umi_daemon.web.preview.feeds import FPS, plan_feeds
from umi_daemon.web.preview.renderer import Renderer

VIEWERS = 3


def cost(rig: ProcessRig, eyes: str, count: int, seconds: int) -> Iterator[Figure]:
    with watching(rig.url, count) as viewers:
        yield Figure(f"CPU with {eyes} eyes, viewers: {count}", cpu_share(rig, seconds), "{:.1%}")
        for viewer in viewers:
            yield Figure("Each viewer's bandwidth", viewer.megabits_per_s, "{:.1f} Mbit/s")
            yield Figure("Pictures a second in its slowest feed", viewer.slowest_fps, "{:.1f}")


def peak_memory(rig: ProcessRig, eyes: str, seconds: int) -> Figure:
    """The most since its start, with a watched take before and after each kind of work on one."""
    usb = {"name": "usb", "kind": "folder", "mount_point": "/", "folder": f"{rig.folder}/usb"[1:]}
    rig.call("PUT", "/destinations/usb", usb)
    task = f"/tasks/{rig.task_id}"
    with watching(rig.url, VIEWERS):
        episode = rig.record(2)
        rig.get(f"/episodes/{episode['id']}/timeline")
        assert rig.request("GET", f"/episodes/{episode['id']}/videos/left_wrist").status == 200
        rig.get(f"{task}/overview")
        for route, order in (("exports", {}), ("uploads", {"destination": "usb", "raw": True})):
            job = rig.wait_for_job(rig.post(f"{task}/{route}", order)["id"])
            assert job["state"] == "done", job
        rig.record(seconds)
    peak_mb = peak_resident_mb(rig.daemon.pid)
    return Figure(f"Peak memory, {eyes} eyes", peak_mb, "{:.0f} MB", at_most=200)


def large_wrist_frames(seconds: int) -> Figure:
    grain = np.random.default_rng(0).normal(128, 17, (480, 640, 3)).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", grain, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()
    feeds, renderer = plan_feeds(CaptureSettings(capture_mode=FULL_RIG).cameras, {}), Renderer()
    began_s = time.process_time()
    for _ in range(seconds * FPS):
        renderer.render(feeds, dict.fromkeys(WRIST_SLOTS.values(), jpeg), [])
    share = (time.process_time() - began_s) / seconds
    return Figure(f"CPU to shrink two wrist feeds of {len(jpeg) // 1000} KB", share, "{:.1%}")


def measure(setup: Setup) -> Iterator[Figure]:
    seconds = 3 if setup.quick else 5
    for headset, eyes in (("xense", "JPEG"), ("xrobotoolkit", "H.264")):
        with quiet_rig(setup, headset, "--headset", headset) as rig:
            rig.new_task(FULL_RIG)
            rig.wait_until_ready()
            for count in (1, 8):
                yield from cost(rig, eyes, count, seconds)
            yield peak_memory(rig, eyes, seconds)
    yield large_wrist_frames(seconds)


if __name__ == "__main__":
    main(measure)
