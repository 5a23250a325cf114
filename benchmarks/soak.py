"""Many short takes with random faults and viewers, in search of leaks and unaccounted frames."""

import argparse
import asyncio
import random
import statistics
import sys
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import aiohttp
import psutil

from benchmarks.report import Figure, print_table
from tests.support.process_rig import ProcessRig
from tests.support.waiting import wait_for
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.episode import FlagCode, StreamCount
from umi_daemon.processes.workers import usable_cores
from umi_daemon.recording.reader import EpisodeReader
from umi_daemon.recording.topics import camera_topic
from umi_daemon.sim.faults import TARGETS, FaultName

FAULTY_SHARE = 0.6
TAKE_S = (0.8, 1.6)
LIMIT_S_PER_TAKE = 4.5  # twice what one needs
SEATS = 3  # for viewers, each of whom stays a moment
STAY_S = (0.05, 3.0)
KEPT_EPISODES = 5
EDGE_NS = SECOND_NS // 4  # a frame sent this near a start or stop may arrive beyond it
# Some faults that end a take need 3 s of silence, which is longer than the others last.
OUTLAST_SHARE = 0.1
OUTLAST_S = 3.5


class Footprint(NamedTuple):
    memory_mb: float
    descriptors: int
    threads: int
    processes: int


# Pools of threads and connections fill slowly, and a child comes and goes with its workers.
ALLOWED_GROWTH = Footprint(memory_mb=20, descriptors=4, threads=3, processes=4 + usable_cores())


def footprint(daemon: psutil.Process) -> Footprint:
    memory_mb, children = daemon.memory_info().rss / 1e6, daemon.children(recursive=True)
    return Footprint(memory_mb, daemon.num_fds(), daemon.num_threads(), len(children))


async def come_and_go(url: str, dice: random.Random, tally: Counter[str]) -> None:
    """One viewer after another. Half of them vanish without closing."""
    while True:
        await asyncio.sleep(dice.uniform(*STAY_S))
        async with aiohttp.ClientSession() as session:
            live = await session.ws_connect(f"{url}/api/v1/live")
            preview = await session.ws_connect(f"{url}/api/v1/preview")
            await live.receive()
            until_s = time.monotonic() + dice.uniform(*STAY_S)
            while time.monotonic() < until_s:
                await preview.send_str("")
                await preview.receive_bytes()
            await preview.send_str("")
            if dice.random() < 0.5:
                await asyncio.gather(live.close(), preview.close())
        tally["viewers"] += 1


@contextmanager
def random_fault(rig: ProcessRig, dice: random.Random) -> Iterator[FaultName | None]:
    if dice.random() > FAULTY_SHARE:
        yield None
        return
    # Unplugging has the most targets and the most to clean up.
    fault = FaultName.UNPLUG if dice.random() < 0.3 else dice.choice(list(FaultName))
    target = dice.choice(TARGETS[fault] or (None,))
    rig.sim.fault(fault, target)
    yield fault
    rig.sim.fault(fault, target, on=False)


def record(rig: ProcessRig, dice: random.Random, tally: Counter[str]) -> dict:
    def start() -> dict | None:
        answer = rig.request("POST", "/recording/start", {})
        assert answer.status in (200, 409), answer
        return answer.json if answer.status == 200 else None

    rig.wait_until_ready()
    episode_id = wait_for(start)["episode_id"]
    half_s, outlast = dice.uniform(*TAKE_S) / 2, dice.random() < OUTLAST_SHARE
    time.sleep(half_s)
    with random_fault(rig, dice) as fault:
        tally["faults"] += bool(fault)
        time.sleep(OUTLAST_S if fault and outlast else half_s * 0.7)
    time.sleep(half_s * 0.3)
    answer = rig.request("POST", "/recording/stop", {})
    assert answer.status in (200, 409), answer  # a fault may have ended it
    rig.wait_for_state("standby")
    return rig.get(f"/episodes/{episode_id}")


