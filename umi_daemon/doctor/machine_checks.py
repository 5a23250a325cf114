"""Findings about the backpack itself. These checks block, and some take seconds."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from umi_daemon.devices.discovery import gripper_ports, usb_cameras
from umi_daemon.devices.disk import Disk
from umi_daemon.devices.speaker import Speaker
from umi_daemon.doctor.findings import Finding, ok, problem, warning
from umi_daemon.export.video.encoders import choose_encoder
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.errors import UmiError
from umi_daemon.model.text import LANGUAGES, Language

PEAK_MB_S = 40  # six cameras, each with the largest frames that its USB share allows
TYPICAL_MB_S = 20
TRIAL_WRITE_BYTES = 10_000_000  # what the recorder syncs at once, at the peak rate
TRIAL_WRITES = 10


def check_machine(config: Config, recording: bool, clock: Clock) -> Iterator[Finding]:
    yield check_permissions(config)
    yield check_disk_space(config)
    if recording:
        yield warning("take", "under way, so disk speed, encoder and voice were not tried")
    else:
        yield check_disk_speed(config.data_dir, clock)
        yield check_encoder(config)
        yield from check_voice(config)


def check_permissions(config: Config) -> Finding:
    groups = dict.fromkeys(config.grippers.ports or gripper_ports(), "dialout")
    groups |= {camera.node: "video" for camera in usb_cameras()}
    groups |= {camera.device: "video" for camera in config.cameras.values() if camera.device}
    present = [node for node in groups if node.exists()]
    if closed := [node for node in present if not os.access(node, os.R_OK | os.W_OK)]:
        needed = " and ".join(sorted({groups[node] for node in closed}))
        nodes = ", ".join(map(str, closed))
        return problem("permissions", f"cannot open {nodes}; add this user to {needed}")
    return ok("permissions", f"all {len(present)} device nodes can be opened")


def check_disk_space(config: Config) -> Finding:
    disk, limit = Disk.measure(config.data_dir), config.disk.limit_percent
    seen = f"{disk.path} is {disk.used_percent:.0f}% full, and the limit is {limit:g}%"
    hours = disk.room_bytes(limit) / (TYPICAL_MB_S * 1e6) / 3600
    if disk.used_percent >= limit:
        return problem("disk space", f"{seen}; upload and archive episodes")
    if hours < 1:
        return warning("disk space", f"{seen}: under an hour of takes; upload and archive episodes")
    return ok("disk space", f"{seen}: about {hours:.1f} hours of takes")


def check_disk_speed(data_dir: Path, clock: Clock) -> Finding:
    """Writes and syncs as the recorder does."""
    block = os.urandom(TRIAL_WRITE_BYTES)  # which no file system can compress
    try:
        with TemporaryFile(dir=data_dir) as file:
            began_s = clock.now_s()
            for _ in range(TRIAL_WRITES):
                file.write(block)
                file.flush()
                os.fdatasync(file.fileno())
            return judge_disk_speed(file.tell() / 1e6 / (clock.now_s() - began_s))
    except OSError as error:
        return problem("disk speed", f"cannot write to {data_dir}: {error.strerror}")


def judge_disk_speed(mb_per_s: float) -> Finding:
    seen = f"{mb_per_s:.0f} MB/s, synced; recording needs {TYPICAL_MB_S} to {PEAK_MB_S}"
    if mb_per_s >= PEAK_MB_S:
        return ok("disk speed", seen)
    return (problem if mb_per_s < TYPICAL_MB_S else warning)("disk speed", f"{seen}; use an SSD")


def check_encoder(config: Config) -> Finding:
    try:
        return ok("encoder", choose_encoder(config.export.encoder).name)
    except UmiError as error:
        return problem("encoder", f"{error}; change export.encoder")


def check_voice(config: Config) -> Iterator[Finding]:
    """Plays a word in each language, at no volume."""

    async def try_voice(language: Language, cache: Path) -> str:
        speaker = Speaker(config.voice, cache)
        async with asyncio.TaskGroup() as tasks:
            speaking = tasks.create_task(speaker.run())
            playback = await speaker.preview("1", language, volume=0)
            speaking.cancel()
        return playback.problem

    with TemporaryDirectory() as cache:
        for language in LANGUAGES:
            subject = f"voice ({language})"
            if trouble := asyncio.run(try_voice(language, Path(cache))):
                yield warning(subject, f"{trouble}; prompts need espeak-ng and voice.player")
            else:
                yield ok(subject, f"plays through {config.voice.player[0]}")
