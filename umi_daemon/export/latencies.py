"""Gives each take the latency of every camera that was not measured."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from umi_daemon.export.episodes import EpisodeFile
from umi_daemon.model.latency import Latency


@dataclass(frozen=True)
class LatencyFinder:
    cache: Path | None = None
    projects: Path | None = None  # a backpack's recordings, which may be consulted too
    known: tuple[Latency, ...] = ()

    def knowing(self, latencies: Iterable[Latency]) -> Self:
        """These serve for cameras whose takes give no estimate."""
        return replace(self, known=tuple(latencies))

    def timed(self, sources: Sequence[EpisodeFile]) -> list[EpisodeFile]:
        return list(sources)
