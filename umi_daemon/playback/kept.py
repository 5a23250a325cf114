"""What playback keeps of a take beside its videos, so that no later view reads the recording.

As everywhere in the cache, a file's name says all that shaped it. Only `Use` and `Figures`
depend on an edit, and only on the trim.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from umi_daemon.export.cache import store
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.plan.plan import Span, Usage
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.export.video.camera_job import EXPORTER_VERSION
from umi_daemon.model.base import Model
from umi_daemon.model.edits import SubtaskMark
from umi_daemon.model.episode import Flag
from umi_daemon.playback.played_arm import Figures
from umi_daemon.playback.timeline import Recorded

KEPT_VERSION = 2  # raise it with any change to what these files would hold
VERSIONS = (version("umi-daemon"), EXPORTER_VERSION, KEPT_VERSION)

M = TypeVar("M", bound=Model)


class WholeTake(Model):
    """The take as it was recorded and prepared."""

    recorded: Recorded
    videos: dict[str, str]  # the files' names, by slot
    first_row_s: float  # since the start of the take
    marks: list[SubtaskMark]
    invalid_spans_s: list[Span]
    undecodable: dict[str, set[int]]
    flags: list[Flag]  # what the encoder got wrong


class Use(Model):
    """What a default export makes of the take with one trim. Times count from its start."""

    usage: Usage
    flags: list[Flag]  # for cuts that nothing had flagged


@dataclass(frozen=True)
class Kept:
    exporter: Exporter
    source: EpisodeFile  # with the latencies that its videos have

    @property
    def folder(self) -> Path:
        return self.exporter.cache.folder / self.source.header.id

    @property
    def streams_file(self) -> Path:
        return self._file("streams.npz")

    def whole(self) -> WholeTake | None:
        """Only if its videos are there too."""
        whole = _read(self._whole_file, WholeTake)
        if whole and all((self.folder / name).exists() for name in whole.videos.values()):
            self.exporter.cache.episode_folder(self.source.header.id)  # so it is dropped last
            return whole
        return None

    def use(self) -> Use | None:
        return _read(self._use_file, Use)

    def figures(self, arm_key: str) -> Figures | None:
        return _read(self._figures_file(arm_key), Figures)

    def keep(self, value: WholeTake | Use) -> None:
        _write(self._use_file if isinstance(value, Use) else self._whole_file, value)

    def keep_figures(self, arm_key: str, figures: Figures) -> None:
        """In place of any others, since each trim that is tried would leave up to a megabyte."""
        with suppress(OSError):
            for other in self.folder.glob("figures-*.json"):
                other.unlink()
        _write(self._figures_file(arm_key), figures)

    @property
    def _whole_file(self) -> Path:
        return self._file("timeline.json", self._shifts_ns, self.exporter.encoder)

    @property
    def _use_file(self) -> Path:
        return self._file("use.json", self._shifts_ns, self.source.sidecar.trim)

    def _figures_file(self, arm_key: str) -> Path:
        return self._file("figures.json", self._shifts_ns, self.source.sidecar.trim, arm_key)

    @property
    def _shifts_ns(self) -> list[tuple[str, int]]:
        return sorted((slot, each.shift_ns) for slot, each in self.source.latencies.items())

    def _file(self, name: str, *shaped_by: object) -> Path:
        """A repaired copy has the id of its original, and other contents."""
        recording = self.source.header.model_dump_json(), self.source.result.model_dump_json()
        facts = repr((VERSIONS, recording, shaped_by))
        path = self.folder / name
        return path.with_stem(f"{path.stem}-{hashlib.sha256(facts.encode()).hexdigest()[:20]}")


def _write(path: Path, value: Model) -> None:
    with suppress(OSError):  # a full disk, or an eviction just now, costs only time
        store(path, lambda file: file.write(value.model_dump_json().encode()))


def _read(path: Path, model: type[M]) -> M | None:
    with suppress(OSError, ValidationError):
        return model.model_validate_json(path.read_bytes())
    return None
