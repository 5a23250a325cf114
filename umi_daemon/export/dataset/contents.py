"""What a dataset holds, in any format: its episodes, numbered, and what they have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from umi_daemon.deploy.forms.form import Form, Value
from umi_daemon.deploy.forms.umi import UmiForm
from umi_daemon.export.align.handheld import form_of
from umi_daemon.export.align.table import (
    ACTION,
    STATE,
    TRACKER_CONFIDENCE,
    Feature,
    Floats,
    column,
)
from umi_daemon.export.dataset.manifest import Columns, Entry, Setup, aside_name
from umi_daemon.export.dataset.statistics import (
    NOISE,
    Histogram,
    Stats,
    barely_moves,
    floored,
    merged_colours,
    merged_spread,
    spread_of,
    stats_of,
)
from umi_daemon.export.dataset.summary import TakeUse
from umi_daemon.export.dataset.tallies import Group, Measure, Tallies, Tally, grouped
from umi_daemon.export.plan.plan import Layout, Presentation, Usage
from umi_daemon.model.slots import Mount


@dataclass(frozen=True)
class Place:
    """Where an episode's rows lie in a dataset."""

    index: int
    first_row: int
    task_index: int
    set_aside: bool = False  # the dataset is then that of its take alone
    # No row says these.
    held_out: bool = field(default=False, compare=False)
    first_row_of_side: int = field(default=0, compare=False)

    def file(self, entry: Entry, name: str) -> str:
        """Where the file of that name lies."""
        return aside_name(entry.episode_id, name) if self.set_aside else name


class Prepared(NamedTuple):
    """What an episode that is in no dataset yet is written from, beside its rows."""

    videos: dict[str, Path]  # by slot
    started_wall_ns: int


class Rows(NamedTuple):
    features: list[Feature]
    colours: dict[str, Histogram]  # by slot


@dataclass(frozen=True)
class DatasetEpisode:
    """Just prepared, or taken from its place in an earlier export."""

    entry: Entry
    setup: Setup
    usage: Usage  # of its whole take
    columns: Columns
    read: Callable[[], Rows]  # anew each time, since a dataset's rows need not fit in memory
    origin: Prepared | Place
    relabelled: bool = False  # since that export

    @property
    def kept(self) -> bool:
        return isinstance(self.origin, Place) and not self.relabelled

    @property
    def features(self) -> list[Feature]:
        return self.read().features

    @property
    def length(self) -> int:
        return self.entry.frames

    @property
    def invalid_frames(self) -> int:
        return self.entry.invalid_frames


@dataclass(frozen=True)
class DatasetTake:
    """A recording, and the episodes of a dataset that it became."""

    episode_id: str
    label: str
    usage: Usage
    indices: list[int]

    @property
    def use(self) -> TakeUse:
        return TakeUse(
            episode_id=self.episode_id,
            label=self.label,
            episodes=len(self.indices),
            used_s=self.usage.used_s,
            duration_s=self.usage.duration_s,
        )


@dataclass(frozen=True)
class Dimension:
    name: str
    low: float  # q01
    high: float  # q99
    constant: bool  # or nearly so


