"""Prepares episodes: aligns their rows, and has each camera that the cache lacks transcoded."""

import fcntl
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from umi_daemon.export.align.alignment import align, take_grid
from umi_daemon.export.align.resample import nearest
from umi_daemon.export.align.rows import Grid, Rows, measured_fps, own_features
from umi_daemon.export.align.streams import Streams, read_streams
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.plan.options import AUTO_ENCODER, ExportOptions
from umi_daemon.export.plan.segments import subtasks
from umi_daemon.export.plan.sources import (
    EpisodeFile,
    Piece,
    PreparedEpisode,
    PreparedTake,
    PreparedVideo,
    TakePlan,
    undecodable_in,
)
from umi_daemon.export.plan.stretches import plan_take
from umi_daemon.export.plan.summary import Finding
from umi_daemon.export.prepare import cache
from umi_daemon.export.prepare.s3 import open_ranges
from umi_daemon.export.video.camera_job import CameraJob, Transcoded, video_specs
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.model.progress import Progress, unobserved

STAGE = "transcoding"
MAX_QUEUED_JOBS = 1024  # enough for a cluster, and a bound on the frame indexes held
REPORT_EVERY_S = 0.2  # which is also how soon a cancellation is noticed

Outcome = PreparedEpisode | InvalidInputError


@dataclass(frozen=True)
class _Take:
    source: EpisodeFile
    streams: Streams
    grid: Grid

    @classmethod
    def read(cls, source: EpisodeFile, options: ExportOptions) -> Self:
        streams = read_streams(source.path, source.latencies)
        return cls(source, streams, take_grid(source, streams, options))


@dataclass
class _Plan:
    """A piece whose videos are on their way."""

    piece: Piece
    streams: Streams
    rows: Rows
    jobs: dict[Path, CameraJob]  # by the video that each makes
    made: dict[Path, Transcoded] = field(default_factory=dict)
    awaited: dict[Future[Transcoded], Path] = field(default_factory=dict)


class Preparer:
    def __init__(
        self,
        cache: Path,
        executor: Executor,
        encoder: str = AUTO_ENCODER,
        latencies: LatencyFinder | None = None,
    ) -> None:
        self.cache = cache
        self.latencies = latencies or LatencyFinder(cache)
        self._executor = executor
        self._encoder = encoder

    def in_use(self) -> AbstractContextManager[object]:
        """While this is held, no process trims the cache. Hold it from preparing to using."""
        return cache.locked(self.cache, fcntl.LOCK_SH)

    def prepare(
        self, file: Path, options: ExportOptions, progress: Progress = unobserved
    ) -> PreparedEpisode:
        """The whole take, across its cuts: to be played, not to be exported."""
        (source,) = self.latencies.timed([EpisodeFile.read(file)])
        (outcome,) = self.prepare_all([Piece(source, source.instruction)], options, progress)
        if isinstance(outcome, InvalidInputError):
            raise InvalidInputError(outcome.code, f"{file}: {outcome}")
        return outcome

    def prepare_takes(
        self, plans: Sequence[TakePlan], options: ExportOptions, progress: Progress = unobserved
    ) -> list[PreparedTake | InvalidInputError]:
        """For each take, in order: its episodes, or what is wrong with its recording.

        A take in which frames turn out not to decode is planned again, and goes round once more.
        """
        takes: dict[int, PreparedTake | InvalidInputError] = {}
        current = dict(enumerate(plans))
        undecodable: dict[int, dict[str, set[int]]] = {}
        while current:
            pieces = [piece for plan in current.values() for piece in plan.pieces]
            outcomes = iter(self.prepare_all(pieces, options, progress))
            for number, plan in list(current.items()):
                made = [next(outcomes) for _ in plan.pieces]
                episodes = [each for each in made if isinstance(each, PreparedEpisode)]
                if problems := [each for each in made if isinstance(each, InvalidInputError)]:
                    takes[number] = problems[0]
                    del current[number]
                    continue
                final = _replanned(plan, episodes, undecodable.setdefault(number, {}), options)
                if final.pieces == plan.pieces:
                    notices = [each for each in final.notices if each not in plans[number].notices]
                    flags = [*final.flags, *(flag for each in episodes for flag in each.flags)]
                    takes[number] = PreparedTake(final, episodes, flags, notices)
                    del current[number]
                else:
                    current[number] = final
        return [takes[number] for number in range(len(plans))]

    def prepare_all(
        self, pieces: Sequence[Piece], options: ExportOptions, progress: Progress = unobserved
    ) -> list[Outcome]:
        """For each piece, in order: what was prepared, or what is wrong with its recording.

        The longest take goes first, so that no core is left alone with one at the end. Its pieces
        go together, and share one reading of it.
        """
        waiting = sorted(range(len(pieces)), key=lambda number: _order(pieces[number]))
        take: _Take | None = None
        total_s, done_s = sum(map(_seconds, pieces)), 0.0
        plans: dict[int, _Plan] = {}
        outcomes: dict[int, Outcome] = {}
        try:
            while waiting or plans:
                awaited = [future for plan in plans.values() for future in plan.awaited]
                if waiting and len(awaited) < MAX_QUEUED_JOBS:
                    number = waiting.pop()
                    try:
                        if take is None or take.source is not pieces[number].source:
                            take = _Take.read(pieces[number].source, options)
                        plans[number] = self._start(pieces[number], take, options)
                    except InvalidInputError as problem:
                        outcomes[number] = problem
                else:
                    wait(awaited, REPORT_EVERY_S, FIRST_COMPLETED)
                for number, plan in list(plans.items()):
                    if outcome := _collect(plan):
                        outcomes[number] = outcome
                        done_s += _seconds(plans.pop(number).piece)
                progress(STAGE, done_s + sum(map(_seconds_done, plans.values())), total_s)
        finally:
            for plan in plans.values():
                _abandon(plan)
        return [outcomes[number] for number in range(len(pieces))]

    def submit(self, job: CameraJob, recording: Path, video: Path) -> Future[Transcoded]:
        """Has `video` made in the cache. Workers that do not share our disk need another way."""
        return self._executor.submit(_transcode_file, job, recording.absolute(), video.absolute())

    def _start(self, piece: Piece, take: _Take, options: ExportOptions) -> _Plan:
        header = piece.source.header
        specs = video_specs(header, options)
        streams = take.streams
        plan = _Plan(piece, streams, align(piece, streams, options, take.grid), {})
        folder = cache.episode_folder(self.cache, header.id)
        for slot, spec in specs.items():
            job = CameraJob(slot, spec, self._encoder, streams.cameras[slot], plan.rows.times_ns)
            plan.jobs[folder / f"{job.key}.mp4"] = job
        for video, job in sorted(plan.jobs.items(), key=lambda item: -item[1].cost):
            if made := cache.stored_video(video):
                plan.made[video] = made
            else:
                plan.awaited[self.submit(job, piece.source.path, video)] = video
        return plan


