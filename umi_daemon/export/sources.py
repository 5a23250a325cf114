"""The recordings that an export is given, and how they are found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from umi_daemon.export.plan.findings import Finding, left_out
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import EpisodeCheck, Labels, RowEdits
from umi_daemon.export.s3 import located
from umi_daemon.model.edits import SubtaskMark
from umi_daemon.model.episode import (
    DELETED_LIST,
    EpisodeFacts,
    Flag,
    FlagCode,
    Sidecar,
    StreamCount,
    deleted_from,
    read_sidecar,
    sidecar_path,
)
from umi_daemon.model.errors import InvalidInputError, NotFoundError, invalid_file
from umi_daemon.model.files import read_json
from umi_daemon.model.latency import Latency, recorded_latencies
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.slots import TRACKERS, Body, Side
from umi_daemon.model.text import Text
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.topics import (
    VIDEO_TOPIC,
    encoder_topic,
    imu_topic,
    pose_topic,
    robot_topic,
    stream_name,
)


@dataclass(frozen=True)
class EpisodeFile(EpisodeFacts):
    """A recording, with all that its sidecar says of it."""

    path: Path
    latencies: Mapping[str, Latency]  # by slot

    @classmethod
    def read(cls, path: Path) -> Self:
        header, result = read_summary(path)
        latencies = recorded_latencies(header.rig, header.settings)
        return cls(header, result, read_sidecar(path, header.id), path, latencies)

    @classmethod
    def read_even_if_archived(cls, path: Path) -> Self:
        if path.exists():
            return cls.read(path)
        sidecar = read_json(sidecar_path(path), Sidecar)
        if sidecar.archived is None:
            raise invalid_file(path, "no such file")
        header, result = sidecar.archived.header, sidecar.archived.result
        return cls(header, result, sidecar, path, recorded_latencies(header.rig, header.settings))

    @property
    def labels(self) -> Labels:
        marked = dict(enumerate(mark.name for mark in self._edited_marks))
        renamed = {index: name for index, name in enumerate(self.sidecar.subtask_names) if name}
        return Labels(
            instruction=self.instruction,
            subtask_names=marked | renamed,
            review=self.sidecar.review,
            score=self.score,
            flags=self.flags,
            tags=self.sidecar.tags,
            place=self.place if self.sidecar.moved else None,
        )

    @property
    def edits(self) -> RowEdits:
        """The marks' names are labels, so that to change one needs no recording."""
        nameless = [mark.model_copy(update={"name": ""}) for mark in self._edited_marks]
        return RowEdits(trim=self.sidecar.trim, marks=self.sidecar.marks and nameless)

    @property
    def _edited_marks(self) -> list[SubtaskMark]:
        return sorted(self.sidecar.marks or (), key=lambda mark: mark.time_s)

    @property
    def unpublished(self) -> frozenset[RobotStream]:
        """The robot's declared streams with a value that was never usable."""
        if not (robot := self.header.settings.robot):
            return frozenset()
        counts = {s: self.result.counts.get(robot_topic(s), StreamCount()) for s in robot.streams}
        return frozenset(s for s in counts if not counts[s].gives_all(len(robot.value_names(s))))

    def streams_left_out(self, options: ExportOptions) -> list[str]:
        settings = self.header.settings
        kept = options.cameras_of(settings)
        absent = [slot for slot in settings.cameras if slot not in kept]
        topics = []
        if set(absent).issuperset(settings.capture_mode.eye_slots):
            topics.append(VIDEO_TOPIC)
        if settings.capture_mode.eye_slots and not options.keeps_head(settings):
            topics.append(pose_topic(Body.HEAD))
        for side in Side:
            if side not in options.hands.sides:
                topics += [pose_topic(TRACKERS[side]), encoder_topic(side), imu_topic(side)]
        # That flag is about the project's arm. An export in joint space judges by its own.
        codes = [FlagCode.ROBOT_CANNOT_FOLLOW.value] * bool(options.robot)
        return [*absent, *map(stream_name, topics), *codes]

    def flags_for(self, options: ExportOptions) -> list[Flag]:
        return flags_beyond(self.streams_left_out(options), self.flags)


