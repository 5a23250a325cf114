"""What the card and the report say of a dataset. None of it grows with the number of episodes."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from umi_daemon.export.contents import Contents, Member
from umi_daemon.export.plots import Histogram, View, histogram, workspace
from umi_daemon.export.statistics import constant_dimensions
from umi_daemon.export.table import SYNC_ERROR, column

MAX_LISTED = 20  # instructions, and episodes to look at


@dataclass(frozen=True)
class Instruction:
    text: str
    episodes: int
    seconds: float


@dataclass(frozen=True)
class Dimension:
    name: str
    low: float  # q01
    high: float  # q99
    constant: bool


@dataclass(frozen=True)
class Survey:
    title: str
    seconds: float
    segments: int
    invalid_frames: int
    flagged: int
    flags: list[tuple[str, int]]  # episodes by code, the commonest first
    instructions: list[Instruction]  # the commonest
    doubtful: list[tuple[int, Member]]  # the worst, with their `episode_index`
    doubtful_count: int
    lengths: Histogram
    sync_errors: Histogram
    views: list[View]
    dimensions: dict[str, list[Dimension]]  # by feature


def survey(contents: Contents) -> Survey:
    episodes, fps = contents.episodes, contents.settings.fps
    facts = [episode.entry.facts for episode in episodes]
    projects = list(dict.fromkeys(each.project for each in facts))
    doubtful = [(index, episode) for index, episode in enumerate(episodes) if any(_doubt(episode))]
    codes = (sorted({str(flag.code) for flag in each.flags}) for each in facts)
    return Survey(
        title=" + ".join(projects) if len(projects) <= 3 else f"{len(projects)} projects",
        seconds=contents.frames / fps,
        segments=sum(each.segment is not None for each in facts),
        invalid_frames=sum(episode.invalid_frames for episode in episodes),
        flagged=sum(bool(each.flags) for each in facts),
        flags=Counter(code for each in codes for code in each).most_common(),
        instructions=list(_instructions(contents)),
        doubtful=heapq.nlargest(MAX_LISTED, doubtful, key=lambda pair: _doubt(pair[1])),
        doubtful_count=len(doubtful),
        lengths=histogram(np.array([episode.length / fps for episode in episodes])),
        sync_errors=histogram(np.concatenate([column(e.features, SYNC_ERROR) for e in episodes])),
        views=workspace(contents),
        dimensions={key: list(_dimensions(contents, key)) for key in contents.vectors},
    )


def _doubt(episode: Member) -> tuple[float, int]:
    return episode.invalid_frames / episode.length, len(episode.entry.facts.flags)


def _instructions(contents: Contents) -> Iterator[Instruction]:
    counts, frames = Counter[str](), Counter[str]()
    for episode in contents.episodes:
        counts[episode.entry.instruction] += 1
        frames[episode.entry.instruction] += episode.length
    for text, count in counts.most_common(MAX_LISTED):
        yield Instruction(text, count, frames[text] / contents.settings.fps)


def _dimensions(contents: Contents, key: str) -> Iterator[Dimension]:
    names, stats = contents.vectors[key], contents.stats[key]
    constant = constant_dimensions(stats, names)
    for name, low, high in zip(names, stats["q01"], stats["q99"], strict=True):
        yield Dimension(name, float(low), float(high), name in constant)
