"""Prepares a plan's takes: aligns their rows, and has the videos that the cache lacks made."""

from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from umi_daemon.export.align.alignment import Alignment
from umi_daemon.export.align.resample import nearest
from umi_daemon.export.align.rows import Rows, measured_fps, own_features, span_s
from umi_daemon.export.align.streams import read_streams
from umi_daemon.export.cache import Cache, store_video, stored_video
from umi_daemon.export.joints.solved_take import SolvedTake
from umi_daemon.export.plan.options import AUTO_ENCODER
from umi_daemon.export.plan.plan import EpisodePlan, TakePlan
from umi_daemon.export.planning.stretches import cut_again
from umi_daemon.export.prepare.prepared import (
    PreparedEpisode,
    PreparedTake,
    PreparedVideo,
    undecodable_in,
)
from umi_daemon.export.s3 import located, open_ranges
from umi_daemon.export.video.camera_job import CameraJob, Transcoded
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.model.progress import Progress, unobserved
from umi_daemon.model.text import Text

STAGE = "transcoding"
MAX_QUEUED_JOBS = 1024  # enough for a cluster, and a bound on the frame indexes held
REPORT_EVERY_S = 0.2  # which is also how soon a cancellation is noticed


@dataclass(frozen=True)
class _Episode:
    plan: EpisodePlan
    rows: Rows
    jobs: dict[Path, CameraJob]  # by the video that each makes


@dataclass
class _Transcoding:
    """Episodes of one take whose videos are on their way."""

    take: TakePlan
    alignment: Alignment
    undecodable: dict[str, set[int]]  # the frames found so far
    solved: SolvedTake | None = None  # if its rows are in a target arm's joints
    episodes: list[_Episode] = field(default_factory=list)
    made: dict[Path, Transcoded] = field(default_factory=dict)
    awaited: dict[Future[Transcoded], Path] = field(default_factory=dict)

    @property
    def share_done(self) -> float:
        return len(self.made) / max(len(self.made) + len(self.awaited), 1)

    def collect(self) -> list[PreparedEpisode] | None:
        """Takes in the jobs that have ended, and gives the episodes once all have."""
        try:
            for future in [future for future in self.awaited if future.done()]:
                self.made[self.awaited.pop(future)] = future.result()
        except BrokenExecutor:
            problem = Text("a worker process was killed, perhaps for lack of memory; try again")
            raise ConflictError("worker_killed", problem) from None
        return None if self.awaited else list(map(self._prepared, self.episodes))

    def cancel(self) -> None:
        for future in self.awaited:
            future.cancel()

    def _prepared(self, episode: _Episode) -> PreparedEpisode:
        streams, rows = self.alignment.streams, episode.rows
        videos, decoded = {}, {}
        for path, job in episode.jobs.items():
            videos[job.slot] = PreparedVideo(path, self.made[path])
            decoded[job.slot] = np.delete(job.frames, self.made[path].undecodable)
        return PreparedEpisode(
            plan=episode.plan,
            whole=len(rows.times_ns) == len(self.alignment.grid.times_ns),
            header=streams.header,
            features=[*rows.features, *own_features(rows, streams, decoded)],
            videos=videos,
            subtasks=streams.subtasks,
            anchor=rows.anchor,
            camera_fps={slot: measured_fps(f["capture_ns"], rows) for slot, f in decoded.items()},
            span_s=span_s(rows.times_ns, streams.header.settings.fps),
        )