def flags_beyond(left_out: Iterable[str], flags: Iterable[Flag]) -> list[Flag]:
    """Those that are not about streams that are left out. One flag may name several."""
    absent = set(left_out)

    def counts(flag: Flag) -> bool:
        streams = flag.stream.split(",")
        if flag.code is FlagCode.ROBOT_CANNOT_FOLLOW:  # one gripper alone cannot collide
            return absent.isdisjoint([flag.code, *streams])
        return not absent.issuperset(streams)

    return list(filter(counts, flags))


def read_each_once(files: Iterable[Path]) -> tuple[list[EpisodeFile], list[EpisodeCheck]]:
    """Each take once, task by task and by number; and the files that add none."""
    copies: dict[str, list[EpisodeFile]] = {}
    checks = []
    for file in {file.resolve(): file for file in files}.values():
        try:
            source = EpisodeFile.read(file)
            copies.setdefault(source.header.id, []).append(source)
        except InvalidInputError as error:
            checks.append(EpisodeCheck(file=file, blockers=[Finding.of(error)]))
    tasks: dict[str, list[EpisodeFile]] = {}
    listed = cache(lambda folder: set(deleted_from(folder)))
    for same in copies.values():
        # A move leaves a copy behind at a destination, which is listed as deleted there.
        left = {each.place.task_id for each in same if each.header.id in listed(each.path.parent)}
        kept, *others = sorted(
            same, key=lambda each: (each.place.task_id in left, -_last_edited_ns(each))
        )
        tasks.setdefault(kept.place.task_id, []).append(kept)
        notice = left_out(
            Finding(code="duplicate", message=Text("it is a copy of {path}", path=kept.path))
        )
        checks += [EpisodeCheck(file=other.path, notices=[notice]) for other in others]
    ordered = (sorted(task, key=lambda source: source.place.number) for task in tasks.values())
    return [source for task in ordered for source in task], checks


def _last_edited_ns(source: EpisodeFile) -> int:
    """Of several copies, the one with the newest sidecar has the last word."""
    sidecar = sidecar_path(source.path)
    return sidecar.stat().st_mtime_ns if sidecar.exists() else 0


def find_episode_files(sources: Iterable[Path], allow_none: bool = False) -> list[Path]:
    """Files as they are, and the recordings at any depth of each folder."""
    files = []
    for source in map(located, sources):
        if not source.exists():
            message = Text("{source}: no such file or folder", source=source)
            raise NotFoundError("not_found", message)
        found = _recordings_in(source) if source.is_dir() else [source]
        if not (found or allow_none):
            message = Text("{source}: holds no episode files (*.mcap)", source=source)
            raise NotFoundError("no_episodes", message)
        files += found
    return files


def archived_in(sources: Iterable[Path], files: Iterable[Path]) -> list[Path]:
    """Where recordings were. Archiving leaves a sidecar with no recording beside it."""
    sidecars = set(found_in(sources, "episode_[0-9]*.json")) - set(map(sidecar_path, files))
    return sorted(sidecar.with_suffix(".mcap") for sidecar in sidecars)


def deleted_in(sources: Iterable[Path]) -> set[str]:
    """The ids of the episodes that were deleted from these folders, at any depth."""
    return {each for path in found_in(sources, DELETED_LIST) for each in deleted_from(path.parent)}


def _recordings_in(folder: Path) -> list[Path]:
    recordings = _visible_in(folder, "*.[mM][cC][aA][pP]")
    return sorted(p for p in recordings if not p.name.endswith(".train.mcap"))  # an export's own


def found_in(sources: Iterable[Path], pattern: str) -> list[Path]:
    folders = (source for source in map(located, sources) if source.is_dir())
    return [path for folder in folders for path in _visible_in(folder, pattern)]


def _visible_in(folder: Path, pattern: str) -> list[Path]:
    """Hidden folders, such as the trash, are passed over."""
    return [
        path
        for path in folder.rglob(pattern)
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