def audit(rig: ProcessRig, episode: dict) -> Counter[str]:
    """Each frame sent during the take is in its file, byte for byte, or the file owns up to it."""
    tally: Counter[str] = Counter()
    with EpisodeReader.open(rig.episode_file(episode)) as reader:
        began_ns = reader.header.started_monotonic_ns
        ended_ns = began_ns + round(reader.result.duration_s * SECOND_NS)
        truth = rig.sim.truth(began_ns - 3 * SECOND_NS)["frames"]
        for slot in reader.header.settings.cameras:
            sent = {frame["number"]: frame["crc32"] for frame in truth[slot]}
            due = {
                frame["number"]
                for frame in truth[slot]
                if began_ns + EDGE_NS < frame["sent_ns"] < ended_ns - EDGE_NS
            }
            written = read_checksums(reader, slot)
            absent = due - {number for number, _ in written}
            books = reader.result.counts.get(camera_topic(slot), StreamCount())
            admitted = books.lost + books.missed + len(flagged(reader, slot, truth[slot]) & absent)
            wrong = len(written) - len(set(written) & sent.items())
            unaccounted = wrong + max(0, len(absent) - admitted)
            if unaccounted:
                print(f"Take {episode['number']}, {slot}: {wrong} wrong, {len(absent)} absent")
            tally.update(frames=len(written), absent=len(absent), unaccounted=unaccounted)
    return tally


def read_checksums(reader: EpisodeReader, slot: str) -> list[tuple[int, int]]:
    """Each frame's number, and the CRC of the bytes that are really in the file."""
    frames, checksums = reader.frames(slot), []
    for number, offset, size in zip(frames.sequence, frames.offset, frames.size, strict=True):
        reader.file.seek(offset)
        checksums.append((int(number), zlib.crc32(reader.file.read(size))))
    return checksums


def flagged(reader: EpisodeReader, slot: str, sent: list[dict]) -> set[int]:
    """The frames sent during a gap that the take is flagged for."""
    gaps_s = [
        span
        for flag in reader.result.flags
        if flag.stream == slot and flag.code is FlagCode.CAMERA_GAP
        for span in flag.spans_s
    ]
    began_ns = reader.header.started_monotonic_ns
    return {
        frame["number"]
        for frame in sent
        for start_s, end_s in gaps_s
        if start_s <= (frame["true_ns"] - began_ns) / SECOND_NS <= end_s
    }


def run_takes(
    rig: ProcessRig, takes: int, dice: random.Random, tally: Counter[str]
) -> list[Footprint]:
    daemon, footprints, kept = psutil.Process(rig.daemon.pid), [], []
    give_up_s = time.monotonic() + takes * LIMIT_S_PER_TAKE
    while len(footprints) < takes and time.monotonic() < give_up_s:
        episode = record(rig, dice, tally)
        tally.update(audit(rig, episode), discarded=bool(episode["discard"]))
        kept.append(episode["id"])
        if len(kept) > KEPT_EPISODES:
            item = rig.call("DELETE", f"/episodes/{kept.pop(0)}")
            rig.call("DELETE", f"/trash/{item['id']}")
        footprints.append(footprint(daemon))
    return footprints


def leaks(footprints: list[Footprint]) -> Iterator[Figure]:
    """The second quarter of the takes against the last. The first warms the daemon up."""
    quarter = max(1, len(footprints) // 4)
    for name, allowed, values in zip(
        ("memory in MB", "descriptors", "threads", "child processes"),
        ALLOWED_GROWTH,
        zip(*footprints, strict=True),
        strict=True,
    ):
        early = statistics.median(values[quarter : 2 * quarter] or values)
        late = statistics.median(values[-quarter:])
        yield Figure(f"Growth: {name}", late - early, at_most=allowed)


async def soak(rig: ProcessRig, takes: int, seed: int) -> list[Figure]:
    tally: Counter[str] = Counter()
    rig.new_task("dual_gripper_stereo")
    async with asyncio.TaskGroup() as tasks:
        seats = [
            tasks.create_task(come_and_go(rig.url, random.Random(f"{seed} {seat}"), tally))
            for seat in range(SEATS)
        ]
        footprints = await asyncio.to_thread(run_takes, rig, takes, random.Random(seed), tally)
        for seat in seats:
            seat.cancel()
    return [
        Figure("Takes", len(footprints), at_least=takes),
        Figure("Takes with a fault", tally["faults"]),
        Figure("Takes discarded", tally["discarded"]),
        Figure("Viewers who came and went", tally["viewers"]),
        Figure("Frames compared with what was sent", tally["frames"]),
        Figure("Frames sent and not recorded", tally["absent"]),
        Figure("Frames unaccounted for", tally["unaccounted"], at_most=0),
        *leaks(footprints),
        Figure("Tracebacks in the log", rig.log_file.read_text().count("Traceback"), at_most=0),
        Figure("Exit status", abs(rig.stop_daemon()), at_most=0),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--takes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with TemporaryDirectory(prefix="umi-soak-") as scratch, ProcessRig(Path(scratch)) as rig:
        rows = asyncio.run(soak(rig, options.takes, options.seed))
    sys.exit(0 if print_table(rows) else 1)


if __name__ == "__main__":
    main()
