"""The episodes that an export is given, and the prepared form from which formats are written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from umi_daemon.export.align.table import Feature
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.summary import Finding
from umi_daemon.export.plan.usage import Span, Usage
from umi_daemon.export.prepare.s3 import located
from umi_daemon.export.video.camera_job import Transcoded, VideoSpec
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.episode import (
    DELETED_LIST,
    EpisodeHeader,
    EpisodeResult,
    Flag,
    FlagCode,
    Sidecar,
    Verdict,
    deleted_from,
    read_sidecar,
    sidecar_path,
)
from umi_daemon.model.errors import NotFoundError
from umi_daemon.model.latency import Latency, recorded_latencies
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import RobotStream
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.topics import VIDEO_TOPIC, robot_topic, stream_name


@dataclass(frozen=True)
class EpisodeFile:
    """A recording, with all that its sidecar says of it."""

    path: Path
    header: EpisodeHeader
    result: EpisodeResult
    sidecar: Sidecar
    latencies: Mapping[str, Latency]  # by slot
    unpublished: frozenset[RobotStream] = frozenset()  # declared streams that get no column

    @classmethod
    def read(cls, path: Path) -> Self:
        header, result = read_summary(path)
        latencies = recorded_latencies(header.rig, header.settings)
        sidecar = read_sidecar(path, header.id)
        return cls(path, header, result, sidecar, latencies, _unpublished(header, result))

    @property
    def duration_ns(self) -> int:
        return round(self.result.duration_s * SECOND_NS)

    @property
    def instruction(self) -> str:
        return self.sidecar.instruction or self.header.instruction

    @property
    def failed(self) -> bool:
        return self.sidecar.review is not None and self.sidecar.review.verdict is Verdict.FAIL

    @property
    def flags(self) -> list[Flag]:
        return self.sidecar.all_flags(self.result)

    def flags_for(self, options: ExportOptions) -> list[Flag]:
        """Without those of the cameras that are left out."""
        settings = self.header.settings
        absent = {slot for slot in settings.cameras if not options.keeps(slot)}
        if absent.issuperset(settings.capture_mode.eye_slots):
            absent.add(stream_name(VIDEO_TOPIC))
        return [flag for flag in self.flags if flag.stream not in absent]


def _unpublished(header: EpisodeHeader, result: EpisodeResult) -> frozenset[RobotStream]:
    """The robot's declared streams that never gave a usable vector."""
    robot = header.settings.robot
    counts = {s: result.counts.get(robot_topic(s)) for s in (robot.streams if robot else ())}
    return frozenset(s for s, count in counts.items() if not count or count.bad == count.written)


@dataclass(frozen=True)
class Piece:
    """What becomes one episode of a dataset: a whole take, a stretch of it, or a subtask."""

    source: EpisodeFile
    instruction: str
    rows: range | None = None  # counted in the whole take as the same options prepare it
    segment: int | None = None  # the subtask that those rows are
    stretch: int | None = None  # the sound stretch that they lie in, from 0; None in an uncut take
    origin_row: int | None = None  # where its frame is anchored, if not at its own first row


@dataclass(frozen=True)
class TakePlan:
    """What an export makes of one take. No two pieces have the same `segment` and `stretch`."""

    source: EpisodeFile
    pieces: list[Piece]
    usage: Usage
    notices: list[Finding]
    flags: list[Flag] = field(default_factory=list)  # that the stop did not raise


@dataclass(frozen=True)
class Subtask:
    name: str  # empty unless somebody named it
    succeeded: bool


@dataclass(frozen=True)
class PreparedVideo:
    """An MP4 file in the cache, with one frame for each row. Never change it in place."""

    path: Path
    spec: VideoSpec
    made: Transcoded


@dataclass(frozen=True)
class PreparedEpisode:
    piece: Piece
    features: list[Feature]
    videos: dict[str, PreparedVideo]  # by slot, in the dataset's order
    subtasks: list[Subtask]  # by `subtask_index`
    anchor: Pose | None  # the origin of its poses, in the headset's world
    camera_fps: dict[str, float]  # the rate at which each slot's good frames really came
    span_s: Span  # from its first row to the end of its last, in seconds of the take

    @property
    def header(self) -> EpisodeHeader:
        return self.piece.source.header

    @property
    def length(self) -> int:
        return len(self.features[0].values)

    @property
    def flags(self) -> list[Flag]:
        """What preparing it found. The recording's own flags are its source's."""
        return [
            Flag(
                code=FlagCode.FRAME_COUNT_MISMATCH,
                detail=f"{video.made.encoder} made {video.made.frames} frames of {slot} "
                f"for {self.length} rows",
                stream=slot,
            )
            for slot, video in self.videos.items()
            if video.made.frames != self.length
        ]


@dataclass(frozen=True)
class PreparedTake:
    """Frames that turn out not to decode cut a take too, so `plan` may differ from the first."""

    plan: TakePlan
    episodes: list[PreparedEpisode]  # one for each of the plan's pieces; none if nothing is left
    flags: list[Flag]  # what preparing it found
    notices: list[Finding]  # what the pre-check could not know


def undecodable_in(episodes: Iterable[PreparedEpisode]) -> dict[str, set[int]]:
    """By slot, the frames of one take that preparing these pieces of it found not to decode."""
    found: dict[str, set[int]] = {}
    for episode in episodes:
        for slot, video in episode.videos.items():
            if video.made.undecodable:
                found.setdefault(slot, set()).update(video.made.undecodable)
    return found


def find_episode_files(sources: Iterable[Path]) -> list[Path]:
    """Files as they are, and the recordings at any depth of each folder."""
    files = []
    for source in map(located, sources):
        if not source.exists():
            raise NotFoundError("not_found", f"{source}: no such file or folder")
        found = _recordings_in(source) if source.is_dir() else [source]
        if not found:
            raise NotFoundError("no_episodes", f"{source}: holds no episode files (*.mcap)")
        files += found
    return files


def count_archived(sources: Iterable[Path], files: Iterable[Path]) -> int:
    """Archiving leaves a sidecar with no recording beside it."""
    sidecars = set(_found_in(sources, "episode_[0-9]*.json"))
    return len(sidecars - set(map(sidecar_path, files)))


def deleted_in(sources: Iterable[Path]) -> set[str]:
    """The ids of the episodes that were deleted from these folders, at any depth."""
    return {each for path in _found_in(sources, DELETED_LIST) for each in deleted_from(path.parent)}


def _recordings_in(folder: Path) -> list[Path]:
    recordings = _visible_in(folder, "*.[mM][cC][aA][pP]")
    return sorted(p for p in recordings if not p.name.endswith(".train.mcap"))  # an export's own


def _found_in(sources: Iterable[Path], pattern: str) -> list[Path]:
    folders = (source for source in map(located, sources) if source.is_dir())
    return [path for folder in folders for path in _visible_in(folder, pattern)]


def _visible_in(folder: Path, pattern: str) -> list[Path]:
    """Hidden folders, such as the trash, are passed over."""
    return [
        path
        for path in folder.rglob(pattern)
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
