"""Records one take, without ever making the event loop wait for the disk.

- Every sample that is added ends up either written and synced, or counted as lost.
- Only the writer thread touches the disk, so `finish` can answer even while a write hangs.
- The file is `<path>.partial` until it is whole and synced. One that could not be closed keeps
  that name, for `repair`.
"""

import asyncio
import logging
import threading
from collections import defaultdict
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from umi_daemon.model.base import SECOND_NS, Model
from umi_daemon.model.clock import Clock
from umi_daemon.model.episode import (
    Discard,
    DiscardReason,
    EpisodeHeader,
    EpisodeResult,
    Limit,
    Review,
    Sidecar,
    sidecar_path,
)
from umi_daemon.model.files import sync, write_json
from umi_daemon.model.samples import CameraFrame, Fault, Mark, PoseSample, Sample
from umi_daemon.model.slots import TRACKERS
from umi_daemon.recording.backlog import Backlog
from umi_daemon.recording.quality.assessment import Assessment
from umi_daemon.recording.quality.tracking import TrackingCheck
from umi_daemon.recording.topics import EVENTS_TOPIC, Loss
from umi_daemon.recording.writer import EpisodeWriter, TopicSample, in_chunks

SYNC_INTERVAL_S = 0.25
STALL_LIMIT_S = 20  # a disk that takes nothing for this long has failed
DRAIN_LIMIT_S = 6.5  # after the stop, what is still waiting by then is given up, to close the file
FINISH_LIMIT_S = 8  # and by then `finish` answers, whatever the disk does

log = logging.getLogger(__name__)


class Counters(Model):
    """The take so far. `frames` and `bytes` are what the cameras delivered."""

    frames: int = 0
    bytes: int = 0
    bad_frames: int = 0
    lost: int = 0
    disconnects: int = 0
    marks: int = 0
    out_of_view_s: float = 0
    out_of_view_count: int = 0


@dataclass(frozen=True, slots=True)
class _Stop:
    stopped_ns: int
    discard: Discard | None
    score: float | None
    stopped_by: Limit | None
    review: Review | None
    drain_until_s: float


def partial_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