class Preparer:
    def __init__(self, cache: Cache, executor: Executor, encoder: str = AUTO_ENCODER) -> None:
        self.cache = cache
        self._executor = executor
        self._encoder = encoder

    def prepare(
        self, takes: Sequence[TakePlan], progress: Progress = unobserved
    ) -> list[PreparedTake | InvalidInputError]:
        """For each take, in order: its episodes, or what is wrong with its recording."""
        outcomes = dict(self.as_prepared(takes, progress))
        return [outcomes[number] for number in range(len(takes))]

    def as_prepared(
        self, takes: Sequence[TakePlan], progress: Progress = unobserved
    ) -> Generator[tuple[int, PreparedTake | InvalidInputError], None, None]:
        """The same, each with its place among the takes, as soon as it is ready.

        The longest goes first, so that no core is left alone with one at the end.
        """
        rows = [sum(len(episode.rows) for episode in take.spans.episodes) for take in takes]
        waiting = sorted(range(len(takes)), key=rows.__getitem__)
        total_rows, done_rows = sum(rows), 0
        under_way: dict[int, _Transcoding] = {}
        try:
            while waiting or under_way:
                awaited = [future for work in under_way.values() for future in work.awaited]
                if waiting and len(awaited) < MAX_QUEUED_JOBS:
                    number = waiting.pop()
                    try:
                        under_way[number] = self._open(takes[number])
                    except InvalidInputError as problem:
                        yield number, problem
                        done_rows += rows[number]
                else:
                    wait(awaited, REPORT_EVERY_S, FIRST_COMPLETED)
                for number, work in list(under_way.items()):
                    if outcome := self._advance(work):
                        yield number, outcome
                        done_rows += rows[number]
                        under_way.pop(number).cancel()
                begun_rows = sum(rows[n] * work.share_done for n, work in under_way.items())
                progress(STAGE, done_rows + begun_rows, total_rows)
        finally:
            for work in under_way.values():
                work.cancel()

    def prepare_spans(
        self, take: TakePlan, alignment: Alignment, spans: Sequence[EpisodePlan]
    ) -> list[PreparedEpisode]:
        """These spans of a take that is read already, whether or not they cross its cuts."""
        work = _Transcoding(take, alignment, {})
        try:
            self._start(work, spans)
            while (episodes := work.collect()) is None:
                wait(work.awaited, return_when=FIRST_COMPLETED)
        finally:
            work.cancel()
        return episodes

    def submit(self, job: CameraJob, recording: Path, video: Path) -> Future[Transcoded]:
        """Has `video` made in the cache. Workers that do not share our disk need another way."""
        return self._executor.submit(_transcode_file, job, recording.absolute(), video.absolute())

    def _open(self, take: TakePlan) -> _Transcoding:
        streams = read_streams(located(take.file), take.latencies)
        found = streams.header.id, streams.result.duration_s
        if found != (take.episode_id, take.spans.usage.duration_s):
            message = Text("it was replaced by another file meanwhile")
            raise InvalidInputError("invalid_file", message)
        alignment = Alignment.of(streams, take.features).edited(take.timed_edits)
        alignment = alignment.within(take.window)
        work = _Transcoding(take, alignment, {}, SolvedTake.of(alignment, self.cache.folder))
        self._start(work, take.spans.episodes)
        return work

    def _start(self, work: _Transcoding, spans: Sequence[EpisodePlan]) -> None:
        take, cameras = work.take, work.alignment.streams.cameras
        folder = self.cache.episode_folder(take.episode_id)
        work.episodes = []
        for span in spans:
            if work.solved:
                rows = work.solved.rows(span.rows)
            else:
                rows = work.alignment.rows(span.rows, span.origin_row)
            jobs = (
                CameraJob(slot, spec, self._encoder, cameras[slot], rows.times_ns)
                for slot, spec in take.videos.items()
            )
            work.episodes.append(_Episode(span, rows, {folder / f"{j.key}.mp4": j for j in jobs}))
        wanted = {video: job for episode in work.episodes for video, job in episode.jobs.items()}
        for video, job in sorted(wanted.items(), key=lambda item: -item[1].cost):
            if made := stored_video(video):
                work.made[video] = made
            else:
                work.awaited[self.submit(job, located(take.file), video)] = video

    def _advance(self, work: _Transcoding) -> PreparedTake | InvalidInputError | None:
        """A take in which frames turn out not to decode is cut again, and goes round once more."""
        try:
            if (episodes := work.collect()) is None:
                return None
            if found := undecodable_in(episodes):
                for slot, frames in found.items():
                    work.undecodable.setdefault(slot, set()).update(frames)
                following = work.solved.following if work.solved else None
                work.take = cut_again(work.take, work.alignment, work.undecodable, following)
            if work.take.spans.episodes == [episode.plan for episode in episodes]:
                return PreparedTake(work.take, episodes)
            self._start(work, work.take.spans.episodes)
        except InvalidInputError as problem:
            return problem
        return None


def open_recording(job: CameraJob, recording: Path) -> BinaryIO:
    """A remote one is told which pictures will be read, so that it can fetch them ahead."""
    frames = job.frames if job.h264 else job.frames[nearest(job.frames["capture_ns"], job.times_ns)]
    return open_ranges(recording, dict(frames[["offset", "size"]].tolist()))


def _transcode_file(job: CameraJob, recording: Path, video: Path) -> Transcoded:
    from umi_daemon.export.video.transcode import transcode  # only workers load the codecs

    with open_recording(job, recording) as file:
        return stored_video(video) or store_video(video, lambda out: transcode(job, file, out))
