"""Gives each take the latency of every camera that was not measured.

- A camera's estimate comes from the earliest takes of a task, and as few as settle it. So it
  serves all that task's takes, and later ones neither change it nor cost anything.
- Where a task's takes are too still, the same camera's takes in other tasks serve.
- A take whose own motion clearly says otherwise gets its own. Every take is asked where the first
  ones disagree, or where pictures are dated on arrival.
- A take keeps the estimate that it was given while a new one is near it, or there is none. So
  deleting or archiving the earliest takes has nothing prepared again.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from umi_daemon.export.cache import Cache, store
from umi_daemon.export.latency.consensus import Consensus
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.base import Model
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json
from umi_daemon.model.latency import (
    BY_SLOT,
    Evidence,
    Latency,
    LatencySource,
    Reading,
    eyes_in_one_picture,
)
from umi_daemon.processes.workers import usable_cores

ESTIMATOR_VERSION = 1  # raise it with any change to what a take's evidence would be

MEASURED_ERROR_MS = 2
KEPT_WITHIN_MS = 5
OTHER_TASKS = 8  # a backpack's latest, and so many takes of each
MAX_THREADS = 4

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class LatencyFinder:
    cache: Path | None = None
    projects: Path | None = None  # a backpack's recordings, which may be consulted too
    known: tuple[Latency, ...] = ()

    def knowing(self, latencies: Iterable[Latency]) -> Self:
        """These serve for cameras whose takes give no estimate."""
        return replace(self, known=tuple(latencies))

    def timed(
        self, sources: Sequence[EpisodeFile], others: Sequence[EpisodeFile] = ()
    ) -> list[EpisodeFile]:
        """A damaged take gives no evidence, and is left for the pre-check to report.

        `others` only give evidence, so that an estimate does not depend on which takes are chosen.
        """
        search = _Search(self, [*sources, *others])
        cameras = {camera: None for source in sources for camera in _untimed(source).values()}
        threads = ThreadPoolExecutor(min(usable_cores(), MAX_THREADS))
        try:
            agreed = dict(zip(cameras, threads.map(search.consensus, cameras), strict=True))
            found = list(threads.map(partial(search.estimates, agreed), sources))
        finally:
            search.abandoned = True
            threads.shutdown(cancel_futures=True)
        known = {
            each.camera: each.ms
            for each in self.known
            if each.ms is not None and not each.camera.startswith(BY_SLOT)
        }
        return [self._timed(*pair, known) for pair in zip(sources, found, strict=True)]

    def as_last_timed(self, source: EpisodeFile) -> EpisodeFile:
        """With the estimates that it was last given. It looks at no picture, and stores nothing."""
        return _with_estimates(source, (self.stored(source, "given", _Given) or _Given()).ms)

    def _timed(
        self, source: EpisodeFile, found: dict[str, int | None], known: dict[str, float]
    ) -> EpisodeFile:
        if not (untimed := _untimed(source)):
            return source
        given = (self.stored(source, "given", _Given) or _Given()).ms
        estimates = {}
        for slot, camera in untimed.items():
            ms = _kept(given.get(slot, known.get(camera.name)), found[slot])
            if ms is not None:
                estimates[slot] = ms
        if estimates != given:
            self.store(source, "given", _Given(ms=estimates))
        return _with_estimates(source, estimates)

    def stored(self, take: EpisodeFile, subject: str, model: type[M]) -> M | None:
        if self.cache:
            with suppress(InvalidInputError):
                return read_json(self.cache / take.header.id / _file_name(take, subject), model)
        return None

    def store(self, take: EpisodeFile, subject: str, value: Model) -> None:
        if self.cache:
            with suppress(OSError):  # a full disk, or an eviction just now, costs only time
                path = Cache(self.cache).episode_folder(take.header.id) / _file_name(take, subject)
                store(path, lambda file: file.write(value.model_dump_json().encode()))


class _Given(Model):
    ms: dict[str, float] = {}  # by slot


def _with_estimates(source: EpisodeFile, estimates_ms: dict[str, float]) -> EpisodeFile:
    estimated = {
        slot: Latency(ms=estimates_ms[slot], source=LatencySource.ESTIMATED, camera=camera.name)
        for slot, camera in _untimed(source).items()
        if slot in estimates_ms
    }
    return replace(source, latencies={**source.latencies, **estimated})


def _kept(before_ms: float | None, now_ms: float | None) -> float | None:
    if before_ms is None or now_ms is None:
        return now_ms if before_ms is None else before_ms
    return before_ms if abs(now_ms - before_ms) <= KEPT_WITHIN_MS else now_ms


def _file_name(take: EpisodeFile, subject: str) -> str:
    """A repaired copy has the id of its original, and other contents."""
    facts = (
        f"{ESTIMATOR_VERSION} {take.header.started_monotonic_ns} {take.result.model_dump_json()}"
    )
    return f"latency-{subject}-{hashlib.sha256(facts.encode()).hexdigest()[:12]}.json"


class _Camera(NamedTuple):
    """One camera of one backpack, as one task used it."""

    name: str
    device_id: str
    task_id: str


def _cameras(take: EpisodeFile) -> dict[str, _Camera]:
    """By slot. A robot's cameras have no known place, so its motion cannot time them."""
    header = take.header
    if header.settings.robot:
        return {}
    names = {slot: latency.camera for slot, latency in take.latencies.items()}
    if eyes := eyes_in_one_picture(header.rig, header.settings):
        names |= dict.fromkeys(eyes, names[eyes[-1]])
    return {slot: _Camera(name, header.device_id, header.task_id) for slot, name in names.items()}