class Recorder:
    def __init__(self, path: Path, header: EpisodeHeader, clock: Clock) -> None:
        self._clock = clock
        self._path = path
        self._header = header
        self._started_ns = header.started_monotonic_ns
        self._backlog = Backlog()
        self._received: defaultdict[str, int] = defaultdict(int)  # by topic
        self._lost_before = 0  # on their way to the recorder
        self._counts: defaultdict[str, int] = defaultdict(int)  # by field of `Counters`
        self._tracking = TrackingCheck(tuple(TRACKERS.values()))
        self._stop: _Stop | None = None
        self._result: EpisodeResult | None = None
        self._cancelled = False
        self._stopping = threading.Event()
        self._woken = threading.Event()
        self._failure: str | None = None
        self._progress_s = self._clock.now_s()
        # The thread's, until `finish` gives up on it. The lock is never held across I/O.
        self._assessment = Assessment(header)
        self._abandoned = False
        self._has_file = False
        self._lock = threading.Lock()
        self._saved: Future[EpisodeResult | None] = Future()
        self._saved.set_running_or_notify_cancel()
        threading.Thread(target=self._run, name="recorder", daemon=True).start()

    @property
    def failure(self) -> str | None:
        """Why writing cannot go on. The caller should then finish the take."""
        if not self._stopping.is_set() and self._clock.now_s() - self._progress_s > STALL_LIMIT_S:
            return self._failure or f"the disk has taken nothing for {STALL_LIMIT_S} s"
        return self._failure

    @property
    def topics(self) -> set[str]:
        """Those that have had a sample."""
        return set(self._received)

    def add(self, sample: Sample) -> None:
        if self._stopping.is_set():
            return
        item = TopicSample.of(sample)
        if item.topic == EVENTS_TOPIC:
            self._count_event(sample)
        else:
            self._received[item.topic] += 1
        if item.picture is not None:
            self._counts["frames"] += 1
            self._counts["bytes"] += len(item.picture)
            if type(sample) is CameraFrame and sample.defect:
                self._counts["bad_frames"] += 1
        elif type(sample) is PoseSample:
            self._tracking.add(sample, sample.capture_ns - self._started_ns)
        if self._failure is None:
            self._backlog.put(item)

    def flush(self) -> None:
        """Has the next chunk written now."""
        self._woken.set()

    def counters(self) -> Counters:
        unwritten = sum(self._received.values()) - self._assessment.written
        return Counters(
            lost=unwritten if self._failure else self._lost_before + self._backlog.refused,
            out_of_view_s=self._tracking.lost.total_ns / SECOND_NS,
            out_of_view_count=self._tracking.lost.count,
            **self._counts,
        )

    async def finish(
        self,
        stopped_ns: int,
        discard: Discard | None = None,
        score: float | None = None,
        stopped_by: Limit | None = None,
        review: Review | None = None,
    ) -> EpisodeResult:
        """Unless the result says that the disk failed, the file and its name are on the disk."""
        if self._stop is None:
            self._backlog.put_open_losses()
            drain_until_s = self._clock.now_s() + DRAIN_LIMIT_S
            self._stop = _Stop(stopped_ns, discard, score, stopped_by, review, drain_until_s)
        saved = await self._end_thread()
        self._result = self._result or saved or self._abandon(self._stop)
        return self._result

    async def released(self) -> None:
        """Waits until the file is left alone, which a write that hangs puts off beyond `finish`."""
        if self._has_file:
            await asyncio.wrap_future(self._saved)

    async def cancel(self) -> None:
        """Drops the take. If a write hangs, its file goes when that write returns."""
        self._cancelled = True
        self._backlog.clear()
        await self._end_thread()

    def _count_event(self, sample: Sample) -> None:
        if isinstance(sample, Loss):
            self._received[sample.topic] += sample.count
            self._lost_before += sample.count
            return
        self._received[EVENTS_TOPIC] += 1
        self._counts["marks"] += isinstance(sample, Mark)
        self._counts["disconnects"] += isinstance(sample, Fault) and sample.code == "disconnected"

    async def _end_thread(self) -> EpisodeResult | None:
        self._stopping.set()
        self.flush()
        with suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.wrap_future(self._saved), FINISH_LIMIT_S)
        return None

    def _abandon(self, stop: _Stop) -> EpisodeResult:
        self._failure = self._failure or f"the disk did not answer within {FINISH_LIMIT_S} s"
        self._abandoned = True
        self._backlog.clear()
        return self._conclude(stop)[1]

    def _conclude(self, stop: _Stop) -> tuple[list[Loss], EpisodeResult]:
        """Counts as lost all that is not in the file by now."""
        discard = stop.discard
        if self._failure:
            discard = Discard(reason=DiscardReason.DISK_FAILED, detail=self._failure)
        with self._lock:
            losses = self._assessment.lose_the_rest(self._received, stop.stopped_ns)
            result = self._assessment.result(stop.stopped_ns, discard, stop.score)
        return losses, result.model_copy(update={"stopped_by": stop.stopped_by})

    # All that follows runs on the writer thread.

    def _run(self) -> None:
        result = None
        try:
            result = self._record()
        except Exception as error:
            self._fail(error)
        finally:
            self._backlog.clear()
            self._saved.set_result(result)

    def _record(self) -> EpisodeResult | None:
        partial = partial_path(self._path)
        with closing(EpisodeWriter(partial, self._header)) as writer:
            self._has_file = True
            try:
                writer.begin()
            except OSError:
                partial.unlink()
                raise
            try:
                self._write_until_stopped(writer)
            except Exception as error:
                self._fail(error)
                self._clock.wait(self._stopping)
            if self._cancelled:
                partial.unlink()
                sync(partial.parent)
            elif self._stop and not self._abandoned:
                losses, result = self._conclude(self._stop)
                writer.end(losses, result)
                if review := self._stop.review:  # first, so that no crash leaves a file without it
                    sidecar = Sidecar(episode_id=self._header.id, review=review)
                    write_json(sidecar_path(self._path), sidecar)
                if not self._abandoned:
                    writer.publish(self._path)
                    return result
        return None

    def _write_until_stopped(self, writer: EpisodeWriter) -> None:
        stopping, due_s = False, self._clock.now_s() + SYNC_INTERVAL_S
        while not stopping:
            self._clock.wait(self._woken, due_s - self._clock.now_s())
            self._woken.clear()
            stopping = self._stopping.is_set()
            self._progress_s = self._clock.now_s()
            due_s = self._progress_s + SYNC_INTERVAL_S
            for items in in_chunks(self._backlog.take()):
                if self._cancelled or (
                    self._stop and self._clock.now_s() > self._stop.drain_until_s
                ):
                    return
                writer.write(items)
                self._progress_s = self._clock.now_s()
                with self._lock:
                    if self._abandoned:
                        return
                    self._assessment.add(items)

    def _fail(self, error: Exception) -> None:
        cause = error.strerror if isinstance(error, OSError) else repr(error)
        log.error("cannot write %s: %s", self._path, cause, exc_info=not isinstance(error, OSError))
        self._failure = self._failure or f"cannot write {self._path.name}: {cause}"
        self._backlog.clear()
