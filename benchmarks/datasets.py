"""A dataset's size, its pictures' quality, and how fast lerobot reads it, against lerobot's own."""

import io
import json
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from av import VideoFrame

from benchmarks.export import ENCODER, TIMES, ask_lerobot, camera_jobs, cold_export, save_pictures
from benchmarks.report import Figure, Setup, main
from benchmarks.takes import FULL_RIG
from tests.support.process_rig import ProcessRig
from umi_daemon.deploy.forms.form import video_key
from umi_daemon.export.video.camera_job import CameraJob
from umi_daemon.export.video.decoding import RowFrames
from umi_daemon.export.video.encoders import choose_encoder, encode
from umi_daemon.export.video.planes import planes
from umi_daemon.model.slots import CAMERA_GROUPS, DATASET_FPS

TAKE_S, QUICK_TAKE_S = 10, 2  # the footage repeats after 10 s
QUALITIES = ("standard", "compact")
NOISE_LEVELS = 3  # a standard deviation, of 255
NOISY_ROWS = 180  # whole groups of pictures at either quality
ROWS_AN_HOUR = 3600 * DATASET_FPS
DECIBELS, GIGABYTES = "{:.2f} dB", "{:.2f} GB"


def record(setup: Setup) -> dict[str, Path]:
    """A take for each quality, since that is the project's setting."""
    config, takes = {"export": {"prepare_between_takes": False}}, {}
    with ProcessRig(setup.scratch / "rig", *setup.sim_options, config=config) as rig:
        for quality in QUALITIES:
            rig.new_task(FULL_RIG, quality=quality)
            rig.start_take()
            rig.let_run(QUICK_TAKE_S if setup.quick else TAKE_S)
            takes[quality] = rig.episode_file(rig.post("/recording/stop", {}))
    return takes


def gb_an_hour(root: Path) -> float:
    """Of the videos and the rows, which are what grows with the time recorded."""
    files = [*root.glob("videos/**/*.mp4"), *root.glob("data/**/*.parquet")]
    rows = json.loads((root / "meta/info.json").read_text())["total_frames"]
    return sum(file.stat().st_size for file in files) / rows * ROWS_AN_HOUR / 1e9


def add_noise(frame: VideoFrame) -> VideoFrame:
    """To its brightness, in a copy, since one frame may serve several rows."""
    noisy = VideoFrame.from_ndarray(frame.to_ndarray().copy(), frame.format.name)
    luma = planes(noisy)[0]
    noise = cv2.randn(np.empty(luma.shape, np.int16), 0, NOISE_LEVELS)
    luma[:] = cv2.add(luma, noise, dtype=cv2.CV_8U)
    return noisy


def encoded(frames: list[VideoFrame], job: CameraJob) -> tuple[float, float]:
    """The CPU milliseconds for a frame, and the gigabytes of an hour."""
    video, began_s = io.BytesIO(), time.thread_time()
    encode(frames, video, job.spec, choose_encoder(ENCODER))
    took_ms = (time.thread_time() - began_s) * 1e3
    return took_ms / len(frames), len(video.getvalue()) / len(frames) * ROWS_AN_HOUR / 1e9


def encoding(quality: str, take: Path, jobs: list[CameraJob]) -> Iterator[Figure]:
    row_ms = noisy_gb = 0.0
    for job in jobs:
        with take.open("rb") as file:
            frames = list(RowFrames(job, file))
        row_ms += encoded(frames, job)[0]
        noisy_gb += encoded(list(map(add_noise, frames[:NOISY_ROWS])), job)[1]
    yield Figure(f"`{quality}`: CPU to encode a row", row_ms, "{:.1f} ms")
    yield Figure(f"`{quality}`: an hour's videos, with noise added", noisy_gb, GIGABYTES)


def psnr_db(squared_error: float) -> float:
    return float(10 * np.log10(255**2 / squared_error))


def overall_db(errors: dict[str, list[float]]) -> float:
    return psnr_db(np.mean(list(errors.values())))


def pictures(whose: str, errors: dict[str, list[float]]) -> Iterator[Figure]:
    """`errors` has the mean squared error of each picture, by camera."""
    yield Figure(f"{whose}: PSNR", overall_db(errors), DECIBELS)
    for kind, slots in CAMERA_GROUPS.items():
        of_kind = {key: errors[key] for key in map(video_key, slots)}
        yield Figure(f"{whose}: PSNR of the {kind} cameras", overall_db(of_kind), DECIBELS)
    worst = np.max(list(errors.values()))
    yield Figure(f"{whose}: PSNR of the worst picture", psnr_db(worst), DECIBELS)


def reading(row_s: dict[str, dict[str, float]]) -> Iterator[Figure]:
    """`row_s` has the seconds for a row, by the way of reading and then by dataset."""
    for way, seconds in row_s.items():
        yield Figure(f"Rows read a second {way}: lerobot's best", 1 / seconds["best"], "{:.1f}")
        for whose, name, least in (
            ("`standard`", "standard", 1),
            ("`--trainer lerobot`", "trainer", 2),
            ("`compact`", "compact", -np.inf),
        ):
            speed = seconds["best"] / seconds[name]
            yield Figure(f"Against that, {way}: {whose}", speed, TIMES, at_least=least)


def measure(setup: Setup) -> Iterator[Figure]:
    folder, takes = setup.scratch, record(setup)
    cold_export(takes["standard"], folder / "trainer", "--trainer", "lerobot")
    for quality, take in takes.items():
        cold_export(take, folder / quality)
        jobs = camera_jobs(take)
        save_pictures(take, jobs, folder / f"{quality}.pickle")
        yield from encoding(quality, take, jobs)
    report = ask_lerobot("datasets_lerobot", folder)
    errors, best_gb = report["errors"], gb_an_hour(folder / "best")
    yield from reading(report["row_s"])
    yield Figure("Speed of reading `standard` if no video stays open", report["reopened"], TIMES)
    yield Figure("lerobot's best: an hour", best_gb, GIGABYTES)
    yield from pictures("lerobot's best", errors["best"])
    yield Figure("`standard`: an hour", gb_an_hour(folder / "standard"), GIGABYTES)
    yield from pictures("`standard`", errors["standard"])
    below_db = overall_db(errors["best"]) - overall_db(errors["standard"])
    yield Figure("`standard`: PSNR below lerobot's best", below_db, DECIBELS, at_most=0.2)
    against = gb_an_hour(folder / "standard") / best_gb
    yield Figure("`standard`: size against lerobot's best", against, TIMES, at_most=1)
    yield Figure("`compact`: an hour", gb_an_hour(folder / "compact"), GIGABYTES, at_most=0.6)
    yield from pictures("`compact`", errors["compact"])


if __name__ == "__main__":
    main(measure)