def _untimed(take: EpisodeFile) -> dict[str, _Camera]:
    return {slot: each for slot, each in _cameras(take).items() if take.latencies[slot].ms is None}


class _Search:
    """Looks through takes for evidence. Several threads may ask at once."""

    def __init__(self, finder: LatencyFinder, sources: Sequence[EpisodeFile]) -> None:
        self.abandoned = False
        self._finder = finder
        self._read, self._recordings_in = cache(_read), cache(_recordings_in)
        self._evidence: dict[tuple[Path, str], Evidence] = {}
        self._consulted: dict[_Camera, dict[str, list[Reading]]] = {}  # by episode
        self._sources = {source.path: source for source in sources}
        self._of_task: dict[_Camera, list[Path]] = defaultdict(list)
        self._of_camera: dict[tuple[str, str], list[Path]] = defaultdict(list)
        for source in sorted(sources, key=lambda s: (s.header.number, s.header.task_id)):
            for camera in set(_cameras(source).values()):
                self._of_task[camera].append(source.path)
                self._of_camera[camera[:2]].append(source.path)

    def consensus(self, camera: _Camera) -> Consensus:
        own = self._of_task[camera]
        beside = self._recordings_in(own[0].parent) if self._finder.projects else []
        self._consulted[camera] = {}
        consensus = self._look_through([beside, own], camera)
        if consensus.ms is None and not camera.name.startswith(BY_SLOT):
            elsewhere = [self._of_camera[camera[:2]], self._in_latest_tasks]
            consensus = self._look_through(elsewhere, camera)
        return consensus

    def estimates(
        self, agreed: dict[_Camera, Consensus], take: EpisodeFile
    ) -> dict[str, int | None]:
        eyes = eyes_in_one_picture(take.header.rig, take.header.settings)
        found = {}
        for slot, camera in _untimed(take).items():
            consensus, consulted = agreed[camera], take.header.id in self._consulted[camera]
            found[slot] = consensus.ms
            if consensus.ms is not None and (consulted or slot in eyes or not consensus.steady):
                evidence = self._evidence_of(take, eyes[-1] if slot in eyes else slot)
                found[slot] = consensus.for_take(evidence.readings)
        return found

    @cached_property
    def _in_latest_tasks(self) -> list[Path]:
        changed = {}
        for folder in self._finder.projects.glob("*/*/") if self._finder.projects else ():
            with suppress(FileNotFoundError):
                changed[folder] = folder.stat().st_mtime_ns
        latest = sorted(changed, key=changed.__getitem__, reverse=True)[:OTHER_TASKS]
        return [path for folder in latest for path in _recordings_in(folder)[:OTHER_TASKS]]

    def _look_through(self, lists: list[list[Path]], camera: _Camera) -> Consensus:
        """Until the estimate is settled."""
        consensus, found = Consensus(), self._consulted[camera]
        for episode_id, readings in chain(*(self._sample(paths, camera) for paths in lists)):
            found[episode_id] = readings
            if (consensus := Consensus.of(chain(*found.values()))).settled:
                break
        return consensus

    def _sample(self, paths: list[Path], camera: _Camera) -> Iterator[tuple[str, list[Reading]]]:
        """In ever longer steps, so that pictures which never tell cost little in a long task."""
        index = decoded = 0
        while index < len(paths) and not self.abandoned:
            take = self._sources.get(paths[index]) or self._read(paths[index])
            slots = {each[:2]: slot for slot, each in _cameras(take).items()} if take else {}
            if take and (slot := slots.get(camera[:2])):
                evidence = self._evidence_of(take, slot)
                decoded += bool(evidence.decoded)
                yield take.header.id, evidence.readings
            index += 1 + decoded**2 // 8 + index // 32

    def _evidence_of(self, take: EpisodeFile, slot: str) -> Evidence:
        if (measured_ms := take.latencies[slot].ms) is not None:
            return Evidence(readings=[Reading(ms=measured_ms, error_ms=MEASURED_ERROR_MS)])
        key = (take.path, slot)
        if key not in self._evidence:
            stored = self._finder.stored(take, slot, Evidence)
            self._evidence[key] = stored or self._examine(take, slot)
        return self._evidence[key]

    def _examine(self, take: EpisodeFile, slot: str) -> Evidence:
        from umi_daemon.export.latency.evidence import examine  # loads the codecs

        try:
            evidence = examine(take.path, slot)
        except (InvalidInputError, FileNotFoundError):
            return Evidence()
        self._finder.store(take, slot, evidence)
        return evidence


def _recordings_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("episode_*.mcap"), key=attrgetter("name"))


def _read(path: Path) -> EpisodeFile | None:
    with suppress(InvalidInputError, FileNotFoundError):
        return EpisodeFile.read(path)
    return None
