"""What a dataset holds, in any format: its episodes, numbered, and what they have in common."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from umi_daemon.deploy.forms.form import Form, Value
from umi_daemon.deploy.forms.umi import UmiForm
from umi_daemon.export.align.handheld import form_of
from umi_daemon.export.align.table import (
    ACTION,
    STATE,
    TRACKER_CONFIDENCE,
    VALID,
    Feature,
    Floats,
    column,
)
from umi_daemon.export.dataset.manifest import Entry, Setup, aside_name
from umi_daemon.export.dataset.statistics import (
    NOISE,
    Histogram,
    Stats,
    barely_moves,
    feature_stats,
    floored,
)
from umi_daemon.export.dataset.summary import TakeUse
from umi_daemon.export.plan.plan import Layout, Presentation, Usage
from umi_daemon.export.prepare.prepared import PreparedEpisode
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


@dataclass(frozen=True)
class DatasetEpisode:
    """Just prepared, or taken from its place in an earlier export."""

    entry: Entry
    setup: Setup
    usage: Usage  # of its whole take
    features: list[Feature]
    colours: dict[str, Histogram]  # by slot
    origin: PreparedEpisode | Place
    relabelled: bool = False  # since that export

    @property
    def kept(self) -> bool:
        return isinstance(self.origin, Place) and not self.relabelled

    @property
    def length(self) -> int:
        return len(self.features[0].values)

    @property
    def invalid_frames(self) -> int:
        return self.length - int(np.count_nonzero(column(self.features, VALID)))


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
        return place_all([(episode.length, episode.entry) for episode in self.episodes])

    def is_unchanged(self, index: int) -> bool:
        """Whether an episode is the same as in the dataset as it was, and in the same place."""
        return self.episodes[index].kept and self.episodes[index].origin == self.places[index]

    def table(self, index: int) -> list[Feature]:
        """An episode's features, followed by the five that place its rows in the dataset."""
        return [*self.episodes[index].features, *self._placing(slice(index, index + 1))]

    def _placing(self, part: slice) -> list[Feature]:
        lengths = [episode.length for episode in self.episodes[part]]
        places = [(place.index, place.first_row, place.task_index) for place in self.places[part]]
        episode, first_row, task = np.repeat(np.array(places, np.int64).T, lengths, axis=1)
        rows = first_row[0] + np.arange(len(first_row), dtype=np.int64)
        return [
            Feature("timestamp", ((rows - first_row) / self.layout.fps).astype(np.float32)),
            Feature("frame_index", rows - first_row),
            Feature("episode_index", episode),
            Feature("index", rows),
            Feature("task_index", task),
        ]

    @cached_property
    def stats(self) -> dict[str, Stats]:
        """Of each feature."""
        features = zip(*(each.features for each in self.episodes[self.measured]), strict=True)
        placing = ([each] for each in self._placing(self.measured))
        return {parts[0].key: feature_stats(parts) for parts in chain(features, placing)}

    @property
    def vectors(self) -> dict[str, tuple[str, ...]]:
        """The names of the dimensions that a policy learns from, by feature."""
        features = self.episodes[0].features
        return {f.key: f.names for f in features if f.names and f.key != TRACKER_CONFIDENCE}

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
        ends = (form.chunk_ends(column(e.features, key)) for e in self.episodes[self.measured])
        return feature_stats([Feature(key, values) for values in ends])

    @property
    def constant_dimensions(self) -> list[str]:
        every = chain(*self.dimensions.values())
        return list(dict.fromkeys(each.name for each in every if each.constant))


def place_all(episodes: list[tuple[int, Entry]], set_aside: bool = False) -> list[Place]:
    """From the length and the entry of each."""
    tasks: dict[str, int] = {}
    places, rows_by_side = [], {False: 0, True: 0}
    for index, (length, entry) in enumerate(episodes):
        first_row, task = (
            sum(rows_by_side.values()),
            tasks.setdefault(entry.instruction, len(tasks)),
        )
        side = entry.held_out
        places.append(Place(index, first_row, task, set_aside, side, rows_by_side[side]))
        rows_by_side[side] += length
    return places