def open_recording(job: CameraJob, recording: Path) -> BinaryIO:
    """A remote one is told which pictures will be read, so that it can fetch them ahead."""
    frames = job.frames if job.h264 else job.frames[nearest(job.frames["capture_ns"], job.times_ns)]
    return open_ranges(recording, dict(frames[["offset", "size"]].tolist()))


def _transcode_file(job: CameraJob, recording: Path, video: Path) -> Transcoded:
    from umi_daemon.export.video.transcode import transcode  # only workers load the codecs

    with open_recording(job, recording) as file:
        return cache.stored_video(video) or cache.store_video(
            video, lambda out: transcode(job, file, out)
        )


def _replanned(
    plan: TakePlan,
    episodes: list[PreparedEpisode],
    undecodable: dict[str, set[int]],
    options: ExportOptions,
) -> TakePlan:
    """Adds what these episodes found to the take's `undecodable` frames."""
    if not (found := undecodable_in(episodes)):
        return plan
    for slot, frames in found.items():
        undecodable.setdefault(slot, set()).update(frames)
    streams = read_streams(plan.source.path, plan.source.latencies)
    final = plan_take(plan.source, streams, options, undecodable)
    if options.skip_suspect and final.flags:
        usage = final.usage.model_copy(update={"used_s": 0, "stretches_s": []})
        notice = Finding(code="suspect", message=f"{final.flags[0].detail}; left out")
        return replace(final, pieces=[], usage=usage, notices=[notice])
    return final


def _collect(plan: _Plan) -> Outcome | None:
    """Takes in the jobs that have ended. There is no outcome until all have, or one has failed."""
    try:
        for future in [future for future in plan.awaited if future.done()]:
            plan.made[plan.awaited.pop(future)] = future.result()
    except InvalidInputError as problem:
        _abandon(plan)
        return problem
    except BrokenExecutor:
        problem_text = "a worker process was killed, perhaps for lack of memory; try again"
        raise ConflictError("worker_killed", problem_text) from None
    return None if plan.awaited else _assemble(plan)


def _abandon(plan: _Plan) -> None:
    for future in plan.awaited:
        future.cancel()


def _assemble(plan: _Plan) -> PreparedEpisode:
    source = plan.piece.source
    videos, decoded = {}, {}
    for path, job in plan.jobs.items():
        videos[job.slot] = PreparedVideo(path, job.spec, plan.made[path])
        decoded[job.slot] = np.delete(job.frames, plan.made[path].undecodable)
    ours = own_features(plan.rows, plan.streams, source.header, decoded)
    features = [*plan.rows.features, *ours]
    rates = {slot: measured_fps(each["capture_ns"], plan.rows) for slot, each in decoded.items()}
    named, span_s = subtasks(source, plan.streams), plan.rows.span_s(source.header.settings.fps)
    return PreparedEpisode(plan.piece, features, videos, named, plan.rows.anchor, rates, span_s)


def _order(piece: Piece) -> tuple[float, str, float]:
    return piece.source.result.duration_s, piece.source.header.id, _seconds(piece)


def _seconds(piece: Piece) -> float:
    if piece.rows is None:
        return piece.source.result.duration_s
    return len(piece.rows) / piece.source.header.settings.fps


def _seconds_done(plan: _Plan) -> float:
    return _seconds(plan.piece) * len(plan.made) / len(plan.jobs)
