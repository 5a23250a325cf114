import asyncio
import errno
import json
import os
import subprocess
import sys
import threading
import tracemalloc
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support import episodes
from tests.support.episodes import START_NS, make_header, make_samples
from tests.support.mcap_files import reference_messages
from tests.support.programs import need
from umi_daemon.model.episode import Discard
from umi_daemon.model.samples import CameraFrame, Fault
from umi_daemon.recording import backlog, tables
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.recorder import Recorder, partial_path
from umi_daemon.recording.repair import repair
from umi_daemon.recording.topics import topic_of
from umi_daemon.recording.writer import TopicSample

HEADER = make_header()
ROOT = Path(__file__).parents[2]
WRITTEN_WITHIN_S = 0.3

pytestmark = pytest.mark.virtual_time


def tiny(number, size, slot):
    return number.to_bytes(4) * 250


def at(seconds):
    return START_NS + round(seconds * 1e9)


def samples_of(seconds, picture=tiny, **options):
    return make_samples(HEADER, seconds, picture=picture, **options)


class Disk:
    """Passes writes on, until told to block, to be slow or to fail."""

    def __init__(self, clock):
        self._clock = clock
        self.open = threading.Event()
        self.open.set()
        self.chunk_s = 0
        self.error = None
        self.failures_left = float("inf")
        self.synced = []

    def pwrite(self, descriptor, data, offset, real=os.pwrite):
        self._clock.wait(self.open)
        if self.error and self.failures_left:
            self.failures_left -= 1
            real(descriptor, data[: len(data) // 2], offset)
            raise OSError(self.error, os.strerror(self.error))
        return real(descriptor, data[:100_000], offset)  # a write may be short

    def sync(self, descriptor):
        self.synced.append(Path(f"/proc/self/fd/{descriptor}").readlink().name)

    def sync_chunk(self, descriptor):
        self._clock.sleep(self.chunk_s)
        self.sync(descriptor)


@pytest.fixture
def disk(monkeypatch, clock):
    disk = Disk(clock)
    monkeypatch.setattr(os, "pwrite", disk.pwrite)
    monkeypatch.setattr(os, "fsync", disk.sync)
    monkeypatch.setattr(os, "fdatasync", disk.sync_chunk)
    yield disk
    disk.open.set()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "episode.mcap"


def feed(recorder, samples):
    for sample in samples:
        recorder.add(sample)


@pytest.fixture
def start(path, clock):
    async def start(samples=(), header=HEADER):
        """A recorder whose first samples are on the disk, if that takes them."""
        recorder = Recorder(path, header, clock)
        feed(recorder, samples)
        await asyncio.sleep(WRITTEN_WITHIN_S)
        return recorder

    return start


def assert_accounted_for(samples, result, path=None):
    counts = result.counts
    assert {topic: c.written + c.lost for topic, c in counts.items()} == Counter(
        map(topic_of, samples)
    )
    if path:
        topics = reference_messages(path)
        reported = Counter()
        for _, event in topics.pop("/events", []):
            reported[event.loss.topic] += event.loss.count
        assert {t: (len(topics.get(t, [])), reported[t]) for t in counts} == {
            topic: (count.written, count.lost) for topic, count in counts.items()
        }
        assert read_summary(path) == (HEADER, result)


async def test_a_take_is_saved_only_once_its_file_and_then_its_folder_are_synced(start, path, disk):
    samples = samples_of(2)
    recorder = await start(samples)
    assert list(path.parent.iterdir()) == [partial_path(path)]
    disk.synced.clear()
    result = await recorder.finish(at(2), score=0.5)
    assert disk.synced == ["episode.mcap.partial", path.parent.name]
    assert list(path.parent.iterdir()) == [path]
    assert (result.duration_s, result.score, result.discard, result.flags) == (2, 0.5, None, [])
    assert_accounted_for(samples, result, path)
    assert await recorder.finish(at(3)) == result


async def test_samples_reach_the_disk_without_waiting_for_the_stop(start, path, disk, tmp_path):
    samples = samples_of(1)
    recorder = await start(samples)
    assert_accounted_for(samples, repair(partial_path(path), tmp_path / "after_a_kill.mcap"))
    await recorder.cancel()


async def test_a_discarded_take_is_closed_properly(start, path):
    discard = Discard(reason="headset_lost", detail="cable")
    await (await start()).finish(at(0), discard)
    assert read_summary(path)[1].discard == discard
    assert reference_messages(path) == {}


async def test_the_counters_are_live_even_while_the_disk_is_not(start, path, disk):
    disk.open.clear()
    recorder = await start()
    faults = [
        episodes.corrupt("left_wrist", 0, 0.09),
        episodes.lose_tracking("left_tracker", 0.2, 0.5),
        episodes.lose_tracking("right_tracker", 1.0, 1.2),
    ]
    feed(recorder, samples_of(2, marks=[0.5, 1], faults=faults))
    recorder.add(
        Fault(capture_ns=at(2), arrival_ns=at(2), code="disconnected", stream="left_wrist")
    )
    assert recorder.counters().model_dump() == {
        "frames": 1080,
        "bytes": 1080 * 1000 - 3 * 500,
        "bad_frames": 3,
        "lost": 0,
        "disconnects": 1,
        "marks": 2,
        "out_of_view_s": pytest.approx(0.5, abs=0.03),
        "out_of_view_count": 2,
    }
    disk.open.set()
    await recorder.cancel()


async def test_cancel_leaves_no_file(start, path, disk):
    recorder = await start(samples_of(1))
    await recorder.cancel()
    assert list(path.parent.iterdir()) == []


async def test_writes_blocked_for_five_seconds_of_a_full_rig_lose_nothing(start, path, disk):
    pictures = [bytes([n]) * 30_000 for n in range(2)]
    samples = samples_of(5.5, picture=lambda number, *_: pictures[number % 2])
    assert sum(len(s.jpeg) for s in samples if isinstance(s, CameraFrame)) > 5.5 * 15e6
    disk.open.clear()
    recorder = await start()
    feed(recorder, samples)
    finishing = asyncio.create_task(recorder.finish(at(5.5)))
    await asyncio.sleep(5)
    assert not finishing.done()
    disk.open.set()
    result = await finishing
    assert (result.discard, result.flags) == (None, [])
    assert_accounted_for(samples, result)


async def test_a_longer_block_loses_counted_pictures_and_no_pose(start, path, disk, monkeypatch):
    monkeypatch.setattr(backlog, "PICTURE_LIMIT_BYTES", 1_000_000)
    samples = samples_of(3)
    blocked = [sample for sample in samples if sample.capture_ns < at(2)]
    disk.open.clear()
    recorder = await start()
    feed(recorder, blocked)
    lost = recorder.counters().lost
    monkeypatch.setattr(backlog, "PICTURE_LIMIT_BYTES", backlog.LIMIT_BYTES)
    disk.open.set()
    feed(recorder, samples[len(blocked) :])
    result = await recorder.finish(at(3))
    assert_accounted_for(samples, result, path)
    assert result.discard is None
    assert sum(count.lost for count in result.counts.values()) == lost > 500
    assert not any(count.missed for count in result.counts.values())
    dropped = {f.stream: f.spans_s for f in result.flags if f.code == "dropped_samples"}
    assert dropped.keys() == HEADER.settings.cameras.keys()
    full_s = 1_000_000 / sum(TopicSample.of(sample).size for sample in samples_of(1))
    assert dropped["left_wrist"] == [pytest.approx((full_s, 59 / 30), abs=0.04)]


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EIO])
async def test_a_failed_write_ends_the_take_with_a_whole_discarded_file(start, path, disk, error):
    samples = samples_of(2)
    recorder = await start(samples[:900])
    disk.error, disk.failures_left = error, 1
    feed(recorder, samples[900:1500])
    await asyncio.sleep(WRITTEN_WITHIN_S)
    assert os.strerror(error) in recorder.failure
    feed(recorder, samples[1500:])
    assert recorder.counters().lost == len(samples) - 900
    result = await recorder.finish(at(2))
    assert result.discard == Discard(reason="disk_failed", detail=recorder.failure)
    assert_accounted_for(samples, result, path)