@dataclass(frozen=True)
class Contents:
    episodes: list[DatasetEpisode]  # by `episode_index`, the held-out ones last; at least one
    layout: Layout
    tallies: Tallies
    only_relabelled: bool = False  # it has the episodes that it had, in the same places
    presentation: Presentation = field(default_factory=Presentation)

    @cached_property
    def trained(self) -> int:
        """How many episodes are not held out."""
        return sum(not episode.entry.held_out for episode in self.episodes)

    @property
    def measured(self) -> slice:
        """The episodes that statistics are of. A policy may learn nothing of the held-out ones."""
        return slice(self.trained or None)

    @cached_property
    def form(self) -> Form | None:
        return form_of(self.layout.rows) if self.layout.handheld else None

    @cached_property
    def mount(self) -> Mount | None:
        """None if the takes differ in it, as they may where it makes no difference."""
        first, *others = {episode.setup.mount for episode in self.episodes}
        return None if others else first

    @cached_property
    def frames(self) -> int:
        return sum(episode.length for episode in self.episodes)

    @cached_property
    def takes(self) -> list[DatasetTake]:
        takes: dict[str, DatasetTake] = {}
        for index, episode in enumerate(self.episodes):
            entry = episode.entry
            take = DatasetTake(entry.episode_id, entry.take_label, episode.usage, [])
            takes.setdefault(entry.episode_id, take).indices.append(index)
        return list(takes.values())

    @cached_property
    def tasks(self) -> dict[str, int]:
        """Each instruction's `task_index`."""
        instructions = dict.fromkeys(episode.entry.instruction for episode in self.episodes)
        return {instruction: index for index, instruction in enumerate(instructions)}

    @cached_property
    def places(self) -> list[Place]:
        return place_all([episode.entry for episode in self.episodes])

    def is_unchanged(self, index: int) -> bool:
        """Whether an episode is the same as in the dataset as it was, and in the same place."""
        return self.episodes[index].kept and self.episodes[index].origin == self.places[index]

    def table(self, index: int) -> list[Feature]:
        return self.table_of(range(index, index + 1))

    def table_of(self, indices: range) -> list[Feature]:
        """Some episodes' features, followed by the five that place their rows in the dataset."""
        episodes, places = [self.episodes[i] for i in indices], [self.places[i] for i in indices]
        features = zip(*(episode.features for episode in episodes), strict=True)
        numbers = np.array([(p.index, p.first_row, p.task_index) for p in places], np.int64).T
        episode, first_row, task = np.repeat(numbers, [each.length for each in episodes], axis=1)
        rows = first_row[0] + np.arange(len(first_row), dtype=np.int64)
        return [
            *map(_joined, features),
            Feature("timestamp", ((rows - first_row) / self.layout.fps).astype(np.float32)),
            Feature("frame_index", rows - first_row),
            Feature("episode_index", episode),
            Feature("index", rows),
            Feature("task_index", task),
        ]

    def total(self, measure: Measure) -> Tally:
        """Over the `measured` episodes."""
        return self.tallies.total(measure, self._groups, self.layout.model_dump_json())

    @cached_property
    def _groups(self) -> list[Group]:
        entries = (episode.entry for episode in self.episodes[self.measured])
        keyed = (
            (entry.frames, f"{entry.rows_digest} {at.index} {at.first_row} {at.task_index};")
            for entry, at in zip(entries, self.places, strict=False)
        )
        return list(grouped(keyed))

    @cached_property
    def spreads(self) -> Tally:
        """Of each feature."""

        def of_group(indices: range) -> Tally:
            return {each.key: spread_of(each.values) for each in self.table_of(indices)}

        return self.total(Measure("features", of_group, merged_spread))

    @cached_property
    def stats(self) -> dict[str, Stats]:
        return {key: stats_of(spread) for key, spread in self.spreads.items()}

    @cached_property
    def colours(self) -> Tally:
        """By slot."""

        def of_group(indices: range) -> Tally:
            parts = [self.episodes[index].read().colours for index in indices]
            return {slot: merged_colours([each[slot] for each in parts]) for slot in parts[0]}

        return self.total(Measure("colours", of_group, merged_colours))

    @cached_property
    def vectors(self) -> dict[str, tuple[str, ...]]:
        """The names of the dimensions that a policy learns from, by feature."""
        columns = self.episodes[0].columns
        return {key: names for key, names in columns.items() if names and key != TRACKER_CONFIDENCE}

    @cached_property
    def values(self) -> dict[str, list[Value]]:
        """The unit and the meaning of each of those."""
        by_key = (
            {STATE: form.state_values, ACTION: form.action_values} if (form := self.form) else {}
        )
        known = {(key, value.name): value for key, values in by_key.items() for value in values}
        return {
            key: [known.get((key, name)) or Value(name, "", "As it was recorded") for name in names]
            for key, names in self.vectors.items()
        }

    @cached_property
    def noise(self) -> dict[str, Floats]:
        return {key: np.array([NOISE[v.unit] for v in each]) for key, each in self.values.items()}

    def as_published(self, stats: dict[str, Stats]) -> dict[str, Stats]:
        """Exact, unless they are for a trainer."""
        if not self.layout.rows.trainer:
            return stats
        return stats | {key: floored(stats[key], noise) for key, noise in self.noise.items()}

    @cached_property
    def dimensions(self) -> dict[str, list[Dimension]]:
        found = {}
        for key, names in self.vectors.items():
            stats = self.stats[key]
            constant = barely_moves(self._as_normalised(key), self.noise[key])
            found[key] = list(map(Dimension, names, stats["q01"], stats["q99"], constant))
        return found

    def _as_normalised(self, key: str) -> Stats:
        """A hand that rests somewhere else in each take varies in the store, but not to UMI."""
        if not isinstance(form := self.form, UmiForm):
            return self.stats[key]

        def of_group(indices: range) -> Tally:
            states = (column(self.episodes[index].features, key) for index in indices)
            ends = np.concatenate(list(map(form.chunk_ends, states)))
            return {key: spread_of(ends)} if len(ends) else {}

        return stats_of(self.total(Measure(f"chunk ends of {key}", of_group, merged_spread))[key])

    @property
    def constant_dimensions(self) -> list[str]:
        every = chain(*self.dimensions.values())
        return list(dict.fromkeys(each.name for each in every if each.constant))


def _joined(parts: Sequence[Feature]) -> Feature:
    return Feature(parts[0].key, np.concatenate([each.values for each in parts]), parts[0].names)


def place_all(entries: list[Entry], set_aside: bool = False) -> list[Place]:
    tasks: dict[str, int] = {}
    places, rows_by_side = [], {False: 0, True: 0}
    for index, entry in enumerate(entries):
        first_row, task = (
            sum(rows_by_side.values()),
            tasks.setdefault(entry.instruction, len(tasks)),
        )
        side = entry.held_out
        places.append(Place(index, first_row, task, set_aside, side, rows_by_side[side]))
        rows_by_side[side] += entry.frames
    return places
