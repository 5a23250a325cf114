"""The recordings that an export is given, and how they are found."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Self

from umi_daemon.export.memo import Memo, memo_folder, stamp_of
from umi_daemon.export.plan.findings import Finding, left_out
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import EpisodeCheck, Labels, RowEdits
from umi_daemon.export.s3 import S3Path, located
from umi_daemon.model.base import Model
from umi_daemon.model.edits import SubtaskMark
from umi_daemon.model.episode import (
    DELETED_LIST,
    Archived,
    EpisodeFacts,
    EpisodeHeader,
    EpisodeResult,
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
from umi_daemon.model.rig_record import RigRecord
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import CaptureSettings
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
        archived = (sidecar := _archived_sidecar(path)).archived
        assert archived
        header, result = archived.header, archived.result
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


def _archived_sidecar(path: Path) -> Sidecar:
    sidecar = read_json(sidecar_path(path), Sidecar)
    if sidecar.archived is None:
        raise invalid_file(path, "no such file")
    return sidecar


class _Summary(Model):
    header: EpisodeHeader
    result: EpisodeResult


class _Reader:
    """Reads many takes as `EpisodeFile` does, but opens no recording that it has read before."""

    def __init__(self, cache_folder: Path | None, count: int) -> None:
        folder = memo_folder(cache_folder, count)
        shared = {"header.settings": CaptureSettings, "header.rig": RigRecord}
        self.summaries = Memo(folder, "summaries", _Summary, shared, _has_no_secret)
        self.archived = Memo(
            folder,
            "archived",
            Sidecar,
            {f"archived.{path}": kind for path, kind in shared.items()},
            lambda sidecar: _has_no_secret(sidecar.archived),
        )
        self._last: EpisodeFile | None = None

    def read(self, path: Path) -> EpisodeFile:
        def summary() -> _Summary:
            header, result = read_summary(path)
            return _Summary.model_construct(header=header, result=result)

        found = self.summaries.get(path, partial(stamp_of, path), summary)
        return self._source(found, read_sidecar(path, found.header.id), path)

    def read_even_if_archived(self, path: Path) -> EpisodeFile:
        if path.exists():
            return self.read(path)
        file = sidecar_path(path)
        sidecar = self.archived.get(file, file.read_bytes, partial(_archived_sidecar, path))
        assert sidecar.archived
        return self._source(sidecar.archived, sidecar, path)

    def _source(self, found: _Summary | Archived, sidecar: Sidecar, path: Path) -> EpisodeFile:
        """Takes share a rig and settings that are equal, since those are most of a header."""
        header, last = found.header, self._last
        if last and _set_up(last.header) == _set_up(header):
            same = {"rig": last.header.rig, "settings": last.header.settings}
            header, latencies = header.model_copy(update=same), last.latencies
        else:
            latencies = recorded_latencies(header.rig, header.settings)
        self._last = EpisodeFile(header, found.result, sidecar, path, latencies)
        return self._last


def _set_up(header: EpisodeHeader) -> tuple[object, ...]:
    """Dicts are equal in any order, but that of a robot's cameras is the dataset's."""
    robot = header.settings.robot
    return header.rig, header.settings, robot and [*robot.cameras]


def _has_no_secret(found: _Summary | Archived | None) -> bool:
    """The first release recorded cameras' passwords, which must go when the take does."""
    return found is not None and not found.header.settings.secret_sources


def readable(
    takes: Collection[Path | EpisodeFile], cache_folder: Path | None = None
) -> Iterator[EpisodeFile]:
    """Archived ones too. Those that are read already pass as they are."""
    reader = _Reader(cache_folder, len(takes))
    with reader.summaries, reader.archived:
        for take in takes:
            with suppress(InvalidInputError):
                yield reader.read_even_if_archived(take) if isinstance(take, Path) else take


def read_each_once(
    files: Iterable[Path], cache_folder: Path | None = None
) -> tuple[list[EpisodeFile], list[EpisodeCheck]]:
    """Each take once, task by task and by number; and the files that add none."""
    copies: dict[str, list[EpisodeFile]] = {}
    checks = []
    distinct = _distinct(files)
    reader = _Reader(cache_folder, len(distinct))
    with reader.summaries:
        for file in distinct:
            try:
                source = reader.read(file)
                copies.setdefault(source.header.id, []).append(source)
            except InvalidInputError as error:
                checks.append(EpisodeCheck(file=file, blockers=[Finding.of(error)]))
    tasks: dict[str, list[EpisodeFile]] = {}
    listed = cache(lambda folder: set(deleted_from(folder)))
    for same in copies.values():
        kept, *others = _by_last_word(same, listed) if same[1:] else same
        tasks.setdefault((kept.sidecar.moved or kept.header).task_id, []).append(kept)
        for other in others:
            copy = Finding(code="duplicate", message=Text("it is a copy of {path}", path=kept.path))
            checks.append(EpisodeCheck(file=other.path, notices=[left_out(copy)]))
    ordered = (
        sorted(task, key=lambda source: (source.sidecar.moved or source.header).number)
        for task in tasks.values()
    )
    return [source for task in ordered for source in task], checks


def _distinct(files: Iterable[Path]) -> Collection[Path]:
    """By their real names, of which a folder's is found only once."""
    real_folder = cache(os.path.realpath)

    def real(file: Path) -> str:
        if isinstance(file, S3Path) or file.is_symlink():
            return str(file.resolve())
        folder, name = os.path.split(file)
        return f"{real_folder(folder).rstrip('/')}/{name}"

    return {real(file): file for file in files}.values()


def _by_last_word(same: list[EpisodeFile], listed: Callable[[Path], set[str]]) -> list[EpisodeFile]:
    """A move leaves a copy behind at a destination, which is listed as deleted there."""
    left = {each.place.task_id for each in same if each.header.id in listed(each.path.parent)}
    return sorted(same, key=lambda each: (each.place.task_id in left, -_last_edited_ns(each)))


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
        if not any(part.startswith(".") for part in path.parts[len(folder.parts) :])
    ]