async def test_a_disk_that_turns_read_only_leaves_what_was_synced_for_repair(start, path, disk):
    samples = samples_of(2)
    recorder = await start(samples[:900])
    disk.error = errno.EROFS
    feed(recorder, samples[900:])
    result = await recorder.finish(at(2))
    assert result.discard.reason == "disk_failed"
    assert_accounted_for(samples, result)
    disk.error = None
    assert_accounted_for(samples[:900], repair(partial_path(path), path))


async def test_a_take_whose_last_sync_fails_is_not_called_saved(start, path, disk, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    recorder = await start(samples_of(1))
    monkeypatch.setattr(os, "fsync", fail)
    assert (await recorder.finish(at(1))).discard.reason == "disk_failed"
    assert not path.exists()


async def test_stop_answers_while_a_write_hangs(start, path, disk, clock):
    samples = samples_of(2)
    recorder = await start(samples[:900])
    disk.open.clear()
    feed(recorder, samples[900:])
    await asyncio.sleep(19)
    assert recorder.failure is None
    await asyncio.sleep(2)
    assert "taken nothing" in recorder.failure
    asked_s = clock.now_s()
    result = await recorder.finish(at(2))
    assert clock.now_s() - asked_s == pytest.approx(8, abs=0.01)
    assert result.discard.reason == "disk_failed"
    assert sum(count.written for count in result.counts.values()) == 900
    assert_accounted_for(samples, result)
    disk.open.set()
    await recorder.released()
    assert list(path.parent.iterdir()) == [partial_path(path)]


async def test_a_disk_too_slow_to_catch_up_still_gets_its_file_closed(start, path, disk):
    samples = samples_of(5)
    recorder = await start(samples[:900])
    disk.chunk_s = 1.1
    feed(recorder, samples[900:])
    result = await recorder.finish(at(5))
    assert result.discard is None
    assert "dropped_samples" in {flag.code for flag in result.flags}
    assert_accounted_for(samples, result, path)


@pytest.mark.parametrize("name", ["episode.mcap", "episode.mcap.partial"])
async def test_an_earlier_take_is_never_overwritten(start, path, name):
    (path.parent / name).write_text("earlier")
    result = await (await start()).finish(at(1))
    assert "File exists" in result.discard.detail
    assert (path.parent / name).read_text() == "earlier"


ON_A_SMALL_DISK = """
import asyncio, sys
from pathlib import Path
from tests.support.episodes import START_NS, make_header, make_samples
from tests.support.virtual_time import VirtualLoop
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.recorder import Recorder

async def record(path):
    header = make_header()
    samples = make_samples(header, 2, picture=lambda number, *_: bytes([number]) * 15_000)
    recorder = Recorder(path, header, asyncio.get_running_loop().clock)
    for sample in samples:
        recorder.add(sample)
    result = await recorder.finish(START_NS + 2 * 10**9)
    assert sum(count.written + count.lost for count in result.counts.values()) == len(samples)
    print((read_summary(path)[1] if path.exists() else result).model_dump_json(), path.exists())

VirtualLoop().run_until_complete(record(Path(sys.argv[1], "episode.mcap")))
"""


@pytest.mark.parametrize(
    ("options", "cause", "is_closed"),
    [("size=12m", "No space left", "True"), ("ro", "Read-only file system", "False")],
)
def test_a_real_disk_that_is_full_or_read_only(tmp_path, options, cause, is_closed):
    private_mounts = [need("unshare", "util-linux"), "--map-root-user", "--mount"]
    if subprocess.run([*private_mounts, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces, to mount a small disk")
    script = 'mount -t tmpfs -o "$1" disk "$2" && exec "$3" -c "$4" "$2"'
    arguments = [options, tmp_path, sys.executable, ON_A_SMALL_DISK]
    output = subprocess.check_output(
        [*private_mounts, "sh", "-c", script, "sh", *arguments], cwd=ROOT, text=True
    )
    result, closed = output.rsplit(maxsplit=1)
    assert cause in json.loads(result)["discard"]["detail"]
    assert closed == is_closed


async def test_a_take_six_times_as_long_needs_no_more_memory(start, disk, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_BYTES", 16 << 10)  # so that the short take fills them too
    header = make_header("robot")
    second = make_samples(header, 1, picture=tiny)
    recorder, held = await start(header=header), {}
    tracemalloc.start()
    for n in range(1, 61):
        shift = n * 10**9
        for s in second:
            recorder.add(
                replace(s, capture_ns=s.capture_ns + shift, arrival_ns=s.arrival_ns + shift)
            )
        if n % 10 == 0:
            await asyncio.sleep(1)
            disk.synced.clear()
            held[n] = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    await recorder.cancel()
    assert held[60] - held[10] < 55_000


def test_recording_loads_no_decoder():
    check = "import sys, umi_daemon.recording.recorder; sys.exit('cv2' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
