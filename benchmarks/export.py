"""`umi export` against lerobot's own writer, and against decoding and encoding alone."""

import compileall
import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import av
import psutil
from mcap.data_stream import RecordBuilder

import umi_daemon
from benchmarks.report import Figure, Setup, main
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
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.processes.workers import usable_cores
from umi_daemon.recording.metadata import header_record
from umi_daemon.recording.reader import read_picture, read_summary

ENCODER = "libx264"
TAKE_S, QUICK_TAKE_S = 10, 2
LONGER = 5  # times
EPISODES = 50
WATCH_EVERY_S = 0.5
SECONDS = "{:.2f} s"
TIMES = "{:.2f} times"


class Run(NamedTuple):
    seconds: float
    worker_mb: float


def record(setup: Setup, durations_s: list[float], mode: str = "dual_gripper_stereo") -> list[Path]:
    config, files = {"export": {"prepare_between_takes": False}}, []
    with ProcessRig(setup.scratch / "rig", *setup.sim_options, config=config) as rig:
        rig.new_task(mode)
        for seconds in durations_s:
            rig.start_take()
            rig.let_run(seconds)
            files.append(rig.episode_file(rig.post("/recording/stop", {})))
    os.sync()
    return files


def export(source: Path, out: Path, cache_home: Path) -> Run:
    """Times the whole command, from before its interpreter starts until it has gone."""
    umi, log = Path(sys.executable).with_name("umi"), out.with_suffix(".log")
    command = [umi, "export", source, "--out", out, "--encoder", ENCODER]
    environment = os.environ | {"XDG_CACHE_HOME": str(cache_home)}
    with log.open("w") as output, ThreadPoolExecutor(1) as watcher:
        began_s = time.monotonic()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        worker_mb = watcher.submit(largest_descendant_mb, psutil.Process(process.pid))
        assert process.wait() == 0, log.read_text()
        return Run(time.monotonic() - began_s, worker_mb.result())


def largest_descendant_mb(process: psutil.Process) -> float:
    """Watches for as long as the process lives."""
    largest = 0
    while process.is_running():
        with suppress(psutil.NoSuchProcess):
            sizes = (each.memory_info().rss for each in process.children(recursive=True))
            largest = max([largest, *sizes])
        time.sleep(WATCH_EVERY_S)
    return largest / 1e6


def camera_jobs(take: Path) -> list[CameraJob]:
    """With the export's own estimates of latency, or rows would be compared with other frames."""
    (source,) = LatencyFinder().timed([EpisodeFile.read(take)])
    streams = read_streams(take, source.latencies)
    plan, alignment = plan_take(source, streams, ExportOptions())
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


def floor_s(take: Path) -> float:
    """With every core at work, and the work shared perfectly among them."""
    with ProcessPoolExecutor(usable_cores()) as pool:
        return sum(pool.map(codecs_alone_s, camera_jobs(take), repeat(take))) / usable_cores()


def ask_lerobot(take: Path, our_export: Path) -> dict:
    folder = our_export.parent
    cameras = {
        video_key(job.slot): (
            jpegs_of(job, take),
            job.spec.recipe and tactile_map(job.spec.recipe, job.spec.orientation),
        )
        for job in camera_jobs(take)
    }
    (folder / "pictures.pickle").write_bytes(pickle.dumps(cameras))
    python = Path(os.environ["UMI_JUDGES"]) / "v30/bin/python"
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "hub")}
    judge = subprocess.run(
        [python, "-P", Path(__file__).with_name("export_lerobot.py"), our_export],
        env=os.environ | offline,
        capture_output=True,
        text=True,
    )
    assert judge.returncode == 0, judge.stderr
    return json.loads(judge.stdout.splitlines()[-1])


def against_lerobot(take: Path, our_export: Path, cold_s: float) -> Iterator[Figure]:
    report = ask_lerobot(take, our_export)
    for name, key, target in (("at its best", "best", 4.5), ("at its defaults", "defaults", 14)):
        write_s = report[key]["write_s"]
        yield Figure(f"lerobot's writer {name}", write_s, SECONDS)
        yield Figure(f"Our speed against lerobot {name}", write_s / cold_s, TIMES, at_least=target)
    yield Figure("Decoding and rectifying for lerobot", report["decode_s"], SECONDS)
    for whose, key in (("ours", "ours"), ("lerobot's best", "best"), ("its defaults", "defaults")):
        yield Figure(f"Video, {whose}", report[key]["video_mb"], "{:.2f} MB")
        yield Figure(f"PSNR, {whose}", report[key]["psnr_db"], "{:.2f} dB")
        yield Figure(f"Samples read a second, {whose}", report[key]["samples_per_s"], "{:.1f}")
    ours, best = report["ours"], report["best"]
    yield Figure(
        "Our video against lerobot's best", ours["video_mb"] / best["video_mb"], TIMES, at_most=1
    )
    yield Figure(
        "Our PSNR below lerobot's best", best["psnr_db"] - ours["psnr_db"], "{:.2f} dB", at_most=0.5
    )


def header_bytes(header: EpisodeHeader) -> bytes:
    builder = RecordBuilder()
    header_record(header).write(builder)
    return builder.end()


def copy_as_another_episode(take: Path, folder: Path, cache_home: Path) -> None:
    """The copy has an id of its own, and its own copy of all that was prepared."""
    header, _ = read_summary(take)
    old, new = header_bytes(header), b""
    while len(new) != len(old):  # the checksum's digits vary in number, and nothing may move
        twin = header.model_copy(update={"id": str(uuid4())})
        new = header_bytes(twin)
    with shutil.copyfile(take, folder / f"{twin.id}.mcap").open("r+b") as file:
        file.seek(file.read(2 * len(old)).index(old))
        file.write(new)
    (prepared,) = cache_home.rglob(header.id)
    shutil.copytree(prepared, prepared.with_name(twin.id))


def prepared_s(take: Path, folder: Path, cache_home: Path) -> float:
    (episodes := folder / "episodes").mkdir()
    for _ in range(EPISODES):
        copy_as_another_episode(take, episodes, cache_home)
    os.sync()
    return export(episodes, folder / "many", cache_home).seconds


def measure(setup: Setup) -> Iterator[Figure]:
    compileall.compile_dir(umi_daemon.__path__[0], quiet=1)  # as installing it would
    folder, take_s = setup.scratch, QUICK_TAKE_S if setup.quick else TAKE_S
    take, long_take = record(setup, [take_s, LONGER * take_s])
    cold, bare_s = export(take, folder / "ours", folder / "cache"), floor_s(take)
    long = export(long_take, folder / "long", folder / "cache-long")
    warm_s = prepared_s(take, folder, folder / "cache")
    for seconds, run in ((take_s, cold), (LONGER * take_s, long)):
        against_codecs = run.seconds / (bare_s * seconds / take_s)
        yield Figure(f"Cold export of a {seconds} s take", run.seconds, SECONDS)
        yield Figure(
            f"Its time against the codecs alone, {seconds} s", against_codecs, TIMES, at_most=1.3
        )
        yield Figure(f"Memory of a worker, {seconds} s", run.worker_mb, "{:.0f} MB", at_most=400)
    yield Figure(f"Export of {EPISODES} prepared takes of {take_s} s", warm_s, SECONDS)
    share = warm_s / (long.seconds * EPISODES / LONGER)
    yield Figure("Its time against a cold export", share, "{:.1%}", at_most=0.02)
    yield from against_lerobot(take, folder / "ours", cold.seconds)


if __name__ == "__main__":
    main(measure)
