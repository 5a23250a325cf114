"""`umi export` against lerobot's fastest writer, and against decoding and encoding alone."""

import compileall
import io
import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import av
import psutil

import umi_daemon
from benchmarks.report import Figure, Setup, main
from benchmarks.takes import FULL_RIG, peak_resident_mb
from tests.support.process_rig import ProcessRig
from umi_daemon.deploy.forms.form import video_key
from umi_daemon.export.align.resample import nearest
from umi_daemon.export.align.streams import read_streams
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.planning.take import plan_take
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.export.video.camera_job import CameraJob
from umi_daemon.export.video.decoding import RowFrames, new_decoder
from umi_daemon.export.video.encoders import choose_encoder, encode
from umi_daemon.imaging.rectify import tactile_map
from umi_daemon.processes.workers import usable_cores
from umi_daemon.recording.reader import read_picture

ENCODER = "libx264"
TAKE_S, QUICK_TAKE_S = 30, 3
GRIPPERS = "dual_gripper"
FULL_EXPORT = ExportOptions()
WATCH_EVERY_S = 0.5
SECONDS = "{:.2f} s"
TIMES = "{:.2f} times"


class Run(NamedTuple):
    seconds: float
    peaks_mb: list[float]  # of the command's memory, and then of each process that it started
    size_mb: float


def record(setup: Setup, durations_s: list[float], mode: str = FULL_RIG) -> list[Path]:
    config, files = {"export": {"prepare_between_takes": False}}, []
    with ProcessRig(setup.scratch / mode, *setup.sim_options, config=config) as rig:
        rig.new_task(mode)
        for seconds in durations_s:
            rig.start_take()
            rig.let_run(seconds)
            files.append(rig.episode_file(rig.post("/recording/stop", {})))
    os.sync()
    return files


def cold_export(take: Path, out: Path, *options: str) -> Run:
    """With an empty cache, from before the command's interpreter starts until it has gone."""
    compileall.compile_dir(umi_daemon.__path__[0], quiet=1)  # as installing it would
    umi, log = Path(sys.executable).with_name("umi"), out.with_suffix(".log")
    command = [umi, "export", take, "--out", out, "--encoder", ENCODER, *options]
    environment = os.environ | {"XDG_CACHE_HOME": str(out.with_suffix(".cache"))}
    os.sync()
    with log.open("w") as output, ThreadPoolExecutor(1) as watcher:
        began_s = time.monotonic()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        peaks = watcher.submit(peaks_mb, psutil.Process(process.pid))
        assert process.wait() == 0, log.read_text()
        seconds = time.monotonic() - began_s
    return Run(seconds, peaks.result(), sum(path.stat().st_size for path in out.rglob("*")) / 1e6)


def peaks_mb(process: psutil.Process) -> list[float]:
    """Watches for as long as the process lives."""
    peaks: dict[int, float] = {}
    while process.is_running():
        with suppress(psutil.NoSuchProcess, OSError, IndexError):  # one has just ended
            for each in (process, *process.children(recursive=True)):
                peaks[each.pid] = peak_resident_mb(each.pid)
        time.sleep(WATCH_EVERY_S)
    return list(peaks.values())


def camera_jobs(take: Path, options: ExportOptions = FULL_EXPORT) -> list[CameraJob]:
    """With the export's own estimates of latency, or rows would be compared with other frames."""
    (source,) = LatencyFinder().timed([EpisodeFile.read(take)])
    streams = read_streams(take, source.latencies)
    plan, alignment = plan_take(source, streams, options)
    return [
        CameraJob(slot, spec, ENCODER, streams.cameras[slot], alignment.grid.times_ns)
        for slot, spec in plan.videos.items()
    ]


def jpegs_of(job: CameraJob, take: Path) -> list[bytes]:
    """The one that each row shows."""
    frames = job.frames[nearest(job.frames["capture_ns"], job.times_ns)]
    with take.open("rb") as file:
        return [read_picture(file, job.slot, f["offset"], f["size"], f["crc"]) for f in frames]


def codecs_alone_s(job: CameraJob, take: Path) -> float:
    """Reading, converting and rectifying are done before the clock starts."""
    with take.open("rb") as file:
        ready = list(RowFrames(job, file))
    packets = [av.Packet(jpeg) for jpeg in jpegs_of(job, take)]
    decoder, encoder = new_decoder("mjpeg"), choose_encoder(ENCODER)
    began_s = time.thread_time()
    for packet in packets:
        decoder.decode(packet)
    encode(ready, io.BytesIO(), job.spec, encoder)
    return time.thread_time() - began_s


def floor_s(take: Path, options: ExportOptions = FULL_EXPORT) -> float:
    """With every core at work, and the work shared perfectly among them."""
    jobs = camera_jobs(take, options)
    with ProcessPoolExecutor(usable_cores()) as pool:
        return sum(pool.map(codecs_alone_s, jobs, repeat(take))) / usable_cores()


def save_pictures(take: Path, jobs: list[CameraJob], path: Path) -> None:
    """For lerobot's side: each camera's JPEG for every row, and its rectification map."""
    cameras = {
        video_key(job.slot): (
            jpegs_of(job, take),
            job.spec.recipe and tactile_map(job.spec.recipe, job.spec.orientation),
        )
        for job in jobs
    }
    path.write_bytes(pickle.dumps(cameras))


def ask_lerobot(module: str, folder: Path) -> dict:
    """Runs one of our modules in the judge's interpreter, and returns the JSON that it prints."""
    python = Path(os.environ["UMI_JUDGES"]) / "v30/bin/python"
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "hub")}
    os.sync()
    judge = subprocess.run(
        [python, "-m", f"benchmarks.{module}", folder],
        cwd=Path(__file__).parents[1],
        env=os.environ | offline,
        capture_output=True,
        text=True,
    )
    assert judge.returncode == 0, judge.stderr
    return json.loads(judge.stdout.splitlines()[-1])


def measure(setup: Setup) -> Iterator[Figure]:
    folder, take_s = setup.scratch, QUICK_TAKE_S if setup.quick else TAKE_S
    (take,) = record(setup, [take_s])
    ours = cold_export(take, folder / "ours")
    raw, codecs_s = cold_export(take, folder / "raw", "--raw-tactile"), floor_s(take)
    save_pictures(take, camera_jobs(take), folder / "pictures.pickle")
    theirs = ask_lerobot("export_lerobot", folder)
    write_s, whole_s = theirs["write_s"], theirs["write_s"] + theirs["decode_s"]
    yield Figure(f"Cold export of a {take_s} s take", ours.seconds, SECONDS)
    yield Figure("lerobot's fastest writer", write_s, SECONDS)
    yield Figure("Our speed against lerobot's", write_s / ours.seconds, TIMES, at_least=3.5)
    yield Figure("The same, if it too must decode and rectify", whole_s / ours.seconds, TIMES)
    yield Figure("Our speed with `--raw-tactile`", write_s / raw.seconds, TIMES)
    yield Figure("The speed of the codecs alone against lerobot's", write_s / codecs_s, TIMES)
    yield Figure("Memory of a worker", max(ours.peaks_mb[1:]), "{:.0f} MB", at_most=400)


if __name__ == "__main__":
    main(measure)
