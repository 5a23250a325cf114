"""Findings about the backpack itself, as the process that runs them sees it."""

import asyncio
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryFile

from umi_daemon.devices.discovery import SYSFS
from umi_daemon.devices.disk import Disk
from umi_daemon.devices.speaker import Speaker
from umi_daemon.doctor.encoder_checks import check_encoder_in
from umi_daemon.doctor.findings import Finding, advised, ok, problem, warning
from umi_daemon.doctor.permissions import check_permissions
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.layers import STAND_IN
from umi_daemon.model.text import LANGUAGES, Text
from umi_daemon.processes.pool import ProcessPool

PEAK_MB_S = 40  # six cameras, each with the largest frames that its USB share allows
TYPICAL_MB_S = 20
TRIAL_WRITE_BYTES = 10_000_000  # what the recorder syncs at once, at the peak rate
TRIAL_WRITES = 10
LONGEST_TRIAL_S = 5

TAKE_UNDER_WAY = warning("take", Text("under way, so disk speed, encoder and voice were not tried"))


def check_machine(config: Config) -> list[Finding]:
    """Only looks, and so may run during a take. It blocks."""
    return [check_permissions(config), *check_camera_driver(), check_disk_space(config)]


async def try_machine(
    config: Config, speaker: Speaker, pool: ProcessPool, clock: Clock, recording: Callable[[], bool]
) -> list[Finding]:
    """These load the machine, so they give way to a take, even one that begins meanwhile."""
    found = []
    if not (recording() or _lacks_disk(config)):
        found.append(await asyncio.to_thread(check_disk_speed, config.data_dir, clock, recording))
    if recording():
        return [TAKE_UNDER_WAY]
    found.append(await check_encoder_in(pool, config.export.encoder))
    return [TAKE_UNDER_WAY] if recording() else [*found, await check_voice(speaker)]


def check_camera_driver(sysfs: Path = SYSFS) -> Iterator[Finding]:
    """With `nodrop` at 0, as up to Linux 6.1 and beyond, a damaged frame shows only as a gap.

    Later kernels begin with 1, and some of them have no such parameter.
    """
    driver = sysfs / "module/uvcvideo"
    if not driver.exists():
        return
    nodrop = driver / "parameters/nodrop"
    if not nodrop.exists() or nodrop.read_text().strip() != "0":
        yield ok("camera driver", Text("delivers damaged frames, so that they are counted"))
        return
    if (driver / "initstate").exists():  # which only a loaded module has
        advice = Text("put `options uvcvideo nodrop=1` in /etc/modprobe.d/umi.conf, and reboot")
    else:
        advice = Text(
            "it is built into the kernel, so add `uvcvideo.nodrop=1` to the kernel's command "
            "line, and reboot"
        )
    seen = Text("drops damaged frames without a word, which hides a bad cable")
    yield warning("camera driver", advised(seen, advice))


def check_disk_space(config: Config) -> Finding:
    if _lacks_disk(config):
        return problem("disk space", Text("the data disk is missing; plug it in"))
    disk, limit = Disk.measure(config.data_dir), config.disk.limit_percent
    seen = Text(
        "{folder} is {used:.0f}% full, and the limit is {limit:g}%",
        folder=disk.path,
        used=disk.used_percent,
        limit=limit,
    )
    hours = disk.room_bytes(limit) / (TYPICAL_MB_S * 1e6) / 3600
    advice = Text("upload and archive episodes")
    if disk.used_percent >= limit:
        return problem("disk space", advised(seen, advice))
    if hours < 1:
        seen = Text("{seen}: under an hour of takes", seen=seen)
        return warning("disk space", advised(seen, advice))
    return ok(
        "disk space", Text("{seen}: about {hours:.1f} hours of takes", seen=seen, hours=hours)
    )


def check_disk_speed(data_dir: Path, clock: Clock, recording: Callable[[], bool]) -> Finding:
    """Writes and syncs as the recorder does."""
    block = os.urandom(TRIAL_WRITE_BYTES)  # which no file system can compress
    try:
        with TemporaryFile(dir=data_dir) as file:
            began_s = clock.now_s()
            for _ in range(TRIAL_WRITES):
                if recording():
                    return TAKE_UNDER_WAY
                file.write(block)
                file.flush()
                os.fdatasync(file.fileno())
                if (took_s := clock.now_s() - began_s) > LONGEST_TRIAL_S:
                    break
            return judge_disk_speed(file.tell() / 1e6 / max(took_s, 0.001))
    except OSError as error:
        message = Text("cannot write to {folder}: {reason}", folder=data_dir, reason=error.strerror)
        return problem("disk speed", message)


def judge_disk_speed(mb_per_s: float) -> Finding:
    message = Text("{speed:.0f} MB/s, synced; recording needs {typical} to {peak}")
    seen = message.format(speed=mb_per_s, typical=TYPICAL_MB_S, peak=PEAK_MB_S)
    if mb_per_s >= PEAK_MB_S:
        return ok("disk speed", seen)
    level = problem if mb_per_s < TYPICAL_MB_S else warning
    return level("disk speed", advised(seen, Text("use an SSD")))


async def check_voice(speaker: Speaker) -> Finding:
    """Plays a word in each language, at no volume."""
    for language in LANGUAGES:
        if trouble := (playback := await speaker.preview("1", language, volume=0)).problem:
            message = Text("{trouble} ({language}); prompts need espeak-ng and a sound card")
            return warning("voice", message.format(trouble=trouble, language=language))
    return ok("voice", Text("plays through {player}", player=playback.output))


def _lacks_disk(config: Config) -> bool:
    return config.data_dir == config.state_folder / STAND_IN
